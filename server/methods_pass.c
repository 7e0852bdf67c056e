/* The methods on the passes of a finished job: trace, ir and diff. */
#include "server/diff.h"
#include "server/jobs.h"
#include "server/methods.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void finish_job_query(Call *call)
{
    if (call->error.status == STATUS_UNKNOWN_JOB && jobs_find(call->server, call->job, NULL))
        error_set(&call->error, STATUS_NOT_FOUND, "job %s has not ended yet; 'smelt fetch' waits for it",
                  call->job);
    call_finish(call);
}

static void start_query(Call *call, Text job, CallWork *work)
{
    if (copy_key_prefix("job key", job, call->job, &call->error))
        call_finish(call);
    else
        call_hand_over(call, call->server->readers, work, finish_job_query);
}

Status read_job_and_trace(Call *call, StoredJob *job, Trace *trace, TraceRowList *rows)
{
    Store *store = call->server->store;
    if (store_find_job(store, call->job, job, &call->error))
        return call->error.status;
    store_touch(store, job->key.text, false);
    return store_read_trace(store, job->key.text, trace, rows, &call->error);
}

static Status read_trace(Call *call)
{
    StoredJob job = {0};
    Trace trace = {0};
    TraceRowList rows = {0};
    Status status = read_job_and_trace(call, &job, &trace, &rows);
    if (!status)
        status = call_set_reply(call, &(TraceReply){job.key.text, job.has_snapshots, rows});
    trace_free(&trace);
    stored_job_free(&job);
    return status;
}

void method_trace(Call *call)
{
    start_query(call, call->request.body.trace.job, read_trace);
}

static const TraceRow *select_row(TraceRowList rows, Text pass, bool prefer_change)
{
    bool is_index = *pass && !pass[strspn(pass, "0123456789")];
    const TraceRow *best = NULL;
    for (size_t i = 0; rows.items && i < rows.count; i++) {
        const TraceRow *row = &rows.items[i];
        if (strcmp(pass, "last") == 0 || (is_index && strtoll(pass, NULL, 10) == row->index) ||
            (strcmp(pass, row->name) == 0 && !(prefer_change && best && best->changed && !row->changed)))
            best = row;
    }
    return best;
}

Status find_pass(Call *call, Text pass, bool prefer_change, StoredJob *job, Trace *trace,
                 const TraceRow **row)
{
    TraceRowList rows = {0};
    Status status = read_job_and_trace(call, job, trace, &rows);
    if (status || (*row = select_row(rows, pass, prefer_change)))
        return status;
    HeapBuffer names = {0};
    for (size_t i = 0; i < rows.count && names.size < sizeof call->error.message / 2; i++)
        heap_printf(&names, "%s %" PRId64 " %s", i ? "," : "", rows.items[i].index, rows.items[i].name);
    error_set(&call->error, STATUS_NOT_FOUND, "job %.12s has no pass '%.100s'; it ran%s", job->key.text, pass,
              rows.count ? heap_text(&names) : " none");
    heap_free(&names);
    return STATUS_NOT_FOUND;
}

Status reply_with_text(Call *call, const StoredJob *job, const TraceRow *row, const HeapBuffer *text)
{
    if (text->failed)
        return error_no_memory(&call->error);
    PassReply reply = {job->key.text, row->name, row->index, {.size = (int64_t)text->size}};
    DigestHex digest;
    if (text->size <= MAX_PAYLOAD_SIZE) {
        Digest chunks[MAX_PAYLOAD_SIZE / CHUNK_SIZE];
        digest_chunks(text->data, text->size, chunks);
        digest = digest_hex_of((Bytes){(const uint8_t *)chunks, chunk_count(text->size) * DIGEST_SIZE});
        reply.text.data = heap_bytes(text);
    } else if (store_attach_blob(call->server->store, job->key.text, heap_bytes(text), &digest,
                                 &call->error)) {
        return call->error.status;
    } else {
        store_expect_reads(call->server->store, digest.text, reply.text.size);
    }
    reply.text.digest = digest.text;
    return call_set_reply(call, &reply);
}

static Status reply_with_diff(Call *call, const StoredJob *job, const TraceRow *row, const HeapBuffer *before,
                              const HeapBuffer *after)
{
    HeapBuffer diff = {0};
    heap_printf(&diff, "--- before %s\n+++ after %s\n", row->name, row->name);
    size_t header_size = diff.size;
    diff_unified(heap_bytes(before), heap_bytes(after), &diff);
    if (diff.size == header_size)
        heap_truncate(&diff, 0);
    Status status = reply_with_text(call, job, row, &diff);
    heap_free(&diff);
    return status;
}

static Status read_pass(Call *call, Text pass, bool is_diff)
{
    StoredJob job = {0};
    Trace trace = {0};
    const TraceRow *row;
    HeapBuffer before = {0}, after = {0};
    Status status = find_pass(call, pass, is_diff, &job, &trace, &row);
    if (!status && !job.has_snapshots)
        status = error_set(&call->error, STATUS_NOT_FOUND,
                           "job %.12s kept no IR; compile again without --no-snapshots", job.key.text);
    if (!status)
        status =
            store_read_snapshot(call->server->store, job.key.text, row->index, &before, &after, &call->error);
    if (!status)
        status = is_diff ? reply_with_diff(call, &job, row, &before, &after)
                         : reply_with_text(call, &job, row, &after);
    heap_free(&before);
    heap_free(&after);
    trace_free(&trace);
    stored_job_free(&job);
    return status;
}

static Status read_ir(Call *call)
{
    return read_pass(call, call->request.body.ir.pass, false);
}

static Status read_diff(Call *call)
{
    return read_pass(call, call->request.body.diff.pass, true);
}

void method_ir(Call *call)
{
    start_query(call, call->request.body.ir.job, read_ir);
}

void method_diff(Call *call)
{
    start_query(call, call->request.body.diff.job, read_diff);
}
