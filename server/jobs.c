#include "server/jobs.h"

#include "server/access.h"
#include "server/limits.h"
#include "server/quarantine.h"
#include "server/tier.h"
#include "server/translate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_MS = 25,
    RECONNECT_GRACE_MS = 2000, /* a ticket outlasts its connection by this much */
    MAX_TICKETS = 10000,
    HANG_MS = 10 * 1000, /* a job that was told to stop has this long, and a tenth of the deadline */
};

typedef struct {
    char name[MAX_TICKET + 1];
    PeerId peer;
    uint64_t last_seen;
    bool is_cancelled; /* by its owner; only a new submit undoes that */
    bool has_lapsed;
} Ticket;

static Ticket *ticket_at(const Job *job, size_t index)
{
    return index < job->tickets.size / sizeof(Ticket) ? (Ticket *)job->tickets.data + index : NULL;
}

/* Clients that give no ticket are told apart by their connections. */
static Ticket *find_ticket(const Job *job, Text name, PeerId peer)
{
    Ticket *ticket;
    for (size_t i = 0; (ticket = ticket_at(job, i)); i++)
        if (strcmp(ticket->name, name) == 0 && (*name || ticket->peer == peer))
            break;
    return ticket;
}

static bool is_wanted(const Job *job)
{
    bool wanted = job->is_detached;
    const Ticket *ticket;
    for (size_t i = 0; !wanted && (ticket = ticket_at(job, i)); i++)
        wanted = !ticket->is_cancelled && !ticket->has_lapsed;
    return wanted && !job->is_abandoned;
}

bool job_was_started_by(const Job *job, Text ticket)
{
    return *ticket && strcmp(job->spec.request.ticket, ticket) == 0;
}

Job *jobs_find(Server *server, const char *prefix, Job *after)
{
    size_t length = strlen(prefix);
    Job *job = after ? TAILQ_NEXT(after, link) : TAILQ_FIRST(&server->jobs);
    while (job && strncmp(job->spec.key.job.text, prefix, length) != 0)
        job = TAILQ_NEXT(job, link);
    return job;
}

static JobReply describe(const Job *job, const Waiter *waiter)
{
    return (JobReply){.job = job->spec.key.job.text,
                      .model_hash = key_part(&job->spec.key, KEY_MODEL),
                      .hit = waiter->hit,
                      .miss = miss_reason(&job->spec.miss)};
}

static void answer_unfinished(Job *job, Call *call)
{
    RunProgress progress = run_progress(&job->run);
    JobReply reply = describe(job, call->state);
    reply.state = job->run.has_started ? JOB_RUNNING : JOB_QUEUED;
    reply.progress = (Progress){progress.step, progress.index, progress.count, progress.pass};
    call_answer(call, &reply);
}

static void answer_finished(const Job *job, Call *call)
{
    const Waiter *waiter = call->state;
    if (job->run.error.status) {
        call->error = job->run.error;
        call_finish(call);
        return;
    }
    JobReply reply = describe(job, waiter);
    reply.state = JOB_DONE;
    reply.is_local = access_is_local(call);
    reply.result = job->run.result;
    if (!waiter->no_data)
        inline_artifact_offer(&job->run.artifact, job->server->store, &reply.result);
    call_answer(call, &reply);
}

/* Answers the waiters that have news or have waited long enough. */
static void review_waiters(Job *job)
{
    uint64_t now = uv_now(&job->server->loop);
    for (Call *call = TAILQ_FIRST(&job->waiters), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        const Waiter *waiter = call->state;
        int64_t patience = waiter->wait_ms < MAX_WAIT_MS ? waiter->wait_ms : MAX_WAIT_MS;
        if ((int64_t)(now - call->arrived) >= patience || !peer_is_connected(exchange_peer(call->exchange)) ||
            (waiter->watch && run_progress(&job->run).step > waiter->step)) {
            TAILQ_REMOVE(&job->waiters, call, link);
            answer_unfinished(job, call);
        }
    }
}

void jobs_on_progress(uv_async_t *handle)
{
    Server *server = handle->data;
    for (Job *job = TAILQ_FIRST(&server->jobs); job; job = TAILQ_NEXT(job, link))
        if (job->run.is_watched)
            review_waiters(job);
}

/* A job that is still queued need not wait for a worker only to record that it was cancelled. */
static void cancel_run(Job *job)
{
    if (job->run.is_cancelled)
        return;
    job->run.is_cancelled = true;
    if (job->place.state == PLACE_WAITING) {
        queue_remove(&job->server->queue, job);
        pool_submit(job->server->clerks, &job->task);
    }
}

/* A thread cannot be stopped safely, so the process goes. Clients send the other jobs to the next. */
static void exit_for_hang(Job *job, bool is_to_blame)
{
    RunProgress progress = run_progress(&job->run);
    if (is_to_blame)
        quarantine_record_hang(job->spec.key.job.text, progress.pass);
    log_event(LOG_ERROR, "job_hangs", LOG_TEXT("job", job->spec.key.job.text),
              LOG_TEXT("pass", progress.pass));
    log_stop();
    _exit(status_exit_code(STATUS_INTERNAL));
}

static void review_deadline(Job *job)
{
    uint64_t now = uv_now(&job->server->loop), timeout = (uint64_t)job->run.timeout_seconds * 1000;
    uint64_t elapsed = now - job->place.since;
    if (!job->run.is_compiling)
        return;
    if (job->is_abandoned && now - job->abandoned_at >= HANG_MS)
        exit_for_hang(job, false);
    if (!timeout || elapsed < timeout)
        return;
    if (!job->run.is_overdue) {
        job->overdue_at = now;
        job->run.is_overdue = true;
        cancel_run(job);
    } else if (now - job->overdue_at >= HANG_MS + timeout / 10) {
        exit_for_hang(job, true);
    }
}

static void review_tickets(Job *job)
{
    uint64_t now = uv_now(&job->server->loop);
    Ticket *ticket;
    for (size_t i = 0; (ticket = ticket_at(job, i)); i++) {
        if (!ticket->has_lapsed && peer_is_connected(ticket->peer))
            ticket->last_seen = now;
        ticket->has_lapsed = now - ticket->last_seen >= RECONNECT_GRACE_MS;
    }
    if (!is_wanted(job))
        cancel_run(job);
}

static void on_tick(uv_timer_t *timer)
{
    Server *server = timer->data;
    for (Job *job = TAILQ_FIRST(&server->jobs); job; job = TAILQ_NEXT(job, link)) {
        review_tickets(job);
        review_deadline(job);
        review_waiters(job);
    }
}

void job_withdraw_ticket(Job *job, Text name, PeerId peer)
{
    Ticket *ticket = find_ticket(job, name, peer);
    if (ticket)
        ticket->is_cancelled = true;
    review_tickets(job);
}

void jobs_abandon_all(Server *server)
{
    server->is_out_of_time = true;
    for (Job *job = TAILQ_FIRST(&server->jobs); job; job = TAILQ_NEXT(job, link)) {
        if (!job->is_abandoned)
            job->abandoned_at = uv_now(&server->loop);
        job->is_abandoned = true;
        cancel_run(job);
    }
}

static bool show_ticket(Job *job, const Call *call, bool is_submitter)
{
    const Waiter *waiter = call->state;
    PeerId peer = exchange_peer(call->exchange);
    Ticket *ticket = find_ticket(job, waiter->ticket, peer);
    bool stays_cancelled = ticket && ticket->is_cancelled && !is_submitter;
    if (!ticket && !ticket_at(job, MAX_TICKETS))
        ticket = heap_extend(&job->tickets, sizeof *ticket);
    if (!ticket)
        return false;
    *ticket =
        (Ticket){.peer = peer, .last_seen = uv_now(&job->server->loop), .is_cancelled = stays_cancelled};
    snprintf(ticket->name, sizeof ticket->name, "%s", waiter->ticket);
    return true;
}

void job_attend(Job *job, Call *call, const SubmitRequest *request)
{
    if (!show_ticket(job, call, request)) {
        call_fail(call, STATUS_UNAVAILABLE, "too many clients wait for this job");
        return;
    }
    if (request) {
        job->is_detached |= request->detach;
        job->wants_snapshots |= !request->no_snapshots;
    }
    if (job->wants_snapshots && !job->run.snapshots)
        cancel_run(job); /* it starts again, with them */
    if (((const Waiter *)call->state)->watch)
        job->run.is_watched = true;
    TAILQ_INSERT_TAIL(&job->waiters, call, link);
    review_waiters(job);
}

static void free_job(Job *job)
{
    run_clear(&job->run);
    uv_mutex_destroy(&job->run.lock);
    key_free(&job->spec.key);
    local_files_free(&job->spec.local);
    stored_free(&job->request_owner);
    heap_free(&job->tickets);
    free(job);
}

static void note_ending(Job *job)
{
    const Run *run = &job->run;
    Status outcome = run->error.status ? run->error.status : run->result.outcome;
    const char *cause = run->error.status ? run->error.message : "";
    for (size_t i = 0; i < run->result.diagnostics.count && !*cause; i++)
        if (strcmp(run->result.diagnostics.items[i].severity, "error") == 0)
            cause = run->result.diagnostics.items[i].message;
    bool is_mishap = status_exit_code(outcome) == 3 && outcome != STATUS_CANCELLED;
    log_event(is_mishap ? LOG_ERROR : LOG_INFO, "job_done", LOG_TEXT("job", job->spec.key.job.text),
              LOG_TEXT("outcome", status_names[outcome]),
              LOG_NUMBER("microseconds", run->result.microseconds), LOG_TEXT(*cause ? "error" : NULL, cause));
    if (run->has_started && !job->spec.is_dump)
        durations_add(&job->server->counters.compile_times, run->result.microseconds);
    if (outcome != STATUS_OK && outcome != STATUS_CANCELLED && outcome != STATUS_NEEDS_FILES)
        job->server->counters.failures++;
    job->server->counters.uncached += run->is_uncached;
    job->server->counters.quarantined += run->is_quarantined;
    job->server->counters.deadlines += outcome == STATUS_DEADLINE;
}

static void end_job(Job *job)
{
    Server *server = job->server;
    const char *key = job->spec.key.job.text;
    if (job->is_abandoned && job->run.result.outcome == STATUS_CANCELLED)
        error_set(&job->run.error, STATUS_UNAVAILABLE, "the daemon stopped before the job ended");
    note_ending(job);
    if (!job->spec.is_dump && !job->run.error.status && !job->run.is_uncached)
        tier_offer(server, key);
    for (Call *call; (call = TAILQ_FIRST(&job->waiters));) {
        TAILQ_REMOVE(&job->waiters, call, link);
        answer_finished(job, call);
    }
    for (Call *call = TAILQ_FIRST(&server->lookups); call; call = TAILQ_NEXT(call, link))
        call->is_stale |= strncmp(key, call->job, strlen(call->job)) == 0;
    store_unpin(server->store, key);
    TAILQ_REMOVE(&server->jobs, job, link);
    if (--server->job_count == 0)
        uv_timer_stop(&server->job_timer);
    free_job(job);
    if (store_needs_maintenance(server->store))
        server_keep_house(server);
}

static void queue_run(Job *job)
{
    run_clear(&job->run);
    job->run.snapshots = job->wants_snapshots;
    queue_add(&job->server->queue, job);
}

static void execute(void *user)
{
    run_execute(&((Job *)user)->run);
}

static void after_run(void *user)
{
    Job *job = user;
    const Run *run = &job->run;
    queue_remove(&job->server->queue, job);
    if (run->needs_more) {
        queue_raise_allowance(&job->server->queue, job);
        queue_run(job);
        review_tickets(job);
        return;
    }
    job->server->counters.compiles += run->has_started && !job->spec.is_dump;
    /* Someone may have come to want the job after it was cancelled, or to want more of it. */
    bool fell_short = run->result.outcome == STATUS_CANCELLED || job->wants_snapshots != run->snapshots;
    if (fell_short && is_wanted(job))
        queue_run(job);
    else
        end_job(job);
}

static Job *make_job(Server *server, JobSpec *spec, PeerId peer, Error *error)
{
    Job *job = calloc(1, sizeof *job);
    if (!job || uv_mutex_init(&job->run.lock)) {
        free(job);
        error_no_memory(error);
        return NULL;
    }
    job->server = server;
    job->spec = *spec;
    spec->key = (JobKey){0};
    spec->local = (LocalFiles){0};
    job->wants_snapshots = !spec->request.no_snapshots;
    job->task = (Task){.run = execute, .done = after_run, .user = job};
    job->run.spec = &job->spec;
    job->run.store = server->store;
    job->run.thread_count = (size_t)server->worker_count;
    job->run.memory_size = server->memory_size;
    job->run.timeout_seconds = server->settings->job_timeout_seconds;
    job->run.created = time(NULL);
    job->run.on_progress = &server->progress;
    TAILQ_INIT(&job->waiters);
    if (stored_copy(&job->request_owner, &wire_SubmitRequest, &spec->request, &job->spec.request, error)) {
        free_job(job);
        return NULL;
    }
    local_files_lend(&job->spec.local, job->spec.request.files);
    queue_prepare(&server->queue, job, peer);
    return job;
}

static void launch(Job *job)
{
    Server *server = job->server;
    store_pin(server->store, job->spec.key.job.text);
    TAILQ_INSERT_TAIL(&server->jobs, job, link);
    if (server->job_count++ == 0)
        uv_timer_start(&server->job_timer, on_tick, TICK_MS, TICK_MS);
    server->counters.misses += !job->spec.is_dump;
    server->counters.uploaded_bytes += job->spec.local.new_bytes;
    queue_run(job);
    log_event(LOG_INFO, job->spec.is_dump ? "dump_queued" : "job_queued",
              LOG_TEXT("job", job->spec.key.job.text), LOG_TEXT("label", job->spec.request.label),
              LOG_TEXT("miss", job->spec.miss.message));
}

void jobs_start(Call *call, JobSpec *spec)
{
    Server *server = call->server;
    if (server->is_stopping) {
        call_fail(call, STATUS_UNAVAILABLE, "the daemon is stopping");
        return;
    }
    Job *job = make_job(server, spec, exchange_peer(call->exchange), &call->error);
    int retry_ms = job ? queue_retry_time(&server->queue, job) : 0;
    if (retry_ms) {
        free_job(job);
        limits_refuse_as_busy(call, retry_ms, "this client's share of the queue is full");
    }
    if (!job || retry_ms) {
        call_finish(call);
        return;
    }
    launch(job);
    job_attend(job, call, &job->spec.request);
}

void jobs_resume_detached(Server *server)
{
    StoredList requests = {0};
    Error error;
    store_list_detached(server->store, &requests, &error);
    for (size_t i = 0; i < requests.count; i++) {
        JobSpec spec = {.request = ((const SubmitRequest *)requests.items.data)[i],
                        .miss.message = "the daemon was restarted before the job ended"};
        /* Under another build it would be another job, which nobody has asked for. */
        bool is_same = !translate_plan(&spec.request, &spec.key, &error) &&
                       strcmp(spec.key.job.text, spec.request.ticket) == 0;
        Job *job = is_same ? make_job(server, &spec, 0, &error) : NULL;
        key_free(&spec.key);
        if (job) {
            job->is_detached = true;
            launch(job);
        }
    }
    stored_list_free(&requests);
}
