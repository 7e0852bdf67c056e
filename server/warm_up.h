/* Does in the background, as the daemon starts, what its first job would otherwise wait for. */
#pragma once

#include "cache/store.h"
#include "server/pool.h"

/* Of each thread's heap, this much stays mapped when it is free. */
enum { WARM_HEAP_SIZE = 6 << 20 };

/* The task must last as long as the pool. */
void warm_up_heap(Pool *pool, Task *task);
void warm_up_store(Pool *pool, Task *task, Store *store);
