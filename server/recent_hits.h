/* The jobs that were hits within the last second, kept by the event loop so that it can answer the next hit
 * on one without a reader's thread. */
#pragma once

#include "server/inline_artifact.h"

enum { RECENT_HIT_COUNT = 16 };

typedef struct {
    StoredJob job;
    InlineArtifact artifact;
    int64_t removals; /* store_removals, before the job was read */
} FoundJob;

void found_job_free(FoundJob *found);

/* Starts zeroed. */
typedef struct {
    FoundJob items[RECENT_HIT_COUNT];
    size_t next;
} RecentHits;

/* Takes the job over, and leaves *found zeroed. */
void recent_hits_add(RecentHits *hits, FoundJob *found);
/* NULL unless the job is there and is still the store's. */
const FoundJob *recent_hits_find(const RecentHits *hits, Store *store, const char *key);
void recent_hits_clear(RecentHits *hits);
