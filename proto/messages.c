#include "proto/messages.h"

#include <inttypes.h>
#include <string.h>

const char *const job_state_names[] = {
    [JOB_NEEDS_CHUNKS] = "needs_chunks",
    [JOB_QUEUED] = "queued",
    [JOB_DONE] = "done",
    [JOB_RUNNING] = "running",
    NULL,
};

typedef struct {
    int64_t v;
    Text method, build, token;
} RequestHeader;

typedef struct {
    int64_t v;
    Status status;
    Text error;
    int64_t retry_ms;
} ReplyHeader;

static const WireType wire_bool = {.kind = WIRE_BOOL, .size = sizeof(bool)};
static const WireType wire_int64_t = {.kind = WIRE_INT, .size = sizeof(int64_t)};
static const WireType wire_Text = {.kind = WIRE_TEXT, .size = sizeof(Text)};
static const WireType wire_Bytes = {.kind = WIRE_BYTES, .size = sizeof(Bytes)};
static const WireType wire_Status = {.kind = WIRE_ENUM, .size = sizeof(Status), .names = status_names};
static const WireType wire_JobState = {.kind = WIRE_ENUM, .size = sizeof(JobState), .names = job_state_names};
static const WireType wire_Nothing = {WIRE_STRUCT, sizeof(Nothing), .fields = (const WireField[]){{0}}};

/* These make wire_T, the description of a C type T. A member named with the wrong type does not compile. */
// clang-format off
#define MEMBER(Owner, Type, description, member, required) \
    {#member, _Generic(((Owner *)0)->member, Type: &description), offsetof(Owner, member), required}
#define OPTIONAL(Owner, Type, member) MEMBER(Owner, Type, wire_##Type, member, false)
#define REQUIRED(Owner, Type, member) MEMBER(Owner, Type, wire_##Type, member, true)
#define STRUCT(Type, ...) \
    const WireType wire_##Type = {WIRE_STRUCT, sizeof(Type), .fields = (const WireField[]){__VA_ARGS__, {0}}}
#define LIST(Type, Item) const WireType wire_##Type = {WIRE_LIST, sizeof(Type), .item = &wire_##Item}

static STRUCT(RequestHeader,
    REQUIRED(RequestHeader, int64_t, v),
    REQUIRED(RequestHeader, Text, method),
    OPTIONAL(RequestHeader, Text, build),
    OPTIONAL(RequestHeader, Text, token));

static STRUCT(ReplyHeader,
    REQUIRED(ReplyHeader, int64_t, v),
    REQUIRED(ReplyHeader, Status, status),
    OPTIONAL(ReplyHeader, Text, error),
    OPTIONAL(ReplyHeader, int64_t, retry_ms));
static LIST(TextList, Text);
static LIST(IntList, int64_t);
static LIST(BytesList, Bytes);

static STRUCT(Option,
    REQUIRED(Option, Text, name),
    OPTIONAL(Option, Text, value));
static LIST(OptionList, Option);

static STRUCT(InputFile,
    REQUIRED(InputFile, Text, name),
    OPTIONAL(InputFile, int64_t, size),
    OPTIONAL(InputFile, Bytes, chunks),
    OPTIONAL(InputFile, Bytes, data));
static LIST(InputFileList, InputFile);

static STRUCT(Blob,
    OPTIONAL(Blob, Text, name),
    OPTIONAL(Blob, Text, digest),
    OPTIONAL(Blob, int64_t, size),
    OPTIONAL(Blob, Bytes, data));
static LIST(BlobList, Blob);

static STRUCT(Diagnostic,
    OPTIONAL(Diagnostic, Text, severity),
    OPTIONAL(Diagnostic, Text, message),
    OPTIONAL(Diagnostic, Text, location));
static LIST(DiagnosticList, Diagnostic);

static STRUCT(TensorInfo,
    OPTIONAL(TensorInfo, Text, name),
    OPTIONAL(TensorInfo, Text, dtype),
    OPTIONAL(TensorInfo, bool, unranked),
    OPTIONAL(TensorInfo, IntList, shape));
static LIST(TensorInfoList, TensorInfo);

static STRUCT(SignatureInfo,
    OPTIONAL(SignatureInfo, Text, key),
    OPTIONAL(SignatureInfo, TensorInfoList, inputs),
    OPTIONAL(SignatureInfo, TensorInfoList, outputs));
static LIST(SignatureInfoList, SignatureInfo);

STRUCT(JobResult,
    OPTIONAL(JobResult, Status, outcome),
    OPTIONAL(JobResult, BlobList, files),
    OPTIONAL(JobResult, DiagnosticList, diagnostics),
    OPTIONAL(JobResult, SignatureInfoList, signatures),
    OPTIONAL(JobResult, TextList, missing_files),
    OPTIONAL(JobResult, Text, pipeline),
    OPTIONAL(JobResult, int64_t, microseconds));

static STRUCT(MissReason,
    OPTIONAL(MissReason, Text, nearest),
    OPTIONAL(MissReason, TextList, parts),
    OPTIONAL(MissReason, Text, message));

static STRUCT(Progress,
    OPTIONAL(Progress, int64_t, step),
    OPTIONAL(Progress, int64_t, index),
    OPTIONAL(Progress, int64_t, count),
    OPTIONAL(Progress, Text, pass));

static STRUCT(JobReply,
    OPTIONAL(JobReply, Text, job),
    OPTIONAL(JobReply, Text, model_hash),
    OPTIONAL(JobReply, JobState, state),
    OPTIONAL(JobReply, bool, hit),
    OPTIONAL(JobReply, Bytes, missing_chunks),
    OPTIONAL(JobReply, MissReason, miss),
    OPTIONAL(JobReply, Progress, progress),
    OPTIONAL(JobReply, JobResult, result),
    OPTIONAL(JobReply, bool, is_local));

static STRUCT(Source,
    REQUIRED(Source, Text, path),
    OPTIONAL(Source, IntList, checksums));
static LIST(SourceList, Source);

STRUCT(SubmitRequest,
    REQUIRED(SubmitRequest, InputFileList, files),
    OPTIONAL(SubmitRequest, OptionList, options),
    OPTIONAL(SubmitRequest, Text, label),
    OPTIONAL(SubmitRequest, Text, ticket),
    OPTIONAL(SubmitRequest, Text, client),
    OPTIONAL(SubmitRequest, bool, no_cache),
    OPTIONAL(SubmitRequest, bool, no_snapshots),
    OPTIONAL(SubmitRequest, bool, detach),
    OPTIONAL(SubmitRequest, bool, no_data),
    OPTIONAL(SubmitRequest, int64_t, wait_ms),
    OPTIONAL(SubmitRequest, SourceList, sources));

static STRUCT(Chunk,
    REQUIRED(Chunk, Bytes, digest),
    REQUIRED(Chunk, Bytes, data));
static LIST(ChunkList, Chunk);

static STRUCT(Extent,
    REQUIRED(Extent, Bytes, digest),
    OPTIONAL(Extent, int64_t, offset),
    OPTIONAL(Extent, int64_t, checksum));
static LIST(ExtentList, Extent);

static STRUCT(PutRequest,
    REQUIRED(PutRequest, ChunkList, chunks),
    OPTIONAL(PutRequest, Text, path),
    OPTIONAL(PutRequest, ExtentList, extents));

static STRUCT(WaitRequest,
    REQUIRED(WaitRequest, Text, job),
    OPTIONAL(WaitRequest, Text, ticket),
    OPTIONAL(WaitRequest, int64_t, wait_ms),
    OPTIONAL(WaitRequest, bool, watch),
    OPTIONAL(WaitRequest, int64_t, step),
    OPTIONAL(WaitRequest, bool, no_data));

static STRUCT(CancelRequest,
    REQUIRED(CancelRequest, Text, job),
    REQUIRED(CancelRequest, Text, ticket));

static STRUCT(ReadRequest,
    REQUIRED(ReadRequest, Text, digest),
    OPTIONAL(ReadRequest, int64_t, offset),
    OPTIONAL(ReadRequest, bool, in_place),
    OPTIONAL(ReadRequest, int64_t, skipped));

static STRUCT(ReadReply,
    OPTIONAL(ReadReply, Bytes, data),
    OPTIONAL(ReadReply, Text, path),
    OPTIONAL(ReadReply, ExtentList, extents));

static STRUCT(TraceRequest,
    REQUIRED(TraceRequest, Text, job));

static STRUCT(TraceRow,
    OPTIONAL(TraceRow, int64_t, index),
    OPTIONAL(TraceRow, Text, name),
    OPTIONAL(TraceRow, bool, changed),
    OPTIONAL(TraceRow, bool, failed),
    OPTIONAL(TraceRow, int64_t, ops),
    OPTIONAL(TraceRow, int64_t, microseconds));
static LIST(TraceRowList, TraceRow);

static STRUCT(TraceReply,
    OPTIONAL(TraceReply, Text, job),
    OPTIONAL(TraceReply, bool, snapshots),
    OPTIONAL(TraceReply, TraceRowList, passes));

static STRUCT(PassRequest,
    REQUIRED(PassRequest, Text, job),
    REQUIRED(PassRequest, Text, pass));

static STRUCT(PassReply,
    OPTIONAL(PassReply, Text, job),
    OPTIONAL(PassReply, Text, pass),
    OPTIONAL(PassReply, int64_t, index),
    OPTIONAL(PassReply, Blob, text));

static STRUCT(GraphRequest,
    REQUIRED(GraphRequest, Text, job),
    OPTIONAL(GraphRequest, Text, pass),
    OPTIONAL(GraphRequest, Text, format));

static STRUCT(NodeRequest,
    REQUIRED(NodeRequest, Text, job),
    REQUIRED(NodeRequest, Text, node));

static STRUCT(DumpRequest,
    REQUIRED(DumpRequest, Text, job),
    REQUIRED(DumpRequest, Text, pass),
    OPTIONAL(DumpRequest, Text, ticket),
    OPTIONAL(DumpRequest, int64_t, wait_ms));

static STRUCT(JobsRequest,
    OPTIONAL(JobsRequest, InputFileList, files),
    OPTIONAL(JobsRequest, Text, model_hash),
    OPTIONAL(JobsRequest, int64_t, limit));

STRUCT(JobRow,
    OPTIONAL(JobRow, Text, job),
    OPTIONAL(JobRow, Text, model_hash),
    OPTIONAL(JobRow, Text, label),
    OPTIONAL(JobRow, JobState, state),
    OPTIONAL(JobRow, Status, outcome),
    OPTIONAL(JobRow, OptionList, options),
    OPTIONAL(JobRow, int64_t, created),
    OPTIONAL(JobRow, int64_t, used),
    OPTIONAL(JobRow, int64_t, hits),
    OPTIONAL(JobRow, int64_t, microseconds),
    OPTIONAL(JobRow, int64_t, artifact_bytes),
    OPTIONAL(JobRow, MissReason, miss));
static LIST(JobRowList, JobRow);

static STRUCT(JobsReply,
    OPTIONAL(JobsReply, JobRowList, jobs),
    OPTIONAL(JobsReply, bool, more));

static STRUCT(PassRow,
    OPTIONAL(PassRow, Text, name),
    OPTIONAL(PassRow, Text, kind),
    OPTIONAL(PassRow, Text, summary),
    OPTIONAL(PassRow, Text, detail));
static LIST(PassRowList, PassRow);

static STRUCT(PassesReply,
    OPTIONAL(PassesReply, PassRowList, passes));

static STRUCT(OpRow,
    OPTIONAL(OpRow, Text, dialect),
    OPTIONAL(OpRow, Text, name),
    OPTIONAL(OpRow, Text, summary));
static LIST(OpRowList, OpRow);

static STRUCT(OpsReply,
    OPTIONAL(OpsReply, OpRowList, ops));

static STRUCT(PingReply,
    OPTIONAL(PingReply, Text, version),
    OPTIONAL(PingReply, Text, build),
    OPTIONAL(PingReply, int64_t, pid),
    OPTIONAL(PingReply, int64_t, max_message_size));

static STRUCT(StatsReply,
    OPTIONAL(StatsReply, Text, version),
    OPTIONAL(StatsReply, Text, build),
    OPTIONAL(StatsReply, Text, cache_dir),
    OPTIONAL(StatsReply, int64_t, pid),
    OPTIONAL(StatsReply, int64_t, uptime_seconds),
    OPTIONAL(StatsReply, int64_t, peak_memory_bytes),
    OPTIONAL(StatsReply, int64_t, workers),
    OPTIONAL(StatsReply, int64_t, running),
    OPTIONAL(StatsReply, int64_t, queued),
    OPTIONAL(StatsReply, int64_t, connections),
    OPTIONAL(StatsReply, int64_t, requests),
    OPTIONAL(StatsReply, int64_t, hits),
    OPTIONAL(StatsReply, int64_t, misses),
    OPTIONAL(StatsReply, int64_t, shared),
    OPTIONAL(StatsReply, int64_t, compiles),
    OPTIONAL(StatsReply, int64_t, failures),
    OPTIONAL(StatsReply, int64_t, evictions),
    OPTIONAL(StatsReply, int64_t, uploaded_bytes),
    OPTIONAL(StatsReply, int64_t, denied),
    OPTIONAL(StatsReply, int64_t, tier_up),
    OPTIONAL(StatsReply, int64_t, tier_pending),
    OPTIONAL(StatsReply, int64_t, tier_hits),
    OPTIONAL(StatsReply, int64_t, tier_misses),
    OPTIONAL(StatsReply, int64_t, tier_writes),
    OPTIONAL(StatsReply, int64_t, tier_errors),
    OPTIONAL(StatsReply, int64_t, jobs),
    OPTIONAL(StatsReply, int64_t, cache_bytes),
    OPTIONAL(StatsReply, int64_t, cache_limit),
    OPTIONAL(StatsReply, int64_t, server_pid),
    OPTIONAL(StatsReply, int64_t, restarts),
    OPTIONAL(StatsReply, int64_t, busy),
    OPTIONAL(StatsReply, int64_t, deadlines),
    OPTIONAL(StatsReply, int64_t, quarantined),
    OPTIONAL(StatsReply, int64_t, uncached),
    OPTIONAL(StatsReply, int64_t, damaged_jobs),
    OPTIONAL(StatsReply, int64_t, damaged_chunks),
    OPTIONAL(StatsReply, int64_t, damaged_databases));

STRUCT(JobManifest,
    OPTIONAL(JobManifest, int64_t, format),
    OPTIONAL(JobManifest, Text, job),
    OPTIONAL(JobManifest, Text, build),
    OPTIONAL(JobManifest, Text, pipeline),
    OPTIONAL(JobManifest, Text, options),
    OPTIONAL(JobManifest, bool, has_snapshots),
    OPTIONAL(JobManifest, JobRow, summary),
    OPTIONAL(JobManifest, SubmitRequest, request),
    OPTIONAL(JobManifest, JobResult, result),
    OPTIONAL(JobManifest, BytesList, chunk_lists),
    OPTIONAL(JobManifest, TraceRowList, passes),
    OPTIONAL(JobManifest, BytesList, frames));

static STRUCT(ExportRequest,
    OPTIONAL(ExportRequest, Text, job),
    OPTIONAL(ExportRequest, Text, after));

static STRUCT(ExportReply,
    OPTIONAL(ExportReply, Text, job),
    OPTIONAL(ExportReply, Bytes, manifest));

static STRUCT(ChunkRequest,
    REQUIRED(ChunkRequest, Bytes, digest));

static STRUCT(ImportRequest,
    REQUIRED(ImportRequest, Bytes, manifest),
    OPTIONAL(ImportRequest, bool, is_complete));

static STRUCT(ImportReply,
    OPTIONAL(ImportReply, Bytes, missing_chunks),
    OPTIONAL(ImportReply, bool, is_of_other_build));

static STRUCT(GcRequest,
    OPTIONAL(GcRequest, int64_t, max_bytes),
    OPTIONAL(GcRequest, bool, all));

static STRUCT(GcReply,
    OPTIONAL(GcReply, int64_t, removed_jobs),
    OPTIONAL(GcReply, int64_t, freed_bytes),
    OPTIONAL(GcReply, int64_t, cache_bytes));

static STRUCT(VerifyReply,
    OPTIONAL(VerifyReply, int64_t, jobs),
    OPTIONAL(VerifyReply, int64_t, chunks),
    OPTIONAL(VerifyReply, int64_t, checked_bytes),
    OPTIONAL(VerifyReply, int64_t, damaged_jobs),
    OPTIONAL(VerifyReply, int64_t, damaged_chunks),
    OPTIONAL(VerifyReply, int64_t, damaged_databases));
// clang-format on

#define X(id, name, Request, Reply) [METHOD_##id] = {#name, &wire_##Request, &wire_##Reply},
const MethodInfo methods[METHOD_COUNT] = {METHOD_LIST(X)};
#undef X

void request_encode(HeapBuffer *out, Method method, const char *build, const void *body)
{
    request_encode_with_token(out, method, build, NULL, body);
}

void request_encode_with_token(HeapBuffer *out, Method method, const char *build, Text token,
                               const void *body)
{
    RequestHeader header = {PROTOCOL_VERSION, methods[method].name, build, token};
    wire_write(out, &wire_RequestHeader, &header, methods[method].request, body);
}

void reply_encode(HeapBuffer *out, Method method, const void *body)
{
    ReplyHeader header = {.v = PROTOCOL_VERSION, .status = STATUS_OK};
    wire_write(out, &wire_ReplyHeader, &header, methods[method].reply, body);
}

void reply_encode_error(HeapBuffer *out, const Error *error)
{
    reply_encode_refusal(out, error, 0);
}

int reply_retry_time(WireMessage *message)
{
    ReplyHeader header;
    Error ignored;
    if (!message || wire_read(message, &wire_ReplyHeader, &header, &ignored) || header.retry_ms < 0)
        return 0;
    return header.retry_ms < MAX_WAIT_MS ? (int)header.retry_ms : MAX_WAIT_MS;
}

void reply_encode_refusal(HeapBuffer *out, const Error *error, int retry_ms)
{
    ReplyHeader header = {PROTOCOL_VERSION, error->status, error->message, retry_ms};
    wire_write(out, &wire_ReplyHeader, &header, NULL, NULL);
}

Status request_decode(Bytes input, Request *request, WireMessage **message, Error *error)
{
    RequestHeader header;
    if (wire_parse(input, message, error) || wire_read(*message, &wire_RequestHeader, &header, error))
        return error->status;
    if (header.v != PROTOCOL_VERSION)
        return error_set(error, STATUS_BAD_VERSION,
                         "the client speaks protocol %" PRId64
                         " and this daemon protocol %d; upgrade the older",
                         header.v, PROTOCOL_VERSION);
    for (Method method = 0; method < METHOD_COUNT; method++) {
        if (strcmp(header.method, methods[method].name) == 0) {
            request->method = method;
            request->build = header.build;
            request->token = header.token;
            return wire_read(*message, methods[method].request, &request->body, error);
        }
    }
    return error_set(error, STATUS_BAD_REQUEST, "unknown method '%.100s'; this is smeltd " SMELT_VERSION,
                     header.method);
}

Status reply_decode(Bytes input, Method method, void *body, WireMessage **message, Error *error)
{
    ReplyHeader header;
    Error cause;
    if (wire_parse(input, message, &cause) || wire_read(*message, &wire_ReplyHeader, &header, &cause) ||
        (!header.status && body && wire_read(*message, methods[method].reply, body, &cause)))
        return error_set(error, STATUS_INTERNAL, "cannot read the daemon's reply: %s", cause.message);
    return header.status ? error_set(error, header.status, "%s", header.error) : STATUS_OK;
}
