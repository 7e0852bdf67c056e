/* Links through nng, which is loaded on first use. Each is a raw REQ socket with one pipe: a cooked one
 * would allow one request in flight, and would resend behind our back. */
#include "client/lib/installation.h"
#include "client/lib/link.h"
#include "client/lib/thread.h"
#include "proto/messages.h"
#include "proto/text_file.h"

#include <dlfcn.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <nng/supplemental/tls/tls.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NNG_SONAME "libnng.so.1"

/* clang-format off */
#define NNG_FUNCTIONS(X) \
    X(req0_open_raw) X(close) X(pipe_notify) X(socket_set_ms) X(socket_set_size) X(strerror) \
    X(sendmsg) X(recvmsg) X(msg_alloc) X(msg_free) X(msg_body) X(msg_len) \
    X(msg_header_append_u32) X(msg_header_chop_u32) X(dialer_create) X(dialer_set_ptr) X(dialer_start) \
    X(url_parse) X(url_free) X(tls_config_alloc) X(tls_config_free) X(tls_config_version) \
    X(tls_config_server_name) X(tls_config_ca_chain) X(tls_config_own_cert)
/* clang-format on */

static struct {
#define X(name) __typeof__(nng_##name) *(name);
    NNG_FUNCTIONS(X)
#undef X
} nng;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static pid_t loading_process;
static bool loaded;

typedef struct {
    Link link;
    nng_socket socket;
    atomic_bool dropped;
    HeapBuffer token;
    const char *url; /* the rest serves the thread that dials */
    nng_tls_config *tls;
    int dial_result;
} NngLink;

static void load(void)
{
    loading_process = getpid();
    /* The system's nng comes last, since it may be too old: before it, an installed copy or the build's. */
    static const char *const places[] = {"smelt/" NNG_SONAME, SMELT_BINDIR_TO_LIBDIR "/smelt/" NNG_SONAME,
                                         NULL};
    char path[PATH_MAX];
    void *library = dlopen(installation_find(places, path) ? path : SMELT_NNG_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library && !(library = dlopen(NNG_SONAME, RTLD_NOW | RTLD_LOCAL)))
        return;
    loaded = true;
#define X(name) loaded = loaded && (*(void **)&nng.name = dlsym(library, "nng_" #name));
    NNG_FUNCTIONS(X)
#undef X
}

static Status from_nng(int code)
{
    return code ? failure(STATUS_UNAVAILABLE, "%s", nng.strerror(code)) : STATUS_OK;
}

/* Judges one bounded try: OK after a time-out means try again. */
static Status after_try(NngLink *link, Waiter *waiter, int code)
{
    if (code == 0)
        waiter->last_activity = clock_ms();
    if (code != NNG_ETIMEDOUT)
        return from_nng(code);
    return link->dropped ? failure(STATUS_UNAVAILABLE, "the connection was lost") : waiter->idle(waiter);
}

static Status network_send(Link *base, Waiter *waiter, uint32_t id, Bytes body)
{
    NngLink *link = (NngLink *)base;
    nng_msg *message = NULL;
    if (link->dropped)
        return failure(STATUS_UNAVAILABLE, "the connection was lost");
    if (nng.msg_alloc(&message, body.size) != 0)
        return failure_no_memory();
    memcpy(nng.msg_body(message), body.data, body.size);
    int code = nng.msg_header_append_u32(message, id | REQUEST_ID_MARK);
    Status status = from_nng(code);
    for (bool sent = false; !status && !sent; sent = code == 0) {
        code = nng.sendmsg(link->socket, message, 0);
        status = after_try(link, waiter, code);
    }
    if (code != 0)
        nng.msg_free(message);
    return status;
}

static Status network_receive(Link *base, Waiter *waiter, uint32_t *id, HeapBuffer *body)
{
    NngLink *link = (NngLink *)base;
    nng_msg *message = NULL;
    for (int code = NNG_ETIMEDOUT; code != 0;) {
        code = nng.recvmsg(link->socket, &message, 0);
        Status status = after_try(link, waiter, code);
        if (status)
            return status;
    }
    Status status = from_nng(nng.msg_header_chop_u32(message, id));
    *id &= ~REQUEST_ID_MARK;
    heap_truncate(body, 0);
    heap_append(body, nng.msg_body(message), nng.msg_len(message));
    nng.msg_free(message);
    return body->failed ? failure_no_memory() : status;
}

static void network_close(Link *base)
{
    /* In a forked child, any call into nng aborts. */
    if (base->owner == getpid())
        nng.close(((NngLink *)base)->socket);
    heap_free(&((NngLink *)base)->token);
    free(base);
}

static const Transport network_transport = {network_send, network_receive, network_close};

static void on_pipe_removed(nng_pipe pipe, nng_pipe_ev event, void *link)
{
    (void)pipe;
    (void)event;
    ((NngLink *)link)->dropped = true;
}

static void *run_dial(void *argument)
{
    NngLink *link = argument;
    nng_dialer dialer;
    int code = nng.dialer_create(&dialer, link->socket, link->url);
    if (!code && link->tls)
        code = nng.dialer_set_ptr(dialer, NNG_OPT_TLS_CONFIG, link->tls);
    link->dial_result = code ? code : nng.dialer_start(dialer, 0);
    return NULL;
}

static bool join_within_tick(pthread_t thread)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += TICK_MS * 1000000L;
    limit.tv_sec += limit.tv_nsec / 1000000000L;
    limit.tv_nsec %= 1000000000L;
    return pthread_timedjoin_np(thread, NULL, &limit) == 0;
}

/* Only a blocking dial says why it failed, and only closing the socket ends one early. */
static Status dial(NngLink *link, Waiter *waiter)
{
    pthread_t thread;
    if (!thread_start(&thread, run_dial, link))
        return failure_no_memory();
    while (!join_within_tick(thread)) {
        Status status = waiter->idle(waiter);
        if (status) {
            nng.close(link->socket);
            pthread_join(thread, NULL);
            return status;
        }
    }
    int code = link->dial_result;
    if (code == NNG_ENOTSUP || code == NNG_EINVAL || code == NNG_EADDRINVAL)
        return failure(
            code == NNG_EADDRINVAL ? STATUS_STORAGE : STATUS_BAD_REQUEST,
            "cannot use the server '%s': %s; write ipc://PATH or tcp://HOST:PORT, or tls+tcp://HOST:PORT",
            link->url, nng.strerror(code));
    /* nng does not say which side objected, and a daemon that objects may just hang up. */
    if (code == NNG_EPEERAUTH || code == NNG_ECRYPTO)
        return failure(
            STATUS_DENIED,
            "TLS with %s failed: its certificate is not trusted (SMELT_TLS_CA), has expired or is for "
            "another name (SMELT_TLS_SERVER_NAME), or it wants one of yours (SMELT_TLS_CERT, SMELT_TLS_KEY)",
            link->url);
    if (link->tls && (code == NNG_ECONNSHUT || code == NNG_ECONNRESET || code == NNG_ECLOSED))
        return failure(STATUS_UNAVAILABLE,
                       "it hung up in the TLS handshake; does it speak TLS, and does it want a "
                       "certificate of yours (SMELT_TLS_CERT, SMELT_TLS_KEY)?");
    return from_nng(code);
}

static int configure(NngLink *link)
{
    int code = nng.socket_set_ms(link->socket, NNG_OPT_SENDTIMEO, TICK_MS);
    code = code ? code : nng.socket_set_ms(link->socket, NNG_OPT_RECVTIMEO, TICK_MS);
    code = code ? code : nng.socket_set_size(link->socket, NNG_OPT_RECVMAXSZ, MAX_MESSAGE_SIZE);
    return code ? code : nng.pipe_notify(link->socket, NNG_PIPE_EV_REM_POST, on_pipe_removed, link);
}

static Status trust_authorities(nng_tls_config *config, const Credentials *credentials)
{
    HeapBuffer text = {0};
    Status status = credentials_read_authorities(credentials, &text);
    if (!status && nng.tls_config_ca_chain(config, heap_text(&text), NULL))
        status = failure(STATUS_BAD_OPTION, "SMELT_TLS_CA must name a file of certificates in PEM form");
    heap_free(&text);
    return status;
}

static Status show_certificate(nng_tls_config *config, const Credentials *credentials)
{
    HeapBuffer certificate = {0}, key = {0};
    Status status = text_file_read(credentials->certificate, &certificate, thread_error());
    if (!status)
        status = text_file_read(credentials->key ? credentials->key : credentials->certificate, &key,
                                thread_error());
    if (!status && nng.tls_config_own_cert(config, heap_text(&certificate), heap_text(&key), NULL))
        status =
            failure(STATUS_BAD_OPTION, "SMELT_TLS_CERT and SMELT_TLS_KEY must name a certificate and a key "
                                       "without a password, in PEM form");
    heap_free(&certificate);
    heap_free(&key);
    return status;
}

/* Each link has a configuration of its own and keeps to TLS 1.2, since mbedTLS may be built without locks.
 * Without a server name, some versions of nng would check none. */
static Status prepare_tls(NngLink *link, const Credentials *credentials)
{
    nng_url *url;
    if (strncasecmp(link->url, "tls+", 4) != 0)
        return STATUS_OK;
    int code = nng.url_parse(&url, link->url);
    if (!code) {
        const char *name = credentials->server_name ? credentials->server_name : url->u_hostname;
        code = nng.tls_config_alloc(&link->tls, NNG_TLS_MODE_CLIENT);
        code = code ? code : nng.tls_config_version(link->tls, NNG_TLS_1_2, NNG_TLS_1_2);
        code = code ? code : nng.tls_config_server_name(link->tls, name);
        nng.url_free(url);
    }
    if (code)
        return failure(STATUS_BAD_REQUEST, "cannot use the server '%s': %s", link->url, nng.strerror(code));
    Status status = trust_authorities(link->tls, credentials);
    return status || !credentials->certificate ? status : show_certificate(link->tls, credentials);
}

static Status connect_link(NngLink *link, const Credentials *credentials, Waiter *waiter)
{
    Status status = from_nng(nng.req0_open_raw(&link->socket));
    status = status ? status : from_nng(configure(link));
    status = status ? status : credentials_read_token(credentials, &link->token);
    status = status ? status : prepare_tls(link, credentials);
    status = status ? status : dial(link, waiter);
    if (status == STATUS_DENIED) /* a daemon that dies in the handshake can look the same, once */
        status = dial(link, waiter);
    if (link->tls)
        nng.tls_config_free(link->tls);
    link->link.token = heap_text(&link->token);
    return status;
}

Status link_open_nng(const char *url, const Credentials *credentials, Waiter *waiter, Link **result)
{
    pthread_once(&load_once, load);
    if (!loaded)
        return failure(STATUS_STORAGE, "cannot load nng (%s), which '%s' needs", SMELT_NNG_LIBRARY, url);
    if (loading_process != getpid())
        return failure(STATUS_BAD_REQUEST,
                       "cannot reach '%s' from a forked child of a process that has used nng; fork before "
                       "the first call, use an ipc:// server, or run the smelt command",
                       url);
    NngLink *link = calloc(1, sizeof *link);
    if (!link)
        return failure_no_memory();
    link->link = (Link){.transport = &network_transport, .owner = getpid()};
    link->url = url;
    Status status = connect_link(link, credentials, waiter);
    if (status)
        network_close(&link->link);
    else
        *result = &link->link;
    return status;
}
