/* When each TLS connection last did something. nng overlooks the end of some of them, and would keep their
 * descriptors and their jobs for ever. Any thread may call these. */
#pragma once

#include "proto/heap_buffer.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    HeapBuffer peers;
} IdlePeers;

void idle_peers_init(IdlePeers *idle);
void idle_peers_free(IdlePeers *idle);

/* False if memory ran out. */
bool idle_peers_add(IdlePeers *idle, uint32_t peer);
/* These two ignore a peer that was not added. */
void idle_peers_remove(IdlePeers *idle, uint32_t peer);
void idle_peers_touch(IdlePeers *idle, uint32_t peer);

/* Appends the peers that were neither added nor touched since the call before. */
void idle_peers_sweep(IdlePeers *idle, HeapBuffer *found);
