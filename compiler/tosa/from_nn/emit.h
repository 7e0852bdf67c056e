/* Builds tosa ops. Their constants, and the reshapes, transposes and slices that bring operands into TOSA's
 * forms, are nn ops, which nn-to-tosa converts in their turn. */
#pragma once

#include "compiler/nn/window.h"
#include "compiler/tosa/from_nn/kernel.h"

Value *tosa_emit(Builder *b, TosaOp code, Values operands, Attrs attributes, Element element, Shape shape);
/* An op that takes the place of one with a single result. */
bool tosa_emit_as(Builder *b, const Op *op, TosaOp code, Values operands, Attrs attributes, Value **results);
/* Gives the operands one rank, as TOSA's broadcasting needs. A product gets its shift of 0. */
Value *tosa_emit_elementwise(Builder *b, TosaOp code, Values operands, Attrs attributes, Element element);
Value *tosa_emit_reduction(Builder *b, TosaOp code, Value *x, Ints axes); /* the axes stay, with size 1 */

Value *tosa_emit_shape(Builder *b, Ints sizes);
Value *tosa_emit_zero_point(Builder *b, Element element, int64_t number);
const Attr *tosa_axis_attr(Builder *b, int64_t axis);

/* An operand of a layer. That of floats has a zero point of 0. */
typedef struct {
    Value *value;
    int64_t zero_point;
} Offset;

/* The op, a matmul or a conv that fits its row, on other operands. Sums of integers are i32. */
Value *tosa_emit_matmul(Builder *b, const Op *op, Offset left, Offset right);
Value *tosa_emit_conv(Builder *b, const Window *window, int64_t groups, Offset image, Offset filter,
                      Value *bias);
Value *tosa_emit_pool(Builder *b, const Op *op, Offset image);

/* TOSA's windows must end just where the padded image does, so pads shrink and unused cells go. */
typedef struct {
    Value *image;
    Shape sizes; /* of the result, with the image's channels */
    const Attr *pad, *stride, *dilation, *kernel;
} ExactWindow;

ExactWindow tosa_exact_window(Builder *b, const Window *window, Value *image);
bool tosa_pads_span_window(const Window *window, const Type *image);

/* x * scale, rounded, with one scale in all or one for each index on the last axis. Unsigned zero points are
 * given as such. */
Value *tosa_emit_rescale(Builder *b, Offset x, const double *scales, size_t count, Element element,
                         int64_t zero_point);
