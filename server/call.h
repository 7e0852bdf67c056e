/* One request, from its arrival to its reply. */
#pragma once

#include "server/server.h"

/* A step of a method. It runs on the loop, and in the end answers the call or hands it on. */
typedef void CallStep(Call *call);
/* The part of a method that uses the disk. It runs in a pool, and sets the reply or fails with call->error.
 */
typedef Status CallWork(Call *call);

struct Call {
    Server *server;
    Exchange *exchange;
    Request request;
    WireMessage *message;
    Error error;
    int retry_ms; /* goes with the error, if the daemon is only busy */
    uint64_t arrived;

    Task task;
    CallWork *work;
    CallStep *then;

    /* For the methods that name a job. */
    char job[DIGEST_HEX_SIZE + 1]; /* its key or a prefix, in lower case */
    TAILQ_ENTRY(Call) link;        /* in the server's lookups or a job's waiters */
    unsigned tier_needs_asked;     /* a bit for each TierNeed */
    bool tier_has_failed;          /* so the job may exist all the same */
    bool is_stale;                 /* the job ended during the look-up */

    /* The method's own, freed with the call. */
    void *state;
    void (*free_state)(void *state);
};

/* An RpcHandler; `user` is the Server. */
void call_begin(void *user, Exchange *exchange);

/* Runs `work` in the pool, and afterwards `then`, whether or not the work failed. */
void call_hand_over(Call *call, Pool *pool, CallWork *work, CallStep *then);

/* `body` is the method's reply struct. For the thread that has the call. */
Status call_set_reply(Call *call, const void *body);
/* Sends call->error if there is one, and else the reply. Frees the call. */
void call_finish(Call *call);
void call_answer(Call *call, const void *body);
#define call_fail(call, ...) (error_set(&(call)->error, __VA_ARGS__), call_finish(call))

/* Checks a job key, a model hash or a prefix of one, and copies it in lower case. */
Status copy_key_prefix(const char *what, Text given, char prefix[DIGEST_HEX_SIZE + 1], Error *error);
