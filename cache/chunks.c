/* Single chunks, each checked whenever it is read. */
#include "cache/checksum.h"
#include "cache/store_internal.h"

#include <stdlib.h>

int64_t find_chunk(Db *db, Bytes digest)
{
    return db_number(db, "SELECT id FROM chunks WHERE digest = ?", db_blob(digest));
}

void add_chunk(Db *db, const Chunk *chunk)
{
    if (find_chunk(db, chunk->digest))
        return;
    make_room(db, chunk->data.size);
    db_run(db, "INSERT INTO chunks (digest, data, checksum) VALUES (?, ?, ?)", db_blob(chunk->digest),
           db_blob(chunk->data), db_int(checksum_of(chunk->digest, chunk->data)));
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

/* A chunk from format 1 has no checksum, only its digest. */
static bool is_sound(sqlite3_stmt *row, Bytes digest, Bytes data)
{
    if (sqlite3_column_type(row, 1) != SQLITE_NULL)
        return sqlite3_column_int64(row, 1) == checksum_of(digest, data);
    Digest actual = digest_of(data.data, data.size);
    return memcmp(&actual, digest.data, DIGEST_SIZE) == 0;
}

static ChunkState read_open_chunk(Db *db, sqlite3_stmt *row, sqlite3_blob *blob, Bytes digest, size_t size,
                                  uint8_t *out)
{
    size_t stored_size = (size_t)sqlite3_blob_bytes(blob);
    if (!stored_size || stored_size > CHUNK_SIZE)
        return CHUNK_DAMAGED;
    uint8_t *spare = stored_size == size ? NULL : malloc(stored_size);
    uint8_t *data = stored_size == size ? out : spare;
    ChunkState state = stored_size == size ? CHUNK_SOUND : CHUNK_OF_OTHER_SIZE;
    if (db_check(db, data ? sqlite3_blob_read(blob, data, (int)stored_size, 0) : SQLITE_NOMEM) &&
        !is_sound(row, digest, (Bytes){data, stored_size}))
        state = CHUNK_DAMAGED;
    free(spare);
    return state;
}

static ChunkState read_own_chunk(Db *db, Bytes digest, size_t size, uint8_t *out)
{
    sqlite3_stmt *row = db_query(db, "SELECT id, checksum FROM chunks WHERE digest = ?", db_blob(digest));
    if (!db_next_row(db, row))
        return CHUNK_ABSENT;
    sqlite3_blob *blob;
    int code =
        sqlite3_blob_open(db->handle, "main", "chunks", "data", sqlite3_column_int64(row, 0), 0, &blob);
    ChunkState state = CHUNK_DAMAGED;
    /* A plain error says that the value is no blob. */
    if (code != SQLITE_ERROR && db_check(db, code))
        state = read_open_chunk(db, row, blob, digest, size, out);
    sqlite3_blob_close(blob);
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
