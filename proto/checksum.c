#include "proto/checksum.h"

#include "proto/processor.h"

/* Compiled in, since a hit cannot spare the time to load another library. */
#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t checksum_part(Bytes part, uint64_t seed)
{
#if PROCESSOR_IS_X86
    if (CPU_FEATURE_ACTIVE(AVX2))
        return checksum_part_avx2(part, seed);
#endif
    return XXH3_64bits_withSeed(part.data, part.size, seed);
}

int64_t checksum_of_parts(const Bytes *parts, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = checksum_part(parts[i], sum);
    return (int64_t)sum;
}
