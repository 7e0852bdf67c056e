/* Takes what a compile produces as it comes. The artifact streams into the store in chunks and snapshots are
 * compressed, both on other threads while the compiler goes on, so neither is ever held whole. */
#pragma once

#include "cache/store.h"
#include "server/snapshot_queue.h"

#include <pthread.h>
#include <stdatomic.h>

/* Chunks of the artifact, back to back. */
typedef struct {
    HeapBuffer data, sizes;
    HeapBuffer digests; /* empty until the batch is hashed */
    size_t sealed;      /* the bytes of `data` that are in chunks */
    HeapBuffer chunks;  /* the same as an array of Chunk */
} Batch;

/* Starts zeroed but for the first two members. After an error its functions return false. */
typedef struct {
    Store *store;
    const char *job;
    Error error;

    HeapBuffer files;       /* of OutputFile */
    HeapBuffer chunk_lists; /* of HeapBuffer, one for each file, made by recorder_finish */
    HeapBuffer blobs;       /* of Blob, likewise */
    Batch filling;
    Trace trace;
    SnapshotQueue snapshots;

    /* The helper thread writes one batch at a time, and has these members while it does. */
    pthread_t helper;
    bool is_helping;
    Error helper_error;
    atomic_bool is_writing;
    Batch writing;
    HeapBuffer digests; /* of all the chunks so far */
} Recorder;

bool recorder_write(Recorder *recorder, const char *file, const void *data, size_t size);
/* `text` is empty if the pass left no new text. */
bool recorder_add_snapshot(Recorder *recorder, const TraceRow *row, Bytes text);

/* Fills in the files, and the record's trace, frames and chunks. They point into the recorder. */
bool recorder_finish(Recorder *recorder, BlobList *files, JobRecord *record);
void recorder_free(Recorder *recorder);
