/* annotate-quantization: decides which ops compute in int8, and gives a type to each value that they read or
 * make, by its own range alone. */
#include <math.h>

#include "compiler/passes/layers.h"
#include "compiler/passes/quantize/annotation.h"
#include "compiler/passes/quantize/quantize.h"

/* Beyond these, a number stands for infinity, as in a mask, and 256 steps would keep nothing else. */
#define GREATEST_MAGNITUDE 1e9
#define MASKED_LOGIT (-5e3)

#define SIGMOID_STEP (1.0 / 256)

/* Of a range's greatest value to its least. From the first on, the least rounds to 0. From the second on, the
 * rsqrt of the greatest has four steps or fewer. */
#define VANISHING_RATIO 510.0
#define RSQRT_RATIO 4096.0

enum { KEEP_FLOAT, INTEGER_PORTS, INTEGER_ONLY, L2_KERNEL };

typedef struct {
    Range range;
    bool has_range;
    const Quantization *fixed; /* the parameters that the model gives it */
    bool is_data;              /* it depends on more than constants and sizes */
    bool is_exact;             /* it becomes an index or the like, which rounding would change */
    bool is_integer;           /* an integer op made it */
    bool is_mask;              /* its range is cut short, as it only masks */
    bool is_divisor;           /* it is, or goes into, a divisor that rounding would make 0 */
    bool is_unrounded;         /* no integer op may make or read it */
    Value *annotated;
} Facts;

typedef struct {
    Context *context;
    Map facts, weight_types;
    VECTOR(Op *) ops;
    bool may_end_in_float, is_integer_only;
} Annotator;

static Facts *facts_of(Annotator *a, const Value *value)
{
    void **slot = map_slot_pointer(a->context->arena, &a->facts, value);
    return *slot = *slot ? *slot : NEW(a->context->arena, Facts);
}

static bool is_f32(const Value *value)
{
    return value->type->element == ELEMENT_F32;
}

static void set_range(Facts *facts, Range range)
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
            set_range(facts_of(a, op->operands[0]), (Range){op_float(op, "min"), op_float(op, "max")});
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
    set_range(facts, (Range){(double)(INT8_MIN - own->zero_points[0]) * own->scales[0],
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
        set_range(mask,
                  (Range){mask->is_mask ? fmin(lowest, mask->range.lowest) : lowest, mask->range.highest});
        mask->is_mask = true;
    }
    Range clipped = {scores->range.lowest - margin, facts_of(a, logits)->range.highest};
    for (; logits != masking->results[0]; logits = logits->producer->operands[0])
        set_range(facts_of(a, logits), clipped);
    set_range(facts_of(a, logits), clipped);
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
        set_range(facts_of(a, op->results[0]), (Range){extremes.lowest, extremes.highest});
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

static bool needs_exact_operands(Annotator *a, const Op *op)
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
            set_range(operand, result->range);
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

static bool is_table(const Op *op, int operand)
{
    return (nn_is(op, NN_GATHER) || nn_is(op, NN_GATHER_ND)) && operand == 0 &&
           value_constant(op->operands[0]);
}

/* Whether the operand is to be annotated. A constant that is merely picked is rounded like the result. */
static bool needs_type(const Op *op, int operand)
{
    ScaleRule rule = scale_rule(op);
    if (!is_f32(op->operands[operand]) || ((rule == LAYER || rule == BLENDS) && operand > 0))
        return false;
    return rule != PICKS || !value_constant(op->operands[operand]) || is_table(op, operand);
}

/* The constant that a layer's float weights are, or that its quantized ones stand for if no kernel takes them
 * as they are. */
static const Constant *weights_to_quantize(Context *context, const Value *weights)
{
    Quantized given;
    if (!nn_match_dequantized(context, weights, &given))
        return value_constant(weights);
    Ints zero_points = {given.parameters.zero_points, (int)given.parameters.count};
    const Constant *inputs[3];
    for (int i = 0; i < 3; i++)
        inputs[i] = nn_known_constant(context, given.op->operands[i]);
    if (!inputs[0] || !type_is_static(weights->type) ||
        (ints_all(zero_points, 0) && given.parameters.axis <= 0 && !holds_lowest_int8(context, inputs[0])))
        return NULL;
    return constant_recipe(context, given.op, inputs, &weights->type, 0);
}

static const Type *type_of_weights(Annotator *a, const Constant *weights)
{
    void **slot = map_slot_pointer(a->context->arena, &a->weight_types, weights);
    if (!*slot && type_count(weights->type) > 0)
        *slot = (void *)type_for_weights(a->context, weights, true);
    return *slot;
}

static bool has_integer_weights(Annotator *a, const Op *layer)
{
    const Constant *weights = weights_to_quantize(a->context, layer->operands[CONV_FILTER]);
    return is_constant(a->context, layer->operands[CONV_BIAS]) &&
           (weights ? type_of_weights(a, weights) != NULL
                    : nn_is_dequantized_constant(a->context, layer->operands[CONV_FILTER]));
}

static bool is_only_returned(const Value *value)
{
    const Op *reader = nn_sole_reader(value);
    while (reader && (is_view(reader) || nn_is(reader, NN_TRANSPOSE)))
        reader = nn_sole_reader(reader->results[0]);
    return reader && reader->info == &return_info;
}

/* The fixed range would round the least scores to 0 while half its steps lie unused, as for a detector of
 * something rare. Before a float output it takes no more ops to dequantize one op sooner. */
static bool gives_faint_scores(Annotator *a, const Op *op)
{
    if (!a->may_end_in_float || !nn_is(op, NN_SIGMOID))
        return false;
    const Facts *result = facts_of(a, op->results[0]);
    return result->has_range && !result->fixed && result->range.lowest < SIGMOID_STEP / 2 &&
           result->range.highest < 0.5 && is_only_returned(op->results[0]);
}

static bool can_be_integer(Annotator *a, const Op *op)
{
    ScaleRule rule = scale_rule(op);
    if (rule == NO_KERNEL || op_stays_float(op) || needs_exact_operands(a, op) || gives_faint_scores(a, op))
        return false;
    const Facts *first = NULL;
    bool is_worthwhile = false;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        const Facts *facts = facts_of(a, operand);
        if (!needs_type(op, i))
            continue;
        if (!facts->has_range || facts->is_unrounded)
            return false;
        first = first ? first : facts;
        /* Merely moving floats is no reason to round them. */
        is_worthwhile |= !operand->producer || is_table(op, i) ||
                         (rule == PICKS ? facts->is_integer : facts->is_data || rule == LAYER);
    }
    for (int i = 0; is_worthwhile && i < op->result_count; i++) {
        Facts *result = facts_of(a, op->results[i]);
        if (!is_f32(op->results[i]) || result->fixed)
            continue;
        if (rule == FIXED_RANGE && !result->has_range)
            set_range(result, fixed_range(op));
        else if (!result->has_range && (rule == BLENDS || (rule == PICKS && picks_from_one(a->context, op))))
            set_range(result, first->range);
        if (!result->has_range || result->is_exact || result->is_unrounded)
            return false;
    }
    return is_worthwhile && (rule != LAYER || has_integer_weights(a, op));
}

static Value *annotated(Annotator *a, Value *value)
{
    Context *context = a->context;
    Facts *facts = facts_of(a, value);
    if (facts->annotated)
        return facts->annotated;
    const Type *type =
        facts->fixed ? type_with_steps(context, value, facts->fixed->scales[0], facts->fixed->zero_points[0])
                     : type_for_range(context, value, facts->range);
    facts->annotated = annotate_value(
        context, value,
        ATTRS({"type", attr_type(context, type)}, {"fixed", facts->fixed ? attr_bool(context, true) : NULL}));
    return facts->annotated;
}

static void annotate_weights(Annotator *a, Op *op, int operand, const Constant *weights, const Type *type)
{
    Builder b = builder_before(a->context, op);
    Value *given = op->operands[operand];
    b.source = value_source(given);
    if (!value_constant(given))
        report_remark(a->context->diagnostics, op->source,
                      "no int8 kernel takes these weights' own parameters, so they are quantized again");
    Value *constant = value_constant(given) ? given : nn_constant(&b, weights);
    op_set_operand(a->context, op, operand,
                   nn_op(&b, NN_ANNOTATE, VALUES(constant), ATTRS({"type", attr_type(a->context, type)})));
}

static void annotate_op(Annotator *a, Op *op)
{
    const Constant *weights =
        is_layer(op) ? weights_to_quantize(a->context, op->operands[CONV_FILTER]) : NULL;
    for (int i = 0; i < op->operand_count; i++) {
        const Constant *matrix = nn_is(op, NN_MATMUL) ? value_constant(op->operands[i]) : NULL;
        if (weights && i == CONV_FILTER)
            annotate_weights(a, op, i, weights, type_of_weights(a, weights));
        else if (matrix)
            annotate_weights(a, op, i, matrix, type_for_weights(a->context, matrix, false));
        else if (needs_type(op, i))
            op_set_operand(a->context, op, i, annotated(a, op->operands[i]));
    }
    for (int i = 0; i < op->result_count; i++)
        if (is_f32(op->results[i]))
            redirect_uses(a->context, annotated(a, op->results[i]));
}

static void annotate_ports(Annotator *a, Op *function, Side side)
{
    Context *context = a->context;
    Values ports = side == INPUTS ? block_arguments(op_body(function)) : function_results(function);
    for (int i = 0; i < ports.count && !failed(context); i++) {
        Value *port = ports.items[i];
        if (!is_f32(port) || annotation_of(port))
            continue;
        if (port->uses && !facts_of(a, port)->has_range)
            report_error(context->diagnostics, "--io-type",
                         "the %s '%s' has no finite range to take a scale from; give --calibration, or leave "
                         "the edges float",
                         side == INPUTS ? "input" : "output", function_port_name(context, function, side, i));
        else if (side == INPUTS)
            redirect_uses(context, annotated(a, port));
        else
            op_set_operand(context, op_body(function)->last, i, annotated(a, port));
    }
}

static void warn_of_silent_inputs(Annotator *a, const Op *function)
{
    for (int i = 0; i < op_body(function)->argument_count; i++) {
        const Facts *facts = facts_of(a, op_body(function)->arguments[i]);
        if (facts->annotated && facts->has_range && facts->range.lowest == 0 && facts->range.highest == 0)
            report_warning(
                a->context->diagnostics, "--calibration",
                "the input '%s' is 0 in every sample, so the model will take any value of it for 0",
                function_port_name(a->context, function, INPUTS, i));
    }
}

static void annotate_function(Context *context, Op *function, int64_t ports, bool is_integer_only)
{
    Annotator a = {.context = context,
                   .is_integer_only = is_integer_only,
                   .may_end_in_float =
                       symbol_is_public(function) && !(ports >> OUTPUTS & 1) && !is_integer_only};
    take_ranges(&a, function);
    for (size_t i = 0; i < a.ops.count; i++)
        learn_forwards(&a, a.ops.items[i]);
    for (size_t i = a.ops.count; i-- > 0;) {
        protect_divisors(&a, a.ops.items[i]);
        learn_backwards(&a, a.ops.items[i]);
    }
    VECTOR(Op *) chosen = {0};
    for (size_t i = 0; i < a.ops.count && keep_going(context); i++) {
        Op *op = a.ops.items[i];
        if (!can_be_integer(&a, op))
            continue;
        PUSH(context->arena, chosen, op);
        for (int k = 0; k < op->result_count; k++)
            facts_of(&a, op->results[k])->is_integer = true;
    }
    /* Users come first, so that each op still has the operands that the facts are about. */
    for (size_t i = chosen.count; i-- > 0 && !failed(context);)
        annotate_op(&a, chosen.items[i]);
    for (Side side = INPUTS; side <= OUTPUTS; side++)
        if (ports >> side & 1 && symbol_is_public(function))
            annotate_ports(&a, function, side);
    warn_of_silent_inputs(&a, function);
}

static void run(const PassContext *pass, Op *module)
{
    if (!mark_kept_float(pass->context, module, pass->texts[KEEP_FLOAT]))
        return;
    FOR_EACH_FUNCTION(function, module) {
        rewrite_by_range(pass->context, function, pass->options[L2_KERNEL]);
        annotate_function(pass->context, function, pass->options[INTEGER_PORTS], pass->options[INTEGER_ONLY]);
    }
}

const Pass annotate_quantization_pass = {
    .name = "annotate-quantization",
    .summary = "Choose the ops that compute in int8, and a type for each value around them",
    .anchor = ANCHOR_MODULE,
    .options =
        (const PassOption[]){
            [KEEP_FLOAT] = {.name = "keep-float",
                            .summary = "the nodes to leave out, one a line",
                            .is_text = true},
            [INTEGER_PORTS] = {.name = "ports",
                               .summary = "1 gives every float input a type too, 2 every output, 3 both",
                               .highest = 3},
            [INTEGER_ONLY] = {.name = "integer-only",
                              .summary = "1 also rounds what loses much by it, such as a small divisor",
                              .highest = 1},
            [L2_KERNEL] = {.name = "l2-kernel",
                           .summary = "1 says that the target has LiteRT's integer L2 normalisation",
                           .highest = 1},
            {0}},
    .run = run,
};
