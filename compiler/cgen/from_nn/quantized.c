/* cgen-lower-quantized: a group of dequantize, op and quantize (see nn/quantized.h) becomes integer code. A
 * group that no kernel takes stays as it is, and so is computed in floats. */
#include <math.h>

#include "compiler/cgen/cgen.h"
#include "compiler/cgen/from_nn/lower.h"
#include "compiler/nn/idioms.h"
#include "compiler/nn/quantized_sums.h"

/* More terms than these could overflow a sum of 32 bits. */
enum { MAX_PRODUCTS = 1 << 15, MAX_POOLED_CELLS = 1 << 22, MAX_SHIFT = 31, ADD_EXTRA_BITS = 20 };
enum { LEVELS = 256, MAX_TRANSPOSED_RANK = 4 };
enum { CHANNEL_MULTIPLIER, CHANNEL_SHIFT, CHANNEL_BIAS, CHANNEL_ZERO_POINT, CHANNEL_NUMBERS };

typedef struct {
    QuantizedGroup group;
    const Type *type;
    double scale;
    int64_t zero_point, lowest, highest;
} Result;

static int64_t quantize_bound(const Result *result, double bound)
{
    const ElementInfo *info = &element_info[result->type->element];
    double steps = nearbyintf((float)(bound / result->scale)) + (double)result->zero_point;
    return (int64_t)fmin(fmax(steps, (double)info->lowest), (double)info->highest);
}

static bool match_result(Context *context, const Op *op, Result *result)
{
    if (!nn_match_group(context, op, &result->group) || result->group.result.parameters.axis >= 0)
        return false;
    const Op *activation = result->group.activation;
    result->type = result->group.result.integers->type;
    result->scale = result->group.result.parameters.scales[0];
    result->zero_point = result->group.result.parameters.zero_points[0];
    bool clamps = nn_is(activation, NN_CLAMP);
    result->lowest = quantize_bound(result, clamps       ? op_float(activation, "min")
                                            : activation ? 0
                                                         : -INFINITY);
    result->highest = quantize_bound(result, clamps ? op_float(activation, "max") : INFINITY);
    return element_info[result->type->element].size == 1 && type_count(result->type) > 0 &&
           shape_equal(&result->type->shape, &op->results[0]->type->shape) &&
           result->lowest <= result->highest;
}

static bool match_operand(Context *context, const Value *real, const Result *result, Quantized *operand)
{
    return nn_match_dequantized(context, real, operand) &&
           operand->integers->type->element == result->type->element && type_count(real->type) > 0 &&
           shape_equal(&operand->integers->type->shape, &real->type->shape);
}

static bool match_input(Context *context, const Value *real, const Result *result, Quantized *input)
{
    return match_operand(context, real, result, input) && input->parameters.axis < 0;
}

static bool replace_by_call(Builder *b, const Result *result, const char *kernel, Values operands,
                            const Attr *window, Ints arguments)
{
    Context *context = b->context;
    Value *call = cgen_emit(b, CGEN_CALL, operands,
                            ATTRS({"kernel", cgen_kernel(context, kernel, result->type->element)},
                                  {"window", window}, {"arguments", attr_ints(context, arguments)}),
                            result->type);
    return rewrite_replace(b, result->group.result.op, call);
}

/* factor = multiplier / 2^31 * 2^shift */
static void split_factor(double factor, int64_t *multiplier_and_shift)
{
    int shift = 0;
    int64_t multiplier = llround(ldexp(frexp(factor, &shift), 31));
    if (multiplier > INT32_MAX) {
        multiplier /= 2;
        shift++;
    }
    multiplier_and_shift[0] = shift < -MAX_SHIFT ? 0 : multiplier;
    multiplier_and_shift[1] = shift < -MAX_SHIFT ? 0 : shift > MAX_SHIFT ? MAX_SHIFT : shift;
}

static Value *table_of(Builder *b, Shape shape, const int64_t *numbers)
{
    return nn_constant(b,
                       constant_integers(b->context, type_tensor(b->context, ELEMENT_I32, shape), numbers));
}

/* NULL if the bias does not fit. */
static Value *channel_table(Builder *b, const Op *op, double input_scale, const Quantization *weights,
                            double scale)
{
    Context *context = b->context;
    Quantization sums = quantization_of_sums(context, input_scale, weights);
    const Constant *real_bias = nn_known_constant(context, op->operands[CONV_BIAS]);
    const Constant *bias = real_bias ? quantize_bias(context, real_bias, &sums, ELEMENT_I32) : NULL;
    if (!bias || bias->is_elided)
        return NULL;
    int64_t count = type_count(bias->type),
            *numbers = NEW_ARRAY(context->arena, int64_t, count * CHANNEL_NUMBERS);
    OpenConstant open = constant_open(context, bias);
    for (int64_t i = 0; i < count; i++) {
        int64_t *channel = numbers + i * CHANNEL_NUMBERS, own = weights->axis < 0 ? 0 : i;
        split_factor(input_scale * weights->scales[own] / scale, channel + CHANNEL_MULTIPLIER);
        channel[CHANNEL_BIAS] = tensor_get_integer(&open.tensor, i);
        channel[CHANNEL_ZERO_POINT] = weights->zero_points[own];
    }
    constant_close(context, &open);
    return table_of(b, SHAPE(count, CHANNEL_NUMBERS), numbers);
}

static bool lower_layer(Builder *b, Op *op)
{
    Context *context = b->context;
    Result result;
    Quantized x, weights;
    if (!match_result(context, op, &result) || !match_input(context, op->operands[CONV_INPUT], &result, &x) ||
        !match_operand(context, op->operands[CONV_FILTER], &result, &weights) || weights.parameters.axis > 0)
        return false;
    Value *filter = weights.integers;
    int64_t outputs = type_dim(filter->type, 0), inputs = type_dim(filter->type, -1);
    int64_t depth = type_count(filter->type) / outputs,
            groups = nn_is(op, NN_DENSE) ? 1 : op_int(op, "groups");
    bool is_transposed = nn_is(op, NN_CONV_TRANSPOSE);
    Value *channels = depth > MAX_PRODUCTS || (is_transposed && value_rank(filter) > MAX_TRANSPOSED_RANK)
                          ? NULL
                          : channel_table(b, op, x.parameters.scales[0], &weights.parameters, result.scale);
    if (!channels)
        return false;
    bool is_depthwise = !is_transposed && groups > 1 && groups == outputs && inputs == 1 &&
                        ints_all((Ints){weights.parameters.zero_points, (int)weights.parameters.count}, 0);
    if (is_depthwise)
        filter = nn_move_axis(b, filter, 0, -1);
    const char *kernel = is_depthwise          ? "quantized_depthwise"
                         : is_transposed       ? "quantized_conv_transpose"
                         : nn_is(op, NN_DENSE) ? "quantized_dense"
                                               : "quantized_conv";
    return replace_by_call(
        b, &result, kernel, VALUES(x.integers, filter, channels),
        cgen_window(context, op, groups, inputs, outputs / groups),
        INTS(x.parameters.zero_points[0], result.zero_point, result.lowest, result.highest));
}

static bool lower_average_pool(Builder *b, Op *op)
{
    Context *context = b->context;
    Result result;
    Quantized x;
    if (!match_result(context, op, &result) || !match_input(context, op->operands[0], &result, &x) ||
        !quantized_alike(&x, &result.group.result) ||
        shape_product(&x.integers->type->shape, 1, value_rank(x.integers) - 1) > MAX_POOLED_CELLS)
        return false;
    return replace_by_call(b, &result, "quantized_average_pool", VALUES(x.integers),
                           cgen_window(context, op, type_dim(result.type, -1), 1, 1),
                           INTS(result.lowest, result.highest));
}

static bool lower_sum(Builder *b, Op *op)
{
    Context *context = b->context;
    Result result;
    Quantized terms[2];
    if (!match_result(context, op, &result) || !match_input(context, op->operands[0], &result, &terms[0]) ||
        !match_input(context, op->operands[1], &result, &terms[1]))
        return false;
    double common = 2 * fmax(terms[0].parameters.scales[0], terms[1].parameters.scales[0]);
    int64_t factors[6];
    Value *whole[2];
    for (int i = 0; i < 2; i++) {
        const Shape *shape = &result.type->shape;
        split_factor(terms[i].parameters.scales[0] / common, factors + 2 * i);
        whole[i] = cgen_rearrange(b, terms[i].integers,
                                  access_broadcast(&terms[i].integers->type->shape, shape), *shape);
    }
    split_factor(ldexp(common, -ADD_EXTRA_BITS) / result.scale, factors + 4);
    return replace_by_call(
        b, &result, "quantized_add", VALUES(whole[0], whole[1], table_of(b, SHAPE(3, 2), factors)), NULL,
        INTS(type_count(result.type), terms[0].parameters.zero_points[0], terms[1].parameters.zero_points[0],
             nn_is(op, NN_SUB) ? -1 : 1, result.zero_point, result.lowest, result.highest));
}

static bool replace_by_rescaled(Builder *b, const Result *result, Value *sums, const int64_t *factor)
{
    return replace_by_call(
        b, result, "quantized_rescale", VALUES(sums, table_of(b, SHAPE(2), factor)), NULL,
        INTS(type_count(result->type), result->zero_point, result->lowest, result->highest));
}

static bool lower_through_sums(Builder *b, Op *op)
{
    Result result;
    Sums sums;
    int64_t factor[2];
    if (!match_result(b->context, op, &result) || !nn_quantized_sums(b, op, &sums))
        return false;
    split_factor(sums.step / result.scale, factor);
    return replace_by_rescaled(b, &result, sums.integers, factor);
}

/* For a mean, LiteRT divides the multiplier by the count, and keeps its size by a shift. */
static bool lower_reduction(Builder *b, Op *op)
{
    Result result;
    Quantized x;
    if (!match_result(b->context, op, &result) || !match_input(b->context, op->operands[0], &result, &x))
        return false;
    int64_t count = type_count(x.integers->type) / type_count(result.type), factor[2];
    if (count > MAX_POOLED_CELLS)
        return false;
    split_factor(x.parameters.scales[0] / result.scale, factor);
    if (nn_is(op, NN_REDUCE_MEAN)) {
        int bits = 0;
        while (count >> (bits + 1) && bits < MAX_SHIFT + factor[1])
            bits++;
        factor[0] = (factor[0] << bits) / count;
        factor[1] -= bits;
    }
    return replace_by_rescaled(
        b, &result, nn_op(b, NN_REDUCE_SUM, VALUES(nn_steps_from_zero(b, &x)), op->attributes), factor);
}

/* The table is the op itself, on each value that its operand can have, and is left for folding. */
static bool lower_function(Builder *b, Op *op)
{
    Context *context = b->context;
    Result result;
    Quantized x;
    if (nn_code(op) == NN_OP_COUNT || !(op->info->traits & ELEMENTWISE) || op->operand_count != 1 ||
        !match_result(context, op, &result) || !match_input(context, op->operands[0], &result, &x))
        return false;
    int64_t levels[LEVELS];
    for (int i = 0; i < LEVELS; i++)
        levels[i] = element_info[result.type->element].lowest + i - x.parameters.zero_points[0];
    Value *table =
        nn_constant(b, constant_integers(context, type_tensor(context, ELEMENT_F32, SHAPE(LEVELS)), levels));
    table = nn_op_like(b, op, VALUES(nn_mul_number(b, table, x.parameters.scales[0])));
    if (result.group.activation)
        table = nn_op_like(b, result.group.activation, VALUES(table));
    table = nn_quantize(b, table, result.type->element, &result.group.result.parameters);
    return replace_by_call(b, &result, "quantized_table", VALUES(x.integers, table), NULL,
                           INTS(type_count(result.type)));
}

static bool match_one_scale(Context *context, const Value *real, Quantized *x)
{
    return nn_match_dequantized(context, real, x) && x->parameters.axis < 0 &&
           element_info[x->integers->type->element].size == 1 && type_count(real->type) > 0 &&
           shape_equal(&x->integers->type->shape, &real->type->shape);
}

static bool find_among_integers(Builder *b, Op *op)
{
    Quantized x;
    return match_one_scale(b->context, op->operands[0], &x) && !op_stays_float(op) &&
           rewrite_replace(b, op, nn_op_like(b, op, VALUES(x.integers)));
}

/* It is made of gathers, which move integers. */
static bool spell_out_nearest(Builder *b, Op *op)
{
    Quantized x;
    return string_equal(op_string(op, "mode"), "nearest") &&
           match_one_scale(b->context, op->operands[0], &x) && rewrite_decompose(b, op);
}

static bool is_zero_scalar(Context *context, Value *value)
{
    double number = 0;
    return value_rank(value) == 0 && nn_known_uniform(context, value, &number) && number == 0;
}

/* An op that only picks elements does so before they are dequantized. */
static bool move_integers(Builder *b, Op *op)
{
    Context *context = b->context;
    Quantized first = {0}, other;
    for (int i = 0; i < op->operand_count && nn_code(op) != NN_OP_COUNT; i++) {
        if (!nn_keeps_scale(op, i) || (first.op && is_zero_scalar(context, op->operands[i])))
            continue;
        if (op_stays_float(op) || !nn_match_dequantized(context, op->operands[i], &other) ||
            other.parameters.axis >= 0 || type_count(op->operands[i]->type) <= 0 ||
            !shape_equal(&other.integers->type->shape, &op->operands[i]->type->shape) ||
            (first.op && !quantized_alike(&first, &other)))
            return false;
        first = other;
    }
    if (!first.op)
        return false;
    Value **values = NEW_ARRAY(context->arena, Value *, op->operand_count + op->result_count);
    for (int i = 0; i < op->operand_count; i++)
        values[i] =
            !nn_keeps_scale(op, i) ? op->operands[i]
            : nn_match_dequantized(context, op->operands[i], &other) && quantized_alike(&first, &other)
                ? other.integers
                : nn_scalar_like(b, first.integers, (double)first.parameters.zero_points[0]);
    Op *twin = nn_op_with_results(b, nn_code(op), (Values){values, op->operand_count}, op->attributes,
                                  op->result_count);
    for (int i = 0; i < op->result_count; i++)
        values[i] = type_is_float(op->results[i]->type)
                        ? nn_dequantize(b, twin->results[i], &first.parameters)
                        : twin->results[i];
    return rewrite_replace_all(b, op, (Values){values, op->result_count});
}

/* Between a dequantize and a like quantize, at most an activation is left to do. */
static bool cancel_conversions(Builder *b, Op *op)
{
    Result result;
    Quantized x;
    if (!match_result(b->context, op, &result) || !match_input(b->context, op->results[0], &result, &x) ||
        !quantized_alike(&x, &result.group.result))
        return false;
    Value *y = x.integers;
    if (result.group.activation)
        y = nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, y, (double)result.lowest),
                             (double)result.highest);
    return rewrite_replace(b, result.group.result.op, y);
}

static bool requantize(Builder *b, Op *op)
{
    Result result;
    Quantized x;
    int64_t factor[2];
    if (!match_result(b->context, op, &result) || !match_one_scale(b->context, op->results[0], &x))
        return false;
    split_factor(x.parameters.scales[0] / result.scale, factor);
    return replace_by_rescaled(b, &result, nn_steps_from_zero(b, &x), factor);
}

/* A dequantize that has several readers heads no group, so a quantize gets a copy. */
static bool separate_dequantize(Builder *b, Op *op)
{
    Quantized x;
    Value *real = op->operands[0];
    if (!match_one_scale(b->context, real, &x) || nn_sole_reader(real) == op)
        return false;
    op_set_operand(b->context, op, 0, nn_op_like(b, x.op, op_operands(x.op)));
    return true;
}

static const Pattern patterns[] = {
    {.name = "integer-conv", .root = &nn_ops[NN_CONV], .apply = lower_layer},
    {.name = "integer-dense", .root = &nn_ops[NN_DENSE], .apply = lower_layer},
    {.name = "integer-average-pool", .root = &nn_ops[NN_AVERAGE_POOL], .apply = lower_average_pool},
    {.name = "integer-add", .root = &nn_ops[NN_ADD], .apply = lower_sum},
    {.name = "integer-sub", .root = &nn_ops[NN_SUB], .apply = lower_sum},
    {.name = "cancel-conversions", .root = &nn_ops[NN_DEQUANTIZE], .apply = cancel_conversions},
    {.name = "requantize", .root = &nn_ops[NN_DEQUANTIZE], .apply = requantize},
    {.name = "separate-dequantize", .root = &nn_ops[NN_QUANTIZE], .apply = separate_dequantize},
    {.name = "integer-conv-transpose", .root = &nn_ops[NN_CONV_TRANSPOSE], .apply = lower_layer},
    {.name = "integer-mean", .root = &nn_ops[NN_REDUCE_MEAN], .apply = lower_reduction},
    {.name = "integer-sum", .root = &nn_ops[NN_REDUCE_SUM], .apply = lower_reduction},
    {.name = "integer-arg-max", .root = &nn_ops[NN_ARG_MAX], .apply = find_among_integers},
    {.name = "integer-arg-min", .root = &nn_ops[NN_ARG_MIN], .apply = find_among_integers},
    {.name = "spell-out-nearest", .root = &nn_ops[NN_RESIZE], .apply = spell_out_nearest},
    {.name = "integer-sums", .apply = lower_through_sums},
    {.name = "integer-table", .apply = lower_function},
    {.name = "move-integers", .apply = move_integers},
};

const Pass cgen_lower_quantized_pass = {
    .name = "cgen-lower-quantized",
    .summary = "Compute the ops between 8-bit dequantize and quantize on integers",
    .anchor = ANCHOR_FUNCTION,
    .changes_values = true,
    .patterns = PATTERNS(patterns),
};
