#include "server/call.h"

#include "server/access.h"
#include "server/limits.h"
#include "server/methods.h"
#include "server/quarantine.h"
#include "server/tier.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static CallStep *const first_steps[METHOD_COUNT] = {
#define X(id, name, Request, Reply) [METHOD_##id] = method_##name,
    METHOD_LIST(X)
#undef X
};

/* A private daemon makes way for the build of a client that finds it idle. */
static bool should_make_way(const Call *call)
{
    const Server *server = call->server;
    const char *build = call->request.build;
    return server->settings->is_private && *build && strcmp(build, protocol_build_id) != 0 &&
           call->request.method != METHOD_STOP && server->call_count == 1 && !server_has_work(server);
}

/* While the last jobs end, their clients can still wait for them and fetch what they made. */
static bool is_refused(const Call *call)
{
    const Server *server = call->server;
    return server->is_stopping && !server_has_work(server) && call->request.method != METHOD_STOP;
}

void call_begin(void *user, Exchange *exchange)
{
    Server *server = user;
    Call *call = calloc(1, sizeof *call);
    if (!call) {
        exchange_finish(exchange);
        return;
    }
    call->server = server;
    call->exchange = exchange;
    call->arrived = server->last_active = uv_now(&server->loop);
    server->call_count++;
    server->counters.requests++;
    if (request_decode(exchange_request(exchange), &call->request, &call->message, &call->error) ||
        access_admit(call) || limits_admit_connection(call)) {
        call_finish(call);
        return;
    }
    log_event(LOG_DEBUG, "request", LOG_TEXT("method", methods[call->request.method].name),
              LOG_NUMBER("peer", exchange_peer(exchange)),
              LOG_NUMBER("bytes", exchange_request(exchange).size));
    if (should_make_way(call))
        server_stop(server, "a client of another build called");
    if (is_refused(call))
        call_fail(call, STATUS_UNAVAILABLE, "the daemon is stopping");
    else
        first_steps[call->request.method](call);
}

static void run_work(void *user)
{
    Call *call = user;
    Bytes request = exchange_request(call->exchange);
    /* A request that names no job is the same from every client, and must never be refused. */
    if (*call->job && quarantine_check_request(request, &call->error))
        return;
    quarantine_watch_request(*call->job ? &request : NULL, methods[call->request.method].name);
    call->error.status = call->work(call);
    quarantine_watch_request(NULL, NULL);
}

static void run_next_step(void *user)
{
    Call *call = user;
    call->then(call);
}

void call_hand_over(Call *call, Pool *pool, CallWork *work, CallStep *then)
{
    call->work = work;
    call->then = then;
    call->task = (Task){.run = run_work, .done = run_next_step, .user = call};
    pool_submit(pool, &call->task);
}

Status call_set_reply(Call *call, const void *body)
{
    HeapBuffer reply = {0};
    reply_encode(&reply, call->request.method, body);
    bool is_set = !reply.failed && exchange_set_reply(call->exchange, heap_bytes(&reply));
    heap_free(&reply);
    return is_set ? STATUS_OK : error_no_memory(&call->error);
}

static void set_error_reply(Call *call)
{
    const Error *error = &call->error;
    bool is_notable =
        error->status == STATUS_BAD_REQUEST || (status_exit_code(error->status) == 3 && !call->retry_ms);
    log_event(is_notable ? LOG_WARNING : LOG_DEBUG, "refused",
              LOG_TEXT("status", status_names[error->status]),
              LOG_NUMBER("peer", exchange_peer(call->exchange)), LOG_TEXT("error", error->message));
    HeapBuffer reply = {0};
    reply_encode_refusal(&reply, error, call->retry_ms);
    if (!reply.failed)
        exchange_set_reply(call->exchange, heap_bytes(&reply));
    heap_free(&reply);
}

static void start_again(Call *call)
{
    if (call->state)
        call->free_state(call->state);
    call->state = NULL;
    call->error.status = STATUS_OK;
    first_steps[call->request.method](call);
}

void call_finish(Call *call)
{
    Server *server = call->server;
    /* Whatever the method, a job that this daemon lacks may be another's. */
    if (call->error.status == STATUS_UNKNOWN_JOB && tier_ask(call, TIER_FOR_JOB, (Bytes){0}, start_again))
        return;
    if (call->error.status == STATUS_UNKNOWN_JOB && server->tier && server->is_stopping)
        error_set(&call->error, STATUS_UNAVAILABLE, "the daemon is stopping");
    if (call->error.status == STATUS_UNKNOWN_JOB && call->tier_has_failed)
        error_set(&call->error, STATUS_UNKNOWN_JOB,
                  "this daemon lacks job %s, and could not read it from the shared tier; its log says why",
                  call->job);
    if (call->error.status)
        set_error_reply(call);
    exchange_finish(call->exchange);
    if (call->state)
        call->free_state(call->state);
    wire_free(call->message);
    free(call);
    server->call_count--;
    server->last_active = uv_now(&server->loop);
}

void call_answer(Call *call, const void *body)
{
    call->error.status = call_set_reply(call, body);
    call_finish(call);
}

Status copy_key_prefix(const char *what, Text given, char prefix[DIGEST_HEX_SIZE + 1], Error *error)
{
    size_t length = strspn(given, "0123456789abcdefABCDEF");
    if (given[length] || length < MIN_JOB_PREFIX || length > DIGEST_HEX_SIZE)
        return error_set(error, STATUS_BAD_REQUEST,
                         "'%.80s' is not a %s: give %d to %d of its hexadecimal digits", given, what,
                         MIN_JOB_PREFIX, DIGEST_HEX_SIZE);
    for (size_t i = 0; i <= length; i++)
        prefix[i] = (char)tolower((unsigned char)given[i]);
    return STATUS_OK;
}
