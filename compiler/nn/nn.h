/* The core dialect. ops.def defines each op and attributes.c its attributes. */
#pragma once

#include "compiler/ir/builder.h"

typedef enum {
#define NN_OP(id, ...) NN_##id,
#include "compiler/nn/ops.def"
#undef NN_OP
    NN_OP_COUNT
} NnOp;

extern const OpInfo nn_ops[NN_OP_COUNT];
extern const Dialect nn_dialect;

/* The positions of operands. */
enum { CONV_INPUT, CONV_FILTER, CONV_BIAS, CONV_SIZES }; /* also of dense */
enum { NORM_INPUT, NORM_SCALE, NORM_OFFSET, NORM_MEAN, NORM_VARIANCE };
enum { QUANTIZE_INPUT, QUANTIZE_SCALE, QUANTIZE_ZERO_POINT }; /* also of dequantize */

/* What op_choice gives for `padding`, a pad's `mode`, and `reduction`. */
typedef enum { PADDING_EXPLICIT, PADDING_SAME, PADDING_SAME_LOWER } Padding;
typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP } PadMode;
typedef enum { SCATTER_REPLACE, SCATTER_ADD, SCATTER_MUL, SCATTER_MAX, SCATTER_MIN } ScatterReduction;

static inline bool nn_is(const Op *op, NnOp code)
{
    return op && op->info == &nn_ops[code];
}

/* NN_OP_COUNT for NULL and for an op of another dialect. */
static inline NnOp nn_code(const Op *op)
{
    bool in_range = op && op->info->code >= 0 && op->info->code < NN_OP_COUNT;
    return in_range && op->info == &nn_ops[op->info->code] ? (NnOp)op->info->code : NN_OP_COUNT;
}

/* The op that made the value if it is of that kind, else NULL. */
static inline Op *nn_producer(const Value *value, NnOp code)
{
    return nn_is(value->producer, code) ? value->producer : NULL;
}
