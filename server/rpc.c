/* Each exchange is an nng context with one aio: it receives, waits for the server's answer, sends, and is
 * used again. nng's threads only put it on a queue for the loop. */
#include "server/rpc.h"

#include "proto/messages.h"
#include "server/idle_peers.h"
#include "server/log.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/supplemental/tls/tls.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RECEIVERS = 8,        /* exchanges that are ready for a request at any time */
    MAX_EXCHANGES = 8192, /* beyond this, requests wait in their connections */
    SEND_TIMEOUT_MS = 60 * 1000,
    /* nng calls a reply sent once its connection has taken it, and drops it if the socket is closed before
     * it is written. So a reply counts as under way for a while longer, unless its peer has gone. */
    SMALL_REPLY = 32 * 1024,
    SMALL_REPLY_LINGER_MS = 50,
    LARGE_REPLY_LINGER_MS = 1000,
    LINGER_SLOTS = 256,
};

typedef struct {
    PeerId peer;
    uint64_t until;
} Linger;

struct Exchange {
    Rpc *rpc;
    nng_ctx context;
    nng_aio *aio;
    nng_msg *request, *reply;
    nng_pipe pipe;
    bool is_sending;
    STAILQ_ENTRY(Exchange) link; /* in `completed` or `spare` */
    Exchange *next_made;
};

typedef STAILQ_HEAD(ExchangeQueue, Exchange) ExchangeQueue;

struct Rpc {
    nng_socket socket;
    RpcHandler *handler;
    void *user;
    uv_async_t wake_loop;
    uv_mutex_t lock;
    ExchangeQueue completed; /* under the lock */
    ExchangeQueue spare;
    Exchange *made;
    size_t made_count, receiving, sending;
    int ipc_listeners[MAX_LISTENERS + 1];
    size_t ipc_listener_count;
    Linger lingers[LINGER_SLOTS]; /* by peer */
    _Atomic int64_t connections, max_connections;
    int last_port;
    IdlePeers tls_peers;
    uv_timer_t idle_timer;
    int closing_handles;
};

const char *rpc_nng_version(void)
{
    return nng_version();
}

static void on_aio_done(void *user)
{
    Exchange *exchange = user;
    Rpc *rpc = exchange->rpc;
    uv_mutex_lock(&rpc->lock);
    STAILQ_INSERT_TAIL(&rpc->completed, exchange, link);
    uv_mutex_unlock(&rpc->lock);
    uv_async_send(&rpc->wake_loop);
}

static Exchange *take_exchange(Rpc *rpc)
{
    Exchange *exchange = STAILQ_FIRST(&rpc->spare);
    if (exchange) {
        STAILQ_REMOVE_HEAD(&rpc->spare, link);
        return exchange;
    }
    exchange = rpc->made_count < MAX_EXCHANGES ? calloc(1, sizeof *exchange) : NULL;
    if (!exchange)
        return NULL;
    exchange->rpc = rpc;
    if (nng_aio_alloc(&exchange->aio, on_aio_done, exchange) ||
        nng_ctx_open(&exchange->context, rpc->socket)) {
        if (exchange->aio)
            nng_aio_free(exchange->aio);
        free(exchange);
        return NULL;
    }
    exchange->next_made = rpc->made;
    rpc->made = exchange;
    rpc->made_count++;
    return exchange;
}

static void start_receivers(Rpc *rpc)
{
    for (Exchange *exchange; rpc->receiving < RECEIVERS && (exchange = take_exchange(rpc));) {
        rpc->receiving++;
        exchange->is_sending = false;
        nng_aio_set_timeout(exchange->aio, NNG_DURATION_INFINITE);
        nng_ctx_recv(exchange->context, exchange->aio);
    }
}

/* The message that a finished aio leaves to us: a request that came, or a reply that did not go. */
static nng_msg *take_message(Exchange *exchange)
{
    bool failed = nng_aio_result(exchange->aio) != 0;
    nng_msg *message = failed == exchange->is_sending ? nng_aio_get_msg(exchange->aio) : NULL;
    nng_aio_set_msg(exchange->aio, NULL);
    return message;
}

static void complete(Rpc *rpc, Exchange *exchange)
{
    nng_msg *message = take_message(exchange);
    if (exchange->is_sending)
        rpc->sending--;
    else
        rpc->receiving--;
    if (message && !exchange->is_sending) {
        exchange->request = message;
        exchange->pipe = nng_msg_get_pipe(message);
        idle_peers_touch(&rpc->tls_peers, exchange->pipe.id);
        rpc->handler(rpc->user, exchange);
        return;
    }
    if (message) { /* the client has stopped reading */
        nng_msg_free(message);
        nng_pipe_close(exchange->pipe);
    }
    STAILQ_INSERT_HEAD(&rpc->spare, exchange, link);
}

static void on_wake(uv_async_t *handle)
{
    Rpc *rpc = handle->data;
    ExchangeQueue completed = STAILQ_HEAD_INITIALIZER(completed);
    uv_mutex_lock(&rpc->lock);
    STAILQ_CONCAT(&completed, &rpc->completed);
    uv_mutex_unlock(&rpc->lock);
    for (Exchange *exchange = STAILQ_FIRST(&completed), *next; exchange; exchange = next) {
        next = STAILQ_NEXT(exchange, link);
        complete(rpc, exchange);
    }
    start_receivers(rpc);
}

static void on_pipe_event(nng_pipe pipe, nng_pipe_ev event, void *user)
{
    Rpc *rpc = user;
    bool is_verified; /* an option that only TLS has */
    rpc->connections += event == NNG_PIPE_EV_ADD_PRE ? 1 : -1;
    if (event != NNG_PIPE_EV_ADD_PRE)
        idle_peers_remove(&rpc->tls_peers, pipe.id);
    else if (rpc->max_connections && rpc->connections > rpc->max_connections)
        nng_pipe_close(pipe);
    else if (nng_pipe_get_bool(pipe, NNG_OPT_TLS_VERIFIED, &is_verified) == 0 &&
             !idle_peers_add(&rpc->tls_peers, pipe.id))
        nng_pipe_close(pipe);
}

static void on_idle_timer(uv_timer_t *timer)
{
    Rpc *rpc = timer->data;
    for (const Exchange *exchange = rpc->made; exchange; exchange = exchange->next_made)
        if (exchange->request)
            idle_peers_touch(&rpc->tls_peers, exchange->pipe.id);
    HeapBuffer idle = {0};
    idle_peers_sweep(&rpc->tls_peers, &idle);
    for (size_t i = 0; i < idle.size / sizeof(PeerId); i++)
        nng_pipe_close((nng_pipe){((const PeerId *)idle.data)[i]});
    heap_free(&idle);
}

void rpc_close_idle_tls_peers(Rpc *rpc, int64_t seconds)
{
    if (seconds)
        uv_timer_start(&rpc->idle_timer, on_idle_timer, seconds * 1000, seconds * 1000);
}

Status rpc_open(uv_loop_t *loop, RpcHandler *handler, void *user, Rpc **opened, Error *error)
{
#if SMELT_NNG_IS_STURDY
    /* Its threads only move bytes, and by default there are several for each core. */
    nng_init_set_parameter(NNG_INIT_MAX_TASK_THREADS, 4);
    nng_init_set_parameter(NNG_INIT_MAX_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
#endif
    Rpc *rpc = calloc(1, sizeof *rpc);
    if (!rpc)
        return error_no_memory(error);
    int code = nng_rep0_open(&rpc->socket);
    if (code || uv_mutex_init(&rpc->lock) || uv_async_init(loop, &rpc->wake_loop, on_wake)) {
        free(rpc);
        return error_set(error, STATUS_INTERNAL, "cannot start nng: %s",
                         nng_strerror(code ? code : NNG_ENOMEM));
    }
    uv_timer_init(loop, &rpc->idle_timer);
    idle_peers_init(&rpc->tls_peers);
    rpc->wake_loop.data = rpc->idle_timer.data = rpc;
    rpc->handler = handler;
    rpc->user = user;
    STAILQ_INIT(&rpc->completed);
    STAILQ_INIT(&rpc->spare);
    nng_socket_set_size(rpc->socket, NNG_OPT_RECVMAXSZ, MAX_MESSAGE_SIZE);
    nng_pipe_notify(rpc->socket, NNG_PIPE_EV_ADD_PRE, on_pipe_event, rpc);
    nng_pipe_notify(rpc->socket, NNG_PIPE_EV_REM_POST, on_pipe_event, rpc);
    start_receivers(rpc);
    *opened = rpc;
    return STATUS_OK;
}

static void free_rpc(uv_handle_t *handle)
{
    Rpc *rpc = handle->data;
    if (--rpc->closing_handles)
        return;
    uv_mutex_destroy(&rpc->lock);
    idle_peers_free(&rpc->tls_peers);
    free(rpc);
}

void rpc_close(Rpc *rpc)
{
    if (!rpc)
        return;
    for (Exchange *exchange = rpc->made; exchange; exchange = exchange->next_made)
        nng_aio_stop(exchange->aio);
    for (Exchange *exchange = STAILQ_FIRST(&rpc->completed); exchange; exchange = STAILQ_NEXT(exchange, link))
        nng_msg_free(take_message(exchange));
    /* The old nng can hang in closing, so there the socket is left to the end of the process. */
    if (!SMELT_NNG_IS_STURDY) {
        uv_close((uv_handle_t *)&rpc->wake_loop, NULL);
        return;
    }
    for (Exchange *exchange = rpc->made, *next; exchange; exchange = next) {
        next = exchange->next_made;
        nng_ctx_close(exchange->context);
        nng_aio_free(exchange->aio);
        free(exchange);
    }
    nng_close(rpc->socket);
    rpc->closing_handles = 2;
    uv_close((uv_handle_t *)&rpc->idle_timer, free_rpc);
    uv_close((uv_handle_t *)&rpc->wake_loop, free_rpc);
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (uv_inet_pton(AF_INET, host, &address) == 0)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0;
}

static const char *find_objection(const nng_url *url, ListenScope scope)
{
    struct stat info;
    if (strcmp(url->u_scheme, "ipc") == 0) /* nng would delete whatever is there */
        return lstat(url->u_path, &info) == 0 && !S_ISSOCK(info.st_mode)
                   ? "a file that is not a socket is there"
                   : NULL;
    bool is_tls = strcmp(url->u_scheme, "tls+tcp") == 0;
    if (!is_tls && strcmp(url->u_scheme, "tcp") != 0)
        return "only ipc:// and tcp://, or tls+tcp://, are supported";
    if (strtoul(url->u_port, NULL, 10) > UINT16_MAX)
        return "a port is at most 65535";
    if (!SMELT_NNG_IS_STURDY)
        return "this smeltd was built with an nng older than 1.10, which is not fit for a network";
    if (scope == LISTEN_ANYWHERE || is_loopback(url->u_hostname))
        return NULL;
    if (scope != LISTEN_ANYWHERE_WITH_TLS)
        return "anyone who can reach that address could use the daemon; use tls+tcp:// with --tokens, or add "
               "--insecure if that is intended";
    return is_tls ? NULL
                  : "tokens and models would cross the network unencrypted; use tls+tcp://, or add "
                    "--insecure if that is intended";
}

static int start_listener(Rpc *rpc, const char *url, bool is_ipc, ListenScope scope, nng_tls_config *tls)
{
    nng_listener listener;
    int code = nng_listener_create(&listener, rpc->socket, url);
    if (code || (tls && (code = nng_listener_set_ptr(listener, NNG_OPT_TLS_CONFIG, tls))))
        return code;
    if (is_ipc)
        rpc->ipc_listeners[rpc->ipc_listener_count++] = nng_listener_id(listener);
    else
        nng_listener_set_bool(listener, NNG_OPT_TCP_KEEPALIVE, true);
    /* nng's own option sets the mode only after the socket has been open to all for a moment. */
    mode_t mask = umask(0177);
    if (scope != LISTEN_OWNER_ONLY)
        umask(mask);
    code = nng_listener_start(listener, 0);
    umask(mask);
    int port = 0;
    if (!code && !is_ipc && nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port) == 0)
        log_event(LOG_INFO, "listening", LOG_TEXT("url", url), LOG_NUMBER("port", port));
    else if (!code)
        log_event(LOG_INFO, "listening", LOG_TEXT("url", url));
    rpc->last_port = port;
    return code;
}

Status rpc_check_address(const char *url, ListenScope scope, Error *error)
{
    nng_url *parsed;
    if (nng_url_parse(&parsed, url) != 0)
        return error_set(error, STATUS_BAD_OPTION,
                         "'%s' is not a URL such as ipc:///run/smelt.sock or "
                         "tcp://127.0.0.1:7070",
                         url);
    const char *objection = find_objection(parsed, scope);
    nng_url_free(parsed);
    if (objection)
        return error_set(error, STATUS_BAD_OPTION, "cannot listen on %s: %s", url, objection);
    return STATUS_OK;
}

Status rpc_listen(Rpc *rpc, const char *url, ListenScope scope, const TlsFiles *tls, Error *error)
{
    nng_tls_config *config = NULL;
    if (rpc_check_address(url, scope, error) || (tls_is_used_by(url) && tls_configure(tls, &config, error)))
        return error->status;
    bool is_ipc = strncasecmp(url, "ipc://", 6) == 0;
    int code = start_listener(rpc, url, is_ipc, scope, config);
    if (config)
        nng_tls_config_free(config);
    if (code)
        return error_set(error, STATUS_UNAVAILABLE, "cannot listen on %s: %s", url,
                         is_ipc && code == NNG_EADDRINVAL ? "a socket's path has 107 bytes at most"
                                                          : nng_strerror(code));
    return STATUS_OK;
}

Bytes exchange_request(const Exchange *exchange)
{
    return (Bytes){nng_msg_body(exchange->request), nng_msg_len(exchange->request)};
}

bool exchange_set_reply(Exchange *exchange, Bytes reply)
{
    nng_msg_free(exchange->reply);
    exchange->reply = NULL;
    if (nng_msg_alloc(&exchange->reply, reply.size) != 0)
        return false;
    memcpy(nng_msg_body(exchange->reply), reply.data, reply.size);
    return true;
}

static void note_reply(Rpc *rpc, PeerId peer, size_t size)
{
    uint64_t until =
        uv_now(rpc->wake_loop.loop) + (size > SMALL_REPLY ? LARGE_REPLY_LINGER_MS : SMALL_REPLY_LINGER_MS);
    Linger *linger = &rpc->lingers[peer % LINGER_SLOTS];
    if (linger->peer != peer || linger->until < until)
        *linger = (Linger){peer, until};
}

void exchange_finish(Exchange *exchange)
{
    Rpc *rpc = exchange->rpc;
    nng_msg *request = exchange->request, *reply = exchange->reply;
    exchange->request = exchange->reply = NULL;
    if (reply) {
        note_reply(rpc, exchange_peer(exchange), nng_msg_len(reply));
        idle_peers_touch(&rpc->tls_peers, exchange_peer(exchange));
        rpc->sending++;
        exchange->is_sending = true;
        nng_aio_set_msg(exchange->aio, reply);
        nng_aio_set_timeout(exchange->aio, SEND_TIMEOUT_MS);
        nng_ctx_send(exchange->context, exchange->aio);
    } else {
        nng_pipe_close(exchange->pipe);
        STAILQ_INSERT_HEAD(&rpc->spare, exchange, link);
        start_receivers(rpc);
    }
    nng_msg_free(request);
}

PeerId exchange_peer(const Exchange *exchange)
{
    return exchange->pipe.id;
}

void exchange_peer_address(const Exchange *exchange, char address[PEER_ADDRESS_SIZE])
{
    nng_sockaddr peer;
    *address = 0;
    if (nng_pipe_get_addr(exchange->pipe, NNG_OPT_REMADDR, &peer) != 0)
        return;
    if (peer.s_family == NNG_AF_INET)
        uv_inet_ntop(AF_INET, &peer.s_in.sa_addr, address, PEER_ADDRESS_SIZE);
    else if (peer.s_family == NNG_AF_INET6)
        uv_inet_ntop(AF_INET6, peer.s_in6.sa_addr, address, PEER_ADDRESS_SIZE);
}

bool exchange_is_over_ipc(const Exchange *exchange)
{
    int listener = nng_listener_id(nng_pipe_listener(exchange->pipe));
    for (size_t i = 0; i < exchange->rpc->ipc_listener_count; i++)
        if (exchange->rpc->ipc_listeners[i] == listener)
            return true;
    return false;
}

bool exchange_is_from_own_user(const Exchange *exchange)
{
    uint64_t user;
    return exchange_is_over_ipc(exchange) &&
           nng_pipe_get_uint64(exchange->pipe, NNG_OPT_IPC_PEER_UID, &user) == 0 && user == geteuid();
}

bool peer_is_connected(PeerId peer)
{
    return nng_listener_id(nng_pipe_listener((nng_pipe){peer})) > 0;
}

int rpc_last_port(const Rpc *rpc)
{
    return rpc->last_port;
}

void rpc_limit_connections(Rpc *rpc, int64_t limit)
{
    rpc->max_connections = limit;
}

int64_t rpc_connection_count(Rpc *rpc)
{
    return rpc->connections;
}

bool rpc_is_sending(const Rpc *rpc)
{
    uint64_t now = uv_now(rpc->wake_loop.loop);
    for (size_t i = 0; i < LINGER_SLOTS; i++)
        if (rpc->lingers[i].until > now && peer_is_connected(rpc->lingers[i].peer))
            return true;
    return rpc->sending;
}
