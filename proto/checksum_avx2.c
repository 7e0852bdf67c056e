/* On x86-64 this file alone is compiled for AVX2, which doubles XXH3's speed. */
#include "proto/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t checksum_part_avx2(Bytes part, uint64_t seed)
{
    return XXH3_64bits_withSeed(part.data, part.size, seed);
}
