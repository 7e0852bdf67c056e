/* Gathering along an axis. */
#include "compiler/tf/to_nn/node.h"

Value *lower_gather(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *indices = nn_to_index(b, node->inputs[1]);
    int axis = 0;
    if (node->variant != LEGACY && !node_known_axis(b, node, 2, value_rank(x), &axis))
        return NULL;
    int64_t batch_dims = op_int(node->op, "batch_dims");
    if (batch_dims < 0)
        batch_dims += value_rank(node->inputs[1]);
    return nn_op(b, NN_GATHER, VALUES(x, indices),
                 ATTRS({"axis", attr_int(b->context, axis)},
                       {"batch_dims", batch_dims ? attr_int(b->context, batch_dims) : NULL}));
}
