/* One connection to a daemon, which carries numbered messages.
 *
 * Over ipc:// the library speaks nng's framing on a plain socket, since loading nng and starting its
 * threads would take longer than all the rest of a cache hit. Every other URL goes to nng itself. */
#pragma once

#include "client/lib/client.h"
#include "proto/heap_buffer.h"

#include <sys/types.h>

/* A link calls `idle` whenever TICK_MS pass with nothing moving, and ends the operation if that fails. */
typedef struct Waiter {
    Status (*idle)(struct Waiter *waiter);
    int64_t last_activity; /* a time from clock_ms, kept up by the link */
} Waiter;

/* STATUS_UNAVAILABLE means that nobody listens or the connection was lost. After any failure, close. */
typedef struct {
    Status (*send)(Link *link, Waiter *waiter, uint32_t id, Bytes message);
    /* Replaces the buffer's contents. */
    Status (*receive)(Link *link, Waiter *waiter, uint32_t *id, HeapBuffer *message);
    void (*close)(Link *link);
} Transport;

struct Link {
    const Transport *transport;
    pid_t owner; /* the process that opened it */
    pid_t peer;  /* the daemon's process and user; the process is 0 if it is not in sight */
    uid_t peer_user;
    uint32_t next_id;
    const char *token; /* for every request on this link; may be NULL */
};

/* On the wire, a request's id has this bit set. */
#define REQUEST_ID_MARK 0x80000000U

Status link_open_ipc(const char *path, Waiter *waiter, Link **link);
Status link_open_nng(const char *url, const Credentials *credentials, Waiter *waiter, Link **result);

static inline void link_close(Link *link)
{
    if (link)
        link->transport->close(link);
}
