/* Opening the database, and its connections: one writer behind a mutex, and readers as needed. */
#include "cache/schema.h"
#include "cache/store_internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { OVERFLOW_SIZE = 128 << 20, SMALL_LOG_BYTES = 4 << 20 };

/* The page size and auto_vacuum only take effect before the log is turned on. Nothing is synced until
 * the schema stands, as an empty cache is not worth a wait. */
static const char creation_settings[] = "PRAGMA synchronous = OFF;"
                                        "PRAGMA page_size = 16384;"
                                        "PRAGMA auto_vacuum = INCREMENTAL;"
                                        "PRAGMA journal_mode = WAL;";

/* A commit survives the daemon's death at once, and the machine's after the next checkpoint. */
static const char connection_settings[] = "PRAGMA synchronous = NORMAL;"
                                          "PRAGMA foreign_keys = ON;"
                                          "PRAGMA secure_delete = OFF;"
                                          "PRAGMA temp_store = MEMORY;"
                                          "PRAGMA cache_size = -1024;";

int64_t store_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * MICROSECONDS + now.tv_nsec / 1000;
}

/* Being the log's hook, this also keeps SQLite from running a checkpoint inside some job's commit. */
static int note_commit(void *user, sqlite3 *handle, const char *name, int log_pages)
{
    (void)handle, (void)name;
    Store *store = user;
    store->log_bytes = log_pages * store->page_size;
    store->last_write = store_now();
    return SQLITE_OK;
}

static void note_change(void *user, int change, const char *name, const char *table, sqlite3_int64 row)
{
    (void)name, (void)row;
    ((Store *)user)->is_removing |= change == SQLITE_DELETE && strcmp(table, "jobs") == 0;
}

int64_t store_removals(const Store *store)
{
    return store->removals + store->generation;
}

/* Leaves the files as they are: they may be damaged, or by now another database's. */
static void close_untouched(Db *db)
{
    if (db)
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    db_close(db);
}

/* On failure, *code is SQLite's reason, if it had one. */
static Status open_writer(Store *store, const char *path, int *code, Error *error)
{
    Db *db;
    *code = SQLITE_OK;
    if (db_open(path, true, &db, error))
        return error->status;
    if (!db_number(db, "PRAGMA page_count"))
        db_script(db, creation_settings);
    Status status = db_end(db, error) ? error->status : schema_upgrade(db, schema_migrations, error);
    if (!status) {
        db_script(db, connection_settings);
        db_script(db, "PRAGMA journal_mode = WAL");
        store->page_size = db_number(db, "PRAGMA page_size");
        if (path == store->path)
            slots_open(store, db);
        sqlite3_update_hook(db->handle, note_change, store);
        sqlite3_wal_hook(db->handle, note_commit, store);
        status = db_end(db, error);
    }
    if (status) {
        *code = db->code;
        close_untouched(db);
        return status;
    }
    close_untouched(store->writer);
    db->writer_of = store;
    db->generation = ++store->generation;
    store->writer = db;
    store->is_in_memory = path != store->path;
    store->log_bytes = 0;
    store->over_limit = true; /* the limit may be lower than last time */
    return STATUS_OK;
}

static void report(Store *store, const char *event, const char *detail)
{
    if (store->report)
        store->report(event, detail);
}

/* The log and the slots go with their database. Connections that are still open keep to the old files. */
static void set_files_aside(Store *store, const char *cause)
{
    char stamp[24], aside[sizeof store->path + 64], from[sizeof aside + 8], to[sizeof aside + 8];
    time_t now = time(NULL);
    struct tm parts;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
    int attempt = 0;
    do
        snprintf(aside, sizeof aside, "%s.damaged-%s-%d", store->path, stamp, ++attempt);
    while (access(aside, F_OK) == 0);
    snprintf(from, sizeof from, "%s-wal", store->path);
    snprintf(to, sizeof to, "%s-wal", aside);
    rename(from, to);
    snprintf(to, sizeof to, "%s-chunks", aside);
    rename(store->slots_path, to);
    snprintf(from, sizeof from, "%s-shm", store->path);
    unlink(from);
    if (rename(store->path, aside) != 0)
        return;
    store->databases_set_aside++;
    HeapBuffer detail = {0};
    heap_printf(&detail, "%s; it is now %s", cause, aside);
    report(store, "database_set_aside", heap_text(&detail));
    heap_free(&detail);
}

static Status open_file(Store *store, int *code, Error *error)
{
    if (!open_writer(store, store->path, code, error))
        return STATUS_OK;
    if (!db_code_means_damage(*code))
        return error->status;
    set_files_aside(store, error->message);
    error->status = STATUS_OK;
    return open_writer(store, store->path, code, error);
}

/* It finds nothing and takes nothing, so that all jobs go to the overflow. */
static Status open_stand_in(Store *store, Error *error)
{
    int code;
    report(store, "cache_unusable", error->message);
    error->status = STATUS_OK;
    if (open_writer(store, ":memory:", &code, error))
        return error->status;
    db_script(store->writer, "PRAGMA query_only = ON");
    return db_end(store->writer, error);
}

static Store *new_store(int64_t size_limit)
{
    Store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;
    store->size_limit = size_limit;
    pthread_mutex_init(&store->write_lock, NULL);
    pthread_mutex_init(&store->files_lock, NULL);
    pthread_mutex_init(&store->lock, NULL);
    pthread_rwlock_init(&store->slots_lock, NULL);
    return store;
}

Status store_open(const char *folder, int64_t size_limit, StoreReporter *reporter, Store **opened,
                  Error *error)
{
    Store *store = new_store(size_limit);
    *opened = NULL;
    if (!store)
        return error_no_memory(error);
    snprintf(store->path, sizeof store->path, "%s/cache.db", folder);
    snprintf(store->slots_path, sizeof store->slots_path, "%s-chunks", store->path);
    store->report = reporter;
    char log[sizeof store->path + 8];
    struct stat info;
    snprintf(log, sizeof log, "%s-wal", store->path);
    store->has_old_log = stat(log, &info) == 0 && info.st_size > SMALL_LOG_BYTES;
    int code;
    Status status = open_file(store, &code, error);
    if (status && (code == SQLITE_FULL || code == SQLITE_IOERR))
        status = open_stand_in(store, error);
    if (status)
        store_close(store);
    else
        *opened = store;
    return status;
}

Store *store_overflow(Store *store, Error *error)
{
    if (store->overflow)
        return store->overflow;
    Store *overflow = new_store(OVERFLOW_SIZE), *earlier = NULL;
    int code;
    if (overflow ? open_writer(overflow, ":memory:", &code, error) : error_no_memory(error)) {
        store_close(overflow);
        return NULL;
    }
    /* Jobs in flight can take it over its size, but not to the end of the machine's memory. */
    char script[64];
    snprintf(script, sizeof script, "PRAGMA max_page_count = %" PRId64,
             sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE) / overflow->page_size);
    sqlite3_exec(overflow->writer->handle, script, NULL, NULL, NULL);
    overflow->disk = store;
    if (!atomic_compare_exchange_strong(&store->overflow, &earlier, overflow))
        store_close(overflow);
    return store->overflow;
}

static void close_idle_readers(Store *store)
{
    pthread_mutex_lock(&store->lock);
    Db *readers = store->idle_readers;
    store->idle_readers = NULL;
    pthread_mutex_unlock(&store->lock);
    for (Db *next; readers; readers = next) {
        next = readers->next;
        close_untouched(readers);
    }
}

static void free_store(Store *store)
{
    if (!store)
        return;
    close_idle_readers(store);
    db_close(store->writer);
    heap_free(&store->touches);
    heap_free(&store->holds);
    pthread_mutex_destroy(&store->write_lock);
    pthread_mutex_destroy(&store->files_lock);
    pthread_mutex_destroy(&store->lock);
    pthread_rwlock_destroy(&store->slots_lock);
    free(store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    Error ignored; /* only the order of eviction is at stake */
    if (store->touches.size)
        flush_touches(store, &ignored);
    free_store(store->overflow);
    free_store(store);
}

/* Does nothing if another thread has already replaced the database of that generation. */
static Status replace_database(Store *store, int64_t generation, Error *error)
{
    pthread_mutex_lock(&store->write_lock);
    pthread_mutex_lock(&store->files_lock);
    if (generation == store->generation && !store->is_in_memory) {
        int code;
        set_files_aside(store, error->message);
        if (open_file(store, &code, error))
            open_stand_in(store, error);
        close_idle_readers(store);
    }
    pthread_mutex_unlock(&store->files_lock);
    pthread_mutex_unlock(&store->write_lock);
    return error_set(error, STATUS_UNAVAILABLE, "the cache was damaged and has been set aside; try again");
}

void store_reconnect(Store *store)
{
    if (!store->is_in_memory || store->disk)
        return;
    int code;
    Error ignored;
    pthread_mutex_lock(&store->write_lock);
    pthread_mutex_lock(&store->files_lock);
    open_file(store, &code, &ignored);
    pthread_mutex_unlock(&store->files_lock);
    pthread_mutex_unlock(&store->write_lock);
}

static Db *open_reader(Store *store, Error *error)
{
    Db *db = NULL;
    pthread_mutex_lock(&store->files_lock);
    if (store->is_in_memory) {
        error_set(error, STATUS_UNAVAILABLE, "the cache has just been set aside; try again");
    } else if (!db_open(store->path, false, &db, error)) {
        db->generation = store->generation;
        db_script(db, connection_settings);
        slots_open(store, db);
        db_run(db, "PRAGMA user_version"); /* a connection opens the log when it first reads */
    }
    pthread_mutex_unlock(&store->files_lock);
    return db;
}

static Db *take_reader(Store *store, Error *error)
{
    pthread_mutex_lock(&store->lock);
    Db *db = store->idle_readers;
    if (db)
        store->idle_readers = db->next;
    pthread_mutex_unlock(&store->lock);
    db = db ? db : open_reader(store, error);
    if (db)
        pthread_rwlock_rdlock(&store->slots_lock);
    return db;
}

static void return_reader(Store *store, Db *db)
{
    pthread_rwlock_unlock(&store->slots_lock);
    pthread_mutex_lock(&store->lock);
    bool is_current = db->generation == store->generation && db->slot_file >= 0;
    if (is_current) {
        db->next = store->idle_readers;
        store->idle_readers = db;
    }
    pthread_mutex_unlock(&store->lock);
    if (!is_current)
        close_untouched(db);
}

static Db *take_writer(Store *store)
{
    pthread_mutex_lock(&store->write_lock);
    return store->writer;
}

Db *store_begin_read(Store *store, Error *error)
{
    Db *db = store->is_in_memory ? take_writer(store) : take_reader(store, error);
    if (db)
        db_begin(db, false);
    return db;
}

static Db *begin_write(Store *store)
{
    if (store->is_in_memory && !store->disk)
        db_fail(store->writer, STATUS_STORAGE, "the cache %s cannot be opened; is its disk full?",
                store->path);
    db_begin(store->writer, true);
    return store->writer;
}

Db *store_begin_write(Store *store)
{
    pthread_mutex_lock(&store->write_lock);
    return begin_write(store);
}

Db *store_try_write(Store *store)
{
    return pthread_mutex_trylock(&store->write_lock) == 0 ? begin_write(store) : NULL;
}

Status store_end(Store *store, Db *db, Error *error)
{
    if (db->writer_of)
        slots_release(db);
    Status status = db_end(db, error);
    bool is_ruined = db_code_means_damage(db->code);
    int64_t generation = db->generation;
    Damage damage = db->damage;
    db->code = SQLITE_OK;
    db->damage = (Damage){0};
    if (db->writer_of) {
        store->removals += store->is_removing;
        store->is_removing = false;
        pthread_mutex_unlock(&store->write_lock);
    } else {
        return_reader(store, db);
    }

    Error cause;
    /* What can neither be used nor dropped would fail the same job for ever. */
    if ((damage.has_chunk || damage.job) && generation == store->generation &&
        drop_damage(store, &damage, &cause) == STATUS_STORAGE) {
        *error = cause;
        is_ruined = true;
    }
    return is_ruined ? replace_database(store, generation, error) : status;
}

/* A checkpoint that readers hold up is no fault: the next one catches up. */
static bool run_checkpoint(Db *db, int mode)
{
    int code = sqlite3_wal_checkpoint_v2(db->handle, NULL, mode, NULL, NULL);
    return code != SQLITE_BUSY && db_check(db, code);
}

Status store_checkpoint(Store *store, Error *error)
{
    store->has_old_log = false;
    if (store->is_in_memory)
        return STATUS_OK;
    /* The bulk is copied while jobs go on writing; only the remainder holds them up. */
    Db *db = take_reader(store, error);
    if (!db)
        return error->status;
    slots_sync(db);
    run_checkpoint(db, SQLITE_CHECKPOINT_PASSIVE);
    if (store_end(store, db, error))
        return error->status;

    pthread_mutex_lock(&store->write_lock);
    if (run_checkpoint(store->writer, SQLITE_CHECKPOINT_TRUNCATE)) {
        /* The first commit to a fresh log syncs its header. Let that be an empty one, not a job's. */
        char script[48];
        snprintf(script, sizeof script, "PRAGMA user_version = %d",
                 (int)db_number(store->writer, "PRAGMA user_version"));
        db_script(store->writer, script);
        store->log_bytes = 0;
    }
    return store_end(store, store->writer, error);
}
