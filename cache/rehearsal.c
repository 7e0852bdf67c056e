/* Preparing its statements would be a tenth of a small first job, so they are met beforehand, without being
 * run. */
#include "cache/store_internal.h"

static void rehearse_job(Store *store)
{
    static const uint8_t zeros[DIGEST_SIZE];
    const Bytes digest = {zeros, DIGEST_SIZE}, byte = {zeros, 1};
    const InputFile files[] = {{.name = "", .size = 1, .chunks = digest},
                               {.name = "", .size = 1, .chunks = digest, .data = byte}};
    const SubmitRequest request = {.files = {files, 2}};
    const Blob blob = {.name = "", .digest = ""};
    const TraceRow row = {.name = ""};
    const HeapBuffer empty = {0};
    const JobKey key = {0};
    HeapBuffer out = {0};
    StoredJob job = {0};
    uint8_t data;
    Miss miss;
    store_find_hit(store, "", &job, &(Error){0});
    store_explain_miss(store, &key, "", &miss, &(Error){0});
    store_claim_inputs(store, "", request.files, &out, &(Error){0});
    store_put_inputs(store, (ChunkList){&(Chunk){digest, byte}, 1}, &(Error){0});
    store_read_input(store, files, &data, &(Error){0});
    store_commit_job(store,
                     &(JobRecord){.key = &key,
                                  .request = &request,
                                  .summary = &(JobRow){.label = ""},
                                  .result = &(JobResult){.files = {&blob, 1}},
                                  .trace = {&row, 1},
                                  .frames = &empty,
                                  .chunk_lists = &empty},
                     &(Error){0});
    store_read_blob(store, "", 0, 0, &out, &(Error){0});
    stored_job_free(&job);
    heap_free(&out);
}

void store_rehearse(Store *store)
{
    if (store->is_in_memory)
        return;
    /* Opening a reader and ending a transaction take statements that do have to run. */
    Error error = {0};
    Db *db = store_begin_read(store, &error);
    if (!db || store_end(store, db, &error) || store_end(store, store_begin_write(store), &error))
        return;
    db_only_prepare(true);
    rehearse_job(store);
    db_only_prepare(false);
}
