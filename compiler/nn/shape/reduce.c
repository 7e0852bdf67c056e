/* Reductions, scans and normalisation. */
#include "compiler/nn/shape/check.h"

static Shape reduced_shape(Shape input, Ints axes, bool keep_dims)
{
    Shape shape = {0};
    for (int axis = 0; axis < input.rank; axis++) {
        if (!ints_contain(axes, axis))
            shape_append(&shape, input.dims[axis]);
        else if (keep_dims)
            shape_append(&shape, 1);
    }
    return shape;
}

void shape_reduce(Context *context, Op *op, const Type **results)
{
    Shape input = operand_shape(op, 0);
    bool takes_bools = nn_is(op, NN_REDUCE_MAX) || nn_is(op, NN_REDUCE_MIN);
    Ints axes;
    if (check_elements(context, op, 0, 1, takes_bools ? ANY_ELEMENTS : NUMBERS) &&
        check_axes(context, op, input.rank, &axes))
        results[0] = reshaped_input(context, op, reduced_shape(input, axes, op_bool(op, "keep_dims")));
}

void shape_arg(Context *context, Op *op, const Type **results)
{
    Shape input = operand_shape(op, 0);
    Element element = op_element(op, "type");
    int axis;
    if (!check_index_type(context, op) || !check_axis(context, op, input.rank, &axis))
        return;
    int64_t size = input.dims[axis], most = (int64_t)element_info[element].highest;
    if (size == DYNAMIC || check_range(context, op, "a size along `axis`", size, 1, most))
        results[0] = type_tensor(context, element, reduced_shape(input, INTS(axis), false));
}

void shape_scan(Context *context, Op *op, const Type **results)
{
    int axis;
    if (check_elements(context, op, 0, 1, NUMBERS) &&
        check_axis(context, op, value_rank(op->operands[0]), &axis))
        results[0] = operand_type(op, 0);
}

void shape_along_axis(Context *context, Op *op, const Type **results)
{
    int axis;
    if (check_elements(context, op, 0, 1, FLOATS) &&
        check_axis(context, op, value_rank(op->operands[0]), &axis))
        results[0] = operand_type(op, 0);
}

void shape_batch_norm(Context *context, Op *op, const Type **results)
{
    static const char *const roles[] = {[NORM_SCALE] = "a scale",
                                        [NORM_OFFSET] = "an offset",
                                        [NORM_MEAN] = "a mean",
                                        [NORM_VARIANCE] = "a variance"};
    Shape shape = operand_shape(op, NORM_INPUT);
    int axis;
    if (!check_elements(context, op, 0, op->operand_count, FLOATS) ||
        !check_axis(context, op, shape.rank, &axis))
        return;
    for (int i = NORM_SCALE; i <= NORM_VARIANCE; i++) {
        if (!check_shape(context, op, i, roles[i], SHAPE(shape.dims[axis])))
            return;
        size_merge(&shape.dims[axis], type_dim(operand_type(op, i), 0));
    }
    results[0] = reshaped_input(context, op, shape);
}

void shape_lrn(Context *context, Op *op, const Type **results)
{
    if (check_elements(context, op, 0, 1, FLOATS) && check_rank(context, op, 0, "an input", 1, MAX_RANK) &&
        check_range(context, op, "`before`", op_int(op, "before"), 0, INT16_MAX) &&
        check_range(context, op, "`after`", op_int(op, "after"), 0, INT16_MAX))
        results[0] = operand_type(op, 0);
}
