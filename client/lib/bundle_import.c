/* Giving a bundle's jobs to a daemon. All of the file is checked before anything is sent. */
#include "client/lib/rpc.h"
#include "client/lib/value.h"
#include "proto/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNKS_A_REQUEST = MAX_PAYLOAD_SIZE / CHUNK_SIZE };

typedef struct {
    Task task;
    const char *path;
    int file;
    BundleSource source;
    BundleIndex index;
    int64_t other_builds;

    /* For the job at hand. */
    HeapBuffer manifest;
    HeapBuffer wanted; /* of BundleRecord */
    HeapBuffer data[CHUNKS_A_REQUEST];
    Chunk chunks[CHUNKS_A_REQUEST];
    PutRequest request;
} Unpacking;

static Status read_file(void *user, uint64_t offset, size_t size, uint8_t *out, Error *error)
{
    (void)error; /* it is the thread's */
    Unpacking *unpacking = user;
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(unpacking->file, out + done, size - done, (off_t)(offset + done));
        if (count == 0)
            return failure(STATUS_STORAGE, "'%s' changed while it was being read; try again",
                           unpacking->path);
        if (count < 0 && errno != EINTR)
            return failure_from_errno("read", unpacking->path);
        done += count > 0 ? (size_t)count : 0;
    }
    unpacking->task.done = offset + size;
    return task_tick(&unpacking->task);
}

static Status open_bundle(Unpacking *unpacking)
{
    struct stat info;
    unpacking->file = open(unpacking->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (unpacking->file < 0 || fstat(unpacking->file, &info) != 0)
        return failure_from_errno("read", unpacking->path);
    if (!S_ISREG(info.st_mode))
        return failure(STATUS_BAD_REQUEST, "'%s' is not a file; a bundle is read twice, so save it first",
                       unpacking->path);
    unpacking->source = (BundleSource){read_file, unpacking, (uint64_t)info.st_size};
    task_begin_stage(&unpacking->task, "hash", unpacking->source.size);
    Status status = bundle_read(&unpacking->source, &unpacking->index, thread_error());
    task_begin_stage(&unpacking->task, "upload", unpacking->source.size);
    if (status == STATUS_REJECTED)
        return failure(status, "%s: %s; nothing was imported", unpacking->path, thread_error()->message);
    return status;
}

static Status make_put(void *user, size_t index, const void **request)
{
    Unpacking *unpacking = user;
    const BundleRecord *records = (const BundleRecord *)unpacking->wanted.data + index * CHUNKS_A_REQUEST;
    size_t left = unpacking->wanted.size / sizeof *records - index * CHUNKS_A_REQUEST;
    unpacking->request.chunks =
        (ChunkList){unpacking->chunks, left < CHUNKS_A_REQUEST ? left : CHUNKS_A_REQUEST};
    *request = &unpacking->request;
    Status status = STATUS_OK;
    for (size_t i = 0; i < unpacking->request.chunks.count && !status; i++) {
        status = bundle_load(&unpacking->source, &records[i], &unpacking->data[i], thread_error());
        unpacking->chunks[i] =
            (Chunk){{records[i].digest.bytes, DIGEST_SIZE}, heap_bytes(&unpacking->data[i])};
    }
    return status;
}

static Status take_put(void *user, size_t index, Reply *reply)
{
    (void)index;
    (void)reply;
    return task_tick(&((Unpacking *)user)->task);
}

static Status send_chunks(Unpacking *unpacking, Bytes missing)
{
    heap_truncate(&unpacking->wanted, 0);
    for (size_t at = 0; at + DIGEST_SIZE <= missing.size; at += DIGEST_SIZE) {
        const BundleRecord *record = bundle_find_chunk(&unpacking->index, missing.data + at);
        if (record)
            heap_append(&unpacking->wanted, record, sizeof *record);
    }
    if (unpacking->wanted.failed)
        return failure_no_memory();
    size_t requests =
        (unpacking->wanted.size / sizeof(BundleRecord) + CHUNKS_A_REQUEST - 1) / CHUNKS_A_REQUEST;
    return rpc_batch(&unpacking->task, &(Batch){METHOD_PUT, requests, unpacking, make_put, take_put});
}

/* Chunks can be evicted, or lost in a restart, before the job is committed; so it asks until the daemon lacks
 * none that the bundle has. */
static Status send_job(Unpacking *unpacking, Reply *reply)
{
    enum { MAX_ROUNDS = 8 };
    ImportRequest request = {.manifest = heap_bytes(&unpacking->manifest)};
    for (int round = 0; round < MAX_ROUNDS; round++) {
        Status status = rpc_call(&unpacking->task, METHOD_IMPORT_JOB, &request, reply);
        const ImportReply *answer = &reply->body.import_job;
        if (status || !answer->missing_chunks.size) {
            unpacking->other_builds += !status && answer->is_of_other_build;
            return status;
        }
        if ((status = send_chunks(unpacking, answer->missing_chunks)))
            return status;
        request.is_complete = !unpacking->wanted.size;
    }
    return failure(STATUS_STORAGE,
                   "the daemon does not keep a job of the bundle; its cache may be too small");
}

static Status count_evictions(Unpacking *unpacking, Reply *reply, int64_t *evictions)
{
    Status status = rpc_call(&unpacking->task, METHOD_STATS, NULL, reply);
    *evictions = status ? 0 : reply->body.stats.evictions;
    return status;
}

static Status send_all_jobs(Unpacking *unpacking, Reply *reply, SmeltValue **report)
{
    const BundleRecord *jobs = (const BundleRecord *)unpacking->index.jobs.data;
    size_t count = unpacking->index.jobs.size / sizeof *jobs;
    int64_t before = 0, after = 0;
    Status status = count_evictions(unpacking, reply, &before);
    for (size_t i = 0; i < count && !status; i++)
        if (!(status = bundle_load(&unpacking->source, &jobs[i], &unpacking->manifest, thread_error())))
            status = send_job(unpacking, reply);
    if (status || (status = count_evictions(unpacking, reply, &after)))
        return status;
    return value_give(json_pack("{sIsIsI}", "jobs", (json_int_t)count, "of_other_builds",
                                (json_int_t)unpacking->other_builds, "evictions",
                                (json_int_t)(after > before ? after - before : 0)),
                      report);
}

SmeltStatus smelt_cache_import(SmeltClient *client, const char *path, SmeltValue **report)
{
    Unpacking unpacking = {.task = {.client = client}, .path = path ? path : "", .file = -1};
    Reply reply = {0};
    *report = NULL;
    Status status = client ? open_bundle(&unpacking) : failure_no_memory();
    if (!status)
        status = send_all_jobs(&unpacking, &reply, report);
    if (unpacking.file >= 0)
        close(unpacking.file);
    reply_free(&reply);
    bundle_index_free(&unpacking.index);
    heap_free(&unpacking.manifest);
    heap_free(&unpacking.wanted);
    for (size_t i = 0; i < CHUNKS_A_REQUEST; i++)
        heap_free(&unpacking.data[i]);
    return public_status(status);
}
