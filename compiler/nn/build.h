/* Builds nn ops. Types are inferred, and nothing is folded: that is left to passes, where users see it.
 *
 * C leaves the order of arguments open, so nest at most one building call in an argument list. The
 * `_number` forms exist to make that easy. Axes may be negative here. */
#pragma once

#include "compiler/nn/nn.h"

Value *nn_op(Builder *b, NnOp code, Values operands, Attrs attributes);
Op *nn_op_with_results(Builder *b, NnOp code, Values operands, Attrs attributes, int result_count);
/* The same op, with its attributes, on other operands. */
Value *nn_op_like(Builder *b, const Op *op, Values operands);

Value *nn_constant(Builder *b, const Constant *constant);
Value *nn_scalar(Builder *b, Element element, double number);
Value *nn_scalar_like(Builder *b, const Value *like, double number);
Value *nn_filled(Builder *b, Element element, Shape shape, double number);
/* A vector of sizes or indices. As i32, numbers beyond its range are clamped to it. */
Value *nn_indices(Builder *b, Element element, Ints numbers);

Value *nn_unary(Builder *b, NnOp code, Value *x);
Value *nn_binary(Builder *b, NnOp code, Value *left, Value *right);
Value *nn_binary_number(Builder *b, NnOp code, Value *left, double right);
Value *nn_number_binary(Builder *b, NnOp code, double left, Value *right);
Value *nn_add(Builder *b, Value *left, Value *right);
Value *nn_sub(Builder *b, Value *left, Value *right);
Value *nn_mul(Builder *b, Value *left, Value *right);
Value *nn_div(Builder *b, Value *left, Value *right);
Value *nn_add_number(Builder *b, Value *x, double number);
Value *nn_mul_number(Builder *b, Value *x, double number);
Value *nn_select(Builder *b, Value *condition, Value *if_true, Value *if_false);
Value *nn_bitcast(Builder *b, Value *x, Element element);
Value *nn_clamp(Builder *b, Value *x, double lowest, double highest);

/* These give x itself where they would do nothing. */
Value *nn_cast(Builder *b, Value *x, Element element);
Value *nn_transpose(Builder *b, Value *x, Ints permutation);
Value *nn_move_axis(Builder *b, Value *x, int64_t from, int64_t to);
Value *nn_expand_dims(Builder *b, Value *x, Ints axes);
Value *nn_squeeze(Builder *b, Value *x, Ints axes);
Value *nn_reshape(Builder *b, Value *x, Ints sizes); /* one size may be -1 */
Value *nn_concat(Builder *b, Values parts, int64_t axis);
Value *nn_reduce(Builder *b, NnOp code, Value *x, Ints axes, bool keep_dims);
/* `pads` is [before, after] for each axis in turn. */
Value *nn_pad(Builder *b, Value *x, Ints pads, double fill);

/* x[start:end:step] along one axis; INT64_MAX and INT64_MIN are the open ends. */
Value *nn_slice(Builder *b, Value *x, int64_t axis, int64_t start, int64_t end, int64_t step);
Value *nn_gather(Builder *b, Value *x, Value *indices, int64_t axis);
/* A vector reshaped to broadcast along one axis of a tensor of that rank. */
Value *nn_along_axis(Builder *b, Value *vector, int rank, int64_t axis);

/* Sizes as i32 values, which are constants where the type has them. With these, one piece of code serves
 * known and unknown dimensions. */
Value *nn_shape(Builder *b, Value *x);
Value *nn_size(Builder *b, Value *x, int64_t axis);               /* of shape [1] */
Value *nn_sizes(Builder *b, Value *x, int first, int end);        /* of shape [end - first] */
Value *nn_size_product(Builder *b, Value *x, int first, int end); /* of shape [1] */
Value *nn_reshape_to(Builder *b, Value *x, Values sizes);         /* i32 vectors, to be joined */
Value *nn_broadcast(Builder *b, Value *x, Value *sizes);
/* 0, 1, ... count - 1, for a count of one element. */
Value *nn_iota(Builder *b, Value *count, Element element);

/* An axis counted from the front. One that is out of range is an error, and gives 0. */
int nn_axis(Builder *b, int64_t axis, int rank);
