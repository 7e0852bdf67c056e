/* What nn.slice and nn.pad take along one axis. */
#pragma once

#include "compiler/nn/nn.h"

typedef struct {
    int64_t first, count, step; /* the step is 1 where the count makes it pointless */
} SliceRange;

/* x[start:end:step] as in Python, for a known size and a step that is not 0. */
SliceRange slice_range(int64_t size, int64_t start, int64_t end, int64_t step);

/* The real cell that a cell before 0 or from `size` on repeats. */
int64_t pad_repeated_cell(PadMode mode, int64_t cell, int64_t size);
