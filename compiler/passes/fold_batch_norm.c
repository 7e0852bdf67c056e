#include <math.h>

#include "compiler/passes/layers.h"
#include "compiler/passes/passes.h"

static bool has_finite_constant_statistics(Context *context, const Op *norm)
{
    for (int i = NORM_SCALE; i <= NORM_VARIANCE; i++)
        if (!is_constant(context, norm->operands[i]) ||
            !isfinite(extremes_of(context, norm->operands[i]).greatest_magnitude))
            return false;
    return extremes_of(context, norm->operands[NORM_VARIANCE]).lowest + op_float(norm, "epsilon") > 0;
}

/* With k = scale / sqrt(variance + epsilon), batch_norm(x) = (x - mean) * k + offset. */
static bool fold_batch_norm(Builder *b, Op *norm)
{
    Value *x = norm->operands[NORM_INPUT];
    if (!is_wide_float(x) || !has_finite_constant_statistics(b->context, norm))
        return rewrite_decline("the statistics are not finite float constants");

    Value *variance = nn_add_number(b, norm->operands[NORM_VARIANCE], op_float(norm, "epsilon"));
    Value *k = nn_div(b, norm->operands[NORM_SCALE], nn_unary(b, NN_SQRT, variance));
    Value *mean = norm->operands[NORM_MEAN], *offset = norm->operands[NORM_OFFSET];
    int rank = value_rank(x), axis = (int)op_int(norm, "axis");

    Op *layer = axis == rank - 1 ? sole_layer(b->context, x) : NULL;
    if (layer && is_constant(b->context, layer->operands[CONV_FILTER])) {
        Value *weights = scale_output_channels(b, NN_MUL, layer->operands[CONV_FILTER], k);
        Value *bias = nn_add(b, nn_mul(b, nn_sub(b, layer->operands[CONV_BIAS], mean), k), offset);
        return rewrite_replace(b, norm, layer_with(b, layer, layer->operands[CONV_INPUT], weights, bias));
    }
    Value *scaled_mean = nn_mul(b, mean, k);
    bool keeps_mean = !is_constant(b->context, scaled_mean) ||
                      extremes_of(b->context, scaled_mean).greatest_magnitude > MAX_MOVED_OFFSET;
    if (keeps_mean)
        x = nn_sub(b, x, nn_along_axis(b, mean, rank - axis, 0));
    Value *shift = keeps_mean ? offset : nn_sub(b, offset, scaled_mean);
    Value *scaled = nn_mul(b, x, nn_along_axis(b, k, rank - axis, 0));
    return rewrite_replace(b, norm, nn_add(b, scaled, nn_along_axis(b, shift, rank - axis, 0)));
}

static const Pattern patterns[] = {
    {"fold-batch-norm", ROOT(NN_BATCH_NORM), fold_batch_norm},
};

const Pass fold_batch_norm_pass = {
    .name = "fold-batch-norm",
    .summary = "Fold constant batch normalisation into the layer before it, or else into a scale and a shift",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
