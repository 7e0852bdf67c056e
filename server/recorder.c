#include "server/recorder.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_SIZE = DIGEST_LANES * CHUNK_SIZE, LARGE_FILE = 2 * CHUNK_SIZE };

typedef struct {
    char *name;
    int64_t size;
    DigestHex digest;
} OutputFile;

#define COUNT_IN(buffer, Item) ((buffer).size / sizeof(Item))
#define LAST_IN(buffer, Item) ((Item *)((buffer).data + (buffer).size) - 1)

static bool check_memory(Recorder *recorder, bool is_enough)
{
    if (!is_enough && !recorder->error.status)
        error_no_memory(&recorder->error);
    return !recorder->error.status;
}

static bool wait_for_helper(Recorder *recorder)
{
    if (recorder->is_helping)
        pthread_join(recorder->helper, NULL);
    recorder->is_helping = false;
    if (recorder->helper_error.status && !recorder->error.status)
        recorder->error = recorder->helper_error;
    return !recorder->error.status;
}

static void hash_batch(Batch *batch)
{
    size_t count = COUNT_IN(batch->sizes, size_t);
    const size_t *sizes = (const size_t *)batch->sizes.data;
    Digest *digests = batch->digests.size ? NULL : heap_extend(&batch->digests, count * sizeof *digests);
    /* Only the last chunk of a file is short, so each turn takes what the batch has of one file. */
    for (size_t first = 0, next = 0, offset = 0; digests && first < count; first = next) {
        size_t size = 0;
        while (next < count && size % CHUNK_SIZE == 0)
            size += sizes[next++];
        digest_chunks(batch->data.data + offset, size, digests + first);
        offset += size;
    }
}

static bool list_chunks(Recorder *recorder, Batch *batch, ChunkList *list)
{
    hash_batch(batch);
    size_t offset = 0;
    for (size_t i = 0; i < COUNT_IN(batch->digests, Digest); i++) {
        size_t size = ((const size_t *)batch->sizes.data)[i];
        Chunk chunk = {digest_at(heap_bytes(&batch->digests), i), {batch->data.data + offset, size}};
        heap_append(&batch->chunks, &chunk, sizeof chunk);
        offset += size;
    }
    heap_append(&recorder->digests, batch->digests.data, batch->digests.size);
    *list = (ChunkList){(const Chunk *)batch->chunks.data, COUNT_IN(batch->chunks, Chunk)};
    return !batch->digests.failed && !batch->chunks.failed && !recorder->digests.failed;
}

static void visit_batch(Batch *batch, void (*visit)(HeapBuffer *))
{
    visit(&batch->data);
    visit(&batch->digests);
    visit(&batch->sizes);
    visit(&batch->chunks);
    batch->sealed = 0;
}

static void clear_buffer(HeapBuffer *buffer)
{
    heap_truncate(buffer, 0);
}

static void *write_batch(void *user)
{
    Recorder *recorder = user;
    ChunkList chunks;
    if (list_chunks(recorder, &recorder->writing, &chunks))
        store_put_outputs(recorder->store, recorder->job, chunks, &recorder->helper_error);
    else
        error_no_memory(&recorder->helper_error);
    visit_batch(&recorder->writing, clear_buffer);
    recorder->is_writing = false;
    return NULL;
}

/* Makes a chunk of the current file out of the bytes that are in none yet. */
static bool seal_chunk(Recorder *recorder)
{
    Batch *batch = &recorder->filling;
    size_t size = batch->data.size - batch->sealed;
    if (!size)
        return true;
    heap_append(&batch->sizes, &size, sizeof size);
    batch->sealed += size;
    if (!check_memory(recorder, !batch->sizes.failed))
        return false;
    if (batch->sealed < BATCH_SIZE)
        return true;
    /* The hashing falls to whichever thread has the time. */
    if (recorder->is_writing)
        hash_batch(batch);
    if (!wait_for_helper(recorder))
        return false;
    recorder->is_writing = true;
    Batch spare = recorder->writing;
    recorder->writing = *batch;
    *batch = spare;
    recorder->is_helping = pthread_create(&recorder->helper, NULL, write_batch, recorder) == 0;
    if (!recorder->is_helping)
        write_batch(recorder);
    return true;
}

static bool select_file(Recorder *recorder, const char *name)
{
    if (recorder->files.size && strcmp(LAST_IN(recorder->files, OutputFile)->name, name) == 0)
        return true;
    if (!seal_chunk(recorder))
        return false;
    OutputFile file = {.name = strdup(name)};
    heap_append(&recorder->files, &file, sizeof file);
    if (recorder->files.failed)
        free(file.name);
    return check_memory(recorder, file.name && !recorder->files.failed);
}

bool recorder_write(Recorder *recorder, const char *file, const void *data, size_t size)
{
    if (recorder->error.status || !select_file(recorder, file))
        return false;
    LAST_IN(recorder->files, OutputFile)->size += (int64_t)size;
    Batch *batch = &recorder->filling;
    for (size_t done = 0; done < size;) {
        size_t room = CHUNK_SIZE - (batch->data.size - batch->sealed);
        size_t part = size - done < room ? size - done : room;
        if (LAST_IN(recorder->files, OutputFile)->size > LARGE_FILE)
            heap_reserve(&batch->data, BATCH_SIZE);
        heap_append(&batch->data, (const uint8_t *)data + done, part);
        done += part;
        if (!check_memory(recorder, !batch->data.failed) || (part == room && !seal_chunk(recorder)))
            return false;
    }
    return true;
}

bool recorder_add_snapshot(Recorder *recorder, const TraceRow *row, Bytes text)
{
    size_t index = COUNT_IN(recorder->trace.rows, TraceRow);
    trace_add(&recorder->trace, row);
    return check_memory(recorder, !text.size || snapshot_queue_add(&recorder->snapshots, index, text));
}

bool recorder_finish(Recorder *recorder, BlobList *files, JobRecord *record)
{
    if (recorder->error.status || !seal_chunk(recorder) || !wait_for_helper(recorder))
        return false;
    if (!check_memory(recorder, list_chunks(recorder, &recorder->filling, &record->last_outputs)))
        return false;
    for (size_t i = 0, offset = 0; i < COUNT_IN(recorder->files, OutputFile); i++) {
        OutputFile *file = (OutputFile *)recorder->files.data + i;
        HeapBuffer *list = heap_extend(&recorder->chunk_lists, sizeof *list);
        if (!list)
            return check_memory(recorder, false);
        *list = (HeapBuffer){0};
        heap_append(list, recorder->digests.data + offset, chunk_count(file->size) * DIGEST_SIZE);
        offset += list->size;
        check_memory(recorder, !list->failed);
        file->digest = digest_hex_of(heap_bytes(list));
        Blob blob = {.name = file->name, .digest = file->digest.text, .size = file->size};
        heap_append(&recorder->blobs, &blob, sizeof blob);
    }
    check_memory(recorder, snapshot_queue_finish(&recorder->snapshots,
                                                 COUNT_IN(recorder->trace.rows, TraceRow), &record->frames));
    record->chunk_lists = (const HeapBuffer *)recorder->chunk_lists.data;
    *files = (BlobList){(const Blob *)recorder->blobs.data, COUNT_IN(recorder->blobs, Blob)};
    return check_memory(recorder, !recorder->blobs.failed && trace_rows(&recorder->trace, &record->trace));
}

static void free_buffers_in(HeapBuffer *buffers)
{
    for (size_t i = 0; i < COUNT_IN(*buffers, HeapBuffer); i++)
        heap_free((HeapBuffer *)buffers->data + i);
    heap_free(buffers);
}

void recorder_free(Recorder *recorder)
{
    wait_for_helper(recorder);
    for (size_t i = 0; i < COUNT_IN(recorder->files, OutputFile); i++)
        free(((OutputFile *)recorder->files.data)[i].name);
    heap_free(&recorder->files);
    heap_free(&recorder->blobs);
    heap_free(&recorder->digests);
    free_buffers_in(&recorder->chunk_lists);
    visit_batch(&recorder->filling, heap_free);
    visit_batch(&recorder->writing, heap_free);
    trace_free(&recorder->trace);
    snapshot_queue_free(&recorder->snapshots);
}
