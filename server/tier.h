/* The shared tier, as the event loop sees it: calls wait here for what the store lacks, and finished jobs
 * wait here to be written. Threads of its own use the network, so a hit never waits for it. */
#pragma once

#include "server/call.h"

/* server->tier stays NULL if the settings name no tier, and then the functions below do nothing. */
Status tier_open(Server *server, Error *error);
void tier_close(Server *server);

typedef enum {
    TIER_FOR_HIT,    /* the job, unless compiling it would be quicker */
    TIER_FOR_JOB,    /* the job, however long it takes */
    TIER_FOR_INPUTS, /* the chunks that a dump lacks */
} TierNeed;

/* Parks the call while the tier is asked about call->job, and then runs `then`, whatever came of it. Returns
 * false instead if there is no use in asking, as when this call has asked already. */
bool tier_ask(Call *call, TierNeed need, Bytes missing_chunks, CallStep *then);

/* Queues a job of the store for writing. */
void tier_offer(Server *server, const char *key);

/* For a server that stops and has no other work: gives the last writes a few seconds, and says whether all
 * is done. */
bool tier_has_drained(Server *server);

void tier_add_stats(const Server *server, StatsReply *reply);
