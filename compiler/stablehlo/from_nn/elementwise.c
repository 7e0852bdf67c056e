/* StableHLO does not broadcast, and leaves open some results that nn defines. */
#include "compiler/stablehlo/from_nn/emit.h"

static Value *full_operand(Builder *b, const Op *op, int index)
{
    return hlo_emit_broadcast(b, op->operands[index], op->results[0]->type->shape);
}

Value *emit_elementwise(Builder *b, Op *op, int code)
{
    Value **operands = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = full_operand(b, op, i);
    return hlo_emit(b, (HloOp)code, (Values){operands, op->operand_count}, NO_ATTRS, op->results[0]->type);
}

/* abs and sign take no unsigned integers. */
Value *emit_magnitude(Builder *b, Op *op, int code)
{
    Value *x = op->operands[0];
    if (type_is_float(x->type) || element_info[x->type->element].is_signed)
        return emit_elementwise(b, op, code);
    return code == HLO_ABS ? x : hlo_emit_binary(b, HLO_MINIMUM, x, hlo_emit_filled(b, x->type, 1));
}

Value *emit_comparison(Builder *b, Op *op, int code)
{
    static const char *const directions[NN_OP_COUNT] = {
        [NN_EQUAL] = "EQ",      [NN_NOT_EQUAL] = "NE", [NN_LESS] = "LT",
        [NN_LESS_EQUAL] = "LE", [NN_GREATER] = "GT",   [NN_GREATER_EQUAL] = "GE"};
    Value *left = full_operand(b, op, 0);
    return hlo_emit_compare(b, directions[code], left, full_operand(b, op, 1));
}

static bool is_known_within(Context *context, Value *x, double lowest, double highest)
{
    double number;
    return nn_known_uniform(context, x, &number) && number >= lowest && number <= highest;
}

Value *emit_shift(Builder *b, Op *op, int code)
{
    const ElementInfo *info = &element_info[op->results[0]->type->element];
    double most = (double)info->size * 8 - 1;
    Value *x = full_operand(b, op, 0), *amount = full_operand(b, op, 1);
    if (!is_known_within(b->context, op->operands[1], 0, most)) {
        Value *lowest = hlo_emit_scalar_like(b, x, 0);
        amount = hlo_emit(b, HLO_CLAMP, VALUES(lowest, amount, hlo_emit_scalar_like(b, x, most)), NO_ATTRS,
                          x->type);
    }
    bool keeps_sign = code == HLO_SHIFT_RIGHT_LOGICAL && info->is_signed;
    return hlo_emit_binary(b, keeps_sign ? HLO_SHIFT_RIGHT_ARITHMETIC : (HloOp)code, x, amount);
}

/* XLA reads six bits of an integer exponent, and no sign. Of the bases that do not overflow beyond that, -1,
 * 0 and 1, any exponent but 0 is as good as 1 or 2. */
Value *emit_power(Builder *b, Op *op, int code)
{
    const Type *type = op->results[0]->type;
    if (type_is_float(type) || is_known_within(b->context, op->operands[1], 0, 63))
        return emit_elementwise(b, op, code);
    Value *base = full_operand(b, op, 0), *exponent = full_operand(b, op, 1);
    Value *one = hlo_emit_filled(b, type, 1);
    Value *is_small = hlo_emit_compare(b, "LE", base, one);
    if (element_info[type->element].is_signed)
        is_small = hlo_emit_binary(b, HLO_AND, is_small,
                                   hlo_emit_compare(b, "GE", base, hlo_emit_filled(b, type, -1)));
    Value *counts = hlo_emit_compare(b, "NE", exponent, hlo_emit_filled(b, type, 0));
    Value *parity = hlo_emit_binary(b, HLO_AND, exponent, one);
    Value *reduced = hlo_emit_binary(b, HLO_SUBTRACT, hlo_emit_filled(b, type, 2), parity);
    exponent = hlo_emit_select(b, hlo_emit_binary(b, HLO_AND, is_small, counts), reduced, exponent);
    return hlo_emit_binary(b, HLO_POWER, base, exponent);
}

static Value *saturate(Builder *b, Value *x, Value *converted, bool is_highest)
{
    const ElementInfo *info = &element_info[converted->type->element];
    const Type *scalar = type_with_shape(b->context, converted->type, SCALAR_SHAPE);
    int64_t bits = is_highest ? (int64_t)info->highest : info->lowest;
    Value *bound = hlo_emit_filled(b, x->type, is_highest ? (double)info->highest : (double)info->lowest);
    Value *is_beyond = hlo_emit_compare(b, is_highest ? "GE" : "LE", x, bound);
    Value *extreme = hlo_emit_constant(b, constant_integers(b->context, scalar, &bits));
    return hlo_emit_select(b, is_beyond, hlo_emit_broadcast(b, extreme, x->type->shape), converted);
}

Value *emit_conversion(Builder *b, Op *op, int code)
{
    Value *x = op->operands[0], *converted = emit_elementwise(b, op, code);
    if (!type_is_float(x->type) || !type_is_integer(converted->type))
        return converted;
    converted = saturate(b, x, saturate(b, x, converted, false), true);
    Value *is_nan = hlo_emit_compare(b, "NE", x, x);
    return hlo_emit_select(b, is_nan, hlo_emit_filled(b, converted->type, 0), converted);
}
