/* propagate-quantization: changes the annotated types until the rules of the integer kernels hold. Where two
 * neighbours still need different ones, group-quantized-ops later puts a requantize between them. */
#include <math.h>

#include "compiler/passes/layers.h"
#include "compiler/passes/quantize/annotation.h"
#include "compiler/passes/quantize/quantize.h"

/* The bounds on a step of an operand, or of a layer's sums, in steps of the result. */
#define GREATEST_RATIO 120.0
#define GREATEST_REQUANTIZE_RATIO 0x1p13
#define LEAST_SUM_RATIO 0x1p-26
#define GREATEST_BIAS 0x1p30

static const Quantization *parameters_of(const Op *annotation)
{
    return annotated_type(annotation)->quantization;
}

static bool is_free(const Op *annotation)
{
    return annotation && !op_bool(annotation, "fixed") && !value_constant(annotation->operands[0]);
}

static void set_type(Context *context, Op *annotation, const Type *type)
{
    if (annotated_type(annotation) != type)
        op_set_attr(context, annotation, "type", attr_type(context, type));
}

static void set_steps(Context *context, Op *annotation, double scale, int64_t zero_point)
{
    set_type(context, annotation, type_with_steps(context, annotation->operands[0], scale, zero_point));
}

static void copy_steps(Context *context, Op *to, const Op *from)
{
    set_steps(context, to, parameters_of(from)->scales[0], parameters_of(from)->zero_points[0]);
}

/* The annotation on the first operand that has one, if the op's result has one too. */
static Op *integer_input(const Op *op)
{
    if (scale_rule(op) == NO_KERNEL || !annotation_after(op->results[0]) || op_stays_float(op))
        return NULL;
    for (int i = 0; i < op->operand_count; i++)
        if (annotation_of(op->operands[i]))
            return annotation_of(op->operands[i]);
    return NULL;
}

/* What only an op that picks elements reads need cover no more than that op's result. */
static void share_backwards(Context *context, const Op *op)
{
    if (scale_rule(op) != PICKS || op->result_count != 1 || !integer_input(op))
        return;
    for (int i = 0; i < op->operand_count; i++) {
        Op *input = annotation_of(op->operands[i]);
        if (is_free(input) && nn_sole_reader(op->operands[i]) == op &&
            nn_sole_reader(input->operands[0]) == input)
            copy_steps(context, input, annotation_after(op->results[0]));
    }
}

static double greatest_scale(const Quantization *parameters)
{
    double greatest = 0;
    for (size_t i = 0; i < parameters->count; i++)
        greatest = fmax(greatest, parameters->scales[i]);
    return greatest;
}

/* The greatest step that the kernel has to bring to the result's scale. */
static double operand_step(const Op *op)
{
    bool multiplies = scale_rule(op) == MULTIPLIES || scale_rule(op) == LAYER;
    double step = multiplies;
    for (int i = 0; i < op->operand_count; i++) {
        const Op *input = annotation_of(op->operands[i]);
        if (!input && multiplies && i < 2)
            return 0;
        if (input)
            step = multiplies ? step * greatest_scale(parameters_of(input))
                              : fmax(step, greatest_scale(parameters_of(input)));
    }
    return step;
}

/* The scale of a channel whose weights are all but zero is raised, until its bias fits. */
static void make_room_for_bias(Context *context, const Op *layer, const Op *result)
{
    Op *input = annotation_of(layer->operands[CONV_INPUT]),
       *weights = annotation_of(layer->operands[CONV_FILTER]);
    const Constant *bias = nn_known_constant(context, layer->operands[CONV_BIAS]);
    if (!input || !weights || !bias || parameters_of(weights)->count != (size_t)type_count(bias->type))
        return;
    Quantization raised = *parameters_of(weights);
    double *scales = arena_copy(context->arena, raised.scales, raised.count * sizeof *scales);
    OpenConstant open = constant_open(context, bias);
    for (size_t i = 0; i < raised.count; i++) {
        double least_sum_step = fmax(fabs(tensor_get_float(&open.tensor, (int64_t)i)) / GREATEST_BIAS,
                                     parameters_of(result)->scales[0] * LEAST_SUM_RATIO);
        float least = (float)(least_sum_step / parameters_of(input)->scales[0]);
        scales[i] = isfinite(least) ? fmax(scales[i], least) : scales[i];
    }
    constant_close(context, &open);
    raised.scales = scales;
    set_type(context, weights, type_quantized(context, ELEMENT_I8, annotated_type(weights)->shape, &raised));
}

static void widen_result(Context *context, const Op *op, Op *result)
{
    double least = operand_step(op) / (scale_rule(op) == PICKS ? GREATEST_REQUANTIZE_RATIO : GREATEST_RATIO);
    if (is_free(result) && parameters_of(result)->scales[0] < least && isnormal((float)least))
        set_steps(context, result, least, parameters_of(result)->zero_points[0]);
}

static void apply_rule(Context *context, const Op *op)
{
    const Op *input = integer_input(op);
    ScaleRule rule = input ? scale_rule(op) : NO_KERNEL;
    for (int i = 0; i < op->result_count && rule != NO_KERNEL; i++) {
        Op *result = annotation_after(op->results[i]);
        if (!result)
            continue;
        if (rule == LAYER) {
            widen_result(context, op, result);
            make_room_for_bias(context, op, result);
        }
        if (!is_free(result) || rule == FREE)
            continue;
        if (rule == FIXED_RANGE)
            set_type(context, result, type_for_range(context, op->results[i], fixed_range(op)));
        else if (rule == BLENDS || (rule == PICKS && picks_from_one(context, op)))
            copy_steps(context, result, input);
        else
            widen_result(context, op, result);
    }
}

static void run(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    VECTOR(const Op *) ops = {0};
    FOR_EACH_NESTED_OP(op, function)
        PUSH(context->arena, ops, op);
    for (size_t i = ops.count; i-- > 0;)
        share_backwards(context, ops.items[i]);
    for (size_t i = 0; i < ops.count && keep_going(context); i++)
        apply_rule(context, ops.items[i]);
}

const Pass propagate_quantization_pass = {
    .name = "propagate-quantization",
    .summary =
        "Make the annotated types obey the integer kernels: shared scales, fixed ranges, biases that fit",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
