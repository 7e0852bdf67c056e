/* Opening the database, and its connections: one writer behind a mutex, and readers as needed. */
#include "cache/schema.h"
#include "cache/store_internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

static Status open_writer(Store *store, Error *error)
{
    if (db_open(store->path, true, &store->writer, error))
        return error->status;
    Db *db = store->writer;
    if (!db_number(db, "PRAGMA page_count"))
        db_script(db, creation_settings);
    if (db_end(db, error) || schema_upgrade(db, schema_migrations, error))
        return error->status;
    db_script(db, connection_settings);
    db_script(db, "PRAGMA journal_mode = WAL");
    store->page_size = db_number(db, "PRAGMA page_size");
    sqlite3_wal_hook(db->handle, note_commit, store);
    return db_end(db, error);
}

Status store_open(const char *folder, int64_t size_limit, Store **opened, Error *error)
{
    Store *store = calloc(1, sizeof *store);
    *opened = NULL;
    if (!store)
        return error_no_memory(error);
    snprintf(store->path, sizeof store->path, "%s/cache.db", folder);
    store->size_limit = size_limit;
    store->over_limit = true; /* the limit may be lower than last time */
    pthread_mutex_init(&store->write_lock, NULL);
    pthread_mutex_init(&store->lock, NULL);
    if (open_writer(store, error)) {
        store_close(store);
        return error->status;
    }
    *opened = store;
    return STATUS_OK;
}

void store_close(Store *store)
{
    if (!store)
        return;
    Error ignored; /* only the order of eviction is at stake */
    if (store->touches.size)
        flush_touches(store, &ignored);
    while (store->idle_readers) {
        Db *db = store->idle_readers;
        store->idle_readers = db->next;
        db_close(db);
    }
    db_close(store->writer);
    heap_free(&store->touches);
    heap_free(&store->holds);
    pthread_mutex_destroy(&store->write_lock);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

static Db *take_reader(Store *store, Error *error)
{
    pthread_mutex_lock(&store->lock);
    Db *db = store->idle_readers;
    if (db)
        store->idle_readers = db->next;
    pthread_mutex_unlock(&store->lock);
    if (!db && !db_open(store->path, false, &db, error))
        db_script(db, connection_settings);
    return db;
}

Db *store_begin_read(Store *store, Error *error)
{
    Db *db = take_reader(store, error);
    if (db)
        db_begin(db, false);
    return db;
}

Db *store_begin_write(Store *store)
{
    pthread_mutex_lock(&store->write_lock);
    db_begin(store->writer, true);
    return store->writer;
}

Status store_end(Store *store, Db *db, Error *error)
{
    Status status = db_end(db, error);
    if (db == store->writer) {
        pthread_mutex_unlock(&store->write_lock);
        return status;
    }
    pthread_mutex_lock(&store->lock);
    db->next = store->idle_readers;
    store->idle_readers = db;
    pthread_mutex_unlock(&store->lock);
    return status;
}

/* A checkpoint that readers hold up is no fault: the next one catches up. */
static bool run_checkpoint(Db *db, int mode)
{
    int code = sqlite3_wal_checkpoint_v2(db->handle, NULL, mode, NULL, NULL);
    return code != SQLITE_BUSY && db_check(db, code);
}

Status store_checkpoint(Store *store, Error *error)
{
    /* The bulk is copied while jobs go on writing; only the remainder holds them up. */
    Db *db = take_reader(store, error);
    if (!db)
        return error->status;
    db_run(db, "PRAGMA user_version"); /* a new connection knows of no log until it has read */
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
