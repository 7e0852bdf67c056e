#include "compiler/support/map.h"

/* Open addressing. A pointer key is its address with no size; a hash is never 0, which marks a free entry. */
struct MapEntry {
    uint64_t hash;
    Text key;
    void *value;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t hash = mix(seed, size), word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    word = 0;
    for (size_t i = 0; i < size; i++)
        word = word << 8 | bytes[i];
    return mix(mix(hash, word), 0);
}

static MapEntry *probe(const Map *map, uint64_t hash, Text key, bool by_address)
{
    for (size_t i = hash >> 1;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->hash ||
            (entry->hash == hash && (by_address ? entry->key.data == key.data : text_equal(entry->key, key))))
            return entry;
    }
}

void map_reserve(Arena *arena, Map *map, size_t count)
{
    if (4 * count <= 3 * map->capacity)
        return;
    Map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    while (4 * count > 3 * larger.capacity)
        larger.capacity *= 2;
    larger.entries = NEW_ARRAY(arena, MapEntry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const MapEntry *old = &map->entries[i];
        if (old->hash)
            *probe(&larger, old->hash, old->key, true) = *old;
    }
    *map = larger;
}

static void **slot(Arena *arena, Map *map, uint64_t hash, Text key, bool by_address)
{
    if (4 * map->count >= 3 * map->capacity)
        map_reserve(arena, map, map->count + 1);
    MapEntry *entry = probe(map, hash, key, by_address);
    if (!entry->hash) {
        *entry = (MapEntry){.hash = hash, .key = key};
        map->count++;
    }
    return &entry->value;
}

static uint64_t hash_text(Text key)
{
    return hash_bytes(0, key.data, key.size) | 1;
}

static uint64_t hash_address(const void *key)
{
    return mix(mix(0, (uintptr_t)key), 0) | 1;
}

void *map_get(const Map *map, Text key)
{
    return map->count ? probe(map, hash_text(key), key, false)->value : NULL;
}

void **map_slot(Arena *arena, Map *map, Text key)
{
    return slot(arena, map, hash_text(key), key, false);
}

void *map_get_pointer(const Map *map, const void *key)
{
    return map->count ? probe(map, hash_address(key), (Text){key, 0}, true)->value : NULL;
}

void **map_slot_pointer(Arena *arena, Map *map, const void *key)
{
    return slot(arena, map, hash_address(key), (Text){key, 0}, true);
}
