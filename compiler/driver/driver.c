#include <stdlib.h>

#include "compiler/driver/job.h"
#include "compiler/driver/plugins.h"

static const DriverDiagnostic no_memory = {"error", "the job needs more memory than the daemon can give it",
                                           ""};
static const DriverResult out_of_memory = {.status = DRIVER_OUT_OF_MEMORY,
                                           .diagnostics = &no_memory,
                                           .diagnostic_count = 1,
                                           .pipeline = "",
                                           .options = ""};

static void describe_outcome(Job *job)
{
    static const DriverStatus statuses[] = {
        [FAILURE_NONE] = DRIVER_OK,
        [FAILURE_MODEL] = DRIVER_REJECTED,
        [FAILURE_OPTION] = DRIVER_BAD_OPTION,
        [FAILURE_FILES] = DRIVER_NEEDS_FILES,
        [FAILURE_CANCELLED] = DRIVER_CANCELLED,
        [FAILURE_HOST] = DRIVER_HOST_FAILED,
        [FAILURE_INTERNAL] = DRIVER_INTERNAL,
    };
    static const char *const severities[] = {
        [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning", [SEVERITY_REMARK] = "remark"};
    const Diagnostics *diagnostics = job->context.diagnostics;
    size_t count = diagnostics->list.count;
    DriverDiagnostic *described = NEW_ARRAY(&job->arena, DriverDiagnostic, count);
    /* An error is the last to be reported, and the first that its reader wants. */
    size_t shift = diagnostics->failure != FAILURE_NONE;
    for (size_t i = 0; i < count; i++) {
        const Diagnostic *diagnostic = &diagnostics->list.items[i];
        described[(i + shift) % count] =
            (DriverDiagnostic){severities[diagnostic->severity], diagnostic->message, diagnostic->location};
    }
    DriverResult *result = &job->result;
    result->status = statuses[diagnostics->failure];
    result->diagnostics = described;
    result->diagnostic_count = count;
    result->missing_files = job->missing_files.items;
    result->missing_file_count = job->missing_files.count;
    result->options = string_format(&job->arena, "%s%s", job->options.canonical ? job->options.canonical : "",
                                    plugin_options());
}

static void plan(Job *job)
{
    const char *asked = job->options.pipeline;
    if (asked && pipeline_parse(&job->context, "--pipeline", asked, &job->pipeline))
        job->result.pipeline = pipeline_print(&job->context, &job->pipeline, 0);
    else if (!asked)
        job->result.pipeline = "default";
}

static void compile(Job *job)
{
    job->context.is_cancelled = job->host->is_cancelled;
    job->context.user = job->host->user;
    job->context.services = job_services(job);
    job_run(job);
    job->result.pipeline = pipeline_print(&job->context, &job->pipeline, 0);
}

/* Apart from its caller, so that no variable lives across the jump. */
static bool work_within_budget(Job *job, void (*work)(Job *job))
{
    if (setjmp(job->arena.escape))
        return false;
    context_init(&job->context, &job->arena, all_dialects, dialect_count);
    job->result.pipeline = "";
    if (options_parse(&job->context, job->request->options, job->request->option_count, &job->options))
        work(job);
    describe_outcome(job);
    return true;
}

static const DriverResult *run(const DriverRequest *request, const DriverHost *host, void (*work)(Job *job))
{
    Job *job = calloc(1, sizeof *job);
    if (!job)
        return &out_of_memory;
    job->request = request;
    job->host = host;
    job->arena.budget = request->memory_budget;
    if (work_within_budget(job, work))
        return &job->result;
    driver_result_free(&job->result);
    return &out_of_memory;
}

const DriverResult *driver_plan(const DriverOption *options, size_t option_count)
{
    return run(&(DriverRequest){.options = options, .option_count = option_count}, NULL, plan);
}

const DriverResult *driver_compile(const DriverRequest *request, const DriverHost *host)
{
    return run(request, host, compile);
}

void driver_result_free(const DriverResult *result)
{
    if (!result || result == &out_of_memory)
        return;
    Job *job = (Job *)result;
    arena_free(&job->arena);
    free(job);
}
