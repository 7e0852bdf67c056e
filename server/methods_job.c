/* The methods that start a job or wait for one: submit, dump, wait and cancel.
 *
 * Each looks among the jobs in flight, then in the store on a reader's thread, then among the jobs in flight
 * again. A miss that has to write goes on in a clerk's thread, so that no hit waits behind it. If the job
 * ended in between, the call is marked stale and looks once more. */
#include "server/access.h"
#include "server/jobs.h"
#include "server/limits.h"
#include "server/methods.h"
#include "server/quarantine.h"
#include "server/tier.h"
#include "server/translate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Waiter waiter; /* first: see jobs.h */
    JobSpec spec;
    StoredJob source; /* dump: the job to replay */

    /* What the look-up found. */
    FoundJob found;
    bool is_found;
    HeapBuffer missing_chunks;
    const char *shortcoming;
    bool needs_clerk, has_had_clerk;
} Lookup;

static void forget_findings(Lookup *lookup)
{
    found_job_free(&lookup->found);
    heap_free(&lookup->missing_chunks);
    lookup->is_found = lookup->needs_clerk = false;
}

static void free_lookup(void *state)
{
    Lookup *lookup = state;
    forget_findings(lookup);
    stored_job_free(&lookup->source);
    key_free(&lookup->spec.key);
    local_files_free(&lookup->spec.local);
    free(lookup);
}

static Status make_lookup(Call *call, Waiter waiter)
{
    if (strlen(waiter.ticket) > MAX_TICKET)
        return error_set(&call->error, STATUS_BAD_REQUEST, "a ticket has %d bytes at most", MAX_TICKET);
    Lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return error_no_memory(&call->error);
    lookup->waiter = waiter;
    call->state = lookup;
    call->free_state = free_lookup;
    return STATUS_OK;
}

static void start_lookup(Call *call, CallWork *work, CallStep *then)
{
    forget_findings(call->state);
    call->is_stale = false;
    TAILQ_INSERT_TAIL(&call->server->lookups, call, link);
    call_hand_over(call, call->server->readers, work, then);
}

static void take_stored_job(Call *call)
{
    Lookup *lookup = call->state;
    lookup->is_found =
        lookup->waiter.no_data ||
        inline_artifact_load(&lookup->found.artifact, call->server->store, &lookup->found.job.result);
}

static void set_reply_from(Call *call, const FoundJob *found, bool is_hit)
{
    const Lookup *lookup = call->state;
    const StoredJob *stored = &found->job;
    Store *store = call->server->store;
    JobReply reply = {.job = stored->key.text,
                      .model_hash = stored->summary.model_hash,
                      .state = JOB_DONE,
                      .hit = is_hit,
                      .miss = is_hit ? (MissReason){0} : stored->summary.miss,
                      .result = stored->result,
                      .is_local = access_is_local(call)};
    store_touch(store, stored->key.text, is_hit);
    if (!lookup->waiter.no_data)
        inline_artifact_offer(&found->artifact, store, &reply.result);
    call->error.status = call_set_reply(call, &reply);
}

static Status check_inline_data(InputFileList files, Error *error)
{
    for (const InputFile *file = files.items; file < files.items + files.count; file++) {
        for (size_t i = 0; i < chunk_count(file->data.size); i++) {
            Digest digest = digest_of(file->data.data + i * CHUNK_SIZE, chunk_size_at(file->data.size, i));
            if (memcmp(&digest, file->chunks.data + i * DIGEST_SIZE, DIGEST_SIZE) != 0)
                return error_set(error, STATUS_BAD_REQUEST,
                                 "the data of '%s' does not match its digest; did it change as it was read?",
                                 file->name);
        }
    }
    return STATUS_OK;
}

/* Returns why a stored job with the very same key will not do, or NULL if it will. */
static const char *find_shortcoming(const StoredJob *stored, const SubmitRequest *request)
{
    if (request->no_cache)
        return "the cache was not to be used";
    if (!stored->reusable)
        return "the same job did not run to its end before";
    if (!stored->has_snapshots && !request->no_snapshots)
        return "the same job kept no snapshots before";
    return NULL;
}

static Status claim_and_explain(Call *call)
{
    Lookup *lookup = call->state;
    JobSpec *spec = &lookup->spec;
    Store *store = call->server->store;
    if (spec->is_dump)
        return store_claim_replayed(store, lookup->source.key.text, call->job, spec->request.files,
                                    &lookup->missing_chunks, &call->error);
    /* A detached job's files have to be in the store before it is answered. */
    bool has_files =
        !spec->request.detach && local_files_read(&spec->local, &spec->request, call->server->lock);
    if (has_files)
        spec->local.new_bytes = store_measure_absent(store, spec->request.files);
    else if (check_inline_data(spec->request.files, &call->error) ||
             store_claim_inputs(store, call->job, spec->request.files, &lookup->missing_chunks, &call->error))
        return call->error.status;
    if (lookup->missing_chunks.size)
        return STATUS_OK;
    /* If this fails, the job only does not outlast a crash. */
    if (spec->request.detach)
        store_note_detached(store, call->job, &spec->request, &call->error);
    if (!lookup->shortcoming) {
        /* The job can do without its explanation. */
        store_explain_miss(store, &spec->key, spec->request.label, &spec->miss, &call->error);
        return STATUS_OK;
    }
    spec->miss = (Miss){.nearest = spec->key.job};
    snprintf(spec->miss.message, sizeof spec->miss.message, "%s", lookup->shortcoming);
    return STATUS_OK;
}

static Status prepare_compile(Call *call, const char *shortcoming)
{
    Lookup *lookup = call->state;
    const SubmitRequest *request = &lookup->spec.request;
    if (limits_check_inputs(call->server, request->files, &call->error))
        return call->error.status;
    lookup->shortcoming = shortcoming;
    lookup->needs_clerk = request->detach || store_takes_chunks(request->files);
    return lookup->needs_clerk ? STATUS_OK : claim_and_explain(call);
}

static Status look_for_hit(Call *call)
{
    Lookup *lookup = call->state;
    lookup->found.removals = store_removals(call->server->store);
    Status status = store_find_hit(call->server->store, call->job, &lookup->found.job, &call->error);
    if (status)
        return status == STATUS_OUT_OF_MEMORY ? status : prepare_compile(call, NULL);
    const char *shortcoming = find_shortcoming(&lookup->found.job, &lookup->spec.request);
    if (shortcoming)
        return prepare_compile(call, shortcoming);
    take_stored_job(call);
    return lookup->is_found ? STATUS_OK : prepare_compile(call, "the same job was damaged in the cache");
}

static void count_hit(Call *call, bool is_shared)
{
    const JobSpec *spec = &((const Lookup *)call->state)->spec;
    if (spec->is_dump)
        return;
    call->server->counters.hits++;
    call->server->counters.shared += is_shared;
    log_event(LOG_INFO, is_shared ? "job_shared" : "job_hit", LOG_TEXT("job", call->job),
              LOG_TEXT("label", spec->request.label));
}

static void forgo_sources(JobSpec *spec)
{
    local_files_free(&spec->local);
    spec->request.sources = (SourceList){0};
}

static bool join_job_in_flight(Call *call)
{
    Lookup *lookup = call->state;
    Job *job = jobs_find(call->server, call->job, NULL);
    if (!job)
        return false;
    lookup->waiter.hit = !job_was_started_by(job, lookup->waiter.ticket) && !lookup->spec.request.no_cache;
    if (lookup->waiter.hit)
        count_hit(call, true);
    forgo_sources(&lookup->spec);
    job_attend(job, call, &lookup->spec.request);
    return true;
}

static bool repeat_recent_hit(Call *call)
{
    const FoundJob *found = recent_hits_find(&call->server->recent_hits, call->server->store, call->job);
    if (!found || find_shortcoming(&found->job, &((const Lookup *)call->state)->spec.request))
        return false;
    count_hit(call, false);
    set_reply_from(call, found, true);
    call_finish(call);
    return true;
}

static void ask_for_chunks(Call *call)
{
    const Lookup *lookup = call->state;
    call_answer(call, &(JobReply){.job = call->job,
                                  .model_hash = key_part(&lookup->spec.key, KEY_MODEL),
                                  .state = JOB_NEEDS_CHUNKS,
                                  .missing_chunks = heap_bytes(&lookup->missing_chunks),
                                  .is_local = access_is_local(call)});
}

static void admit(Call *call);

static bool waits_for_tier(Call *call)
{
    const Lookup *lookup = call->state;
    if (lookup->spec.is_dump)
        return lookup->missing_chunks.size &&
               tier_ask(call, TIER_FOR_INPUTS, heap_bytes(&lookup->missing_chunks), admit);
    return !lookup->spec.request.no_cache && tier_ask(call, TIER_FOR_HIT, (Bytes){0}, admit);
}

static void after_looking_for_hit(Call *call)
{
    Lookup *lookup = call->state;
    if (lookup->needs_clerk) {
        lookup->needs_clerk = false;
        /* The tier comes first, so that a hit there leaves no claims behind. */
        TAILQ_REMOVE(&call->server->lookups, call, link);
        if (!jobs_find(call->server, call->job, NULL) && waits_for_tier(call))
            return;
        TAILQ_INSERT_TAIL(&call->server->lookups, call, link);
        lookup->has_had_clerk = true;
        call_hand_over(call, call->server->clerks, claim_and_explain, after_looking_for_hit);
        return;
    }
    TAILQ_REMOVE(&call->server->lookups, call, link);
    if (call->error.status) {
        call_finish(call);
    } else if (lookup->is_found) {
        count_hit(call, false);
        set_reply_from(call, &lookup->found, true);
        if (!lookup->waiter.no_data)
            recent_hits_add(&call->server->recent_hits, &lookup->found);
        call_finish(call);
    } else if (call->is_stale || jobs_find(call->server, call->job, NULL) ||
               (lookup->spec.local.data && queue_is_laden(&call->server->queue))) {
        admit(call);
    } else if (waits_for_tier(call)) {
        return;
    } else if (!lookup->missing_chunks.size) {
        jobs_start(call, &lookup->spec);
    } else if (lookup->spec.is_dump) {
        call_fail(call, STATUS_NOT_FOUND, "the job's model has left the cache; compile it with --no-cache");
    } else {
        ask_for_chunks(call);
    }
}

static void admit(Call *call)
{
    Lookup *lookup = call->state;
    memcpy(call->job, lookup->spec.key.job.text, sizeof call->job);
    /* Behind a long queue, the files wait in the store. */
    if (queue_is_laden(&call->server->queue))
        forgo_sources(&lookup->spec);
    bool must_be_noted = lookup->spec.request.detach && !lookup->has_had_clerk;
    if (must_be_noted || !(join_job_in_flight(call) || repeat_recent_hit(call)))
        start_lookup(call, look_for_hit, after_looking_for_hit);
}

static Status plan(Call *call, JobKey *key)
{
    Bytes request = exchange_request(call->exchange);
    if (quarantine_check_request(request, &call->error))
        return call->error.status;
    quarantine_watch_request(&request, "submit");
    Status status = translate_plan(&call->request.body.submit, key, &call->error);
    quarantine_watch_request(NULL, NULL);
    return status;
}

void method_submit(Call *call)
{
    const SubmitRequest *request = &call->request.body.submit;
    Waiter waiter = {.ticket = request->ticket, .wait_ms = request->wait_ms, .no_data = request->no_data};
    if (make_lookup(call, waiter) || plan(call, &((Lookup *)call->state)->spec.key)) {
        call_finish(call);
        return;
    }
    JobSpec *spec = &((Lookup *)call->state)->spec;
    spec->request = *request;
    if (request->sources.count && !access_is_local(call))
        forgo_sources(spec);
    admit(call);
}

static Status plan_dump(Call *call)
{
    Lookup *lookup = call->state;
    JobSpec *spec = &lookup->spec;
    Trace trace = {0};
    const TraceRow *row;
    Status status = find_pass(call, call->request.body.dump.pass, false, &lookup->source, &trace, &row);
    if (!status)
        spec->dump_index = row->index - row->failed;
    trace_free(&trace);
    if (status)
        return status;
    if (spec->dump_index < 0)
        return error_set(&call->error, STATUS_NOT_FOUND,
                         "the job has no IR, as it failed before the model was read");
    if (strcmp(lookup->source.build.text, driver_build_id) != 0)
        return error_set(&call->error, STATUS_NOT_FOUND,
                         "job %.12s was made by another build of smelt, and cannot be replayed for its "
                         "constants; compile the model again",
                         lookup->source.key.text);
    spec->is_dump = true;
    spec->request = lookup->source.request;
    spec->request.no_snapshots = true;
    if (translate_plan(&spec->request, &spec->key, &call->error))
        return call->error.status;
    if (strcmp(spec->key.job.text, lookup->source.key.text) != 0)
        return error_set(&call->error, STATUS_NOT_FOUND,
                         "job %.12s was made with other plugins, and cannot be replayed for its constants; "
                         "compile the model again",
                         lookup->source.key.text);
    key_derive_dump(&spec->key, spec->dump_index);
    return STATUS_OK;
}

static void after_planning_dump(Call *call)
{
    if (call->error.status)
        finish_job_query(call);
    else
        admit(call);
}

void method_dump(Call *call)
{
    const DumpRequest *request = &call->request.body.dump;
    if (copy_key_prefix("job key", request->job, call->job, &call->error) ||
        make_lookup(call, (Waiter){.ticket = request->ticket, .wait_ms = request->wait_ms}))
        call_finish(call);
    else
        call_hand_over(call, call->server->readers, plan_dump, after_planning_dump);
}

static Status look_for_result(Call *call)
{
    Lookup *lookup = call->state;
    if (store_find_job(call->server->store, call->job, &lookup->found.job, &call->error))
        return call->error.status;
    take_stored_job(call);
    if (lookup->is_found)
        return STATUS_OK;
    return error_set(&call->error, STATUS_UNKNOWN_JOB,
                     "job %.12s was damaged and has left the cache; compile the model again", call->job);
}

static void after_looking_for_result(Call *call)
{
    const Lookup *lookup = call->state;
    Server *server = call->server;
    TAILQ_REMOVE(&server->lookups, call, link);
    Job *job = jobs_find(server, call->job, NULL);
    if (call->is_stale) {
        start_lookup(call, look_for_result, after_looking_for_result);
    } else if (!job && lookup->is_found) {
        set_reply_from(call, &lookup->found, false);
        call_finish(call);
    } else if (!job || (call->error.status && call->error.status != STATUS_UNKNOWN_JOB)) {
        call_finish(call);
    } else if (jobs_find(server, call->job, job) ||
               (lookup->is_found && strcmp(lookup->found.job.key.text, job->spec.key.job.text) != 0)) {
        call_fail(call, STATUS_BAD_REQUEST, "'%s' fits more than one job; give more digits", call->job);
    } else {
        job_attend(job, call, NULL);
    }
}

void method_wait(Call *call)
{
    const WaitRequest *request = &call->request.body.wait;
    Waiter waiter = {.ticket = request->ticket,
                     .wait_ms = request->wait_ms,
                     .watch = request->watch,
                     .step = request->step,
                     .no_data = request->no_data};
    if (copy_key_prefix("job key", request->job, call->job, &call->error) || make_lookup(call, waiter)) {
        call_finish(call);
        return;
    }
    Job *job = strlen(call->job) == DIGEST_HEX_SIZE ? jobs_find(call->server, call->job, NULL) : NULL;
    if (job)
        job_attend(job, call, NULL);
    else
        start_lookup(call, look_for_result, after_looking_for_result);
}

void method_cancel(Call *call)
{
    const CancelRequest *request = &call->request.body.cancel;
    if (copy_key_prefix("job key", request->job, call->job, &call->error)) {
        call_finish(call);
        return;
    }
    for (Job *job = NULL; (job = jobs_find(call->server, call->job, job));)
        job_withdraw_ticket(job, request->ticket, exchange_peer(call->exchange));
    call_answer(call, NULL);
}
