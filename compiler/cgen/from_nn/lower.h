/* The lowerings from nn to cgen, and what they build with. Each is given an op whose types are static and
 * whose results are not all empty. */
#pragma once

#include "compiler/cgen/loop.h"
#include "compiler/ir/rewrite.h"

typedef bool LowerFunction(Builder *b, Op *op, Value **results);

/* loops.c */
LowerFunction cgen_lower_elementwise, cgen_lower_transpose, cgen_lower_broadcast, cgen_lower_tile,
    cgen_lower_reverse, cgen_lower_slice, cgen_lower_concat, cgen_lower_pad, cgen_lower_reduce;
/* calls.c */
LowerFunction cgen_lower_gather, cgen_lower_gather_nd, cgen_lower_scatter_nd, cgen_lower_update_slice,
    cgen_lower_arg, cgen_lower_scan, cgen_lower_top_k;
/* products.c */
LowerFunction cgen_lower_matmul, cgen_lower_dense, cgen_lower_conv, cgen_lower_conv_blocked, cgen_lower_pool;
bool cgen_has_blocked_kernel(const Op *op);
bool cgen_unblock_filter(Builder *b, Op *op); /* a pattern */

/* convert.c: NULL for an op that has to be decomposed. */
Lowering cgen_lowering(const Op *op);

/* emit.c */
Value *cgen_emit(Builder *b, CgenOp code, Values operands, Attrs attributes, const Type *type);
Value *cgen_constant(Builder *b, const Constant *constant);
Value *cgen_view(Builder *b, Value *x, Shape shape);
Value *cgen_fill(Builder *b, const Type *type, double number);
/* A tensor of that shape, read from x. */
Value *cgen_rearrange(Builder *b, Value *x, Access access, Shape shape);
Value *cgen_cast(Builder *b, Value *x, Element element);
/* The kernel's copy for an element type. */
const Attr *cgen_kernel(Context *context, const char *name, Element element);
/* The `window` of a conv, dense or pool, whose channels are laid out as given. */
const Attr *cgen_window(Context *context, const Op *op, int64_t groups, int64_t inputs, int64_t outputs);
/* Whether a conv takes each pixel by itself, and so is a dense layer. */
bool cgen_is_pointwise(const Op *conv);
