/* Requests and replies. Every request is idempotent, so these calls connect, start or replace the private
 * daemon, and send again until there is an answer or the client's retry time is up. */
#pragma once

#include "client/lib/client.h"
#include "proto/messages.h"

#include <sys/types.h>

/* Starts zeroed. The body points into the bytes and the message. */
typedef struct {
    HeapBuffer bytes;
    WireMessage *message;
    union {
#define X(id, name, Request, Reply) Reply name;
        METHOD_LIST(X)
#undef X
    } body;
} Reply;

void reply_free(Reply *reply);

/* `request` is the method's struct, or NULL. Only a success replaces *reply, which may be NULL. */
Status rpc_call(Task *task, Method method, const void *request, Reply *reply);

/* Requests that travel a few at a time, without each waiting for the one before. */
typedef struct {
    Method method;
    size_t count;
    void *user;
    /* Points *request at the method's struct, to stay valid until the next call. May repeat an index. */
    Status (*make)(void *user, size_t index, const void **request);
    /* Called once for each reply, in order. To keep the reply, copy and zero it. */
    Status (*take)(void *user, size_t index, Reply *reply);
} Batch;

Status rpc_batch(Task *task, const Batch *batch);

/* One try, which starts no daemon and bears little silence. *daemon, unless NULL, gets the process that
 * accepted the connection: 0 if nobody did, and -1 if it is not in sight. After a stop it is that
 * process's supervisor, if there is one. */
Status rpc_try(Task *task, Method method, const void *request, pid_t *daemon);
