/* Moves one op to another layout: transforms its operands, and transforms its result back. Done to each op in
 * turn, this leaves transforms only where the layout really changes. */
#pragma once

#include "compiler/passes/layout/alter.h"

/* Start with {.context = context}, and visit the ops in order. */
typedef struct {
    Context *context;
    Map made; /* the transforms so far, by block, operand and layouts */
} Relayout;

/* Cancels a transform that made x, folds a constant, and makes no transform twice. */
Value *relayout_value(Relayout *relayout, Builder *b, Value *x, Layout from, Layout to);
/* Does the first two for a transform that stands in the IR. */
void relayout_simplify(Relayout *relayout, Op *transform);

/* NULL, or why an nn.conv cannot take the layouts. */
const char *relayout_conv_obstacle(Context *context, const Op *conv, const ConvLayouts *layouts);
void relayout_conv(Relayout *relayout, Op *conv, const ConvLayouts *layouts);

/* Elementwise ops, pools, concatenations and reductions over spatial axes carry a layout. One of `own`, in
 * which the op works now, and `other` is a plain image's layout, and the other a blocked image's. */
bool relayout_can_carry(const Op *op, const Layout *own, const Layout *other);
void relayout_carry(Relayout *relayout, Op *op, const Layout *own, const Layout *other);
/* Carries on the layout that the op's first whole operand was transformed from, if that is a blocked image's,
 * or with `to_plain` a plain one's. */
void relayout_follow(Relayout *relayout, Op *op, bool to_plain);
