/* The file beside the database that holds the data of chunks of the full size, one in each slot. In the
 * database they would be written twice, once to the log, and could not be mapped.
 *
 * The tables say what each slot holds, and slots count from 1. Data is written before the commit that names
 * it, and only to a slot that the last commit left free, so no crash or rollback harms a chunk. */
#include "cache/store_internal.h"
#include "proto/extent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOVES_A_COMMIT = 16, MAX_SLOTS = 1 << 30 };

static void fail_for_errno(Db *db, int cause)
{
    if (db->error.status)
        return;
    db->code = SQLITE_IOERR;
    db_fail(db, STATUS_STORAGE, "the cache %s failed: %s", sqlite3_db_filename(db->handle, "main"),
            cause == ENOSPC ? "its disk is full" : strerror(cause));
}

void slots_fail_as_muddled(Db *db)
{
    db_check(db, SQLITE_CORRUPT);
    db->code = SQLITE_CORRUPT;
}

void slots_open(const Store *store, Db *db)
{
    db->slot_file = open(store->slots_path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (db->slot_file < 0)
        fail_for_errno(db, errno);
}

int64_t slots_in_all(Db *db)
{
    int64_t all = db_number(db, "SELECT max(ifnull((SELECT max(slot) FROM chunks WHERE slot IS NOT NULL), 0),"
                                " ifnull((SELECT max(slot) FROM free_slots WHERE ready = 0), 0),"
                                " ifnull((SELECT max(slot) FROM free_slots WHERE ready = 1), 0))");
    return all >= 0 && all < MAX_SLOTS ? all : db_check(db, SQLITE_CORRUPT);
}

int64_t slots_in_use(Db *db)
{
    int64_t all = slots_in_all(db);
    return all - db_number(db, "SELECT count(*) FROM free_slots");
}

static bool take_if_free(Db *db, int64_t slot)
{
    db_run(db, "DELETE FROM free_slots WHERE ready = 1 AND slot = ?", db_int(slot));
    return !db->error.status && sqlite3_changes(db->handle);
}

/* 0 if there is none. */
static int64_t take_lowest_free(Db *db)
{
    int64_t slot = db_number(db, "SELECT min(slot) FROM free_slots WHERE ready = 1");
    return slot && take_if_free(db, slot) ? slot : 0;
}

static void write_slot(Db *db, int64_t slot, const uint8_t *data)
{
    for (size_t done = 0; done < CHUNK_SIZE && !db->error.status;) {
        ssize_t count =
            pwrite(db->slot_file, data + done, CHUNK_SIZE - done, slot_offset(slot) + (off_t)done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            fail_for_errno(db, count ? errno : ENOSPC);
    }
}

int64_t slot_add(Db *db, const uint8_t *data)
{
    int64_t slot = take_lowest_free(db);
    slot = slot ? slot : slots_in_all(db) + 1;
    write_slot(db, slot, data);
    return slot;
}

bool slot_read(const Db *db, int64_t slot, uint8_t *data)
{
    return read_exactly(db->slot_file, data, CHUNK_SIZE, slot_offset(slot)) == 0;
}

int64_t slots_in_file(const Db *db)
{
    struct stat info;
    return fstat(db->slot_file, &info) == 0 ? info.st_size / CHUNK_SIZE : 0;
}

void slots_release(Db *db)
{
    if (db->slot_file >= 0 && !sqlite3_get_autocommit(db->handle))
        db_run(db, "UPDATE free_slots SET ready = 1 WHERE ready = 0");
}

void slots_sync(Db *db)
{
    if (fdatasync(db->slot_file) != 0)
        fail_for_errno(db, errno);
}

/* A chunk that cannot be read is moved all the same: whoever needs it finds the damage. */
static bool move_down(Db *db, int64_t slot)
{
    uint8_t *data = calloc(1, CHUNK_SIZE);
    int64_t lower = data ? take_lowest_free(db) : 0;
    if (lower) {
        slot_read(db, slot, data);
        write_slot(db, lower, data);
        db_run(db, "UPDATE chunks SET slot = ? WHERE slot = ?", db_int(lower), db_int(slot));
        if (db->code == SQLITE_CONSTRAINT || (!db->error.status && !sqlite3_changes(db->handle)))
            slots_fail_as_muddled(db);
    }
    free(data);
    return lower && !db->error.status;
}

/* Cuts off what the last commit left past the end, and then empties some of the last slots. */
static bool shrink_step(Db *db, int64_t count, bool may_move)
{
    int64_t first = slots_in_all(db), last = first;
    if (!db->error.status && slots_in_file(db) >= last && ftruncate(db->slot_file, last * CHUNK_SIZE) != 0)
        fail_for_errno(db, errno);
    for (int moves = 0; last > 0 && last > count && moves < MOVES_A_COMMIT; last = slots_in_all(db))
        if (!take_if_free(db, last) && !(may_move && ++moves && move_down(db, last)))
            break;
    return last < first && !db->error.status;
}

Status slots_shrink(Store *store, int64_t size, Error *error)
{
    for (bool more = true; more;) {
        Db *db = store_begin_write(store);
        bool is_alone = pthread_rwlock_trywrlock(&store->slots_lock) == 0;
        bool may_move = is_alone && !store->mappings;
        more = db->slot_file >= 0 && shrink_step(db, size / CHUNK_SIZE, may_move);
        if (size <= 0)
            store->owes_compaction = !may_move && slots_in_use(db) < slots_in_all(db);
        /* Readers are let in only once they would see where the chunks have gone. */
        Status status = db_end(db, error);
        if (is_alone)
            pthread_rwlock_unlock(&store->slots_lock);
        if (store_end(store, db, error) || status)
            return error->status;
    }
    return STATUS_OK;
}
