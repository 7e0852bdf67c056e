/* A job's state and diagnostics in the form that users see. docs/cli.md describes the report. */
#include "client/lib/job.h"

#include <string.h>

#define COMMAND_START "\n  smelt ir "
#define JOB_MARK "<job>"

/* The path that a mark such as <model> or <rules> at the start of the text stands for, or NULL. */
static const char *marked_path(const SmeltJob *job, const char *text, size_t *mark_size)
{
    size_t name_size = strcspn(text + 1, "<>\n");
    *mark_size = name_size + 2;
    if (*text != '<' || text[name_size + 1] != '>')
        return NULL;
    if (strncmp(text, MODEL_FILE_NAME, *mark_size) == 0)
        return job->model_path;
    for (size_t i = 0; i < job->inputs.count; i++) {
        const Input *input = &job->inputs.items[i];
        if (*input->name == '@' && strlen(input->name + 1) == name_size &&
            strncmp(input->name + 1, text + 1, name_size) == 0)
            return input->path;
    }
    return NULL;
}

static void append_for_shell(HeapBuffer *out, const char *word)
{
    heap_printf(out, "'");
    for (; *word; word++)
        heap_printf(out, *word == '\'' ? "%c\\''" : "%c", *word);
    heap_printf(out, "'");
}

/* Appends up to `end`, with paths for marks. */
static void append_marked(HeapBuffer *out, const SmeltJob *job, const char *text, const char *end,
                          bool quotes)
{
    for (const char *mark; (mark = memchr(text, '<', (size_t)(end - text)));) {
        size_t size;
        const char *path = marked_path(job, mark, &size);
        heap_append(out, text, (size_t)(mark - text));
        if (path && quotes)
            append_for_shell(out, path);
        else
            heap_printf(out, "%s", path ? path : "<");
        text = mark + (path ? size : 1);
    }
    heap_append(out, text, (size_t)(end - text));
}

/* The daemon never learns where files lie. Later lines quote source text and are left alone, but for the
 * command that reproduces a failure, whose marks stand before and after its quoted pipeline. */
static void append_with_path(HeapBuffer *out, const SmeltJob *job, const char *text)
{
    const char *rest = strchrnul(text, '\n');
    append_marked(out, job, text, rest, false);
    if (strncmp(rest, COMMAND_START JOB_MARK, strlen(COMMAND_START JOB_MARK)) != 0) {
        heap_printf(out, "%s", rest);
        return;
    }
    rest += strlen(COMMAND_START JOB_MARK);
    const char *quote = strrchr(rest, '\''), *flags = quote ? quote : rest;
    heap_printf(out, COMMAND_START "%.12s%.*s", job->key.text, (int)(flags - rest), rest);
    append_marked(out, job, flags, flags + strlen(flags), true);
}

Status job_outcome(const SmeltJob *job)
{
    const JobResult *result = &job_reply(job)->result;
    if (!result->outcome)
        return STATUS_OK;
    HeapBuffer message = {0};
    for (size_t i = 0; i < result->diagnostics.count; i++) {
        const Diagnostic *diagnostic = &result->diagnostics.items[i];
        if (strcmp(diagnostic->severity, "error") != 0)
            continue;
        heap_printf(&message, "%s", message.size ? "\n" : "");
        append_with_path(&message, job, diagnostic->location);
        heap_printf(&message, "%s", *diagnostic->location ? ": " : "");
        append_with_path(&message, job, diagnostic->message);
    }
    failure(result->outcome, "%s", message.size ? heap_text(&message) : status_names[result->outcome]);
    heap_free(&message);
    return result->outcome;
}

static json_t *text_with_path(const SmeltJob *job, const char *text)
{
    HeapBuffer buffer = {0};
    append_with_path(&buffer, job, text);
    json_t *value = buffer.failed ? NULL : value_from_text(heap_text(&buffer));
    heap_free(&buffer);
    return value;
}

/* An array that lost an item for want of memory becomes NULL, which in turn fails whatever holds it. */
static void append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

static json_t *describe_diagnostics(const SmeltJob *job, DiagnosticList list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        append(&array, json_pack("{ss so so}", "severity", list.items[i].severity, "message",
                                 text_with_path(job, list.items[i].message), "location",
                                 text_with_path(job, list.items[i].location)));
    return array;
}

static json_t *describe_tensors(TensorInfoList list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++) {
        const TensorInfo *tensor = &list.items[i];
        json_t *shape = tensor->unranked ? json_null() : json_array();
        for (size_t axis = 0; !tensor->unranked && axis < tensor->shape.count; axis++)
            append(&shape, json_integer(tensor->shape.items[axis]));
        append(&array, json_pack("{ss ss so}", "name", tensor->name, "dtype", tensor->dtype, "shape", shape));
    }
    return array;
}

static json_t *describe_signatures(SignatureInfoList list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        append(&array, json_pack("{ss so so}", "key", list.items[i].key, "inputs",
                                 describe_tensors(list.items[i].inputs), "outputs",
                                 describe_tensors(list.items[i].outputs)));
    return array;
}

static json_t *describe_files(BlobList list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        append(&array, json_pack("{ss ss sI}", "name", list.items[i].name, "digest", list.items[i].digest,
                                 "bytes", (json_int_t)list.items[i].size));
    return array;
}

static json_t *describe_artifact(BlobList files)
{
    if (files.count == 0)
        return json_null();
    return json_pack("{ss sI}", "digest", files.items[0].digest, "bytes", (json_int_t)files.items[0].size);
}

static SmeltStatus status_of(const SmeltJob *job)
{
    if (job->sticky.status)
        return public_status(job->sticky.status);
    if (job->ended)
        return public_status(job_reply(job)->result.outcome);
    return job->cancelled ? SMELT_CANCELLED : SMELT_PENDING;
}

const SmeltValue *smelt_job_report(SmeltJob *job)
{
    if (!job)
        return NULL;
    bool known = *job->key.text;
    JobResult result = job->ended && !job->sticky.status ? job_reply(job)->result : (JobResult){0};
    SignatureInfo first = result.signatures.count ? result.signatures.items[0] : (SignatureInfo){0};
    /* clang-format off */
    json_t *report = json_pack("{ss? ss ss ss? so so so so so so ss? ss?}",
        "job",         known ? job->key.text : NULL,
        "status",      smelt_status_name(status_of(job)),
        "cache",       known && !job->missed ? "hit" : "miss",
        "model_hash",  job_reply(job)->model_hash,
        "artifact",    describe_artifact(result.files),
        "inputs",      describe_tensors(first.inputs),
        "outputs",     describe_tensors(first.outputs),
        "diagnostics", describe_diagnostics(job, result.diagnostics),
        "files",       describe_files(result.files),
        "signatures",  describe_signatures(result.signatures),
        "pipeline",    result.pipeline,
        "miss_reason", job->miss_reason);
    /* clang-format on */
    json_decref(job->report);
    job->report = report;
    return (const SmeltValue *)report;
}
