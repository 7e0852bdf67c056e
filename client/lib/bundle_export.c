/* Writing a daemon's jobs to a bundle. */
#include "client/lib/output.h"
#include "client/lib/rpc.h"
#include "client/lib/value.h"
#include "proto/bundle.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Task task;
    Output output;
    BundleWriter writer;
    void *written; /* a tree of the digests of the chunks in the file */
    int64_t jobs, bytes;

    /* For the job at hand. */
    HeapBuffer uses; /* of ChunkUse: those that are not in the file yet */
    ChunkRequest request;
    bool is_whole;
} Packing;

static int compare_digests(const void *a, const void *b)
{
    return memcmp(a, b, DIGEST_SIZE);
}

static Status flush(Packing *packing)
{
    HeapBuffer *pending = &packing->writer.pending;
    Status status =
        pending->failed ? failure_no_memory() : output_write(&packing->output, pending->data, pending->size);
    packing->bytes += (int64_t)pending->size;
    packing->task.done = (uint64_t)packing->bytes;
    heap_truncate(pending, 0);
    return status ? status : task_tick(&packing->task);
}

static bool is_written(const Packing *packing, const Digest *digest)
{
    return tfind(digest, &packing->written, compare_digests);
}

static Status add_chunk_record(Packing *packing, const Digest *digest, Bytes data)
{
    Digest *kept = malloc(sizeof *kept);
    if (!kept)
        return failure_no_memory();
    *kept = *digest;
    if (!tsearch(kept, &packing->written, compare_digests)) {
        free(kept);
        return failure_no_memory();
    }
    bundle_add(&packing->writer, RECORD_CHUNK, data);
    return flush(packing);
}

static Status make_chunk_request(void *user, size_t index, const void **request)
{
    Packing *packing = user;
    packing->request.digest =
        (Bytes){((const ChunkUse *)packing->uses.data)[index].digest.bytes, DIGEST_SIZE};
    *request = &packing->request;
    return STATUS_OK;
}

static Status take_chunk(void *user, size_t index, Reply *reply)
{
    Packing *packing = user;
    const ChunkUse *use = (const ChunkUse *)packing->uses.data + index;
    Bytes data = reply->body.export_chunk.data;
    packing->is_whole &= data.size || use->is_input;
    if (!data.size || is_written(packing, &use->digest))
        return STATUS_OK;
    if (data.size != use->size)
        return failure(STATUS_INTERNAL, "the daemon sent a chunk of the wrong size");
    return add_chunk_record(packing, &use->digest, data);
}

/* Afterwards, packing->is_whole is false if the job was evicted meanwhile, and so was left out. */
static Status write_job(Packing *packing, Bytes encoded)
{
    Stored owner = {0};
    JobManifest manifest;
    heap_truncate(&packing->uses, 0);
    Status status = manifest_decode(encoded, &owner, &manifest, thread_error());
    if (!status)
        manifest_list_chunks(&manifest, &packing->uses);
    stored_free(&owner);
    if (status || packing->uses.failed)
        return status ? status : failure_no_memory();
    ChunkUse *uses = (ChunkUse *)packing->uses.data;
    size_t count = 0;
    for (size_t i = 0; i < packing->uses.size / sizeof *uses; i++)
        if (!is_written(packing, &uses[i].digest))
            uses[count++] = uses[i];
    packing->is_whole = true;
    status = rpc_batch(&packing->task,
                       &(Batch){METHOD_EXPORT_CHUNK, count, packing, make_chunk_request, take_chunk});
    if (status || !packing->is_whole)
        return status;
    packing->jobs++;
    bundle_add(&packing->writer, RECORD_JOB, encoded);
    return flush(packing);
}

static Status write_all_jobs(Packing *packing, Reply *reply)
{
    for (DigestHex after = {0};;) {
        Status status =
            rpc_call(&packing->task, METHOD_EXPORT_JOB, &(ExportRequest){.after = after.text}, reply);
        const ExportReply *job = &reply->body.export_job;
        if (status || !*job->job || (status = write_job(packing, job->manifest)))
            return status;
        snprintf(after.text, sizeof after.text, "%s", job->job);
    }
}

static Status write_named_jobs(Packing *packing, const char *const *jobs, Reply *reply)
{
    Status status = STATUS_OK;
    for (; *jobs && !status; jobs++) {
        status = **jobs ? rpc_call(&packing->task, METHOD_EXPORT_JOB, &(ExportRequest){.job = *jobs}, reply)
                        : failure(STATUS_BAD_REQUEST, "a job's key is empty");
        if (!status && !(status = write_job(packing, reply->body.export_job.manifest)) && !packing->is_whole)
            status = failure(STATUS_UNKNOWN_JOB, "job %s has left the cache; compile the model again", *jobs);
    }
    return status;
}

SmeltStatus smelt_cache_export(SmeltClient *client, const char *path, const char *const *jobs,
                               SmeltValue **report)
{
    Packing packing = {.task = {.client = client, .stage = "download"}};
    Reply reply = {0};
    *report = NULL;
    bundle_begin(&packing.writer);
    Status status = output_open(&packing.output, path ? path : "", 0);
    if (!status)
        status = jobs ? write_named_jobs(&packing, jobs, &reply) : write_all_jobs(&packing, &reply);
    bundle_end(&packing.writer);
    status = status ? status : flush(&packing);
    status = status ? status : output_finish(&packing.output);
    status = status ? status : output_publish(&packing.output);
    if (!status)
        status = value_give(
            json_pack("{sIsI}", "jobs", (json_int_t)packing.jobs, "bundle_bytes", (json_int_t)packing.bytes),
            report);
    output_close(&packing.output);
    reply_free(&reply);
    heap_free(&packing.uses);
    heap_free(&packing.writer.pending);
    tdestroy(packing.written, free);
    return public_status(status);
}
