/* Reductions and running totals. */
#include "compiler/onnx/to_nn/node.h"

/* The greatest is taken out first, so that exp cannot overflow, unless it is itself infinite. */
static Value *log_sum_exp(Builder *b, Value *x, Ints axes)
{
    Value *greatest = nn_reduce(b, NN_REDUCE_MAX, x, axes, true);
    greatest = nn_zero_unless(b, nn_unary(b, NN_IS_FINITE, greatest), greatest);
    Value *sum = nn_reduce(b, NN_REDUCE_SUM, nn_unary(b, NN_EXP, nn_sub(b, x, greatest)), axes, true);
    return nn_add(b, nn_unary(b, NN_LOG, sum), greatest);
}

static Value *reduce(Builder *b, int kind, Value *x, Ints axes, bool keep_dims)
{
    if (kind == REDUCE_L1)
        return nn_reduce(b, NN_REDUCE_SUM, nn_unary(b, NN_ABS, x), axes, keep_dims);
    if (kind == REDUCE_SUM_SQUARE)
        return nn_reduce(b, NN_REDUCE_SUM, nn_mul(b, x, x), axes, keep_dims);
    if (kind < NN_OP_COUNT)
        return nn_reduce(b, kind, x, axes, keep_dims);
    Value *real = type_is_float(x->type) ? x : nn_cast(b, x, ELEMENT_F64), *result;
    if (kind == REDUCE_L2)
        result = nn_unary(b, NN_SQRT, nn_reduce(b, NN_REDUCE_SUM, nn_mul(b, real, real), axes, keep_dims));
    else if (kind == REDUCE_LOG_SUM)
        result = nn_unary(b, NN_LOG, nn_reduce(b, NN_REDUCE_SUM, real, axes, keep_dims));
    else
        result = nn_squeeze(b, log_sum_exp(b, real, axes), keep_dims ? (Ints){0} : axes);
    return nn_cast(b, result, x->type->element);
}

Value *onnx_reduce(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Ints axes = {0};
    bool is_empty = node->inputs[1] && type_count(node->inputs[1]->type) == 0;
    if (!is_empty && !onnx_listed(node, "axes", 1, &axes))
        return NULL;
    Shape all = onnx_axis_range(0, value_rank(x));
    if (!all.rank || (!axes.count && !op_int(node->op, "noop_with_empty_axes")))
        axes = ints_of_shape(&all);
    return reduce(b, node->variant, x, axes, node_int(node, "keepdims", 1));
}

Value *onnx_arg(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    int axis = onnx_axis(b, node, 0, value_rank(x));
    bool takes_last = op_int(node->op, "select_last_index");
    if (takes_last)
        x = nn_op(b, NN_REVERSE, VALUES(x), ATTRS({"axes", attr_ints(b->context, INTS(axis))}));
    Value *index = nn_op(b, node->variant, VALUES(x), ATTRS({"axis", attr_int(b->context, axis)}));
    if (takes_last) {
        Value *last = nn_to_scalar(b, nn_add_number(b, nn_size(b, x, axis), -1));
        index = nn_sub(b, nn_cast(b, last, ELEMENT_I64), index);
    }
    return node_int(node, "keepdims", 1) ? nn_expand_dims(b, index, INTS(axis)) : index;
}

Value *onnx_accumulate(Builder *b, const Node *node)
{
    int axis;
    if (!node_known_axis(b, node, 1, value_rank(node->inputs[0]), &axis))
        return NULL;
    return nn_op(b, node->variant, VALUES(node->inputs[0]),
                 ATTRS({"axis", attr_int(b->context, axis)},
                       {"exclusive", attr_bool(b->context, op_int(node->op, "exclusive"))},
                       {"reverse", attr_bool(b->context, op_int(node->op, "reverse"))}));
}

Value *onnx_global_pool(Builder *b, const Node *node)
{
    Shape spatial = onnx_axis_range(2, value_rank(node->inputs[0]));
    return nn_reduce(b, node->variant, node->inputs[0], ints_of_shape(&spatial), true);
}
