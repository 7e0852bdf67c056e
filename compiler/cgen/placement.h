/* Packs buffers into as little memory as it can, so that no two that are live at once overlap. */
#pragma once

#include "compiler/ir/context.h"

enum { WORKSPACE_ALIGNMENT = 64, LARGE_BUFFER = 1024, SMALL_ALIGNMENT = 8 };
#define MAX_WORKSPACE_BYTES (INT64_C(1) << 48)

typedef struct {
    int64_t bytes;
    int64_t first, last; /* the steps at which it is live, from 0 and inclusive */
    int64_t offset;
} Placement;

/* Sets each offset, and gives the most bytes that are live at one step, which no packing can beat. Large
 * buffers start at a cache line. The sum of all sizes must not pass MAX_WORKSPACE_BYTES. */
int64_t place_buffers(Context *context, Placement *const *buffers, size_t count, int64_t steps);
/* Its way for very many buffers that are live together: in linear time, and less tightly. */
void place_in_heap(Context *context, Placement *const *buffers, size_t count, int64_t steps);

static inline int64_t round_up(int64_t bytes, int64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}
