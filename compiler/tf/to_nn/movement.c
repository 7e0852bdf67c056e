/* Ops that join and rearrange tensors. */
#include "compiler/tf/to_nn/node.h"

Value *lower_concat(Builder *b, const Node *node)
{
    int first = node->variant == LEGACY, count = node->input_count - 1, axis;
    if (!node_known_axis(b, node, first ? 0 : count, value_rank(node->inputs[first]), &axis))
        return NULL;
    return nn_concat(b, node_inputs(node, first, first + count), axis);
}

Value *lower_roll(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Ints axes;
    if (!node_known_ints(node, 2, "list of axes", &axes))
        return NULL;
    if (type_count(node->inputs[1]->type) != axes.count)
        return node_refuse(node, "it needs one shift for each axis");
    Value *shifts = nn_to_vector(b, node->inputs[1]);
    for (int i = 0; i < axes.count; i++) {
        int axis = nn_axis(b, axes.items[i], value_rank(node->inputs[0]));
        Value *size = nn_size(b, x, axis);
        Value *period = nn_cast(b, nn_binary_number(b, NN_MAX, size, 1), shifts->type->element);
        Value *cells = nn_cast(b, nn_iota(b, size, ELEMENT_I32), shifts->type->element);
        Value *sources = nn_sub(b, cells, nn_slice(b, shifts, 0, i, i + 1, 1));
        x = nn_gather(b, x, nn_binary(b, NN_FLOOR_MOD, sources, period), axis);
    }
    return x;
}

/* Between space and depth, in the direction of the variant. */
Value *lower_depth_blocks(Builder *b, const Node *node)
{
    bool channels_first;
    if (!node_channels_first(node, &channels_first) || !node_needs_rank(node, 0, "input", 4, 4))
        return NULL;
    Value *x = tf_channels_last(b, node->inputs[0], channels_first);
    const Attr *size = attr_int(b->context, op_int(node->op, "block_size"));
    return tf_channels_back(b, nn_op(b, node->variant, VALUES(x), ATTRS({"block_size", size})),
                            channels_first);
}
