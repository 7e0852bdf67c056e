#include "server/inline_artifact.h"

bool inline_artifact_load(InlineArtifact *artifact, Store *store, const JobResult *result)
{
    int64_t total = 0;
    for (size_t i = 0; i < result->files.count; i++)
        total += result->files.items[i].size;
    if (total > MAX_PAYLOAD_SIZE)
        return true;
    Error error = {0};
    for (size_t i = 0; i < result->files.count && !error.status; i++)
        store_read_blob(store, result->files.items[i].digest, 0, MAX_PAYLOAD_SIZE, &artifact->data, &error);
    if (error.status || artifact->data.size != (size_t)total)
        return error.status != STATUS_NOT_FOUND && error.status != STATUS_UNAVAILABLE;
    const uint8_t *data = artifact->data.data;
    for (size_t i = 0; i < result->files.count; i++) {
        Blob file = result->files.items[i];
        file.data = (Bytes){data, (size_t)file.size};
        data += file.size;
        heap_append(&artifact->files, &file, sizeof file);
    }
    return true;
}

void inline_artifact_free(InlineArtifact *artifact)
{
    heap_free(&artifact->files);
    heap_free(&artifact->data);
}

void inline_artifact_offer(const InlineArtifact *artifact, Store *store, JobResult *result)
{
    if (artifact->files.size == result->files.count * sizeof(Blob)) {
        result->files.items = (const Blob *)artifact->files.data;
        return;
    }
    for (size_t i = 0; i < result->files.count; i++)
        store_expect_reads(store, result->files.items[i].digest, result->files.items[i].size);
}
