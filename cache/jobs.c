/* Finished jobs and their snapshots. */
#include "cache/snapshot.h"
#include "cache/store_internal.h"
#include "proto/checksum.h"

#include <stdio.h>

static bool is_reusable(Status outcome)
{
    return outcome == STATUS_OK || outcome == STATUS_REJECTED || outcome == STATUS_NEEDS_FILES;
}

/* Adds to `kept` what a replay needs: the options, and the files by their chunk lists. */
static void encode_request(HeapBuffer *out, const SubmitRequest *request, SubmitRequest kept)
{
    HeapBuffer files = {0};
    for (size_t i = 0; i < request->files.count; i++) {
        InputFile file = request->files.items[i];
        file.data = (Bytes){0};
        heap_append(&files, &file, sizeof file);
    }
    kept.files = (InputFileList){(const InputFile *)files.data, request->files.count};
    kept.options = request->options;
    out->failed = files.failed;
    if (!files.failed)
        wire_write(out, &wire_SubmitRequest, &kept, NULL, NULL);
    heap_free(&files);
}

static void add_artifact(Store *store, Db *db, int64_t id, const JobRecord *record)
{
    if (record->result->outcome != STATUS_OK) {
        db_run(db, "DELETE FROM claims WHERE job = ? AND NOT input", db_int(id));
        return;
    }
    add_outputs(db, id, record->last_outputs);
    BlobList files = record->result->files;
    for (size_t i = 0; i < files.count; i++)
        add_blob(store, db, id, files.items[i].digest, files.items[i].size,
                 heap_bytes(&record->chunk_lists[i]));
}

static void add_snapshots(Db *db, int64_t id, const JobRecord *record)
{
    size_t bytes = 0;
    for (size_t i = 0; i < record->trace.count; i++)
        bytes += record->frames[i].size;
    make_room(db, bytes);
    for (size_t i = 0; i < record->trace.count; i++) {
        const TraceRow *row = &record->trace.items[i];
        db_run(db, "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?, ?)", db_int(id), db_int(row->index),
               db_text(row->name), db_int(row->changed), db_int(row->failed), db_int(row->ops),
               db_int(row->microseconds), db_blob(heap_bytes(&record->frames[i])));
    }
}

static void finish_draft(Db *db, int64_t id, const JobRecord *record)
{
    HeapBuffer summary = {0}, result = {0}, request = {0};
    wire_write(&summary, &wire_JobRow, record->summary, NULL, NULL);
    wire_write(&result, &wire_JobResult, record->result, NULL, NULL);
    encode_request(&request, record->request, (SubmitRequest){0});
    if (summary.failed || result.failed || request.failed)
        db_check(db, SQLITE_NOMEM);
    const JobKey *key = record->key;
    db_run(
        db,
        "UPDATE jobs SET key = ?, done = 1, used = ?, listed = ?, reusable = ?, has_snapshots = ?, label = ?,"
        " build = ?, model_hash = ?, pipeline = ?, options = ?, attachments = ?,"
        " summary = ?, result = ?, request = ?, checksum = ? WHERE id = ?",
        db_text(key->job.text), db_int(store_now()), db_int(record->listed),
        db_int(is_reusable(record->result->outcome)), db_int(record->has_snapshots),
        db_text(record->summary->label), db_text(key_part(key, KEY_BUILD)), db_text(key_part(key, KEY_MODEL)),
        db_text(key_part(key, KEY_PIPELINE)), db_text(key_part(key, KEY_OPTIONS)),
        db_text(key_part(key, KEY_ATTACHMENTS)), db_blob(heap_bytes(&summary)), db_blob(heap_bytes(&result)),
        db_blob(heap_bytes(&request)),
        db_int(checksum_of((Bytes){(const uint8_t *)key->job.text, DIGEST_HEX_SIZE}, heap_bytes(&summary),
                           heap_bytes(&result), heap_bytes(&request))),
        db_int(id));
    heap_free(&summary);
    heap_free(&result);
    heap_free(&request);
}

static const char *draft_of(const JobRecord *record)
{
    return record->draft ? record->draft : record->key->job.text;
}

static Status commit_job(Store *store, const JobRecord *record, Error *error)
{
    const char *job = record->key->job.text;
    Db *db = store_begin_write(store);
    /* A good job gives way neither to a mishap nor to a copy of itself without snapshots. */
    bool keep_earlier =
        db_number(db,
                  "SELECT reusable AND (NOT ? OR has_snapshots > ?) FROM jobs"
                  " WHERE key = ? AND done = 1",
                  db_int(is_reusable(record->result->outcome)), db_int(record->has_snapshots), db_text(job));
    if (keep_earlier) {
        db_run(db, "DELETE FROM jobs WHERE key = ? AND done = 0", db_text(draft_of(record)));
        db_run(db, "UPDATE jobs SET used = ? WHERE key = ?", db_int(store_now()), db_text(job));
        return store_end(store, db, error);
    }
    int64_t id = find_or_add_draft(db, draft_of(record));
    for (size_t i = 0; i < record->request->files.count; i++)
        claim_input(db, id, &record->request->files.items[i]);
    add_artifact(store, db, id, record);
    add_snapshots(db, id, record);
    db_run(db, "DELETE FROM jobs WHERE key = ? AND done = 1", db_text(job));
    finish_draft(db, id, record);
    return store_end(store, db, error);
}

Status store_commit_job(Store *store, const JobRecord *record, Error *error)
{
    const char *job = record->key->job.text;
    if (store_holding(store, draft_of(record), false) != store)
        return error_set(error, STATUS_STORAGE, "the cache %s had no room for the job's data", store->path);
    if (commit_job(store, record, error))
        return error->status;
    Store *overflow = store_holding(store, job, true);
    if (overflow == store)
        return STATUS_OK;
    Db *db = store_begin_write(overflow);
    db_run(db, "DELETE FROM jobs WHERE key = ?", db_text(job));
    return store_end(overflow, db, error);
}

Status store_keep_in_memory(Store *store, const JobRecord *record, Error *error)
{
    Store *overflow = store_overflow(store, error);
    return overflow ? commit_job(overflow, record, error) : error->status;
}

Status store_note_detached(Store *store, const char *job, const SubmitRequest *request, Error *error)
{
    HeapBuffer encoded = {0};
    encode_request(
        &encoded, request,
        (SubmitRequest){
            .label = request->label, .ticket = job, .no_snapshots = request->no_snapshots, .detach = true});
    Db *db = store_begin_write(store);
    db_check(db, encoded.failed ? SQLITE_NOMEM : SQLITE_OK);
    int64_t draft = find_or_add_draft(db, job);
    for (size_t i = 0; i < request->files.count; i++)
        claim_input(db, draft, &request->files.items[i]);
    db_run(db, "UPDATE jobs SET request = ? WHERE id = ?", db_blob(heap_bytes(&encoded)), db_int(draft));
    heap_free(&encoded);
    return store_end(store, db, error);
}

/* Clears the error of a record that could not be decoded. True if there was one. */
static bool forgive_damage(Db *db)
{
    bool is_damaged = db->error.status == STATUS_BAD_REQUEST;
    if (is_damaged)
        db->error.status = STATUS_OK;
    return is_damaged;
}

Status store_list_detached(Store *store, StoredList *requests, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    sqlite3_stmt *rows =
        db_query(db, "SELECT request FROM jobs WHERE done = 0 AND request IS NOT NULL ORDER BY id");
    while (db_next_row(db, rows)) {
        stored_list_read(requests, db_column_bytes(rows, 0), &wire_SubmitRequest, &db->error);
        forgive_damage(db);
    }
    return store_end(store, db, error);
}

static void fail_for_damage(Db *db, const char *job)
{
    db_fail(db, STATUS_UNKNOWN_JOB, "job %.12s was damaged and has left the cache; compile the model again",
            job);
}

static bool decode_job(Db *db, sqlite3_stmt *row, StoredJob *job)
{
    enum { KEY, BUILD, REUSABLE, HAS_SNAPSHOTS, CHECKSUM, RECORDS };
    snprintf(job->key.text, sizeof job->key.text, "%s", db_column_text(row, KEY));
    snprintf(job->build.text, sizeof job->build.text, "%s", db_column_text(row, BUILD));
    job->reusable = sqlite3_column_int(row, REUSABLE);
    job->has_snapshots = sqlite3_column_int(row, HAS_SNAPSHOTS);
    if (sqlite3_column_type(row, CHECKSUM) != SQLITE_NULL &&
        sqlite3_column_int64(row, CHECKSUM) !=
            checksum_of(db_column_bytes(row, KEY), db_column_bytes(row, RECORDS),
                        db_column_bytes(row, RECORDS + 1), db_column_bytes(row, RECORDS + 2)))
        return false;
    const WireType *types[] = {&wire_JobRow, &wire_JobResult, &wire_SubmitRequest};
    void *values[] = {&job->summary, &job->result, &job->request};
    for (int i = 0; i < 3 && !db->error.status; i++)
        stored_read(&job->owners[i], db_column_bytes(row, RECORDS + i), types[i], values[i], &db->error);
    return !forgive_damage(db);
}

bool read_job(Db *db, int64_t id, StoredJob *job)
{
    sqlite3_stmt *row =
        db_query(db,
                 "SELECT key, build, reusable, has_snapshots, checksum, summary, result, request"
                 " FROM jobs WHERE id = ?",
                 db_int(id));
    bool is_sound = db_next_row(db, row) && decode_job(db, row, job);
    for (size_t i = 0; is_sound && i < job->result.files.count; i++) {
        const Blob *file = &job->result.files.items[i];
        is_sound = db_number(db, "SELECT size = ? FROM blobs WHERE job = ? AND digest = ?",
                             db_int(file->size), db_int(id), db_text(file->digest));
    }
    if (!is_sound && !db->error.status)
        db->damage.job = id;
    return is_sound;
}

Status store_find_hit(Store *store, const char *prefix, StoredJob *job, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    /* 'g' sorts after every digit. */
    sqlite3_stmt *rows = db_query(db, "SELECT id, key FROM jobs WHERE key >= ?1 AND key < ?1 || 'g' AND done",
                                  db_text(prefix));
    if (!db_next_row(db, rows))
        db_fail(db, STATUS_UNKNOWN_JOB, "there is no job %s; 'smelt jobs' lists those in the cache", prefix);
    else if (!read_job(db, sqlite3_column_int64(rows, 0), job))
        fail_for_damage(db, prefix);
    else if (strcmp(job->key.text, db_column_text(rows, 1)) != 0)
        db_check(db, SQLITE_CORRUPT); /* the index led to another job */
    if (db_next_row(db, rows))
        db_fail(db, STATUS_BAD_REQUEST, "'%s' fits both job %.16s and job %.16s; give more digits", prefix,
                job->key.text, db_column_text(rows, 1));
    return store_end(store, db, error);
}

Status store_find_job(Store *store, const char *prefix, StoredJob *job, Error *error)
{
    return store_find_hit(store_holding(store, prefix, true), prefix, job, error);
}

void stored_job_free(StoredJob *job)
{
    for (size_t i = 0; i < sizeof job->owners / sizeof *job->owners; i++)
        stored_free(&job->owners[i]);
    *job = (StoredJob){0};
}

Status store_explain_miss(Store *store, const JobKey *key, const char *label, Miss *miss, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    sqlite3_stmt *rows = db_query(
        db,
        "SELECT build, model_hash, pipeline, options, attachments, key, label = ?2 FROM jobs WHERE id IN ("
        "  SELECT * FROM (SELECT id FROM jobs WHERE listed AND model_hash = ?1 ORDER BY id DESC LIMIT 32)"
        "  UNION SELECT * FROM (SELECT id FROM jobs WHERE listed AND label = ?2 ORDER BY id DESC LIMIT 16)"
        "  UNION SELECT * FROM (SELECT id FROM jobs WHERE listed ORDER BY id DESC LIMIT 8))"
        " ORDER BY id DESC",
        db_text(key_part(key, KEY_MODEL)), db_text(label));
    *miss = (Miss){.message = "the cache has no earlier job to compare with"};
    while (db_next_row(db, rows)) {
        const char *parts[KEY_PART_COUNT];
        for (KeyPart part = 0; part < KEY_PART_COUNT; part++)
            parts[part] = db_column_text(rows, part);
        miss_consider(miss, key, db_column_text(rows, KEY_PART_COUNT), parts,
                      sqlite3_column_int(rows, KEY_PART_COUNT + 1));
    }
    return store_end(store, db, error);
}

Status store_list_jobs(Store *store, const char *model_prefix, int64_t limit, StoredList *rows, Error *error)
{
    flush_touches(store, error); /* with a full disk the order is a little out of date */
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    sqlite3_stmt *found =
        *model_prefix
            ? db_query(db,
                       "SELECT summary, used, hits FROM jobs WHERE listed"
                       " AND model_hash >= ?1 AND model_hash < ?1 || 'g' ORDER BY used DESC LIMIT ?2",
                       db_text(model_prefix), db_int(limit))
            : db_query(db, "SELECT summary, used, hits FROM jobs WHERE listed ORDER BY used DESC LIMIT ?",
                       db_int(limit));
    while (db_next_row(db, found)) {
        JobRow *row = stored_list_read(rows, db_column_bytes(found, 0), &wire_JobRow, &db->error);
        forgive_damage(db);
        if (row) {
            row->used = sqlite3_column_int64(found, 1) / MICROSECONDS;
            row->hits = sqlite3_column_int64(found, 2);
        }
    }
    return store_end(store, db, error);
}

Status store_read_trace(Store *store, const char *job, Trace *trace, TraceRowList *rows, Error *error)
{
    store = store_holding(store, job, true);
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    int64_t id = find_finished_job(db, job);
    sqlite3_stmt *found = db_query(db,
                                   "SELECT position, pass, changed, failed, ops, microseconds FROM snapshots"
                                   " WHERE job = ? ORDER BY position",
                                   db_int(id));
    while (db_next_row(db, found)) {
        TraceRow row = {.index = sqlite3_column_int64(found, 0),
                        .name = db_column_text(found, 1),
                        .changed = sqlite3_column_int(found, 2),
                        .failed = sqlite3_column_int(found, 3),
                        .ops = sqlite3_column_int64(found, 4),
                        .microseconds = sqlite3_column_int64(found, 5)};
        trace_add(trace, &row);
    }
    if (!trace_rows(trace, rows))
        db_check(db, SQLITE_NOMEM);
    return store_end(store, db, error);
}

Status store_read_snapshot(Store *store, const char *job, int64_t index, HeapBuffer *before,
                           HeapBuffer *after, Error *error)
{
    store = store_holding(store, job, true);
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    int64_t id = find_finished_job(db, job), last_with_text = -1;
    sqlite3_stmt *frames = db_query(db,
                                    "SELECT position, text FROM snapshots"
                                    " WHERE job = ? AND position <= ? AND length(text) ORDER BY position",
                                    db_int(id), db_int(index));
    while (db_next_row(db, frames)) {
        HeapBuffer spare = *before;
        *before = *after;
        *after = spare;
        heap_truncate(after, 0);
        last_with_text = sqlite3_column_int64(frames, 0);
        if (!snapshot_decode(heap_bytes(before), db_column_bytes(frames, 1), after) && !after->failed) {
            db->damage.job = id;
            fail_for_damage(db, job);
        }
        db_check(db, after->failed ? SQLITE_NOMEM : SQLITE_OK);
    }
    if (last_with_text < 0)
        db_fail(db, STATUS_NOT_FOUND, "job %.12s has no IR, as it failed before the model was read", job);
    if (last_with_text != index) {
        heap_truncate(before, 0);
        heap_append(before, after->data, after->size);
        db_check(db, before->failed ? SQLITE_NOMEM : SQLITE_OK);
    }
    return store_end(store, db, error);
}
