/* The host's callbacks, as passes take them. */
#include "compiler/ir/services.h"

#include "compiler/driver/pipeline_edits.h"
#include "compiler/driver/plugins.h"
#include "compiler/passes/passes.h"

typedef struct {
    Job *job;
    const char *name;
    Text whole; /* if the host cannot read parts */
} Attachment;

static bool read_part(void *user, uint64_t offset, void *data, size_t size)
{
    const Attachment *attachment = user;
    Job *job = attachment->job;
    if (!size || !keep_going(&job->context))
        return !failed(&job->context);
    if (attachment->whole.data)
        memcpy(data, attachment->whole.data + offset, size);
    else if (!job->host->read_input_part(job->host->user, attachment->name, offset, data, size))
        report_failure(job->context.diagnostics, FAILURE_HOST, attachment->name,
                       "this input could not be read");
    return !failed(&job->context);
}

static bool open_attachment(void *user, const char *option, ByteSource *source)
{
    Job *job = user;
    Attachment *attachment = NEW(&job->arena, Attachment);
    *attachment = (Attachment){.job = job, .name = string_format(&job->arena, "@%s", option)};
    if (!job_has_input(job, attachment->name))
        return false;
    bool in_parts = job->host->input_size && job->host->read_input_part;
    if (!in_parts)
        job_source(job).read(job, attachment->name, &attachment->whole);
    *source = (ByteSource){in_parts ? job->host->input_size(job->host->user, attachment->name)
                                    : attachment->whole.size,
                           read_part, attachment};
    return true;
}

static void run_parallel(void *user, int count, void (*task)(void *data, int index), void *data)
{
    const DriverHost *host = ((Job *)user)->host;
    host->run_parallel(host->user, count, task, data);
}

static void report_work(void *user, const Pass *pass, int64_t done, int64_t total)
{
    Job *job = user;
    if (job->host->report_progress)
        job->host->report_progress(
            job->host->user, (int)pipeline_find(&job->pipeline, pass) + 1, (int)job->pipeline.count + 2,
            string_format(&job->arena, "%s %lld/%lld", pass->name, (long long)done, (long long)total));
}

/* These act only through the pipeline, or after it. */
static bool leaves_import_alone(Text line)
{
    static const char *const names[] = {
        "target=",  "name=",         "weights=",      "check-each=", "quantize=", "calibration-method=",
        "io-type=", "integer-only=", "layer-errors=", "keep-float=", "layout=",   "tuning-probes="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(line, names[i]))
            return true;
    return false;
}

/* NULL if the pass runs twice, and so its place is not known. What fix-input-sizes does shows in the types of
 * the inputs, which the details must have; leaving it out lets the targets share their results. */
static const char *memo_key(Job *job, const Pass *pass, const char *details)
{
    size_t place = pipeline_find(&job->pipeline, pass);
    Pipeline earlier = {0};
    for (size_t i = 0; i < job->pipeline.count; i++) {
        if (i > place && job->pipeline.items[i].pass == pass)
            return NULL;
        if (i <= place && job->pipeline.items[i].pass != &fix_input_sizes_pass)
            PUSH(&job->arena, earlier, job->pipeline.items[i]);
    }
    Buffer key = {.arena = &job->arena};
    buffer_format(&key, "%s\n%s\n%s", pipeline_print(&job->context, &earlier, 0), details, plugin_options());
    Text rest = text_of(job->options.canonical), line;
    while (text_split(&rest, '\n', &line))
        if (!leaves_import_alone(line))
            buffer_format(&key, "%.*s\n", TEXT_ARGUMENTS(line));
    return key.data;
}

static bool recall(void *user, const Pass *pass, const char *details, Text *result)
{
    Job *job = user;
    const char *key = job->host->recall ? memo_key(job, pass, details) : NULL;
    const uint8_t *data = NULL;
    bool is_known = key && job->host->recall(job->host->user, key, &data, &result->size);
    result->data = (const char *)data;
    return is_known;
}

static void remember(void *user, const Pass *pass, const char *details, Text result)
{
    Job *job = user;
    const char *key = job->host->remember ? memo_key(job, pass, details) : NULL;
    if (key)
        job->host->remember(job->host->user, key, result.data, result.size);
}

const Services *job_services(Job *job)
{
    Services services = {.user = job,
                         .open_attachment = open_attachment,
                         .thread_count = job->host->run_parallel ? job->host->thread_count : 1,
                         .run_parallel = run_parallel,
                         .report_work = report_work,
                         .recall = recall,
                         .remember = remember};
    return arena_copy(&job->arena, &services, sizeof services);
}
