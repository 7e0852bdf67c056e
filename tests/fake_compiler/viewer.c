/* The fake compiler's snapshots are not IR, so it has no views of them. */
#include "compiler/driver/viewer.h"

static const View refusal = {DRIVER_INTERNAL, "the fake compiler has no views", 0};

Viewer *viewer_new(const char *job, size_t memory_budget)
{
    (void)memory_budget;
    return (Viewer *)job;
}

void viewer_free(Viewer *viewer)
{
    (void)viewer;
}

View viewer_read(Viewer *viewer, const DriverSnapshot *snapshot)
{
    (void)viewer, (void)snapshot;
    return refusal;
}

View viewer_graph(Viewer *viewer, const char *format)
{
    (void)viewer, (void)format;
    return refusal;
}

View viewer_history(Viewer *viewer, const char *node)
{
    (void)viewer, (void)node;
    return refusal;
}
