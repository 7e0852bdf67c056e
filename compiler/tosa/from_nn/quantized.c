/* tosa-lower-quantized: makes each group of nn/quantized.h integer ops. What it leaves is computed in float.
 */
#include <math.h>

#include "compiler/nn/fit/rewrites.h"
#include "compiler/nn/fit/windows.h"
#include "compiler/nn/quantized_sums.h"
#include "compiler/passes/passes.h"
#include "compiler/tosa/from_nn/emit.h"
#include "compiler/tosa/tosa.h"

enum { LEVELS = 256, HALF_RANGE = 128, SUM_HEADROOM = 1 << 19, MAX_MEAN_CELLS = INT32_MAX / LEVELS };

/* An op with its group. The operands are those that were asked for. */
typedef struct {
    Op *op;
    QuantizedGroup group;
    Quantized operands[2];
} Match;

static bool is_8_bits(const Quantized *q)
{
    return element_in(q->integers->type->element, I8 | U8);
}

static bool match_operand(Context *context, const Value *real, Quantized *q)
{
    return nn_match_dequantized(context, real, q) && is_8_bits(q) && q->parameters.count == 1;
}

static double scale_of(const Quantized *q)
{
    return q->parameters.scales[0];
}

/* TOSA computes with signed integers, so unsigned ones and their zero points are moved by 128. */
static int64_t zero_point_of(const Quantized *q)
{
    return q->parameters.zero_points[0] - (q->integers->type->element == ELEMENT_U8 ? HALF_RANGE : 0);
}

static Offset signed_integers(Builder *b, const Quantized *q)
{
    Value *x = q->integers;
    if (x->type->element == ELEMENT_U8)
        x = nn_binary_number(b, NN_XOR, nn_cast(b, x, ELEMENT_I8), -HALF_RANGE);
    return (Offset){x, zero_point_of(q)};
}

static bool replace_result(Builder *b, const Quantized *result, Value *x)
{
    if (result->integers->type->element == ELEMENT_U8)
        x = nn_cast(b, nn_binary_number(b, NN_XOR, x, -HALF_RANGE), ELEMENT_U8);
    return rewrite_replace(b, result->op, x);
}

static Value *rescale_to(Builder *b, Offset x, double scale, const Quantized *result)
{
    double ratio = scale / scale_of(result);
    if (ratio == 1 && x.value->type->element == ELEMENT_I8 && x.zero_point == zero_point_of(result))
        return x.value;
    return tosa_emit_rescale(b, x, &ratio, 1, ELEMENT_I8, zero_point_of(result));
}

static Value *widen_by(Builder *b, const Quantized *q, double factor)
{
    return tosa_emit_rescale(b, signed_integers(b, q), &factor, 1, ELEMENT_I32, 0);
}

static int64_t level_of(double real, const Quantized *q)
{
    return (int64_t)fmin(fmax(nearbyint(real / scale_of(q)) + (double)zero_point_of(q), INT8_MIN), INT8_MAX);
}

static Value *activate(Builder *b, Value *x, const Op *activation, const Quantized *result)
{
    if (!activation)
        return x;
    bool is_relu = nn_is(activation, NN_RELU);
    int64_t lowest = level_of(is_relu ? 0 : op_float(activation, "min"), result);
    int64_t highest = level_of(is_relu ? INFINITY : op_float(activation, "max"), result);
    if (lowest == INT8_MIN && highest == INT8_MAX)
        return x;
    Attrs bounds =
        ATTRS({"min_val", attr_typed_int(b->context, ELEMENT_I8, lowest < highest ? lowest : highest)},
              {"max_val", attr_typed_int(b->context, ELEMENT_I8, highest)});
    return tosa_emit(b, TOSA_CLAMP, VALUES(x), bounds, ELEMENT_I8, x->type->shape);
}

/* Each of these gives the op's result in the group's i8, or NULL before it builds anything. */
typedef Value *(*IntegerOp)(Builder *b, Match *match);

static bool match_weights(Context *context, const Value *real, Quantized *q)
{
    if (!nn_match_dequantized(context, real, q) || !is_8_bits(q) || q->parameters.axis > 0)
        return false;
    return ints_all((Ints){q->parameters.zero_points, (int)q->parameters.count},
                    q->parameters.zero_points[0]);
}

static bool fits_but_for_rank(Context *context, const Op *op)
{
    const Kernel *kernel = tosa_kernel_of(op);
    for (int i = 0; kernel && i < MAX_LIMITS && kernel->limits[i]; i++)
        if (kernel->limits[i] != &conv_axes && kernel->limits[i]->is_exceeded(context, op))
            return false;
    return true;
}

/* A dense layer is a convolution of images of one cell, and a 1-D image has a height of 1. */
static Value *layer_sums(Builder *b, const Op *op, Offset image, Offset filter, Value *bias)
{
    const WindowAxis cell = {.size = 1, .stride = 1, .dilation = 1};
    Window window = nn_is(op, NN_DENSE) ? (Window){.rank = 2, .axes = {cell, cell}} : conv_window(op);
    if (nn_is(op, NN_DENSE)) {
        int64_t depth = type_dim(filter.value->type, 1);
        image.value = nn_reshape(b, image.value, INTS(-1, 1, 1, depth));
        filter.value = nn_reshape(b, filter.value, INTS(-1, 1, 1, depth));
    } else if (window.rank == 1) {
        window = window_as_2d(window);
        image.value = nn_expand_dims(b, image.value, INTS(1));
        filter.value = nn_expand_dims(b, filter.value, INTS(1));
    }
    return tosa_emit_conv(b, &window, op_int(op, "groups"), image, filter, bias);
}

static Value *integer_layer(Builder *b, Match *match)
{
    Context *context = b->context;
    const Op *op = match->op;
    const Quantized *result = &match->group.result;
    Quantized weights;
    const Constant *bias = nn_known_constant(context, op->operands[CONV_BIAS]);
    if (!bias || !match_weights(context, op->operands[CONV_FILTER], &weights) ||
        !fits_but_for_rank(context, op))
        return NULL;
    Quantization sums = quantization_of_sums(context, scale_of(&match->operands[0]), &weights.parameters);
    bias = quantize_bias(context, bias, &sums, ELEMENT_I32);
    if (!bias)
        return NULL;
    double *ratios = NEW_ARRAY(context->arena, double, sums.count);
    for (size_t i = 0; i < sums.count; i++)
        ratios[i] = sums.scales[i] / scale_of(result);
    Offset image = signed_integers(b, &match->operands[0]), filter = signed_integers(b, &weights);
    Value *x = layer_sums(b, op, image, filter, nn_constant(b, bias));
    x = tosa_emit_rescale(b, (Offset){x, 0}, ratios, sums.count, ELEMENT_I8, zero_point_of(result));
    return nn_reshape(b, x, ints_of_shape(&op->results[0]->type->shape));
}

static Value *integer_product(Builder *b, Match *match)
{
    const Quantized *left = &match->operands[0], *right = &match->operands[1];
    Value *product;
    if (nn_is(match->op, NN_MATMUL)) {
        Offset x = signed_integers(b, left);
        product = tosa_emit_matmul(b, match->op, x, signed_integers(b, right));
    } else {
        Value *x = widen_by(b, left, 1);
        product = nn_mul(b, x, widen_by(b, right, 1));
    }
    return rescale_to(b, (Offset){product, 0}, scale_of(left) * scale_of(right), &match->group.result);
}

/* Both go to one scale, which is fine enough for their rounding not to show. */
static Value *integer_sum(Builder *b, Match *match)
{
    const Quantized *left = &match->operands[0], *right = &match->operands[1];
    double scale = fmax(scale_of(left), scale_of(right)) / SUM_HEADROOM;
    Value *x = widen_by(b, left, scale_of(left) / scale);
    Value *sum = nn_binary(b, nn_code(match->op), x, widen_by(b, right, scale_of(right) / scale));
    return rescale_to(b, (Offset){sum, 0}, scale, &match->group.result);
}

static Value *integer_reduction(Builder *b, Match *match)
{
    const Op *op = match->op;
    int64_t cells = type_count(op->operands[0]->type) / type_count(op->results[0]->type);
    if (cells > MAX_MEAN_CELLS)
        return NULL;
    Value *sum = nn_op(b, NN_REDUCE_SUM, VALUES(widen_by(b, &match->operands[0], 1)), op->attributes);
    double scale = scale_of(&match->operands[0]) / (nn_is(op, NN_REDUCE_MEAN) ? (double)cells : 1);
    return rescale_to(b, (Offset){sum, 0}, scale, &match->group.result);
}

static Value *integer_by_sums(Builder *b, Match *match)
{
    Sums sums;
    return nn_quantized_sums(b, match->op, &sums)
               ? rescale_to(b, (Offset){sums.integers, 0}, sums.step, &match->group.result)
               : NULL;
}

/* The pool rounds to the input's scale, so a finer result would lose steps. */
static Value *integer_average(Builder *b, Match *match)
{
    const Quantized *input = &match->operands[0], *result = &match->group.result;
    if (scale_of(result) < scale_of(input) || !fits_but_for_rank(b->context, match->op))
        return NULL;
    Offset x = signed_integers(b, input);
    x.value = tosa_emit_pool(b, match->op, x);
    return rescale_to(b, x, scale_of(input), result);
}

static Value *integer_activation(Builder *b, Match *match)
{
    const Quantized *input = &match->operands[0], *result = &match->group.result;
    return activate(b, rescale_to(b, signed_integers(b, input), scale_of(input), result), match->op, result);
}

/* The table is the op itself, on each value that its operand can have, and is left for folding. */
static Value *integer_table(Builder *b, Match *match)
{
    const Quantized *input = &match->operands[0], *result = &match->group.result;
    double reals[LEVELS];
    for (int64_t i = 0; i < LEVELS; i++)
        reals[i] = (double)(i - HALF_RANGE - zero_point_of(input)) * scale_of(input);
    const Type *type = type_tensor(b->context, ELEMENT_F32, SHAPE(LEVELS));
    Value *table = nn_op_like(b, match->op, VALUES(nn_constant(b, constant_floats(b->context, type, reals))));
    table = nn_quantize(b, table, ELEMENT_I8,
                        &(Quantization){-1, 1, result->parameters.scales, &(int64_t){zero_point_of(result)}});
    Value *x = signed_integers(b, input).value;
    return tosa_emit(b, TOSA_TABLE, VALUES(x, table), NO_ATTRS, ELEMENT_I8, x->type->shape);
}

static bool is_zero_fill(Context *context, const Op *op, int operand)
{
    return nn_is(op, NN_PAD) && operand == 2 && picks_from_one(context, op);
}

/* Rescaling keeps the order of values, so it may come before an op that picks some. */
static Value *integer_movement(Builder *b, Match *match)
{
    const Op *op = match->op;
    Quantized *inputs = NEW_ARRAY(b->context->arena, Quantized, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        if (nn_keeps_scale(op, i) && !is_zero_fill(b->context, op, i) &&
            !match_operand(b->context, op->operands[i], &inputs[i]))
            return NULL;
    Value **operands = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = is_zero_fill(b->context, op, i)
                          ? nn_scalar(b, ELEMENT_I8, (double)zero_point_of(&match->group.result))
                      : !inputs[i].op ? op->operands[i]
                                      : rescale_to(b, signed_integers(b, &inputs[i]), scale_of(&inputs[i]),
                                                   &match->group.result);
    return nn_op_like(b, op, (Values){operands, op->operand_count});
}

typedef struct {
    IntegerOp build;
    int operand_count; /* of those that must be dequantized with one scale */
} IntegerForm;

static IntegerForm form_of(const Op *op)
{
    static const IntegerForm forms[NN_OP_COUNT + 1] = {
        [NN_CONV] = {integer_layer, 1},
        [NN_DENSE] = {integer_layer, 1},
        [NN_MATMUL] = {integer_product, 2},
        [NN_MUL] = {integer_product, 2},
        [NN_ADD] = {integer_sum, 2},
        [NN_SUB] = {integer_sum, 2},
        [NN_REDUCE_SUM] = {integer_reduction, 1},
        [NN_REDUCE_MEAN] = {integer_reduction, 1},
        [NN_SOFTMAX] = {integer_by_sums, 1},
        [NN_SQUARED_DIFFERENCE] = {integer_by_sums, 2},
        [NN_PRELU] = {integer_by_sums, 2},
        [NN_RELU] = {integer_activation, 1},
        [NN_CLAMP] = {integer_activation, 1},
        [NN_AVERAGE_POOL] = {integer_average, 1},
    };
    if (forms[nn_code(op)].build)
        return forms[nn_code(op)];
    if (op->info->traits & ELEMENTWISE && op->operand_count == 1)
        return (IntegerForm){integer_table, 1};
    return (IntegerForm){nn_keeps_scale(op, 0) || nn_keeps_scale(op, 1) ? integer_movement : NULL, 0};
}

static bool lower_group(Builder *b, Op *op)
{
    Match match = {.op = op};
    const Quantized *result = &match.group.result;
    IntegerForm form = form_of(op);
    if (!form.build || !op_has_tosa_shapes(op) || !nn_match_group(b->context, op, &match.group) ||
        !is_8_bits(result) || result->parameters.count != 1)
        return false;
    for (int i = 0; i < form.operand_count; i++)
        if (!match_operand(b->context, op->operands[i], &match.operands[i]))
            return false;
    Value *x = form.build(b, &match);
    return x && replace_result(b, result, activate(b, x, match.group.activation, result));
}

/* What only picks elements, or their places, does so before they are dequantized. */
static bool pick_among_integers(Builder *b, Op *op)
{
    Quantized x;
    bool picks =
        nn_is(op, NN_SPLIT) || nn_is(op, NN_GATHER) || nn_is(op, NN_ARG_MAX) || nn_is(op, NN_ARG_MIN);
    bool is_nearest = nn_is(op, NN_RESIZE) && string_equal(op_string(op, "mode"), "nearest");
    if (!(picks || is_nearest || nn_is(op, NN_RESHAPE)) || op_stays_float(op) || !op_has_tosa_shapes(op) ||
        !match_operand(b->context, op->operands[0], &x))
        return false;
    if (is_nearest)
        return nn_match_quantized(b->context, op->results[0], &x) && rewrite_decompose(b, op);
    Value **values = NEW_ARRAY(b->context->arena, Value *, op->operand_count + op->result_count);
    for (int i = 0; i < op->operand_count; i++)
        values[i] = i ? op->operands[i] : x.integers;
    Op *twin = nn_op_with_results(b, nn_code(op), (Values){values, op->operand_count}, op->attributes,
                                  op->result_count);
    for (int i = 0; i < op->result_count; i++)
        values[i] = type_is_float(op->results[i]->type) ? nn_dequantize(b, twin->results[i], &x.parameters)
                                                        : twin->results[i];
    return rewrite_replace_all(b, op, (Values){values, op->result_count});
}

/* A constant is left to be folded. */
static bool match_quantize(Context *context, const Op *op, Quantized *result)
{
    return op_has_tosa_shapes(op) && !nn_known_constant(context, op->operands[QUANTIZE_INPUT]) &&
           nn_match_conversion(context, op, result) && is_8_bits(result) && result->parameters.count == 1;
}

static bool requantize(Builder *b, Op *op)
{
    Quantized input, result;
    return match_quantize(b->context, op, &result) &&
           match_operand(b->context, op->operands[QUANTIZE_INPUT], &input) &&
           replace_result(b, &result, rescale_to(b, signed_integers(b, &input), scale_of(&input), &result));
}

/* TOSA's cast rounds to the nearest and saturates. */
static bool quantize_by_cast(Builder *b, Op *op)
{
    Value *x = op->operands[QUANTIZE_INPUT];
    Quantized result;
    if (!match_quantize(b->context, op, &result))
        return false;
    Value *steps =
        nn_add_number(b, nn_mul_number(b, x, 1 / scale_of(&result)), (double)zero_point_of(&result));
    return replace_result(b, &result,
                          tosa_emit(b, TOSA_CAST, VALUES(steps), NO_ATTRS, ELEMENT_I8, x->type->shape));
}

/* These become plain convolutions and ops that move elements, which then need groups of their own. */
static bool spell_out_layer(Builder *b, Op *op)
{
    QuantizedGroup group;
    Quantized x, weights;
    bool has_groups =
        nn_is(op, NN_CONV) && op_int(op, "groups") > 1 && type_dim(op->operands[CONV_FILTER]->type, -1) > 1;
    if (!(has_groups || nn_is(op, NN_CONV_TRANSPOSE)) || !op_has_tosa_shapes(op) ||
        !nn_match_group(b->context, op, &group) || group.activation ||
        !match_operand(b->context, op->operands[CONV_INPUT], &x) ||
        !match_weights(b->context, op->operands[CONV_FILTER], &weights))
        return false;
    Value *joined = has_groups ? convolve_each_group(b, op) : NULL;
    return joined ? rewrite_replace(b, op, joined) : !has_groups && rewrite_decompose(b, op);
}

static const Pattern patterns[] = {
    {.name = "lower-group", .apply = lower_group},
    {.name = "pick-among-integers", .apply = pick_among_integers},
    {.name = "requantize", .root = &nn_ops[NN_QUANTIZE], .apply = requantize},
};

static void run(const PassContext *pass, Op *function)
{
    static const Pattern layer_patterns[] = {{.name = "spell-out-layer", .apply = spell_out_layer}};
    uint64_t changes = pass->context->changes;
    rewrite_until_stable(pass->context, function, (Patterns)PATTERNS(layer_patterns));
    if (pass->context->changes != changes)
        group_quantized_ops_pass.run(pass, function);
    rewrite_until_stable(pass->context, function, (Patterns)PATTERNS(patterns));
}

const Pass tosa_lower_quantized_pass = {
    .name = "tosa-lower-quantized",
    .summary = "Compute the ops between 8-bit dequantize and quantize in TOSA's integer ops",
    .anchor = ANCHOR_FUNCTION,
    .changes_values = true,
    .run = run,
};

static const Pattern quantize_patterns[] = {
    {.name = "quantize-by-cast", .root = &nn_ops[NN_QUANTIZE], .apply = quantize_by_cast},
};

const Pass tosa_lower_quantize_ops_pass = {
    .name = "tosa-lower-quantize-ops",
    .summary = "Round floats to 8-bit integers with TOSA's cast",
    .anchor = ANCHOR_FUNCTION,
    .changes_values = true,
    .patterns = PATTERNS(quantize_patterns),
};
