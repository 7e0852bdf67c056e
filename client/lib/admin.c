/* Calls about the daemon as a whole. */
#include "client/lib/model.h"
#include "client/lib/private_daemon.h"
#include "client/lib/rpc.h"
#include "client/lib/value.h"

#include <string.h>
#include <unistd.h>

enum { MOST_JOBS = 5000, STOP_GRACE_MS = 10 * 1000, STOP_LIMIT_MS = 60 * 1000 };

static SmeltStatus query(SmeltClient *client, Method method, const void *request, SmeltValue **report)
{
    Reply reply = {0};
    *report = NULL;
    Status status = rpc_call(&(Task){.client = client}, method, request, &reply);
    if (!status)
        status = value_give(value_from_wire(methods[method].reply, &reply.body), report);
    reply_free(&reply);
    return public_status(status);
}

SmeltStatus smelt_passes(SmeltClient *client, SmeltValue **report)
{
    return query(client, METHOD_PASSES, NULL, report);
}

SmeltStatus smelt_ops(SmeltClient *client, SmeltValue **report)
{
    return query(client, METHOD_OPS, NULL, report);
}

SmeltStatus smelt_stats(SmeltClient *client, SmeltValue **report)
{
    return query(client, METHOD_STATS, NULL, report);
}

SmeltStatus smelt_cache_gc(SmeltClient *client, SmeltValue **report)
{
    return query(client, METHOD_GC, &(GcRequest){0}, report);
}

SmeltStatus smelt_cache_verify(SmeltClient *client, SmeltValue **report)
{
    return query(client, METHOD_VERIFY, NULL, report);
}

/* Rows get the "status" and "miss_reason" of a job's report in place of the protocol's own terms. */
static json_t *describe_jobs(const JobsReply *reply)
{
    json_t *report = value_from_wire(methods[METHOD_JOBS].reply, reply);
    for (size_t i = 0; report && i < reply->jobs.count; i++) {
        const JobRow *job = &reply->jobs.items[i];
        json_t *row = json_array_get(json_object_get(report, "jobs"), i);
        SmeltStatus status = job->state == JOB_DONE ? public_status(job->outcome) : SMELT_PENDING;
        json_t *reason = *job->miss.message ? json_string(job->miss.message) : json_null();
        json_object_del(row, "outcome");
        json_object_del(row, "miss");
        if (json_object_set_new(row, "miss_reason", reason) != 0 ||
            json_object_set_new(row, "status", json_string(smelt_status_name(status))) != 0) {
            json_decref(report);
            report = NULL;
        }
    }
    return report;
}

static Status select_model(Task *task, const char *model, Inputs *inputs, JobsRequest *request)
{
    size_t length = strlen(model);
    if (length > 0 && strspn(model, "0123456789abcdefABCDEF") == length && access(model, F_OK) != 0) {
        request->model_hash = model;
        return STATUS_OK;
    }
    Status status = model_add_files(inputs, model);
    return status ? status : inputs_describe(inputs, task, &request->files);
}

SmeltStatus smelt_jobs(SmeltClient *client, const char *model, SmeltValue **report)
{
    Task task = {.client = client};
    Inputs inputs = {0};
    Reply reply = {0};
    JobsRequest request = {.limit = MOST_JOBS};
    *report = NULL;
    Status status = client && model ? select_model(&task, model, &inputs, &request) : STATUS_OK;
    if (!status && !(status = rpc_call(&task, METHOD_JOBS, &request, &reply)))
        status = value_give(describe_jobs(&reply.body.jobs), report);
    reply_free(&reply);
    inputs_free(&inputs);
    return public_status(status);
}

static bool still_accepts(Task *task)
{
    pid_t daemon = 0;
    rpc_try(task, METHOD_PING, NULL, &daemon);
    return daemon != 0;
}

static Status stop_by_request(Task *task)
{
    pid_t daemon = 0;
    Status status = rpc_try(task, METHOD_STOP, NULL, &daemon);
    /* Nobody listens, or the daemon was stopping already. */
    if (status == STATUS_UNAVAILABLE)
        status = STATUS_OK;
    int64_t start = clock_ms();
    while (!status && daemon != 0 && (daemon > 0 ? !process_has_gone(daemon) : still_accepts(task))) {
        int64_t waited = clock_ms() - start;
        status = waited > STOP_LIMIT_MS ? failure(STATUS_UNAVAILABLE, "the daemon does not stop")
                                        : task_pause(task, 1 + waited / 16);
    }
    return status;
}

static Status stop(Task *task)
{
    if (task->client->server)
        return stop_by_request(task);
    Location location;
    Status status = location_find(task->client->cache_dir, &location, thread_error());
    if (status)
        return status;
    /* A signal also reaches a daemon that has stopped answering, or that speaks another protocol. */
    pid_t owner = location_owner(&location);
    return owner < 0 ? stop_by_request(task) : private_daemon_end(task, &location, owner, STOP_GRACE_MS);
}

SmeltStatus smelt_stop(SmeltClient *client)
{
    return public_status(client ? stop(&(Task){.client = client}) : failure_no_memory());
}
