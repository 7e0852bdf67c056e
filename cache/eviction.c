/* Keeps the cache within its limit. Uses and holds are noted in memory, so that a hit writes nothing. */
#include "cache/store_internal.h"

#include <stdio.h>
#include <sys/param.h>

#define SECONDS(count) ((int64_t)(count)*MICROSECONDS)
#define FOREVER INT64_MAX
#define DOWNLOAD_PATIENCE SECONDS(30)
#define UPLOAD_PATIENCE SECONDS(600)
/* A job that alone is over the limit stays this long, for its trace and dumps to be fetched. */
#define NEWEST_JOB_PATIENCE SECONDS(60)
#define QUIET_BEFORE_CHECKPOINT SECONDS(2)

enum {
    MAX_LOG_BYTES = 512 << 20,
    EVICTIONS_A_COMMIT = 16,
    MAX_SPARE_ROOM = 32 << 20,
    MERGED_TOUCHES = 32, /* a use is added to one of the last so many, if that is of the same job */
};

typedef struct {
    DigestHex job;
    int64_t time, hits;
} Touch;

/* Keeps the job or blob of that name until it is owed nothing or its time is up. */
typedef struct {
    DigestHex name;
    int64_t owed, until;
} Hold;

static DigestHex copy_hex(const char *text)
{
    DigestHex hex;
    snprintf(hex.text, sizeof hex.text, "%s", text);
    return hex;
}

void store_touch(Store *store, const char *job, bool is_hit)
{
    Touch touch = {copy_hex(job), store_now(), is_hit};
    pthread_mutex_lock(&store->lock);
    Touch *touches = (Touch *)store->touches.data;
    size_t count = store->touches.size / sizeof touch, i = count - MIN(count, MERGED_TOUCHES);
    while (i < count && strcmp(touches[i].job.text, job) != 0)
        i++;
    if (i < count)
        touches[i] = (Touch){touch.job, touch.time, touches[i].hits + is_hit};
    else
        heap_append(&store->touches, &touch, sizeof touch);
    pthread_mutex_unlock(&store->lock);
}

static void write_touches(Store *store, Db *db)
{
    pthread_mutex_lock(&store->lock);
    HeapBuffer touches = store->touches;
    store->touches = (HeapBuffer){0};
    pthread_mutex_unlock(&store->lock);
    for (size_t i = 0; i < touches.size / sizeof(Touch); i++) {
        const Touch *touch = (const Touch *)touches.data + i;
        db_run(db, "UPDATE jobs SET used = max(used, ?), hits = hits + ? WHERE key = ? AND done = 1",
               db_int(touch->time), db_int(touch->hits), db_text(touch->job.text));
    }
    heap_free(&touches);
}

Status flush_touches(Store *store, Error *error)
{
    Db *db = store_begin_write(store);
    write_touches(store, db);
    return store_end(store, db, error);
}

/* Drops the holds that have lapsed on its way. Call it with the lock. */
static Hold *find_hold(Store *store, const char *name)
{
    Hold *holds = (Hold *)store->holds.data, *found = NULL;
    size_t count = store->holds.size / sizeof(Hold);
    int64_t now = count ? store_now() : 0;
    for (size_t i = 0; i < count && !found;) {
        if (holds[i].owed <= 0 || holds[i].until < now)
            holds[i] = holds[--count];
        else if (strcmp(holds[i++].name.text, name) == 0)
            found = &holds[i - 1];
    }
    heap_truncate(&store->holds, count * sizeof(Hold));
    return found;
}

static void change_hold(Store *store, const char *name, int64_t owed, int64_t until)
{
    pthread_mutex_lock(&store->lock);
    Hold *hold = find_hold(store, name);
    if (hold) {
        hold->owed += owed;
        hold->until = until;
    } else if (owed > 0) {
        heap_append(&store->holds, &(Hold){copy_hex(name), owed, until}, sizeof(Hold));
        store->holds.failed = false; /* without the hold a client may have to submit again, no worse */
    }
    pthread_mutex_unlock(&store->lock);
}

void store_pin(Store *store, const char *job)
{
    change_hold(store, job, 1, FOREVER);
}

void store_unpin(Store *store, const char *job)
{
    change_hold(store, job, -1, FOREVER);
}

void store_expect_reads(Store *store, const char *digest, int64_t bytes)
{
    change_hold(store, digest, bytes, store_now() + DOWNLOAD_PATIENCE);
}

void store_note_reads(Store *store, const char *digest, int64_t bytes)
{
    if (bytes > 0)
        store_expect_reads(store, digest, -bytes);
}

bool store_has_downloads(Store *store)
{
    int64_t fresh = store_now() + DOWNLOAD_PATIENCE - SECONDS(1);
    bool found = false;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < store->holds.size / sizeof(Hold) && !found; i++) {
        const Hold *hold = (const Hold *)store->holds.data + i;
        found = hold->owed > 0 && hold->until > fresh && hold->until != FOREVER;
    }
    pthread_mutex_unlock(&store->lock);
    return found;
}

static bool is_held(Store *store, const char *name)
{
    store = store->disk ? store->disk : store;
    pthread_mutex_lock(&store->lock);
    bool held = find_hold(store, name);
    pthread_mutex_unlock(&store->lock);
    return held;
}

static int64_t used_bytes(const Store *store, Db *db)
{
    int64_t pages = db_number(db, "PRAGMA page_count");
    pages -= db_number(db, "PRAGMA freelist_count");
    return pages * store->page_size + slots_in_use(db) * CHUNK_SIZE;
}

/* Kept free for rows, and since neither file can use the other's free space until that is given back. */
static int64_t spare_room(const Store *store)
{
    return MIN(MAX_SPARE_ROOM, store->size_limit / 16);
}

/* A walk over the jobs in order of use. */
typedef struct {
    int64_t target;
    bool on_request; /* the user asked, so only what is in use this moment is spared */
    int64_t used, id;
    int64_t removed_jobs;
} Sweep;

static bool is_spared(Store *store, Db *db, const Sweep *sweep, const char *job, bool done)
{
    int64_t age = store_now() - sweep->used;
    bool held = is_held(store, job);
    sqlite3_stmt *blobs = db_query(db, "SELECT digest FROM blobs WHERE job = ?", db_int(sweep->id));
    while (db_next_row(db, blobs))
        held |= is_held(store, db_column_text(blobs, 0));
    if (held || sweep->on_request)
        return held;
    if (!done)
        return age < UPLOAD_PATIENCE;
    return age < NEWEST_JOB_PATIENCE &&
           !db_number(db, "SELECT 1 FROM jobs WHERE used > ? AND done LIMIT 1", db_int(sweep->used));
}

/* Considers one more job. Returns false once the sweep is over. */
static bool sweep_step(Store *store, Db *db, Sweep *sweep)
{
    int64_t bytes = used_bytes(store, db);
    store->over_limit = bytes > store->size_limit;
    if (bytes <= sweep->target)
        return false;
    write_touches(store, db);
    sqlite3_stmt *next = db_query(
        db,
        "SELECT used, id, key, done, listed FROM jobs WHERE (used, id) > (?, ?) ORDER BY used, id LIMIT 1",
        db_int(sweep->used), db_int(sweep->id));
    bool has_job = db_next_row(db, next);
    db_run(db, "DELETE FROM memos WHERE used < ?", db_int(has_job ? sqlite3_column_int64(next, 0) : FOREVER));
    if (!has_job)
        return false;
    sweep->used = sqlite3_column_int64(next, 0);
    sweep->id = sqlite3_column_int64(next, 1);
    bool listed = sqlite3_column_int(next, 4);
    bool spared = is_spared(store, db, sweep, db_column_text(next, 2), sqlite3_column_int(next, 3));
    sqlite3_reset(next);
    if (!spared) {
        db_run(db, "DELETE FROM jobs WHERE id = ?", db_int(sweep->id));
        sweep->removed_jobs += listed;
        store->evictions += listed;
    }
    return true;
}

void make_room(Db *db, size_t bytes)
{
    Store *store = db->writer_of;
    if (store_now() < store->no_room_until)
        return;
    Sweep sweep = {.target = store->size_limit - (int64_t)bytes - spare_room(store)};
    if (sweep.target < 0 || used_bytes(store, db) <= sweep.target)
        return;
    while (sweep_step(store, db, &sweep))
        continue;
    if (used_bytes(store, db) > sweep.target)
        store->no_room_until = store_now() + SECONDS(1) / 4;
}

static Status run_sweep(Store *store, Sweep *sweep, Error *error)
{
    for (bool more = true; more;) {
        Db *db = store_begin_write(store);
        for (int i = 0; i < EVICTIONS_A_COMMIT && more; i++)
            more = sweep_step(store, db, sweep);
        if (store_end(store, db, error))
            return error->status;
    }
    return STATUS_OK;
}

Status store_enforce_limit(Store *store, Error *error)
{
    Store *overflow = store->overflow;
    if (overflow && run_sweep(overflow, &(Sweep){.target = overflow->size_limit}, error))
        return error->status;
    return store->is_in_memory ? STATUS_OK : run_sweep(store, &(Sweep){.target = store->size_limit}, error);
}

/* Gives free pages back until the files are down to `size`, a few at a time so that jobs get their turn. */
static Status shrink_files(Store *store, int64_t size, Error *error)
{
    int64_t database_bytes = 0, slot_bytes = 0;
    for (bool more = true; more;) {
        Db *db = store_begin_write(store);
        int64_t pages = db_number(db, "PRAGMA page_count");
        database_bytes = pages * store->page_size;
        slot_bytes = slots_in_all(db) * CHUNK_SIZE;
        if (database_bytes + slot_bytes > size)
            db_script(db, "PRAGMA incremental_vacuum(256)");
        more = db_number(db, "PRAGMA page_count") < pages;
        if (store_end(store, db, error))
            return error->status;
    }
    return slots_shrink(store, size - database_bytes, error);
}

Status store_stats(Store *store, StoreStats *stats, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    stats->jobs = db_number(db, "SELECT count(*) FROM jobs WHERE listed");
    stats->bytes = used_bytes(store, db);
    stats->limit = store->size_limit;
    stats->evictions = store->evictions;
    stats->damaged_chunks = store->damaged_chunks;
    stats->damaged_jobs = store->damaged_jobs;
    stats->databases_set_aside = store->databases_set_aside;
    return store_end(store, db, error);
}

Status store_collect(Store *store, int64_t max_bytes, GcReply *outcome, Error *error)
{
    Sweep sweep = {.target = max_bytes < store->size_limit ? max_bytes : store->size_limit,
                   .on_request = true};
    StoreStats before = {0}, after = {0};
    if (store_stats(store, &before, error) || run_sweep(store, &sweep, error) ||
        shrink_files(store, 0, error) || store_checkpoint(store, error) || store_stats(store, &after, error))
        return error->status;
    int64_t freed = before.bytes - after.bytes;
    *outcome = (GcReply){sweep.removed_jobs, freed > 0 ? freed : 0, after.bytes};
    return STATUS_OK;
}

bool store_needs_maintenance(Store *store)
{
    return store->has_old_log || store->log_bytes > MAX_LOG_BYTES || store->log_bytes > store->size_limit / 4;
}

/* What is in the overflow is only there to be fetched, so the memory goes back once it has been left alone.
 */
static Status maintain_overflow(Store *overflow, Error *error)
{
    Db *db = store_begin_write(overflow);
    int64_t last_use = db_number(db, "SELECT max(used) FROM jobs");
    if (store_end(overflow, db, error))
        return error->status;
    Sweep sweep = {.target = store_now() - last_use > UPLOAD_PATIENCE ? 0 : overflow->size_limit};
    return run_sweep(overflow, &sweep, error) ? error->status : shrink_files(overflow, 0, error);
}

/* The files are near the limit, and much of that is free space. */
static bool should_shrink(Store *store)
{
    Error ignored; /* whatever follows meets it again */
    Db *db = store->is_in_memory ? NULL : store_begin_read(store, &ignored);
    if (!db)
        return false;
    int64_t bytes = db_number(db, "PRAGMA page_count") * store->page_size;
    bytes += slots_in_all(db) * CHUNK_SIZE;
    int64_t free_bytes = bytes - used_bytes(store, db), margin = spare_room(store) / 2;
    return !store_end(store, db, &ignored) && bytes > store->size_limit - margin &&
           free_bytes > (bytes > store->size_limit ? 0 : margin);
}

Status store_maintain(Store *store, Error *error)
{
    store_reconnect(store);
    if (store->overflow && maintain_overflow(store->overflow, error))
        return error->status;
    bool is_quiet = store_now() - store->last_write > QUIET_BEFORE_CHECKPOINT;
    if (flush_touches(store, error) || (store->over_limit && store_enforce_limit(store, error)))
        return error->status;
    bool catches_up = store->owes_compaction && !store->mappings;
    if (!catches_up && !store_needs_maintenance(store) && !(is_quiet && store->log_bytes) &&
        !should_shrink(store))
        return STATUS_OK;
    int64_t size = catches_up ? 0 : store->size_limit - spare_room(store);
    return shrink_files(store, size, error) ? error->status : store_checkpoint(store, error);
}
