/* Builds StableHLO ops on values of static shape, and the lowerings from nn that do so. */
#pragma once

#include "compiler/nn/known.h"
#include "compiler/stablehlo/dialect.h"

Value *hlo_emit(Builder *b, HloOp code, Values operands, Attrs attributes, const Type *type);
Value *hlo_emit_binary(Builder *b, HloOp code, Value *left, Value *right); /* of one type */
Value *hlo_emit_compare(Builder *b, const char *direction, Value *left, Value *right);
Value *hlo_emit_select(Builder *b, Value *condition, Value *if_true, Value *if_false);
Value *hlo_emit_constant(Builder *b, const Constant *constant);
Value *hlo_emit_filled(Builder *b, const Type *type, double number);
Value *hlo_emit_scalar_like(Builder *b, const Value *like, double number);
Value *hlo_emit_iota(Builder *b, const Type *type, int axis);

/* These give x itself where they would do nothing. */
Value *hlo_emit_reshape(Builder *b, Value *x, Shape shape);
Value *hlo_emit_spread(Builder *b, Value *x, Shape shape, Ints axes); /* x's axis i becomes axes[i] */
Value *hlo_emit_broadcast(Builder *b, Value *x, Shape shape);         /* as in numpy */
Value *hlo_emit_reverse(Builder *b, Value *x, Ints axes);
Value *hlo_emit_corner(Builder *b, Value *x, Shape shape); /* the slice of that shape that starts at 0 */

/* Gives the op's region two scalar arguments of its first operand's type, and has it return them combined,
 * or for HLO_RETURN the second. */
void hlo_emit_combiner(Builder *b, Op *op, HloOp combiner);
void hlo_emit_return(Builder *b, Values results);

/* first, first + 1, ... short of `end`, appended to the list. */
void axes_append(Shape *list, int64_t first, int64_t end);

/* The operands are converted already. `variant` is from the op's row in convert.c. */
typedef Value *HloEmitter(Builder *b, Op *op, int variant);

/* elementwise.c */
HloEmitter emit_elementwise, emit_magnitude, emit_comparison, emit_shift, emit_power, emit_conversion;
/* movement.c */
HloEmitter emit_view, emit_permutation, emit_repetition, emit_tiling, emit_concatenation, emit_reversal,
    emit_static_slice, emit_slice_update, emit_padding, emit_sequence, emit_gather_slices, emit_gather_points,
    emit_scatter_points;
/* reduce.c */
HloEmitter emit_reduction, emit_running, emit_pooling;
bool emit_greatest(Builder *b, Op *op, Value **results);
/* custom_call.c */
bool emit_custom_call(Builder *b, Op *op, Value **results);
void rename_in_custom_calls(Context *context, Op *module, const char *old, const char *name);
/* linear.c */
HloEmitter emit_matrix_product, emit_dense_product, emit_convolution;

/* Whether nn-to-stablehlo takes ops of this kind. */
bool hlo_has_counterpart(const Op *op);
