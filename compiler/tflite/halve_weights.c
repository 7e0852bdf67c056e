/* tfl-halve-weights: in a module that asks for it, stores weights as float16 behind a DEQUANTIZE. */
#include "compiler/nn/quantized.h"
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/tflite.h"

static bool fits_float16(Context *context, const Constant *constant)
{
    Scalar scalar;
    Tensor half = scalar_tensor(&scalar, ELEMENT_F16);
    OpenConstant open = constant_open(context, constant);
    const float *numbers = open.tensor.data;
    bool fits = true;
    for (int64_t i = 0, count = type_count(constant->type); fits && i < count; i++) {
        tensor_set_float(&half, 0, numbers[i]);
        fits = tensor_get_float(&half, 0) == numbers[i];
    }
    constant_close(context, &open);
    return fits;
}

/* XNNPACK fails on a layer with int8 weights whose bias comes from a DEQUANTIZE. */
static bool goes_with_integers(const Value *bias)
{
    FOR_EACH_USE(use, bias)
        if (use->index > 1 && use->user->operands[1]->type->quantization)
            return true;
    return false;
}

static bool halve(Builder *b, Op *op)
{
    Value *weights = op->results[0];
    const Constant *constant = value_constant(weights);
    if (constant->type->element != ELEMENT_F32 || type_count(constant->type) <= SMALL_CONSTANT_ELEMENTS ||
        constant->is_elided || goes_with_integers(weights) || !fits_float16(b->context, constant))
        return false;
    /* The nn ops are left unused: they serve to fold. */
    const Constant *halves = nn_known_constant(b->context, nn_cast(b, nn_constant(b, constant), ELEMENT_F16));
    return halves &&
           rewrite_replace(
               b, op, emit(b, TFL_DEQUANTIZE, VALUES(emit_constant(b, halves)), NO_ATTRS, weights->type));
}

static void run(const PassContext *pass, Op *function)
{
    static const Pattern patterns[] = {{.name = "halve", .root = &tfl_constant_info, .apply = halve}};
    if (op_bool(op_module(function), HALF_WEIGHTS_ATTR))
        rewrite_until_stable(pass->context, function, (Patterns)PATTERNS(patterns));
}

const Pass tfl_halve_weights_pass = {
    .name = "tfl-halve-weights",
    .summary =
        "Store weights as float16, if the model has such weights or asks for them, and no value changes",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
