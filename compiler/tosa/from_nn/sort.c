/* nn.top_k as a bitonic sorting network: log(n) * (log(n) + 1) / 2 rounds of compare and swap. */
#include <math.h>

#include "compiler/nn/idioms.h"
#include "compiler/tosa/from_nn/kernel.h"

/* Greater keys come first, and of equal ones the lower place. */
typedef struct {
    Value *keys, *places;
} Items;

static Value *reversed(Builder *b, Value *x, Ints axes)
{
    return nn_op(b, NN_REVERSE, VALUES(x), ATTRS({"axes", attr_ints(b->context, axes)}));
}

/* In each run of 2 * half items, the better of each pair goes to the first half. A merge starts with mirrored
 * pairs, which lets all runs be sorted in one direction. */
static Items compare_and_swap(Builder *b, Items items, int64_t half, bool is_mirrored)
{
    Ints sizes = INTS(-1, 2, half), axes = is_mirrored ? INTS(1, 2) : INTS(1);
    Value *keys = nn_reshape(b, items.keys, sizes), *places = nn_reshape(b, items.places, sizes);
    Value *other_keys = reversed(b, keys, axes), *other_places = reversed(b, places, axes);
    Value *is_earlier = nn_binary(b, NN_LESS, places, other_places);
    Value *is_greater = nn_binary(b, NN_GREATER, keys, other_keys);
    Value *is_better = nn_select(b, nn_binary(b, NN_EQUAL, keys, other_keys), is_earlier, is_greater);
    const Type *sides = type_tensor(b->context, ELEMENT_BOOL, SHAPE(1, 2, 1));
    Value *is_second = nn_constant(b, constant_integers(b->context, sides, (int64_t[]){0, 1}));
    Value *stays = nn_binary(b, NN_XOR, is_better, is_second);
    keys = nn_select(b, stays, keys, other_keys);
    return (Items){keys, nn_select(b, stays, places, other_places)};
}

/* The rows are filled up to the width with items that lose to all others. NaN is above all, so it has the key
 * of infinity and a negative place. */
static Items make_items(Builder *b, Value *rows, int64_t width)
{
    const Type *type = rows->type;
    double lowest = type_is_float(type) ? -INFINITY : (double)element_info[type->element].lowest;
    Value *keys = nn_pad(b, rows, INTS(0, 0, 0, width - type_dim(type, 1)), lowest);
    Value *places = nn_count_up(b, keys, 1);
    if (!type_is_float(type))
        return (Items){keys, nn_broadcast(b, places, nn_shape(b, keys))};
    Value *is_number = nn_binary(b, NN_EQUAL, keys, keys);
    keys = nn_select(b, is_number, keys, nn_scalar_like(b, keys, INFINITY));
    return (Items){keys, nn_select(b, is_number, places, nn_add_number(b, places, (double)-width))};
}

bool sort_for_top_k(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    int64_t length = type_dim(x->type, -1), width = 1;
    if (!op_has_tosa_shapes(op) || length > INT32_MAX / 2)
        return false;
    while (width < length)
        width *= 2;
    Value *rows = nn_reshape(b, x, INTS(-1, length));
    Items items = make_items(b, rows, width);
    for (int64_t sorted = 1; sorted < width; sorted *= 2)
        for (int64_t half = sorted; half > 0; half /= 2)
            items = compare_and_swap(b, items, half, half == sorted);

    Ints sizes = ints_of_shape(&op->results[0]->type->shape);
    Value *best =
        nn_slice(b, nn_reshape(b, items.places, INTS(-1, width)), 1, 0, sizes.items[sizes.count - 1], 1);
    Value *indices = nn_binary_number(b, NN_AND, best, (double)(width - 1));
    const Attr *one = attr_int(b->context, 1);
    Value *values = nn_op(b, NN_GATHER, VALUES(rows, indices), ATTRS({"axis", one}, {"batch_dims", one}));
    values = nn_reshape(b, values, sizes);
    return rewrite_replace_all(b, op, VALUES(values, nn_reshape(b, indices, sizes)));
}
