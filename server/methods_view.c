/* The methods that parse a finished job's snapshots: graph, node and report. They have a pool of their own,
 * so that a large model's report delays no cache hit. */
#include "compiler/driver/viewer.h"
#include "server/diff.h"
#include "server/methods.h"
#include "server/report/report.h"

/* Starts zeroed, but for the call. */
typedef struct {
    Call *call;
    StoredJob job;
    Trace trace;
    TraceRowList rows;
    Viewer *viewer;
    HeapBuffer before, after; /* the IR around the pass that was read last */
    HeapBuffer reply;
} Viewing;

static Status check_view(Viewing *viewing, View view)
{
    static const Status statuses[DRIVER_INTERNAL + 1] = {[DRIVER_REJECTED] = STATUS_NOT_FOUND,
                                                         [DRIVER_BAD_OPTION] = STATUS_BAD_REQUEST,
                                                         [DRIVER_OUT_OF_MEMORY] = STATUS_OUT_OF_MEMORY};
    Status status = statuses[view.status] ? statuses[view.status] : STATUS_INTERNAL;
    return view.status ? error_set(&viewing->call->error, status, "%s", view.text) : STATUS_OK;
}

static Status read_snapshot(Viewing *viewing, const TraceRow *row)
{
    Call *call = viewing->call;
    const Server *server = call->server;
    const char *key = viewing->job.key.text;
    if (!viewing->job.has_snapshots)
        return error_set(&call->error, STATUS_NOT_FOUND,
                         "job %.12s kept no IR; compile again without --no-snapshots", key);
    if (!viewing->viewer && !(viewing->viewer = viewer_new(key, server->memory_size / 2)))
        return error_no_memory(&call->error);
    heap_truncate(&viewing->before, 0);
    heap_truncate(&viewing->after, 0);
    if (store_read_snapshot(server->store, key, row->index, &viewing->before, &viewing->after, &call->error))
        return call->error.status;
    View view = viewer_read(viewing->viewer, &(DriverSnapshot){.index = (int)row->index,
                                                               .pass = row->name,
                                                               .text = heap_text(&viewing->after),
                                                               .text_size = viewing->after.size});
    if (view.status == DRIVER_REJECTED)
        return error_set(&call->error, STATUS_NOT_FOUND,
                         "the IR of job %.12s after %s cannot be read by this daemon; compile again: %s", key,
                         row->name, view.text);
    return check_view(viewing, view);
}

static Status take_view(Viewing *viewing, View view)
{
    if (!view.status)
        heap_append(&viewing->reply, view.text, view.size);
    return check_view(viewing, view);
}

/* Replies as for that pass, unless the call has failed. */
static Status end_viewing(Viewing *viewing, const TraceRow *row)
{
    Call *call = viewing->call;
    if (!call->error.status)
        reply_with_text(call, &viewing->job, row ? row : &(TraceRow){.name = ""}, &viewing->reply);
    viewer_free(viewing->viewer);
    heap_free(&viewing->before);
    heap_free(&viewing->after);
    heap_free(&viewing->reply);
    trace_free(&viewing->trace);
    stored_job_free(&viewing->job);
    return call->error.status;
}

static const TraceRow *last_row(const Viewing *viewing)
{
    return viewing->rows.count ? &viewing->rows.items[viewing->rows.count - 1] : NULL;
}

static Status make_graph(Call *call)
{
    const GraphRequest *request = &call->request.body.graph;
    Viewing viewing = {.call = call};
    const TraceRow *row = NULL;
    if (!find_pass(call, *request->pass ? request->pass : "last", false, &viewing.job, &viewing.trace,
                   &row) &&
        !read_snapshot(&viewing, row))
        take_view(&viewing, viewer_graph(viewing.viewer, *request->format ? request->format : "json"));
    return end_viewing(&viewing, row);
}

static Status make_history(Call *call)
{
    Viewing viewing = {.call = call};
    Status status = read_job_and_trace(call, &viewing.job, &viewing.trace, &viewing.rows);
    for (size_t i = 0; !status && i < viewing.rows.count; i++)
        if (viewing.rows.items[i].changed)
            status = read_snapshot(&viewing, &viewing.rows.items[i]);
    if (!status && !viewing.viewer)
        error_set(&call->error, STATUS_NOT_FOUND,
                  "job %.12s has no IR, as it failed before the model was read", viewing.job.key.text);
    else if (!status)
        take_view(&viewing, viewer_history(viewing.viewer, call->request.body.node.node));
    return end_viewing(&viewing, last_row(&viewing));
}

static Status report_view(Viewing *viewing, const char *kind, int64_t index, View view)
{
    if (!view.status)
        report_add_part(&viewing->reply, kind, index, (Bytes){(const uint8_t *)view.text, view.size});
    return check_view(viewing, view);
}

static Status report_pass(Viewing *viewing, const TraceRow *row)
{
    Status status = read_snapshot(viewing, row);
    if (status)
        return status;
    report_add_part(&viewing->reply, "ir", row->index, heap_bytes(&viewing->after));
    HeapBuffer diff = {0};
    if (row->index)
        diff_unified(heap_bytes(&viewing->before), heap_bytes(&viewing->after), &diff);
    report_add_part(&viewing->reply, "diff", row->index, heap_bytes(&diff));
    viewing->reply.failed |= diff.failed;
    heap_free(&diff);
    return report_view(viewing, "graph", row->index, viewer_graph(viewing->viewer, "json"));
}

static Status make_report(Call *call)
{
    Viewing viewing = {.call = call};
    Status status = read_job_and_trace(call, &viewing.job, &viewing.trace, &viewing.rows);
    if (!status)
        report_begin(&viewing.reply, &viewing.job, viewing.rows);
    for (size_t i = 0; !status && viewing.job.has_snapshots && i < viewing.rows.count; i++)
        if (viewing.rows.items[i].changed)
            status = report_pass(&viewing, &viewing.rows.items[i]);
    if (!status && viewing.viewer)
        report_view(&viewing, "nodes", 0, viewer_history(viewing.viewer, NULL));
    report_end(&viewing.reply);
    return end_viewing(&viewing, last_row(&viewing));
}

static void start_view(Call *call, Text job, CallWork *work)
{
    if (copy_key_prefix("job key", job, call->job, &call->error))
        call_finish(call);
    else
        call_hand_over(call, call->server->viewers, work, finish_job_query);
}

void method_graph(Call *call)
{
    start_view(call, call->request.body.graph.job, make_graph);
}

void method_node(Call *call)
{
    start_view(call, call->request.body.node.job, make_history);
}

void method_report(Call *call)
{
    start_view(call, call->request.body.report.job, make_report);
}
