/* A hash map in an arena; a zeroed one is empty. It cannot be walked, so its order never reaches an
 * artifact. One map holds one kind of key. A missing key reads as NULL. */
#pragma once

#include <stdint.h>

#include "compiler/support/text.h"

typedef struct MapEntry MapEntry;

typedef struct {
    MapEntry *entries;
    size_t count, capacity;
} Map;

/* A slot is the place of a key's value, made if need be, and is valid until the next slot is made.
 * The key's bytes are not copied. */
void *map_get(const Map *map, Text key);
void **map_slot(Arena *arena, Map *map, Text key);

void *map_get_pointer(const Map *map, const void *key);
void **map_slot_pointer(Arena *arena, Map *map, const void *key);

/* Makes room for that many keys at once, where growing by steps would show. */
void map_reserve(Arena *arena, Map *map, size_t count);

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);
