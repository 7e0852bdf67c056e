/* Rewriting layers: conv, conv_transpose and dense. Each has its weights' output channels on the first axis,
 * their input channels on the last, and a bias. */
#pragma once

#include "compiler/nn/window.h"
#include "compiler/passes/match.h"

bool is_layer(const Op *op);
/* The layer that made a value with just one use, if it computes in wide floats with a constant bias. */
Op *sole_layer(Context *context, const Value *value);
/* The same layer, under its own source name, with other operands. */
Value *layer_with(Builder *b, const Op *layer, Value *input, Value *weights, Value *bias);
/* A constant for which is_per_channel holds, as a vector. */
Value *channel_vector(Builder *b, Value *constant);
/* Multiplies or divides, as `code` says, each output channel's weights by its entry of the vector. */
Value *scale_output_channels(Builder *b, NnOp code, Value *weights, Value *vector);

/* A pad by a constant that adds cells on an image's spatial axes only. */
typedef struct {
    Value *input;
    double fill;
    int64_t before[MAX_SPATIAL_RANK], after[MAX_SPATIAL_RANK];
} SpatialPad;

bool match_spatial_pad(Context *context, const Value *image, SpatialPad *pad);
/* Spells out the window's pads on that image. False if they depend on a size that is unknown. */
bool window_make_explicit(Window *window, const Value *image);
void window_add_pad(Window *window, const SpatialPad *pad);
/* The same conv with another image and window. */
Value *conv_with_window(Builder *b, const Op *conv, Value *image, const Window *window);
