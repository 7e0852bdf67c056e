#include "compiler/driver/viewer.h"

#include <stdlib.h>

#include "compiler/driver/formats.h"
#include "compiler/ir/text.h"
#include "compiler/view/history.h"

static const struct {
    const char *name;
    void (*write)(Buffer *out, const Graph *graph, const GraphOrigin *origin);
} graph_formats[] = {
    {"json", graph_write_json},
    {"dot", graph_write_dot},
    {"model-explorer", graph_write_model_explorer},
};

typedef struct {
    Arena arena;
    Context context;
    Stage stage;
    GraphOrigin origin;
} Snapshot;

/* Only two snapshots are held at a time, so that memory does not grow with the number of passes. */
struct Viewer {
    const char *job;
    Arena arena;
    History history;
    Snapshot snapshots[2];
    size_t count;
};

typedef void Work(Viewer *viewer, Snapshot *snapshot, const void *argument, Buffer *out);

Viewer *viewer_new(const char *job, size_t memory_budget)
{
    Viewer *viewer = calloc(1, sizeof *viewer);
    if (!viewer)
        return NULL;
    viewer->job = job;
    viewer->arena.budget = memory_budget / 3;
    viewer->history.arena = &viewer->arena;
    return viewer;
}

void viewer_free(Viewer *viewer)
{
    if (!viewer)
        return;
    arena_free(&viewer->arena);
    arena_free(&viewer->snapshots[0].arena);
    arena_free(&viewer->snapshots[1].arena);
    free(viewer);
}

static View describe(const Diagnostics *diagnostics, Buffer *out)
{
    static const DriverStatus statuses[FAILURE_INTERNAL + 1] = {
        [FAILURE_MODEL] = DRIVER_REJECTED, [FAILURE_OPTION] = DRIVER_BAD_OPTION};
    if (diagnostics->failure == FAILURE_NONE)
        return (View){DRIVER_OK, buffer_string(out), out->size};
    const char *message = diagnostics->list.items[diagnostics->list.count - 1].message;
    DriverStatus status = statuses[diagnostics->failure];
    return (View){status ? status : DRIVER_INTERNAL, message, strlen(message)};
}

/* All work is on the latest snapshot, in its arena or the viewer's. */
static View run(Viewer *viewer, Work *work, const void *argument)
{
    static const char no_memory[] = "the job's IR needs more memory than the daemon can give it";
    Snapshot *volatile snapshot = &viewer->snapshots[viewer->count % 2];
    if (setjmp(viewer->arena.escape))
        return (View){DRIVER_OUT_OF_MEMORY, no_memory, sizeof no_memory - 1};
    if (setjmp(snapshot->arena.escape))
        return (View){DRIVER_OUT_OF_MEMORY, no_memory, sizeof no_memory - 1};
    Buffer out = {.arena = &snapshot->arena};
    work(viewer, snapshot, argument, &out);
    return describe(snapshot->context.diagnostics, &out);
}

static void read_snapshot(Viewer *viewer, Snapshot *snapshot, const void *argument, Buffer *out)
{
    (void)out;
    const DriverSnapshot *given = argument;
    Arena *arena = &snapshot->arena;
    context_init(&snapshot->context, arena, all_dialects, dialect_count);
    snapshot->origin = (GraphOrigin){viewer->job, text_to_string(arena, text_of(given->pass)), given->index};
    Text text = {text_to_string(arena, (Text){given->text, given->text_size}), given->text_size};
    const Op *module = parse_module(&snapshot->context, given->pass, text);
    if (!module || failed(&snapshot->context))
        return;
    stage_init(&snapshot->stage, &snapshot->context, module);
    const Stage *before = viewer->count > 1 ? &viewer->snapshots[(viewer->count + 1) % 2].stage : NULL;
    history_add(&viewer->history, before, &snapshot->stage, &snapshot->origin);
}

View viewer_read(Viewer *viewer, const DriverSnapshot *snapshot)
{
    Snapshot *oldest = &viewer->snapshots[++viewer->count % 2];
    arena_free(&oldest->arena);
    *oldest = (Snapshot){.arena.budget = viewer->arena.budget};
    return run(viewer, read_snapshot, snapshot);
}

static void write_graph(Viewer *viewer, Snapshot *snapshot, const void *format, Buffer *out)
{
    (void)viewer;
    for (size_t i = 0; i < COUNT_OF(graph_formats); i++) {
        if (string_equal(graph_formats[i].name, format)) {
            graph_formats[i].write(out, &snapshot->stage.graph, &snapshot->origin);
            return;
        }
    }
    report_failure(snapshot->context.diagnostics, FAILURE_OPTION, NULL,
                   "unknown graph format '%.100s'; there are json, dot and model-explorer",
                   (const char *)format);
}

View viewer_graph(Viewer *viewer, const char *format)
{
    return run(viewer, write_graph, format);
}

static void write_history(Viewer *viewer, Snapshot *snapshot, const void *node, Buffer *out)
{
    if (node)
        history_write_node(out, snapshot->context.diagnostics, &viewer->history, &snapshot->stage, node);
    else
        history_write_all(out, &viewer->history, &snapshot->stage);
}

View viewer_history(Viewer *viewer, const char *node)
{
    return run(viewer, write_history, node);
}
