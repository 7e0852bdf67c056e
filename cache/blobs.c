/* Chunks, the claims that keep them, and blobs made of them. */
#include "cache/store_internal.h"

#include <inttypes.h>
#include <stdlib.h>

static Bytes digest_at(Bytes chunk_list, size_t index)
{
    return (Bytes){chunk_list.data + index * DIGEST_SIZE, DIGEST_SIZE};
}

int64_t find_or_add_draft(Db *db, const char *job)
{
    int64_t id = db_number(db, "SELECT id FROM jobs WHERE key = ? AND done = 0", db_text(job));
    if (id)
        return id;
    db_run(db, "INSERT INTO jobs (key, done, used) VALUES (?, 0, ?)", db_text(job), db_int(store_now()));
    return sqlite3_last_insert_rowid(db->handle);
}

int64_t find_finished_job(Db *db, const char *job)
{
    int64_t id = db_number(db, "SELECT id FROM jobs WHERE key = ? AND done = 1", db_text(job));
    if (!id)
        db_fail(db, STATUS_UNKNOWN_JOB, "job %.12s has just been evicted; compile the model again", job);
    return id;
}

static int64_t find_chunk(Db *db, Bytes digest)
{
    return db_number(db, "SELECT id FROM chunks WHERE digest = ?", db_blob(digest));
}

static void add_chunk(Db *db, const Chunk *chunk)
{
    if (!find_chunk(db, chunk->digest))
        db_run(db, "INSERT INTO chunks (digest, data) VALUES (?, ?)", db_blob(chunk->digest),
               db_blob(chunk->data));
}

static void add_claim(Db *db, int64_t job, Bytes digest, bool is_input)
{
    db_run(db,
           "INSERT INTO claims VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET input = 1 WHERE ?3 AND NOT input",
           db_int(job), db_blob(digest), db_int(is_input));
}

/* Claims the chunks of a file, and stores them if its data is there. */
static void add_file(Db *db, int64_t job, Bytes chunk_list, Bytes data, bool is_input)
{
    for (size_t i = 0; i < chunk_list.size / DIGEST_SIZE; i++) {
        Bytes digest = digest_at(chunk_list, i);
        add_claim(db, job, digest, is_input);
        if (data.size)
            add_chunk(db, &(Chunk){digest, {data.data + i * CHUNK_SIZE, chunk_size_at(data.size, i)}});
    }
}

void claim_input(Db *db, int64_t job, const InputFile *file)
{
    add_file(db, job, file->chunks, file->data, true);
}

void add_outputs(Db *db, int64_t job, ChunkList chunks)
{
    for (size_t i = 0; i < chunks.count; i++) {
        add_claim(db, job, chunks.items[i].digest, false);
        add_chunk(db, &chunks.items[i]);
    }
}

void add_blob(Db *db, int64_t job, const char *digest, int64_t size, Bytes chunk_list)
{
    for (size_t i = 0; i < chunk_list.size / DIGEST_SIZE; i++)
        if (!find_chunk(db, digest_at(chunk_list, i)))
            db_fail(db, STATUS_STORAGE,
                    "part of the artifact left the cache while it was written; try again");
    db_run(db, "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?)", db_int(job), db_text(digest), db_int(size),
           db_blob(chunk_list));
}

static bool needs_chunks(const InputFile *file)
{
    return file->size && !file->data.size;
}

Status store_claim_inputs(Store *store, const char *job, InputFileList files, HeapBuffer *missing,
                          Error *error)
{
    size_t first = 0;
    while (first < files.count && !needs_chunks(&files.items[first]))
        first++;
    if (first == files.count)
        return STATUS_OK;

    Db *db = store_begin_write(store);
    int64_t draft = find_or_add_draft(db, job);
    db_run(db, "UPDATE jobs SET used = ? WHERE id = ?", db_int(store_now()), db_int(draft));
    for (size_t i = first; i < files.count; i++)
        if (needs_chunks(&files.items[i]))
            claim_input(db, draft, &files.items[i]);
    sqlite3_stmt *absent = db_query(db,
                                    "SELECT digest FROM claims WHERE job = ? AND input"
                                    " AND NOT EXISTS (SELECT 1 FROM chunks WHERE digest = claims.digest)",
                                    db_int(draft));
    while (db_next_row(db, absent)) {
        Bytes digest = db_column_bytes(absent, 0);
        heap_append(missing, digest.data, digest.size);
    }
    if (missing->failed)
        db_check(db, SQLITE_NOMEM);
    return store_end(store, db, error);
}

Status store_put_inputs(Store *store, ChunkList chunks, Error *error)
{
    Db *db = store_begin_write(store);
    for (size_t i = 0; i < chunks.count; i++)
        if (db_number(db, "SELECT 1 FROM claims WHERE digest = ? LIMIT 1", db_blob(chunks.items[i].digest)))
            add_chunk(db, &chunks.items[i]);
    store->over_limit = true; /* for store_maintain to look into, should the job never come */
    return store_end(store, db, error);
}

Status store_put_outputs(Store *store, const char *job, ChunkList chunks, Error *error)
{
    Db *db = store_begin_write(store);
    add_outputs(db, find_or_add_draft(db, job), chunks);
    return store_end(store, db, error);
}

Status store_attach_blob(Store *store, const char *job, Bytes data, DigestHex *digest, Error *error)
{
    HeapBuffer list = {0};
    Digest *chunks = heap_extend(&list, chunk_count(data.size) * DIGEST_SIZE);
    if (!chunks)
        return error_no_memory(error);
    digest_chunks(data.data, data.size, chunks);
    *digest = digest_hex_of(heap_bytes(&list));

    Db *db = store_begin_write(store);
    int64_t id = find_finished_job(db, job);
    add_file(db, id, heap_bytes(&list), data, false);
    add_blob(db, id, digest->text, (int64_t)data.size, heap_bytes(&list));
    store->over_limit = true;
    Status status = store_end(store, db, error);
    heap_free(&list);
    return status;
}

static void read_chunk(Db *db, Bytes digest, size_t whole_size, size_t offset, size_t size, uint8_t *out)
{
    int64_t id = find_chunk(db, digest);
    if (!id) {
        db_fail(db, STATUS_NOT_FOUND, "a chunk is no longer in the cache; compile the model again");
        return;
    }
    sqlite3_blob *blob;
    if (db_check(db, sqlite3_blob_open(db->handle, "main", "chunks", "data", id, false, &blob))) {
        if ((size_t)sqlite3_blob_bytes(blob) == whole_size)
            db_check(db, sqlite3_blob_read(blob, out, (int)size, (int)offset));
        else
            db_fail(db, STATUS_BAD_REQUEST, "a file's size does not match the sizes of its chunks");
    }
    sqlite3_blob_close(blob);
}

static void read_range(Db *db, Bytes chunk_list, uint64_t blob_size, uint64_t offset, size_t size,
                       uint8_t *out)
{
    if (chunk_list.size != chunk_count(blob_size) * DIGEST_SIZE)
        db_fail(db, STATUS_STORAGE, "a chunk list in the cache is damaged; delete its folder");
    while (size && !db->error.status) {
        size_t index = offset / CHUNK_SIZE, skipped = offset % CHUNK_SIZE;
        size_t whole = chunk_size_at(blob_size, index);
        size_t part = whole - skipped < size ? whole - skipped : size;
        read_chunk(db, digest_at(chunk_list, index), whole, skipped, part, out);
        offset += part;
        out += part;
        size -= part;
    }
}

Status store_read_input(Store *store, const InputFile *file, uint8_t *data, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    read_range(db, file->chunks, file->size, 0, file->size, data);
    return store_end(store, db, error);
}

static void read_blob(Db *db, const char *digest, int64_t offset, size_t limit, HeapBuffer *out)
{
    sqlite3_stmt *blob = db_query(db, "SELECT size, chunks FROM blobs WHERE digest = ?", db_text(digest));
    if (!db_next_row(db, blob)) {
        db_fail(db, STATUS_NOT_FOUND, "the blob %.12s is not in the cache; compile the model again", digest);
        return;
    }
    int64_t blob_size = sqlite3_column_int64(blob, 0);
    if (offset < 0 || offset > blob_size) {
        db_fail(db, STATUS_BAD_REQUEST, "offset %" PRId64 " is outside a blob of %" PRId64 " bytes", offset,
                blob_size);
        return;
    }
    size_t size = (uint64_t)(blob_size - offset) < limit ? (size_t)(blob_size - offset) : limit;
    uint8_t *data = heap_extend(out, size);
    if (db_check(db, data ? SQLITE_OK : SQLITE_NOMEM))
        read_range(db, db_column_bytes(blob, 1), blob_size, offset, size, data);
}

Status store_read_blob(Store *store, const char *digest, int64_t offset, size_t limit, HeapBuffer *out,
                       Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    size_t start = out->size;
    read_blob(db, digest, offset, limit, out);
    note_bytes_read(store, digest, (int64_t)(out->size - start));
    return store_end(store, db, error);
}
