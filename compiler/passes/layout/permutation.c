#include "compiler/passes/layout/layout.h"

Shape permutation_of(const Op *transpose)
{
    return shape_of_ints(op_ints(transpose, "permutation"));
}

Shape permutation_inverse(const Shape *permutation)
{
    Shape inverse = {.rank = permutation->rank};
    for (int i = 0; i < permutation->rank; i++)
        inverse.dims[permutation->dims[i]] = i;
    return inverse;
}

Shape permutation_then(const Shape *first, const Shape *second)
{
    Shape both = {.rank = second->rank};
    for (int i = 0; i < second->rank; i++)
        both.dims[i] = first->dims[second->dims[i]];
    return both;
}

bool permutation_moves_data(const Shape *permutation, const Shape *shape)
{
    int64_t previous = -1;
    for (int i = 0; i < permutation->rank; i++) {
        int64_t axis = permutation->dims[i];
        if (shape->dims[axis] == 1)
            continue;
        if (axis < previous)
            return true;
        previous = axis;
    }
    return false;
}

Value *transpose_merged(Builder *b, Value *x, const Shape *permutation)
{
    const Op *inner = nn_producer(x, NN_TRANSPOSE);
    if (!inner)
        return nn_transpose(b, x, ints_of_shape(permutation));
    Shape first = permutation_of(inner), both = permutation_then(&first, permutation);
    return nn_transpose(b, inner->operands[0], ints_of_shape(&both));
}
