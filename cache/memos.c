/* Small results that are dear to work out, and that several jobs can share. */
#include "cache/store_internal.h"
#include "proto/checksum.h"

Status store_remember(Store *store, const Digest *key, Bytes value, Error *error)
{
    Bytes name = {key->bytes, DIGEST_SIZE};
    Db *db = store_begin_write(store);
    make_room(db, value.size);
    db_run(db, "INSERT OR REPLACE INTO memos (key, used, checksum, value) VALUES (?, ?, ?, ?)", db_blob(name),
           db_int(store_now()), db_int(checksum_of(name, value)), db_blob(value));
    return store_end(store, db, error);
}

Status store_recall(Store *store, const Digest *key, HeapBuffer *value, Error *error)
{
    Bytes name = {key->bytes, DIGEST_SIZE};
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    sqlite3_stmt *row = db_query(db, "SELECT checksum, value FROM memos WHERE key = ?", db_blob(name));
    bool found = db_next_row(db, row);
    Bytes stored = found ? db_column_bytes(row, 1) : (Bytes){0};
    if (found && sqlite3_column_int64(row, 0) == checksum_of(name, stored))
        heap_append(value, stored.data, stored.size);
    else
        db_fail(db, STATUS_NOT_FOUND, "nothing is remembered under that key");
    db_check(db, value->failed ? SQLITE_NOMEM : SQLITE_OK);
    if (store_end(store, db, error))
        return error->status;

    Error ignored; /* only the order of eviction is at stake */
    db = store_begin_write(store);
    db_run(db, "UPDATE memos SET used = ? WHERE key = ?", db_int(store_now()), db_blob(name));
    store_end(store, db, &ignored);
    return STATUS_OK;
}
