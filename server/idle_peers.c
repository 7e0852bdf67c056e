#include "server/idle_peers.h"

typedef struct {
    uint32_t id;
    bool was_active;
} Peer;

void idle_peers_init(IdlePeers *idle)
{
    *idle = (IdlePeers){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void idle_peers_free(IdlePeers *idle)
{
    pthread_mutex_destroy(&idle->lock);
    heap_free(&idle->peers);
}

static Peer *peer_at(const IdlePeers *idle, size_t index)
{
    return index < idle->peers.size / sizeof(Peer) ? (Peer *)idle->peers.data + index : NULL;
}

static Peer *find(const IdlePeers *idle, uint32_t id)
{
    Peer *peer;
    for (size_t i = 0; (peer = peer_at(idle, i)) && peer->id != id; i++)
        continue;
    return peer;
}

bool idle_peers_add(IdlePeers *idle, uint32_t peer)
{
    pthread_mutex_lock(&idle->lock);
    heap_append(&idle->peers, &(Peer){peer, true}, sizeof(Peer));
    bool is_added = !idle->peers.failed;
    idle->peers.failed = false;
    pthread_mutex_unlock(&idle->lock);
    return is_added;
}

void idle_peers_remove(IdlePeers *idle, uint32_t peer)
{
    pthread_mutex_lock(&idle->lock);
    Peer *found = find(idle, peer);
    if (found) {
        size_t last = idle->peers.size / sizeof(Peer) - 1;
        *found = ((Peer *)idle->peers.data)[last];
        heap_truncate(&idle->peers, last * sizeof(Peer));
    }
    pthread_mutex_unlock(&idle->lock);
}

void idle_peers_touch(IdlePeers *idle, uint32_t peer)
{
    pthread_mutex_lock(&idle->lock);
    Peer *found = find(idle, peer);
    if (found)
        found->was_active = true;
    pthread_mutex_unlock(&idle->lock);
}

void idle_peers_sweep(IdlePeers *idle, HeapBuffer *found)
{
    pthread_mutex_lock(&idle->lock);
    Peer *peer;
    for (size_t i = 0; (peer = peer_at(idle, i)); i++) {
        if (!peer->was_active)
            heap_append(found, &peer->id, sizeof peer->id);
        peer->was_active = false;
    }
    pthread_mutex_unlock(&idle->lock);
}
