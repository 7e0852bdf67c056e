/* The compiler's entry point for looking at a finished job: it reads the job's snapshots, and gives their
 * graphs and what became of each source node. One viewer belongs to one thread. */
#pragma once

#include "compiler/driver/driver.h"

typedef struct Viewer Viewer;

/* What a call gives: its output, or else why there is none. Valid until the viewer's next call. */
typedef struct {
    DriverStatus status;
    const char *text;
    size_t size;
} View;

/* NULL for want of memory. `job` must outlive the viewer. */
Viewer *viewer_new(const char *job, size_t memory_budget);
void viewer_free(Viewer *viewer);

/* Takes the snapshot's index, pass and text. Snapshots come in order; after a failure, no more may. */
View viewer_read(Viewer *viewer, const DriverSnapshot *snapshot);

/* These need a snapshot to have been read. The graph is that of the last. An unknown format is
 * DRIVER_BAD_OPTION, and an unknown node DRIVER_REJECTED. */
View viewer_graph(Viewer *viewer, const char *format);
/* As JSON: one node's history or, for NULL, an array of all. */
View viewer_history(Viewer *viewer, const char *node);
