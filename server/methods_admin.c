/* The methods on the daemon itself: ping, stats, gc, verify and stop. */
#include "server/jobs.h"
#include "server/methods.h"
#include "server/stats.h"
#include "server/supervisor.h"
#include "server/tier.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void method_ping(Call *call)
{
    call_answer(call,
                &(PingReply){SMELT_VERSION, protocol_build_id, supervisor_daemon_pid(), MAX_MESSAGE_SIZE});
}

void method_stop(Call *call)
{
    if (!exchange_is_over_ipc(call->exchange)) {
        call_fail(call, STATUS_BAD_REQUEST, "a daemon cannot be stopped over the network; send it SIGTERM");
        return;
    }
    server_stop(call->server, "a client asked");
    method_ping(call);
}

/* getrusage would count the peak of the process that started this one. */
static int64_t peak_memory(void)
{
    int64_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtoll(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kibibytes * 1024;
}

Status stats_add_store(Store *store, StatsReply *reply, Error *error)
{
    StoreStats stats;
    if (store_stats(store, &stats, error))
        return error->status;
    reply->jobs = stats.jobs;
    reply->cache_bytes = stats.bytes;
    reply->cache_limit = stats.limit;
    reply->evictions = stats.evictions;
    reply->damaged_jobs = stats.damaged_jobs;
    reply->damaged_chunks = stats.damaged_chunks;
    reply->damaged_databases = stats.databases_set_aside;
    reply->peak_memory_bytes = peak_memory();
    return STATUS_OK;
}

StatsReply stats_gather(Server *server)
{
    const Counters *counters = &server->counters;
    StatsReply reply = {
        .version = SMELT_VERSION,
        .build = protocol_build_id,
        .cache_dir = server->location->folder,
        .pid = supervisor_daemon_pid(),
        .server_pid = getpid(),
        .restarts = supervisor_restarts(),
        .uptime_seconds = (int64_t)(uv_now(&server->loop) - server->started) / 1000,
        .workers = server->worker_count,
        .connections = rpc_connection_count(server->rpc),
        .requests = counters->requests,
        .hits = counters->hits,
        .misses = counters->misses,
        .shared = counters->shared,
        .compiles = counters->compiles,
        .failures = counters->failures,
        .busy = counters->busy,
        .deadlines = counters->deadlines,
        .quarantined = counters->quarantined,
        .uncached = counters->uncached,
        .uploaded_bytes = counters->uploaded_bytes,
        .denied = counters->denied,
    };
    for (const Job *job = TAILQ_FIRST(&server->jobs); job; job = TAILQ_NEXT(job, link))
        reply.running += job->run.has_started;
    reply.queued = (int64_t)server->job_count - reply.running;
    tier_add_stats(server, &reply);
    return reply;
}

static Status add_store_stats(Call *call)
{
    Status status = stats_add_store(call->server->store, call->state, &call->error);
    return status ? status : call_set_reply(call, call->state);
}

void method_stats(Call *call)
{
    StatsReply *reply = call->state = malloc(sizeof *reply);
    call->free_state = free;
    if (!reply) {
        call_fail(call, STATUS_OUT_OF_MEMORY, "out of memory");
        return;
    }
    *reply = stats_gather(call->server);
    call_hand_over(call, call->server->readers, add_store_stats, call_finish);
}

static Status collect(Call *call)
{
    const GcRequest *request = &call->request.body.gc;
    if (request->max_bytes < 0)
        return error_set(&call->error, STATUS_BAD_REQUEST, "'max_bytes' cannot be negative");
    int64_t max_bytes = request->all ? 0 : request->max_bytes ? request->max_bytes : INT64_MAX;
    GcReply reply;
    if (store_collect(call->server->store, max_bytes, &reply, &call->error))
        return call->error.status;
    log_event(LOG_INFO, "gc", LOG_NUMBER("removed_jobs", reply.removed_jobs),
              LOG_NUMBER("freed_bytes", reply.freed_bytes), LOG_NUMBER("cache_bytes", reply.cache_bytes));
    return call_set_reply(call, &reply);
}

static Status verify(Call *call)
{
    VerifyReply reply;
    if (store_verify(call->server->store, &call->server->is_out_of_time, &reply, &call->error))
        return call->error.status;
    return call_set_reply(call, &reply);
}

void method_verify(Call *call)
{
    call_hand_over(call, call->server->janitor, verify, call_finish);
}

void method_gc(Call *call)
{
    call_hand_over(call, call->server->janitor, collect, call_finish);
}
