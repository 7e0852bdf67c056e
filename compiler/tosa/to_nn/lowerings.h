/* The lowerings that ops.def names. A tosa.const_shape has become an i64 vector by the time they run. */
#pragma once

#include "compiler/nn/lower/lower.h"

/* elementwise.c */
NodeLowering tosa_arithmetic_right_shift, tosa_cast, tosa_clamp, tosa_clz, tosa_logical_right_shift, tosa_mul,
    tosa_negate, tosa_reciprocal, tosa_rescale, tosa_table;

/* movement.c */
NodeLowering tosa_argmax, tosa_concat, tosa_const, tosa_const_shape, tosa_gather, tosa_identity, tosa_pad,
    tosa_reduce, tosa_reverse, tosa_scatter, tosa_slice, tosa_transpose;

/* linear.c */
NodeLowering tosa_avg_pool2d, tosa_conv, tosa_depthwise_conv2d, tosa_matmul, tosa_max_pool2d, tosa_resize,
    tosa_transpose_conv2d;

static inline Element tosa_result_element(const Node *node)
{
    return node->op->results[0]->type->element;
}

/* Whether an attribute is that case of its enumeration, written as #tosa.kind<CASE>, "CASE" or CASE. */
bool tosa_attr_is(const Op *op, const char *name, const char *choice);

/* x - zero point, in that type. */
Value *tosa_centred(Builder *b, Value *x, Value *zero_point, Element element);
/* Integers x + zero point, saturated to a narrower type. */
Value *tosa_saturated(Builder *b, Value *x, Value *zero_point, Element element);
