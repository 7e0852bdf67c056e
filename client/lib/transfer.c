#include "client/lib/transfer.h"

#include "client/lib/rpc.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNKS_A_REQUEST = MAX_PAYLOAD_SIZE / CHUNK_SIZE };

typedef struct {
    const Input *input;
    uint64_t index;
} ChunkPlace;

typedef struct {
    Task *task;
    HeapBuffer places; /* of ChunkPlace, in the order of the files */
    size_t count;
    size_t acknowledged;
    uint8_t *scratch;
    Chunk chunks[CHUNKS_A_REQUEST];
    PutRequest request;
} Upload;

typedef struct {
    Task *task;
    const Blob *blob;
    Sink *sink;
    void *user;
    ReadRequest request;
} Download;

typedef struct {
    Digest digest;
    bool placed;
} Wanted;

static int compare_digests(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Digest));
}

static const ChunkPlace *place_at(const Upload *upload, size_t index)
{
    return (const ChunkPlace *)(const void *)upload->places.data + index;
}

static Status find_places(Upload *upload, const Inputs *inputs, Bytes missing)
{
    size_t count = missing.size / sizeof(Digest);
    Wanted *wanted = calloc(count + 1, sizeof *wanted);
    if (!wanted)
        return failure_no_memory();
    for (size_t i = 0; i < count; i++)
        memcpy(&wanted[i].digest, missing.data + i * sizeof(Digest), sizeof(Digest));
    qsort(wanted, count, sizeof *wanted, compare_digests);

    task_begin_stage(upload->task, "upload", 0);
    for (const Input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        for (uint64_t i = 0; i < chunk_count(input->size); i++) {
            Wanted *match = bsearch(&input->chunks[i], wanted, count, sizeof *wanted, compare_digests);
            if (!match || match->placed)
                continue;
            match->placed = true;
            heap_append(&upload->places, &(ChunkPlace){input, i}, sizeof(ChunkPlace));
            upload->task->total += chunk_size_at(input->size, i);
            upload->count++;
        }
    }
    free(wanted);
    return upload->places.failed ? failure_no_memory() : STATUS_OK;
}

static Status make_put(void *user, size_t index, const void **request)
{
    Upload *upload = user;
    size_t first = index * CHUNKS_A_REQUEST;
    size_t count = 0;
    for (; count < CHUNKS_A_REQUEST && first + count < upload->count; count++) {
        const ChunkPlace *place = place_at(upload, first + count);
        Chunk *chunk = &upload->chunks[count];
        chunk->digest = (Bytes){place->input->chunks[place->index].bytes, sizeof(Digest)};
        Status status =
            input_read_chunk(place->input, place->index, upload->scratch + count * CHUNK_SIZE, &chunk->data);
        if (status)
            return status;
    }
    upload->request.chunks = (ChunkList){upload->chunks, count};
    *request = &upload->request;
    return STATUS_OK;
}

static Status take_put(void *user, size_t index, Reply *reply)
{
    (void)reply;
    Upload *upload = user;
    while (upload->acknowledged < (index + 1) * CHUNKS_A_REQUEST && upload->acknowledged < upload->count) {
        const ChunkPlace *place = place_at(upload, upload->acknowledged++);
        upload->task->done += chunk_size_at(place->input->size, place->index);
    }
    return task_tick(upload->task);
}

Status transfer_upload(Task *task, const Inputs *inputs, Bytes missing)
{
    Upload upload = {.task = task, .scratch = malloc(MAX_PAYLOAD_SIZE)};
    Status status = upload.scratch ? find_places(&upload, inputs, missing) : failure_no_memory();
    if (!status) {
        size_t requests = (upload.count + CHUNKS_A_REQUEST - 1) / CHUNKS_A_REQUEST;
        status = rpc_batch(task, &(Batch){METHOD_PUT, requests, &upload, make_put, take_put});
    }
    /* A chunk no longer matches the digest that it had, or its file has gone. */
    if (status == STATUS_BAD_REQUEST && upload.acknowledged < upload.count)
        status = input_changed(place_at(&upload, upload.acknowledged)->input);
    heap_free(&upload.places);
    free(upload.scratch);
    task_begin_stage(task, NULL, 0);
    return status;
}

static Status make_read(void *user, size_t index, const void **request)
{
    Download *download = user;
    download->request.digest = download->blob->digest;
    download->request.offset = (int64_t)(download->blob->data.size + index * MAX_PAYLOAD_SIZE);
    *request = &download->request;
    return STATUS_OK;
}

static Status take_read(void *user, size_t index, Reply *reply)
{
    (void)index;
    Download *download = user;
    Task *task = download->task;
    Bytes data = reply->body.read.data;
    uint64_t rest = task->total - task->done;
    if (data.size != (rest < MAX_PAYLOAD_SIZE ? rest : MAX_PAYLOAD_SIZE))
        return failure(STATUS_INTERNAL, "the daemon sent a piece of the wrong size");
    task->done += data.size;
    Status status = download->sink(download->user, data.data, data.size);
    return status ? status : task_tick(task);
}

Status transfer_download(Task *task, const Blob *blob, Sink *sink, void *user)
{
    if (blob->size < 0 || blob->data.size > (uint64_t)blob->size)
        return failure(STATUS_INTERNAL, "the daemon sent a file of the wrong size");
    Status status = blob->data.size ? sink(user, blob->data.data, blob->data.size) : STATUS_OK;
    if (status)
        return status;
    task_begin_stage(task, "download", (uint64_t)blob->size);
    task->done = blob->data.size;
    size_t requests = (task->total - task->done + MAX_PAYLOAD_SIZE - 1) / MAX_PAYLOAD_SIZE;
    Download download = {.task = task, .blob = blob, .sink = sink, .user = user};
    status = rpc_batch(task, &(Batch){METHOD_READ, requests, &download, make_read, take_read});
    task_begin_stage(task, NULL, 0);
    if (status == STATUS_NOT_FOUND)
        return failure(STATUS_UNKNOWN_JOB, "the job has left the cache; compile the model again");
    return status;
}

static Status append_at_cursor(void *cursor, const void *data, size_t size)
{
    *(char **)cursor = mempcpy(*(char **)cursor, data, size);
    return STATUS_OK;
}

Status transfer_download_to_memory(Task *task, const Blob *blob, void **data)
{
    char *memory = blob->size >= 0 && (uint64_t)blob->size < SIZE_MAX ? malloc((size_t)blob->size + 1) : NULL;
    if (!memory)
        return failure_no_memory();
    char *cursor = memory;
    Status status = transfer_download(task, blob, append_at_cursor, (void *)&cursor);
    if (status) {
        free(memory);
        return status;
    }
    *cursor = 0;
    *data = memory;
    return STATUS_OK;
}
