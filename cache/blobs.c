/* The inputs and outputs of jobs, as lists of chunks. */
#include "cache/store_internal.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_EXTENTS = 4096 }; /* in one reply */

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

Store *store_holding(Store *store, const char *job, bool done)
{
    Store *overflow = store->overflow;
    if (!overflow)
        return store;
    Error error;
    Db *db = store_begin_write(overflow);
    bool found = db_number(db, "SELECT 1 FROM jobs WHERE key >= ?1 AND key < ?1 || 'g' AND done = ?2",
                           db_text(job), db_int(done));
    return !store_end(overflow, db, &error) && found ? overflow : store;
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

void add_blob(Store *store, Db *db, int64_t job, const char *digest, int64_t size, Bytes chunk_list)
{
    for (size_t i = 0; i < chunk_list.size / DIGEST_SIZE; i++)
        if (!has_chunk(store, db, digest_at(chunk_list, i)))
            db_fail(db, STATUS_UNAVAILABLE,
                    "part of the artifact left the cache while it was written; try again");
    db_run(db, "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?)", db_int(job), db_text(digest), db_int(size),
           db_blob(chunk_list));
}

static bool needs_chunks(const InputFile *file)
{
    return file->size && !file->data.size;
}

bool store_takes_chunks(InputFileList files)
{
    for (size_t i = 0; i < files.count; i++)
        if (needs_chunks(&files.items[i]))
            return true;
    return false;
}

static Status claim_inputs(Store *store, const char *job, InputFileList files, HeapBuffer *missing,
                           Error *error)
{
    Db *db = store_begin_write(store);
    int64_t draft = find_or_add_draft(db, job);
    db_run(db, "UPDATE jobs SET used = ? WHERE id = ?", db_int(store_now()), db_int(draft));
    for (size_t i = 0; i < files.count; i++)
        if (needs_chunks(&files.items[i]))
            claim_input(db, draft, &files.items[i]);
    sqlite3_stmt *claims = db_query(db, "SELECT digest FROM claims WHERE job = ? AND input", db_int(draft));
    while (db_next_row(db, claims)) {
        Bytes digest = db_column_bytes(claims, 0);
        if (!has_chunk(store, db, digest))
            heap_append(missing, digest.data, digest.size);
    }
    if (missing->failed)
        db_check(db, SQLITE_NOMEM);
    return store_end(store, db, error);
}

/* Each gives the store in which to try again after a write or a read that ended so, and clears the error.
 * NULL if the outcome stands. */
static Store *second_choice(Store *store, Status status, Error *error)
{
    if (status != STATUS_STORAGE || store->disk)
        return NULL;
    error->status = STATUS_OK;
    return store_overflow(store, error);
}

static Store *second_source(Store *store, Status status, Error *error)
{
    if (status != STATUS_NOT_FOUND || !store->overflow)
        return NULL;
    error->status = STATUS_OK;
    return store->overflow;
}

Status store_claim_inputs(Store *store, const char *job, InputFileList files, HeapBuffer *missing,
                          Error *error)
{
    if (!store_takes_chunks(files))
        return STATUS_OK;
    size_t start = missing->size;
    store = store_holding(store, job, false);
    Status status = claim_inputs(store, job, files, missing, error);
    if (!(store = second_choice(store, status, error)))
        return status;
    heap_truncate(missing, start);
    return claim_inputs(store, job, files, missing, error);
}

Status store_claim_replayed(Store *store, const char *source, const char *job, InputFileList files,
                            HeapBuffer *missing, Error *error)
{
    return store_claim_inputs(store_holding(store, source, true), job, files, missing, error);
}

/* Moves the drafts that wait for these chunks from the disk to its overflow. */
static void adopt_claims(Store *overflow, Db *db, ChunkList chunks)
{
    Db *disk = db->error.status ? NULL : store_begin_read(overflow->disk, &db->error);
    if (!disk)
        return;
    for (const Chunk *chunk = chunks.items; chunk < chunks.items + chunks.count; chunk++) {
        sqlite3_stmt *drafts =
            db_query(disk, "SELECT key FROM claims JOIN jobs ON id = job WHERE digest = ? AND NOT done",
                     db_blob(chunk->digest));
        while (db_next_row(disk, drafts))
            add_claim(db, find_or_add_draft(db, db_column_text(drafts, 0)), chunk->digest, true);
    }
    store_end(overflow->disk, disk, &db->error);
}

static Status put_inputs(Store *store, ChunkList chunks, bool disk_refused, Error *error)
{
    Db *db = store_begin_write(store);
    if (disk_refused)
        adopt_claims(store, db, chunks);
    for (size_t i = 0; i < chunks.count; i++)
        if (db_number(db, "SELECT 1 FROM claims WHERE digest = ? LIMIT 1", db_blob(chunks.items[i].digest)))
            add_chunk(db, &chunks.items[i]);
    store->over_limit = true; /* for store_maintain to look into, should the job never come */
    return store_end(store, db, error);
}

Status store_put_inputs(Store *store, ChunkList chunks, Error *error)
{
    Status status = put_inputs(store, chunks, false, error);
    Store *overflow = status ? second_choice(store, status, error) : store->overflow;
    return overflow ? put_inputs(overflow, chunks, status, error) : status;
}

int64_t store_measure_absent(Store *store, InputFileList files)
{
    Error ignored; /* only a statistic is at stake */
    Db *db = store_begin_read(store, &ignored);
    if (!db)
        return 0;
    HeapBuffer counted = {0};
    int64_t bytes = 0;
    for (const InputFile *file = files.items; file < files.items + files.count; file++) {
        for (size_t i = 0; i < chunk_count(file->size); i++) {
            Bytes digest = digest_at(file->chunks, i);
            if (find_chunk(db, digest) ||
                (counted.size && memmem(counted.data, counted.size, digest.data, digest.size)))
                continue;
            heap_append(&counted, digest.data, digest.size);
            bytes += (int64_t)chunk_size_at(file->size, i);
        }
    }
    heap_free(&counted);
    return store_end(store, db, &ignored) ? 0 : bytes;
}

Status store_put_files(Store *store, const char *job, InputFileList files, Error *error)
{
    store = store_holding(store, job, false);
    Db *db = store_begin_write(store);
    int64_t draft = find_or_add_draft(db, job);
    for (size_t i = 0; i < files.count; i++)
        claim_input(db, draft, &files.items[i]);
    return store_end(store, db, error);
}

static Status put_outputs(Store *store, const char *job, ChunkList chunks, Error *error)
{
    Db *db = store_begin_write(store);
    add_outputs(db, find_or_add_draft(db, job), chunks);
    return store_end(store, db, error);
}

Status store_put_outputs(Store *store, const char *job, ChunkList chunks, Error *error)
{
    store = store_holding(store, job, false);
    Status status = put_outputs(store, job, chunks, error);
    store = second_choice(store, status, error);
    return store ? put_outputs(store, job, chunks, error) : status;
}

static Status attach(Store *store, Db *db, int64_t job, const char *digest, Bytes chunk_list, Bytes data,
                     Error *error)
{
    add_file(db, job, chunk_list, data, false);
    add_blob(store, db, job, digest, (int64_t)data.size, chunk_list);
    store->over_limit = true;
    return store_end(store, db, error);
}

/* Its owner there is a job that no key can name. */
static Status attach_in_memory(Store *store, const char *digest, Bytes chunk_list, Bytes data, Error *error)
{
    Store *overflow = second_choice(store, STATUS_STORAGE, error);
    if (!overflow)
        return error->status;
    Db *db = store_begin_write(overflow);
    int64_t owner = db_number(db,
                              "INSERT INTO jobs (key, done, used) VALUES ('text ' || ?, 1, ?)"
                              " ON CONFLICT DO UPDATE SET used = excluded.used RETURNING id",
                              db_text(digest), db_int(store_now()));
    return attach(overflow, db, owner, digest, chunk_list, data, error);
}

Status store_attach_blob(Store *store, const char *job, Bytes data, DigestHex *digest, Error *error)
{
    HeapBuffer list = {0};
    Digest *chunks = heap_extend(&list, chunk_count(data.size) * DIGEST_SIZE);
    if (!chunks)
        return error_no_memory(error);
    digest_chunks(data.data, data.size, chunks);
    *digest = digest_hex_of(heap_bytes(&list));

    /* A dump does not wait for an upload or a checkpoint. */
    Db *db = store_try_write(store);
    Status status = STATUS_OK;
    if (!db || attach(store, db, find_finished_job(db, job), digest->text, heap_bytes(&list), data, error))
        status = attach_in_memory(store, digest->text, heap_bytes(&list), data, error);
    heap_free(&list);
    return status;
}

/* Only a whole chunk can be checked. */
static ChunkState read_part(Store *store, Db *db, Bytes digest, size_t whole_size, size_t offset, size_t size,
                            uint8_t *out)
{
    if (size == whole_size)
        return read_chunk(store, db, digest, size, out);
    uint8_t *whole = malloc(whole_size);
    db_check(db, whole ? SQLITE_OK : SQLITE_NOMEM);
    ChunkState state = whole ? read_chunk(store, db, digest, whole_size, whole) : CHUNK_ABSENT;
    if (state == CHUNK_SOUND && !db->error.status)
        memcpy(out, whole + offset, size);
    free(whole);
    return state;
}

static ChunkState read_range(Store *store, Db *db, Bytes chunk_list, uint64_t blob_size, uint64_t offset,
                             size_t size, uint8_t *out)
{
    ChunkState state = chunk_list.size == chunk_count(blob_size) * DIGEST_SIZE ? CHUNK_SOUND : CHUNK_ABSENT;
    while (size && state == CHUNK_SOUND && !db->error.status) {
        size_t index = offset / CHUNK_SIZE, skipped = offset % CHUNK_SIZE;
        size_t whole = chunk_size_at(blob_size, index);
        size_t part = whole - skipped < size ? whole - skipped : size;
        state = read_part(store, db, digest_at(chunk_list, index), whole, skipped, part, out);
        offset += part;
        out += part;
        size -= part;
    }
    return state;
}

static void fail_for_lost_chunk(Db *db)
{
    db_fail(db, STATUS_NOT_FOUND, "a chunk is no longer in the cache; compile the model again");
}

Status store_read_input(Store *store, const InputFile *file, uint8_t *data, Error *error)
{
    Store *source = store;
    Status status;
    /* The overflow has one connection, so it is the second place to look. */
    do {
        Db *db = store_begin_read(source, error);
        if (!db)
            return error->status;
        ChunkState state = read_range(source, db, file->chunks, file->size, 0, file->size, data);
        if (state == CHUNK_OF_OTHER_SIZE)
            db_fail(db, STATUS_BAD_REQUEST, "a file's size does not match the sizes of its chunks");
        else if (state != CHUNK_SOUND)
            fail_for_lost_chunk(db);
        status = store_end(source, db, error);
    } while ((source = second_source(source, status, error)));
    return status;
}

static void read_blob(Store *store, Db *db, const char *digest, int64_t offset, size_t limit, HeapBuffer *out)
{
    sqlite3_stmt *blob =
        db_query(db, "SELECT size, chunks, job FROM blobs WHERE digest = ?", db_text(digest));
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
    db_check(db, data ? SQLITE_OK : SQLITE_NOMEM);
    if (!data ||
        read_range(store, db, db_column_bytes(blob, 1), blob_size, offset, size, data) == CHUNK_SOUND)
        return;
    if (!db->error.status && !db->damage.has_chunk)
        db->damage.job = sqlite3_column_int64(blob, 2);
    fail_for_lost_chunk(db);
}

Status store_read_blob(Store *store, const char *digest, int64_t offset, size_t limit, HeapBuffer *out,
                       Error *error)
{
    size_t start = out->size;
    Store *source = store;
    Status status;
    do {
        Db *db = store_begin_read(source, error);
        if (!db)
            return error->status;
        read_blob(source, db, digest, offset, limit, out);
        if ((status = store_end(source, db, error)))
            heap_truncate(out, start);
    } while ((source = second_source(source, status, error)));
    store_note_reads(store, digest, (int64_t)(out->size - start));
    return status;
}

static void locate_chunks(Db *db, Bytes chunk_list, size_t first, Extents *extents)
{
    size_t count = chunk_list.size / DIGEST_SIZE;
    if (first >= count)
        return;
    count = count - first < MAX_EXTENTS ? count - first : MAX_EXTENTS;
    heap_append(&extents->digests, digest_at(chunk_list, first).data, count * DIGEST_SIZE);
    for (size_t i = 0; i < count && !extents->digests.failed; i++) {
        Extent extent = {.digest = digest_at(heap_bytes(&extents->digests), i)};
        int64_t slot = find_slot(db, extent.digest, &extent.checksum);
        if (slot <= 0)
            break;
        extent.offset = slot_offset(slot);
        heap_append(&extents->items, &extent, sizeof extent);
    }
}

void store_locate_blob(Store *store, const char *digest, int64_t offset, Extents *extents)
{
    Error ignored; /* reading will meet it again */
    Db *db = offset >= 0 && offset % CHUNK_SIZE == 0 ? store_begin_read(store, &ignored) : NULL;
    if (!db)
        return;
    sqlite3_stmt *blob = db_query(db, "SELECT chunks FROM blobs WHERE digest = ?", db_text(digest));
    /* The client trusts the list, so it is checked. */
    if (db_next_row(db, blob) && strcmp(digest_hex_of(db_column_bytes(blob, 0)).text, digest) == 0)
        locate_chunks(db, db_column_bytes(blob, 0), (size_t)offset / CHUNK_SIZE, extents);
    if (store_end(store, db, &ignored))
        heap_truncate(&extents->items, 0);
    extents->path = store->slots_path;
}
