#include "compiler/passes/quantize/survey.h"

#include <math.h>

#include "compiler/passes/layers.h"

/* Beyond these, a number stands for infinity, as in a mask, and 256 steps would keep nothing else. */
#define GREATEST_MAGNITUDE 1e9
#define MASKED_LOGIT (-5e3)

/* Of a range's greatest value to its least. From the first on, the least rounds to 0. From the second on, the
 * rsqrt of the greatest has four steps or fewer. */
#define VANISHING_RATIO 510.0
#define RSQRT_RATIO 4096.0

Facts *facts_of(Annotator *a, const Value *value)
{
    void **slot = map_slot_pointer(a->context->arena, &a->facts, value);
    return *slot = *slot ? *slot : NEW(a->context->arena, Facts);
}

void facts_set_range(Facts *facts, Range range)
{
    facts->range = range;
    facts->has_range = range.lowest > -GREATEST_MAGNITUDE && range.highest < GREATEST_MAGNITUDE &&
                       range.lowest <= range.highest;
}

static void take_ranges(Annotator *a, Op *function)
{
    FOR_EACH_NESTED_OP(op, function) {
        if (!nn_is(op, NN_ANNOTATE)) {
            PUSH(a->context->arena, a->ops, op);
            continue;
        }
        if (op_attr(op, "min") && op_attr(op, "max"))
            facts_set_range(facts_of(a, op->operands[0]), (Range){op_float(op, "min"), op_float(op, "max")});
        value_replace_uses(a->context, op->results[0], op->operands[0]);
        op_erase(a->context, op);
    }
}

static void fix_parameters(Annotator *a, const Value *real, const Quantized *given)
{
    const Quantization *own = &given->parameters;
    Facts *facts = facts_of(a, real);
    facts->has_range = false;
    if (given->integers->type->element != ELEMENT_I8 || own->axis >= 0)
        return;
    facts->fixed = arena_copy(a->context->arena, own, sizeof *own);
    facts_set_range(facts, (Range){(double)(INT8_MIN - own->zero_points[0]) * own->scales[0],
                                   (double)(INT8_MAX - own->zero_points[0]) * own->scales[0]});
}

static Value *before_views(Value *value)
{
    while (value->producer && is_view(value->producer) &&
           nn_sole_reader(value->producer->operands[0]) == value->producer)
        value = value->producer->operands[0];
    return value;
}

static bool is_masked(const Facts *facts)
{
    return !facts->fixed && facts->range.lowest <= MASKED_LOGIT &&
           facts->range.lowest <= -8 * fabs(facts->range.highest);
}

static bool only_masks(const Value *mask)
{
    FOR_EACH_USE(use, mask) {
        const Op *reader = nn_is(use->user, NN_ADD) ? nn_sole_reader(use->user->results[0]) : NULL;
        while (reader && is_view(reader))
            reader = nn_sole_reader(reader->results[0]);
        if (!nn_is(reader, NN_SOFTMAX))
            return false;
    }
    return true;
}

/* A mask adds or selects a number that stands for minus infinity. One that lies far enough below the scores
 * does as well, so the ranges end there. Where that cannot be done, the softmax stays float. */
static void clip_masked_logits(Annotator *a, const Op *softmax)
{
    enum { NEGLIGIBLE = 5, USUAL_LENGTH = 512 }; /* all masked entries together weigh exp(-NEGLIGIBLE) */
    Value *logits = softmax->operands[0];
    if (!is_masked(facts_of(a, logits)))
        return;
    facts_of(a, logits)->has_range = false;
    const Op *masking = nn_is(softmax, NN_SOFTMAX) && nn_sole_reader(logits) == softmax
                            ? before_views(logits)->producer
                            : NULL;
    if (!nn_is(masking, NN_ADD) && !nn_is(masking, NN_SELECT))
        return;
    Value *const *pair = masking->operands + masking->operand_count - 2;
    bool adds = nn_is(masking, NN_ADD);
    int side = adds ? facts_of(a, pair[1])->is_mask || is_masked(facts_of(a, pair[1]))
                    : value_constant(pair[1]) != NULL;
    Facts *mask = facts_of(a, pair[side]);
    const Facts *scores = facts_of(a, pair[!side]);
    bool can_clip = adds ? mask->is_mask || (is_masked(mask) && only_masks(pair[side]))
                         : value_constant(pair[side]) != NULL;
    if (!can_clip || !scores->has_range || is_masked(scores))
        return;
    int64_t length = type_dim(logits->type, op_int(softmax, "axis"));
    double margin = NEGLIGIBLE + log(length > 0 ? (double)length : USUAL_LENGTH) -
                    (adds ? fmin(mask->range.highest, 0) : 0);
    if (adds) {
        /* With a zero point below 0, LiteRT's QUANTIZE would wrap a huge negative number around. */
        double lowest = fmin(scores->range.lowest - scores->range.highest - margin, -2 * mask->range.highest);
        facts_set_range(
            mask, (Range){mask->is_mask ? fmin(lowest, mask->range.lowest) : lowest, mask->range.highest});
        mask->is_mask = true;
    }
    Range clipped = {scores->range.lowest - margin, facts_of(a, logits)->range.highest};
    for (; logits != masking->results[0]; logits = logits->producer->operands[0])
        facts_set_range(facts_of(a, logits), clipped);
    facts_set_range(facts_of(a, logits), clipped);
}

static void learn_forwards(Annotator *a, const Op *op)
{
    bool is_data = op->region_count || nn_is(op, NN_LOAD);
    for (int i = 0; i < op->operand_count && !nn_is(op, NN_SHAPE); i++)
        is_data |= !op->operands[i]->producer || facts_of(a, op->operands[i])->is_data;
    for (int i = 0; i < op->result_count; i++)
        facts_of(a, op->results[i])->is_data = is_data;
    Quantized given;
    if (nn_is(op, NN_CONSTANT) && is_f32(op->results[0]) && type_count(op->results[0]->type) > 0 &&
        !all_users(op->results[0], is_layer)) {
        Extremes extremes = extremes_of(a->context, op->results[0]);
        facts_set_range(facts_of(a, op->results[0]), (Range){extremes.lowest, extremes.highest});
    } else if (nn_is(op, NN_DEQUANTIZE) && nn_match_conversion(a->context, op, &given)) {
        fix_parameters(a, op->results[0], &given);
        facts_of(a, op->results[0])->is_integer = true;
    } else if (nn_is(op, NN_QUANTIZE) && !nn_producer(op->operands[0], NN_DEQUANTIZE) &&
               nn_match_quantized(a->context, op->operands[0], &given)) {
        fix_parameters(a, op->operands[0], &given);
    } else if (nn_is(op, NN_SOFTMAX) || nn_is(op, NN_LOG_SOFTMAX)) {
        clip_masked_logits(a, op);
    }
}

static bool is_order_test(const Op *op)
{
    return nn_is(op, NN_GREATER) || nn_is(op, NN_GREATER_EQUAL) || nn_is(op, NN_LESS) ||
           nn_is(op, NN_LESS_EQUAL);
}

bool needs_exact_operands(Annotator *a, const Op *op)
{
    /* A ratio that decides something, as the overlap of boxes does, counts as much between small numbers. */
    if (nn_is(op, NN_DIV) && !a->is_integer_only && is_order_test(nn_sole_reader(op->results[0])))
        return true;
    for (int i = 0; passes_rounding_on(op) && i < op->result_count; i++)
        if (facts_of(a, op->results[i])->is_exact)
            return true;
    return tells_neighbours_apart(op);
}

static void learn_backwards(Annotator *a, const Op *op)
{
    bool is_exact = needs_exact_operands(a, op);
    for (int i = 0; i < op->operand_count; i++) {
        Facts *operand = facts_of(a, op->operands[i]);
        operand->is_exact |=
            (is_exact || (nn_is(op, NN_RESIZE) && i > 0)) && is_f32(op->operands[i]) && !operand->fixed;
        /* Where the model has parameters after an activation, they serve before it too. */
        const Facts *result =
            scale_rule(op) == PICKS && op->result_count == 1 ? facts_of(a, op->results[0]) : NULL;
        if (result && result->has_range && !operand->has_range && is_f32(op->operands[i]) &&
            !nn_is(op, NN_GATHER) && !nn_is(op, NN_GATHER_ND) && nn_sole_reader(op->operands[i]) == op)
            facts_set_range(operand, result->range);
    }
}

static bool spans_ratio(const Facts *facts, double ratio)
{
    return facts->has_range && !facts->fixed && facts->range.lowest > 0 &&
           facts->range.highest > ratio * facts->range.lowest;
}

/* A norm or a total that is far smaller in some places than in others would round to 0 there, and the
 * quotient be infinite. So it stays float, back to the squares or other terms that it is made of. */
static void protect_divisors(Annotator *a, const Op *op)
{
    enum { TERM = 1, GATHERS };
    static const uint8_t roles[NN_OP_COUNT + 1] = {
        [NN_MUL] = TERM,           [NN_SQUARED_DIFFERENCE] = TERM,
        [NN_ABS] = TERM,           [NN_EXP] = TERM,
        [NN_ADD] = GATHERS,        [NN_MAX] = GATHERS,
        [NN_CLAMP] = GATHERS,      [NN_SQRT] = GATHERS,
        [NN_REDUCE_SUM] = GATHERS, [NN_REDUCE_MEAN] = GATHERS,
    };
    if (a->is_integer_only || op->result_count != 1)
        return;
    Facts *result = facts_of(a, op->results[0]);
    if (nn_is(op, NN_DIV) || nn_is(op, NN_RSQRT) || (nn_is(op, NN_LOG) && op_stays_float(op))) {
        Facts *divisor = facts_of(a, op->operands[op->operand_count - 1]);
        bool has_kernel = nn_is(op, NN_RSQRT) && !op_stays_float(op);
        divisor->is_divisor |= spans_ratio(divisor, has_kernel ? RSQRT_RATIO : VANISHING_RATIO);
        result->is_unrounded |= has_kernel && divisor->is_divisor && !result->fixed;
    }
    int role = is_view(op) ? GATHERS : roles[nn_code(op)];
    if (!result->is_divisor || !role || result->fixed)
        return;
    result->is_unrounded = true;
    for (int i = 0; role == GATHERS && i < op->operand_count; i++) {
        Facts *operand = facts_of(a, op->operands[i]);
        operand->is_divisor |= operand->has_range && operand->range.lowest >= 0;
    }
}

void survey_function(Annotator *a, Op *function)
{
    take_ranges(a, function);
    for (size_t i = 0; i < a->ops.count; i++)
        learn_forwards(a, a->ops.items[i]);
    for (size_t i = a->ops.count; i-- > 0;) {
        protect_divisors(a, a->ops.items[i]);
        learn_backwards(a, a->ops.items[i]);
    }
}
