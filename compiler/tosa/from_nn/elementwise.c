/* Constants and elementwise ops. */
#include <math.h>

#include "compiler/tosa/from_nn/arithmetic.h"
#include "compiler/tosa/from_nn/emit.h"

static bool lower_constant(Builder *b, Op *op, Value **results)
{
    const Type *type = op->results[0]->type;
    if (!element_in(type->element, STORED))
        return op_error(b->context, op, "cannot be converted to TOSA, which has no constants of type %s",
                        type->text);
    return tosa_emit_as(b, op, TOSA_CONST, NO_VALUES, ATTRS({"values", op_attr(op, "value")}), results);
}

static bool emit_like(Builder *b, const Op *op, int code, Values operands, Attrs attributes, Value **results)
{
    results[0] = tosa_emit_elementwise(b, (TosaOp)code, operands, attributes, op->results[0]->type->element);
    return true;
}

static bool lower_plain(Builder *b, Op *op, Value **results)
{
    return emit_like(b, op, tosa_kernel_of(op)->builtin, op_operands(op), NO_ATTRS, results);
}

static bool lower_swapped(Builder *b, Op *op, Value **results)
{
    return emit_like(b, op, tosa_kernel_of(op)->builtin, VALUES(op->operands[1], op->operands[0]), NO_ATTRS,
                     results);
}

static bool lower_bits(Builder *b, Op *op, Value **results)
{
    static const TosaOp logical[NN_OP_COUNT + 1] = {[NN_NOT] = TOSA_LOGICAL_NOT,
                                                    [NN_AND] = TOSA_LOGICAL_AND,
                                                    [NN_OR] = TOSA_LOGICAL_OR,
                                                    [NN_XOR] = TOSA_LOGICAL_XOR};
    if (op->results[0]->type->element != ELEMENT_BOOL)
        return lower_plain(b, op, results);
    return emit_like(b, op, (int)logical[nn_code(op)], op_operands(op), NO_ATTRS, results);
}

/* TOSA's negation of integers saturates. */
static bool lower_neg(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    if (!type_is_float(x->type))
        return emit_like(b, op, TOSA_SUB, VALUES(nn_scalar_like(b, x, 0), x), NO_ATTRS, results);
    Value *zero = tosa_emit_zero_point(b, x->type->element, 0);
    return tosa_emit_as(b, op, TOSA_NEGATE, VALUES(x, zero, zero), NO_ATTRS, results);
}

static bool lower_div(Builder *b, Op *op, Value **results)
{
    if (type_is_float(op->results[0]->type))
        return tosa_emit_as(b, op, TOSA_RECIPROCAL, VALUES(op->operands[1]), NO_ATTRS, results);
    return lower_plain(b, op, results);
}

static bool lower_clamp(Builder *b, Op *op, Value **results)
{
    bool is_relu = nn_is(op, NN_RELU);
    double highest = is_relu ? INFINITY : op_float(op, "max"), lowest = is_relu ? 0 : op_float(op, "min");
    Attrs bounds = ATTRS({"min_val", attr_float(b->context, fmin(lowest, highest))},
                         {"max_val", attr_float(b->context, highest)});
    return tosa_emit_as(b, op, TOSA_CLAMP, op_operands(op), bounds, results);
}

static double longest_shift(const Op *op)
{
    return (double)(8 * element_info[op->results[0]->type->element].size - 1);
}

static Value *clamped_count(Builder *b, const Op *op, Value *count)
{
    double known;
    if (nn_known_uniform(b->context, count, &known) && known >= 0 && known <= longest_shift(op))
        return count;
    return nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, count, 0), longest_shift(op));
}

static bool lower_shift(Builder *b, Op *op, Value **results)
{
    Attrs attributes = ATTRS({"round", nn_is(op, NN_SHIFT_RIGHT) ? attr_bool(b->context, false) : NULL});
    Value *count = clamped_count(b, op, op->operands[1]);
    return emit_like(b, op, tosa_kernel_of(op)->builtin, VALUES(op->operands[0], count), attributes, results);
}

/* The count is clamped by the op's own width, not by that of the type that stands in. */
static Value *shift_wider(Builder *b, Op *op)
{
    Element own = op->results[0]->type->element, wide = own == ELEMENT_U32 ? ELEMENT_I64 : ELEMENT_I32;
    Value *count = clamped_count(b, op, nn_cast(b, op->operands[1], wide));
    return nn_cast(b, nn_binary(b, nn_code(op), nn_cast(b, op->operands[0], wide), count), own);
}

static Value *negate_equal(Builder *b, Op *op)
{
    return nn_unary(b, NN_NOT, nn_binary(b, NN_EQUAL, op->operands[0], op->operands[1]));
}

static bool is_no_reciprocal(Context *context, const Op *op)
{
    double dividend;
    return type_is_float(op->results[0]->type) &&
           !(op->operands[1]->type == op->results[0]->type &&
             nn_known_uniform(context, op->operands[0], &dividend) && dividend == 1);
}

/* With a fraction in the exponent, a negative base has no power in nn either. */
static bool may_have_negative_base(Context *context, const Op *op)
{
    double number;
    return !nn_producer(op->operands[0], NN_ABS) &&
           !(nn_known_uniform(context, op->operands[0], &number) && number >= 0) &&
           !(nn_known_uniform(context, op->operands[1], &number) && number != floor(number));
}

static bool has_nan_bound(Context *context, const Op *op)
{
    (void)context;
    return isnan(op_float(op, "min")) || isnan(op_float(op, "max"));
}

static const Limit float_division = {"TOSA divides only integers", is_no_reciprocal, divide_by_reciprocal};
static const Limit pow_base = {"its base may be negative", may_have_negative_base, pow_of_magnitude};
static const Limit clamp_bounds = {"a bound is NaN", has_nan_bound, NULL};

enum { BITS = BOOL | I8 | I16 | COMPUTED_INTEGERS, NARROW = I8 | I16 | U8 | U16 | U32 };

/* clang-format off */
const Kernel tosa_elementwise_kernels[NN_OP_COUNT] = {
    [NN_CONSTANT] = {lower_constant, .elements = ANY_ELEMENT},

    [NN_ABS]     = {lower_plain, TOSA_ABS, COMPUTED},
    [NN_NEG]     = {lower_neg, .elements = COMPUTED, .usage = USES_INTEGER_BITS},
    [NN_SIGN]    = {.emulated = COMPUTED, .emulate = sign_by_select},
    [NN_CEIL]    = {lower_plain, TOSA_CEIL, F32},
    [NN_FLOOR]   = {lower_plain, TOSA_FLOOR, F32},
    [NN_ROUND]   = {.emulated = F32, .emulate = round_by_floor},
    [NN_SQRT]    = {.emulated = F32, .emulate = sqrt_by_pow},
    [NN_RSQRT]   = {lower_plain, TOSA_RSQRT, F32},
    [NN_EXP]     = {lower_plain, TOSA_EXP, F32},
    [NN_LOG]     = {lower_plain, TOSA_LOG, F32},
    [NN_SIN]     = {lower_plain, TOSA_SIN, F32},
    [NN_COS]     = {lower_plain, TOSA_COS, F32},
    [NN_TANH]    = {lower_plain, TOSA_TANH, F32},
    [NN_ERF]     = {lower_plain, TOSA_ERF, F32},
    [NN_SIGMOID] = {lower_plain, TOSA_SIGMOID, F32},
    [NN_RELU]    = {lower_clamp, .elements = F32},
    [NN_CLAMP]   = {lower_clamp, .elements = F32, .limits = {&clamp_bounds}},

    [NN_ADD]       = {lower_plain, TOSA_ADD, COMPUTED, .usage = USES_INTEGER_BITS},
    [NN_SUB]       = {lower_plain, TOSA_SUB, COMPUTED, .usage = USES_INTEGER_BITS},
    [NN_MUL]       = {lower_plain, TOSA_MUL, COMPUTED, .usage = USES_INTEGER_BITS},
    [NN_DIV]       = {lower_div, TOSA_INTDIV, COMPUTED, .limits = {&float_division}},
    [NN_FLOOR_DIV] = {.emulated = COMPUTED, .emulate = floor_div_by_div},
    [NN_FLOOR_MOD] = {.emulated = COMPUTED, .emulate = floor_mod_by_div},
    [NN_POW]       = {lower_plain, TOSA_POW, F32, .emulated = COMPUTED_INTEGERS, .emulate = emulate_pow, .limits = {&pow_base}},
    [NN_MAX]       = {lower_plain, TOSA_MAXIMUM, COMPUTED},
    [NN_MIN]       = {lower_plain, TOSA_MINIMUM, COMPUTED},
    [NN_ATAN2]     = {.emulated = F32, .emulate = atan2_by_series},

    [NN_EQUAL]         = {lower_plain, TOSA_EQUAL, COMPUTED},
    [NN_NOT_EQUAL]     = {.emulated = ANY_ELEMENT, .emulate = negate_equal},
    [NN_GREATER]       = {lower_plain, TOSA_GREATER, COMPUTED},
    [NN_GREATER_EQUAL] = {lower_plain, TOSA_GREATER_EQUAL, COMPUTED},
    [NN_LESS]          = {lower_swapped, TOSA_GREATER, COMPUTED},
    [NN_LESS_EQUAL]    = {lower_swapped, TOSA_GREATER_EQUAL, COMPUTED},
    [NN_SELECT]        = {lower_plain, TOSA_SELECT, STORED, .usage = USES_BITS, .indices = OPERAND(0)},

    [NN_NOT]         = {lower_bits, TOSA_BITWISE_NOT, BITS, .usage = USES_INTEGER_BITS},
    [NN_AND]         = {lower_bits, TOSA_BITWISE_AND, BITS, .usage = USES_INTEGER_BITS},
    [NN_OR]          = {lower_bits, TOSA_BITWISE_OR, BITS, .usage = USES_INTEGER_BITS},
    [NN_XOR]         = {lower_bits, TOSA_BITWISE_XOR, BITS, .usage = USES_INTEGER_BITS},
    [NN_SHIFT_LEFT]  = {lower_shift, TOSA_LOGICAL_LEFT_SHIFT, COMPUTED_INTEGERS, .emulated = NARROW, .emulate = shift_wider},
    [NN_SHIFT_RIGHT] = {lower_shift, TOSA_ARITHMETIC_RIGHT_SHIFT, COMPUTED_INTEGERS, .emulated = NARROW, .emulate = shift_wider},
};
/* clang-format on */
