/* The methods behind bundles: export, chunks and import. */
#include "cache/moving.h"
#include "compiler/driver/driver.h"
#include "server/methods.h"
#include "server/tier.h"

#include <string.h>

static Status export_named_job(Call *call, DigestHex *key, HeapBuffer *manifest)
{
    Store *store = call->server->store;
    StoredJob job = {0};
    Status status = store_find_hit(store, call->job, &job, &call->error);
    *key = job.key;
    stored_job_free(&job);
    return status ? status : store_export_job(store, key->text, manifest, &call->error);
}

static Status export_next_job(Call *call, DigestHex *key, HeapBuffer *manifest)
{
    Store *store = call->server->store;
    Status status = store_next_job(store, call->request.body.export_job.after, key, &call->error);
    while (!status && *key->text) {
        status = store_export_job(store, key->text, manifest, &call->error);
        if (status != STATUS_NOT_FOUND && status != STATUS_UNKNOWN_JOB)
            break;
        DigestHex skipped = *key;
        heap_truncate(manifest, 0);
        status = store_next_job(store, skipped.text, key, &call->error);
    }
    return status;
}

static Status export_job(Call *call)
{
    DigestHex key = {0};
    HeapBuffer manifest = {0};
    Status status =
        *call->job ? export_named_job(call, &key, &manifest) : export_next_job(call, &key, &manifest);
    if (!status)
        status = call_set_reply(call, &(ExportReply){key.text, heap_bytes(&manifest)});
    heap_free(&manifest);
    return status;
}

void method_export_job(Call *call)
{
    Text job = call->request.body.export_job.job;
    if (*job && copy_key_prefix("job key", job, call->job, &call->error))
        call_finish(call);
    else
        call_hand_over(call, call->server->readers, export_job, call_finish);
}

static Status export_chunk(Call *call)
{
    Bytes digest = call->request.body.export_chunk.digest;
    if (digest.size != DIGEST_SIZE)
        return error_set(&call->error, STATUS_BAD_REQUEST, "a chunk's digest has %d bytes", DIGEST_SIZE);
    HeapBuffer data = {0};
    Status status = store_export_chunk(call->server->store, (const Digest *)digest.data, &data, &call->error);
    if (!status)
        status = call_set_reply(call, &(ReadReply){.data = heap_bytes(&data)});
    heap_free(&data);
    return status;
}

void method_export_chunk(Call *call)
{
    call_hand_over(call, call->server->readers, export_chunk, call_finish);
}

static Status take_arrival(Call *call, const Arrival *arrival, HeapBuffer *missing)
{
    Store *store = call->server->store;
    if (store_expect_arrival(store, arrival, true, missing, &call->error))
        return call->error.status;
    if (missing->size && !call->request.body.import_job.is_complete)
        return STATUS_OK;
    heap_truncate(missing, 0);
    if (store_commit_arrival(store, arrival, &call->error))
        return call->error.status;
    memcpy(call->job, arrival->key.job.text, sizeof call->job);
    return STATUS_OK;
}

static Status import_job(Call *call)
{
    Arrival arrival = {0};
    HeapBuffer missing = {0};
    Status status = arrival_read(&arrival, call->request.body.import_job.manifest, &call->error);
    if (!status && !(status = take_arrival(call, &arrival, &missing)))
        status = call_set_reply(
            call, &(ImportReply){heap_bytes(&missing), strcmp(arrival.manifest.build, driver_build_id) != 0});
    heap_free(&missing);
    arrival_free(&arrival);
    return status;
}

static void after_import(Call *call)
{
    if (*call->job) {
        log_event(LOG_INFO, "job_imported", LOG_TEXT("job", call->job));
        tier_offer(call->server, call->job);
    }
    call_finish(call);
}

void method_import_job(Call *call)
{
    call_hand_over(call, call->server->writers, import_job, after_import);
}
