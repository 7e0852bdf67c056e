/* Softmax and the normalisations. */
#include "compiler/onnx/to_nn/node.h"

/* Before opset 13, all the axes from `axis` on count as one. */
Value *onnx_softmax(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    bool flattens = onnx_opset(node) < 13;
    int rank = value_rank(x), axis = onnx_axis(b, node, flattens && rank > 1 ? 1 : -1, rank);
    if (!flattens || shape_product(&x->type->shape, axis + 1, rank) == 1)
        return nn_op(b, node->variant, VALUES(x), ATTRS({"axis", attr_int(b->context, axis)}));
    Value *rows =
        nn_op(b, node->variant, VALUES(onnx_to_matrix(b, x, axis)), ATTRS({"axis", attr_int(b->context, 1)}));
    return nn_reshape_to(b, rows, VALUES(nn_shape(b, x)));
}

/* Statistics of half floats are kept in f32. */
static Value *widened(Builder *b, Value *x)
{
    return nn_cast(b, x, x->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32);
}

static double epsilon_of(const Node *node)
{
    return node_float(node, "epsilon", 1e-5);
}

typedef struct {
    Value *result, *mean, *variance, *inverse_deviation;
} Standardised;

static Standardised standardise(Builder *b, Value *x, Ints axes, double epsilon, bool centres)
{
    Standardised parts = {0};
    Value *wide = widened(b, x);
    if (centres) {
        parts.mean = nn_reduce(b, NN_REDUCE_MEAN, wide, axes, true);
        wide = nn_sub(b, wide, parts.mean);
    }
    parts.variance = nn_reduce(b, NN_REDUCE_MEAN, nn_mul(b, wide, wide), axes, true);
    parts.inverse_deviation = nn_unary(b, NN_RSQRT, nn_add_number(b, parts.variance, epsilon));
    parts.result = nn_cast(b, nn_mul(b, wide, parts.inverse_deviation), x->type->element);
    return parts;
}

Value *onnx_standardise(Builder *b, Value *x, Ints axes, double epsilon, bool centres)
{
    return standardise(b, x, axes, epsilon, centres).result;
}

/* An input that goes with x's axes from the channels on, in x's type. */
static Value *by_channel(Builder *b, const Node *node, int input, const Value *x)
{
    Value *values = nn_cast(b, node->inputs[input], x->type->element);
    Shape trailing = onnx_axis_range(value_rank(values), value_rank(x) - 1);
    return nn_expand_dims(b, values, ints_of_shape(&trailing));
}

static Value *scale_and_shift(Builder *b, const Node *node, Value *x)
{
    Value *scaled = nn_mul(b, x, by_channel(b, node, NORM_SCALE, x));
    return nn_add(b, scaled, by_channel(b, node, NORM_OFFSET, x));
}

static Value *running_average(Builder *b, const Node *node, int input, Value *current)
{
    Value *old = node->inputs[input];
    double momentum = node_float(node, "momentum", 0.9);
    Value *kept = nn_mul_number(b, old, momentum);
    current = nn_cast(b, nn_to_vector(b, current), old->type->element);
    return nn_add(b, kept, nn_mul_number(b, current, 1 - momentum));
}

static Value *normalise_by_batch(Builder *b, const Node *node)
{
    Shape axes = onnx_axis_range(1, value_rank(node->inputs[0]));
    axes.dims[0] = 0;
    Standardised parts = standardise(b, node->inputs[0], ints_of_shape(&axes), epsilon_of(node), true);
    node->results[1] = running_average(b, node, NORM_MEAN, parts.mean);
    node->results[2] = running_average(b, node, NORM_VARIANCE, parts.variance);
    return scale_and_shift(b, node, parts.result);
}

/* Before opset 14 the number of outputs tells training from inference. */
Value *onnx_batch_normalization(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    if (value_rank(x) > 1 &&
        (onnx_opset(node) >= 14 ? op_int(node->op, "training_mode")
                                : node->op->result_count > 1 && !op_int(node->op, "is_test")))
        return normalise_by_batch(b, node);
    if (value_rank(node->inputs[NORM_MEAN]) > 1) {
        Value *factor =
            nn_unary(b, NN_RSQRT, nn_add_number(b, by_channel(b, node, NORM_VARIANCE, x), epsilon_of(node)));
        return scale_and_shift(b, node, nn_mul(b, nn_sub(b, x, by_channel(b, node, NORM_MEAN, x)), factor));
    }
    Value *operands[] = {value_rank(x) == 1 ? nn_expand_dims(b, x, INTS(1)) : nn_move_axis(b, x, 1, -1), NULL,
                         NULL, NULL, NULL};
    for (int i = NORM_SCALE; i <= NORM_VARIANCE; i++)
        operands[i] = nn_cast(b, node->inputs[i], x->type->element);
    Value *y = nn_op(b, NN_BATCH_NORM, (Values){operands, COUNT_OF(operands)},
                     ATTRS({"axis", attr_int(b->context, value_rank(operands[0]) - 1)},
                           {"epsilon", attr_float(b->context, epsilon_of(node))}));
    return value_rank(x) == 1 ? nn_squeeze(b, y, INTS(1)) : nn_move_axis(b, y, -1, 1);
}

Value *onnx_instance_normalization(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "input", 3, MAX_RANK))
        return NULL;
    Shape spatial = onnx_axis_range(2, value_rank(node->inputs[0]));
    return scale_and_shift(
        b, node, standardise(b, node->inputs[0], ints_of_shape(&spatial), epsilon_of(node), true).result);
}

/* Before opset 21 there is a scale and a bias for each group, not for each channel. */
Value *onnx_group_normalization(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    int64_t groups = op_int(node->op, "num_groups");
    if (groups < 1 || value_rank(x) < 2)
        return node_refuse(node, "it needs channels, and at least one group");
    Value *batch = nn_size(b, x, 0);
    Value *rest = nn_binary_number(b, NN_DIV, nn_size_product(b, x, 1, value_rank(x)), (double)groups);
    Value *grouped = nn_reshape_to(b, x, VALUES(batch, nn_indices(b, ELEMENT_I32, INTS(groups)), rest));
    Value *y = standardise(b, grouped, INTS(2), epsilon_of(node), true).result;
    bool by_group = onnx_opset(node) < 21 && type_count(node->inputs[NORM_SCALE]->type) == groups;
    y = by_group ? scale_and_shift(b, node, y) : y;
    y = nn_reshape_to(b, y, VALUES(nn_shape(b, x)));
    return by_group ? y : scale_and_shift(b, node, y);
}

Value *onnx_layer_normalization(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *scale = node->inputs[NORM_SCALE];
    Element stash;
    if (!onnx_element(node, "stash_type", ELEMENT_F32, &stash))
        return NULL;
    Shape axes = onnx_axis_range(onnx_axis(b, node, -1, value_rank(x)), value_rank(x));
    Standardised parts =
        standardise(b, x, ints_of_shape(&axes), epsilon_of(node), node->variant == NORMALIZE_LAYER);
    Value *y = nn_mul(b, nn_cast(b, parts.result, scale->type->element), scale);
    if (node->variant == NORMALIZE_RMS)
        return y;
    node->results[1] = nn_cast(b, parts.mean, stash);
    node->results[2] = nn_cast(b, parts.inverse_deviation, stash);
    return node->inputs[NORM_OFFSET] ? nn_add(b, y, node->inputs[NORM_OFFSET]) : y;
}

Value *onnx_mean_variance_normalization(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Ints axes = op_attr(node->op, "axes") ? op_ints(node->op, "axes") : INTS(0, 2, 3);
    Value *centred = nn_sub(b, x, nn_reduce(b, NN_REDUCE_MEAN, x, axes, true));
    Value *variance = nn_reduce(b, NN_REDUCE_MEAN, nn_mul(b, centred, centred), axes, true);
    return nn_div(b, centred, nn_add_number(b, nn_unary(b, NN_SQRT, variance), 1e-9));
}

/* Zeros stay zeros. */
Value *onnx_lp_normalization(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    int64_t p = node_int(node, "p", 2);
    if (p != 1 && p != 2)
        return node_refuse(node, "its p is neither 1 nor 2");
    Value *terms = p == 1 ? nn_unary(b, NN_ABS, x) : nn_mul(b, x, x);
    Value *norm = nn_reduce(b, NN_REDUCE_SUM, terms, INTS(node_int(node, "axis", -1)), true);
    norm = p == 1 ? norm : nn_unary(b, NN_SQRT, norm);
    Value *is_zero = nn_binary_number(b, NN_EQUAL, norm, 0);
    return nn_div(b, x, nn_select(b, is_zero, nn_scalar_like(b, x, 1), norm));
}

Value *onnx_lrn(Builder *b, const Node *node)
{
    Context *context = b->context;
    int64_t size = op_int(node->op, "size");
    if (size < 1)
        return node_refuse(node, "its size is not positive");
    Value *y =
        nn_op(b, NN_LRN, VALUES(nn_move_axis(b, node->inputs[0], 1, -1)),
              ATTRS({"before", attr_int(context, (size - 1) / 2)}, {"after", attr_int(context, size / 2)},
                    {"bias", attr_float(context, node_float(node, "bias", 1))},
                    {"alpha", attr_float(context, node_float(node, "alpha", 1e-4) / (double)size)},
                    {"beta", attr_float(context, node_float(node, "beta", 0.75))}));
    return nn_move_axis(b, y, -1, 1);
}
