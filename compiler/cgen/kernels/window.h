#pragma once

#include "compiler/cgen/kernels/base.h"

/* Window: the geometry of a convolution or pool on [batch, depth, height, width, channels]. */
typedef struct {
    ptrdiff_t batches, groups, inputs, outputs; /* the channels are those of one group */
    ptrdiff_t input[3], output[3], size[3], stride[3], dilation[3], before[3];
} Window;

/* Cursor: an output pixel, and the taps of its window that lie in the image. */
typedef struct {
    ptrdiff_t batch, cell[3];
    ptrdiff_t origin[3]; /* the input cell under tap 0 */
    ptrdiff_t first[3], end[3];
} Cursor;

#define FOR_EACH_TAP(at, d, h, w)                               \
    for (ptrdiff_t d = (at).first[0]; d < (at).end[0]; d++)     \
        for (ptrdiff_t h = (at).first[1]; h < (at).end[1]; h++) \
            for (ptrdiff_t w = (at).first[2]; w < (at).end[2]; w++)

/* cursor_move: to a cell along one axis. */
INLINE void cursor_move(Cursor *at, const Window *window, int axis, ptrdiff_t cell)
{
    ptrdiff_t origin = cell * window->stride[axis] - window->before[axis], step = window->dilation[axis];
    ptrdiff_t room = window->input[axis] - origin, size = window->size[axis];
    at->cell[axis] = cell;
    at->origin[axis] = origin;
    at->first[axis] = origin >= 0 ? 0 : (step - 1 - origin) / step;
    at->end[axis] = room > (size - 1) * step ? size : (room + step - 1) / step;
}

/* cursor_start: at the first pixel. */
INLINE Cursor cursor_start(const Window *window)
{
    Cursor at;
    at.batch = 0;
    for (int axis = 0; axis < 3; axis++)
        cursor_move(&at, window, axis, 0);
    return at;
}

/* cursor_advance: to the next pixel. */
INLINE void cursor_advance(Cursor *at, const Window *window)
{
    for (int axis = 2; axis >= 0; axis--) {
        int wraps = at->cell[axis] + 1 == window->output[axis];
        cursor_move(at, window, axis, wraps ? 0 : at->cell[axis] + 1);
        if (!wraps)
            return;
    }
    at->batch++;
}

/* tap_pixel: the index of the input pixel under a tap. */
INLINE ptrdiff_t tap_pixel(const Window *window, const Cursor *at, ptrdiff_t d, ptrdiff_t h, ptrdiff_t w)
{
    ptrdiff_t plane = at->batch * window->input[0] + at->origin[0] + d * window->dilation[0];
    ptrdiff_t line = plane * window->input[1] + at->origin[1] + h * window->dilation[1];
    return line * window->input[2] + at->origin[2] + w * window->dilation[2];
}

/* tap_index: a tap's place in the filter. */
INLINE ptrdiff_t tap_index(const Window *window, ptrdiff_t d, ptrdiff_t h, ptrdiff_t w)
{
    return (d * window->size[1] + h) * window->size[2] + w;
}

/* filter_depth: how many products make one output. */
INLINE ptrdiff_t filter_depth(const Window *window)
{
    return window->size[0] * window->size[1] * window->size[2] * window->inputs;
}
