/* Jobs in the shared tier. These wait for the network, and any thread may call them.
 *
 *   ac/HASH OF THE JOB'S KEY ──► cas/MANIFEST ──► cas/CHUNK...
 *
 * They are written from right to left, so a job is never found before all of it is there. */
#pragma once

#include "cache/moving.h"
#include "cache/remote.h"

#include <pthread.h>

/* A job is found by its whole key, or by at least this many digits, which is how messages name it. */
enum { SHARED_PREFIX = 12, SUSPECT_CHUNKS = 256 };

typedef struct {
    Store *store;
    Remote *remote;
    pthread_mutex_t lock;
    Digest suspects[SUSPECT_CHUNKS]; /* the last chunks that came damaged, to be written over */
    size_t suspect_count;
} Sharing;

/* One of the operations below, as another thread sees it. Starts zeroed. */
typedef struct {
    atomic_bool abandon;
    _Atomic int64_t worth_ms; /* how much longer a fetch is worth waiting for, once the job is known */
} Errand;

/* Each fails as remote_run does, with STATUS_NOT_FOUND if something is absent, or with STATUS_BAD_REQUEST if
 * it is damaged. */

/* Brings a job into the store, without the chunks of its inputs. */
Status sharing_fetch_job(Sharing *sharing, const char *prefix, Errand *errand, Error *error);
/* Brings chunks that some job has claimed. The digests lie end to end. */
Status sharing_fetch_chunks(Sharing *sharing, Bytes digests, Errand *errand, Error *error);
Status sharing_write_job(Sharing *sharing, const char *key, Errand *errand, Error *error);
