/* Elementwise ops. */
#include "compiler/nn/lower/lower.h"

/* For an op that nn has as it is. */
Value *lower_direct(Builder *b, const Node *node)
{
    return nn_op(b, node->variant, node_inputs(node, 0, node->input_count), NO_ATTRS);
}

Value *lower_add_n(Builder *b, const Node *node)
{
    Value *sum = node->inputs[0];
    for (int i = 1; i < node->input_count; i++)
        sum = nn_add(b, sum, node->inputs[i]);
    return sum;
}

/* A condition that is a vector picks whole rows. */
Value *lower_select_rows(Builder *b, const Node *node)
{
    Value *condition = node->inputs[0];
    int rank = value_rank(node->inputs[1]);
    if (value_rank(condition) == 1 && rank > 1)
        condition = nn_along_axis(b, condition, rank, 0);
    return nn_select(b, condition, node->inputs[1], node->inputs[2]);
}
