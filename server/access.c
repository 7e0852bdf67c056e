#include "server/access.h"

#include "server/tls.h"
#include "server/tokens.h"

#include <stdlib.h>
#include <string.h>

enum { REFRESH_MS = 1000 };

/* A method that is not here needs the admin right. */
static const Right needed[METHOD_COUNT] = {
    [METHOD_PING] = RIGHT_READ,      [METHOD_WAIT] = RIGHT_READ,   [METHOD_READ] = RIGHT_READ,
    [METHOD_TRACE] = RIGHT_READ,     [METHOD_IR] = RIGHT_READ,     [METHOD_DIFF] = RIGHT_READ,
    [METHOD_DUMP] = RIGHT_READ,      [METHOD_JOBS] = RIGHT_READ,   [METHOD_PASSES] = RIGHT_READ,
    [METHOD_OPS] = RIGHT_READ,       [METHOD_STATS] = RIGHT_READ,  [METHOD_CANCEL] = RIGHT_READ,
    [METHOD_GRAPH] = RIGHT_READ,     [METHOD_NODE] = RIGHT_READ,   [METHOD_REPORT] = RIGHT_READ,
    [METHOD_SUBMIT] = RIGHT_COMPILE, [METHOD_PUT] = RIGHT_COMPILE,
};

struct Access {
    const char *path;
    uv_mutex_t lock;
    HeapBuffer tokens; /* changed under the lock */
    bool is_unreadable;
    Pool *watcher; /* a thread of its own, so that no other work delays a revocation */
    uv_timer_t timer;
    Task refresh;
    bool is_refreshing;
};

Status access_open(const Settings *settings, Access **opened, Error *error)
{
    if (!settings->tokens)
        return STATUS_OK;
    Access *access = calloc(1, sizeof *access);
    if (!access || uv_mutex_init(&access->lock)) {
        free(access);
        return error_no_memory(error);
    }
    *opened = access;
    access->path = settings->tokens;
    if (tokens_read(access->path, &access->tokens, error))
        return error->status;
    if (!access->tokens.size)
        return error_set(error, STATUS_BAD_OPTION, "'%s' holds no token; write lines such as 'compile TOKEN'",
                         access->path);
    return STATUS_OK;
}

static void free_access(uv_handle_t *timer)
{
    free(timer->data);
}

void access_close(Access *access)
{
    if (!access)
        return;
    pool_close(access->watcher);
    uv_mutex_destroy(&access->lock);
    heap_free(&access->tokens);
    if (access->watcher)
        uv_close((uv_handle_t *)&access->timer, free_access);
    else
        free(access);
}

Status access_check_settings(const Settings *settings, Error *error)
{
    Access *access = NULL;
    Status status = access_open(settings, &access, error);
    access_close(access);
    Remote *remote = NULL;
    if (!status && settings->tier.url)
        status = remote_open(&settings->tier, &remote, error);
    remote_close(remote);
    for (size_t i = 0; i < settings->listen_count && !status; i++)
        status = rpc_check_address(settings->listen[i], settings_listen_scope(settings), error);
    if (status)
        return status;
    bool wants_tls = false;
    for (size_t i = 0; i < settings->listen_count; i++)
        wants_tls |= tls_is_used_by(settings->listen[i]);
    const TlsFiles *tls = &settings->tls;
    if (!wants_tls && (tls->certificate || tls->key || tls->client_authority))
        return error_set(error, STATUS_BAD_OPTION,
                         "there are TLS files but no listener to use them; add --listen tls+tcp://HOST:PORT");
    return wants_tls ? tls_check(tls, error) : STATUS_OK;
}

static void refresh(void *user)
{
    Access *access = user;
    HeapBuffer tokens = {0};
    Error error;
    bool failed = tokens_read(access->path, &tokens, &error);
    if (failed && !access->is_unreadable)
        log_event(LOG_ERROR, "tokens_not_reloaded", LOG_TEXT("error", error.message));
    access->is_unreadable = failed;
    HeapBuffer earlier = access->tokens;
    if (failed ||
        (tokens.size == earlier.size && (!tokens.size || !memcmp(tokens.data, earlier.data, tokens.size)))) {
        heap_free(&tokens);
        return;
    }
    uv_mutex_lock(&access->lock);
    access->tokens = tokens;
    uv_mutex_unlock(&access->lock);
    heap_free(&earlier);
    log_event(LOG_INFO, "tokens_reloaded", LOG_NUMBER("tokens", tokens.size / sizeof(Token)));
}

static void after_refresh(void *access)
{
    ((Access *)access)->is_refreshing = false;
}

static void on_tick(uv_timer_t *timer)
{
    Access *access = timer->data;
    if (access->is_refreshing)
        return;
    access->is_refreshing = true;
    access->refresh = (Task){.run = refresh, .done = after_refresh, .user = access};
    pool_submit(access->watcher, &access->refresh);
}

Status access_watch(Access *access, uv_loop_t *loop, Error *error)
{
    if (!access)
        return STATUS_OK;
    if (!(access->watcher = pool_create(loop, 1)))
        return error_set(error, STATUS_INTERNAL, "cannot start a thread");
    uv_timer_init(loop, &access->timer);
    access->timer.data = access;
    uv_timer_start(&access->timer, on_tick, REFRESH_MS, REFRESH_MS);
    return STATUS_OK;
}

static Token identify(Access *access, Text secret)
{
    uv_mutex_lock(&access->lock);
    const Token *found = tokens_find(&access->tokens, secret);
    Token token = found ? *found : (Token){0};
    uv_mutex_unlock(&access->lock);
    return token;
}

Status access_admit(Call *call)
{
    Access *access = call->server->access;
    if (!access || exchange_is_over_ipc(call->exchange))
        return STATUS_OK;
    const char *method = methods[call->request.method].name;
    Right right = needed[call->request.method] ? needed[call->request.method] : RIGHT_ADMIN;
    Token token = identify(access, call->request.token);
    if (token.right >= right)
        return STATUS_OK;

    call->server->counters.denied++;
    char address[PEER_ADDRESS_SIZE];
    exchange_peer_address(call->exchange, address);
    log_event(LOG_WARNING, "denied", LOG_TEXT("method", method), LOG_TEXT("address", address),
              LOG_TEXT(token.right ? "name" : NULL, token.name));
    if (token.right)
        return error_set(&call->error, STATUS_DENIED,
                         "'%s' needs a token with the %s right, and this one has the %s right", method,
                         right_names[right], right_names[token.right]);
    return error_set(&call->error, STATUS_DENIED, "the daemon %s SMELT_TOKEN or SMELT_TOKEN_FILE",
                     *call->request.token ? "does not know this token; check" : "asks for a token; set");
}

bool access_is_local(const Call *call)
{
    return call->server->settings->is_private && exchange_is_from_own_user(call->exchange);
}
