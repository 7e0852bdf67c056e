#include <math.h>

#include "compiler/nn/shape/check.h"

static double float_range_length(Element element, double start, double limit, double step)
{
    /* Rounding decides whether the limit is reached, so f32 is counted in f32, as runtimes do. */
    double steps =
        element == ELEMENT_F32 ? ((float)limit - (float)start) / (float)step : (limit - start) / step;
    return steps <= 0 ? 0 : ceil(steps);
}

static uint64_t integer_range_length(Element element, int64_t start, int64_t limit, int64_t step)
{
    bool is_signed = element_info[element].is_signed, descends = is_signed && step < 0;
    int64_t low = descends ? limit : start, high = descends ? start : limit;
    if (is_signed ? low >= high : (uint64_t)low >= (uint64_t)high)
        return 0;
    return ((uint64_t)high - (uint64_t)low - 1) / (descends ? -(uint64_t)step : (uint64_t)step) + 1;
}

static int64_t range_length(Context *context, const Op *op)
{
    const Type *type = operand_type(op, 0);
    double reals[3];
    int64_t integers[3];
    for (int i = 0; i < 3; i++) {
        const Constant *constant = nn_known_constant(context, op->operands[i]);
        if (!constant)
            return DYNAMIC;
        OpenConstant open = constant_open(context, constant);
        reals[i] = tensor_get_float(&open.tensor, 0);
        integers[i] = tensor_get_integer(&open.tensor, 0);
        constant_close(context, &open);
    }
    if (reals[2] == 0) {
        op_error(context, op, "has a step of 0");
        return DYNAMIC;
    }
    double length = type_is_float(type)
                        ? float_range_length(type->element, reals[0], reals[1], reals[2])
                        : (double)integer_range_length(type->element, integers[0], integers[1], integers[2]);
    if (length < 0x1p53)
        return (int64_t)length;
    op_error(context, op, "from %g to %g by %g has too many elements", reals[0], reals[1], reals[2]);
    return DYNAMIC;
}

void shape_range(Context *context, Op *op, const Type **results)
{
    if (!check_elements(context, op, 0, 3, NUMBERS) || !check_rank(context, op, 0, "a start", 0, 0) ||
        !check_rank(context, op, 1, "a limit", 0, 0) || !check_rank(context, op, 2, "a step", 0, 0))
        return;
    int64_t length = range_length(context, op);
    results[0] = reshaped_input(context, op, SHAPE(length));
}

/* The leading axes that the input and the indices share, of which there may be `most`. */
static bool read_batch(Context *context, const Op *op, int most, Shape *batch)
{
    const Type *type = operand_type(op, 0), *indices = operand_type(op, 1);
    int64_t count = op_int(op, "batch_dims");
    if (!check_indices(context, op, 1, "indices") ||
        !check_range(context, op, "`batch_dims`", count, 0, most))
        return false;
    shape_append_range(batch, &type->shape, 0, (int)count);
    for (int axis = 0; axis < count; axis++)
        if (!size_merge(&batch->dims[axis], indices->shape.dims[axis]))
            return op_error(context, op, "needs the same batch sizes in %s and %s", type->text,
                            indices->text);
    return true;
}

void shape_gather(Context *context, Op *op, const Type **results)
{
    Shape input = operand_shape(op, 0), indices = operand_shape(op, 1), shape = {0};
    int axis;
    if (!check_axis(context, op, input.rank, &axis) ||
        !read_batch(context, op, axis < indices.rank ? axis : indices.rank, &shape))
        return;
    int batch_rank = shape.rank;
    shape_append_range(&shape, &input, batch_rank, axis);
    shape_append_range(&shape, &indices, batch_rank, indices.rank);
    shape_append_range(&shape, &input, axis + 1, input.rank);
    results[0] = reshaped_input(context, op, shape);
}

/* The shape of all the slices that indices[..., k] pick. */
static bool picked_shape(Context *context, const Op *op, Shape *shape)
{
    Shape input = operand_shape(op, 0), indices = operand_shape(op, 1);
    if (!check_rank(context, op, 1, "indices", 1, MAX_RANK) ||
        !read_batch(context, op, input.rank < indices.rank ? input.rank : indices.rank - 1, shape))
        return false;
    int batch_rank = shape->rank;
    int64_t depth = indices.dims[indices.rank - 1];
    if (depth == DYNAMIC || depth > input.rank - batch_rank)
        return op_error(context, op, "needs indices whose last size is known and at most %d, not %s",
                        input.rank - batch_rank, operand_type(op, 1)->text);
    shape_append_range(shape, &indices, batch_rank, indices.rank - 1);
    shape_append_range(shape, &input, batch_rank + (int)depth, input.rank);
    return true;
}

void shape_gather_nd(Context *context, Op *op, const Type **results)
{
    Shape shape = {0};
    if (picked_shape(context, op, &shape))
        results[0] = reshaped_input(context, op, shape);
}

void shape_scatter_nd(Context *context, Op *op, const Type **results)
{
    Shape shape = {0};
    if (check_same_element(context, op, 0, 2) && picked_shape(context, op, &shape) &&
        check_shape(context, op, 2, "updates", shape))
        results[0] = operand_type(op, 0);
}

void shape_one_hot(Context *context, Op *op, const Type **results)
{
    Shape indices = operand_shape(op, 0);
    Entry depth;
    int axis;
    if (!check_elements(context, op, 0, 1, INTEGERS) || !check_axis(context, op, indices.rank + 1, &axis) ||
        !read_entries(context, op, 1, "a depth", SCALAR_SHAPE, &depth) ||
        !check_same_element(context, op, 2, 3) || !check_rank(context, op, 2, "an on value", 0, 0) ||
        !check_rank(context, op, 3, "an off value", 0, 0))
        return;
    Shape shape = shape_with_axis(&indices, axis, entry_size(context, op, "a depth", depth));
    results[0] = type_with_shape(context, operand_type(op, 2), shape);
}

void shape_non_zero(Context *context, Op *op, const Type **results)
{
    results[0] = type_tensor(context, ELEMENT_I64, SHAPE(DYNAMIC, value_rank(op->operands[0])));
}

void shape_top_k(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    Entry k;
    if (!check_elements(context, op, 0, 1, NUMBERS) || !check_rank(context, op, 0, "an input", 1, MAX_RANK) ||
        !read_entries(context, op, 1, "a k", SCALAR_SHAPE, &k))
        return;
    int64_t *last = &shape.dims[shape.rank - 1];
    if (*last != DYNAMIC && !check_range(context, op, "a last size", *last, 0, INT32_MAX))
        return;
    if (k.is_known && !check_range(context, op, "a k", k.number, 0, *last == DYNAMIC ? INT32_MAX : *last))
        return;
    *last = k.is_known ? k.number : DYNAMIC;
    results[0] = reshaped_input(context, op, shape);
    results[1] = type_tensor(context, ELEMENT_I32, shape);
}
