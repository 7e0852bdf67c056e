/* Takes the padding out of convolutions and pools. */
#pragma once

#include "compiler/nn/fit/kernel.h"
#include "compiler/nn/window.h"

/* The pads, each of shape [1], that an axis of that size needs for its windows to fit without any. */
typedef struct {
    Value *before, *after;
} AxisPads;

AxisPads needed_pads(Builder *b, const Window *window, int axis, Value *size);
/* The image with those pads, and the window that then gives the same result. */
Value *pad_image(Builder *b, const Window *window, Value *image, Value *fill);
Window window_without_padding(Window window);

/* A 1-D window as a 2-D one of height 1. */
Window window_as_2d(Window window);

Window conv_window(const Op *op);
/* An op of the same kind. The operand CONV_SIZES counts only for a transposed convolution. */
Value *convolve(Builder *b, const Op *op, const Window *window, int64_t groups, Value *const operands[4]);
