#include "server/recent_hits.h"

#include <string.h>

void found_job_free(FoundJob *found)
{
    stored_job_free(&found->job);
    inline_artifact_free(&found->artifact);
}

void recent_hits_add(RecentHits *hits, FoundJob *found)
{
    FoundJob *place = &hits->items[hits->next++ % RECENT_HIT_COUNT];
    found_job_free(place);
    *place = *found;
    *found = (FoundJob){0};
}

const FoundJob *recent_hits_find(const RecentHits *hits, Store *store, const char *key)
{
    int64_t removals = store_removals(store);
    for (const FoundJob *found = hits->items; found < hits->items + RECENT_HIT_COUNT; found++)
        if (found->removals == removals && strcmp(found->job.key.text, key) == 0)
            return found;
    return NULL;
}

void recent_hits_clear(RecentHits *hits)
{
    for (size_t i = 0; i < RECENT_HIT_COUNT; i++)
        found_job_free(&hits->items[i]);
}
