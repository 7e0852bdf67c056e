/* The daemon.
 *
 *   nng's threads ──► event loop ──► readers   look-ups, downloads, traces, diffs
 *                      │        ──► viewers   graphs, reports
 *                      │    ▲   ──► writers   uploads
 *                      │    │   ──► clerks    the other writes of requests
 *                      ▼    │   ──► queue     compiles, and replays for dumps
 *                  jobs in flight ──► janitor   eviction, checkpoints, gc, verify
 *
 * The loop's thread alone touches a Server, its calls and its jobs, and it never uses the disk. A call or a
 * job handed to a pool belongs to that pool's thread until it comes back; such a thread may also use the
 * store, and read the settings and the location. */
#pragma once

#include "cache/store.h"
#include "proto/location.h"
#include "server/metrics.h"
#include "server/queue.h"
#include "server/recent_hits.h"
#include "server/rpc.h"
#include "server/settings.h"
#include "server/warm_up.h"

typedef struct Access Access;
typedef struct Call Call;
typedef struct Tier Tier;
typedef TAILQ_HEAD(CallList, Call) CallList;
typedef TAILQ_HEAD(JobList, Job) JobList;

typedef struct {
    int64_t requests, hits, misses, shared, compiles, failures, uploaded_bytes;
    int64_t busy, deadlines, quarantined, uncached;
    int64_t denied;
    Durations compile_times;
} Counters;

typedef struct {
    const Settings *settings;
    const Location *location;
    int lock;
    Store *store;
    Rpc *rpc;
    Access *access;
    Pool *readers, *viewers, *writers, *clerks, *janitor;
    Queue queue;
    Tier *tier;
    int64_t worker_count;
    size_t memory_size; /* what this process may use, as far as it can tell */

    uv_loop_t loop;
    bool has_loop;
    uv_signal_t signals[3];
    int stop_signals;
    uv_timer_t heartbeat; /* for housekeeping; quicker while stopping */
    uv_timer_t job_timer; /* runs while there are jobs */
    uv_async_t progress;  /* a job that someone watches has moved on */

    JobList jobs;
    size_t job_count;
    CallList lookups; /* calls that are looking for a job in the store */
    RecentHits recent_hits;
    size_t call_count, upload_backlog;
    HeapBuffer admitted; /* of PeerId: the connections within the limit, and some that have closed */
    size_t max_connections;
    Counters counters;

    WarmUp warm_up;
    Task housekeeping;
    bool is_housekeeping, socket_is_gone, maintenance_failed, should_trim;
    uint64_t started, last_active, trimmed, stopping_since, drained_since; /* by the loop's clock */
    bool is_stopping;
    atomic_bool is_out_of_time; /* the drain is over; any thread may read this */
} Server;

/* `server` starts zeroed, and is to be closed in any case. */
Status server_open(Server *server, const Settings *settings, const Location *location, int lock,
                   Error *error);
/* Returns once the server has stopped and has no work left. */
void server_run(Server *server);
void server_close(Server *server);

/* Takes no more jobs, and gives those in flight the time to drain. */
void server_stop(Server *server, const char *reason);
/* There is a job in flight, or a download that a stop would still wait for. */
bool server_has_work(const Server *server);
/* Evicts and checkpoints in the background, unless that is under way. */
void server_keep_house(Server *server);
