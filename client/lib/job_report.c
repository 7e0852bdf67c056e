/* A job's state and diagnostics in the form that users see. docs/cli.md describes the report. */
#include "client/lib/job.h"

#include <string.h>

/* The daemon never learns where the model lies. Later lines quote source text and are left alone. */
static void append_with_path(HeapBuffer *out, const SmeltJob *job, const char *text)
{
    const char *line_end = strchrnul(text, '\n');
    const char *mark;
    while (job->model_path && (mark = strstr(text, MODEL_FILE_NAME)) && mark < line_end) {
        heap_append(out, text, (size_t)(mark - text));
        heap_printf(out, "%s", job->model_path);
        text = mark + strlen(MODEL_FILE_NAME);
    }
    heap_printf(out, "%s", text);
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
