/* The geometry that convolutions and pools share. */
#pragma once

#include "compiler/nn/nn.h"

enum { MAX_SPATIAL_RANK = 3 };

typedef struct {
    int64_t size, stride, dilation;
    int64_t before, after; /* the explicit pads */
} WindowAxis;

typedef struct {
    int rank; /* the number of spatial axes */
    Padding padding;
    bool ceil_mode;
    WindowAxis axes[MAX_SPATIAL_RANK];
} Window;

/* Of a verified conv or conv_transpose, given its filter's type, or of a pool, given NULL. */
Window window_of(const Op *op, const Type *filter);
/* The attributes that say so, defaults left out: `window` if asked for, and `groups` unless it is 1. */
Attrs window_attributes(Context *context, const Window *window, bool with_sizes, int64_t groups);

static inline int64_t window_span(const WindowAxis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

/* The number of windows along an axis of that size; DYNAMIC for DYNAMIC. */
int64_t window_count(const Window *window, int axis, int64_t size);
/* The pads in effect at that size, with what ceil_mode adds. False if the size is DYNAMIC and they depend on
 * it. */
bool window_pads(const Window *window, int axis, int64_t size, int64_t *before, int64_t *after);
