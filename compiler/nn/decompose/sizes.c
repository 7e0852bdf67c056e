#include "compiler/nn/decompose/sizes.h"

Size size_fixed(int64_t number)
{
    return (Size){.factor = number, .divisor = 1};
}

Size size_scaled(Size size, int64_t factor, int64_t divisor)
{
    /* Only an empty tensor has sizes whose product overflows; the reshape then refuses it. */
    if (__builtin_mul_overflow(size.factor, factor, &size.factor))
        size.factor = INT64_MAX;
    if (size.factor % divisor == 0)
        size.factor /= divisor;
    else
        size.divisor *= divisor;
    return size;
}

Size size_of_axes(Value *tensor, Ints axes)
{
    Size size = {.tensor = tensor, .factor = 1, .divisor = 1};
    for (int i = 0; i < axes.count; i++) {
        int64_t dim = type_dim(tensor->type, axes.items[i]);
        if (dim == DYNAMIC)
            size.axes |= UINT32_C(1) << axes.items[i];
        else
            size = size_scaled(size, dim, 1);
    }
    return size;
}

Size size_of_axis(Value *tensor, int axis)
{
    return size_of_axes(tensor, INTS(axis));
}

static int64_t size_known(Size size)
{
    return size.axes ? DYNAMIC : size.factor / size.divisor;
}

Value *size_build(Builder *b, Size size)
{
    Value *product = NULL;
    for (int axis = 0; axis < MAX_RANK; axis++) {
        if (size.axes >> axis & 1) {
            Value *dim = nn_size(b, size.tensor, axis);
            product = product ? nn_mul(b, product, dim) : dim;
        }
    }
    if (!product)
        return nn_indices(b, ELEMENT_I32, INTS(size_known(size)));
    if (size.factor != 1)
        product = nn_mul_number(b, product, (double)size.factor);
    return size.divisor == 1 ? product : nn_binary_number(b, NN_FLOOR_DIV, product, (double)size.divisor);
}

void sizes_add(Sizes *sizes, Size size)
{
    if (sizes->count < MAX_RANK)
        sizes->items[sizes->count] = size;
    sizes->count += sizes->count <= MAX_RANK;
}

void sizes_add_axes(Sizes *sizes, Value *tensor, int first, int end)
{
    for (int axis = first; axis < end; axis++)
        sizes_add(sizes, size_of_axis(tensor, axis));
}

Value *reshape_to_sizes(Builder *b, Value *x, const Sizes *sizes)
{
    if (sizes->count > MAX_RANK) {
        report_error(b->context->diagnostics, b->source, "a step of this op needs more than %d axes",
                     MAX_RANK);
        return build_poison(b);
    }
    Shape known = {0};
    int unknown_count = 0;
    for (int i = 0; i < sizes->count; i++) {
        shape_append(&known, size_known(sizes->items[i]));
        unknown_count += known.dims[i] == DYNAMIC;
    }
    if (unknown_count == 0 || (unknown_count == 1 && !ints_contain(ints_of_shape(&known), 0)))
        return nn_reshape(b, x, ints_of_shape(&known));
    Value *parts[MAX_RANK];
    for (int i = 0; i < sizes->count; i++)
        parts[i] = size_build(b, sizes->items[i]);
    return nn_reshape_to(b, x, (Values){parts, sizes->count});
}

Value *slice_between(Builder *b, Value *x, Ints axes, Value *starts, Value *ends)
{
    return nn_op(b, NN_SLICE, VALUES(x, starts, ends), ATTRS({"axes", attr_ints(b->context, axes)}));
}
