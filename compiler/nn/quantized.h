/* Integer ops, as nn spells them:
 *
 *     integers -> dequantize -.
 *     integers -> dequantize -+-> float op -> relu or clamp (optional) -> quantize -> integers
 *
 * A target with integer kernels takes such a group for one op. The pass group-quantized-ops gives every op a
 * group of its own where that changes no value. Biases are float constants. */
#pragma once

#include "compiler/nn/nn.h"

/* On a port that holds integers: what they stand for. */
#define PORT_SCALE_ATTR "smelt.scale"
#define PORT_ZERO_POINT_ATTR "smelt.zero_point"
/* On a module: the weights that float16 holds exactly are to be stored so. */
#define HALF_WEIGHTS_ATTR "smelt.float16_weights"
/* On a module: the source nodes that get no integer kernel. */
#define KEEP_FLOAT_ATTR "smelt.keep_float"

/* Whether it is that node, or lies in the scope of that name: "block1/conv" is within "block1". */
bool source_is_within(const char *source, Text name);
bool op_stays_float(const Op *op);

/* An nn.quantize or nn.dequantize between f32 and integers, whose parameters are known, positive, and vary
 * along one axis at most. Where they do not vary, the axis is -1. */
typedef struct {
    Op *op;
    Value *integers;
    Quantization parameters;
} Quantized;

bool nn_match_conversion(Context *context, const Op *op, Quantized *quantized);
/* The one op that reads a value's elements, or NULL. */
Op *nn_sole_reader(const Value *value);
/* The dequantize that made a value. */
bool nn_match_dequantized(Context *context, const Value *real, Quantized *quantized);
/* The quantize that is all that reads a value's elements. */
bool nn_match_quantized(Context *context, const Value *real, Quantized *quantized);
bool quantized_alike(const Quantized *a, const Quantized *b); /* in storage and parameters */
bool nn_is_dequantized_constant(Context *context, const Value *real);

typedef struct {
    Op *activation; /* may be NULL */
    Quantized result;
} QuantizedGroup;

/* What follows an op of one result in its group. Its operands are for nn_match_dequantized. */
bool nn_match_group(Context *context, const Op *op, QuantizedGroup *group);

/* Whether an op only picks or moves the elements of that operand, and so can do it to integers as they are.
 */
bool nn_keeps_scale(const Op *op, int operand);
/* Whether all that such an op, or an activation, gives comes from its first operand or is a pad of zeros. */
bool picks_from_one(Context *context, const Op *op);

/* Kernels may add two products in 16 bits, which -128 * -128 overflows. */
bool holds_lowest_int8(Context *context, const Constant *weights);

Value *nn_quantize(Builder *b, Value *x, Element storage, const Quantization *parameters);
Value *nn_dequantize(Builder *b, Value *integers, const Quantization *parameters);

/* The parameters of a layer's sums: the input's scale times the weights', and zero points of 0. */
Quantization quantization_of_sums(Context *context, double input_scale, const Quantization *weights);
/* A float vector as integers with those parameters, or NULL if some do not fit. */
const Constant *quantize_bias(Context *context, const Constant *bias, const Quantization *sums,
                              Element storage);
