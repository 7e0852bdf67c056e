#include "compiler/nn/slice.h"

static int64_t place_bound(int64_t bound, int64_t size, int64_t step)
{
    int64_t lowest = step > 0 ? 0 : -1, highest = lowest + size;
    if (bound < 0)
        bound += size;
    return bound < lowest ? lowest : bound > highest ? highest : bound;
}

SliceRange slice_range(int64_t size, int64_t start, int64_t end, int64_t step)
{
    int64_t first = place_bound(start, size, step), distance = place_bound(end, size, step) - first;
    if (step > 0 ? distance <= 0 : distance >= 0)
        return (SliceRange){.step = 1};
    int64_t count = (distance - (step > 0 ? 1 : -1)) / step + 1;
    return (SliceRange){first, count, count > 1 ? step : 1};
}
