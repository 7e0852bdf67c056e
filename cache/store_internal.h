/* What the store's source files share.
 *
 * A store on disk has a second one in memory, its overflow, for what the disk will not take. A job with a
 * draft there stays there, though some of its chunks may be on disk. A transaction on the overflow may
 * enclose one on the disk, but never the other way round. */
#pragma once

#include "cache/db.h"
#include "cache/store.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MICROSECONDS = 1000 * 1000 };

struct Store {
    char path[PATH_MAX + 16], slots_path[PATH_MAX + 24];
    int64_t size_limit;
    StoreReporter *report;
    Store *disk;               /* in an overflow: the store that it belongs to */
    _Atomic(Store *) overflow; /* NULL until it is needed */

    pthread_mutex_t write_lock; /* held from store_begin_write to store_end */
    Db *writer;
    _Atomic int64_t page_size, log_bytes, last_write;
    _Atomic int64_t evictions, damaged_chunks, damaged_jobs, databases_set_aside;
    _Atomic int64_t removals;
    bool is_removing; /* under the write lock: the transaction has deleted a job */
    atomic_bool over_limit;
    atomic_bool has_old_log; /* left by a crash. Each start reads all of it, so it must not pile up */
    int64_t no_room_until; /* under the write lock: all that is left is spared, so looking again is futile */

    pthread_mutex_t files_lock; /* held to open a reader, and after the write lock to replace the database */
    _Atomic int64_t generation; /* rises when the database is replaced */
    atomic_bool is_in_memory;   /* an overflow, or the empty stand-in for a file that cannot be opened */

    /* Chunks change slots only if this lock, which readers share, can be had at once, and nothing is mapped.
     */
    pthread_rwlock_t slots_lock;
    atomic_int mappings;
    atomic_bool owes_compaction; /* all free slots were to be given back, but chunks could not be moved */

    pthread_mutex_t lock; /* for the rest; never held while the disk is used */
    Db *idle_readers;
    HeapBuffer touches, holds;
};

/* Each starts a transaction. A reader is NULL, with the error set, if no connection could be opened. */
Db *store_begin_read(Store *store, Error *error);
Db *store_begin_write(Store *store);
/* NULL if another thread is writing. */
Db *store_try_write(Store *store);
/* Also deals with any damage that the transaction met. STATUS_UNAVAILABLE if that took a new database. */
Status store_end(Store *store, Db *db, Error *error);

/* Moves the write-ahead log into the database. */
Status store_checkpoint(Store *store, Error *error);
/* Tries again to open a file that there was no room for. */
void store_reconnect(Store *store);
/* Makes the overflow if need be. NULL, with the error set, if that fails. */
Store *store_overflow(Store *store, Error *error);

/* Microseconds since 1970. */
int64_t store_now(void);

/* slots.c */
static inline int64_t slot_offset(int64_t slot)
{
    return (int64_t)((uint64_t)(slot - 1) * CHUNK_SIZE); /* a damaged row may hold any number */
}

void slots_open(const Store *store, Db *db);
/* The tables disagree about a slot, so the database is damaged. */
void slots_fail_as_muddled(Db *db);
/* By the tables, with and without the free ones; and by the size of the file. */
int64_t slots_in_all(Db *db);
int64_t slots_in_use(Db *db);
int64_t slots_in_file(const Db *db);
/* The slot is taken only by the row that names it, so add that before the next. */
int64_t slot_add(Db *db, const uint8_t *data);
bool slot_read(const Db *db, int64_t slot, uint8_t *data);
/* Just before a commit: lets later transactions use the slots that this one freed. */
void slots_release(Db *db);
void slots_sync(Db *db);
/* Gives free slots back until the file is down to `size`, a few at a time so that jobs get their turn. */
Status slots_shrink(Store *store, int64_t size, Error *error);

/* chunks.c */
typedef enum { CHUNK_SOUND, CHUNK_ABSENT, CHUNK_DAMAGED, CHUNK_OF_OTHER_SIZE } ChunkState;

int64_t find_chunk(Db *db, Bytes digest);
/* 0 if the chunk is absent or has its data in the database. */
int64_t find_slot(Db *db, Bytes digest, int64_t *checksum);
/* 0 if it is absent. */
size_t measure_chunk(Db *db, Bytes digest);
/* Checks it against both its checksum and its SHA-256. A chunk that is absent is not damaged. */
bool is_chunk_damaged(Db *db, Bytes digest);
/* On an overflow, these two also look on disk. Reading notes a damaged chunk for store_end to drop. */
bool has_chunk(Store *store, Db *db, Bytes digest);
ChunkState read_chunk(Store *store, Db *db, Bytes digest, size_t size, uint8_t *out);
void add_chunk(Db *db, const Chunk *chunk);
void add_claim(Db *db, int64_t job, Bytes digest, bool is_input);

/* blobs.c */
int64_t find_or_add_draft(Db *db, const char *job);
int64_t find_finished_job(Db *db, const char *job);
/* The overflow, if it has a draft of that job, or else if `done` the finished job. Otherwise `store`. */
Store *store_holding(Store *store, const char *job, bool done);
void claim_input(Db *db, int64_t job, const InputFile *file);
void add_outputs(Db *db, int64_t job, ChunkList chunks);
void add_blob(Store *store, Db *db, int64_t job, const char *digest, int64_t size, Bytes chunk_list);

/* jobs.c */
/* Reads the finished job with that row id. False if it is damaged, which is noted for store_end. */
bool read_job(Db *db, int64_t id, StoredJob *job);

/* damage.c */
/* Drops what the notes name, with the jobs that need it. */
Status drop_damage(Store *store, const Damage *damage, Error *error);

/* eviction.c */
/* Evicts within the writer's transaction, so that writing that much more leaves the file within its limit. */
void make_room(Db *db, size_t bytes);
Status flush_touches(Store *store, Error *error);
