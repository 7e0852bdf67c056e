#include "server/pool.h"

#include <signal.h>
#include <stdlib.h>

enum {
    STACK_SIZE = 16 << 20, /* whatever the ulimit of the client that started the daemon */
    SIGNAL_STACK_SIZE = 64 << 10,
};

typedef TAILQ_HEAD(TaskQueue, Task) TaskQueue;

struct Pool {
    uv_async_t wake_loop;
    uv_mutex_t lock;
    uv_cond_t has_work;
    TaskQueue queued, finished;
    bool closing;
    size_t unfinished; /* tasks queued or running */
    size_t max_threads, thread_count;
    uv_thread_t threads[];
};

static void run_tasks(Pool *pool)
{
    uv_mutex_lock(&pool->lock);
    while (!pool->closing) {
        Task *task = TAILQ_FIRST(&pool->queued);
        if (!task) {
            uv_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        TAILQ_REMOVE(&pool->queued, task, link);
        uv_mutex_unlock(&pool->lock);
        task->run(task->user);
        uv_mutex_lock(&pool->lock);
        TAILQ_INSERT_TAIL(&pool->finished, task, link);
        pool->unfinished--;
        uv_mutex_unlock(&pool->lock);
        uv_async_send(&pool->wake_loop);
        uv_mutex_lock(&pool->lock);
    }
    uv_mutex_unlock(&pool->lock);
}

/* The crash handler needs a stack of its own to name the job whose stack overflowed. */
static void work(void *pool)
{
    char memory[SIGNAL_STACK_SIZE];
    stack_t earlier, own = {.ss_sp = memory, .ss_size = sizeof memory};
    bool has_none = sigaltstack(NULL, &earlier) == 0 && earlier.ss_flags & SS_DISABLE;
    if (has_none)
        sigaltstack(&own, NULL);
    run_tasks(pool);
    if (has_none)
        sigaltstack(&earlier, NULL);
}

static void finish_tasks(uv_async_t *handle)
{
    Pool *pool = handle->data;
    TaskQueue finished = TAILQ_HEAD_INITIALIZER(finished);
    uv_mutex_lock(&pool->lock);
    TAILQ_CONCAT(&finished, &pool->finished, link);
    uv_mutex_unlock(&pool->lock);
    for (Task *task = TAILQ_FIRST(&finished), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        task->done(task->user);
    }
}

static void add_thread(Pool *pool)
{
    uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = STACK_SIZE};
    if (uv_thread_create_ex(&pool->threads[pool->thread_count], &options, work, pool) == 0)
        pool->thread_count++;
}

Pool *pool_create(uv_loop_t *loop, size_t max_threads)
{
    Pool *pool = calloc(1, sizeof *pool + max_threads * sizeof *pool->threads);
    if (!pool || uv_mutex_init(&pool->lock) || uv_cond_init(&pool->has_work) ||
        uv_async_init(loop, &pool->wake_loop, finish_tasks)) {
        free(pool);
        return NULL;
    }
    pool->wake_loop.data = pool;
    pool->max_threads = max_threads;
    TAILQ_INIT(&pool->queued);
    TAILQ_INIT(&pool->finished);
    add_thread(pool);
    if (pool->thread_count)
        return pool;
    pool_close(pool);
    return NULL;
}

static void free_pool(uv_handle_t *handle)
{
    Pool *pool = handle->data;
    uv_cond_destroy(&pool->has_work);
    uv_mutex_destroy(&pool->lock);
    free(pool);
}

void pool_close(Pool *pool)
{
    if (!pool)
        return;
    uv_mutex_lock(&pool->lock);
    pool->closing = true;
    uv_cond_broadcast(&pool->has_work);
    uv_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        uv_thread_join(&pool->threads[i]);
    uv_close((uv_handle_t *)&pool->wake_loop, free_pool);
}

void pool_submit(Pool *pool, Task *task)
{
    uv_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->queued, task, link);
    bool all_busy = ++pool->unfinished > pool->thread_count;
    uv_mutex_unlock(&pool->lock);
    uv_cond_signal(&pool->has_work);
    if (all_busy && pool->thread_count < pool->max_threads)
        add_thread(pool);
}
