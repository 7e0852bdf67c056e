#include "proto/manifest.h"

#include <inttypes.h>
#include <string.h>

static bool fits(Bytes chunk_list, int64_t size)
{
    return size >= 0 && chunk_list.size == chunk_count((uint64_t)size) * DIGEST_SIZE;
}

static const char *find_fault_in_artifact(const JobManifest *manifest)
{
    BlobList files = manifest->result.files;
    if (files.count != manifest->chunk_lists.count ||
        (manifest->result.outcome == STATUS_OK) != (files.count > 0))
        return "its files do not fit its outcome";
    for (size_t i = 0; i < files.count; i++) {
        const Blob *file = &files.items[i];
        Bytes chunk_list = manifest->chunk_lists.items[i];
        if (!fits(chunk_list, file->size) || file->data.size ||
            strcmp(digest_hex_of(chunk_list).text, file->digest) != 0)
            return "a file does not match its digest";
        if (strchr(file->name, '/') || (i && (!*file->name || *file->name == '.')))
            return "a file's name is not a plain one";
    }
    return NULL;
}

static const char *find_fault(const JobManifest *manifest)
{
    Digest key;
    Status outcome = manifest->result.outcome;
    if (!digest_parse(manifest->job, &key))
        return "it has no key";
    if (outcome != STATUS_OK && outcome != STATUS_REJECTED && outcome != STATUS_NEEDS_FILES)
        return "it did not run to its end";
    for (size_t i = 0; i < manifest->request.files.count; i++) {
        const InputFile *file = &manifest->request.files.items[i];
        if (!fits(file->chunks, file->size) || file->data.size)
            return "an input does not fit its chunk list";
    }
    if (manifest->frames.count != manifest->passes.count)
        return "its snapshots do not fit its passes";
    for (size_t i = 0; i < manifest->passes.count; i++)
        if (manifest->passes.items[i].index < 0 ||
            (i && manifest->passes.items[i].index <= manifest->passes.items[i - 1].index))
            return "its passes are out of order";
    return find_fault_in_artifact(manifest);
}

Status manifest_decode(Bytes encoded, Stored *owner, JobManifest *manifest, Error *error)
{
    Status status = stored_read(owner, encoded, &wire_JobManifest, manifest, error);
    if (status == STATUS_OUT_OF_MEMORY)
        return status;
    if (!status && manifest->format != MANIFEST_FORMAT)
        return error_set(error, STATUS_BAD_REQUEST,
                         "a job is recorded in format %" PRId64
                         ", and this smelt knows format %d; upgrade it",
                         manifest->format, MANIFEST_FORMAT);
    const char *fault = status ? "it cannot be decoded" : find_fault(manifest);
    return fault ? error_set(error, STATUS_BAD_REQUEST, "the record of a job is damaged: %s", fault)
                 : STATUS_OK;
}

static void list_file(HeapBuffer *uses, Bytes chunk_list, int64_t size, bool is_input)
{
    for (size_t i = 0; i < chunk_list.size / DIGEST_SIZE; i++) {
        ChunkUse use = {.size = chunk_size_at((uint64_t)size, i), .is_input = is_input};
        memcpy(&use.digest, chunk_list.data + i * DIGEST_SIZE, DIGEST_SIZE);
        heap_append(uses, &use, sizeof use);
    }
}

void manifest_list_chunks(const JobManifest *manifest, HeapBuffer *uses)
{
    for (size_t i = 0; i < manifest->result.files.count; i++)
        list_file(uses, manifest->chunk_lists.items[i], manifest->result.files.items[i].size, false);
    for (size_t i = 0; i < manifest->request.files.count; i++)
        list_file(uses, manifest->request.files.items[i].chunks, manifest->request.files.items[i].size, true);
}
