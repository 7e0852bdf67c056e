/* Moving finished jobs out of a store and into one, for bundles and the shared tier. Any thread may call
 * these. */
#pragma once

#include "cache/store.h"
#include "proto/manifest.h"

/* The first key after `after` of a job that may be fit to move; empty if there is none. */
Status store_next_job(Store *store, const char *after, DigestHex *key, Error *error);
/* Appends the job's manifest. STATUS_NOT_FOUND if it is not fit to move: a dump, a mishap, or too large. */
Status store_export_job(Store *store, const char *key, HeapBuffer *encoded, Error *error);
/* Replaces the buffer's contents with the chunk, or with nothing if it is not there. */
Status store_export_chunk(Store *store, const Digest *digest, HeapBuffer *data, Error *error);

/* A job on its way in. Its chunks gather under a name of their own, since the same job may be running. */
typedef struct {
    JobManifest manifest;
    Stored owner;
    JobKey key;
    DigestHex draft;
} Arrival;

/* Checks all that can be checked without the chunks, above all that the key is the hash of the job's inputs
 * and options. `arrival` starts zeroed, and is to be freed in any case. */
Status arrival_read(Arrival *arrival, Bytes encoded, Error *error);
void arrival_free(Arrival *arrival);

/* Appends the digests of the chunks that store_put_inputs has yet to be given. */
Status store_expect_arrival(Store *store, const Arrival *arrival, bool with_inputs, HeapBuffer *missing,
                            Error *error);
/* STATUS_UNAVAILABLE if a chunk of the artifact is not there. */
Status store_commit_arrival(Store *store, const Arrival *arrival, Error *error);
