#include "server/monitor.h"

#include "server/stats.h"

#include <nng/nng.h>
#include <nng/supplemental/http/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct Visit {
    nng_aio *aio;
    void (*answer)(struct Visit *visit);
    Task task;
    Metrics metrics;
    HeapBuffer text;
    struct Visit *next;
} Visit;

/* Static, since nng's threads may call a handler after its server is released. */
static struct {
    Server *server;
    nng_http_server *http;
    int64_t start_time;
    uv_async_t wake_loop;
    pthread_mutex_t lock; /* for the rest */
    bool is_open;
    Visit *arrived;
} monitor = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void respond(nng_aio *aio, uint16_t status, const char *text)
{
    nng_http_res *response = NULL;
    int code = nng_http_res_alloc(&response);
    code = code ? code : nng_http_res_set_status(response, status);
    code =
        code ? code
             : nng_http_res_set_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    code = code ? code : nng_http_res_copy_data(response, text, strlen(text));
    if (!code)
        nng_aio_set_output(aio, 0, response);
    else if (response)
        nng_http_res_free(response);
    nng_aio_finish(aio, code);
}

static void end_visit(Visit *visit, uint16_t status, const char *text)
{
    respond(visit->aio, status, text);
    heap_free(&visit->text);
    free(visit);
}

static void answer_health(Visit *visit)
{
    if (!monitor.server->is_stopping)
        end_visit(visit, NNG_HTTP_STATUS_OK, "ok\n");
    else
        end_visit(visit, NNG_HTTP_STATUS_SERVICE_UNAVAILABLE, "stopping\n");
}

static void write_metrics(void *user)
{
    Visit *visit = user;
    Error error;
    visit->metrics.has_store_figures = !stats_add_store(monitor.server->store, &visit->metrics.stats, &error);
    metrics_write(&visit->metrics, &visit->text);
}

static void send_metrics(void *user)
{
    Visit *visit = user;
    monitor.server->call_count--;
    if (visit->text.failed)
        end_visit(visit, NNG_HTTP_STATUS_SERVICE_UNAVAILABLE, "out of memory\n");
    else
        end_visit(visit, NNG_HTTP_STATUS_OK, heap_text(&visit->text));
}

static void answer_metrics(Visit *visit)
{
    Server *server = monitor.server;
    visit->metrics = (Metrics){.stats = stats_gather(server),
                               .compile_times = server->counters.compile_times,
                               .draining = server->is_stopping,
                               .start_time = monitor.start_time,
                               .has_tier = server->tier};
    visit->task = (Task){.run = write_metrics, .done = send_metrics, .user = visit};
    server->call_count++; /* so that the loop outlasts the task */
    pool_submit(server->readers, &visit->task);
}

static Visit *take_visits(bool stays_open)
{
    pthread_mutex_lock(&monitor.lock);
    Visit *visits = monitor.arrived;
    monitor.arrived = NULL;
    monitor.is_open &= stays_open;
    pthread_mutex_unlock(&monitor.lock);
    return visits;
}

static void on_wake(uv_async_t *handle)
{
    (void)handle;
    for (Visit *visit = take_visits(true), *next; visit; visit = next) {
        next = visit->next;
        visit->answer(visit);
    }
}

static void pass_to_loop(nng_aio *aio, void (*answer)(Visit *visit))
{
    pthread_mutex_lock(&monitor.lock);
    Visit *visit = monitor.is_open ? malloc(sizeof *visit) : NULL;
    if (visit) {
        *visit = (Visit){.aio = aio, .answer = answer, .next = monitor.arrived};
        monitor.arrived = visit;
        uv_async_send(&monitor.wake_loop);
    }
    pthread_mutex_unlock(&monitor.lock);
    if (!visit)
        respond(aio, NNG_HTTP_STATUS_SERVICE_UNAVAILABLE, "unavailable\n");
}

static void on_health_request(nng_aio *aio)
{
    pass_to_loop(aio, answer_health);
}

static void on_metrics_request(nng_aio *aio)
{
    pass_to_loop(aio, answer_metrics);
}

static int add_page(const char *path, void (*on_request)(nng_aio *aio))
{
    nng_http_handler *handler;
    int code = nng_http_handler_alloc(&handler, path, on_request);
    if (!code && (code = nng_http_server_add_handler(monitor.http, handler)))
        nng_http_handler_free(handler);
    return code;
}

static int start_http(const char *address)
{
    char text[512];
    snprintf(text, sizeof text, "http://%s", address);
    nng_url *url;
    int code = nng_url_parse(&url, text);
    if (code)
        return code;
    code = nng_http_server_hold(&monitor.http, url);
    nng_url_free(url);
    code = code ? code : add_page("/healthz", on_health_request);
    code = code ? code : add_page("/metrics", on_metrics_request);
    return code ? code : nng_http_server_start(monitor.http);
}

Status monitor_open(Server *server, Error *error)
{
    const char *address = server->settings->http;
    if (!address)
        return STATUS_OK;
    if (!SMELT_NNG_IS_STURDY)
        return error_set(error, STATUS_BAD_OPTION, "--http needs an smeltd built with nng 1.10 or newer");
    if (uv_async_init(&server->loop, &monitor.wake_loop, on_wake))
        return error_no_memory(error);
    monitor.server = server;
    monitor.start_time = time(NULL);
    pthread_mutex_lock(&monitor.lock);
    monitor.is_open = true;
    pthread_mutex_unlock(&monitor.lock);
    int code = start_http(address);
    nng_sockaddr bound;
    if (code || (code = nng_http_server_get_addr(monitor.http, &bound)))
        return error_set(error, STATUS_UNAVAILABLE, "cannot serve HTTP on %s: %s", address,
                         nng_strerror(code));
    log_event(
        LOG_INFO, "monitoring", LOG_TEXT("address", address),
        LOG_NUMBER("port", ntohs(bound.s_family == NNG_AF_INET6 ? bound.s_in6.sa_port : bound.s_in.sa_port)));
    return STATUS_OK;
}

void monitor_close(void)
{
    for (Visit *visit = take_visits(false), *next; visit; visit = next) {
        next = visit->next;
        end_visit(visit, NNG_HTTP_STATUS_SERVICE_UNAVAILABLE, "stopping\n");
    }
    if (monitor.http)
        nng_http_server_release(monitor.http);
    monitor.http = NULL;
}
