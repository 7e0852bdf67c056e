#include "cache/moving.h"

#include "cache/snapshot.h"
#include "cache/store_internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

enum { MAX_SNAPSHOT_SIZE = 1 << 30 };

Status store_next_job(Store *store, const char *after, DigestHex *key, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    sqlite3_stmt *row =
        db_query(db, "SELECT key FROM jobs WHERE key > ? AND done AND reusable ORDER BY key", db_text(after));
    snprintf(key->text, sizeof key->text, "%s", db_next_row(db, row) ? db_column_text(row, 0) : "");
    return store_end(store, db, error);
}

/* Byte strings gathered one by one. Starts zeroed. */
typedef struct {
    HeapBuffer items, data;
} Pieces;

static void pieces_add(Pieces *pieces, Bytes piece)
{
    heap_append(&pieces->items, &piece, sizeof piece);
    heap_append(&pieces->data, piece.data, piece.size);
}

static BytesList pieces_list(Db *db, Pieces *pieces)
{
    if (!db_check(db, pieces->items.failed || pieces->data.failed ? SQLITE_NOMEM : SQLITE_OK))
        return (BytesList){0};
    Bytes *items = (Bytes *)pieces->items.data;
    size_t count = pieces->items.size / sizeof *items;
    for (size_t i = 0, offset = 0; i < count; offset += items[i++].size)
        items[i].data = pieces->data.data + offset;
    return (BytesList){items, count};
}

static void pieces_free(Pieces *pieces)
{
    heap_free(&pieces->items);
    heap_free(&pieces->data);
}

/* What a manifest points into while it is written. */
typedef struct {
    StoredJob job;
    Trace trace;
    Pieces chunk_lists, frames;
} Departure;

static void read_chunk_lists(Db *db, int64_t id, Departure *departure, JobManifest *manifest)
{
    for (size_t i = 0; i < manifest->result.files.count; i++) {
        sqlite3_stmt *row = db_query(db, "SELECT chunks FROM blobs WHERE job = ? AND digest = ?", db_int(id),
                                     db_text(manifest->result.files.items[i].digest));
        if (db_next_row(db, row))
            pieces_add(&departure->chunk_lists, db_column_bytes(row, 0));
    }
    manifest->chunk_lists = pieces_list(db, &departure->chunk_lists);
}

static void read_passes(Db *db, int64_t id, Departure *departure, JobManifest *manifest)
{
    /* A job whose snapshots would not fit in a message moves without them. */
    if (db_number(db, "SELECT sum(length(text)) FROM snapshots WHERE job = ?", db_int(id)) >
        MAX_MANIFEST_SIZE / 4 * 3)
        manifest->has_snapshots = false;
    sqlite3_stmt *rows =
        db_query(db,
                 "SELECT position, pass, changed, failed, ops, microseconds, text FROM snapshots"
                 " WHERE job = ? ORDER BY position",
                 db_int(id));
    while (db_next_row(db, rows)) {
        trace_add(&departure->trace, &(TraceRow){.index = sqlite3_column_int64(rows, 0),
                                                 .name = db_column_text(rows, 1),
                                                 .changed = sqlite3_column_int(rows, 2),
                                                 .failed = sqlite3_column_int(rows, 3),
                                                 .ops = sqlite3_column_int64(rows, 4),
                                                 .microseconds = sqlite3_column_int64(rows, 5)});
        pieces_add(&departure->frames, manifest->has_snapshots ? db_column_bytes(rows, 6) : (Bytes){0});
    }
    db_check(db, trace_rows(&departure->trace, &manifest->passes) ? SQLITE_OK : SQLITE_NOMEM);
    manifest->frames = pieces_list(db, &departure->frames);
}

static void write_manifest(Db *db, int64_t id, Departure *departure, HeapBuffer *encoded)
{
    const StoredJob *job = &departure->job;
    JobManifest manifest = {.format = MANIFEST_FORMAT,
                            .job = job->key.text,
                            .build = job->build.text,
                            .has_snapshots = job->has_snapshots,
                            .summary = job->summary,
                            .request = job->request,
                            .result = job->result};
    read_chunk_lists(db, id, departure, &manifest);
    read_passes(db, id, departure, &manifest);
    sqlite3_stmt *row = db_query(db, "SELECT pipeline, options FROM jobs WHERE id = ?", db_int(id));
    if (!db_next_row(db, row))
        return;
    manifest.pipeline = db_column_text(row, 0);
    manifest.options = db_column_text(row, 1);
    wire_write(encoded, &wire_JobManifest, &manifest, NULL, NULL);
    db_check(db, encoded->failed ? SQLITE_NOMEM : SQLITE_OK);
}

Status store_export_job(Store *store, const char *key, HeapBuffer *encoded, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    Departure departure = {0};
    int64_t id = find_finished_job(db, key);
    if (id && read_job(db, id, &departure.job))
        write_manifest(db, id, &departure, encoded);
    Status status = store_end(store, db, error);
    stored_job_free(&departure.job);
    trace_free(&departure.trace);
    pieces_free(&departure.chunk_lists);
    pieces_free(&departure.frames);

    /* Only what another cache would take goes out. */
    Arrival trial = {0};
    if (!status && (status = arrival_read(&trial, heap_bytes(encoded), error)) == STATUS_BAD_REQUEST)
        status = error_set(
            error, STATUS_NOT_FOUND,
            "job %.12s cannot be exported: it did not run to its end, is a dump, or is damaged", key);
    arrival_free(&trial);
    return status;
}

Status store_export_chunk(Store *store, const Digest *digest, HeapBuffer *data, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    size_t size = measure_chunk(db, (Bytes){digest->bytes, DIGEST_SIZE});
    heap_truncate(data, 0);
    if (size && db_check(db, heap_extend(data, size) ? SQLITE_OK : SQLITE_NOMEM) &&
        read_chunk(store, db, (Bytes){digest->bytes, DIGEST_SIZE}, size, data->data) != CHUNK_SOUND)
        heap_truncate(data, 0);
    return store_end(store, db, error);
}

static Status check_snapshots(BytesList frames, Error *error)
{
    HeapBuffer before = {0}, after = {0};
    bool is_sound = true;
    for (size_t i = 0; i < frames.count && is_sound; i++) {
        Bytes frame = frames.items[i];
        if (!frame.size)
            continue;
        HeapBuffer spare = before;
        before = after;
        after = spare;
        heap_truncate(&after, 0);
        is_sound = ZSTD_getFrameContentSize(frame.data, frame.size) <= MAX_SNAPSHOT_SIZE &&
                   snapshot_decode(heap_bytes(&before), frame, &after);
    }
    Status status = is_sound       ? STATUS_OK
                    : after.failed ? error_no_memory(error)
                                   : error_set(error, STATUS_BAD_REQUEST, "a snapshot of the job is damaged");
    heap_free(&before);
    heap_free(&after);
    return status;
}

Status arrival_read(Arrival *arrival, Bytes encoded, Error *error)
{
    const JobManifest *manifest = &arrival->manifest;
    if (encoded.size > MAX_MANIFEST_SIZE)
        return error_set(error, STATUS_BAD_REQUEST, "the record of a job has %d MiB at most",
                         MAX_MANIFEST_SIZE >> 20);
    if (manifest_decode(encoded, &arrival->owner, &arrival->manifest, error) ||
        key_make(&arrival->key, manifest->build, manifest->request.files, manifest->pipeline,
                 manifest->options, error))
        return error->status;
    if (strcmp(arrival->key.job.text, manifest->job) != 0)
        return error_set(error, STATUS_BAD_REQUEST,
                         "the key of job %.12s is not that of its model and options", manifest->job);
    arrival->draft = digest_hex_of((Bytes){(const uint8_t *)manifest->job, DIGEST_HEX_SIZE});
    return check_snapshots(manifest->frames, error);
}

void arrival_free(Arrival *arrival)
{
    stored_free(&arrival->owner);
    key_free(&arrival->key);
}

Status store_expect_arrival(Store *store, const Arrival *arrival, bool with_inputs, HeapBuffer *missing,
                            Error *error)
{
    const JobManifest *manifest = &arrival->manifest;
    HeapBuffer files = {0};
    for (size_t i = 0; i < manifest->result.files.count; i++) {
        InputFile file = {.size = manifest->result.files.items[i].size,
                          .chunks = manifest->chunk_lists.items[i]};
        heap_append(&files, &file, sizeof file);
    }
    if (with_inputs)
        heap_append(&files, manifest->request.files.items, manifest->request.files.count * sizeof(InputFile));
    InputFileList list = {(const InputFile *)files.data, files.size / sizeof(InputFile)};
    Status status = files.failed ? error_no_memory(error)
                                 : store_claim_inputs(store, arrival->draft.text, list, missing, error);
    heap_free(&files);
    return status;
}

static Status check_chunk_sizes(Store *store, const JobManifest *manifest, Error *error)
{
    Db *db = store_begin_read(store, error);
    if (!db)
        return error->status;
    HeapBuffer uses = {0};
    manifest_list_chunks(manifest, &uses);
    db_check(db, uses.failed ? SQLITE_NOMEM : SQLITE_OK);
    for (size_t i = 0; i < uses.size / sizeof(ChunkUse); i++) {
        const ChunkUse *use = (const ChunkUse *)uses.data + i;
        size_t size = measure_chunk(db, (Bytes){use->digest.bytes, DIGEST_SIZE});
        if (size && size != use->size)
            db_fail(db, STATUS_BAD_REQUEST, "a file of job %.12s does not fit its chunks", manifest->job);
    }
    heap_free(&uses);
    return store_end(store, db, error);
}

/* The buffers only point at the bytes; free the array alone. */
static HeapBuffer *view_as_buffers(BytesList list)
{
    HeapBuffer *buffers = calloc(list.count + 1, sizeof *buffers);
    for (size_t i = 0; buffers && i < list.count; i++)
        buffers[i] = (HeapBuffer){.data = (uint8_t *)list.items[i].data, .size = list.items[i].size};
    return buffers;
}

Status store_commit_arrival(Store *store, const Arrival *arrival, Error *error)
{
    const JobManifest *manifest = &arrival->manifest;
    JobRow summary = manifest->summary;
    summary.job = manifest->job;
    summary.model_hash = key_part(&arrival->key, KEY_MODEL);
    summary.state = JOB_DONE;
    summary.outcome = manifest->result.outcome;
    HeapBuffer *frames = view_as_buffers(manifest->frames),
               *chunk_lists = view_as_buffers(manifest->chunk_lists);
    JobRecord record = {.key = &arrival->key,
                        .draft = arrival->draft.text,
                        .request = &manifest->request,
                        .summary = &summary,
                        .result = &manifest->result,
                        .listed = summary.outcome != STATUS_NEEDS_FILES,
                        .has_snapshots = manifest->has_snapshots,
                        .trace = manifest->passes,
                        .frames = frames,
                        .chunk_lists = chunk_lists};
    Status status =
        frames && chunk_lists ? check_chunk_sizes(store, manifest, error) : error_no_memory(error);
    store_pin(store, manifest->job);
    if (!status && !(status = store_commit_job(store, &record, error)))
        status = store_enforce_limit(store, error);
    store_unpin(store, manifest->job);
    free(frames);
    free(chunk_lists);
    return status;
}
