/* Finds damage at a small part of SHA-256's cost. It is no defence against forgery. */
#pragma once

#include "proto/heap_buffer.h"

/* XXH3 of each part in turn, seeded with the sum so far. Stored, so it never changes. */
int64_t checksum_of_parts(const Bytes *parts, size_t count);
#define checksum_of(...) \
    checksum_of_parts((const Bytes[]){__VA_ARGS__}, sizeof((const Bytes[]){__VA_ARGS__}) / sizeof(Bytes))

/* For checksum.c. */
uint64_t checksum_part_avx2(Bytes part, uint64_t seed);
