/* A job's life: described, submitted, waited for or cancelled, and freed. */
#include "client/lib/job.h"

#include "client/lib/model.h"
#include "client/lib/transfer.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    MAX_RESUBMISSIONS = 64, /* each crash or kill of the daemon takes one, whoever's fault it is */
    MAX_UPLOADS = 8,
    UNWATCHED_MS = 200, /* most jobs end sooner, and would be slowed by a round trip for each pass */
    LONG_WAIT_MS = 20 * 1000,
};

/* Options that steer the daemon rather than the compiler. */
static const struct {
    const char *name;
    size_t offset;
} request_switches[] = {
    {"no-cache", offsetof(SubmitRequest, no_cache)},
    {"no-snapshots", offsetof(SubmitRequest, no_snapshots)},
    {"detach", offsetof(SubmitRequest, detach)},
};

SmeltJob *smelt_job_new(SmeltClient *client)
{
    SmeltJob *job = client ? calloc(1, sizeof *job) : NULL;
    if (!job) {
        failure_no_memory();
        return NULL;
    }
    job->client = client;
    job->process = getpid();
    pthread_mutex_init(&job->lock, NULL);
    return job;
}

static OptionList options_of(const SmeltJob *job)
{
    return (OptionList){(const Option *)(const void *)job->options.data, job->options.size / sizeof(Option)};
}

static Status check_usable(const SmeltJob *job)
{
    if (!job)
        return failure_no_memory();
    return job->sticky.status ? failure(job->sticky.status, "%s", job->sticky.message) : STATUS_OK;
}

static Status check_unsubmitted(const SmeltJob *job)
{
    Status status = check_usable(job);
    return !status && *job->key.text ? failure(STATUS_BAD_REQUEST, "the job has been submitted") : status;
}

static Status check_setter(SmeltJob *job, bool arguments_given)
{
    Status status = check_unsubmitted(job);
    if (status || arguments_given)
        return status;
    failure(STATUS_BAD_REQUEST, "a required argument is NULL");
    return STATUS_BAD_REQUEST;
}

static SmeltStatus remember(SmeltJob *job, Status status)
{
    if (status && job && !*job->key.text)
        job->sticky = *thread_error();
    return public_status(status);
}

SmeltStatus smelt_job_set_model(SmeltJob *job, const char *path)
{
    Status status = check_setter(job, path);
    if (!status && job->model_path)
        status = failure(STATUS_BAD_REQUEST, "the job already has a model");
    if (!status && !((job->model_path = strdup(path)) && (job->request.label = model_label(path))))
        status = failure_no_memory();
    return remember(job, status ? status : model_add_files(&job->inputs, path));
}

SmeltStatus smelt_job_set_model_bytes(SmeltJob *job, const char *name, const void *data, size_t size)
{
    Status status = check_setter(job, data || size == 0);
    return remember(job, status ? status
                                : inputs_add_bytes(&job->inputs, name ? name : MODEL_FILE_NAME, data, size));
}

static Status set_option(SmeltJob *job, const char *name, const char *value)
{
    for (size_t i = 0; i < sizeof request_switches / sizeof *request_switches; i++) {
        if (strcmp(name, request_switches[i].name) != 0)
            continue;
        *(bool *)((char *)&job->request + request_switches[i].offset) = true;
        return *value ? failure(STATUS_BAD_OPTION, "the option '%s' takes no value", name) : STATUS_OK;
    }
    if (!strcmp(name, "weights")) {
        free(job->weights_path);
        if (!(job->weights_path = strdup(value)))
            return failure_no_memory();
        value += path_folder_length(value);
    }
    Option option = {strdup(name), strdup(value)};
    Option *place = option.name && option.value ? heap_extend(&job->options, sizeof option) : NULL;
    if (!place) {
        free((char *)option.name);
        free((char *)option.value);
        return failure_no_memory();
    }
    *place = option;
    return STATUS_OK;
}

SmeltStatus smelt_job_set_option(SmeltJob *job, const char *name, const char *value)
{
    Status status = check_setter(job, name);
    return remember(job, status ? status : set_option(job, name, value ? value : ""));
}

SmeltStatus smelt_job_attach(SmeltJob *job, const char *name, const char *path)
{
    Status status = check_setter(job, name && path);
    HeapBuffer marked = {0};
    if (!status) {
        heap_printf(&marked, "@%s", name + (*name == '@'));
        status =
            marked.failed ? failure_no_memory() : inputs_add_path(&job->inputs, heap_text(&marked), path);
    }
    heap_free(&marked);
    return remember(job, status);
}

static bool has_local_daemon(const SmeltJob *job)
{
    return !job->client->server && job_reply(job)->is_local;
}

Task job_task(SmeltJob *job)
{
    return job ? (Task){.client = job->client,
                        .cancelled = &job->cancelled,
                        .is_local = has_local_daemon(job)}
               : (Task){0};
}

static Status make_ticket(SmeltJob *job)
{
    Digest random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return failure(STATUS_INTERNAL, "cannot get random bytes: %m");
    job->ticket = digest_hex(&random);
    return STATUS_OK;
}

/* Sends a request whose reply tells the job's state. */
static Status ask(SmeltJob *job, Task *task, Method method, const void *request)
{
    Status status = rpc_call(task, method, request, &job->reply);
    const JobReply *reply = job_reply(job);
    task->is_local = has_local_daemon(job);
    if (status || reply->state == JOB_NEEDS_CHUNKS)
        return status;
    Digest key;
    if (!digest_parse(reply->job, &key))
        return failure(STATUS_INTERNAL, "the daemon's reply names no job");
    pthread_mutex_lock(&job->lock);
    job->key = digest_hex(&key);
    pthread_mutex_unlock(&job->lock);
    job->ended = reply->state == JOB_DONE;

    job->missed = job->missed || (method == METHOD_SUBMIT && !reply->hit);
    if (job->missed && !job->miss_reason && *reply->miss.message)
        job->miss_reason = strdup(reply->miss.message);
    return STATUS_OK;
}

/* A process is one client of the daemon's queue, and so are all the detached jobs of one machine. */
static const char *name_client(SmeltJob *job)
{
    char host[65] = "";
    gethostname(host, sizeof host - 1);
    DigestHex machine = digest_hex_of((Bytes){(const uint8_t *)host, strlen(host)});
    snprintf(job->client_name, sizeof job->client_name, "%.16s-%d", machine.text,
             job->request.detach ? 0 : (int)getpid());
    return job->client_name;
}

static Status send_job(SmeltJob *job, Task *task)
{
    job->ended = false;
    job->dump.ticket = job->request.ticket = job->ticket.text;
    if (job->dump.job)
        return ask(job, task, METHOD_DUMP, &job->dump);

    job->request.options = options_of(job);
    job->request.no_data = job->request.detach;
    job->request.client = name_client(job);
    Status status = inputs_describe(&job->inputs, task, &job->request.files);
    if (!status && !job->client->server && !job->request.detach)
        job->request.sources = inputs_locate(&job->inputs);
    /* Chunks can be evicted, or lost in a restart, before the job that needs them is submitted. */
    for (int uploads = 0; !status; uploads++) {
        status = ask(job, task, METHOD_SUBMIT, &job->request);
        if (status || job_reply(job)->state != JOB_NEEDS_CHUNKS)
            break;
        status =
            uploads < MAX_UPLOADS
                ? transfer_upload(task, &job->inputs, job_reply(job)->missing_chunks)
                : failure(STATUS_STORAGE, "the daemon does not keep the model; its cache may be too small");
    }
    return status;
}

/* One try is enough: a daemon that does not hear this lets go of the job when the connection closes. */
static void withdraw(SmeltJob *job)
{
    pthread_mutex_lock(&job->lock);
    DigestHex key = job->key;
    pthread_mutex_unlock(&job->lock);
    if (!*key.text || job->ended)
        return;
    Error earlier = *thread_error();
    Task task = {.client = job->client, .silent = true};
    rpc_try(&task, METHOD_CANCEL, &(CancelRequest){key.text, job->ticket.text}, NULL);
    *thread_error() = earlier;
}

SmeltStatus smelt_job_cancel(SmeltJob *job)
{
    if (job && !atomic_exchange(&job->cancelled, true))
        withdraw(job);
    return SMELT_OK;
}

SmeltStatus smelt_job_find(SmeltJob *job, const char *key)
{
    Task task = job_task(job);
    Status status = check_setter(job, key);
    if (!status && job->inputs.count > 0)
        status = failure(STATUS_BAD_REQUEST, "a handle that has a model cannot stand for another job");
    if (!status && !(status = make_ticket(job)))
        status = ask(job, &task, METHOD_WAIT, &(WaitRequest){.job = key, .no_data = true});
    return public_status(status);
}

Status job_resubmit(SmeltJob *job, Task *task, Status cause)
{
    if (job->cancelled)
        return failure(STATUS_CANCELLED, "cancelled");
    if (job->inputs.count == 0 && !job->dump.job) {
        /* Behind a load balancer this may be another daemon, which finds the job in their shared tier. */
        DigestHex key = job->key;
        bool may_ask = job->client->server && job->resubmissions++ < MAX_RESUBMISSIONS;
        return may_ask ? ask(job, task, METHOD_WAIT, &(WaitRequest){.job = key.text, .no_data = true})
                       : cause;
    }
    if (job->resubmissions++ >= MAX_RESUBMISSIONS)
        return failure(STATUS_INTERNAL,
                       "the daemon lost the job %d times: it may be crashing on this model, or its cache may "
                       "be too small; see its log",
                       MAX_RESUBMISSIONS);
    return send_job(job, task);
}

/* Returns STATUS_OK with nothing added if the daemon named no file that is new. */
static Status add_referred_files(SmeltJob *job)
{
    TextList names = job_reply(job)->result.missing_files;
    Status status = STATUS_OK;
    for (size_t i = 0; !status && i < names.count; i++)
        if (!inputs_contain(&job->inputs, names.items[i]))
            status = model_add_referred_file(&job->inputs, job->model_path, names.items[i]);
    return status;
}

/* Some endings only ask for another submission. Afterwards, *final tells whether this one stands. */
static Status judge_ending(SmeltJob *job, Task *task, bool *final)
{
    Status outcome = job_reply(job)->result.outcome;
    size_t known = job->inputs.count;
    if (outcome == STATUS_CANCELLED && (known > 0 || job->dump.job))
        return job_resubmit(job, task, outcome);
    Status status = outcome == STATUS_NEEDS_FILES && job->model_path ? add_referred_files(job) : STATUS_OK;
    if (status) {
        job->sticky = *thread_error();
        return status;
    }
    *final = job->inputs.count == known;
    if (*final)
        return STATUS_OK;
    job->missed = false;
    free(job->miss_reason);
    job->miss_reason = NULL;
    return send_job(job, task);
}

static Status wait_once(SmeltJob *job, Task *task, int64_t waited, int64_t left)
{
    const JobReply *reply = job_reply(job);
    bool running = reply->state == JOB_RUNNING;
    char pass[128];
    snprintf(pass, sizeof pass, "%s", running ? reply->progress.pass : "for a worker");
    task_begin_stage(task, running ? "compile" : NULL, running ? (uint64_t)reply->progress.count : 0);
    task->done = running ? (uint64_t)reply->progress.index : 0;
    task->detail = pass;

    bool early = waited < UNWATCHED_MS;
    int64_t longest = early ? UNWATCHED_MS : LONG_WAIT_MS;
    WaitRequest request = {.job = job->key.text,
                           .ticket = job->ticket.text,
                           .wait_ms = left < longest ? left : longest,
                           .watch = !early && job->client->progress,
                           .step = reply->progress.step};
    Status status = task_tick(task);
    if (!status)
        status = ask(job, task, METHOD_WAIT, &request);
    task_begin_stage(task, NULL, 0);
    return status == STATUS_UNKNOWN_JOB ? job_resubmit(job, task, status) : status;
}

static bool may_need_files(const SmeltJob *job)
{
    for (size_t i = 0; job->model_path && i < job->inputs.count; i++)
        if (!strcmp(job->inputs.items[i].name, MODEL_FILE_NAME))
            return model_may_refer_to_files(&job->inputs.items[i]);
    return false;
}

/* Nobody will wait for a detached job, so stay until the daemon has read the model or, all at once, has
 * named the files that it refers to. */
static Status send_referred_files(SmeltJob *job, Task *task)
{
    size_t known = job->inputs.count;
    Status status = STATUS_OK;
    for (bool final = false; !status && !final && job->inputs.count == known;) {
        if (job->ended)
            status = judge_ending(job, task, &final);
        else if (job_reply(job)->progress.index > 0)
            break;
        else
            status = wait_once(job, task, 0, UNWATCHED_MS);
    }
    return status;
}

Status job_submit(SmeltJob *job, Task *task)
{
    Status status = check_unsubmitted(job);
    if (!status && job->inputs.count == 0 && !job->dump.job)
        status = failure(STATUS_BAD_REQUEST, "the job has no model");
    if (!status && !(status = make_ticket(job)) && !(status = task_tick(task)))
        status = send_job(job, task);
    if (!status && job->request.detach && may_need_files(job))
        status = send_referred_files(job, task);
    if (!status && job->cancelled) {
        withdraw(job);
        status = failure(STATUS_CANCELLED, "cancelled");
    }
    return status;
}

SmeltStatus smelt_job_submit(SmeltJob *job)
{
    Task task = job_task(job);
    return remember(job, job_submit(job, &task));
}

Status job_await(SmeltJob *job, Task *task, int64_t milliseconds)
{
    Status status = check_usable(job);
    if (status)
        return status;
    if (job->cancelled)
        return failure(STATUS_CANCELLED, "cancelled");
    if (!*job->key.text)
        return failure(STATUS_BAD_REQUEST, "the job has not been submitted");

    int64_t start = clock_ms();
    bool asked = false;
    for (bool final = false; !status && !final;) {
        int64_t waited = clock_ms() - start;
        int64_t left = milliseconds < 0 ? LONG_WAIT_MS : milliseconds - waited;
        if (job->ended) {
            status = judge_ending(job, task, &final);
        } else if (asked && left <= 0) {
            break;
        } else {
            status = wait_once(job, task, waited, left > 0 ? left : 0);
            asked = true;
        }
    }
    if (status == STATUS_CANCELLED) {
        job->cancelled = true;
        withdraw(job);
    }
    return status;
}

SmeltStatus smelt_job_wait(SmeltJob *job, int milliseconds)
{
    Task task = job_task(job);
    Status status = job_await(job, &task, milliseconds);
    if (!status && !job->ended) {
        failure(STATUS_UNAVAILABLE, "the job has not ended yet");
        return SMELT_PENDING;
    }
    return public_status(status ? status : job_outcome(job));
}

void smelt_job_free(SmeltJob *job)
{
    if (!job)
        return;
    if (!job->request.detach && job->process == getpid())
        smelt_job_cancel(job);
    OptionList options = options_of(job);
    for (size_t i = 0; i < options.count; i++) {
        free((char *)options.items[i].name);
        free((char *)options.items[i].value);
    }
    heap_free(&job->options);
    inputs_free(&job->inputs);
    reply_free(&job->reply);
    json_decref(job->report);
    pthread_mutex_destroy(&job->lock);
    free((char *)job->request.label);
    free(job->model_path);
    free(job->weights_path);
    free(job->miss_reason);
    free(job);
}
