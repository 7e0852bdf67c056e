/* Dropping what is damaged, and searching the whole cache for it. */
#include "cache/snapshot.h"
#include "cache/store_internal.h"

#include <stdio.h>

enum { ROWS_A_TRANSACTION = 64 };

static void report(Store *store, const char *event, const char *name)
{
    if (store->report)
        store->report(event, name);
}

/* The trigger that a job's end sets off would not take a chunk that others still claim as an input. */
static int64_t delete_chunk(Db *db, Bytes digest)
{
    db_run(db, "DELETE FROM chunks WHERE digest = ?", db_blob(digest));
    db_run(db,
           "DELETE FROM jobs WHERE id IN (SELECT job FROM claims JOIN blobs USING (job)"
           " WHERE claims.digest = ?1 AND instr(blobs.chunks, ?1))",
           db_blob(digest));
    return sqlite3_changes(db->handle);
}

/* Appends the chunk if it is damaged; a reader may only have met a slot that was freed under it. Damage
 * seldom comes alone, and finding each chunk by another compile would take long, so this also looks at the
 * others that the last jobs to use it have. */
static void list_damaged_chunks(Db *db, Bytes digest, HeapBuffer *damaged)
{
    if (!is_chunk_damaged(db, digest))
        return;
    heap_append(damaged, digest.data, DIGEST_SIZE);
    sqlite3_stmt *others = db_query(
        db,
        "SELECT DISTINCT digest FROM claims WHERE digest != ?1 AND length(digest) = 32 AND job IN ("
        "  SELECT id FROM claims JOIN jobs ON id = job WHERE digest = ?1 ORDER BY used DESC LIMIT 2)",
        db_blob(digest));
    while (db_next_row(db, others))
        if (is_chunk_damaged(db, db_column_bytes(others, 0)))
            heap_append(damaged, db_column_bytes(others, 0).data, DIGEST_SIZE);
}

Status drop_damage(Store *store, const Damage *damage, Error *error)
{
    HeapBuffer chunks = {0};
    Db *db = store_begin_write(store);
    if (damage->has_chunk)
        list_damaged_chunks(db, (Bytes){damage->chunk.bytes, DIGEST_SIZE}, &chunks);
    size_t count = chunks.size / DIGEST_SIZE;
    int64_t jobs = 0;
    for (size_t i = 0; i < count; i++)
        jobs += delete_chunk(db, digest_at(heap_bytes(&chunks), i));
    heap_free(&chunks);
    db_run(db, "DELETE FROM jobs WHERE id = ?", db_int(damage->job));
    bool had_job = sqlite3_changes(db->handle);
    if (store_end(store, db, error))
        return error->status;
    store->damaged_chunks += (int64_t)count;
    store->damaged_jobs += jobs + had_job;
    if (count)
        report(store, "chunk_damaged", digest_hex(&damage->chunk).text);
    if (had_job)
        report(store, "job_damaged", "a job was dropped");
    return STATUS_OK;
}

/* Checks the first row after *id and moves *id to it, or returns false if there is none. */
typedef bool RowCheck(Db *db, int64_t *id, VerifyReply *tally);

static bool check_next_chunk(Db *db, int64_t *id, VerifyReply *tally)
{
    sqlite3_stmt *row = db_query(db, "SELECT id, digest FROM chunks WHERE id > ? ORDER BY id", db_int(*id));
    if (!db_next_row(db, row))
        return false;
    *id = sqlite3_column_int64(row, 0);
    Bytes digest = db_column_bytes(row, 1);
    if (digest.size != DIGEST_SIZE)
        return db_check(db, SQLITE_CORRUPT);
    db->damage.has_chunk = is_chunk_damaged(db, digest);
    if (find_chunk(db, digest) != *id)
        return db_check(db, SQLITE_CORRUPT); /* the index does not lead to it */
    memcpy(&db->damage.chunk, digest.data, DIGEST_SIZE);
    tally->chunks++;
    tally->checked_bytes += (int64_t)measure_chunk(db, digest);
    return true;
}

static bool has_sound_blobs(Db *db, int64_t job)
{
    bool sound = true;
    sqlite3_stmt *blobs = db_query(db, "SELECT digest, size, chunks FROM blobs WHERE job = ?", db_int(job));
    while (sound && db_next_row(db, blobs)) {
        Bytes list = db_column_bytes(blobs, 2);
        sound = strcmp(digest_hex_of(list).text, db_column_text(blobs, 0)) == 0 &&
                list.size == chunk_count(sqlite3_column_int64(blobs, 1)) * DIGEST_SIZE;
        for (size_t at = 0; sound && at < list.size; at += DIGEST_SIZE)
            sound = find_chunk(db, (Bytes){list.data + at, DIGEST_SIZE});
    }
    return sound;
}

static bool has_sound_snapshots(Db *db, int64_t job)
{
    HeapBuffer texts[2] = {{0}};
    bool sound = true;
    sqlite3_stmt *frames = db_query(
        db, "SELECT text FROM snapshots WHERE job = ? AND length(text) ORDER BY position", db_int(job));
    for (size_t i = 0; sound && db_next_row(db, frames); i++) {
        HeapBuffer *text = &texts[i % 2];
        heap_truncate(text, 0);
        sound = snapshot_decode(heap_bytes(&texts[(i + 1) % 2]), db_column_bytes(frames, 0), text);
    }
    heap_free(&texts[0]);
    heap_free(&texts[1]);
    return sound;
}

static bool check_next_job(Db *db, int64_t *id, VerifyReply *tally)
{
    *id = db_number(db, "SELECT id FROM jobs WHERE id > ? AND done ORDER BY id LIMIT 1", db_int(*id));
    if (!*id)
        return false;
    StoredJob job = {0};
    if (read_job(db, *id, &job) && !(has_sound_blobs(db, *id) && has_sound_snapshots(db, *id)) &&
        !db->error.status)
        db->damage.job = *id;
    stored_job_free(&job);
    tally->jobs++;
    return true;
}

/* The check keeps the thread that would do this, and the log must not grow all the while. */
static void maintain_if_due(Store *store, int64_t *due)
{
    if (store_now() < *due)
        return;
    store_maintain(store, &(Error){0}); /* its next turn meets any failure again */
    *due = store_now() + MICROSECONDS;
}

/* In short transactions, each of which ends at the first damage. */
static Status check_rows(Store *store, RowCheck *check, const atomic_bool *abandon, VerifyReply *tally,
                         Error *error)
{
    int64_t id = 0, maintenance_due = 0;
    for (bool more = true; more;) {
        if (*abandon)
            return error_set(error, STATUS_UNAVAILABLE, "the daemon stopped before the check ended");
        Db *db = store_begin_read(store, error);
        if (!db)
            return error->status;
        for (int i = 0; more && i < ROWS_A_TRANSACTION && !db->damage.has_chunk && !db->damage.job; i++)
            more = check(db, &id, tally);
        if (store_end(store, db, error))
            return error->status;
        if (more)
            maintain_if_due(store, &maintenance_due);
    }
    return STATUS_OK;
}

static Status check_structure(Store *store, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    sqlite3_stmt *verdict = db_query(db, "PRAGMA integrity_check(1)");
    if (db_next_row(db, verdict) && strcmp(db_column_text(verdict, 0), "ok") != 0) {
        db_fail(db, STATUS_STORAGE, "%s", db_column_text(verdict, 0));
        db->code = SQLITE_CORRUPT;
    }
    return store_end(store, db, error);
}

Status store_verify(Store *store, const atomic_bool *abandon, VerifyReply *outcome, Error *error)
{
    int64_t chunks = store->damaged_chunks, jobs = store->damaged_jobs,
            databases = store->databases_set_aside;
    *outcome = (VerifyReply){0};
    bool failed = check_structure(store, error) ||
                  check_rows(store, check_next_chunk, abandon, outcome, error) ||
                  check_rows(store, check_next_job, abandon, outcome, error);
    outcome->damaged_chunks = store->damaged_chunks - chunks;
    outcome->damaged_jobs = store->damaged_jobs - jobs;
    outcome->damaged_databases = store->databases_set_aside - databases;
    return failed && (*abandon || !outcome->damaged_databases) ? error->status : STATUS_OK;
}
