/* nn.quantize and nn.dequantize. TFLite has their parameters in the integers' type, so a CAST that changes no
 * element stands between them and plain integers; tfl-fuse-quantization does away with most. */
#include "compiler/nn/quantized.h"
#include "compiler/tflite/from_nn/emit.h"

static const Type *quantized_type(Context *context, const Quantized *quantized)
{
    const Type *plain = quantized->integers->type;
    return type_quantized(context, plain->element, plain->shape, &quantized->parameters);
}

static bool lower_quantize(Builder *b, Op *op, Value **results)
{
    Quantized result;
    if (!nn_match_conversion(b->context, op, &result))
        return false;
    Value *integers = emit(b, TFL_QUANTIZE, VALUES(op->operands[QUANTIZE_INPUT]), NO_ATTRS,
                           quantized_type(b->context, &result));
    results[0] = emit_relabel(b, integers, op->results[0]->type);
    return true;
}

/* Whether the user has a kernel for float input and such weights. */
static bool takes_integer_weights(const Use *use, const Quantization *weights)
{
    const Op *user = use->user;
    if (use->index != CONV_FILTER || tfl_code(user->operands[CONV_INPUT]->producer) == TFL_DEQUANTIZE ||
        nn_producer(user->operands[CONV_INPUT], NN_DEQUANTIZE))
        return false;
    return nn_is(user, NN_DENSE) || (nn_is(user, NN_CONV) && value_rank(user->operands[CONV_FILTER]) == 4 &&
                                     (weights->axis == 0 || op_int(user, "groups") == 1));
}

static bool can_stay_integers(const Quantized *weights)
{
    const Quantization *parameters = &weights->parameters;
    bool can = op_bool(weights->op, "dynamic_range") && value_constant(weights->integers) &&
               weights->integers->type->element == ELEMENT_I8 && parameters->axis <= 0 &&
               ints_all((Ints){parameters->zero_points, (int)parameters->count}, 0);
    FOR_EACH_USE(use, weights->op->results[0])
        can = can && takes_integer_weights(use, parameters);
    return can;
}

static bool lower_dequantize(Builder *b, Op *op, Value **results)
{
    Quantized source;
    if (!nn_match_conversion(b->context, op, &source))
        return false;
    results[0] = emit_relabel(b, source.integers, quantized_type(b->context, &source));
    return can_stay_integers(&source) ||
           emit_as(b, op, TFL_DEQUANTIZE, VALUES(results[0]), NO_ATTRS, results);
}

static bool has_other_parameters(Context *context, const Op *op)
{
    Quantized quantized;
    if (!nn_match_conversion(context, op, &quantized))
        return true;
    Element storage = quantized.integers->type->element;
    if (quantized.parameters.axis >= 0)
        return !element_in(storage, I8 | U8) || !nn_known_constant(context, quantized.integers);
    return !element_in(storage, quantized.parameters.zero_points[0] ? I8 | U8 : I8 | U8 | I16);
}

static const Limit parameters = {"no tensor of TFLite can have its type, scale and zero point",
                                 has_other_parameters, NULL};

const Kernel quantization_kernels[NN_OP_COUNT] = {
    [NN_QUANTIZE] = {lower_quantize, .elements = F32, .indices = OPERAND(QUANTIZE_ZERO_POINT),
                     .limits = {&parameters}},
    [NN_DEQUANTIZE] = {lower_dequantize, .elements = F32,
                       .indices = OPERAND(QUANTIZE_INPUT) | OPERAND(QUANTIZE_ZERO_POINT),
                       .limits = {&parameters}},
};
