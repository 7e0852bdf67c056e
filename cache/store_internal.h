/* What the store's source files share. */
#pragma once

#include "cache/db.h"
#include "cache/store.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MICROSECONDS = 1000 * 1000 };

struct Store {
    char path[PATH_MAX + 16];
    int64_t size_limit, page_size;

    pthread_mutex_t write_lock; /* held from store_begin_write to store_end */
    Db *writer;
    _Atomic int64_t log_bytes, last_write, evictions;
    atomic_bool over_limit;

    pthread_mutex_t lock; /* for the rest; never held while the disk is used */
    Db *idle_readers;
    HeapBuffer touches, holds;
};

/* Each starts a transaction. A reader is NULL, with the error set, if no connection could be opened. */
Db *store_begin_read(Store *store, Error *error);
Db *store_begin_write(Store *store);
Status store_end(Store *store, Db *db, Error *error);

/* Moves the write-ahead log into the database. */
Status store_checkpoint(Store *store, Error *error);

/* Microseconds since 1970. */
int64_t store_now(void);

/* blobs.c */
int64_t find_or_add_draft(Db *db, const char *job);
int64_t find_finished_job(Db *db, const char *job);
void claim_input(Db *db, int64_t job, const InputFile *file);
void add_outputs(Db *db, int64_t job, ChunkList chunks);
void add_blob(Db *db, int64_t job, const char *digest, int64_t size, Bytes chunk_list);

/* eviction.c */
Status flush_touches(Store *store, Error *error);
void note_bytes_read(Store *store, const char *digest, int64_t bytes);
