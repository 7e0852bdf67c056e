/* A finished job in the form in which it moves between caches, in bundles and through the shared tier: all of
 * it but its chunks. docs/farm.md describes the format. */
#pragma once

#include "proto/messages.h"
#include "proto/stored.h"

enum { MANIFEST_FORMAT = 1, MAX_MANIFEST_SIZE = 12 << 20 };

/* Checks that the parts fit each other; the daemon checks the key. Free `owner` in any case. */
Status manifest_decode(Bytes encoded, Stored *owner, JobManifest *manifest, Error *error);

typedef struct {
    Digest digest;
    size_t size;
    bool is_input; /* needed for full dumps only */
} ChunkUse;

/* Appends a ChunkUse for each chunk of the artifact, and then of the inputs. */
void manifest_list_chunks(const JobManifest *manifest, HeapBuffer *uses);
