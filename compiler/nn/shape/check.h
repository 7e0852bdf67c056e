/* What shape rules share. Each check reports what is wrong and returns false; `role` names an operand or an
 * attribute in the message. */
#pragma once

#include <inttypes.h>

#include "compiler/nn/known.h"
#include "compiler/nn/rules.h"

typedef enum {
    BOOLS = 1 << 0,
    INTEGERS = 1 << 1,
    FLOATS = 1 << 2,
    NUMBERS = INTEGERS | FLOATS,
    BITS = BOOLS | INTEGERS,
    ANY_ELEMENTS = BOOLS | NUMBERS,
} ElementKinds;

static inline const Type *operand_type(const Op *op, int operand)
{
    return op->operands[operand]->type;
}

static inline Shape operand_shape(const Op *op, int operand)
{
    return op->operands[operand]->type->shape;
}

/* The first operand's type with another shape. */
static inline const Type *reshaped_input(Context *context, const Op *op, Shape shape)
{
    return type_with_shape(context, operand_type(op, 0), shape);
}

/* The operands from `first` up to but not including `end` have one element type, of those kinds. */
bool check_elements(Context *context, const Op *op, int first, int end, ElementKinds kinds);
bool check_same_element(Context *context, const Op *op, int operand, int other);
bool check_rank(Context *context, const Op *op, int operand, const char *role, int least, int most);
/* The operand may have that shape. */
bool check_shape(Context *context, const Op *op, int operand, const char *role, Shape shape);
bool check_indices(Context *context, const Op *op, int operand, const char *role);
bool check_index_type(Context *context, const Op *op); /* the attribute `type` */
bool check_range(Context *context, const Op *op, const char *role, int64_t value, int64_t least,
                 int64_t most);
bool check_axis(Context *context, const Op *op, int rank, int *axis);  /* the attribute `axis` */
bool check_axes(Context *context, const Op *op, int rank, Ints *axes); /* the attribute `axes` */

/* Checks that an operand holds indices in that static shape, of at most 2 * MAX_RANK elements, and gives what
 * is known of each. */
bool read_entries(Context *context, const Op *op, int operand, const char *role, Shape shape, Entry *entries);
/* The same for a list of any length up to MAX_RANK. */
bool read_list(Context *context, const Op *op, int operand, const char *role, Entry *entries, int *count);
/* An entry as a size: DYNAMIC if it is unknown, and an error if it is negative. */
int64_t entry_size(Context *context, const Op *op, const char *role, Entry entry);

/* Arithmetic on sizes, in which DYNAMIC spreads. Overflow is an error, and gives 0. */
int64_t size_add(Context *context, const Op *op, int64_t a, int64_t b);
int64_t size_multiply(Context *context, const Op *op, int64_t a, int64_t b);
/* A remainder is an error. The divisor is positive. */
int64_t size_divide(Context *context, const Op *op, const char *role, int64_t size, int64_t divisor);

/* Each adds what `other` tells to the first argument, or quietly returns false if they cannot go together. */
bool size_merge(int64_t *size, int64_t other);
bool size_broadcast(int64_t *size, int64_t other);
bool shapes_broadcast(Shape *shape, const Shape *other);

/* Appends from->dims[first] up to but not including from->dims[end]. */
void shape_append_range(Shape *shape, const Shape *from, int first, int end);
Shape shape_with_axis(const Shape *shape, int axis, int64_t size);
