/* The losses, over scores [N, C, ...] and classes [N, ...]. */
#include "compiler/onnx/to_nn/node.h"

enum { LOSS_MEAN, LOSS_SUM, LOSS_NONE };

static Value *total(Builder *b, Value *x)
{
    Shape axes = onnx_axis_range(0, value_rank(x));
    return nn_reduce(b, NN_REDUCE_SUM, x, ints_of_shape(&axes), false);
}

static Value *loss(Builder *b, const Node *node, Value *log_likelihoods)
{
    int rank = value_rank(log_likelihoods), reduction = onnx_choice(node, "reduction", "mean|sum|none");
    if (reduction < 0 || !node_needs_rank(node, 1, "target", rank - 1, rank - 1))
        return NULL;
    Value *classes = nn_to_index(b, node->inputs[1]), *weights = node->inputs[2];
    Value *counts = op_attr(node->op, "ignore_index")
                        ? nn_binary_number(b, NN_NOT_EQUAL, classes, (double)op_int(node->op, "ignore_index"))
                        : nn_fill(b, ELEMENT_BOOL, nn_shape(b, classes), true);
    classes = nn_zero_unless(b, counts, classes);
    weights = weights ? nn_zero_unless(b, counts, nn_gather(b, weights, classes, 0))
                      : nn_cast(b, counts, log_likelihoods->type->element);
    Value *places = onnx_element_coordinates(b, nn_expand_dims(b, classes, INTS(1)), 1);
    Value *picked = nn_squeeze(b, nn_binary(b, NN_GATHER_ND, log_likelihoods, places), INTS(1));
    Value *losses = nn_zero_unless(b, counts, nn_unary(b, NN_NEG, nn_mul(b, picked, weights)));
    if (reduction == LOSS_NONE)
        return losses;
    Value *sum = total(b, losses);
    return reduction == LOSS_SUM ? sum : nn_div(b, sum, total(b, weights));
}

Value *onnx_negative_log_likelihood(Builder *b, const Node *node)
{
    return node_needs_rank(node, 0, "input", 2, MAX_RANK) ? loss(b, node, node->inputs[0]) : NULL;
}

Value *onnx_softmax_cross_entropy(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "scores", 2, MAX_RANK))
        return NULL;
    node->results[1] =
        nn_op(b, NN_LOG_SOFTMAX, node_inputs(node, 0, 1), ATTRS({"axis", attr_int(b->context, 1)}));
    return loss(b, node, node->results[1]);
}
