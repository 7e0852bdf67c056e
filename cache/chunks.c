/* Single chunks, each checked whenever it is read. */
#include "cache/store_internal.h"
#include "proto/checksum.h"

#include <stdlib.h>

int64_t find_chunk(Db *db, Bytes digest)
{
    return db_number(db, "SELECT id FROM chunks WHERE digest = ?", db_blob(digest));
}

int64_t find_slot(Db *db, Bytes digest, int64_t *checksum)
{
    sqlite3_stmt *row = db_query(db, "SELECT slot, checksum FROM chunks WHERE digest = ?", db_blob(digest));
    if (!db_next_row(db, row))
        return 0;
    *checksum = sqlite3_column_int64(row, 1);
    return sqlite3_column_int64(row, 0);
}

size_t measure_chunk(Db *db, Bytes digest)
{
    return (size_t)db_number(
        db, "SELECT CASE WHEN slot IS NULL THEN length(data) ELSE ? END FROM chunks WHERE digest = ?",
        db_int(CHUNK_SIZE), db_blob(digest));
}

void add_chunk(Db *db, const Chunk *chunk)
{
    if (find_chunk(db, chunk->digest))
        return;
    make_room(db, chunk->data.size);
    int64_t slot = chunk->data.size == CHUNK_SIZE && db->slot_file >= 0 ? slot_add(db, chunk->data.data) : 0;
    db_run(db, "INSERT INTO chunks (digest, data, checksum, slot) VALUES (?, ?, ?, nullif(?, 0))",
           db_blob(chunk->digest), db_blob(slot ? (Bytes){0} : chunk->data),
           db_int(checksum_of(chunk->digest, chunk->data)), db_int(slot));
    if (slot && db->code == SQLITE_CONSTRAINT)
        slots_fail_as_muddled(db);
}

void add_claim(Db *db, int64_t job, Bytes digest, bool is_input)
{
    db_run(db,
           "INSERT INTO claims VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET input = 1 WHERE ?3 AND NOT input",
           db_int(job), db_blob(digest), db_int(is_input));
}

/* Enters the disk from a transaction on its overflow. NULL for a store that is no overflow. */
static Db *begin_on_disk(Store *store, Db *db)
{
    return store->disk && !db->error.status ? store_begin_read(store->disk, &db->error) : NULL;
}

bool has_chunk(Store *store, Db *db, Bytes digest)
{
    bool found = find_chunk(db, digest);
    Db *disk = found ? NULL : begin_on_disk(store, db);
    if (disk) {
        found = find_chunk(disk, digest);
        store_end(store->disk, disk, &db->error);
    }
    return found;
}

static bool has_digest(Bytes data, Bytes digest)
{
    Digest actual = digest_of(data.data, data.size);
    return memcmp(&actual, digest.data, DIGEST_SIZE) == 0;
}

enum { ID, CHECKSUM, SLOT }; /* the columns of a row */

/* A chunk from format 1 has no checksum, only its digest. */
static bool is_sound(sqlite3_stmt *row, Bytes digest, Bytes data)
{
    if (sqlite3_column_type(row, CHECKSUM) == SQLITE_NULL)
        return has_digest(data, digest);
    return sqlite3_column_int64(row, CHECKSUM) == checksum_of(digest, data);
}

/* Without a blob, the data is in the row's slot. */
static ChunkState read_data(Db *db, sqlite3_stmt *row, sqlite3_blob *blob, Bytes digest, size_t size,
                            uint8_t *out)
{
    size_t stored_size = blob ? (size_t)sqlite3_blob_bytes(blob) : CHUNK_SIZE;
    if (!stored_size || stored_size > CHUNK_SIZE)
        return CHUNK_DAMAGED;
    uint8_t *spare = stored_size == size ? NULL : malloc(stored_size);
    uint8_t *data = stored_size == size ? out : spare;
    bool is_read = db_check(db, data ? SQLITE_OK : SQLITE_NOMEM) &&
                   (blob ? db_check(db, sqlite3_blob_read(blob, data, (int)stored_size, 0))
                         : slot_read(db, sqlite3_column_int64(row, SLOT), data));
    bool is_whole = is_read && is_sound(row, digest, (Bytes){data, stored_size});
    free(spare);
    return !is_whole ? CHUNK_DAMAGED : stored_size == size ? CHUNK_SOUND : CHUNK_OF_OTHER_SIZE;
}

static ChunkState read_checked(Db *db, Bytes digest, size_t size, uint8_t *out)
{
    sqlite3_stmt *row =
        db_query(db, "SELECT id, checksum, slot FROM chunks WHERE digest = ?", db_blob(digest));
    if (!db_next_row(db, row))
        return CHUNK_ABSENT;
    if (sqlite3_column_type(row, SLOT) != SQLITE_NULL)
        return read_data(db, row, NULL, digest, size, out);
    sqlite3_blob *blob;
    int code =
        sqlite3_blob_open(db->handle, "main", "chunks", "data", sqlite3_column_int64(row, ID), 0, &blob);
    ChunkState state = CHUNK_DAMAGED;
    /* A plain error says that the value is no blob. */
    if (code != SQLITE_ERROR && db_check(db, code))
        state = read_data(db, row, blob, digest, size, out);
    sqlite3_blob_close(blob);
    return state;
}

bool is_chunk_damaged(Db *db, Bytes digest)
{
    size_t size = measure_chunk(db, digest);
    uint8_t *data = malloc(CHUNK_SIZE);
    db_check(db, data ? SQLITE_OK : SQLITE_NOMEM);
    ChunkState state = data ? read_checked(db, digest, size, data) : CHUNK_ABSENT;
    bool is_damaged = state == CHUNK_SOUND ? !has_digest((Bytes){data, size}, digest) : state != CHUNK_ABSENT;
    free(data);
    return is_damaged && !db->error.status;
}

static ChunkState read_own_chunk(Db *db, Bytes digest, size_t size, uint8_t *out)
{
    ChunkState state = read_checked(db, digest, size, out);
    if (state == CHUNK_DAMAGED && !db->error.status) {
        db->damage.has_chunk = true;
        memcpy(&db->damage.chunk, digest.data, DIGEST_SIZE);
    }
    return state;
}

ChunkState read_chunk(Store *store, Db *db, Bytes digest, size_t size, uint8_t *out)
{
    ChunkState state = read_own_chunk(db, digest, size, out);
    Db *disk = state == CHUNK_ABSENT ? begin_on_disk(store, db) : NULL;
    if (disk) {
        state = read_own_chunk(disk, digest, size, out);
        store_end(store->disk, disk, &db->error);
    }
    return state;
}
