#include "server/report/report.h"

#include <inttypes.h>
#include <limits.h>
#include <nettle/base64.h>

#define ZLIB_CONST
#include <zlib.h>

/* What comes before the data and after it; Embed.cmake makes them. */
extern const unsigned char report_page_start[], report_page_end[];

enum { GZIP_WINDOW_BITS = 15 + 16, ZLIB_MEMORY_LEVEL = 8, ZLIB_LEVEL = 2, PIECE_SIZE = 64 * 1024 };

static bool append_gzipped(HeapBuffer *out, Bytes data)
{
    z_stream stream = {.next_in = data.data, .avail_in = (uInt)data.size};
    if (data.size > UINT_MAX || deflateInit2(&stream, ZLIB_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS,
                                             ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        return false;
    int result = Z_OK;
    while (result == Z_OK && (stream.next_out = heap_extend(out, PIECE_SIZE))) {
        stream.avail_out = PIECE_SIZE;
        result = deflate(&stream, Z_FINISH);
        heap_truncate(out, out->size - stream.avail_out);
    }
    deflateEnd(&stream);
    return result == Z_STREAM_END;
}

void report_add_part(HeapBuffer *out, const char *kind, int64_t index, Bytes data)
{
    HeapBuffer packed = {0};
    out->failed |= !append_gzipped(&packed, data);
    heap_printf(out, "<script type=\"text/plain\" id=\"part-%s-%" PRId64 "\">", kind, index);
    char *digits = heap_extend(out, BASE64_ENCODE_RAW_LENGTH(packed.size));
    if (digits)
        base64_encode_raw(digits, packed.size, packed.data);
    heap_printf(out, "</script>\n");
    heap_free(&packed);
}

/* Bytes that are not UTF-8 may stay: the page's decoder replaces them. */
static void add_text(HeapBuffer *json, const char *key, const char *text)
{
    heap_printf(json, "\"%s\":\"", key);
    for (const unsigned char *c = (const unsigned char *)text; c && *c; c++)
        heap_printf(json, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    heap_printf(json, "\"");
}

static void describe_passes(HeapBuffer *json, TraceRowList passes)
{
    heap_printf(json, ",\"passes\":[");
    for (size_t i = 0; i < passes.count; i++) {
        const TraceRow *row = &passes.items[i];
        heap_printf(json,
                    "%s{\"index\":%" PRId64 ",\"ops\":%" PRId64 ",\"microseconds\":%" PRId64
                    ",\"changed\":%s,\"failed\":%s,",
                    i ? "," : "", row->index, row->ops, row->microseconds, row->changed ? "true" : "false",
                    row->failed ? "true" : "false");
        add_text(json, "name", row->name);
        heap_printf(json, "}");
    }
    heap_printf(json, "]");
}

static void describe_diagnostics(HeapBuffer *json, DiagnosticList diagnostics)
{
    heap_printf(json, ",\"diagnostics\":[");
    for (size_t i = 0; i < diagnostics.count; i++) {
        heap_printf(json, "%s{", i ? "," : "");
        add_text(json, "severity", diagnostics.items[i].severity);
        heap_printf(json, ",");
        add_text(json, "location", diagnostics.items[i].location);
        heap_printf(json, ",");
        add_text(json, "message", diagnostics.items[i].message);
        heap_printf(json, "}");
    }
    heap_printf(json, "]");
}

static void describe_options(HeapBuffer *json, OptionList options)
{
    heap_printf(json, ",\"options\":[");
    for (size_t i = 0; i < options.count; i++) {
        heap_printf(json, "%s{", i ? "," : "");
        add_text(json, "name", options.items[i].name);
        heap_printf(json, ",");
        add_text(json, "value", options.items[i].value);
        heap_printf(json, "}");
    }
    heap_printf(json, "]");
}

void report_begin(HeapBuffer *out, const StoredJob *job, TraceRowList passes)
{
    HeapBuffer json = {0};
    int64_t bytes = 0;
    for (size_t i = 0; i < job->result.files.count; i++)
        bytes += job->result.files.items[i].size;
    heap_printf(&json, "{\"bytes\":%" PRId64 ",\"microseconds\":%" PRId64 ",\"snapshots\":%s,", bytes,
                job->result.microseconds, job->has_snapshots ? "true" : "false");
    add_text(&json, "job", job->key.text);
    heap_printf(&json, ",");
    add_text(&json, "label", job->summary.label);
    heap_printf(&json, ",");
    add_text(&json, "status", status_names[job->result.outcome]);
    describe_options(&json, job->request.options);
    describe_passes(&json, passes);
    describe_diagnostics(&json, job->result.diagnostics);
    heap_printf(&json, "}");

    heap_printf(out, "%s", (const char *)report_page_start);
    report_add_part(out, "job", 0, heap_bytes(&json));
    out->failed |= json.failed;
    heap_free(&json);
}

void report_end(HeapBuffer *out)
{
    heap_printf(out, "%s", (const char *)report_page_end);
}
