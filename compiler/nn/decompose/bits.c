/* Ops on the bits of numbers. */
#include "compiler/nn/decompose/formula.h"

/* Floats of one sign are ordered as their bits are. A zero first takes the sign of the way it is to go. */
static Value *build_next_after(Builder *b, Value *from, Value *to)
{
    Element element = from->type->element;
    size_t size = element_info[element].size;
    Element integer = size == 2 ? ELEMENT_I16 : size == 4 ? ELEMENT_I32 : ELEMENT_I64;
    Value *is_zero = nn_binary_number(b, NN_EQUAL, from, 0);
    Value *falls = nn_binary(b, NN_LESS, to, from);
    Value *sign_bit = nn_mul_number(b, nn_cast(b, falls, integer), (double)element_info[integer].lowest);
    Value *bits = nn_select(b, is_zero, sign_bit, nn_bitcast(b, from, integer));
    Value *shrinks = nn_binary(b, NN_XOR, falls, nn_binary_number(b, NN_LESS, bits, 0));
    Value *step = number_where(b, shrinks, -1, nn_scalar(b, integer, 1));
    Value *next = nn_bitcast(b, nn_add(b, bits, step), element);

    Value *moves = nn_binary(b, NN_OR, falls, nn_binary(b, NN_GREATER, to, from));
    return nn_select(b, moves, next, nn_select(b, nn_unary(b, NN_IS_NAN, from), from, to));
}

/* Adds neighbouring fields of 1, 2, 4 ... bits. */
static Value *build_population_count(Builder *b, Value *x)
{
    const Type *scalar = type_tensor(b->context, x->type->element, SCALAR_SHAPE);
    for (int width = 1; width < 8 * (int)element_info[scalar->element].size; width *= 2) {
        int64_t low_fields = (int64_t)(UINT64_MAX / ((UINT64_C(1) << width) + 1));
        Value *mask = nn_constant(b, constant_integers(b->context, scalar, &low_fields));
        Value *high = nn_binary(b, NN_AND, nn_binary_number(b, NN_SHIFT_RIGHT, x, width), mask);
        x = nn_add(b, high, nn_binary(b, NN_AND, x, mask));
    }
    return x;
}

/* clang-format off */
IDENTITY(next_after, build_next_after(b, x, y))
IDENTITY(population_count, build_population_count(b, x))
/* clang-format on */
