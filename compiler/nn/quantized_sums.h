/* Quantized ops as arithmetic on i32, for the targets that have no kernel of their own. */
#pragma once

#include "compiler/nn/quantized.h"

/* real = step * integers */
typedef struct {
    Value *integers;
    double step;
} Sums;

/* The 8-bit integers of one scale, less their zero point. */
Value *nn_steps_from_zero(Builder *b, const Quantized *x);

/* The op's result, where it is a softmax, a squared difference, a prelu or a product of operands that are
 * 8-bit integers of one scale each. False, with nothing built, for any other. */
bool nn_quantized_sums(Builder *b, const Op *op, Sums *sums);
