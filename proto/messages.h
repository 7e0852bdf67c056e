/* The requests and replies of docs/protocol.md. A member's name is its key on the wire. */
#pragma once

#include "proto/digest.h"
#include "proto/wire.h"

enum {
    PROTOCOL_VERSION = 1,
    MAX_MESSAGE_SIZE = 16 << 20, /* the daemon drops a connection that sends more */
    MAX_PAYLOAD_SIZE = 1 << 20,  /* of blob data in a reply, and the most worth sending in a request */
    MAX_PUT_EXTENTS = 8,
    MAX_WAIT_MS = 60 * 1000,
    MIN_JOB_PREFIX = 4,
};

/* The input name of a model that is one file. */
#define MODEL_FILE_NAME "<model>"

/* A hash of the daemon's sources, as 64 hexadecimal digits. */
extern const char protocol_build_id[];

typedef LIST_OF(Text) TextList;
typedef LIST_OF(int64_t) IntList;
typedef LIST_OF(Bytes) BytesList;

typedef struct {
    Text name, value;
} Option;
typedef LIST_OF(Option) OptionList;

/* A file of the model or, if its name starts with "@", an attachment. */
typedef struct {
    Text name;
    int64_t size;
    Bytes chunks; /* the chunk list */
    Bytes data;   /* all of the file, or nothing */
} InputFile;
typedef LIST_OF(InputFile) InputFileList;

/* Output of any size. `data` holds its first bytes, and the method "read" gives the rest. */
typedef struct {
    Text name, digest;
    int64_t size;
    Bytes data;
} Blob;
typedef LIST_OF(Blob) BlobList;

typedef struct {
    Text severity, message, location;
} Diagnostic;
typedef LIST_OF(Diagnostic) DiagnosticList;

typedef struct {
    Text name, dtype;
    bool unranked;
    IntList shape; /* -1 for an unknown dimension */
} TensorInfo;
typedef LIST_OF(TensorInfo) TensorInfoList;

typedef struct {
    Text key;
    TensorInfoList inputs, outputs;
} SignatureInfo;
typedef LIST_OF(SignatureInfo) SignatureInfoList;

typedef struct {
    Status outcome;
    BlobList files; /* the main one first */
    DiagnosticList diagnostics;
    SignatureInfoList signatures;
    TextList missing_files;
    Text pipeline; /* the passes that ran or were to run */
    int64_t microseconds;
} JobResult;

/* Why a job had to be compiled. */
typedef struct {
    Text nearest; /* the earlier job most like it, if any */
    TextList
        parts; /* of the key, that differ from that job's: build, model, pipeline, options, attachments */
    Text message;
} MissReason;

typedef struct {
    int64_t step; /* rises with every change */
    int64_t index, count;
    Text pass;
} Progress;

typedef enum { JOB_NEEDS_CHUNKS, JOB_QUEUED, JOB_DONE, JOB_RUNNING } JobState;
/* Indexed by JobState. */
extern const char *const job_state_names[];

typedef struct {
    Text job, model_hash;
    JobState state;
    bool hit;             /* submit: this request caused no compile */
    Bytes missing_chunks; /* JOB_NEEDS_CHUNKS: digests, end to end */
    MissReason miss;
    Progress progress; /* JOB_RUNNING */
    JobResult result;  /* JOB_DONE */
    bool is_local;     /* the daemon takes and gives extents */
} JobReply;

/* Where a private daemon may read one of the files itself; see extent.h. */
typedef struct {
    Text path;
    IntList checksums; /* of its chunks */
} Source;
typedef LIST_OF(Source) SourceList;

typedef struct {
    InputFileList files;
    OptionList options;
    Text label;  /* shown in lists of jobs; not part of the key */
    Text ticket; /* names this submitter to "wait" and "cancel" */
    Text client; /* clients take turns at the workers; by default each connection is one */
    bool no_cache, no_snapshots, detach;
    bool no_data; /* leave the artifact's bytes out of the reply */
    int64_t wait_ms;
    SourceList sources; /* none, or one for each file */
} SubmitRequest;

typedef struct {
    Bytes digest, data;
} Chunk;
typedef LIST_OF(Chunk) ChunkList;

/* Where in a file a chunk of the full size lies; see proto/extent.h. */
typedef struct {
    Bytes digest;
    int64_t offset, checksum;
} Extent;
typedef LIST_OF(Extent) ExtentList;

typedef struct {
    ChunkList chunks;
    Text path; /* instead, the extents of this file */
    ExtentList extents;
} PutRequest;

typedef struct {
    Text job, ticket;
    int64_t wait_ms;
    bool watch; /* also answer once progress.step exceeds `step` */
    int64_t step;
    bool no_data;
} WaitRequest;

typedef struct {
    Text job, ticket;
} CancelRequest;

typedef struct {
    Text digest;
    int64_t offset;
    bool in_place;   /* extents will do */
    int64_t skipped; /* bytes that the client has come by without a read */
} ReadRequest;

typedef struct {
    Bytes data;
    Text path; /* instead, the extents of this file */
    ExtentList extents;
} ReadReply;

typedef struct {
    Text job;
} TraceRequest;

typedef struct {
    int64_t index;
    Text name;
    bool changed, failed;
    int64_t ops, microseconds;
} TraceRow;
typedef LIST_OF(TraceRow) TraceRowList;

typedef struct {
    Text job;
    bool snapshots; /* the IR was kept as well as the figures */
    TraceRowList passes;
} TraceReply;

typedef struct {
    Text job;
    Text pass; /* a name, an index in decimal, or "last" */
} PassRequest;

typedef struct {
    Text job, pass;
    int64_t index;
    Blob text;
} PassReply;

typedef struct {
    Text job, pass, format;
} GraphRequest;

typedef struct {
    Text job, node;
} NodeRequest;

typedef struct {
    Text job, pass, ticket;
    int64_t wait_ms;
} DumpRequest;

typedef struct {
    InputFileList files; /* only jobs on the model of these files, */
    Text model_hash;     /* or whose model hash starts so */
    int64_t limit;
} JobsRequest;

typedef struct {
    Text job, model_hash, label;
    JobState state;
    Status outcome; /* JOB_DONE */
    OptionList options;
    int64_t created, used; /* seconds since 1970 */
    int64_t hits, microseconds, artifact_bytes;
    MissReason miss;
} JobRow;
typedef LIST_OF(JobRow) JobRowList;

typedef struct {
    JobRowList jobs; /* those in flight, then the last used first */
    bool more;       /* the limit cut the list */
} JobsReply;

typedef struct {
    Text name, kind, summary, detail;
} PassRow;
typedef LIST_OF(PassRow) PassRowList;

typedef struct {
    PassRowList passes;
} PassesReply;

typedef struct {
    Text dialect, name, summary;
} OpRow;
typedef LIST_OF(OpRow) OpRowList;

typedef struct {
    OpRowList ops;
} OpsReply;

typedef struct {
    Text version, build;
    int64_t pid;
    int64_t max_message_size;
} PingReply;

typedef struct {
    Text version, build, cache_dir;
    int64_t pid, uptime_seconds, peak_memory_bytes;
    int64_t workers, running, queued, connections;
    /* Since the daemon started. A shared request joined an equal job in flight, and is also a hit. */
    int64_t requests, hits, misses, shared, compiles, failures, evictions, uploaded_bytes;
    int64_t denied, tier_up, tier_pending, tier_hits, tier_misses, tier_writes, tier_errors;
    int64_t jobs, cache_bytes, cache_limit;
    int64_t server_pid, restarts, busy, deadlines, quarantined, uncached;
    int64_t damaged_jobs, damaged_chunks, damaged_databases;
} StatsReply;

typedef struct {
    int64_t max_bytes; /* 0 means the daemon's limit */
    bool all;
} GcRequest;

typedef struct {
    int64_t removed_jobs, freed_bytes, cache_bytes;
} GcReply;

/* What was checked, and what was damaged and has been dropped or set aside. */
typedef struct {
    int64_t jobs, chunks, checked_bytes;
    int64_t damaged_jobs, damaged_chunks, damaged_databases;
} VerifyReply;

/* See proto/manifest.h. */
typedef struct {
    int64_t format;
    Text job, build, pipeline, options; /* the key, and the parts of it that the files do not give */
    bool has_snapshots;
    JobRow summary;
    SubmitRequest request; /* files, without data, and options */
    JobResult result;
    BytesList chunk_lists; /* one for each of the result's files */
    TraceRowList passes;
    BytesList frames; /* one for each pass; empty if it left no new text */
} JobManifest;

typedef struct {
    Text job;   /* this job, */
    Text after; /* or else the first whose key sorts after this */
} ExportRequest;

typedef struct {
    Text job; /* empty if there is no more */
    Bytes manifest;
} ExportReply;

typedef struct {
    Bytes digest;
} ChunkRequest;

typedef struct {
    Bytes manifest;
    bool is_complete; /* no more chunks will come, so do without those of the inputs */
} ImportRequest;

typedef struct {
    Bytes missing_chunks; /* if there is none, the job is committed */
    bool is_of_other_build;
} ImportReply;

typedef struct {
    char unused;
} Nothing;

/* id, name, request, reply */
#define METHOD_LIST(X)                                     \
    X(PING, ping, Nothing, PingReply)                      \
    X(SUBMIT, submit, SubmitRequest, JobReply)             \
    X(PUT, put, PutRequest, Nothing)                       \
    X(WAIT, wait, WaitRequest, JobReply)                   \
    X(CANCEL, cancel, CancelRequest, Nothing)              \
    X(READ, read, ReadRequest, ReadReply)                  \
    X(TRACE, trace, TraceRequest, TraceReply)              \
    X(IR, ir, PassRequest, PassReply)                      \
    X(DIFF, diff, PassRequest, PassReply)                  \
    X(GRAPH, graph, GraphRequest, PassReply)               \
    X(NODE, node, NodeRequest, PassReply)                  \
    X(REPORT, report, TraceRequest, PassReply)             \
    X(DUMP, dump, DumpRequest, JobReply)                   \
    X(JOBS, jobs, JobsRequest, JobsReply)                  \
    X(PASSES, passes, Nothing, PassesReply)                \
    X(OPS, ops, Nothing, OpsReply)                         \
    X(STATS, stats, Nothing, StatsReply)                   \
    X(EXPORT_JOB, export_job, ExportRequest, ExportReply)  \
    X(EXPORT_CHUNK, export_chunk, ChunkRequest, ReadReply) \
    X(IMPORT_JOB, import_job, ImportRequest, ImportReply)  \
    X(GC, gc, GcRequest, GcReply)                          \
    X(VERIFY, verify, Nothing, VerifyReply)                \
    X(STOP, stop, Nothing, PingReply)

typedef enum {
#define X(id, name, Request, Reply) METHOD_##id,
    METHOD_LIST(X)
#undef X
        METHOD_COUNT
} Method;

typedef struct {
    const char *name;
    const WireType *request, *reply;
} MethodInfo;

extern const MethodInfo methods[METHOD_COUNT];

/* The cache stores these in their wire form. */
extern const WireType wire_JobResult, wire_SubmitRequest, wire_JobRow, wire_JobManifest;

typedef union {
#define X(id, name, Request, Reply) Request name;
    METHOD_LIST(X)
#undef X
} RequestBody;

typedef struct {
    Method method;
    Text build, token;
    RequestBody body;
} Request;

/* `body` is the method's request struct, or NULL for Nothing. `build` is protocol_build_id or NULL. */
void request_encode(HeapBuffer *out, Method method, const char *build, const void *body);
void request_encode_with_token(HeapBuffer *out, Method method, const char *build, Text token,
                               const void *body);
/* `body` is the method's reply struct. */
void reply_encode(HeapBuffer *out, Method method, const void *body);
void reply_encode_error(HeapBuffer *out, const Error *error);
/* With `retry_ms`, it is the refusal of a daemon that is only busy. */
void reply_encode_refusal(HeapBuffer *out, const Error *error, int retry_ms);
/* That time, from a reply that has been decoded; 0 if it has none. */
int reply_retry_time(WireMessage *message);

/* What these fill in points into the input and into *message, which the caller frees in any case.
 * reply_decode passes on the status and message of a reply that is an error. */
Status request_decode(Bytes input, Request *request, WireMessage **message, Error *error);
Status reply_decode(Bytes input, Method method, void *body, WireMessage **message, Error *error);
