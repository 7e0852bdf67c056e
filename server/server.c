#include "server/server.h"

#include "server/access.h"
#include "server/call.h"
#include "server/jobs.h"
#include "server/limits.h"
#include "server/monitor.h"
#include "server/process.h"
#include "server/quarantine.h"
#include "server/supervisor.h"
#include "server/tier.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HEARTBEAT_MS = 1000,
    STOPPING_HEARTBEAT_MS = 1,
    IDLE_BEFORE_TRIM_MS = 30 * 1000, /* until then, free memory is kept for the next job */
    DOWNLOAD_GRACE_MS = 5000,        /* after a stop, downloads get this much longer than jobs */
    SEND_GRACE_MS = 1000,            /* and the last replies this long after all else */
    READER_THREADS = 8,
    CLERK_THREADS = 2,
    WRITER_THREADS = 2, /* one checks its chunks while the other writes */
};

static void do_housekeeping(void *user)
{
    Server *server = user;
    if (server->settings->is_private) {
        /* An orderly exit would remove the socket and the log of whichever daemon has the path now. */
        if (process_lost_cache(server->lock))
            _exit(0);
        server->socket_is_gone = access(server->location->socket, F_OK) != 0 && errno == ENOENT;
    }
#ifdef M_TRIM_THRESHOLD
    if (server->should_trim)
        malloc_trim(0);
#endif
    Error error;
    bool failed = store_maintain(server->store, &error);
    if (failed && !server->maintenance_failed)
        log_event(LOG_ERROR, "maintenance_failed", LOG_TEXT("error", error.message));
    server->maintenance_failed = failed;
}

static void after_housekeeping(void *user)
{
    Server *server = user;
    server->is_housekeeping = false;
    if (server->socket_is_gone)
        server_stop(server, "its socket was removed");
}

void server_keep_house(Server *server)
{
    if (server->is_housekeeping || server->is_stopping)
        return;
    server->is_housekeeping = true;
    server->should_trim = server->trimmed < server->last_active &&
                          uv_now(&server->loop) - server->last_active >= IDLE_BEFORE_TRIM_MS;
    if (server->should_trim)
        server->trimmed = uv_now(&server->loop);
    server->housekeeping = (Task){.run = do_housekeeping, .done = after_housekeeping, .user = server};
    pool_submit(server->janitor, &server->housekeeping);
}

static bool has_drained_for(const Server *server, uint64_t extra_ms)
{
    uint64_t allowed = (uint64_t)server->settings->drain_seconds * 1000 + extra_ms;
    return server->is_stopping && uv_now(&server->loop) - server->stopping_since >= allowed;
}

bool server_has_work(const Server *server)
{
    bool is_overdue = has_drained_for(server, DOWNLOAD_GRACE_MS);
    return server->job_count || (!is_overdue && store_has_downloads(server->store));
}

static void on_heartbeat(uv_timer_t *timer)
{
    Server *server = timer->data;
    uint64_t now = uv_now(&server->loop), idle_limit = server->settings->idle_exit_seconds * 1000;
    supervisor_note_alive();
    recent_hits_clear(&server->recent_hits);
    if (server->job_count || server->call_count)
        server->last_active = now;
    if (idle_limit && now - server->last_active >= idle_limit)
        server_stop(server, "idle");
    server_keep_house(server);
}

static void on_stopping_heartbeat(uv_timer_t *timer)
{
    Server *server = timer->data;
    uint64_t now = uv_now(&server->loop);
    supervisor_note_alive();
    if (has_drained_for(server, 0))
        jobs_abandon_all(server);
    if (server_has_work(server) || server->call_count || server->is_housekeeping || !tier_has_drained(server))
        return;
    if (!server->drained_since)
        server->drained_since = now;
    if (!rpc_is_sending(server->rpc) || now - server->drained_since >= SEND_GRACE_MS)
        uv_stop(&server->loop);
}

void server_stop(Server *server, const char *reason)
{
    if (server->is_stopping)
        return;
    log_event(LOG_INFO, "stopping", LOG_TEXT("reason", reason), LOG_NUMBER("jobs", server->job_count));
    server->is_stopping = true;
    supervisor_note_stopping();
    server->stopping_since = uv_now(&server->loop);
    uv_timer_start(&server->heartbeat, on_stopping_heartbeat, 0, STOPPING_HEARTBEAT_MS);
}

static void on_signal(uv_signal_t *handle, int number)
{
    Server *server = handle->data;
    bool is_passed_on = number == SUPERVISOR_STOP_SIGNAL;
    int count = is_passed_on ? supervisor_stop_signals(&number) : ++server->stop_signals;
    if (!count)
        return;
    if (count > 1)
        jobs_abandon_all(server);
    server_stop(server, number == SIGTERM ? "SIGTERM" : "SIGINT");
}

static int64_t count_processors(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
}

static size_t measure_memory(void)
{
    uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    return allowed && allowed < total ? allowed : total;
}

static bool start_loop(Server *server)
{
    uv_loop_t *loop = &server->loop;
    server->has_loop = uv_loop_init(loop) == 0;
    if (!server->has_loop || uv_async_init(loop, &server->progress, jobs_on_progress))
        return false;
    const int numbers[] = {SIGTERM, SIGINT, SUPERVISOR_STOP_SIGNAL};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        server->signals[i].data = server;
        if (uv_signal_init(loop, &server->signals[i]) ||
            uv_signal_start(&server->signals[i], on_signal, numbers[i]))
            return false;
    }
    uv_timer_init(loop, &server->heartbeat);
    uv_timer_init(loop, &server->job_timer);
    server->progress.data = server->heartbeat.data = server->job_timer.data = server;
    server->started = server->last_active = uv_now(loop);
    uv_timer_start(&server->heartbeat, on_heartbeat, HEARTBEAT_MS, HEARTBEAT_MS);
    server->readers = pool_create(loop, READER_THREADS);
    server->viewers = pool_create(loop, server->worker_count);
    server->writers = pool_create(loop, WRITER_THREADS);
    server->clerks = pool_create(loop, CLERK_THREADS);
    server->janitor = pool_create(loop, 1);
    return server->readers && server->viewers && server->writers && server->clerks && server->janitor &&
           queue_open(&server->queue, loop, server->settings, server->worker_count, server->memory_size);
}

/* Names the cache's own socket, by whatever path. */
static bool is_own_socket(const Server *server, const char *url)
{
    char path[PATH_MAX];
    return strncmp(url, "ipc://", 6) == 0 && realpath(url + 6, path) &&
           strcmp(path, server->location->socket) == 0;
}

static Status start_listening(Server *server, Error *error)
{
    const Settings *settings = server->settings;
    if (access_check_settings(settings, error) || access_open(settings, &server->access, error) ||
        access_watch(server->access, &server->loop, error))
        return error->status;
    limits_open(server);
    char own_url[MAX_SOCKET_PATH + 8];
    snprintf(own_url, sizeof own_url, "ipc://%s", server->location->socket);
    Status status = rpc_listen(server->rpc, own_url, LISTEN_OWNER_ONLY, NULL, error);
    rpc_close_idle_tls_peers(server->rpc, settings->tls_idle_seconds);
    for (size_t i = 0; i < settings->listen_count && !status; i++) {
        char buffer[PATH_MAX];
        const char *url = supervisor_steady_url(i, settings->listen[i], buffer, sizeof buffer);
        if (!is_own_socket(server, url) &&
            !(status = rpc_listen(server->rpc, url, settings_listen_scope(settings), &settings->tls, error)))
            supervisor_note_port(i, rpc_last_port(server->rpc));
    }
    return status ? status : monitor_open(server, error);
}

static void log_store_event(const char *event, const char *detail)
{
    log_event(LOG_ERROR, event, LOG_TEXT("detail", detail));
}

Status server_open(Server *server, const Settings *settings, const Location *location, int lock, Error *error)
{
    server->settings = settings;
    server->location = location;
    server->lock = lock;
    server->worker_count = settings->workers ? settings->workers : count_processors();
    server->memory_size = measure_memory();
    TAILQ_INIT(&server->jobs);
    TAILQ_INIT(&server->lookups);
    if (supervisor_restarts())
        log_event(LOG_ERROR, "restarted", LOG_TEXT("after", supervisor_last_ending()),
                  LOG_NUMBER("restarts", supervisor_restarts()));
    quarantine_open(lock);
    if (!start_loop(server))
        return error_set(error, STATUS_INTERNAL, "cannot start the event loop and its threads");
    warm_up_threads(&server->warm_up, server->queue.compiles.threads, server->writers);
    if (store_open(location->folder, settings->cache_size, log_store_event, &server->store, error))
        return error->status;
    warm_up_store(&server->warm_up, server->clerks, server->store);
    if (rpc_open(&server->loop, call_begin, server, &server->rpc, error) || tier_open(server, error) ||
        start_listening(server, error))
        return error->status;
    log_event(LOG_INFO, "started", LOG_TEXT("version", SMELT_VERSION), LOG_TEXT("build", protocol_build_id),
              LOG_NUMBER("pid", supervisor_daemon_pid()), LOG_NUMBER("server_pid", getpid()),
              LOG_TEXT("cache_dir", location->folder), LOG_NUMBER("cache_limit", settings->cache_size),
              LOG_NUMBER("workers", server->worker_count));
    jobs_resume_detached(server);
    if (store_needs_maintenance(server->store))
        server_keep_house(server);
    supervisor_note_ready();
    return STATUS_OK;
}

void server_run(Server *server)
{
    /* The turn in which the loop is told to stop may still take a request. */
    do
        uv_run(&server->loop, UV_RUN_DEFAULT);
    while (server->call_count);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void server_close(Server *server)
{
    monitor_close();
    rpc_close(server->rpc);
    access_close(server->access);
    tier_close(server);
    pool_close(server->readers);
    pool_close(server->viewers);
    pool_close(server->writers);
    pool_close(server->clerks);
    queue_close(&server->queue);
    heap_free(&server->admitted);
    recent_hits_clear(&server->recent_hits);
    pool_close(server->janitor);
    store_close(server->store);
    if (server->has_loop) {
        uv_walk(&server->loop, close_handle, NULL);
        uv_run(&server->loop, UV_RUN_DEFAULT);
        uv_loop_close(&server->loop);
    }
    if (server->is_stopping)
        log_event(LOG_INFO, "stopped", LOG_NUMBER("requests", server->counters.requests));
}
