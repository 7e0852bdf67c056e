#include "server/run.h"

#include "server/job_services.h"
#include "server/limits.h"
#include "server/log.h"
#include "server/quarantine.h"
#include "server/recorder.h"
#include "server/scheduling.h"
#include "server/translate.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The state behind the compiler's callbacks. */
typedef struct {
    JobServices services; /* first, as its callbacks share the user pointer */
    Run *run;
    Mapping *inputs; /* one for each file of the request, read when first asked for */
    size_t input_bytes;
    Error input_error;
    Recorder recorder;
} Host;

static Status load_input(Host *host, const InputFile *file, Mapping *input)
{
    Error *error = &host->input_error;
    host->input_bytes += (size_t)file->size;
    Status status = host->input_bytes > host->run->allowance
                        ? STATUS_OUT_OF_MEMORY
                        : store_map_input(host->run->store, file, input, error);
    if (status == STATUS_OUT_OF_MEMORY)
        return error_set(error, status, "the daemon has no memory for '%s', which has %" PRId64 " bytes",
                         file->name, file->size);
    return status;
}

static bool are_inputs_intact(const Host *host)
{
    for (size_t i = 0; host->inputs && i < host->run->spec->request.files.count; i++)
        if (!mapping_is_intact(&host->inputs[i]))
            return false;
    return true;
}

static bool read_input(void *user, const char *name, const uint8_t **data, size_t *size)
{
    Host *host = user;
    InputFileList files = host->run->spec->request.files;
    size_t i = 0;
    while (i < files.count && strcmp(files.items[i].name, name) != 0)
        i++;
    if (i == files.count || host->input_error.status ||
        (!host->inputs[i].data && load_input(host, &files.items[i], &host->inputs[i])))
        return false;
    *data = host->inputs[i].data;
    *size = (size_t)files.items[i].size;
    return true;
}

static bool write_output(void *user, const char *name, const void *data, size_t size)
{
    return recorder_write(&((Host *)user)->recorder, name, data, size);
}

static bool record_snapshot(void *user, const DriverSnapshot *snapshot)
{
    TraceRow row = {snapshot->index,  snapshot->pass, snapshot->changed,
                    snapshot->failed, snapshot->ops,  snapshot->microseconds};
    Bytes text = {(const uint8_t *)snapshot->text, snapshot->text ? snapshot->text_size : 0};
    return recorder_add_snapshot(&((Host *)user)->recorder, &row, text);
}

static void report_progress(void *user, int index, int count, const char *pass)
{
    Run *run = ((Host *)user)->run;
    uv_mutex_lock(&run->lock);
    run->progress.step++;
    run->progress.index = index;
    run->progress.count = count;
    snprintf(run->progress.pass, sizeof run->progress.pass, "%s", pass);
    uv_mutex_unlock(&run->lock);
    quarantine_watch_pass(run->progress.pass);
    if (run->is_watched)
        uv_async_send(run->on_progress);
}

RunProgress run_progress(Run *run)
{
    uv_mutex_lock(&run->lock);
    RunProgress progress = run->progress;
    uv_mutex_unlock(&run->lock);
    return progress;
}

static bool is_cancelled(void *user)
{
    return ((Host *)user)->run->is_cancelled;
}

size_t model_size(InputFileList files)
{
    size_t size = 0;
    for (size_t i = 0; i < files.count; i++)
        size += *files.items[i].name == '@' ? 0 : (size_t)files.items[i].size;
    return size;
}

/* What the model leaves of the allowance. */
static size_t compiler_budget(const Run *run)
{
    size_t model = model_size(run->spec->request.files);
    return MIN(model < run->allowance ? run->allowance - model : 1, run->memory_size / 4 * 3);
}

/* NULL if memory ran out before the compiler was called. */
static const DriverResult *compile(Host *host)
{
    const JobSpec *spec = host->run->spec;
    InputFileList files = spec->request.files;
    const char **names = calloc(files.count, sizeof *names);
    DriverOption *options = translate_options(spec->request.options);
    host->inputs = calloc(files.count, sizeof *host->inputs);
    const DriverResult *result = NULL;
    if (names && options && host->inputs) {
        for (size_t i = 0; i < files.count; i++)
            names[i] = files.items[i].name;
        DriverRequest request = {.inputs = names,
                                 .input_count = files.count,
                                 .options = options,
                                 .option_count = spec->request.options.count,
                                 .snapshots = host->run->snapshots,
                                 .memory_budget = compiler_budget(host->run),
                                 .dump = spec->is_dump,
                                 .dump_index = (int)spec->dump_index};
        DriverHost callbacks = {.user = host,
                                .read_input = read_input,
                                .write_output = write_output,
                                .record_snapshot = record_snapshot,
                                .report_progress = report_progress,
                                .is_cancelled = is_cancelled};
        job_services_add(&host->services, host->run, &host->input_error, &callbacks);
        host->run->is_compiling = true;
        result = driver_compile(&request, &callbacks);
        host->run->is_compiling = false;
        job_services_free(&host->services);
    }
    free(options);
    free(names);
    return result;
}

JobRow run_summary(const Run *run)
{
    const JobSpec *spec = run->spec;
    return (JobRow){.job = spec->key.job.text,
                    .model_hash = key_part(&spec->key, KEY_MODEL),
                    .label = spec->request.label,
                    .state = run->has_started ? JOB_RUNNING : JOB_QUEUED,
                    .options = spec->request.options,
                    .created = run->created,
                    .used = run->created,
                    .miss = miss_reason(&spec->miss)};
}

static Status copy_result(Run *run, const JobResult *result)
{
    stored_free(&run->result_owner);
    return stored_copy(&run->result_owner, &wire_JobResult, result, &run->result, &run->error);
}

/* The result then points into `storage`, which starts zeroed. */
static bool add_diagnostic(JobResult *result, Diagnostic diagnostic, HeapBuffer *storage)
{
    heap_append(storage, result->diagnostics.items, result->diagnostics.count * sizeof diagnostic);
    heap_append(storage, &diagnostic, sizeof diagnostic);
    if (!storage->failed)
        result->diagnostics =
            (DiagnosticList){(const Diagnostic *)storage->data, result->diagnostics.count + 1};
    return !storage->failed;
}

/* For a job whose commit failed with run->error. */
static void answer_uncached(Run *run, JobRecord record)
{
    HeapBuffer warning = {0}, diagnostics = {0};
    JobResult result = *record.result;
    log_event(LOG_WARNING, "job_uncached", LOG_TEXT("job", run->spec->key.job.text),
              LOG_TEXT("error", run->error.message));
    heap_printf(&warning, "the job was not cached, as %s; free some space on that disk", run->error.message);
    record.result = &result;
    run->is_uncached = true;
    run->error.status = STATUS_OK;
    if (warning.failed ||
        !add_diagnostic(&result, (Diagnostic){"warning", heap_text(&warning), ""}, &diagnostics))
        error_no_memory(&run->error);
    else if (!copy_result(run, &result))
        store_keep_in_memory(run->store, &record, &run->error);
    heap_free(&warning);
    heap_free(&diagnostics);
}

static void commit(Run *run, const JobResult *result, JobRecord record)
{
    const JobSpec *spec = run->spec;
    JobRow summary = run_summary(run);
    summary.state = JOB_DONE;
    summary.outcome = result->outcome;
    summary.microseconds = result->microseconds;
    for (size_t i = 0; i < result->files.count; i++)
        summary.artifact_bytes += result->files.items[i].size;
    record.result = result;
    record.key = &spec->key;
    record.request = &spec->request;
    record.summary = &summary;
    record.listed = !spec->is_dump && result->outcome != STATUS_NEEDS_FILES;
    record.has_snapshots = run->snapshots;
    if (!copy_result(run, result) && store_commit_job(run->store, &record, &run->error) == STATUS_STORAGE)
        answer_uncached(run, record);
}

/* Records a job that failed for a reason of the daemon's own. */
static void commit_mishap(Run *run, const Error *cause, JobRecord record)
{
    Diagnostic diagnostic = {"error", cause->message, ""};
    commit(run, &(JobResult){.outcome = cause->status, .diagnostics = {&diagnostic, 1}}, record);
}

/* The compiler does not know why it was stopped, or where its budget came from. */
static void commit_compiled(Run *run, JobResult *result, JobRecord record)
{
    char text[160];
    HeapBuffer diagnostics = {0};
    if (result->outcome == STATUS_CANCELLED && run->is_overdue) {
        snprintf(text, sizeof text,
                 "the job ran past its deadline of %" PRId64 " s; raise smeltd's --job-timeout",
                 run->timeout_seconds);
        result->outcome = STATUS_DEADLINE;
        result->diagnostics.count = 0;
        add_diagnostic(result, (Diagnostic){"error", text, ""}, &diagnostics);
    } else if (result->outcome == STATUS_OUT_OF_MEMORY) {
        snprintf(text, sizeof text, "the job's memory budget was %s; see smeltd's --job-memory",
                 limits_size_text(run->allowance).text);
        add_diagnostic(result, (Diagnostic){"remark", text, ""}, &diagnostics);
    }
    if (result->outcome != STATUS_OK)
        result->files.count = 0;
    run->needs_more = result->outcome == STATUS_OUT_OF_MEMORY && run->may_get_more && !run->is_cancelled;
    if (!run->needs_more)
        commit(run, result, record);
    heap_free(&diagnostics);
}

static void record_run(Host *host, const DriverResult *compiled, int64_t microseconds)
{
    Run *run = host->run;
    JobResult result = {.microseconds = microseconds};
    JobRecord record = {0};
    ResultStorage storage = {0};
    Error cause;
    if (host->input_error.status == STATUS_NOT_FOUND || host->input_error.status == STATUS_UNAVAILABLE ||
        !are_inputs_intact(host)) {
        error_set(&run->error, STATUS_UNAVAILABLE, "the job's input left the cache; submit it again");
    } else if (host->input_error.status == STATUS_OUT_OF_MEMORY && run->may_get_more && !run->is_cancelled) {
        run->needs_more = true;
    } else if (host->input_error.status) {
        commit_mishap(run, &host->input_error, record);
    } else if (!recorder_finish(&host->recorder, &result.files, &record)) {
        if (host->recorder.error.status == STATUS_UNAVAILABLE)
            run->error = host->recorder.error;
        else
            commit_mishap(run, &host->recorder.error, (JobRecord){0});
    } else if (!compiled || !translate_result(compiled, &result, &storage)) {
        error_no_memory(&cause);
        commit_mishap(run, &cause, record);
    } else {
        commit_compiled(run, &result, record);
    }
    result_storage_free(&storage);
}

/* Only a head start: the job's commit stores whatever this did not. */
static void *store_local_files(void *user)
{
    const Run *run = user;
    store_put_files(run->store, run->spec->key.job.text, run->spec->request.files, &(Error){0});
    return NULL;
}

static void compile_and_record(Run *run)
{
    Host host = {.run = run, .recorder = {.store = run->store, .job = run->spec->key.job.text}};
    uint64_t start = uv_hrtime();
    pthread_t storer;
    bool has_storer = run->spec->local.data && pthread_create(&storer, NULL, store_local_files, run) == 0;
    const DriverResult *compiled = compile(&host);
    if (has_storer)
        pthread_join(storer, NULL);
    record_run(&host, compiled, (int64_t)(uv_hrtime() - start) / 1000);
    if (compiled)
        driver_result_free(compiled);
    recorder_free(&host.recorder);
    for (size_t i = 0; host.inputs && i < run->spec->request.files.count; i++)
        mapping_free(&host.inputs[i]);
    free(host.inputs);
}

void run_execute(Run *run)
{
    Error error;
    if (run->is_cancelled) {
        error_set(&error, STATUS_CANCELLED, "the job was cancelled before it started");
        commit_mishap(run, &error, (JobRecord){0});
    } else if (quarantine_check(run->spec->key.job.text, &error)) {
        run->is_quarantined = true;
        commit_mishap(run, &error, (JobRecord){0});
    } else {
        run->has_started = true;
        scheduling_yield_to_wakers();
        quarantine_watch(run->spec->key.job.text);
        compile_and_record(run);
        quarantine_watch(NULL);
    }
    if (!run->error.status)
        inline_artifact_load(&run->artifact, run->store, &run->result);
    if (store_enforce_limit(run->store, &error))
        log_event(LOG_ERROR, "eviction_failed", LOG_TEXT("error", error.message));
}

void run_clear(Run *run)
{
    stored_free(&run->result_owner);
    inline_artifact_free(&run->artifact);
    run->result = (JobResult){0};
    run->error.status = STATUS_OK;
    run->is_cancelled = run->is_overdue = run->has_started = false;
    run->is_uncached = run->needs_more = run->is_quarantined = false;
}
