#include "compiler/nn/idioms.h"

#include <float.h>

Value *nn_to_scalar(Builder *b, Value *x)
{
    return nn_reshape(b, x, (Ints){0});
}

Value *nn_to_vector(Builder *b, Value *x)
{
    return value_rank(x) == 1 ? x : nn_reshape(b, x, INTS(type_count(x->type)));
}

Value *nn_to_index(Builder *b, Value *x)
{
    return x->type->element == ELEMENT_I64 || !type_is_integer(x->type) ? x : nn_cast(b, x, ELEMENT_I32);
}

Value *nn_to_size(Builder *b, Value *x)
{
    return nn_cast(b, nn_reshape(b, x, INTS(1)), ELEMENT_I32);
}

Value *nn_count_up(Builder *b, Value *x, int64_t axis)
{
    return nn_iota(b, nn_size(b, x, axis), ELEMENT_I32);
}

Value *nn_fill(Builder *b, Element element, Value *sizes, double number)
{
    return nn_broadcast(b, nn_scalar(b, element, number), sizes);
}

Value *nn_zero_unless(Builder *b, Value *condition, Value *x)
{
    return nn_select(b, condition, x, nn_scalar_like(b, x, 0));
}

Value *nn_pick(Builder *b, Value *x, int64_t axis, int64_t index)
{
    return nn_squeeze(b, nn_slice(b, x, axis, index, index == -1 ? INT64_MAX : index + 1, 1), INTS(axis));
}

Value *nn_stack(Builder *b, Values parts, int64_t axis)
{
    int along = parts.count ? nn_axis(b, axis, value_rank(parts.items[0]) + 1) : 0;
    return nn_op(b, NN_STACK, parts, ATTRS({"axis", attr_int(b->context, along)}));
}

Value *nn_matmul(Builder *b, Value *left, Value *right, bool transposes_right)
{
    return nn_op(b, NN_MATMUL, VALUES(left, right),
                 ATTRS({"transpose_b", attr_bool(b->context, transposes_right)}));
}

static Value *extreme_like(Builder *b, const Value *x, bool highest)
{
    static const double greatest_float[] = {
        [ELEMENT_F16] = 65504, [ELEMENT_BF16] = 0x1.fep127, [ELEMENT_F32] = FLT_MAX, [ELEMENT_F64] = DBL_MAX};
    Element element = x->type->element;
    if (type_is_float(x->type))
        return nn_scalar(b, element, highest ? greatest_float[element] : -greatest_float[element]);
    int64_t bits = highest ? (int64_t)element_info[element].highest : element_info[element].lowest;
    return nn_constant(b,
                       constant_integers(b->context, type_tensor(b->context, element, SCALAR_SHAPE), &bits));
}

Value *nn_lowest_like(Builder *b, const Value *x)
{
    return extreme_like(b, x, false);
}

Value *nn_highest_like(Builder *b, const Value *x)
{
    return extreme_like(b, x, true);
}

Entry nn_entry(Context *context, Value *vector, int index)
{
    Entries entries = nn_known_entries(context, vector);
    return index < entries.count ? entries.items[index] : (Entry){0};
}

void mixed_add_number(MixedList *list, int64_t number)
{
    shape_append(&list->numbers, number);
}

void mixed_add_value(Builder *b, MixedList *list, Value *value)
{
    if (list->numbers.rank < MAX_RANK)
        list->computed[list->numbers.rank] = nn_cast(b, value, list->element);
    mixed_add_number(list, 0);
}

void mixed_add_entry(Builder *b, MixedList *list, Value *vector, int index)
{
    Entry entry = nn_entry(b->context, vector, index);
    if (entry.is_known)
        mixed_add_number(list, entry.number);
    else
        mixed_add_value(b, list, nn_slice(b, vector, 0, index, index + 1, 1));
}

Value *mixed_vector(Builder *b, const MixedList *list)
{
    Ints numbers = ints_of_shape(&list->numbers);
    if (numbers.count == 0)
        return nn_indices(b, list->element, numbers);
    Value *parts[MAX_RANK];
    int count = 0;
    for (int first = 0, end = 1; first < numbers.count; first = end++) {
        while (!list->computed[first] && end < numbers.count && !list->computed[end])
            end++;
        parts[count++] = list->computed[first]
                             ? list->computed[first]
                             : nn_indices(b, list->element, (Ints){numbers.items + first, end - first});
    }
    return nn_concat(b, (Values){parts, count}, 0);
}
