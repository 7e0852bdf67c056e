#include "client/lib/transfer.h"

#include "client/lib/rpc.h"
#include "client/lib/thread.h"
#include "proto/extent.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { CHUNKS_A_REQUEST = MAX_PAYLOAD_SIZE / CHUNK_SIZE, CHUNKS_A_STRETCH = 4 };

typedef struct {
    const Input *input;
    uint64_t index;
} ChunkPlace;

typedef struct {
    Task *task;
    HeapBuffer places; /* of ChunkPlace, in the order of the files */
    size_t count;
    size_t acknowledged;
    size_t first, end, step; /* of the places that the batch under way sends, and how many a request */
    uint8_t *scratch;
    Chunk chunks[CHUNKS_A_REQUEST];
    Extent extents[MAX_PUT_EXTENTS];
    PutRequest request;
} Upload;

typedef struct {
    Task *task;
    const Blob *blob;
    Sink *sink;
    void *user;
    uint64_t first;  /* the offset at which the batch of reads begins */
    int64_t skipped; /* bytes that the daemon has yet to hear of */
    ReadRequest request;
} Download;

/* A few extents, and room for their data. */
typedef struct {
    int file;
    ExtentList extents;
    uint8_t *data;
    size_t sound; /* how many of them, from the first on, were read */
} Stretch;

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
    size_t first = upload->first + index * upload->step;
    size_t count = 0;
    for (; count < upload->step && first + count < upload->end; count++) {
        const ChunkPlace *place = place_at(upload, first + count);
        Chunk *chunk = &upload->chunks[count];
        chunk->digest = (Bytes){place->input->chunks[place->index].bytes, sizeof(Digest)};
        Status status =
            input_read_chunk(place->input, place->index, upload->scratch + count * CHUNK_SIZE, &chunk->data);
        if (status)
            return status;
    }
    upload->request = (PutRequest){.chunks = {upload->chunks, count}};
    *request = &upload->request;
    return STATUS_OK;
}

static Status make_put_of_extents(void *user, size_t index, const void **request)
{
    Upload *upload = user;
    size_t first = upload->first + index * upload->step, count = MIN(upload->step, upload->end - first);
    for (size_t i = 0; i < count; i++) {
        const ChunkPlace *place = place_at(upload, first + i);
        upload->extents[i] = (Extent){{place->input->chunks[place->index].bytes, sizeof(Digest)},
                                      (int64_t)place->index * CHUNK_SIZE,
                                      place->input->checksums[place->index]};
    }
    upload->request.extents = (ExtentList){upload->extents, count};
    *request = &upload->request;
    return STATUS_OK;
}

static Status take_put(void *user, size_t index, Reply *reply)
{
    (void)reply;
    Upload *upload = user;
    while (upload->acknowledged < MIN(upload->first + (index + 1) * upload->step, upload->end)) {
        const ChunkPlace *place = place_at(upload, upload->acknowledged++);
        upload->task->done += chunk_size_at(place->input->size, place->index);
    }
    return task_tick(upload->task);
}

/* Sends the places that are not acknowledged, up to `end`. */
static Status send_places(Upload *upload, size_t end, bool as_extents)
{
    upload->first = upload->acknowledged;
    upload->end = end;
    upload->step = as_extents ? MAX_PUT_EXTENTS : CHUNKS_A_REQUEST;
    return rpc_batch(upload->task, &(Batch){METHOD_PUT, howmany(end - upload->first, upload->step), upload,
                                            as_extents ? make_put_of_extents : make_put, take_put});
}

static bool can_be_extent(const ChunkPlace *place)
{
    return !place->input->data && chunk_size_at(place->input->size, place->index) == CHUNK_SIZE;
}

/* Sends the next places that are alike: extents of one file, or chunks that have to travel. */
static Status send_alike_places(Upload *upload)
{
    const ChunkPlace *first = place_at(upload, upload->acknowledged);
    bool as_extents = can_be_extent(first);
    size_t end = upload->acknowledged + 1;
    while (end < upload->count && can_be_extent(place_at(upload, end)) == as_extents &&
           (!as_extents || place_at(upload, end)->input == first->input))
        end++;
    char path[PATH_MAX];
    if (as_extents && realpath(first->input->path, path)) {
        upload->request = (PutRequest){.path = path};
        Status status = send_places(upload, end, true);
        upload->request = (PutRequest){0};
        /* The daemon may see other files than we do, or have been replaced by one that reads none. */
        if (status != STATUS_NOT_FOUND && status != STATUS_DENIED && status != STATUS_BAD_REQUEST)
            return status;
    }
    return send_places(upload, end, false);
}

Status transfer_upload(Task *task, const Inputs *inputs, Bytes missing)
{
    Upload upload = {.task = task, .scratch = malloc(MAX_PAYLOAD_SIZE)};
    Status status = upload.scratch ? find_places(&upload, inputs, missing) : failure_no_memory();
    while (!status && upload.acknowledged < upload.count)
        status = task->is_local ? send_alike_places(&upload) : send_places(&upload, upload.count, false);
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
    download->request = (ReadRequest){.digest = download->blob->digest,
                                      .offset = (int64_t)(download->first + index * MAX_PAYLOAD_SIZE),
                                      .skipped = index ? 0 : download->skipped};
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

static void *read_stretch(void *user)
{
    Stretch *stretch = user;
    for (stretch->sound = 0; stretch->sound < stretch->extents.count; stretch->sound++)
        if (!extent_read(stretch->file, &stretch->extents.items[stretch->sound],
                         stretch->data + stretch->sound * CHUNK_SIZE))
            break;
    return NULL;
}

static ExtentList take_stretch(ExtentList *rest)
{
    ExtentList taken = {rest->items, MIN(rest->count, CHUNKS_A_STRETCH)};
    *rest = (ExtentList){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

static Status pass_on(Download *download, const Stretch *stretch)
{
    size_t size = stretch->sound * CHUNK_SIZE;
    download->task->done += size;
    download->skipped += (int64_t)size;
    Status status = size ? download->sink(download->user, stretch->data, size) : STATUS_OK;
    return status ? status : task_tick(download->task);
}

/* Copies the extents until one is not where it was. *is_whole tells whether none was so. A second thread
 * reads and checks each stretch while the one before it is written. */
static Status copy_extents(Download *download, const ReadReply *reply, bool *is_whole)
{
    const Task *task = download->task;
    const size_t size = (size_t)CHUNKS_A_STRETCH * CHUNK_SIZE;
    HeapBuffer memory = {0};
    heap_reserve(&memory, 2 * size);
    if (memory.failed)
        return failure_no_memory();
    ExtentList rest = {reply->extents.items,
                       MIN(reply->extents.count, (task->total - task->done) / CHUNK_SIZE)};
    int file = extent_open(reply->path);
    Stretch current = {.file = file, .extents = take_stretch(&rest), .data = memory.data};
    Stretch next = {.file = file, .data = memory.data + size};
    read_stretch(&current);
    Status status = STATUS_OK;
    size_t copied = 0;
    while (!status && current.sound) {
        next.extents = current.sound == current.extents.count ? take_stretch(&rest) : (ExtentList){0};
        pthread_t reader;
        bool has_reader = next.extents.count && thread_start(&reader, read_stretch, &next);
        status = pass_on(download, &current);
        copied += current.sound;
        if (has_reader)
            pthread_join(reader, NULL);
        else
            read_stretch(&next);
        Stretch spare = current;
        current = next;
        next = spare;
    }
    *is_whole = copied == reply->extents.count;
    if (file >= 0)
        close(file);
    heap_free(&memory);
    return status;
}

/* Takes what it can out of the daemon's own file. Ordinary reads get the rest, and deal with any damage. */
static Status download_in_place(Download *download)
{
    Task *task = download->task;
    Reply reply = {0};
    Status status = STATUS_OK;
    for (bool goes_on = true; !status && goes_on && task->total - task->done >= MAX_PAYLOAD_SIZE;) {
        ReadRequest request = {download->blob->digest, (int64_t)task->done, true, download->skipped};
        download->skipped = 0;
        if (!(status = rpc_call(task, METHOD_READ, &request, &reply)) && reply.body.read.extents.count) {
            status = copy_extents(download, &reply.body.read, &goes_on);
        } else if (!status) {
            status = take_read(download, 0, &reply);
            goes_on = false;
        }
    }
    reply_free(&reply);
    return status;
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
    Download download = {.task = task, .blob = blob, .sink = sink, .user = user};
    if (!task->is_local || !(status = download_in_place(&download))) {
        download.first = task->done;
        size_t requests = MAX(howmany(task->total - task->done, MAX_PAYLOAD_SIZE), download.skipped > 0);
        status = rpc_batch(task, &(Batch){METHOD_READ, requests, &download, make_read, take_read});
    }
    task_begin_stage(task, NULL, 0);
    if (status == STATUS_NOT_FOUND)
        return failure(STATUS_UNKNOWN_JOB, "the job has left the cache; compile the model again");
    return status;
}

Status transfer_forgo(Task *task, const Blob *blob)
{
    ReadRequest request = {.digest = blob->digest, .offset = blob->size, .skipped = blob->size};
    Status status = rpc_call(task, METHOD_READ, &request, NULL);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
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
