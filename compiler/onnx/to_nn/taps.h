/* Reading an image at places that are computed at run time. A place is a weighted sum of cells along each
 * axis, its taps, and all the tensors that describe places broadcast together. */
#pragma once

#include "compiler/onnx/to_nn/node.h"

enum { MAX_TAPS = 4 };

typedef enum { TAPS_LINEAR, TAPS_NEAREST, TAPS_CUBIC } Interpolation;

typedef struct {
    int count;
    Value *cells[MAX_TAPS]; /* whole numbers, as floats */
    Value *weights[MAX_TAPS];
} Taps;

/* As the float type that positions are computed in: f32, or f64 for f64. */
Value *taps_real(Builder *b, Value *x);
/* The size of an axis, as a scalar of like's type. */
Value *taps_size(Builder *b, Value *x, int axis, const Value *like);

Taps taps_at(Builder *b, Value *positions, Interpolation interpolation);
/* Each leaves all cells within 0 .. size - 1. */
void taps_drop_outside(Builder *b, Taps *taps, Value *size);
void taps_clamp(Builder *b, Taps *taps, Value *size);
void taps_scale(Builder *b, Taps *taps, Value *factors);

/* From an image [N, C, spatial axes...], with i32 batch indices and taps for each spatial axis, to
 * [places..., C]. The weighted cells are combined by NN_ADD or NN_MAX. */
Value *taps_read(Builder *b, Value *image, Value *batches, const Taps *taps, NnOp combine);

/* Where each cell of each window lies along one axis of the padded image: i32 [cells, windows], both in
 * row-major order. `counts` is an i32 vector of the number of windows along each axis. */
Value *window_cells(Builder *b, const Window *window, int axis, Value *counts);
