#include "compiler/driver/job.h"
#include "compiler/driver/recognize.h"

bool job_has_input(const Job *job, const char *name)
{
    for (size_t i = 0; i < job->request->input_count; i++)
        if (string_equal(job->request->inputs[i], name))
            return true;
    return false;
}

static bool read_input(void *user, const char *name, Text *bytes)
{
    Job *job = user;
    Context *context = &job->context;
    const Text *known = map_get(&job->inputs, text_of(name));
    *bytes = known ? *known : text_of("");
    if (known || failed(context))
        return !failed(context);

    if (!job_has_input(job, name))
        return report_error(context->diagnostics, name, "this file of the model is missing");
    name = text_to_string(&job->arena, text_of(name));
    const uint8_t *data = NULL;
    size_t size = 0;
    if (!job->host->read_input(job->host->user, name, &data, &size))
        return report_failure(context->diagnostics, FAILURE_HOST, name, "this input could not be read");
    if (size)
        *bytes = (Text){(const char *)data, size};
    if (string_equal(name, MODEL_FILE) || text_ends_with(text_of(name), ".pbtxt"))
        *bytes = decode_utf16(&job->arena, *bytes);
    *map_slot(&job->arena, &job->inputs, text_of(name)) = arena_copy(&job->arena, bytes, sizeof *bytes);
    return check_not_placeholder(context, name, *bytes);
}

static void request_file(void *user, const char *name)
{
    Job *job = user;
    PUSH(&job->arena, job->missing_files, text_to_string(&job->arena, text_of(name)));
    report_failure(job->context.diagnostics, FAILURE_FILES, name,
                   "the model refers to this file, which is missing from its folder");
}

ModelSource job_source(Job *job)
{
    ModelSource source = job->options.source;
    VECTOR(const char *) files = {0};
    for (size_t i = 0; i < job->request->input_count; i++)
        if (job->request->inputs[i][0] != '@')
            PUSH(&job->arena, files, job->request->inputs[i]);
    source.files = (Names){files.items, files.count};
    source.read = read_input;
    source.request = request_file;
    source.user = job;
    return source;
}

static bool write_output(void *user, const char *name, const void *data, size_t size)
{
    Job *job = user;
    if (!keep_going(&job->context))
        return false;
    return job->host->write_output(job->host->user, name, data, size) ||
           report_failure(job->context.diagnostics, FAILURE_HOST, NULL, "the artifact could not be stored");
}

ArtifactSink job_sink(Job *job)
{
    return (ArtifactSink){write_output, job, job->options.name, job->options.weights};
}
