/* The ops that work in any layout, and how each says the same in another. */
#include "compiler/passes/layout/layout.h"

enum {
    IS_FREE = 1 << 0,
    ALL_DATA = 1 << 1,       /* else only the first operand is data */
    LISTS_RANK = 1 << 2,     /* the second operand has an entry for every axis */
    LISTS_AXES = 1 << 3,     /* the other operands have an entry for each of `axes` */
    REMOVES = 1 << 4,        /* its axes go, unless `keep_dims` */
    PREFERS_LAST = 1 << 5,   /* kernels work along the last axis */
    PREFERS_MIDDLE = 1 << 6, /* kernels leave the first and last axes alone */
};

/* clang-format off */
static const unsigned char kinds[NN_OP_COUNT + 1] = {
    [NN_CONCAT] = IS_FREE | ALL_DATA,
    [NN_SPLIT] = IS_FREE, [NN_REVERSE] = IS_FREE, [NN_GATHER] = IS_FREE,
    [NN_CUMSUM] = IS_FREE, [NN_CUMPROD] = IS_FREE, [NN_BATCH_NORM] = IS_FREE,
    [NN_PAD] = IS_FREE | LISTS_RANK, [NN_TILE] = IS_FREE | LISTS_RANK, [NN_BROADCAST] = IS_FREE | LISTS_RANK,
    [NN_SLICE] = IS_FREE | LISTS_AXES, [NN_RESIZE] = IS_FREE | LISTS_AXES | PREFERS_MIDDLE,
    [NN_REDUCE_SUM] = IS_FREE | REMOVES, [NN_REDUCE_MEAN] = IS_FREE | REMOVES, [NN_REDUCE_PROD] = IS_FREE | REMOVES,
    [NN_REDUCE_MAX] = IS_FREE | REMOVES, [NN_REDUCE_MIN] = IS_FREE | REMOVES,
    [NN_ARG_MAX] = IS_FREE | REMOVES, [NN_ARG_MIN] = IS_FREE | REMOVES,
    [NN_SOFTMAX] = IS_FREE | PREFERS_LAST, [NN_LOG_SOFTMAX] = IS_FREE | PREFERS_LAST,
    [NN_L2_NORMALIZE] = IS_FREE | PREFERS_LAST,
};
/* clang-format on */

static unsigned kind_of(const Op *op)
{
    return is_elementwise(op) ? IS_FREE | ALL_DATA : kinds[nn_code(op)];
}

int free_op_rank(const Op *op)
{
    unsigned kind = kind_of(op);
    if (!kind || (nn_is(op, NN_GATHER) && (value_rank(op->operands[1]) != 1 || op_int(op, "batch_dims"))))
        return 0;
    int rank = value_rank(kind & REMOVES ? op->operands[0] : op->results[0]);
    return rank > 1 ? rank : 0;
}

int free_op_data_operands(const Op *op)
{
    return kind_of(op) & ALL_DATA ? op->operand_count : 1;
}

static Shape axes_of(const Op *op)
{
    return op_attr(op, "axis") ? SHAPE(op_int(op, "axis")) : shape_of_ints(op_ints(op, "axes"));
}

Shape free_op_restoring(const Op *op, const Shape *permutation)
{
    Shape removed = kind_of(op) & REMOVES && !op_bool(op, "keep_dims") ? axes_of(op) : SCALAR_SHAPE,
          kept = SCALAR_SHAPE;
    for (int i = 0; i < permutation->rank; i++) {
        int64_t axis = permutation->dims[i], earlier = 0;
        for (int k = 0; k < removed.rank; k++)
            earlier += removed.dims[k] < axis;
        if (!ints_contain(ints_of_shape(&removed), axis))
            shape_append(&kept, axis - earlier);
    }
    return permutation_inverse(&kept);
}

bool free_op_is_awkward(const Op *op, const Shape *permutation)
{
    if (!(kind_of(op) & (PREFERS_LAST | PREFERS_MIDDLE)))
        return false;
    Shape axes = axes_of(op);
    bool has_last = ints_contain(ints_of_shape(&axes), permutation->dims[permutation->rank - 1]);
    return kind_of(op) & PREFERS_LAST ? !has_last : has_last;
}

static Value *reordered(Builder *b, Value *list, const Shape *order)
{
    for (int i = 0; i < order->rank; i++)
        if (order->dims[i] != i)
            return nn_gather(b, list, nn_indices(b, ELEMENT_I32, ints_of_shape(order)), 0);
    return list;
}

Op *free_op_permuted(Builder *b, const Op *op, const Shape *permutation, Value **data)
{
    Context *context = b->context;
    /* The new axes ascend, and `order` says which of the old ones each was. */
    Shape old_axes = axes_of(op), axes = SCALAR_SHAPE, order = SCALAR_SHAPE, steps = SCALAR_SHAPE;
    for (int place = 0; place < permutation->rank; place++) {
        for (int i = 0; i < old_axes.rank; i++) {
            if (old_axes.dims[i] == permutation->dims[place]) {
                shape_append(&axes, place);
                shape_append(&order, i);
                shape_append(&steps, ints_at(op_ints(op, "steps"), i, 1));
            }
        }
    }
    Attrs attributes = op->attributes;
    if (op_attr(op, "axis"))
        attributes = attrs_with(context, attributes, "axis", attr_int(context, axes.dims[0]));
    if (op_attr(op, "axes"))
        attributes = attrs_with(context, attributes, "axes", attr_ints(context, ints_of_shape(&axes)));
    if (op_attr(op, "steps"))
        attributes = attrs_with(context, attributes, "steps", attr_ints(context, ints_of_shape(&steps)));

    Value **operands = NEW_ARRAY(context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = i < free_op_data_operands(op) ? data[i] : op->operands[i];
        if (i == 1 && kind_of(op) & LISTS_RANK)
            operands[i] = reordered(b, operands[i], permutation);
        if (i >= 1 && kind_of(op) & LISTS_AXES)
            operands[i] = reordered(b, operands[i], &order);
    }
    return build_inferred(b, op->info, (Values){operands, op->operand_count}, attributes, op->result_count);
}
