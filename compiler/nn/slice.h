/* What nn.slice takes along one axis. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t first, count, step; /* the step is 1 where the count makes it pointless */
} SliceRange;

/* x[start:end:step] as in Python, for a known size and a step that is not 0. */
SliceRange slice_range(int64_t size, int64_t start, int64_t end, int64_t step);
