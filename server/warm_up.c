#include "server/warm_up.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Fresh pages cost a small job more than its passes do. The pieces are too small for malloc to map apart. */
static void touch_heap(void *unused)
{
    enum { PIECE_COUNT = 3, PIECE_SIZE = WARM_HEAP_SIZE / PIECE_COUNT - (64 << 10) };
    (void)unused;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pieces[PIECE_COUNT];
    for (int i = 0; i < PIECE_COUNT; i++)
        pieces[i] = malloc(PIECE_SIZE);
    for (int i = 0; i < PIECE_COUNT; i++) {
#ifdef MADV_POPULATE_WRITE
        if (pieces[i])
            madvise(pieces[i] - (uintptr_t)pieces[i] % page, PIECE_SIZE, MADV_POPULATE_WRITE);
#endif
        free(pieces[i]);
    }
}

static void rehearse(void *store)
{
    store_rehearse(store);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

void warm_up_heap(Pool *pool, Task *task)
{
    *task = (Task){.run = touch_heap, .done = do_nothing};
    pool_submit(pool, task);
}

void warm_up_store(Pool *pool, Task *task, Store *store)
{
    *task = (Task){.run = rehearse, .done = do_nothing, .user = store};
    pool_submit(pool, task);
}
