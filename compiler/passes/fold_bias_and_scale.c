/* Moves arithmetic with per-channel constants, after a layer or before it, into its weights and bias. */
#include "compiler/passes/layers.h"
#include "compiler/passes/passes.h"

/* Adding a larger number and taking it away again is a way of rounding. */
#define MAX_FOLDED_BIAS 1e6

static bool fold_after_layer(Builder *b, Op *op)
{
    Step step;
    Op *layer = match_step(b->context, op, &step) ? sole_layer(b->context, step.input) : NULL;
    if (!layer)
        return false;
    Value *weights = layer->operands[CONV_FILTER];
    if (!is_per_channel(step.constant))
        return rewrite_decline("the constant varies along another axis than the channels");
    if (step.scales && !is_constant(b->context, weights))
        return rewrite_decline("the weights are computed");
    if (step_magnitude(b->context, &step) > (step.scales ? MAX_MOVED_FACTOR : MAX_FOLDED_BIAS))
        return rewrite_decline("the constant is huge or not finite");

    Value *vector = channel_vector(b, step.constant);
    if (step.scales)
        weights = scale_output_channels(b, nn_code(op), weights, vector);
    Value *bias = step_apply(b, &step, layer->operands[CONV_BIAS], vector);
    return rewrite_replace(b, op, layer_with(b, layer, layer->operands[CONV_INPUT], weights, bias));
}

/* A per-channel constant of the layer's input, shaped to broadcast against its weights. */
static Value *align_with_weights(Builder *b, const Op *layer, Value *constant)
{
    Value *vector = channel_vector(b, constant);
    int64_t groups = nn_is(layer, NN_DENSE) ? 1 : op_int(layer, "groups");
    if (groups == 1 || type_count(constant->type) == 1)
        return vector;
    Shape shape = layer->operands[CONV_FILTER]->type->shape;
    for (int axis = 1; axis < shape.rank - 1; axis++)
        shape.dims[axis] = 1;
    int64_t inputs = shape.dims[shape.rank - 1];
    Value *grouped = nn_reshape(b, vector, INTS(groups, 1, inputs));
    Value *repeated =
        nn_broadcast(b, grouped, nn_indices(b, ELEMENT_I32, INTS(groups, shape.dims[0] / groups, inputs)));
    return nn_reshape(b, repeated, ints_of_shape(&shape));
}

/* Whether every result takes in a real cell for each weight. Padding is not shifted along with the image. */
static bool reads_only_real_cells(const Op *layer)
{
    if (!nn_is(layer, NN_CONV))
        return nn_is(layer, NN_DENSE);
    Window window = window_of(layer, layer->operands[CONV_FILTER]->type);
    if (!window_make_explicit(&window, layer->operands[CONV_INPUT]))
        return false;
    for (int i = 0; i < window.rank; i++)
        if (window.axes[i].before || window.axes[i].after)
            return false;
    return true;
}

/* An offset is judged by its size after the scaling, which the weights would hide. */
static bool scales_large_offset(Context *context, const Step *scale)
{
    Step shift;
    return match_sole_step(context, scale->input, &shift) && !shift.scales &&
           step_magnitude(context, &shift) * step_magnitude(context, scale) > MAX_MOVED_OFFSET;
}

static Value *sum_over_inputs(Builder *b, Value *weights)
{
    Shape axes = {0};
    for (int axis = 1; axis < value_rank(weights); axis++)
        shape_append(&axes, axis);
    return nn_reduce(b, NN_REDUCE_SUM, weights, ints_of_shape(&axes), false);
}

/* The step that made the layer's input. It may also scale a factor of it, as in a gate x * (g / 6): then
 * `other` is the other factor. */
static bool match_step_before(Context *context, const Op *layer, Step *step, Value **other)
{
    Value *input = layer->operands[CONV_INPUT];
    if (match_sole_step(context, input, step))
        return true;
    Op *product = sole_producer(input, NN_MUL);
    for (int i = 0; product && i < 2; i++) {
        *other = product->operands[1 - i];
        if (match_sole_step(context, product->operands[i], step) && step->scales)
            return true;
    }
    return false;
}

static bool fold_before_layer(Builder *b, Op *layer)
{
    Step step;
    Value *other = NULL;
    if (!match_step_before(b->context, layer, &step, &other) || !is_wide_float(step.input))
        return false;
    Value *weights = layer->operands[CONV_FILTER], *bias = layer->operands[CONV_BIAS];
    if (!is_per_channel(step.constant))
        return rewrite_decline("the constant varies along another axis than the channels");
    if (!is_constant(b->context, weights) || !is_constant(b->context, bias) || type_count(weights->type) <= 0)
        return rewrite_decline("the weights are computed or empty");
    if (step_magnitude(b->context, &step) > (step.scales ? MAX_MOVED_FACTOR : MAX_MOVED_OFFSET) ||
        (step.scales && scales_large_offset(b->context, &step)))
        return rewrite_decline("precision would be lost");
    if (!step.scales && !reads_only_real_cells(layer))
        return rewrite_decline("the layer pads its input");

    Value *constant = align_with_weights(b, layer, step.constant);
    if (step.scales)
        weights = step_apply(b, &step, weights, constant);
    else
        bias = step_apply(b, &step, bias, sum_over_inputs(b, nn_mul(b, weights, constant)));
    b->source = value_source(layer->operands[CONV_INPUT]);
    Value *input = other ? nn_mul(b, other, step.input) : step.input;
    return rewrite_replace(b, layer, layer_with(b, layer, input, weights, bias));
}

static const Pattern patterns[] = {
    {"add-after-layer", ROOT(NN_ADD), fold_after_layer},
    {"sub-after-layer", ROOT(NN_SUB), fold_after_layer},
    {"mul-after-layer", ROOT(NN_MUL), fold_after_layer},
    {"div-after-layer", ROOT(NN_DIV), fold_after_layer},
    {"step-before-conv", ROOT(NN_CONV), fold_before_layer},
    {"step-before-conv-transpose", ROOT(NN_CONV_TRANSPOSE), fold_before_layer},
    {"step-before-dense", ROOT(NN_DENSE), fold_before_layer},
};

const Pass fold_bias_and_scale_pass = {
    .name = "fold-bias-and-scale",
    .summary = "Fold arithmetic with per-channel constants into the convolution or dense layer beside it",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
