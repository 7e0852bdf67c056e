/* Compresses a job's snapshots in order, on a thread of its own, so that the compiler only copies their text.
 */
#pragma once

#include "cache/snapshot.h"

#include <pthread.h>
#include <sys/queue.h>

typedef struct QueuedText QueuedText;

/* Starts zeroed. */
typedef struct {
    bool is_open, has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;

    /* Behind the lock. */
    STAILQ_HEAD(, QueuedText) waiting;
    size_t waiting_bytes;
    bool is_encoding, is_closing;

    /* These belong to whichever thread has set `is_encoding`. */
    SnapshotEncoder encoder;
    QueuedText *previous;
    HeapBuffer frames; /* of HeapBuffer */
} SnapshotQueue;

/* Rows come in rising order. False if memory ran out. */
bool snapshot_queue_add(SnapshotQueue *queue, size_t row, Bytes text);
/* Gives a frame for each row, empty for one that had no text. False if memory ran out. */
bool snapshot_queue_finish(SnapshotQueue *queue, size_t row_count, const HeapBuffer **frames);
void snapshot_queue_free(SnapshotQueue *queue);
