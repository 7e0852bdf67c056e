#include "server/snapshot_queue.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORTH_A_THREAD = 8 * 1024, /* less is compressed in the time that a thread takes to wake */
    MAX_WAITING_BYTES = 2 << 20,
};

struct QueuedText {
    STAILQ_ENTRY(QueuedText) link;
    size_t row, size;
    uint8_t data[];
};

static Bytes bytes_of(const QueuedText *text)
{
    return text ? (Bytes){text->data, text->size} : (Bytes){0};
}

static bool make_frames(HeapBuffer *frames, size_t count)
{
    while (frames->size / sizeof(HeapBuffer) < count && !frames->failed)
        heap_append(frames, &(HeapBuffer){0}, sizeof(HeapBuffer));
    return !frames->failed;
}

static void encode(SnapshotQueue *queue, QueuedText *text)
{
    if (make_frames(&queue->frames, text->row + 1) &&
        !snapshot_encode(&queue->encoder, bytes_of(queue->previous), bytes_of(text),
                         (HeapBuffer *)queue->frames.data + text->row))
        queue->frames.failed = true;
    free(queue->previous);
    queue->previous = text;
}

/* With the lock held: encodes the first text, or else waits for something to change. */
static void take_turn(SnapshotQueue *queue)
{
    QueuedText *text = STAILQ_FIRST(&queue->waiting);
    if (!text || queue->is_encoding) {
        pthread_cond_wait(&queue->changed, &queue->lock);
        return;
    }
    STAILQ_REMOVE_HEAD(&queue->waiting, link);
    queue->waiting_bytes -= text->size;
    queue->is_encoding = true;
    pthread_mutex_unlock(&queue->lock);
    encode(queue, text);
    pthread_mutex_lock(&queue->lock);
    queue->is_encoding = false;
    pthread_cond_broadcast(&queue->changed);
}

static void *encode_until_closed(void *user)
{
    SnapshotQueue *queue = user;
    pthread_mutex_lock(&queue->lock);
    while (!queue->is_closing)
        take_turn(queue);
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static void open_queue(SnapshotQueue *queue)
{
    if (queue->is_open)
        return;
    queue->is_open = true;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    STAILQ_INIT(&queue->waiting);
}

bool snapshot_queue_add(SnapshotQueue *queue, size_t row, Bytes text)
{
    open_queue(queue);
    QueuedText *copy = malloc(sizeof *copy + text.size);
    if (!copy)
        return false;
    *copy = (QueuedText){.row = row, .size = text.size};
    memcpy(copy->data, text.data, text.size);
    pthread_mutex_lock(&queue->lock);
    while (queue->waiting_bytes > MAX_WAITING_BYTES)
        take_turn(queue);
    STAILQ_INSERT_TAIL(&queue->waiting, copy, link);
    queue->waiting_bytes += text.size;
    bool needs_thread = queue->waiting_bytes >= WORTH_A_THREAD;
    pthread_mutex_unlock(&queue->lock);
    if (needs_thread && queue->has_thread)
        pthread_cond_broadcast(&queue->changed);
    else if (needs_thread)
        queue->has_thread = pthread_create(&queue->thread, NULL, encode_until_closed, queue) == 0;
    return true;
}

bool snapshot_queue_finish(SnapshotQueue *queue, size_t row_count, const HeapBuffer **frames)
{
    open_queue(queue);
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    pthread_cond_broadcast(&queue->changed);
    while (queue->is_encoding || !STAILQ_EMPTY(&queue->waiting))
        take_turn(queue);
    pthread_mutex_unlock(&queue->lock);
    bool is_whole = make_frames(&queue->frames, row_count);
    *frames = (const HeapBuffer *)queue->frames.data;
    return is_whole;
}

void snapshot_queue_free(SnapshotQueue *queue)
{
    if (!queue->is_open)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_thread)
        pthread_join(queue->thread, NULL);
    for (QueuedText *text = STAILQ_FIRST(&queue->waiting), *next; text; text = next) {
        next = STAILQ_NEXT(text, link);
        free(text);
    }
    for (size_t i = 0; i < queue->frames.size / sizeof(HeapBuffer); i++)
        heap_free((HeapBuffer *)queue->frames.data + i);
    heap_free(&queue->frames);
    free(queue->previous);
    snapshot_encoder_free(&queue->encoder);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
}
