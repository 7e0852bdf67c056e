/* The file that "smelt cache export" writes.
 *
 *   "smelt bundle" | format (4 bytes) | record... | end record
 *   record:  kind (4 bytes) | size (4 bytes) | SHA-256 of the data | data
 *
 * Numbers are little-endian. A record holds a chunk or a job's manifest. The end record's data is the hash of
 * all the record heads before it, so no change to a file goes unnoticed. */
#pragma once

#include "proto/manifest.h"

enum { BUNDLE_FORMAT = 1 };

typedef enum { RECORD_CHUNK = 1, RECORD_JOB, RECORD_END } RecordKind;

/* Starts zeroed. The caller takes the bytes out of `pending` as it goes, and frees it. */
typedef struct {
    HeapBuffer pending;
    Digest seal;
} BundleWriter;

void bundle_begin(BundleWriter *writer);
void bundle_add(BundleWriter *writer, RecordKind kind, Bytes data);
void bundle_end(BundleWriter *writer);

/* A bundle may be larger than memory, so it is read in pieces, all within `size`. */
typedef struct {
    Status (*read)(void *user, uint64_t offset, size_t size, uint8_t *out, Error *error);
    void *user;
    uint64_t size;
} BundleSource;

typedef struct {
    Digest digest;
    uint64_t offset; /* of the data */
    size_t size;
} BundleRecord;

/* Arrays of BundleRecord. Starts zeroed. */
typedef struct {
    HeapBuffer jobs, chunks;
} BundleIndex;

/* Checks all of a bundle, and finds its records. A fault of the bundle's is STATUS_REJECTED. The index is to
 * be freed in any case. */
Status bundle_read(const BundleSource *source, BundleIndex *index, Error *error);
Status bundle_read_bytes(Bytes bundle, BundleIndex *index, Error *error);
void bundle_index_free(BundleIndex *index);

/* NULL if the bundle has no such chunk. */
const BundleRecord *bundle_find_chunk(const BundleIndex *index, const void *digest);
/* Replaces the buffer's contents with the record's data, checked. */
Status bundle_load(const BundleSource *source, const BundleRecord *record, HeapBuffer *data, Error *error);
