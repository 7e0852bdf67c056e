/* A finished job's result as a reply carries it: with the artifact itself if that is small. */
#pragma once

#include "cache/store.h"

/* Starts zeroed. */
typedef struct {
    HeapBuffer files, data;
} InlineArtifact;

/* Reads the result's files if they fit in one reply. If that fails the client is left to `read` them.
 * False if some of them have left the cache. */
bool inline_artifact_load(InlineArtifact *artifact, Store *store, const JobResult *result);
void inline_artifact_free(InlineArtifact *artifact);

/* Puts the files' data into the result, or else keeps them from eviction while they are downloaded. */
void inline_artifact_offer(const InlineArtifact *artifact, Store *store, JobResult *result);
