/* Ops that tell or change a shape, and those that make a tensor of one. */
#include "compiler/tf/to_nn/node.h"

Value *lower_shape(Builder *b, const Node *node)
{
    if (node->input_count != node->op->result_count)
        return node_refuse(node, "it needs as many results as operands");
    const Attr *type = attr_element(b->context, node_element(node, "out_type", ELEMENT_I32));
    for (int i = 0; i < node->input_count; i++)
        node->results[i] = nn_op(b, NN_SHAPE, VALUES(node->inputs[i]),
                                 ATTRS({"type", type->element == ELEMENT_I32 ? NULL : type}));
    return node->results[0];
}

Value *lower_size(Builder *b, const Node *node)
{
    Value *sizes = lower_shape(b, node);
    return nn_reduce(b, NN_REDUCE_PROD, sizes, INTS(0), false);
}

Value *lower_ensure_shape(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    const Attr *shape = op_attr(node->op, "shape");
    if (!shape || shape->kind != ATTR_INTS)
        return x;
    const Type *ensured = type_with_shape(b->context, x->type, shape_of_ints(shape->ints));
    if (!type_compatible(x->type, ensured))
        return node_refuse(node, "it demands %s, but is given %s", ensured->text, x->type->text);
    return x;
}

Value *lower_bitcast(Builder *b, const Node *node)
{
    const Attr *type =
        attr_element(b->context, node_element(node, "type", node->op->results[0]->type->element));
    return nn_op(b, NN_BITCAST, VALUES(node->inputs[0]), ATTRS({"type", type}));
}

Value *lower_empty(Builder *b, const Node *node)
{
    return nn_fill(b, node_element(node, "dtype", ELEMENT_F32), node->inputs[0], 0);
}

Value *lower_lin_space(Builder *b, const Node *node)
{
    Value *start = node->inputs[0];
    Value *count = nn_to_size(b, node->inputs[2]);
    Value *gaps =
        nn_cast(b, nn_binary_number(b, NN_MAX, nn_add_number(b, count, -1), 1), start->type->element);
    Value *step = nn_div(b, nn_sub(b, node->inputs[1], start), gaps);
    Value *indices = nn_cast(b, nn_iota(b, count, ELEMENT_I32), start->type->element);
    Value *points = nn_add(b, start, nn_mul(b, indices, step));
    return nn_select(b, nn_binary(b, NN_EQUAL, indices, gaps), node->inputs[1], points);
}
