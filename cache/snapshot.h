/* Compresses each snapshot of a job with the one before it as zstd's prefix. Values keep their names from
 * pass to pass, so a snapshot costs little more than the lines that its pass changed. */
#pragma once

#include "proto/heap_buffer.h"

/* Starts zeroed. */
typedef struct {
    void *context;
} SnapshotEncoder;

/* Both append to `out`, and return false if memory ran out or the frame is damaged. */
bool snapshot_encode(SnapshotEncoder *encoder, Bytes previous, Bytes text, HeapBuffer *out);
bool snapshot_decode(Bytes previous, Bytes frame, HeapBuffer *out);

void snapshot_encoder_free(SnapshotEncoder *encoder);
