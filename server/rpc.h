/* Turns nng's REP socket into exchanges that arrive on the event loop and
 * may be answered in any order, however late. Call its functions on the loop's thread unless noted. */
#pragma once

#include "proto/heap_buffer.h"
#include "proto/status.h"
#include "server/tls.h"

#include <uv.h>

enum { MAX_LISTENERS = 16, PEER_ADDRESS_SIZE = 64 };

typedef struct Rpc Rpc;
typedef struct Exchange Exchange; /* one request and its reply */
typedef uint32_t PeerId;          /* one connection */

typedef void RpcHandler(void *user, Exchange *exchange);

const char *rpc_nng_version(void);

Status rpc_open(uv_loop_t *loop, RpcHandler *handler, void *user, Rpc **opened, Error *error);
/* Every exchange must have been answered. The loop frees the Rpc on its next turn. */
void rpc_close(Rpc *rpc);

typedef enum {
    LISTEN_OWNER_ONLY, /* an ipc:// socket for this user alone */
    LISTEN_LOCAL,      /* ipc://, or a loopback address */
    LISTEN_ANYWHERE_WITH_TLS,
    LISTEN_ANYWHERE,
} ListenScope;

/* Whether rpc_listen would try the URL. It needs no Rpc. */
Status rpc_check_address(const char *url, ListenScope scope, Error *error);
/* `tls` serves tls+tcp:// only. */
Status rpc_listen(Rpc *rpc, const char *url, ListenScope scope, const TlsFiles *tls, Error *error);
/* From now on, closes a TLS connection that has been idle for between one and two such periods. 0 is never.
 */
void rpc_close_idle_tls_peers(Rpc *rpc, int64_t seconds);

/* Any thread may call these two, for an exchange that is its own. */
Bytes exchange_request(const Exchange *exchange);
bool exchange_set_reply(Exchange *exchange, Bytes reply);

/* Ends the exchange. If it has no reply, the connection is closed so that the client does not wait. */
void exchange_finish(Exchange *exchange);

PeerId exchange_peer(const Exchange *exchange);
/* Empty if the peer has no IP address, or has gone. */
void exchange_peer_address(const Exchange *exchange, char address[PEER_ADDRESS_SIZE]);
bool exchange_is_over_ipc(const Exchange *exchange);
/* The peer is a process on this machine, of the user that the daemon runs as. */
bool exchange_is_from_own_user(const Exchange *exchange);
bool peer_is_connected(PeerId peer);

/* Of the latest rpc_listen; 0 for ipc://. */
int rpc_last_port(const Rpc *rpc);
/* A connection beyond that many is closed as it comes. Call it before listening. */
void rpc_limit_connections(Rpc *rpc, int64_t limit);
int64_t rpc_connection_count(Rpc *rpc);
/* Some reply may not have been written to its connection yet. */
bool rpc_is_sending(const Rpc *rpc);
