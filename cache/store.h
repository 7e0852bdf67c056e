/* The cache: one SQLite database of jobs, their snapshots, and the chunks of their inputs and artifacts. The
 * data of chunks of the full size lies in a file beside it.
 *
 * Any thread may call any function. Readers never wait for the writer. Functions that take an Error use
 * the disk; the others touch memory only, and so are fit for an event loop. Job keys and blob digests
 * are in lower-case hexadecimal.
 *
 * What is read is checked. A damaged chunk or job is dropped, and is then simply not there. A damaged
 * database is set aside for an empty one, and the call that met it gives STATUS_UNAVAILABLE. Chunks that the
 * disk has no room for are kept in memory. */
#pragma once

#include "cache/key.h"
#include "cache/trace.h"
#include "proto/stored.h"

#include <stdatomic.h>

typedef struct Store Store;

/* Hears of trouble that the store has dealt with, on whichever thread met it. */
typedef void StoreReporter(const char *event, const char *detail);

/* `reporter` may be NULL. */
Status store_open(const char *folder, int64_t size_limit, StoreReporter *reporter, Store **opened,
                  Error *error);
void store_close(Store *store);
/* Prepares the statements that a job needs. It changes nothing. */
void store_rehearse(Store *store);

/* ---- Chunks and blobs */

/* Some file has no inline data, so that store_claim_inputs has to write. */
bool store_takes_chunks(InputFileList files);
/* Keeps the chunks of the files that have no inline data for a job that is yet to run, and appends the
 * digests of those that have not arrived, each once. */
Status store_claim_inputs(Store *store, const char *job, InputFileList files, HeapBuffer *missing,
                          Error *error);
/* The same for a replay of the finished job `source`, whose chunks may be in memory alone. */
Status store_claim_replayed(Store *store, const char *source, const char *job, InputFileList files,
                            HeapBuffer *missing, Error *error);
/* Stores those of the chunks that some job has claimed. The caller has checked their digests. */
Status store_put_inputs(Store *store, ChunkList chunks, Error *error);
/* The bytes that an upload of these few files would take. */
int64_t store_measure_absent(Store *store, InputFileList files);
/* Stores the files, which all have their data, for a job that is running. */
Status store_put_files(Store *store, const char *job, InputFileList files, Error *error);
/* Stores part of the artifact of a job that is running. */
Status store_put_outputs(Store *store, const char *job, ChunkList chunks, Error *error);
/* Reads all `size` bytes of a claimed file. STATUS_NOT_FOUND if a chunk is not there. */
Status store_read_input(Store *store, const InputFile *file, uint8_t *data, Error *error);

enum { INPUT_ALIGNMENT = 64 };

/* All of an input, in memory that is not to be written. */
typedef struct {
    uint8_t *data; /* aligned to INPUT_ALIGNMENT */
    size_t size;
    bool is_borrowed; /* from the InputFile */

    /* Set if the memory shows the cache's file. */
    Store *store;
    Bytes chunk_list;
    int64_t *checksums;
} Mapping;

/* Fails as store_read_input does. Free the mapping in any case, before `file`. */
Status store_map_input(Store *store, const InputFile *file, Mapping *mapping, Error *error);
/* The file could be damaged at any time, so ask this before keeping what was made from the data. */
bool mapping_is_intact(const Mapping *mapping);
void mapping_free(Mapping *mapping);

/* Stores a blob of a finished job, for it to be downloaded. */
Status store_attach_blob(Store *store, const char *job, Bytes data, DigestHex *digest, Error *error);
/* Appends up to `limit` bytes of an artifact's file or an attached blob. */
Status store_read_blob(Store *store, const char *digest, int64_t offset, size_t limit, HeapBuffer *out,
                       Error *error);

/* Starts zeroed; free both buffers. */
typedef struct {
    const char *path;
    HeapBuffer items; /* of Extent */
    HeapBuffer digests;
} Extents;

/* Says where a blob's chunks lie, from that offset and as far as they are in the file: perhaps not at all. */
void store_locate_blob(Store *store, const char *digest, int64_t offset, Extents *extents);

/* ---- Jobs */

typedef struct {
    const JobKey *key;
    const char *draft; /* the name under which its chunks were claimed, if that is not its key */
    const SubmitRequest *request;
    const JobRow *summary;
    const JobResult *result;
    bool listed; /* shown in lists of jobs */
    bool has_snapshots;
    TraceRowList trace;
    const HeapBuffer *frames; /* one for each row, from snapshot_encode; empty if the pass left no new text */
    const HeapBuffer *chunk_lists; /* one for each of the result's files */
    ChunkList last_outputs;        /* those not yet given to store_put_outputs */
} JobRecord;

/* Records a finished job, all or nothing, in place of any with the same key that is of no more use. */
Status store_commit_job(Store *store, const JobRecord *record, Error *error);
/* For when that gave STATUS_STORAGE. The job can then be found and read for a while, but is never a hit. */
Status store_keep_in_memory(Store *store, const JobRecord *record, Error *error);

/* Keeps the request of a job that nobody would submit again after a crash, until the job is committed. */
Status store_note_detached(Store *store, const char *job, const SubmitRequest *request, Error *error);
/* Appends a SubmitRequest for each such job. Its ticket is the job's key. */
Status store_list_detached(Store *store, StoredList *requests, Error *error);

/* Starts zeroed. */
typedef struct {
    DigestHex key, build;
    bool reusable; /* compiling again would end the same way */
    bool has_snapshots;
    JobRow summary;
    JobResult result;
    SubmitRequest request; /* files and options only */
    Stored owners[3];
} StoredJob;

/* STATUS_UNKNOWN_JOB if no key starts so, STATUS_BAD_REQUEST if several do. Free the job in any case. */
Status store_find_job(Store *store, const char *prefix, StoredJob *job, Error *error);
/* The same, but not for jobs that are only in memory. */
Status store_find_hit(Store *store, const char *prefix, StoredJob *job, Error *error);
void stored_job_free(StoredJob *job);

/* Rises whenever a job has left the cache, or been replaced. */
int64_t store_removals(const Store *store);

/* Finds the nearest among the latest jobs, those on the same model and those with the same label. */
Status store_explain_miss(Store *store, const JobKey *key, const char *label, Miss *miss, Error *error);

/* Appends a JobRow to `rows` for each job whose model hash starts so, the last used first. */
Status store_list_jobs(Store *store, const char *model_prefix, int64_t limit, StoredList *rows, Error *error);

/* The rows point into the trace, which is to be freed in any case. */
Status store_read_trace(Store *store, const char *job, Trace *trace, TraceRowList *rows, Error *error);

/* Gives the IR after a pass and the IR before it, which is empty for the first. Both start empty. */
Status store_read_snapshot(Store *store, const char *job, int64_t index, HeapBuffer *before,
                           HeapBuffer *after, Error *error);

/* ---- Memos: results that jobs can share. They are evicted with the jobs, by last use. */

Status store_remember(Store *store, const Digest *key, Bytes value, Error *error);
/* Appends the value, or gives STATUS_NOT_FOUND. */
Status store_recall(Store *store, const Digest *key, HeapBuffer *value, Error *error);

/* ---- Size and health */

/* Checks the database's structure, every chunk against its SHA-256, and every job. It takes turns with
 * store_maintain, so call it from that one's thread. */
Status store_verify(Store *store, const atomic_bool *abandon, VerifyReply *outcome, Error *error);

/* Marks a job as just used. */
void store_touch(Store *store, const char *job, bool is_hit);
/* Nothing that a pinned job has claimed is evicted. */
void store_pin(Store *store, const char *job);
void store_unpin(Store *store, const char *job);
/* Keeps a blob until so many more of its bytes have been read, or none have been for a while. */
void store_expect_reads(Store *store, const char *digest, int64_t bytes);
/* Counts bytes that a client came by without store_read_blob. */
void store_note_reads(Store *store, const char *digest, int64_t bytes);
/* Some blob is expected to be read further, and was offered or read within the last second. */
bool store_has_downloads(Store *store);

/* Evicts jobs, least recently used first, until the cache is within its limit. */
Status store_enforce_limit(Store *store, Error *error);
/* Evicts down to `max_bytes`, or the limit if that is lower, and gives all free space back. */
Status store_collect(Store *store, int64_t max_bytes, GcReply *outcome, Error *error);
/* Does what was put off to keep requests quick. Call it about once a second, from one thread at a time. */
Status store_maintain(Store *store, Error *error);
/* The write-ahead log has grown so that store_maintain should not wait for its turn. */
bool store_needs_maintenance(Store *store);

typedef struct {
    int64_t jobs, bytes, limit, evictions;
    int64_t damaged_chunks, damaged_jobs, databases_set_aside; /* since the store was opened */
} StoreStats;

Status store_stats(Store *store, StoreStats *stats, Error *error);
