#include "compiler/nn/shape/check.h"

static ElementKinds kind_of(const Type *type)
{
    return type_is_float(type) ? FLOATS : type_is_integer(type) ? INTEGERS : BOOLS;
}

bool check_same_element(Context *context, const Op *op, int operand, int other)
{
    const Type *a = operand_type(op, operand), *b = operand_type(op, other);
    return a->element == b->element ||
           op_error(context, op, "needs operands of one element type, not %s and %s", a->text, b->text);
}

bool check_elements(Context *context, const Op *op, int first, int end, ElementKinds kinds)
{
    static const char *const names[ANY_ELEMENTS + 1] = {[BOOLS] = "bools",
                                                        [INTEGERS] = "integers",
                                                        [FLOATS] = "floats",
                                                        [NUMBERS] = "integers or floats",
                                                        [BITS] = "bools or integers"};
    const Type *type = operand_type(op, first);
    if (!(kind_of(type) & kinds))
        return op_error(context, op, "needs %s, not %s", names[kinds], type->text);
    for (int i = first + 1; i < end; i++)
        if (!check_same_element(context, op, first, i))
            return false;
    return true;
}

bool check_rank(Context *context, const Op *op, int operand, const char *role, int least, int most)
{
    const Type *type = operand_type(op, operand);
    if (type->shape.rank >= least && type->shape.rank <= most)
        return true;
    if (least == most)
        return op_error(context, op, "needs %s of rank %d, not %s", role, least, type->text);
    return op_error(context, op, "needs %s of rank %d to %d, not %s", role, least, most, type->text);
}

bool check_shape(Context *context, const Op *op, int operand, const char *role, Shape shape)
{
    const Type *type = operand_type(op, operand);
    bool fits = type->shape.rank == shape.rank;
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = size_merge(&shape.dims[axis], type->shape.dims[axis]);
    return fits || op_error(context, op, "needs %s of type %s, not %s", role,
                            type_tensor(context, type->element, shape)->text, type->text);
}

static bool is_index(Element element)
{
    return element == ELEMENT_I32 || element == ELEMENT_I64;
}

bool check_indices(Context *context, const Op *op, int operand, const char *role)
{
    const Type *type = operand_type(op, operand);
    return is_index(type->element) ||
           op_error(context, op, "needs %s of i32 or i64, not %s", role, type->text);
}

bool check_index_type(Context *context, const Op *op)
{
    return is_index(op_element(op, "type")) || op_error(context, op, "needs `type` to be i32 or i64");
}

bool check_range(Context *context, const Op *op, const char *role, int64_t value, int64_t least, int64_t most)
{
    if (value >= least && value <= most)
        return true;
    if (most == INT64_MAX)
        return op_error(context, op, "needs %s of at least %" PRId64 ", not %" PRId64, role, least, value);
    return op_error(context, op, "needs %s from %" PRId64 " to %" PRId64 ", not %" PRId64, role, least, most,
                    value);
}

static bool check_axis_exists(Context *context, const Op *op, int64_t axis, int rank)
{
    return (axis >= 0 && axis < rank) ||
           op_error(context, op, "has axis %" PRId64 ", which is out of range for rank %d", axis, rank);
}

bool check_axis(Context *context, const Op *op, int rank, int *axis)
{
    *axis = (int)op_int(op, "axis");
    return check_axis_exists(context, op, op_int(op, "axis"), rank);
}

bool check_axes(Context *context, const Op *op, int rank, Ints *axes)
{
    *axes = op_ints(op, "axes");
    for (int i = 0; i < axes->count; i++) {
        if (!check_axis_exists(context, op, axes->items[i], rank))
            return false;
        if (i > 0 && axes->items[i] <= axes->items[i - 1])
            return op_error(context, op, "needs `axes` that ascend, without repeats");
    }
    return true;
}

bool read_entries(Context *context, const Op *op, int operand, const char *role, Shape shape, Entry *entries)
{
    if (!check_indices(context, op, operand, role) || !check_shape(context, op, operand, role, shape))
        return false;
    Entries known = nn_known_entries(context, op->operands[operand]);
    int64_t count = shape_product(&shape, 0, shape.rank);
    for (int i = 0; i < count; i++)
        entries[i] = i < known.count ? known.items[i] : (Entry){0};
    return true;
}

bool read_list(Context *context, const Op *op, int operand, const char *role, Entry *entries, int *count)
{
    const Type *type = operand_type(op, operand);
    int64_t length = type_dim(type, 0);
    if (type->shape.rank != 1 || length == DYNAMIC || length > MAX_RANK) {
        op_error(context, op, "needs %s as a list of known length, at most %d, not %s", role, MAX_RANK,
                 type->text);
        return false;
    }
    *count = (int)length;
    return read_entries(context, op, operand, role, type->shape, entries);
}

int64_t entry_size(Context *context, const Op *op, const char *role, Entry entry)
{
    return entry.is_known && check_range(context, op, role, entry.number, 0, INT64_MAX) ? entry.number
                                                                                        : DYNAMIC;
}

static int64_t too_large(Context *context, const Op *op)
{
    op_error(context, op, "has a size that does not fit in 64 bits");
    return 0;
}

int64_t size_add(Context *context, const Op *op, int64_t a, int64_t b)
{
    int64_t sum;
    if (a == DYNAMIC || b == DYNAMIC)
        return DYNAMIC;
    return __builtin_add_overflow(a, b, &sum) ? too_large(context, op) : sum;
}

int64_t size_multiply(Context *context, const Op *op, int64_t a, int64_t b)
{
    int64_t product;
    if (a == DYNAMIC || b == DYNAMIC)
        return a == 0 || b == 0 ? 0 : DYNAMIC;
    return __builtin_mul_overflow(a, b, &product) ? too_large(context, op) : product;
}

int64_t size_divide(Context *context, const Op *op, const char *role, int64_t size, int64_t divisor)
{
    if (size == DYNAMIC)
        return DYNAMIC;
    if (size % divisor != 0)
        op_error(context, op, "needs %s that is a multiple of %" PRId64 ", not %" PRId64, role, divisor,
                 size);
    return size / divisor;
}

bool size_merge(int64_t *size, int64_t other)
{
    if (*size == DYNAMIC)
        *size = other;
    return other == DYNAMIC || other == *size;
}

bool size_broadcast(int64_t *size, int64_t other)
{
    if (*size == 1)
        *size = other;
    return other == 1 || size_merge(size, other);
}

bool shapes_broadcast(Shape *shape, const Shape *other)
{
    Shape longer = shape->rank >= other->rank ? *shape : *other;
    const Shape *shorter = shape->rank >= other->rank ? other : shape;
    for (int axis = 0; axis < shorter->rank; axis++)
        if (!size_broadcast(&longer.dims[longer.rank - shorter->rank + axis], shorter->dims[axis]))
            return false;
    *shape = longer;
    return true;
}

void shape_append_range(Shape *shape, const Shape *from, int first, int end)
{
    for (int axis = first; axis < end; axis++)
        shape_append(shape, from->dims[axis]);
}

Shape shape_with_axis(const Shape *shape, int axis, int64_t size)
{
    Shape result = {0};
    shape_append_range(&result, shape, 0, axis);
    shape_append(&result, size);
    shape_append_range(&result, shape, axis, shape->rank);
    return result;
}
