/* The padding of convolutions and pools, of which TFLite knows two kinds. */
#pragma once

#include "compiler/nn/window.h"
#include "compiler/tflite/from_nn/kernel.h"

/* "VALID" or "SAME", if that puts the windows in their places at every size the image may have; else NULL. */
const char *builtin_padding(const Window *window, const Type *image);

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
