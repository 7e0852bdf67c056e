#include "cache/remote.h"

#include "cache/remote_address.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POLL_MS = 50,
    SLOWEST_BYTES_A_MS = 256,
    WRITE_PATIENCE = 5, /* times a read's, since nobody waits for a write */
    MAX_ERROR_PAGE = 64 * 1024,
};

/* clang-format off */
#define CURL_FUNCTIONS(X) \
    X(global_init) X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_cleanup) X(easy_strerror) \
    X(multi_init) X(multi_setopt) X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll) \
    X(multi_info_read) X(multi_cleanup) X(slist_append) X(slist_free_all)
/* clang-format on */

static struct {
#define X(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(X)
#undef X
    bool is_loaded;
} curl;

struct Remote {
    const RemoteSettings *settings;
    RemoteAddress address;
    pthread_mutex_t lock;
    HeapBuffer idle_sessions; /* of CURLM *, each with its open connections; under the lock */
};

typedef struct {
    Transfer *transfer;
    CURL *handle;
    struct curl_slist *headers;
    size_t received;
    bool is_too_long;
} Request;

static const char *const verb_names[] = {[REMOTE_GET] = "GET", [REMOTE_HEAD] = "HEAD", [REMOTE_PUT] = "PUT"};

static void load_curl(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    if (!library && !(library = dlopen("libcurl-gnutls.so.4", RTLD_NOW | RTLD_LOCAL)))
        return;
    bool is_whole = true;
#define X(name) is_whole = is_whole && (*(void **)&curl.name = dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(X)
#undef X
    curl.is_loaded = is_whole && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

Status remote_open(const RemoteSettings *settings, Remote **opened, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Remote *remote = *opened = malloc(sizeof *remote);
    if (!remote)
        return error_no_memory(error);
    *remote = (Remote){.settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (remote_address_parse(settings->url, &remote->address, error))
        return error->status;
    if (settings->authority && access(settings->authority, R_OK) != 0)
        return error_set(error, STATUS_BAD_OPTION, "cannot read '%s': %m", settings->authority);
    pthread_once(&once, load_curl);
    if (!curl.is_loaded)
        return error_set(error, STATUS_BAD_OPTION,
                         "--tier needs libcurl 7.86 or newer; install the package libcurl4");
    return STATUS_OK;
}

static CURLM *take_idle_session(Remote *remote)
{
    CURLM *session = NULL;
    pthread_mutex_lock(&remote->lock);
    size_t count = remote->idle_sessions.size / sizeof session;
    if (count) {
        session = ((CURLM **)remote->idle_sessions.data)[count - 1];
        heap_truncate(&remote->idle_sessions, (count - 1) * sizeof session);
    }
    pthread_mutex_unlock(&remote->lock);
    return session;
}

static void keep_session(Remote *remote, CURLM *session)
{
    pthread_mutex_lock(&remote->lock);
    heap_append(&remote->idle_sessions, (const void *)&session, sizeof session);
    bool is_kept = !remote->idle_sessions.failed;
    pthread_mutex_unlock(&remote->lock);
    if (!is_kept)
        curl.multi_cleanup(session);
}

void remote_close(Remote *remote)
{
    if (!remote)
        return;
    for (CURLM *session; (session = take_idle_session(remote));)
        curl.multi_cleanup(session);
    heap_free(&remote->idle_sessions);
    remote_address_free(&remote->address);
    pthread_mutex_destroy(&remote->lock);
    free(remote);
}

static long status_of(const Request *request)
{
    long code = 0;
    curl.easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static size_t receive(char *data, size_t one, size_t size, void *user)
{
    (void)one;
    Request *request = user;
    Transfer *transfer = request->transfer;
    bool is_object = transfer->verb == REMOTE_GET && status_of(request) == 200;
    request->received += size;
    request->is_too_long = request->received > (is_object ? transfer->limit : MAX_ERROR_PAGE);
    if (is_object && request->is_too_long)
        heap_truncate(&transfer->body, 0);
    else if (is_object)
        heap_append(&transfer->body, data, size);
    return request->is_too_long || transfer->body.failed ? 0 : size;
}

static bool add_header(Request *request, const char *header)
{
    struct curl_slist *longer = curl.slist_append(request->headers, header);
    if (longer)
        request->headers = longer;
    return longer;
}

static bool sign(const RemoteAddress *address, Request *request)
{
    const Transfer *transfer = request->transfer;
    Digest content = transfer->name;
    if (transfer->verb != REMOTE_PUT || *transfer->space != 'c')
        content = digest_of(heap_text(&transfer->body), transfer->body.size);
    char header[128];
    snprintf(header, sizeof header, "x-amz-content-sha256: %s", digest_hex(&content).text);
    return add_header(request, header) &&
           !curl.easy_setopt(request->handle, CURLOPT_AWS_SIGV4, heap_text(&address->signing)) &&
           !curl.easy_setopt(request->handle, CURLOPT_USERNAME, heap_text(&address->key_id)) &&
           !curl.easy_setopt(request->handle, CURLOPT_PASSWORD, heap_text(&address->secret));
}

static bool set_verb(Request *request)
{
    const Transfer *transfer = request->transfer;
    CURL *handle = request->handle;
    if (transfer->verb != REMOTE_PUT)
        return !curl.easy_setopt(handle, CURLOPT_NOBODY, (long)(transfer->verb == REMOTE_HEAD));
    return add_header(request, "Content-Type: application/octet-stream") &&
           !curl.easy_setopt(handle, CURLOPT_CUSTOMREQUEST, "PUT") &&
           !curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)transfer->body.size) &&
           !curl.easy_setopt(handle, CURLOPT_POSTFIELDS, transfer->body.data);
}

static bool prepare(const Remote *remote, Request *request, size_t bytes_in_all)
{
    const Transfer *transfer = request->transfer;
    const RemoteAddress *address = &remote->address;
    CURL *handle = request->handle = curl.easy_init();
    if (!handle)
        return false;
    long patience =
        remote->settings->timeout_seconds * 1000 * (transfer->verb == REMOTE_GET ? 1 : WRITE_PATIENCE);
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, patience);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, patience + (long)(bytes_in_all / SLOWEST_BYTES_A_MS));
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "smelt/" SMELT_VERSION);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, request);
    HeapBuffer url = {0};
    heap_printf(&url, "%s/%s/%s", heap_text(&address->base), transfer->space,
                digest_hex(&transfer->name).text);
    bool is_ready = !url.failed && !curl.easy_setopt(handle, CURLOPT_URL, heap_text(&url));
    heap_free(&url);
    return is_ready && set_verb(request) && (!address->signing.size || sign(address, request)) &&
           (!address->header.size || add_header(request, heap_text(&address->header))) &&
           (!remote->settings->authority ||
            !curl.easy_setopt(handle, CURLOPT_CAINFO, remote->settings->authority)) &&
           !curl.easy_setopt(handle, CURLOPT_HTTPHEADER, request->headers);
}

static Status judge(Request *request, CURLcode result, Error *error)
{
    Transfer *transfer = request->transfer;
    const char *verb = verb_names[transfer->verb];
    if (transfer->body.failed)
        return error_no_memory(error);
    if (result && !request->is_too_long)
        return error_set(error, STATUS_UNAVAILABLE, "%s failed: %s", verb, curl.easy_strerror(result));
    long code = status_of(request);
    bool is_trouble = code >= 500 || code == 429 || code == 408;
    transfer->is_found = code >= 200 && code < 300;
    /* Without the right to list its bucket, S3 refuses to say that an object is absent. */
    if (transfer->is_found || (transfer->verb == REMOTE_GET && code == 404) ||
        (transfer->verb == REMOTE_HEAD && !is_trouble))
        return STATUS_OK;
    return error_set(error, is_trouble ? STATUS_UNAVAILABLE : STATUS_DENIED, "%s gave HTTP status %ld%s",
                     verb, code, is_trouble ? "" : "; check the tier's URL, region, credentials and rights");
}

static Status finish_all(CURLM *session, Request *requests, size_t count, const atomic_bool *abandon,
                         Error *error)
{
    for (int running = 1, left; running;) {
        if (*abandon)
            return error_set(error, STATUS_CANCELLED, "abandoned");
        if (curl.multi_perform(session, &running) ||
            (running && curl.multi_poll(session, NULL, 0, POLL_MS, NULL)))
            return error_set(error, STATUS_UNAVAILABLE, "libcurl failed");
        for (const CURLMsg *done; (done = curl.multi_info_read(session, &left));)
            for (size_t i = 0; i < count; i++)
                if (requests[i].handle == done->easy_handle && judge(&requests[i], done->data.result, error))
                    return error->status;
    }
    return STATUS_OK;
}

Status remote_run(Remote *remote, Transfer *transfers, size_t count, const atomic_bool *abandon, Error *error)
{
    CURLM *session = take_idle_session(remote);
    if (!session && !(session = curl.multi_init()))
        return error_no_memory(error);
    curl.multi_setopt(session, CURLMOPT_MAXCONNECTS, (long)MAX_TRANSFERS);
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += transfers[i].limit + transfers[i].body.size;
    Request requests[MAX_TRANSFERS] = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < count && !status; i++) {
        requests[i].transfer = &transfers[i];
        if (!prepare(remote, &requests[i], bytes) || curl.multi_add_handle(session, requests[i].handle))
            status = error_set(error, STATUS_UNAVAILABLE,
                               "libcurl cannot make the request; is it older than 7.86?");
    }
    if (!status)
        status = finish_all(session, requests, count, abandon, error);
    for (size_t i = 0; i < count && requests[i].handle; i++) {
        curl.multi_remove_handle(session, requests[i].handle);
        curl.easy_cleanup(requests[i].handle);
        curl.slist_free_all(requests[i].headers);
    }
    keep_session(remote, session);
    return status;
}
