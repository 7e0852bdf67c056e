/* Builds tfl ops, for the kernels' lowerings. */
#pragma once

#include "compiler/tflite/from_nn/kernel.h"

Value *emit(Builder *b, TflOp code, Values operands, Attrs attributes, const Type *type);
/* An operator that takes the op's place: it has the op's result types, and fills in `results`. */
bool emit_as(Builder *b, const Op *op, TflOp code, Values operands, Attrs attributes, Value **results);
/* The lowering of an op whose kernel's `builtin` takes the same operands and no options. */
bool lower_directly(Builder *b, Op *op, Value **results);

const Attr *int_option(Builder *b, int64_t number);
const Attr *bool_option(Builder *b, bool value);
const Attr *string_option(Builder *b, const char *value);

Value *emit_constant(Builder *b, const Constant *constant);
Value *emit_int(Builder *b, int64_t number); /* an i32 scalar */
Value *emit_ints(Builder *b, Ints numbers);  /* an i32 vector */

/* Whether a reshape can name the type's shape with constants and at most one -1, and those sizes. */
bool has_constant_shape(const Type *type);
Value *emit_shape_of(Builder *b, const Type *type);
/* Sizes as i32 vectors, which are constants where the type has them. */
Value *emit_sizes(Builder *b, Value *x);
Value *emit_size(Builder *b, Value *x, int axis);
/* A constant is transposed as it is written, and costs no operator. */
Value *emit_transpose(Builder *b, Value *x, Ints permutation);

/* The same integers in a type with another quantization, or none. Unless they are constant that takes a CAST.
 */
Value *emit_relabel(Builder *b, Value *x, const Type *type);
bool is_relabel(const Op *op);
