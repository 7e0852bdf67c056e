/* What the passes know of integer ops, and how they read and write nn.annotate. */
#pragma once

#include "compiler/ir/module.h"
#include "compiler/nn/quantized.h"

/* What LiteRT asks of the scales around an op. The other targets ask no more. */
typedef enum {
    NO_KERNEL,
    FREE,        /* nothing */
    RESCALES,    /* a step of an operand is not too many of the result */
    MULTIPLIES,  /* nor is the product of the operands' steps */
    LAYER,       /* likewise, and the weights are symmetric, and the bias fits 32 bits of that product */
    FIXED_RANGE, /* of the result */
    PICKS,       /* one scale in and out, which need cover only the result */
    BLENDS,      /* one scale in and out, which must cover the operand */
} ScaleRule;

typedef struct {
    double lowest, highest;
} Range;

ScaleRule scale_rule(const Op *op);
Range fixed_range(const Op *op);

/* Whether the least change in a float operand can give quite another result, as when it becomes an index. */
bool tells_neighbours_apart(const Op *op);
/* Whether the result is exact only if the operands are. */
bool passes_rounding_on(const Op *op);

/* The int8 type, of the value's shape, whose steps cover the range and 0. */
const Type *type_for_range(Context *context, const Value *value, Range range);
const Type *type_with_steps(Context *context, const Value *value, double scale, int64_t zero_point);
/* With zero points of 0, and a scale for each index on the first axis or else just one. NULL if the constant
 * holds a NaN or an infinity. */
const Type *type_for_weights(Context *context, const Constant *weights, bool per_channel);

/* The nn.annotate with a quantized type that made the value, or that reads all of it; else NULL. */
Op *annotation_of(const Value *value);
Op *annotation_after(const Value *value);
const Type *annotated_type(const Op *annotation); /* NULL if it has none */

/* An nn.annotate straight after the value's definition. Nothing uses it yet. */
Value *annotate_value(Context *context, Value *value, Attrs attributes);
/* Makes all the value's other users read the annotation. */
void redirect_uses(Context *context, Value *annotated);

/* Builds x as it is after being stored in the annotation's type. */
Value *round_as_annotated(Builder *b, const Op *annotation, Value *x);

/* by_range.c: takes the form of an op that suits the ranges that calibration found. */
void rewrite_by_range(Context *context, Op *function, bool has_l2_kernel);

/* Records the nodes that --keep-float names, one a line, for op_stays_float. An unknown one is an error. */
bool mark_kept_float(Context *context, Op *module, const char *names);
