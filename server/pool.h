/* A queue of tasks and the threads that run them. libuv's own pool is one for the whole process, where a
 * hit would queue behind compiles and uploads. Call these functions on the loop's thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>
#include <uv.h>

typedef struct Pool Pool;

typedef struct Task {
    void (*run)(void *user);  /* on one of the pool's threads */
    void (*done)(void *user); /* then on the loop */
    void *user;
    TAILQ_ENTRY(Task) link;
} Task;

/* Threads start as they are needed. Returns NULL if not even one could. */
Pool *pool_create(uv_loop_t *loop, size_t max_threads);
/* Every task must be done. The loop frees the pool on its next turn. */
void pool_close(Pool *pool);

void pool_submit(Pool *pool, Task *task);
