/* group-quantized-ops: brings a quantized model into the form of nn/quantized.h, changing no more than how
 * floats round. It rests on one fact: rounding to a scale commutes with ops that only pick or move elements.
 */
#include <math.h>

#include "compiler/nn/idioms.h"
#include "compiler/nn/quantized.h"
#include "compiler/passes/layers.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/quantize/quantize.h"

#define MAX_FOLDED_STEP 1e6

enum { PAD_FILL = 2, UNSIGNED_OFFSET = 128 };

static Element storage_of(const Quantized *quantized)
{
    return quantized->integers->type->element;
}

/* One scale, and integers that pass through f32 unharmed. */
static bool is_simple(const Quantized *quantized)
{
    Element storage = storage_of(quantized);
    return quantized->parameters.axis < 0 &&
           (storage == ELEMENT_I8 || storage == ELEMENT_U8 || storage == ELEMENT_I16);
}

static bool keeps_any_scale(const Op *op)
{
    return op && (nn_keeps_scale(op, 0) || nn_keeps_scale(op, 1));
}

static bool comes_from(Context *context, const Value *real, const Quantized *like)
{
    Quantized source;
    return nn_match_dequantized(context, real, &source) && quantized_alike(&source, like);
}

static Value *folded(Builder *b, Value *x)
{
    const Constant *constant = value_constant(x) ? NULL : nn_known_constant(b->context, x);
    return constant ? nn_constant(b, constant) : x;
}

static Value *quantize_like(Builder *b, Value *x, const Quantized *like)
{
    return folded(b, nn_quantize(b, x, storage_of(like), &like->parameters));
}

static Value *round_like(Builder *b, Value *x, const Quantized *like)
{
    return nn_dequantize(b, quantize_like(b, x, like), &like->parameters);
}

static Value **copy_operands(Context *context, const Op *op)
{
    return arena_copy(context->arena, op->operands, (size_t)op->operand_count * sizeof(Value *));
}

static Op *rebuild(Builder *b, const Op *op, Value *const *operands)
{
    b->source = op->source;
    return nn_op_with_results(b, nn_code(op), (Values){operands, op->operand_count}, op->attributes,
                              op->result_count);
}

static bool cancel_round_trip(Builder *b, Op *op)
{
    Quantized result;
    Value *x = op->operands[QUANTIZE_INPUT];
    return nn_producer(x, NN_DEQUANTIZE) && nn_match_conversion(b->context, op, &result) &&
           is_simple(&result) && comes_from(b->context, x, &result) &&
           rewrite_replace(b, op, x->producer->operands[QUANTIZE_INPUT]);
}

/* Where an op leaves an axis of its operand whole, or -1. */
static int axis_after(const Op *op, int axis)
{
    const Shape *from = &op->operands[0]->type->shape, *to = &op->results[0]->type->shape;
    if (nn_is(op, NN_SLICE) || nn_is(op, NN_REVERSE))
        return ints_contain(op_ints(op, "axes"), axis) ? -1 : axis;
    for (int i = 0; i < to->rank; i++)
        if (is_view(op)
                ? to->dims[i] == from->dims[axis] && shape_product(to, 0, i) == shape_product(from, 0, axis)
                : op_ints(op, "permutation").items[i] == axis)
            return i;
    return -1;
}

/* The scales of a run of output channels, as when a convolution is split into its groups. */
static bool slice_scales(Context *context, const Op *op, Quantization *parameters)
{
    Ints starts, axes = op_ints(op, "axes");
    if (!nn_is(op, NN_SLICE) || axes.count != 1 || !ints_all(op_ints(op, "steps"), 1) ||
        !nn_known_ints(context, op->operands[1], &starts))
        return false;
    int64_t first = starts.items[0], count = type_dim(op->results[0]->type, axes.items[0]);
    if (first < 0 || count <= 0 || first > (int64_t)parameters->count - count)
        return false;
    *parameters = (Quantization){(int)axes.items[0], (size_t)count, parameters->scales + first,
                                 parameters->zero_points + first};
    return true;
}

static bool rearrange_weights(Builder *b, Op *op)
{
    Quantized weights;
    bool rearranges = is_view(op) || nn_is(op, NN_TRANSPOSE) || nn_is(op, NN_SLICE) || nn_is(op, NN_REVERSE);
    if (!rearranges || !nn_match_dequantized(b->context, op->operands[0], &weights) ||
        !is_constant(b->context, weights.integers) || !type_is_static(op->results[0]->type))
        return false;
    Quantization moved = weights.parameters;
    if (moved.axis >= 0 && (moved.axis = axis_after(op, moved.axis)) < 0 &&
        !slice_scales(b->context, op, &moved))
        return rewrite_decline("the axis of the scales does not stay whole");
    Value **operands = copy_operands(b->context, op);
    operands[0] = weights.integers;
    Value *integers = folded(b, rebuild(b, op, operands)->results[0]);
    b->source = weights.op->source;
    Value *real = nn_dequantize(b, integers, &moved);
    op_set_attr(b->context, real->producer, "dynamic_range", op_attr(weights.op, "dynamic_range"));
    return rewrite_replace(b, op, real);
}

/* A model trained for quantization has its batch normalisation apart from the layer. The factors go into the
 * weights' scales, and their signs into the integers. */
static Value *scaled_weights(Builder *b, const Quantized *weights, Value *factors)
{
    Context *context = b->context;
    const Quantization *own = &weights->parameters;
    const Constant *known = nn_known_constant(context, factors),
                   *integers = nn_known_constant(context, weights->integers);
    int64_t channels = type_dim(weights->integers->type, 0);
    if (!known || known->is_elided || !integers || storage_of(weights) != ELEMENT_I8 || own->axis > 0 ||
        channels <= 0 || !ints_all((Ints){own->zero_points, (int)own->count}, 0) ||
        holds_lowest_int8(context, integers))
        return NULL;
    double *scales = NEW_ARRAY(context->arena, double, channels);
    int64_t *signs = NEW_ARRAY(context->arena, int64_t, channels);
    bool are_usable = true;
    OpenConstant open = constant_open(context, known);
    for (int64_t i = 0; i < channels; i++) {
        double factor = tensor_get_float(&open.tensor, type_count(known->type) == 1 ? 0 : i);
        scales[i] = own->scales[own->axis < 0 ? 0 : i] * (factor == 0 ? 1 : fabs(factor));
        signs[i] = (factor > 0) - (factor < 0);
        are_usable &= isnormal((float)scales[i]) != 0;
    }
    constant_close(context, &open);
    if (!are_usable)
        return NULL;
    Value *sign_vector =
        nn_constant(b, constant_integers(context, type_tensor(context, ELEMENT_I8, SHAPE(channels)), signs));
    b->source = weights->op->source;
    return nn_dequantize(
        b, folded(b, scale_output_channels(b, NN_MUL, weights->integers, sign_vector)),
        &(Quantization){0, (size_t)channels, scales, NEW_ARRAY(context->arena, int64_t, channels)});
}

static bool fold_into_quantized_layer(Builder *b, Op *op)
{
    Step step;
    Quantized weights;
    bool is_arithmetic = nn_is(op, NN_MUL) || nn_is(op, NN_ADD) || nn_is(op, NN_SUB);
    Op *layer =
        is_arithmetic && match_step(b->context, op, &step) ? sole_layer(b->context, step.input) : NULL;
    if (!layer || !is_per_channel(step.constant) ||
        !nn_match_dequantized(b->context, layer->operands[CONV_FILTER], &weights) ||
        op_bool(weights.op, "dynamic_range") || step_magnitude(b->context, &step) > MAX_FOLDED_STEP)
        return false;
    Value *filter = step.scales ? scaled_weights(b, &weights, step.constant) : layer->operands[CONV_FILTER];
    if (!filter)
        return rewrite_decline("the weights are not symmetric int8");
    b->source = op->source;
    Value *bias =
        folded(b, step_apply(b, &step, layer->operands[CONV_BIAS], channel_vector(b, step.constant)));
    return rewrite_replace(b, op, layer_with(b, layer, layer->operands[CONV_INPUT], filter, bias));
}

/* op(q) = quantize(op(dequantize(q))), whatever the parameters. */
static bool enclose(Builder *b, Op *op, const Quantized *like)
{
    Value **operands = copy_operands(b->context, op);
    for (int i = 0; i < op->operand_count; i++)
        if (nn_keeps_scale(op, i))
            operands[i] = nn_dequantize(b, operands[i], &like->parameters);
    Op *real = rebuild(b, op, operands);
    Value **results = NEW_ARRAY(b->context->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = quantize_like(b, real->results[i], like);
    return rewrite_replace_all(b, op, (Values){results, op->result_count});
}

static bool enclose_after_quantize(Builder *b, Op *op)
{
    Quantized source;
    for (int i = 0; keeps_any_scale(op) && i < op->operand_count; i++)
        if (nn_keeps_scale(op, i) && nn_producer(op->operands[i], NN_QUANTIZE) &&
            nn_match_conversion(b->context, op->operands[i]->producer, &source) && is_simple(&source))
            return enclose(b, op, &source);
    return false;
}

static bool enclose_before_dequantize(Builder *b, Op *op)
{
    Quantized result;
    Op *producer = op->operands[QUANTIZE_INPUT]->producer;
    if (!keeps_any_scale(producer) || !nn_match_conversion(b->context, op, &result) || !is_simple(&result) ||
        is_constant(b->context, result.integers))
        return false;
    Builder earlier = builder_before(b->context, producer);
    return enclose(&earlier, producer, &result);
}

static bool is_max_pool(const Op *op)
{
    return nn_is(op, NN_MAX_POOL);
}

static bool is_fill_of(Context *context, const Op *op, int operand, double number)
{
    return nn_is(op, NN_PAD) && operand == PAD_FILL && is_filled_with(context, op->operands[operand], number);
}

/* The parameters with which all that the op moves can be written exactly. */
static bool find_common_source(Context *context, const Op *op, Quantized *source)
{
    int first = nn_keeps_scale(op, 0) ? 0 : 1;
    if (!nn_match_dequantized(context, op->operands[first], source) || !is_simple(source))
        return false;
    for (int i = first + 1; i < op->operand_count; i++) {
        bool never_wins = is_fill_of(context, op, i, -INFINITY) && all_users(op->results[0], is_max_pool);
        if (nn_keeps_scale(op, i) && !comes_from(context, op->operands[i], source) &&
            !is_fill_of(context, op, i, 0) && !never_wins)
            return false;
    }
    return true;
}

static bool pass_scale_forwards(Builder *b, Op *op)
{
    Context *context = b->context;
    Quantized source, given;
    QuantizedGroup group;
    if (!keeps_any_scale(op) || op_stays_float(op) || !find_common_source(context, op, &source))
        return false;
    if (is_max_pool(op) && nn_match_group(context, op, &group) && quantized_alike(&group.result, &source))
        return false;
    bool changed = false;
    b->before = op->next;
    for (int i = 0; i < op->result_count; i++) {
        Value *result = op->results[i];
        if (!result->uses ||
            (nn_match_quantized(context, result, &given) && quantized_alike(&given, &source)))
            continue;
        Value *integers = nn_quantize(b, result, storage_of(&source), &source.parameters);
        value_replace_uses(context, result, nn_dequantize(b, integers, &source.parameters));
        op_set_operand(context, integers->producer, QUANTIZE_INPUT, result);
        changed = true;
    }
    return changed;
}

static bool needs_rounding(Context *context, const Op *op, int operand, const Quantized *like)
{
    return nn_keeps_scale(op, operand) && !comes_from(context, op->operands[operand], like) &&
           !is_fill_of(context, op, operand, 0);
}

/* Whether it is a max pool, spelt out as maxima of slices of an image that is padded with minus infinity. */
static bool pools_over_infinity(Context *context, const Op *op)
{
    for (int axis = 0; axis < MAX_SPATIAL_RANK && nn_is(op, NN_MAX) && nn_producer(op->operands[1], NN_SLICE);
         axis++)
        op = op->operands[1]->producer->operands[0]->producer;
    return nn_is(op, NN_PAD) && is_fill_of(context, op, PAD_FILL, -INFINITY);
}

static bool pass_scale_backwards(Builder *b, Op *op)
{
    Context *context = b->context;
    Value *x = op->operands[QUANTIZE_INPUT];
    Op *producer = x->producer;
    Quantized result;
    if (!keeps_any_scale(producer) || producer->result_count != 1 || nn_sole_reader(x) != op ||
        op_stays_float(producer) || !nn_match_conversion(context, op, &result) || !is_simple(&result) ||
        is_constant(context, x))
        return false;
    if (nn_is(producer, NN_GATHER) || nn_is(producer, NN_GATHER_ND))
        return rewrite_decline("a whole table would be quantized for the sake of a few rows");
    if (nn_is(producer, NN_MAX) && pools_over_infinity(context, producer))
        return rewrite_decline("not every runtime's quantize saturates an infinity");
    bool is_needed = false;
    for (int i = 0; i < producer->operand_count; i++)
        is_needed |= needs_rounding(context, producer, i, &result);
    if (!is_needed)
        return false;
    Builder earlier = builder_before(context, producer);
    Value **operands = copy_operands(context, producer);
    earlier.source = op->source;
    for (int i = 0; i < producer->operand_count; i++)
        if (needs_rounding(context, producer, i, &result))
            operands[i] = round_like(&earlier, operands[i], &result);
    return rewrite_replace(&earlier, producer, rebuild(&earlier, producer, operands)->results[0]);
}

/* A loop or a branch is to capture the integers, and not what they stand for. */
static bool dequantize_within_region(Builder *b, Op *op)
{
    bool changed = false;
    for (int i = 0; i < op->operand_count && !(op->info->traits & TERMINATOR); i++) {
        const Op *outer = nn_producer(op->operands[i], NN_DEQUANTIZE);
        if (!outer || outer->block == op->block)
            continue;
        b->source = outer->source;
        op_set_operand(b->context, op, i, nn_op_like(b, outer, op_operands(outer)));
        changed = true;
    }
    return changed;
}

/* PyTorch follows a softmax with a choice against NaN, which no integer stands for. */
static bool drop_nan_guard(Builder *b, Op *op)
{
    Quantized tested;
    const Op *test = op->operands[0]->producer;
    bool finds_nan =
        nn_is(test, NN_IS_NAN) || (nn_is(test, NN_NOT_EQUAL) && test->operands[0] == test->operands[1]);
    return finds_nan && test->operands[0] == op->operands[2] &&
           nn_match_dequantized(b->context, op->operands[2], &tested) &&
           spans(b->context, op->operands[2], op->operands[1]) && rewrite_replace(b, op, op->operands[2]);
}

static bool know_finite(Builder *b, Op *op)
{
    Quantized tested;
    return nn_match_dequantized(b->context, op->operands[0], &tested) && is_simple(&tested) &&
           isfinite((float)(tested.parameters.scales[0] * UINT16_MAX)) &&
           rewrite_replace(b, op, nn_fill(b, ELEMENT_BOOL, nn_shape(b, tested.integers), true));
}

/* The least integer that stands for more than the number, or for as much; one beyond the type's if none does.
 */
static int64_t least_beyond(const Quantized *x, double number, bool may_equal)
{
    int64_t low = element_info[storage_of(x)].lowest, high = (int64_t)element_info[storage_of(x)].highest + 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        float real = (float)(middle - x->parameters.zero_points[0]) * (float)x->parameters.scales[0];
        if (real > number || (may_equal && real == number))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Integers are in the order of what they stand for. */
static bool compare_integers(Builder *b, Op *op)
{
    bool is_greater = nn_is(op, NN_GREATER) || nn_is(op, NN_GREATER_EQUAL);
    bool is_strict = nn_is(op, NN_GREATER) || nn_is(op, NN_LESS);
    if ((!is_greater && !is_strict && !nn_is(op, NN_LESS_EQUAL)) || op_stays_float(op))
        return false;
    for (int i = 0; i < 2; i++) {
        Quantized x;
        double number;
        Value *other = op->operands[1 - i];
        if (!nn_match_dequantized(b->context, op->operands[i], &x) || !is_simple(&x) ||
            !match_scalar(b->context, other, &number) || isnan(number))
            continue;
        bool is_above = is_greater == (i == 0);
        Value *wide = nn_cast(b, x.integers, ELEMENT_I32);
        Value *bound = nn_filled(b, ELEMENT_I32, other->type->shape,
                                 (double)least_beyond(&x, number, is_above != is_strict));
        return rewrite_replace(b, op, nn_binary(b, is_above ? NN_GREATER_EQUAL : NN_LESS, wide, bound));
    }
    return false;
}

static const Pattern patterns[] = {
    {"cancel-round-trip", ROOT(NN_QUANTIZE), cancel_round_trip},
    {"drop-nan-guard", ROOT(NN_SELECT), drop_nan_guard},
    {"know-finite", ROOT(NN_IS_FINITE), know_finite},
    {"compare-integers", NULL, compare_integers},
    {"dequantize-within-region", NULL, dequantize_within_region},
    {"rearrange-weights", NULL, rearrange_weights},
    {"fold-into-quantized-layer", NULL, fold_into_quantized_layer},
    {"enclose-after-quantize", NULL, enclose_after_quantize},
    {"enclose-before-dequantize", ROOT(NN_DEQUANTIZE), enclose_before_dequantize},
    {"pass-scale-forwards", NULL, pass_scale_forwards},
    {"pass-scale-backwards", ROOT(NN_QUANTIZE), pass_scale_backwards},
};

/* No integer kernel multiplies uint8 by int8, or has uint8 weights with a scale for each channel. */
static bool needs_signed_integers(Context *context, const Op *function)
{
    Quantized input, weights;
    FOR_EACH_NESTED_OP(op, function) {
        if (!(is_layer(op) || nn_is(op, NN_MATMUL)) ||
            !nn_match_dequantized(context, op->operands[0], &input) ||
            !nn_match_dequantized(context, op->operands[1], &weights))
            continue;
        int unsigned_count = (storage_of(&input) == ELEMENT_U8) + (storage_of(&weights) == ELEMENT_U8);
        if (unsigned_count == 1 || (unsigned_count == 2 && (!is_simple(&weights) || !is_layer(op))))
            return true;
    }
    return false;
}

static Quantization signed_twin(Context *context, Quantization parameters)
{
    int64_t *zero_points = NEW_ARRAY(context->arena, int64_t, parameters.count);
    for (size_t i = 0; i < parameters.count; i++)
        zero_points[i] = parameters.zero_points[i] - UNSIGNED_OFFSET;
    parameters.zero_points = zero_points;
    return parameters;
}

/* The int8 values, 128 less, of what a dequantize reads. */
static Value *signed_integers(Builder *b, const Quantized *source)
{
    Quantized made;
    Value *integers = source->integers;
    if (is_constant(b->context, integers)) {
        Value *lowered = nn_add_number(b, nn_cast(b, integers, ELEMENT_I16), -UNSIGNED_OFFSET);
        return folded(b, nn_cast(b, lowered, ELEMENT_I8));
    }
    bool is_made_here =
        nn_producer(integers, NN_QUANTIZE) && nn_match_conversion(b->context, integers->producer, &made);
    Value *real =
        is_made_here ? made.op->operands[QUANTIZE_INPUT] : nn_dequantize(b, integers, &source->parameters);
    Quantization twin = signed_twin(b->context, (is_made_here ? &made : source)->parameters);
    return nn_quantize(b, real, ELEMENT_I8, &twin);
}

/* What stays uint8 is what the interface, or some op on plain integers, needs so. */
static void make_signed(Context *context, Op *function)
{
    Map twins = {0}; /* by the uint8 values */
    FOR_EACH_NESTED_OP(op, function) {
        Quantized old;
        if (!nn_match_conversion(context, op, &old) || storage_of(&old) != ELEMENT_U8)
            continue;
        Builder b = builder_before(context, op);
        Quantization twin = signed_twin(context, old.parameters);
        if (nn_is(op, NN_QUANTIZE)) {
            Value *integers = signed_integers(&b, &old);
            *map_slot_pointer(context->arena, &twins, old.integers) = integers;
            op_set_operand(context, op, QUANTIZE_INPUT, nn_dequantize(&b, integers, &twin));
            continue;
        }
        Value *integers = map_get_pointer(&twins, old.integers);
        replace_op(&b, op,
                   (Value *[]){nn_dequantize(&b, integers ? integers : signed_integers(&b, &old), &twin)});
    }
}

void make_integers_signed(Context *context, Op *function)
{
    FOR_EACH_NESTED_OP(op, function) {
        if (nn_is(op, NN_DEQUANTIZE) && op->operands[QUANTIZE_INPUT]->type->element == ELEMENT_U8) {
            make_signed(context, function);
            rewrite_until_stable(context, function, (Patterns)PATTERNS(patterns));
            return;
        }
    }
}

static void run(const PassContext *pass, Op *function)
{
    const Patterns all = PATTERNS(patterns);
    rewrite_until_stable(pass->context, function, all);
    if (!failed(pass->context) && needs_signed_integers(pass->context, function))
        make_integers_signed(pass->context, function);
}

const Pass group_quantized_ops_pass = {
    .name = "group-quantized-ops",
    .summary =
        "Put each op of a quantized model between its own dequantize and quantize, for integer kernels",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
