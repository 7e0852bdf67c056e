#include "cache/sharing.h"

#include "cache/action_result.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ENTRY_SIZE = 16 * 1024,
    SMALL_CHUNK = 32 * 1024, /* as quick to send as to ask about */
    EXPECTED_BYTES_A_MS = 10 * 1000,
};

/* Starts zeroed. */
typedef struct {
    Transfer items[MAX_TRANSFERS];
    size_t count;
} Batch;

static Transfer *batch_add(Batch *batch, RemoteVerb verb, const char *space, Digest name)
{
    batch->items[batch->count] = (Transfer){.verb = verb, .space = space, .name = name};
    return &batch->items[batch->count++];
}

static Status batch_run(Sharing *sharing, Batch *batch, Errand *errand, Error *error)
{
    return batch->count ? remote_run(sharing->remote, batch->items, batch->count, &errand->abandon, error)
                        : STATUS_OK;
}

static void batch_clear(Batch *batch)
{
    while (batch->count)
        heap_free(&batch->items[--batch->count].body);
}

/* Hashed, so that the entries can share a server with Bazel's. */
static Digest entry_name(const char *key, size_t digits)
{
    char text[128];
    int size = snprintf(text, sizeof text, "smelt job %d %.*s", MANIFEST_FORMAT, (int)digits, key);
    return digest_of(text, (size_t)size);
}

static void add_suspect(Sharing *sharing, const Digest *digest)
{
    pthread_mutex_lock(&sharing->lock);
    sharing->suspects[sharing->suspect_count++ % SUSPECT_CHUNKS] = *digest;
    pthread_mutex_unlock(&sharing->lock);
}

static bool find_suspects(Sharing *sharing, const ChunkUse *uses, size_t count, bool acquits)
{
    bool is_found = false;
    pthread_mutex_lock(&sharing->lock);
    for (size_t i = 0; i < SUSPECT_CHUNKS && i < sharing->suspect_count; i++)
        for (size_t at = 0; at < count; at++) {
            bool is_same = digest_equal(&sharing->suspects[i], &uses[at].digest);
            is_found |= is_same;
            if (is_same && acquits)
                sharing->suspects[i] = (Digest){0};
        }
    pthread_mutex_unlock(&sharing->lock);
    return is_found;
}

static Status fetch_contents(Sharing *sharing, Batch *batch, Errand *errand, Error *error)
{
    if (batch_run(sharing, batch, errand, error))
        return error->status;
    Status status = STATUS_OK;
    for (const Transfer *object = batch->items; object < batch->items + batch->count; object++) {
        Digest digest = digest_of(heap_text(&object->body), object->body.size);
        DigestHex name = digest_hex(&object->name);
        if (object->is_found && !digest_equal(&digest, &object->name)) {
            add_suspect(sharing, &object->name);
            status = error_set(error, STATUS_BAD_REQUEST, "cas/%s does not match its digest", name.text);
        } else if (!object->is_found && !status) {
            status = error_set(error, STATUS_NOT_FOUND, "cas/%s is not there", name.text);
        }
    }
    return status;
}

Status sharing_fetch_chunks(Sharing *sharing, Bytes digests, Errand *errand, Error *error)
{
    Status status = STATUS_OK;
    for (size_t at = 0; at < digests.size && !status;) {
        Batch batch = {0};
        for (; at < digests.size && batch.count < MAX_TRANSFERS; at += DIGEST_SIZE)
            batch_add(&batch, REMOTE_GET, "cas", *(const Digest *)(digests.data + at))->limit = CHUNK_SIZE;
        status = fetch_contents(sharing, &batch, errand, error);
        Chunk chunks[MAX_TRANSFERS];
        for (size_t i = 0; i < batch.count; i++)
            chunks[i] = (Chunk){{batch.items[i].name.bytes, DIGEST_SIZE}, heap_bytes(&batch.items[i].body)};
        if (!status)
            status = store_put_inputs(sharing->store, (ChunkList){chunks, batch.count}, error);
        batch_clear(&batch);
    }
    return status;
}

static Status fetch_manifest(Sharing *sharing, const char *prefix, Arrival *arrival, Errand *errand,
                             Error *error)
{
    size_t digits = strlen(prefix);
    Batch batch = {0};
    Transfer *entry = batch_add(&batch, REMOTE_GET, "ac",
                                entry_name(prefix, digits < DIGEST_HEX_SIZE ? SHARED_PREFIX : digits));
    entry->limit = MAX_ENTRY_SIZE;
    Digest name = {0};
    uint64_t size = 0;
    Status status = batch_run(sharing, &batch, errand, error);
    if (!status && !entry->is_found)
        status = error_set(error, STATUS_NOT_FOUND, "the job is not there");
    if (!status &&
        (!action_result_decode(heap_bytes(&entry->body), &name, &size) || size > MAX_MANIFEST_SIZE))
        status = error_set(error, STATUS_BAD_REQUEST, "ac/%s is damaged", digest_hex(&entry->name).text);
    batch_clear(&batch);
    if (status)
        return status;

    batch_add(&batch, REMOTE_GET, "cas", name)->limit = size;
    if (!(status = fetch_contents(sharing, &batch, errand, error)))
        status = arrival_read(arrival, heap_bytes(&batch.items[0].body), error);
    batch_clear(&batch);
    if (status || strncmp(arrival->manifest.job, prefix, digits) == 0)
        return status;
    /* A prefix's entry is named by its first digits alone, so it may rightly be another job's. */
    bool is_sound = digits < DIGEST_HEX_SIZE && strncmp(arrival->manifest.job, prefix, SHARED_PREFIX) == 0;
    return error_set(error, is_sound ? STATUS_NOT_FOUND : STATUS_BAD_REQUEST,
                     "the job's entry leads to job %s", arrival->manifest.job);
}

static Status fetch_artifact(Sharing *sharing, const Arrival *arrival, Errand *errand, Error *error)
{
    HeapBuffer missing = {0};
    store_pin(sharing->store, arrival->draft.text);
    Status status = store_expect_arrival(sharing->store, arrival, false, &missing, error);
    int64_t compile_ms = arrival->manifest.result.microseconds / 1000;
    errand->worth_ms = (compile_ms > 0 ? compile_ms : 0) +
                       (int64_t)(missing.size / DIGEST_SIZE * CHUNK_SIZE / EXPECTED_BYTES_A_MS);
    if (!status && !(status = sharing_fetch_chunks(sharing, heap_bytes(&missing), errand, error)))
        status = store_commit_arrival(sharing->store, arrival, error);
    store_unpin(sharing->store, arrival->draft.text);
    heap_free(&missing);
    return status;
}

Status sharing_fetch_job(Sharing *sharing, const char *prefix, Errand *errand, Error *error)
{
    Arrival arrival = {0};
    Status status = fetch_manifest(sharing, prefix, &arrival, errand, error);
    if (!status)
        status = fetch_artifact(sharing, &arrival, errand, error);
    arrival_free(&arrival);
    return status;
}

/* Sends those of the chunks that the tier lacks, or if it `overwrites`, all. */
static Status write_chunks(Sharing *sharing, const ChunkUse *uses, size_t count, bool overwrites,
                           Errand *errand, Error *error)
{
    Batch questions = {0}, writes = {0};
    const Transfer *answers[MAX_TRANSFERS] = {0};
    for (size_t i = 0; i < count; i++)
        if (uses[i].size > SMALL_CHUNK && !overwrites)
            answers[i] = batch_add(&questions, REMOTE_HEAD, "cas", uses[i].digest);
    Status status = batch_run(sharing, &questions, errand, error);
    for (size_t i = 0; i < count && !status; i++) {
        if (answers[i] && answers[i]->is_found)
            continue;
        HeapBuffer data = {0};
        status = store_export_chunk(sharing->store, &uses[i].digest, &data, error);
        if (!status && data.size)
            batch_add(&writes, REMOTE_PUT, "cas", uses[i].digest)->body = data;
        else if (!status && !uses[i].is_input)
            status = error_set(error, STATUS_NOT_FOUND, "the job has left the cache");
        if (status || !data.size)
            heap_free(&data);
    }
    if (!status)
        status = batch_run(sharing, &writes, errand, error);
    batch_clear(&writes);
    return status;
}

/* By digest, and among equals a use by the artifact first. */
static int compare_uses(const void *a, const void *b)
{
    const ChunkUse *first = a, *second = b;
    int order = memcmp(&first->digest, &second->digest, DIGEST_SIZE);
    return order ? order : first->is_input - second->is_input;
}

static Status write_all_chunks(Sharing *sharing, Bytes encoded, Errand *errand, Error *error)
{
    Stored owner = {0};
    JobManifest manifest;
    HeapBuffer list = {0};
    Status status = manifest_decode(encoded, &owner, &manifest, error);
    if (!status)
        manifest_list_chunks(&manifest, &list);
    stored_free(&owner);
    if (list.failed)
        status = error_no_memory(error);
    ChunkUse *uses = (ChunkUse *)list.data;
    size_t count = 0;
    if (list.size)
        qsort(uses, list.size / sizeof *uses, sizeof *uses, compare_uses);
    for (size_t i = 0; i < list.size / sizeof *uses; i++)
        if (!count || !digest_equal(&uses[i].digest, &uses[count - 1].digest))
            uses[count++] = uses[i];
    /* A fetch ends at the first damage, so one damaged chunk puts all of the job's in doubt. */
    bool overwrites = find_suspects(sharing, uses, count, false);
    for (size_t i = 0; i < count && !status; i += MAX_TRANSFERS)
        status = write_chunks(sharing, uses + i, count - i < MAX_TRANSFERS ? count - i : MAX_TRANSFERS,
                              overwrites, errand, error);
    if (overwrites && !status)
        find_suspects(sharing, uses, count, true);
    heap_free(&list);
    return status;
}

static Status write_entries(Sharing *sharing, const char *key, const Transfer *manifest, Errand *errand,
                            Error *error)
{
    Batch batch = {0};
    Transfer *whole = batch_add(&batch, REMOTE_PUT, "ac", entry_name(key, DIGEST_HEX_SIZE));
    Transfer *prefix = batch_add(&batch, REMOTE_PUT, "ac", entry_name(key, SHARED_PREFIX));
    action_result_encode(&whole->body, &manifest->name, manifest->body.size);
    action_result_encode(&prefix->body, &manifest->name, manifest->body.size);
    Status status = whole->body.failed || prefix->body.failed ? error_no_memory(error)
                                                              : batch_run(sharing, &batch, errand, error);
    batch_clear(&batch);
    return status;
}

Status sharing_write_job(Sharing *sharing, const char *key, Errand *errand, Error *error)
{
    Transfer manifest = {.verb = REMOTE_PUT, .space = "cas"};
    store_pin(sharing->store, key);
    Status status = store_export_job(sharing->store, key, &manifest.body, error);
    status = status ? status : write_all_chunks(sharing, heap_bytes(&manifest.body), errand, error);
    store_unpin(sharing->store, key);
    manifest.name = digest_of(heap_text(&manifest.body), manifest.body.size);
    status = status ? status : remote_run(sharing->remote, &manifest, 1, &errand->abandon, error);
    status = status ? status : write_entries(sharing, key, &manifest, errand, error);
    heap_free(&manifest.body);
    return status;
}
