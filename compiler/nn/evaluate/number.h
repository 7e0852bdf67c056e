/* Arithmetic on single elements of any type. Floats are computed as doubles and rounded once, which for the
 * basic operations is exactly the narrower type's result. */
#pragma once

#include <math.h>

#include "compiler/nn/evaluate/walk.h"

typedef union {
    double real;     /* of a float type */
    int64_t integer; /* of any other; the bits of a u64 */
} Number;

/* Processors differ in the sign and payload of the NaNs they make. */
static inline double canonical(double value)
{
    return isnan(value) ? NAN : value;
}

static inline Number number_get(const Tensor *tensor, int64_t index)
{
    if (tensor->type->element == ELEMENT_F32)
        return (Number){.real = ((const float *)tensor->data)[index]};
    if (type_is_float(tensor->type))
        return (Number){.real = tensor_get_float(tensor, index)};
    return (Number){.integer = tensor_get_integer(tensor, index)};
}

static inline void number_set(const Tensor *tensor, int64_t index, Number number)
{
    if (tensor->type->element == ELEMENT_F32)
        ((float *)tensor->data)[index] = (float)canonical(number.real);
    else if (type_is_float(tensor->type))
        tensor_set_float(tensor, index, canonical(number.real));
    else
        tensor_set_integer(tensor, index, number.integer);
}

static inline Number number_of(Element element, int64_t value)
{
    return element_info[element].is_float ? (Number){.real = (double)value} : (Number){.integer = value};
}

/* `code` is a binary op whose result has its operands' type. An integer division by zero gives 0. */
Number number_combine(NnOp code, Element element, Number a, Number b);
/* What NN_ADD, NN_MUL, NN_MAX or NN_MIN leaves any number unchanged with. */
Number number_identity(NnOp code, Element element);
/* False if either is NaN. */
bool number_less(Element element, Number a, Number b);

/* Four f32 lanes, at any address that a float may have. */
typedef float Floats __attribute__((vector_size(16), aligned(4), may_alias));
enum { LANES = 4 };
