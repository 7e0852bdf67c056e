/* Does in the background, as the daemon starts, what its first job would otherwise wait for. */
#pragma once

#include "cache/store.h"
#include "server/pool.h"

/* Of each thread's heap, this much stays mapped when it is free. */
enum { WARM_HEAP_SIZE = 6 << 20 };

/* It must last as long as the pools. */
typedef struct {
    Task worker, writer, store;
} WarmUp;

void warm_up_threads(WarmUp *warm_up, Pool *workers, Pool *writers);
void warm_up_store(WarmUp *warm_up, Pool *pool, Store *store);
