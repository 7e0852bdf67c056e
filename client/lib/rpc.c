#include "client/lib/rpc.h"

#include "client/lib/link.h"
#include "client/lib/private_daemon.h"

#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    WINDOW = 4, /* requests in flight */
    MAX_STARTS = 8,
    LONGEST_START_MS = 10 * 1000,
    MAX_EAGER_PAUSE_MS = 50, /* just after the daemon was last seen */
    MAX_PAUSE_MS = 500,
    RESTART_PATIENCE = 5, /* times the retry time, for a daemon that keeps coming back and going away */
    BUSY_PATIENCE = 20,   /* times the retry time: a daemon that says it is busy will get round to us */
    MIN_SILENCE_MS = 1000,
    MAX_SILENCE_MS = 10 * 60 * 1000, /* even from a daemon that answers pings */
};

/* One call, through all its tries. */
typedef struct {
    Waiter waiter;
    Task *task;
    bool single_try;
    bool timed_out;
    bool was_cut_off; /* the last try reached a daemon, which then went away */
    int busy_ms;      /* the last try was refused with this time to wait */
    int64_t last_probe;
    int starts;
    bool located;
    Location location;
    Link *link;
    const Batch *batch;
    size_t sent, taken;
    HeapBuffer request;
    struct {
        uint32_t id;
        bool arrived;
        Reply reply;
    } slots[WINDOW];
} Call;

typedef struct {
    const void *request;
    Reply *reply;
} Single;

static Status on_idle(Waiter *waiter);
static Status exchange(Call *call);

void reply_free(Reply *reply)
{
    wire_free(reply->message);
    heap_free(&reply->bytes);
    memset(reply, 0, sizeof *reply);
}

static void call_init(Call *call, Task *task, const Batch *batch, bool single_try)
{
    *call = (Call){.waiter = {on_idle, clock_ms()}, .task = task, .batch = batch, .single_try = single_try};
}

static void call_finish(Call *call)
{
    link_close(call->link);
    heap_free(&call->request);
    for (size_t i = 0; i < WINDOW; i++)
        reply_free(&call->slots[i].reply);
}

static Status make_single(void *user, size_t index, const void **request)
{
    (void)index;
    *request = ((Single *)user)->request;
    return STATUS_OK;
}

static Status take_single(void *user, size_t index, Reply *reply)
{
    (void)index;
    Reply *kept = ((Single *)user)->reply;
    if (kept) {
        reply_free(kept);
        *kept = *reply;
        memset(reply, 0, sizeof *reply);
    }
    return STATUS_OK;
}

static Status locate(Call *call)
{
    if (call->located)
        return STATUS_OK;
    Status status = location_find(call->task->client->cache_dir, &call->location, thread_error());
    call->located = !status;
    return status;
}

static Status open_link(Call *call)
{
    static const char ipc[] = "ipc://";
    const SmeltClient *client = call->task->client;
    const char *url = client->server;
    call->waiter.last_activity = clock_ms();
    if (client->bad_retry_variable)
        return failure(STATUS_BAD_REQUEST, "SMELT_RETRY_SECONDS must be a whole number from 0 to 86400");
    if (url && !strncmp(url, ipc, strlen(ipc)))
        return link_open_ipc(url + strlen(ipc), &call->waiter, &call->link);
    if (url)
        return link_open_nng(url, &client->credentials, &call->waiter, &call->link);

    Status status = locate(call);
    if (status || (status = link_open_ipc(call->location.socket, &call->waiter, &call->link)))
        return status;
    if (call->link->peer_user != geteuid())
        return failure(STATUS_STORAGE,
                       "the daemon of '%s' is another user's; set SMELT_CACHE_DIR to a folder of your own",
                       call->location.folder);
    return STATUS_OK;
}

/* Asks on a new connection. */
static Status ask_once(Task *task, Method method, Single *single, pid_t *daemon, bool *timed_out)
{
    Call call;
    Batch batch = {method, 1, single, make_single, take_single};
    call_init(&call, task, &batch, true);
    Status status = open_link(&call);
    if (daemon)
        *daemon = !call.link ? -(pid_t)call.timed_out : call.link->peer > 0 ? call.link->peer : -1;
    pid_t parent = daemon && *daemon > 0 && method == METHOD_STOP ? process_parent(*daemon) : 0;
    if (!status)
        status = exchange(&call);
    if (!status && parent && single->reply && single->reply->body.stop.pid == parent)
        *daemon = parent;
    if (timed_out)
        *timed_out = call.timed_out;
    call_finish(&call);
    return status;
}

/* Tells a daemon that is slow from one that has stopped answering, and ends a private one that has. The
 * owner is read first, so that a successor which another client starts meanwhile is never the one ended. */
static Status probe(Call *call)
{
    bool is_private = !call->task->client->server;
    Status status = is_private ? locate(call) : STATUS_OK;
    if (status)
        return status;
    pid_t owner = is_private ? location_owner(&call->location) : 0;
    status = ask_once(call->task, METHOD_PING, &(Single){0}, NULL, &call->timed_out);
    call->last_probe = clock_ms();
    if (!call->timed_out)
        return status == STATUS_CANCELLED ? status : STATUS_OK;
    status = private_daemon_end(call->task, &call->location, owner, 0);
    return status ? status : failure(STATUS_UNAVAILABLE, "it does not answer");
}

static Status on_idle(Waiter *waiter)
{
    Call *call = (Call *)waiter;
    Status status = task_tick(call->task);
    int64_t share = call->task->client->retry_ms / 6;
    int64_t patience = share > MIN_SILENCE_MS && !call->task->silent ? share : MIN_SILENCE_MS;
    int64_t now = clock_ms();
    int64_t silence = now - waiter->last_activity;
    if (status || silence < patience || now - call->last_probe < patience)
        return status;
    if (!call->single_try && silence < MAX_SILENCE_MS)
        return probe(call);
    call->timed_out = true;
    return failure(STATUS_UNAVAILABLE, "it does not answer");
}

static Status send_next(Call *call)
{
    const Batch *batch = call->batch;
    const SmeltClient *client = call->task->client;
    const void *body = NULL;
    Status status = batch->make(batch->user, call->sent, &body);
    if (status)
        return status;
    bool wants_own_build = !client->server && !client->daemon_is_foreign && !call->single_try;
    heap_truncate(&call->request, 0);
    request_encode_with_token(&call->request, batch->method, wants_own_build ? protocol_build_id : NULL,
                              call->link->token, body);
    if (call->request.failed)
        return failure_no_memory();
    uint32_t id = call->link->next_id++ & ~REQUEST_ID_MARK;
    if (call->request.size > MAX_MESSAGE_SIZE - sizeof id)
        return failure(STATUS_BAD_REQUEST, "the options and the list of files exceed the limit of %d MiB",
                       MAX_MESSAGE_SIZE >> 20);
    call->slots[call->sent % WINDOW].id = id;
    call->slots[call->sent % WINDOW].arrived = false;
    call->sent++;
    return call->link->transport->send(call->link, &call->waiter, id, heap_bytes(&call->request));
}

/* Replies come in any order, so the bytes land in the oldest request's buffer and are then swapped. */
static Status receive_any(Call *call)
{
    HeapBuffer *landing = &call->slots[call->taken % WINDOW].reply.bytes;
    uint32_t id = 0;
    Status status = call->link->transport->receive(call->link, &call->waiter, &id, landing);
    for (size_t i = call->taken; !status && i < call->sent; i++) {
        if (call->slots[i % WINDOW].id != id || call->slots[i % WINDOW].arrived)
            continue;
        HeapBuffer received = *landing;
        *landing = call->slots[i % WINDOW].reply.bytes;
        call->slots[i % WINDOW].reply.bytes = received;
        call->slots[i % WINDOW].arrived = true;
        return STATUS_OK;
    }
    return status ? status : failure(STATUS_INTERNAL, "the daemon answered a request that was not made");
}

static Status take_next(Call *call)
{
    const Batch *batch = call->batch;
    Reply *reply = &call->slots[call->taken % WINDOW].reply;
    wire_free(reply->message);
    Status status =
        reply_decode(heap_bytes(&reply->bytes), batch->method, &reply->body, &reply->message, thread_error());
    if (status == STATUS_UNAVAILABLE)
        call->busy_ms = reply_retry_time(reply->message);
    if (!status && !(status = batch->take(batch->user, call->taken, reply)))
        call->taken++;
    return status;
}

static Status exchange(Call *call)
{
    Status status = STATUS_OK;
    call->sent = call->taken;
    call->waiter.last_activity = clock_ms();
    while (!status && call->taken < call->batch->count) {
        if (call->sent < call->batch->count && call->sent - call->taken < WINDOW)
            status = send_next(call);
        else if (!call->slots[call->taken % WINDOW].arrived)
            status = receive_any(call);
        else
            status = take_next(call);
    }
    return status;
}

static Status start_daemon(Call *call)
{
    if (call->starts++ == MAX_STARTS)
        return failure(STATUS_INTERNAL, "the daemon keeps stopping; see %s", call->location.log);
    pid_t owner = location_owner(&call->location);
    int64_t start = clock_ms();
    Status status = private_daemon_start(call->task, &call->location);
    /* The owner holds the cache, yet has not listened in all the time that smeltd waits for it. */
    if (status == STATUS_STORAGE && clock_ms() - start > LONGEST_START_MS && owner > 0 &&
        location_owner(&call->location) == owner) {
        status = private_daemon_end(call->task, &call->location, owner, MIN_SILENCE_MS);
        status = status ? status : private_daemon_start(call->task, &call->location);
    }
    Reply reply = {0};
    if (!status && !ask_once(call->task, METHOD_PING, &(Single){.reply = &reply}, NULL, NULL))
        call->task->client->daemon_is_foreign = strcmp(reply.body.ping.build, protocol_build_id) != 0;
    reply_free(&reply);
    return status;
}

static Status try_once(Call *call)
{
    SmeltClient *client = call->task->client;
    call->timed_out = false;
    call->busy_ms = 0;
    call->link = client_take_link(client);
    bool has_served = call->link;
    Status status = has_served ? STATUS_OK : open_link(call);
    if (status == STATUS_UNAVAILABLE && !client->server && !(status = start_daemon(call)))
        status = open_link(call);
    bool connected = !status;
    if (connected)
        status = exchange(call);

    /* A refusal leaves the connection sound, and closing it would let go of the jobs that it carried. */
    bool refused = call->sent == call->taken + 1 && call->slots[call->taken % WINDOW].arrived;
    call->was_cut_off = connected && !call->timed_out && !call->slots[call->taken % WINDOW].arrived;
    bool is_worth_keeping = status != STATUS_UNAVAILABLE || (has_served && call->busy_ms);
    if (connected && (!status || (refused && is_worth_keeping)))
        client_keep_link(client, call->link);
    else
        link_close(call->link);
    call->link = NULL;
    return status;
}

static Status pause_before_retry(const Call *call, int64_t milliseconds)
{
    Task waiting = {.client = call->task->client, .cancelled = call->task->cancelled};
    waiting.detail = waiting.client->server ? waiting.client->server : "the daemon";
    Status status = STATUS_OK;
    for (int64_t end = clock_ms() + milliseconds, now; !status && (now = clock_ms()) < end;)
        status = task_pause(&waiting, end - now);
    return status;
}

/* Between a half and one and a half times as long, so that refused clients do not all come back at once. */
static int64_t scatter(int64_t milliseconds)
{
    uint32_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        return milliseconds;
    return milliseconds / 2 + random % (milliseconds + 1);
}

static Status retry(Call *call)
{
    const SmeltClient *client = call->task->client;
    int64_t first_failure = 0, last_seen = 0, busy_since = 0;
    for (int failures = 0;; failures++) {
        size_t taken = call->taken;
        Status status = try_once(call);
        if (status != STATUS_UNAVAILABLE)
            return status;
        if (call->taken > taken) {
            failures = 0;
            busy_since = 0;
        }
        if (call->busy_ms) {
            busy_since = busy_since ? busy_since : clock_ms();
            if (clock_ms() - busy_since >= BUSY_PATIENCE * client->retry_ms)
                return status;
            if ((status = pause_before_retry(call, scatter(call->busy_ms))))
                return status;
            failures = -1;
            continue;
        }
        if (failures == 0)
            first_failure = clock_ms();
        if (failures == 0 || call->was_cut_off)
            last_seen = clock_ms();
        /* The first failure may be no more than an idle connection to a daemon that has since gone. */
        int64_t waited = clock_ms() - last_seen;
        bool is_hopeless = clock_ms() - first_failure >= RESTART_PATIENCE * client->retry_ms;
        if (failures > 0 && (waited >= client->retry_ms || is_hopeless))
            return failure(status, "cannot reach the daemon at %s: %s",
                           client->server ? client->server : call->location.socket, thread_error()->message);
        int64_t pause = (failures < MAX_EAGER_PAUSE_MS ? failures : MAX_EAGER_PAUSE_MS) + waited / 8;
        if ((status = pause_before_retry(call, pause < MAX_PAUSE_MS ? pause : MAX_PAUSE_MS)))
            return status;
    }
}

Status rpc_batch(Task *task, const Batch *batch)
{
    if (!task->client)
        return failure_no_memory();
    if (batch->count == 0)
        return STATUS_OK;
    Call call;
    call_init(&call, task, batch, false);
    Status status = retry(&call);
    call_finish(&call);
    return status;
}

Status rpc_call(Task *task, Method method, const void *request, Reply *reply)
{
    return rpc_batch(task, &(Batch){method, 1, &(Single){request, reply}, make_single, take_single});
}

Status rpc_try(Task *task, Method method, const void *request, pid_t *daemon)
{
    Reply reply = {0};
    Status status = ask_once(task, method, &(Single){request, &reply}, daemon, NULL);
    reply_free(&reply);
    return status;
}
