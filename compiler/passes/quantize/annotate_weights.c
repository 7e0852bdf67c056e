/* annotate-weights: the modes that need no calibration, as they make only constants smaller. */
#include "compiler/passes/layers.h"
#include "compiler/passes/quantize/annotation.h"
#include "compiler/passes/quantize/quantize.h"

enum { MODE, KEEP_FLOAT };

/* Below these sizes, the scales or the extra operator outweigh the saving. A bias reaches every element of
 * its channel and is a small part of its layer, so it is the last to be rounded. */
enum { FEWEST_INT8_WEIGHTS = 1024, FEWEST_HALVES = 64, FEWEST_HALVED_BIASES = 96, BIAS_SHARE = 64 };

#define GREATEST_HALF 65504.0
#define SMALLEST_NORMAL_HALF 0x1p-14

typedef const Type *(*Choice)(Context *context, const Op *user, int operand);

static const Type *choose_int8(Context *context, const Op *user, int operand)
{
    Value *value = user->operands[operand];
    if (type_count(value->type) < FEWEST_INT8_WEIGHTS)
        return NULL;
    if (is_layer(user) && operand == CONV_FILTER)
        return type_for_weights(context, value_constant(value), true);
    bool is_table = (nn_is(user, NN_GATHER) || nn_is(user, NN_GATHER_ND)) && operand == 0;
    const Type *symmetric =
        is_table || nn_is(user, NN_MATMUL) ? type_for_weights(context, value_constant(value), false) : NULL;
    if (!symmetric || !is_table)
        return symmetric;
    Extremes extremes = extremes_of(context, value);
    return type_for_range(context, value, (Range){extremes.lowest, extremes.highest});
}

static const Type *choose_float16(Context *context, const Op *user, int operand)
{
    Value *value = user->operands[operand];
    int64_t count = type_count(value->type);
    if (count < FEWEST_HALVES || nn_is(user, NN_QUANTIZE) || nn_is(user, NN_DEQUANTIZE))
        return NULL;
    if (is_layer(user) && operand == CONV_BIAS &&
        (count < FEWEST_HALVED_BIASES || type_count(user->operands[CONV_FILTER]->type) / count >= BIAS_SHARE))
        return NULL;
    /* A divisor that float16 takes for 0 would give infinity. */
    if (nn_is(user, NN_DIV) && operand == 1 &&
        extremes_of(context, value).least_magnitude < SMALLEST_NORMAL_HALF)
        return NULL;
    const Type *whole = type_for_weights(context, value_constant(value), false);
    double greatest = whole ? whole->quantization->scales[0] * INT8_MAX : 0;
    return greatest >= SMALLEST_NORMAL_HALF && greatest <= GREATEST_HALF
               ? type_with_element(context, value->type, ELEMENT_F16)
               : NULL;
}

/* The set of those whose operands must not be rounded. */
static Map find_exact_ops(Context *context, Op *module)
{
    VECTOR(Op *) ops = {0};
    FOR_EACH_NESTED_OP(op, module)
        PUSH(context->arena, ops, op);
    Map exact = {0};
    while (ops.count) {
        Op *op = ops.items[--ops.count];
        if (!tells_neighbours_apart(op) && !map_get_pointer(&exact, op))
            continue;
        *map_slot_pointer(context->arena, &exact, op) = op;
        for (int i = 0; i < op->operand_count; i++) {
            Op *producer = op->operands[i]->producer;
            if (producer && op->operands[i]->type->element == ELEMENT_F32 && passes_rounding_on(producer))
                *map_slot_pointer(context->arena, &exact, producer) = producer;
        }
    }
    return exact;
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    bool is_dynamic = !*pass->texts[MODE] || string_equal(pass->texts[MODE], "dynamic");
    if (!is_dynamic && !string_equal(pass->texts[MODE], "fp16"))
        report_error(context->diagnostics, NULL,
                     "annotate-weights: the mode must be dynamic or fp16, not '%s'", pass->texts[MODE]);
    mark_kept_float(context, module, pass->texts[KEEP_FLOAT]);
    Choice choose = is_dynamic ? choose_int8 : choose_float16;
    size_t chosen = 0;
    Map exact = find_exact_ops(context, module);
    FOR_EACH_NESTED_OP(op, module) {
        if (nn_is(op, NN_ANNOTATE) || map_get_pointer(&exact, op))
            continue;
        for (int i = 0; i < op->operand_count && keep_going(context); i++) {
            Value *operand = op->operands[i];
            const Type *type =
                value_constant(operand) && operand->type->element == ELEMENT_F32 && !op_stays_float(op)
                    ? choose(context, op, i)
                    : NULL;
            if (!type)
                continue;
            Builder b = builder_before(context, op);
            b.source = value_source(operand);
            Attrs attributes =
                ATTRS({"type", attr_type(context, type)},
                      {"dynamic_range", is_dynamic && is_layer(op) ? attr_bool(context, true) : NULL});
            op_set_operand(context, op, i, nn_op(&b, NN_ANNOTATE, VALUES(operand), attributes));
            chosen++;
        }
    }
    if (!chosen && !failed(context))
        report_remark(context->diagnostics, NULL,
                      "nothing is quantized, as the model has no float32 weights of %d elements or more",
                      is_dynamic ? FEWEST_INT8_WEIGHTS : FEWEST_HALVES);
}

const Pass annotate_weights_pass = {
    .name = "annotate-weights",
    .summary = "Choose int8 or float16 for the large constants, and leave the arithmetic float",
    .anchor = ANCHOR_MODULE,
    .options =
        (const PassOption[]){
            [MODE] = {.name = "mode", .summary = "dynamic (the default) or fp16", .is_text = true},
            [KEEP_FLOAT] = {.name = "keep-float",
                            .summary = "the nodes to leave out, one a line",
                            .is_text = true},
            {0}},
    .run = run,
};
