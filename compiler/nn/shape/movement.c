/* Ops that join tensors, cut them, pad them or move blocks of them. */
#include "compiler/nn/shape/check.h"
#include "compiler/nn/slice.h"

/* The shape that all operands share, but for the sizes along `joined`, which add up. That may be -1. */
static bool join_shapes(Context *context, const Op *op, int joined, Shape *shape)
{
    if (!check_elements(context, op, 0, op->operand_count, ANY_ELEMENTS))
        return false;
    *shape = operand_shape(op, 0);
    for (int i = 1; i < op->operand_count; i++) {
        const Type *type = operand_type(op, i);
        bool fits = type->shape.rank == shape->rank;
        for (int axis = 0; fits && axis < shape->rank; axis++) {
            if (axis == joined)
                shape->dims[axis] = size_add(context, op, shape->dims[axis], type->shape.dims[axis]);
            else
                fits = size_merge(&shape->dims[axis], type->shape.dims[axis]);
        }
        if (!fits)
            return op_error(context, op, "cannot join %s to %s", type->text,
                            reshaped_input(context, op, *shape)->text);
    }
    return true;
}

void shape_concat(Context *context, Op *op, const Type **results)
{
    int axis;
    Shape shape;
    if (check_axis(context, op, value_rank(op->operands[0]), &axis) && join_shapes(context, op, axis, &shape))
        results[0] = reshaped_input(context, op, shape);
}

void shape_stack(Context *context, Op *op, const Type **results)
{
    int axis;
    Shape shape;
    if (check_axis(context, op, value_rank(op->operands[0]) + 1, &axis) &&
        join_shapes(context, op, -1, &shape))
        results[0] = reshaped_input(context, op, shape_with_axis(&shape, axis, op->operand_count));
}

/* The size of the parts that `sizes` leaves open: the one marked -1, or all if there is no list. */
static int64_t open_part_size(Context *context, const Op *op, Ints sizes, int64_t whole)
{
    if (sizes.count == 0)
        return size_divide(context, op, "a size along `axis`", whole, op->result_count);
    int64_t sum = 0;
    int open_count = 0;
    for (int i = 0; i < sizes.count; i++) {
        if (sizes.items[i] == -1)
            open_count++;
        else if (check_range(context, op, "`sizes`", sizes.items[i], -1, INT64_MAX))
            sum = size_add(context, op, sum, sizes.items[i]);
    }
    if (open_count > 1)
        op_error(context, op, "has more than one size of -1");
    if (whole != DYNAMIC && (open_count ? sum > whole : sum != whole))
        op_error(context, op, "has `sizes` that add up to %" PRId64 " for an axis of size %" PRId64, sum,
                 whole);
    return whole == DYNAMIC ? DYNAMIC : whole - sum;
}

void shape_split(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Ints sizes = op_ints(op, "sizes");
    int axis;
    if (!check_axis(context, op, shape.rank, &axis) ||
        !check_range(context, op, "a count of results", op->result_count, 1, INT64_MAX))
        return;
    if (sizes.count > 0 && sizes.count != op->result_count) {
        op_error(context, op, "has %d `sizes` for %d results", sizes.count, op->result_count);
        return;
    }
    int64_t open_size = open_part_size(context, op, sizes, shape.dims[axis]);
    for (int i = 0; i < op->result_count && !failed(context); i++) {
        shape.dims[axis] = ints_at(sizes, i, -1) == -1 ? open_size : sizes.items[i];
        results[i] = reshaped_input(context, op, shape);
    }
}

/* Whatever the size of the axis. */
static bool takes_nothing(Entry start, Entry end, int64_t step)
{
    if (end.is_known && end.number == (step > 0 ? 0 : -1))
        return true;
    return start.is_known && end.is_known && (start.number < 0) == (end.number < 0) &&
           (step > 0 ? start.number >= end.number : start.number <= end.number);
}

void shape_slice(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Ints axes, steps = op_ints(op, "steps");
    Entry starts[MAX_RANK], ends[MAX_RANK];
    if (!check_axes(context, op, shape.rank, &axes) ||
        !read_entries(context, op, 1, "starts", SHAPE(axes.count), starts) ||
        !read_entries(context, op, 2, "ends", SHAPE(axes.count), ends))
        return;
    if ((steps.count > 0 && steps.count != axes.count) || ints_contain(steps, 0)) {
        op_error(context, op, "needs one of `steps` for each of `axes`, and none of them 0");
        return;
    }
    for (int i = 0; i < axes.count; i++) {
        int64_t *size = &shape.dims[axes.items[i]];
        if (*size != DYNAMIC && starts[i].is_known && ends[i].is_known)
            *size = slice_range(*size, starts[i].number, ends[i].number, ints_at(steps, i, 1)).count;
        else if (*size != 0)
            *size = takes_nothing(starts[i], ends[i], ints_at(steps, i, 1)) ? 0 : DYNAMIC;
    }
    results[0] = reshaped_input(context, op, shape);
}

void shape_update_slice(Context *context, Op *op, const Type **results)
{
    const Type *type = operand_type(op, 0), *update = operand_type(op, 1);
    int rank = type->shape.rank;
    if (!check_same_element(context, op, 0, 1) || !check_rank(context, op, 1, "an update", rank, rank) ||
        !check_indices(context, op, 2, "starts") || !check_shape(context, op, 2, "starts", SHAPE(rank)))
        return;
    for (int axis = 0; axis < rank; axis++)
        if (type->shape.dims[axis] != DYNAMIC && update->shape.dims[axis] > type->shape.dims[axis])
            op_error(context, op, "cannot fit %s into %s", update->text, type->text);
    results[0] = type;
}

/* Negative pads crop first; the others then extend what is left. */
static int64_t padded_size(Context *context, const Op *op, PadMode mode, int64_t size, const Entry pads[2])
{
    if (size == DYNAMIC || !pads[0].is_known || !pads[1].is_known)
        return DYNAMIC;
    for (int side = 0; side < 2; side++) {
        if (!check_range(context, op, "a pad", pads[side].number, -size, INT64_MAX))
            return DYNAMIC;
        size += pads[side].number < 0 ? pads[side].number : 0;
    }
    int64_t most = INT64_MAX;
    if (mode != PAD_CONSTANT && size == 0)
        most = 0;
    else if (mode == PAD_REFLECT || mode == PAD_SYMMETRIC)
        most = size - (mode == PAD_REFLECT);
    for (int side = 0; side < 2; side++)
        if (pads[side].number > 0 && check_range(context, op, "a pad", pads[side].number, 0, most))
            size = size_add(context, op, size, pads[side].number);
    return size;
}

void shape_pad(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Entry pads[2 * MAX_RANK];
    if (!read_entries(context, op, 1, "pads", SHAPE(shape.rank, 2), pads) ||
        !check_same_element(context, op, 0, 2) || !check_rank(context, op, 2, "a fill", 0, 0))
        return;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] =
            padded_size(context, op, (PadMode)op_choice(op, "mode"), shape.dims[axis], &pads[2 * axis]);
    results[0] = reshaped_input(context, op, shape);
}

static bool check_block_size(Context *context, const Op *op)
{
    return check_rank(context, op, 0, "an image", 4, 4) &&
           check_range(context, op, "a `block_size`", op_int(op, "block_size"), 1, INT32_MAX);
}

void shape_depth_to_space(Context *context, Op *op, const Type **results)
{
    if (!check_block_size(context, op))
        return;
    Shape shape = operand_shape(op, 0);
    int64_t block = op_int(op, "block_size");
    shape.dims[1] = size_multiply(context, op, shape.dims[1], block);
    shape.dims[2] = size_multiply(context, op, shape.dims[2], block);
    shape.dims[3] = size_divide(context, op, "a count of channels", shape.dims[3], block * block);
    results[0] = reshaped_input(context, op, shape);
}

void shape_space_to_depth(Context *context, Op *op, const Type **results)
{
    if (!check_block_size(context, op))
        return;
    Shape shape = operand_shape(op, 0);
    int64_t block = op_int(op, "block_size");
    shape.dims[1] = size_divide(context, op, "a height", shape.dims[1], block);
    shape.dims[2] = size_divide(context, op, "a width", shape.dims[2], block);
    shape.dims[3] = size_multiply(context, op, shape.dims[3], block * block);
    results[0] = reshaped_input(context, op, shape);
}

/* Gives the number of cells in a block, and the sum of the two pads or crops of each of its axes. */
static bool read_block(Context *context, const Op *op, const char *role, int64_t *cells, int64_t *margins)
{
    Ints block = op_ints(op, "block");
    Entry entries[2 * MAX_RANK];
    if (!check_rank(context, op, 0, "an input", block.count + 1, MAX_RANK) ||
        !read_entries(context, op, 1, role, SHAPE(block.count, 2), entries))
        return false;
    *cells = 1;
    for (int i = 0; i < block.count; i++) {
        if (!check_range(context, op, "a `block`", block.items[i], 1, INT32_MAX))
            return false;
        *cells = size_multiply(context, op, *cells, block.items[i]);
        int64_t before = entry_size(context, op, role, entries[2 * i]);
        margins[i] = size_add(context, op, before, entry_size(context, op, role, entries[2 * i + 1]));
    }
    return !failed(context);
}

void shape_space_to_batch(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Ints block = op_ints(op, "block");
    int64_t cells, pads[MAX_RANK] = {0};
    if (!read_block(context, op, "pads", &cells, pads))
        return;
    shape.dims[0] = size_multiply(context, op, shape.dims[0], cells);
    for (int i = 0; i < block.count; i++) {
        int64_t padded = size_add(context, op, shape.dims[i + 1], pads[i]);
        shape.dims[i + 1] = size_divide(context, op, "a padded size", padded, block.items[i]);
    }
    results[0] = reshaped_input(context, op, shape);
}

void shape_batch_to_space(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Ints block = op_ints(op, "block");
    int64_t cells, crops[MAX_RANK] = {0};
    if (!read_block(context, op, "crops", &cells, crops))
        return;
    shape.dims[0] = size_divide(context, op, "a batch", shape.dims[0], cells);
    for (int i = 0; i < block.count; i++) {
        int64_t whole = size_multiply(context, op, shape.dims[i + 1], block.items[i]);
        bool is_known = whole != DYNAMIC && crops[i] != DYNAMIC &&
                        check_range(context, op, "a sum of crops", crops[i], 0, whole);
        shape.dims[i + 1] = is_known ? whole - crops[i] : DYNAMIC;
    }
    results[0] = reshaped_input(context, op, shape);
}
