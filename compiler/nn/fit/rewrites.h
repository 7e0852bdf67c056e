/* The limits and rewrites that several targets share. */
#pragma once

#include "compiler/nn/fit/kernel.h"

enum { PAD_INPUT, PAD_SIZES, PAD_FILL };
enum { INDEXED, INDICES, UPDATES };

/* convolutions.c */
extern const Limit conv_axes; /* at least two */
Value *pad_first(Builder *b, Op *op);
Value *convolve_each_group(Builder *b, Op *op);

/* pools.c */
extern const Limit pool_axes;         /* exactly two */
bool pool_needs_slices(const Op *op); /* it is dilated, or of integers */
Value *pad_and_pool(Builder *b, Op *op);

/* pads.c */
extern const Limit pad_sign; /* no pad crops */
bool is_unpadded(Context *context, const Op *op, int axis);
Value *pad_by_gather(Builder *b, Op *op); /* in any mode but "constant" */

/* indexing.c */
extern const Limit scatter_replace; /* for a scatter of rows; it leaves one that takes maxima */
int coordinate_count(const Op *op);
Value *gather_nd_by_gather(Builder *b, Op *op);
Value *scatter_rows(Builder *b, Op *op); /* leaves a scatter of the rows of a matrix */

/* arithmetic.c */
Value *emulate_pow(Builder *b, Op *op); /* by products, which wrap; the exponent is whole */
Value *emulate_arg(Builder *b, Op *op); /* leaves an arg_max of bools */
Value *emulate_matmul(Builder *b, Op *op);
