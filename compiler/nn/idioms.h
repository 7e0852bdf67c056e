/* Short sequences of nn ops that conversions need again and again. */
#pragma once

#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

Value *nn_to_scalar(Builder *b, Value *x); /* of a tensor with one element */
Value *nn_to_vector(Builder *b, Value *x); /* of all its elements */
Value *nn_to_index(Builder *b, Value *x);  /* as i32, unless it is i64 */
Value *nn_to_size(Builder *b, Value *x);   /* a tensor with one element, in the form that nn_size gives */
Value *nn_count_up(Builder *b, Value *x, int64_t axis); /* the i32 indices of an axis */
Value *nn_fill(Builder *b, Element element, Value *sizes, double number);
Value *nn_zero_unless(Builder *b, Value *condition, Value *x);
Value *nn_pick(Builder *b, Value *x, int64_t axis, int64_t index); /* that slice, without the axis */
Value *nn_stack(Builder *b, Values parts, int64_t axis);
Value *nn_matmul(Builder *b, Value *left, Value *right, bool transposes_right);
/* The scalar that no finite value of x's type lies below, or above. */
Value *nn_lowest_like(Builder *b, const Value *x);
Value *nn_highest_like(Builder *b, const Value *x);

/* A list of sizes or bounds, of which some are numbers and some are computed at run time. */
typedef struct {
    Element element;
    Shape numbers;
    Value *computed[MAX_RANK]; /* of shape [1]; NULL where the number counts */
} MixedList;

Entry nn_entry(Context *context, Value *vector, int index);
void mixed_add_number(MixedList *list, int64_t number);
void mixed_add_value(Builder *b, MixedList *list, Value *value);
void mixed_add_entry(Builder *b, MixedList *list, Value *vector, int index);
Value *mixed_vector(Builder *b, const MixedList *list);
