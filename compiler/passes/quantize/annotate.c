/* annotate-quantization: decides which ops compute in int8, and gives a type to each value that they read or
 * make, by its own range alone. */
#include "compiler/passes/layers.h"
#include "compiler/passes/quantize/quantize.h"
#include "compiler/passes/quantize/survey.h"

#define SIGMOID_STEP (1.0 / 256)

enum { KEEP_FLOAT, INTEGER_PORTS, INTEGER_ONLY, L2_KERNEL };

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
            facts_set_range(result, fixed_range(op));
        else if (!result->has_range && (rule == BLENDS || (rule == PICKS && picks_from_one(a->context, op))))
            facts_set_range(result, first->range);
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
    survey_function(&a, function);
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
