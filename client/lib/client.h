/* A client's settings and connections, and the Task that each public call carries down. */
#pragma once

#include "client/lib/credentials.h"

#include <stdatomic.h>

enum { TICK_MS = 100, IDLE_LINKS = 64, SMALL_NOTES = 1024 };

typedef struct Link Link;
typedef struct SmallNote SmallNote;

struct SmeltClient {
    char *server; /* NULL for the private daemon */
    char *cache_dir, *daemon;
    Credentials credentials;
    int64_t retry_ms;
    bool bad_retry_variable;
    SmeltProgress *progress;
    void *progress_user;
    /* The smeltd that this client starts is of another build, so asking for ours would only restart it. */
    atomic_bool daemon_is_foreign;
    /* Slots rather than a list, since a lock might be held at the moment the host forks. */
    _Atomic(Link *) idle[IDLE_LINKS];
    _Atomic(SmallNote *) notes[SMALL_NOTES]; /* see file_memo.h; each is from malloc */
};

/* NULL if there is none. */
Link *client_take_link(SmeltClient *client);
void client_keep_link(SmeltClient *client, Link *link);

typedef struct {
    SmeltClient *client;
    const atomic_bool *cancelled; /* may be NULL */
    bool silent;                  /* reports no progress, and so cannot be interrupted */
    bool is_local;                /* the daemon has said that it takes and gives extents */
    const char *stage, *detail;   /* NULL while there is only waiting to report */
    uint64_t done, total;
} Task;

void task_begin_stage(Task *task, const char *stage, uint64_t total);
/* Reports the progress. Whatever blocks calls this every TICK_MS, and gives up on STATUS_CANCELLED. */
Status task_tick(Task *task);
/* Sleeps for at most TICK_MS, then ticks. */
Status task_pause(Task *task, int64_t milliseconds);

int64_t clock_ms(void);
