/* Ops that give the same elements another shape, order or number of copies. */
#include "compiler/nn/shape/check.h"

void shape_shape(Context *context, Op *op, const Type **results)
{
    if (check_index_type(context, op))
        results[0] = type_tensor(context, op_element(op, "type"), SHAPE(value_rank(op->operands[0])));
}

/* One side of a reshape. Zeros are kept apart so that [0, 8] to [0, -1] gives 8, as any other batch does. */
typedef struct {
    int64_t product; /* of the known sizes but 0 */
    bool has_zero;
    int open_count, open_axis; /* the unknown sizes that the other side does not share */
} Volume;

static Volume measure(Context *context, const Op *op, const Shape *shape, const bool *shared)
{
    Volume volume = {.product = 1};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] > 0) {
            volume.product = size_multiply(context, op, volume.product, shape->dims[axis]);
        } else if (shape->dims[axis] == 0) {
            volume.has_zero = true;
        } else if (!shared[axis]) {
            volume.open_count++;
            volume.open_axis = axis;
        }
    }
    return volume;
}

/* Pairs the input's unknown sizes with the entries that repeat them. Returns whether there is a pair. */
static bool pair_sizes(Context *context, Value *x, Entries entries, bool *axis_shared, bool *entry_shared)
{
    bool any = false;
    for (int axis = 0; axis < value_rank(x); axis++) {
        if (x->type->shape.dims[axis] != DYNAMIC)
            continue;
        Entry size = nn_known_size(context, x, axis);
        for (int i = 0; i < entries.count && !axis_shared[axis]; i++)
            if (!entry_shared[i] && !entries.items[i].is_known && entry_same(size, entries.items[i]))
                any = axis_shared[axis] = entry_shared[i] = true;
    }
    return any;
}

/* Fills in the one open size if the input settles it. False if the counts of elements cannot be equal. */
static bool balance(Volume from, Volume to, Shape *shape)
{
    if (from.open_count > 0 || to.open_count > 1)
        return true;
    if (to.open_count == 0)
        return from.has_zero == to.has_zero && (from.has_zero || from.product == to.product);
    bool divides = from.product % to.product == 0;
    if (from.has_zero)
        shape->dims[to.open_axis] = to.has_zero && divides ? from.product / to.product : 0;
    else if (divides && !to.has_zero)
        shape->dims[to.open_axis] = from.product / to.product;
    return shape->dims[to.open_axis] != DYNAMIC;
}

void shape_reshape(Context *context, Op *op, const Type **results)
{
    Entry entries[MAX_RANK];
    Shape shape = {0};
    if (!read_list(context, op, 1, "sizes", entries, &shape.rank))
        return;
    int wildcards = 0;
    for (int i = 0; i < shape.rank; i++) {
        bool is_wildcard = entries[i].is_known && entries[i].number == -1;
        wildcards += is_wildcard;
        shape.dims[i] = is_wildcard ? DYNAMIC : entry_size(context, op, "sizes", entries[i]);
    }
    if (wildcards > 1)
        op_error(context, op, "has more than one size of -1");

    Value *x = op->operands[0];
    bool axis_shared[MAX_RANK] = {0}, entry_shared[MAX_RANK] = {0};
    bool any_shared = pair_sizes(context, x, (Entries){entries, shape.rank}, axis_shared, entry_shared);
    Volume from = measure(context, op, &x->type->shape, axis_shared);
    Volume to = measure(context, op, &shape, entry_shared);
    if (failed(context))
        return;
    /* A shared size may be 0, and then any other sizes fit. */
    if (!balance(from, to, &shape) && !any_shared)
        op_error(context, op, "cannot fit the elements of %s into %s", x->type->text,
                 reshaped_input(context, op, shape)->text);
    results[0] = reshaped_input(context, op, shape);
}

void shape_expand_dims(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Ints axes = op_ints(op, "axes");
    if (!check_range(context, op, "a result's rank", (int64_t)shape.rank + axes.count, 0, MAX_RANK) ||
        !check_axes(context, op, shape.rank + axes.count, &axes))
        return;
    for (int i = 0; i < axes.count; i++)
        shape = shape_with_axis(&shape, (int)axes.items[i], 1);
    results[0] = reshaped_input(context, op, shape);
}

void shape_squeeze(Context *context, Op *op, const Type **results)
{
    Shape input = operand_shape(op, 0), shape = {0};
    Ints axes;
    if (!check_axes(context, op, input.rank, &axes))
        return;
    for (int axis = 0; axis < input.rank; axis++) {
        if (!ints_contain(axes, axis))
            shape_append(&shape, input.dims[axis]);
        else if (!size_merge(&input.dims[axis], 1))
            op_error(context, op, "cannot remove axis %d of %s, whose size is not 1", axis,
                     operand_type(op, 0)->text);
    }
    results[0] = reshaped_input(context, op, shape);
}

void shape_bitcast(Context *context, Op *op, const Type **results)
{
    const Type *type = operand_type(op, 0);
    Element element = op_element(op, "type");
    if (!element_info[element].is_float && !element_info[element].is_integer) {
        op_error(context, op, "needs `type` to be an integer or float type");
        return;
    }
    int64_t from = (int64_t)element_info[type->element].size, to = (int64_t)element_info[element].size;
    Shape shape = type->shape;
    if (from > to)
        shape_append(&shape, from / to);
    else if (from < to && (shape.rank == 0 || !size_merge(&shape.dims[--shape.rank], to / from)))
        op_error(context, op, "needs a last axis of size %" PRId64 ", not %s", to / from, type->text);
    results[0] = type_tensor(context, element, shape);
}

void shape_transpose(Context *context, Op *op, const Type **results)
{
    Shape input = operand_shape(op, 0), shape = {0};
    Ints permutation = op_ints(op, "permutation");
    bool is_permutation = permutation.count == input.rank;
    for (int axis = 0; axis < input.rank; axis++)
        is_permutation = is_permutation && ints_contain(permutation, axis);
    if (!is_permutation) {
        op_error(context, op, "needs a `permutation` that holds each axis of %s once",
                 operand_type(op, 0)->text);
        return;
    }
    for (int axis = 0; axis < input.rank; axis++)
        shape_append(&shape, input.dims[permutation.items[axis]]);
    results[0] = reshaped_input(context, op, shape);
}

void shape_reverse(Context *context, Op *op, const Type **results)
{
    Ints axes;
    if (check_axes(context, op, value_rank(op->operands[0]), &axes))
        results[0] = operand_type(op, 0);
}

void shape_broadcast(Context *context, Op *op, const Type **results)
{
    const Type *type = operand_type(op, 0);
    Entry entries[MAX_RANK];
    Shape shape = {0};
    if (!read_list(context, op, 1, "sizes", entries, &shape.rank))
        return;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = entry_size(context, op, "sizes", entries[axis]);
    int added = shape.rank - type->shape.rank;
    bool fits = added >= 0;
    for (int axis = 0; fits && axis < type->shape.rank; axis++)
        fits = type->shape.dims[axis] == 1 || size_merge(&shape.dims[added + axis], type->shape.dims[axis]);
    results[0] = reshaped_input(context, op, shape);
    if (!fits)
        op_error(context, op, "cannot broadcast %s to %s", type->text, results[0]->text);
}

void shape_tile(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Entry repeats[MAX_RANK];
    if (!read_entries(context, op, 1, "repeats", SHAPE(shape.rank), repeats))
        return;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] =
            size_multiply(context, op, shape.dims[axis], entry_size(context, op, "repeats", repeats[axis]));
    results[0] = reshaped_input(context, op, shape);
}
