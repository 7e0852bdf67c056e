/* The methods that list things: jobs, passes and ops. */
#include "compiler/driver/driver.h"
#include "server/jobs.h"
#include "server/methods.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_JOB_ROWS = 100, MAX_JOB_ROWS = 5000 };

static void answer_with_rows(Call *call, const void *reply, HeapBuffer *rows)
{
    if (rows->failed)
        call_fail(call, STATUS_OUT_OF_MEMORY, "out of memory");
    else
        call_answer(call, reply);
    heap_free(rows);
}

void method_passes(Call *call)
{
    HeapBuffer infos = {0}, rows = {0};
    for (DriverPassInfo info; driver_pass_info(infos.size / sizeof info, &info) && !infos.failed;)
        heap_append(&infos, &info, sizeof info);
    size_t count = infos.size / sizeof(DriverPassInfo);
    for (size_t i = 0; i < count; i++) {
        const DriverPassInfo *info = (const DriverPassInfo *)infos.data + i;
        heap_append(&rows, &(PassRow){info->name, info->kind, info->summary, info->detail}, sizeof(PassRow));
    }
    rows.failed |= infos.failed;
    answer_with_rows(call, &(PassesReply){{(const PassRow *)rows.data, count}}, &rows);
    heap_free(&infos);
}

void method_ops(Call *call)
{
    HeapBuffer rows = {0};
    size_t count = 0;
    for (DriverOpInfo info; driver_op_info(count, &info); count++)
        heap_append(&rows, &(OpRow){info.dialect, info.name, info.summary}, sizeof(OpRow));
    answer_with_rows(call, &(OpsReply){{(const OpRow *)rows.data, count}}, &rows);
}

typedef struct {
    char model[DIGEST_HEX_SIZE + 1]; /* a prefix of the hash */
    size_t limit;
    StoredList in_flight, stored;
} Listing;

static void free_listing(void *state)
{
    Listing *listing = state;
    stored_list_free(&listing->in_flight);
    stored_list_free(&listing->stored);
    free(listing);
}

static Status choose_model(const JobsRequest *request, Listing *listing, Error *error)
{
    if (!request->files.count)
        return *request->model_hash
                   ? copy_key_prefix("model hash", request->model_hash, listing->model, error)
                   : STATUS_OK;
    JobKey key = {0};
    Status status = key_make(&key, "", request->files, "", "", error);
    if (!status)
        memcpy(listing->model, key_part(&key, KEY_MODEL), sizeof listing->model);
    key_free(&key);
    return status;
}

static Status list_jobs_in_flight(Server *server, Listing *listing, Error *error)
{
    for (Job *job = TAILQ_LAST(&server->jobs, JobList); job && listing->in_flight.count <= listing->limit;
         job = TAILQ_PREV(job, JobList, link)) {
        JobRow row = run_summary(&job->run);
        if (!job->spec.is_dump && strncmp(row.model_hash, listing->model, strlen(listing->model)) == 0 &&
            !stored_list_copy(&listing->in_flight, &wire_JobRow, &row, error))
            return error->status;
    }
    return STATUS_OK;
}

static bool has_job(const StoredList *list, Text job)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(((const JobRow *)list->items.data)[i].job, job) == 0)
            return true;
    return false;
}

static Status list_stored_jobs(Call *call)
{
    Listing *listing = call->state;
    if (store_list_jobs(call->server->store, listing->model, (int64_t)listing->limit + 1, &listing->stored,
                        &call->error))
        return call->error.status;
    HeapBuffer rows = {0};
    heap_append(&rows, listing->in_flight.items.data, listing->in_flight.items.size);
    for (size_t i = 0; i < listing->stored.count; i++) {
        const JobRow *row = (const JobRow *)listing->stored.items.data + i;
        if (!has_job(&listing->in_flight, row->job))
            heap_append(&rows, row, sizeof *row);
    }
    size_t count = rows.size / sizeof(JobRow);
    bool more = count > listing->limit;
    JobsReply reply = {{(const JobRow *)rows.data, more ? listing->limit : count}, more};
    Status status = rows.failed ? error_no_memory(&call->error) : call_set_reply(call, &reply);
    heap_free(&rows);
    return status;
}

static Status begin_listing(Call *call)
{
    const JobsRequest *request = &call->request.body.jobs;
    Listing *listing = call->state = calloc(1, sizeof *listing);
    call->free_state = free_listing;
    if (!listing)
        return error_no_memory(&call->error);
    listing->limit = request->limit > MAX_JOB_ROWS ? MAX_JOB_ROWS
                     : request->limit > 0          ? (size_t)request->limit
                                                   : DEFAULT_JOB_ROWS;
    if (choose_model(request, listing, &call->error))
        return call->error.status;
    return list_jobs_in_flight(call->server, listing, &call->error);
}

void method_jobs(Call *call)
{
    if (begin_listing(call))
        call_finish(call);
    else
        call_hand_over(call, call->server->readers, list_stored_jobs, call_finish);
}
