#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A fuzzer cannot forge a checksum, as a hostile file can, so its build takes any. */
static inline bool checksum_matches(uint64_t computed, uint64_t stated)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    stated = computed;
#endif
    return computed == stated;
}
