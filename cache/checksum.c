#include "cache/checksum.h"

#ifdef SMELT_XXHASH_DISPATCHES
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

int64_t checksum_of_parts(const Bytes *parts, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = XXH3_64bits_withSeed(parts[i].data, parts[i].size, sum);
    return (int64_t)sum;
}
