/* Normalisation, softmax and the losses built on it. */
#include "compiler/tf/to_nn/node.h"

static Value *along_last_axis(Builder *b, NnOp code, Value *x)
{
    return nn_op(b, code, VALUES(x), ATTRS({"axis", attr_int(b->context, nn_axis(b, -1, value_rank(x)))}));
}

Value *lower_softmax(Builder *b, const Node *node)
{
    return along_last_axis(b, node->variant, node->inputs[0]);
}

/* The second result is the gradient. */
static Value *cross_entropy(Builder *b, const Node *node, Value *labels, Value *is_label)
{
    Value *logits = node->inputs[0];
    if (node_uses_result(node, 1))
        node->results[1] = nn_sub(b, along_last_axis(b, NN_SOFTMAX, logits), labels);
    Value *logs = along_last_axis(b, NN_LOG_SOFTMAX, logits);
    Value *terms = is_label ? nn_zero_unless(b, is_label, logs) : nn_mul(b, logs, labels);
    return nn_unary(b, NN_NEG, nn_reduce(b, NN_REDUCE_SUM, terms, INTS(-1), false));
}

Value *lower_cross_entropy(Builder *b, const Node *node)
{
    return cross_entropy(b, node, node->inputs[1], NULL);
}

Value *lower_sparse_cross_entropy(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "matrix of logits", 2, 2) ||
        !node_needs_rank(node, 1, "list of labels", 1, 1))
        return NULL;
    Value *classes = nn_count_up(b, node->inputs[0], 1);
    Value *labels = nn_expand_dims(b, nn_cast(b, node->inputs[1], ELEMENT_I32), INTS(1));
    Value *is_label = nn_binary(b, NN_EQUAL, labels, classes);
    return cross_entropy(b, node, nn_cast(b, is_label, node->inputs[0]->type->element), is_label);
}

Value *lower_lrn(Builder *b, const Node *node)
{
    Context *context = b->context;
    const Attr *radius = attr_int(context, node_int(node, "depth_radius", 5));
    return nn_op(b, NN_LRN, VALUES(node->inputs[0]),
                 ATTRS({"before", radius}, {"after", radius},
                       {"bias", attr_float(context, node_float(node, "bias", 1))},
                       {"alpha", attr_float(context, node_float(node, "alpha", 1))},
                       {"beta", attr_float(context, node_float(node, "beta", 0.5))}));
}

static Value *batch_norm(Builder *b, Values operands, int axis, double epsilon)
{
    return nn_op(b, NN_BATCH_NORM, operands,
                 ATTRS({"axis", attr_int(b->context, axis)}, {"epsilon", attr_float(b->context, epsilon)}));
}

/* Its inputs are x, mean, variance, offset and scale. */
Value *lower_global_batch_norm(Builder *b, const Node *node)
{
    Value *const *in = node->inputs;
    if (!node_needs_rank(node, 0, "input", 4, 4))
        return NULL;
    Value *scale = op_bool(node->op, "scale_after_normalization")
                       ? in[4]
                       : nn_fill(b, in[0]->type->element, nn_shape(b, in[1]), 1);
    return batch_norm(b, VALUES(in[0], scale, in[3], in[1], in[2]), 3,
                      node_float(node, "variance_epsilon", 0));
}

enum { RUNNING_MEAN = 1, RUNNING_VARIANCE, USED_MEAN, USED_VARIANCE }; /* the results of FusedBatchNorm */

static Value *moving_average(Builder *b, const Node *node, Value *old, Value *latest)
{
    double factor = node_float(node, "exponential_avg_factor", 1);
    if (factor == 1)
        return latest;
    Value *kept = nn_mul_number(b, old, 1 - factor);
    return nn_add(b, kept, nn_mul_number(b, latest, factor));
}

static void measure_batch(Builder *b, const Node *node, Value *x, int channel_axis)
{
    int rank = value_rank(node->inputs[NORM_INPUT]);
    Shape others = {0};
    for (int axis = 0; axis < rank; axis++)
        if (axis != channel_axis)
            shape_append(&others, axis);
    Ints axes = ints_of_shape(&others);
    Value *centre = nn_reduce(b, NN_REDUCE_MEAN, x, axes, true);
    Value *variance =
        nn_reduce(b, NN_REDUCE_MEAN, nn_binary(b, NN_SQUARED_DIFFERENCE, x, centre), axes, false);
    node->results[USED_MEAN] = nn_squeeze(b, centre, axes);
    node->results[USED_VARIANCE] = variance;
    node->results[RUNNING_MEAN] = moving_average(b, node, node->inputs[NORM_MEAN], node->results[USED_MEAN]);

    /* The running variance is the unbiased estimate. */
    Value *sizes = nn_shape(b, x);
    sizes = nn_gather(b, sizes, nn_indices(b, ELEMENT_I32, axes), 0);
    Value *count = nn_cast(b, nn_reduce(b, NN_REDUCE_PROD, sizes, INTS(0), false), x->type->element);
    Value *correction = nn_div(b, count, nn_binary_number(b, NN_MAX, nn_add_number(b, count, -1), 1));
    node->results[RUNNING_VARIANCE] =
        moving_average(b, node, node->inputs[NORM_VARIANCE], nn_mul(b, variance, correction));
}

/* The statistics may be of a wider type than x, and then the arithmetic is too. */
Value *lower_fused_batch_norm(Builder *b, const Node *node)
{
    Value *const *in = node->inputs;
    bool channels_first;
    if (!node_channels_first(node, &channels_first) || !node_needs_rank(node, NORM_INPUT, "input", 4, 5))
        return NULL;
    int axis = channels_first ? 1 : value_rank(in[NORM_INPUT]) - 1;
    Value *x = nn_cast(b, in[NORM_INPUT], in[NORM_SCALE]->type->element);
    if (node_bool(node, "is_training", true)) {
        measure_batch(b, node, x, axis);
    } else {
        node->results[RUNNING_MEAN] = node->results[USED_MEAN] = in[NORM_MEAN];
        node->results[RUNNING_VARIANCE] = node->results[USED_VARIANCE] = in[NORM_VARIANCE];
    }
    Values operands =
        VALUES(x, in[NORM_SCALE], in[NORM_OFFSET], node->results[USED_MEAN], node->results[USED_VARIANCE]);
    return nn_cast(b, batch_norm(b, operands, axis, node_float(node, "epsilon", 1e-4)),
                   in[NORM_INPUT]->type->element);
}
