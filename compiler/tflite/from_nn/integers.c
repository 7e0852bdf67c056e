#include "compiler/tflite/from_nn/integers.h"

static Value *is_negative(Builder *b, Value *x)
{
    return nn_binary_number(b, NN_LESS, x, 0);
}

Value *emulate_abs(Builder *b, Op *op)
{
    return nn_binary(b, NN_MAX, op->operands[0], nn_unary(b, NN_NEG, op->operands[0]));
}

Value *emulate_sign(Builder *b, Op *op)
{
    return nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, op->operands[0], -1), 1);
}

/* True of sizes, and so of most of the i64 values in a model. INT32_MIN is left out: it overflows by -1. */
static bool surely_fits_i32(Context *context, Value *x)
{
    Entries entries = nn_known_entries(context, x);
    for (int i = 0; i < entries.count; i++) {
        Entry entry = entries.items[i];
        if (entry.is_known ? entry.number <= INT32_MIN || entry.number > INT32_MAX : !entry.tensor)
            return false;
    }
    return entries.count >= 0;
}

/* A float quotient is right to 22 bits. Two rounds of dividing what is left over bring the error under 2^20,
 * and with the true remainder taken off, the third rounds to the exact number. */
static Value *floor_divide(Builder *b, Value *dividend, Value *divisor, Value *remainder)
{
    Value *real_divisor = nn_cast(b, divisor, ELEMENT_F32);
    Value *rest = dividend, *quotient = NULL;
    for (int round = 0; round < 2; round++) {
        Value *estimate = nn_cast(b, nn_div(b, nn_cast(b, rest, ELEMENT_F32), real_divisor), ELEMENT_I64);
        quotient = quotient ? nn_add(b, quotient, estimate) : estimate;
        rest = nn_sub(b, rest, nn_mul(b, estimate, divisor));
    }
    Value *real_rest = nn_cast(b, rest, ELEMENT_F32);
    Value *multiple = nn_sub(b, real_rest, nn_cast(b, remainder, ELEMENT_F32));
    Value *last = nn_unary(b, NN_ROUND, nn_div(b, multiple, real_divisor));
    return nn_add(b, quotient, nn_cast(b, last, ELEMENT_I64));
}

Value *emulate_division(Builder *b, Op *op)
{
    Value *dividend = op->operands[0], *divisor = op->operands[1];
    if (surely_fits_i32(b->context, dividend) && surely_fits_i32(b->context, divisor)) {
        Value *narrow = nn_cast(b, dividend, ELEMENT_I32);
        return nn_cast(b, nn_binary(b, nn_code(op), narrow, nn_cast(b, divisor, ELEMENT_I32)), ELEMENT_I64);
    }
    Value *remainder = nn_binary(b, NN_FLOOR_MOD, dividend, divisor);
    Value *quotient = floor_divide(b, dividend, divisor, remainder);
    if (nn_is(op, NN_FLOOR_DIV))
        return quotient;
    Value *is_inexact = nn_binary_number(b, NN_NOT_EQUAL, remainder, 0);
    Value *was_rounded_away = nn_binary(b, NN_AND, is_inexact, is_negative(b, quotient));
    return nn_add(b, quotient, nn_cast(b, was_rounded_away, ELEMENT_I64));
}

Value *emulate_not(Builder *b, Op *op)
{
    return nn_number_binary(b, NN_SUB, -1, op->operands[0]);
}

static Value *halve(Builder *b, Value *x)
{
    return nn_binary_number(b, NN_SHIFT_RIGHT, x, 1);
}

/* Both (x & y) + ((x ^ y) >> 1) and (x >> 1) + (y >> 1) + (x & y & 1) are the mean, rounded down. */
static Value *and_from_xor(Builder *b, Value *x, Value *y, Value *differing)
{
    Value *x_is_odd = nn_binary_number(b, NN_FLOOR_MOD, x, 2);
    Value *carry = nn_mul(b, x_is_odd, nn_binary_number(b, NN_FLOOR_MOD, y, 2));
    Value *mean = nn_add(b, halve(b, x), carry);
    mean = nn_add(b, mean, halve(b, y));
    return nn_sub(b, mean, halve(b, differing));
}

Value *emulate_bitwise(Builder *b, Op *op)
{
    Value *x = op->operands[0], *y = op->operands[1];
    if (x->type->element == ELEMENT_BOOL)
        return nn_binary(b, NN_NOT_EQUAL, x, y);
    if (x->type->element == ELEMENT_I64) {
        Value *x_halves = nn_bitcast(b, x, ELEMENT_I32);
        return nn_bitcast(b, nn_binary(b, nn_code(op), x_halves, nn_bitcast(b, y, ELEMENT_I32)), ELEMENT_I64);
    }
    Value *differing = nn_binary(b, NN_XOR, x, y);
    Value *common = and_from_xor(b, x, y, differing);
    return nn_is(op, NN_AND) ? common : nn_binary(b, NN_XOR, common, differing);
}

/* 2 to the power of each count, which is first clamped to 0 .. highest. */
static Value *power_of_two(Builder *b, Value *count, int highest)
{
    int64_t powers[64];
    for (int i = 0; i <= highest; i++)
        powers[i] = (int64_t)(UINT64_C(1) << i);
    const Type *type = type_tensor(b->context, count->type->element, SHAPE(highest + 1));
    Value *table = nn_constant(b, constant_integers(b->context, type, powers));
    Value *clamped = nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, count, 0), highest);
    return nn_gather(b, table, nn_cast(b, clamped, ELEMENT_I32), 0);
}

Value *emulate_shift_left(Builder *b, Op *op)
{
    int bits = 8 * (int)element_info[op->operands[0]->type->element].size;
    return nn_mul(b, op->operands[0], power_of_two(b, op->operands[1], bits - 1));
}

/* 2^63 is no i64, so the longest shift is a case of its own. */
Value *emulate_shift_right(Builder *b, Op *op)
{
    Value *x = op->operands[0], *count = op->operands[1];
    Value *shifted = nn_binary(b, NN_FLOOR_DIV, x, power_of_two(b, count, 62));
    Value *sign = nn_unary(b, NN_NEG, nn_cast(b, is_negative(b, x), ELEMENT_I64));
    return nn_select(b, nn_binary_number(b, NN_GREATER, count, 62), sign, shifted);
}

Value *emulate_u64_cast(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    const Type *result = op->results[0]->type;
    if (type_is_float(x->type) || type_is_float(result))
        return NULL;
    Value *bits =
        x->type->element == ELEMENT_U64 ? nn_bitcast(b, x, ELEMENT_I64) : nn_cast(b, x, ELEMENT_I64);
    return result->element == ELEMENT_U64 ? nn_bitcast(b, bits, ELEMENT_U64)
                                          : nn_cast(b, bits, result->element);
}
