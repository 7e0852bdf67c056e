/* Gathering along an axis, and stitching rows together. */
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

/* Of several rows for one place the last wins, and a place that gets none holds zeros. */
Value *lower_dynamic_stitch(Builder *b, const Node *node)
{
    int count = node->input_count / 2;
    Value **indices = NEW_ARRAY(b->context->arena, Value *, 2 * count), **rows = indices + count;
    for (int i = 0; i < count; i++) {
        Value *data = node->inputs[count + i];
        int rank = value_rank(node->inputs[i]);
        if (!node_needs_rank(node, count + i, "data", rank, MAX_RANK))
            return NULL;
        indices[i] = nn_to_vector(b, node->inputs[i]);
        Value *row_count = nn_size(b, indices[i], 0);
        rows[i] = nn_reshape_to(b, data, VALUES(row_count, nn_sizes(b, data, rank, value_rank(data))));
    }
    Value *places = nn_concat(b, (Values){indices, count}, 0),
          *updates = nn_concat(b, (Values){rows, count}, 0);
    Value *last = nn_binary_number(b, NN_MAX, nn_reduce(b, NN_REDUCE_MAX, places, INTS(0), true), -1);
    Value *length = nn_add_number(b, last, 1);
    Value *sizes = nn_concat(b, VALUES(length, nn_sizes(b, updates, 1, value_rank(updates))), 0);
    Value *zeros = nn_fill(b, updates->type->element, sizes, 0);
    return nn_op(b, NN_SCATTER_ND, VALUES(zeros, nn_expand_dims(b, places, INTS(1)), updates), NO_ATTRS);
}
