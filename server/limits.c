#include "server/limits.h"

#include "server/run.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    OWN_DESCRIPTORS = 128,
    CONNECTION_RETRY_MS = 500,
    SPARE_CONNECTIONS =
        16, /* and an eighth more: those that are only there to be told why they are refused */
};

void limits_open(Server *server)
{
    struct rlimit files;
    size_t limit = (size_t)server->settings->max_connections;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur > 2 * OWN_DESCRIPTORS)
        limit = MIN(limit, (files.rlim_cur - OWN_DESCRIPTORS) / 9 * 8);
    server->max_connections = limit;
    rpc_limit_connections(server->rpc, (int64_t)(limit + limit / 8 + SPARE_CONNECTIONS));
}

static size_t forget_departed(HeapBuffer *admitted)
{
    PeerId *peers = (PeerId *)admitted->data;
    size_t kept = 0;
    for (size_t i = 0; i < admitted->size / sizeof *peers; i++)
        if (peer_is_connected(peers[i]))
            peers[kept++] = peers[i];
    heap_truncate(admitted, kept * sizeof *peers);
    return kept;
}

Status limits_admit_connection(Call *call)
{
    Server *server = call->server;
    PeerId peer = exchange_peer(call->exchange);
    size_t count = server->admitted.size / sizeof peer;
    for (size_t i = count; i-- > 0;)
        if (((const PeerId *)server->admitted.data)[i] == peer)
            return STATUS_OK;
    if (count >=
        MIN(server->max_connections, 2 * (size_t)rpc_connection_count(server->rpc) + SPARE_CONNECTIONS))
        count = forget_departed(&server->admitted);
    if (count >= server->max_connections && call->request.method != METHOD_STOP)
        return limits_refuse_as_busy(call, CONNECTION_RETRY_MS,
                                     "it has all the connections that --max-connections allows");
    heap_append(&server->admitted, &peer, sizeof peer);
    server->admitted.failed = false;
    return STATUS_OK;
}

SizeText limits_size_text(size_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0, unit_bytes = 1024;
    for (; bytes / unit_bytes >= 1024; unit_bytes *= 1024)
        unit++;
    SizeText size;
    if (bytes < 1024)
        snprintf(size.text, sizeof size.text, "%zu byte%s", bytes, bytes == 1 ? "" : "s");
    else
        snprintf(size.text, sizeof size.text, "%.1f %s", (double)bytes / (double)unit_bytes, units[unit]);
    return size;
}

Status limits_check_inputs(const Server *server, InputFileList files, Error *error)
{
    size_t size = 0, limit = (size_t)server->settings->max_model_size;
    for (size_t i = 0; i < files.count; i++)
        size += (size_t)files.items[i].size;
    if (size > limit)
        return error_set(error, STATUS_REJECTED,
                         "the model and its attachments have %s, and the daemon takes %s at most; "
                         "raise smeltd's --max-model-size",
                         limits_size_text(size).text, limits_size_text(limit).text);
    if (model_size(files) >= server->queue.job_memory)
        return error_set(error, STATUS_OUT_OF_MEMORY,
                         "the model has %s, and the daemon has %s of memory for a job; see "
                         "smeltd's --job-memory",
                         limits_size_text(model_size(files)).text,
                         limits_size_text(server->queue.job_memory).text);
    return STATUS_OK;
}

Status limits_refuse_as_busy(Call *call, int retry_ms, const char *reason)
{
    call->server->counters.busy++;
    error_set(&call->error, STATUS_UNAVAILABLE, "the daemon is busy: %s; try again in %d ms", reason,
              retry_ms);
    call->retry_ms = retry_ms;
    return STATUS_UNAVAILABLE;
}
