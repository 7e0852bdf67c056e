/* Sizes that are described first and computed only if need be, so that a reshape gets a constant operand
 * whenever at most one of its sizes is unknown. */
#pragma once

#include "compiler/nn/build.h"
#include "compiler/nn/rules.h"

/* The product of some of a tensor's sizes, times `factor`, over `divisor`. */
typedef struct {
    Value *tensor;
    uint32_t axes; /* a bit for each; only those of unknown size */
    int64_t factor, divisor;
} Size;

typedef struct {
    Size items[MAX_RANK];
    int count; /* MAX_RANK + 1 once too many were added */
} Sizes;

Size size_fixed(int64_t number);
Size size_of_axes(Value *tensor, Ints axes);
Size size_of_axis(Value *tensor, int axis);
/* The division leaves no remainder. */
Size size_scaled(Size size, int64_t factor, int64_t divisor);
Value *size_build(Builder *b, Size size); /* an i32 of shape [1] */

void sizes_add(Sizes *sizes, Size size);
void sizes_add_axes(Sizes *sizes, Value *tensor, int first, int end);
Value *reshape_to_sizes(Builder *b, Value *x, const Sizes *sizes);

/* x[start:end] along each of the axes, for bounds that are vectors. */
Value *slice_between(Builder *b, Value *x, Ints axes, Value *starts, Value *ends);
