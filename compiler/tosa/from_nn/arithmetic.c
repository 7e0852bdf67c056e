#include "compiler/tosa/from_nn/arithmetic.h"

#include "compiler/nn/decompose/formula.h"

enum { MAX_MULTIPLIED_EXPONENT = 8 };

static Value *below_zero(Builder *b, Value *x)
{
    return nn_binary_number(b, NN_LESS, x, 0);
}

/* Veltkamp's split into two numbers of 12 bits, whose products are exact. */
static void split(Builder *b, Value *x, Value *halves[2])
{
    Value *scaled = nn_mul_number(b, x, 4097);
    halves[0] = nn_sub(b, scaled, nn_sub(b, scaled, x));
    halves[1] = nn_sub(b, x, halves[0]);
}

/* x - quotient * y, as if the product were not rounded. */
static Value *residual(Builder *b, Value *x, Value *quotient, Value *y)
{
    Value *left[2], *right[2];
    split(b, quotient, left);
    split(b, y, right);
    for (int i = 0; i < 4; i++)
        x = nn_sub(b, x, nn_mul(b, left[i / 2], right[i % 2]));
    return x;
}

/* Whether a user would turn an error in the last bit into a whole step: 41 * (1 / 41) is below 1. */
static bool has_stepping_user(const Value *x)
{
    FOR_EACH_USE(use, x) {
        const Op *user = use->user;
        if (nn_is(user, NN_FLOOR) || nn_is(user, NN_CEIL) || nn_is(user, NN_ROUND) ||
            (user->info->traits & ELEMENTWISE && !type_is_float(user->results[0]->type) &&
             !nn_is(user, NN_QUANTIZE)))
            return true;
    }
    return false;
}

Value *divide_by_reciprocal(Builder *b, Op *op)
{
    Value *x = op->operands[0], *y = op->operands[1];
    Value *inverse = reciprocal(b, y), *quotient = nn_mul(b, x, inverse);
    if (!has_stepping_user(op->results[0]))
        return quotient;
    Value *correction = nn_mul(b, residual(b, x, quotient, y), inverse);
    Value *corrected = nn_add(b, quotient, correction);
    return nn_select(b, nn_unary(b, NN_IS_FINITE, correction), corrected, quotient);
}

/* Whether a remainder lies on the other side of 0 than its divisor. */
static Value *is_opposed(Builder *b, Value *remainder, Value *y)
{
    Value *is_negative = below_zero(b, remainder);
    Value *differs = nn_binary(b, NN_XOR, is_negative, below_zero(b, y));
    return nn_binary(b, NN_AND, differs, nn_binary_number(b, NN_NOT_EQUAL, remainder, 0));
}

Value *floor_div_by_div(Builder *b, Op *op)
{
    Value *x = op->operands[0], *y = op->operands[1], *quotient = nn_div(b, x, y);
    if (type_is_float(x->type))
        return nn_unary(b, NN_FLOOR, quotient);
    Value *remainder = nn_sub(b, x, nn_mul(b, quotient, y));
    return nn_sub(b, quotient, nn_cast(b, is_opposed(b, remainder, y), x->type->element));
}

/* Each round takes 22 bits off the quotient, and the last leaves at most about half the divisor. */
static Value *float_remainder(Builder *b, Value *x, Value *y)
{
    Value *inverse = reciprocal(b, y);
    for (int round = 0; round < 2; round++) {
        Value *times = nn_unary(b, NN_FLOOR, nn_add_number(b, nn_mul(b, x, inverse), 0.5));
        Value *rest = residual(b, x, times, y);
        x = nn_select(b, nn_binary_number(b, NN_EQUAL, times, 0), x, rest);
    }
    return x;
}

Value *floor_mod_by_div(Builder *b, Op *op)
{
    Value *x = op->operands[0], *y = op->operands[1];
    Value *remainder = type_is_float(x->type) ? float_remainder(b, x, y) : nn_binary(b, NN_REM, x, y);
    Value *moved = nn_add(b, remainder, y);
    return nn_select(b, is_opposed(b, remainder, y), moved, remainder);
}

static Value *is_odd(Builder *b, Value *whole)
{
    Value *half = nn_mul_number(b, whole, 0.5);
    return nn_binary(b, NN_GREATER, half, nn_unary(b, NN_FLOOR, half));
}

Value *round_by_floor(Builder *b, Op *op)
{
    Value *x = op->operands[0], *down = nn_unary(b, NN_FLOOR, x), *fraction = nn_sub(b, x, down);
    Value *from_half = nn_binary_number(b, NN_GREATER_EQUAL, fraction, 0.5);
    Value *above_half = nn_binary_number(b, NN_GREATER, fraction, 0.5);
    Value *goes_up = nn_select(b, is_odd(b, down), from_half, above_half);
    return nn_select(b, goes_up, nn_unary(b, NN_CEIL, x), down);
}

Value *sign_by_select(Builder *b, Op *op)
{
    Value *x = op->operands[0], *rest = number_where(b, below_zero(b, x), -1, x);
    return number_where(b, nn_binary_number(b, NN_GREATER, x, 0), 1, rest);
}

/* The reciprocal of rsqrt would round twice, and miss the roots of squares. */
Value *sqrt_by_pow(Builder *b, Op *op)
{
    return nn_binary_number(b, NN_POW, op->operands[0], 0.5);
}

Value *pow_of_magnitude(Builder *b, Op *op)
{
    Value *x = op->operands[0], *y = op->operands[1];
    double exponent;
    if (value_rank(y) == 0 && nn_known_uniform(b->context, y, &exponent) && exponent >= 1 &&
        exponent <= MAX_MULTIPLIED_EXPONENT)
        return emulate_pow(b, op);
    Value *power = nn_binary(b, NN_POW, nn_unary(b, NN_ABS, x), y), *opposite = nn_unary(b, NN_NEG, power);
    Value *signed_power = nn_select(b, is_odd(b, y), opposite, power);
    Value *has_fraction = nn_binary(b, NN_GREATER, y, nn_unary(b, NN_FLOOR, y));
    Value *of_negative = number_where(b, has_fraction, NAN, signed_power);
    return nn_select(b, below_zero(b, x), of_negative, power);
}

/* For 0 <= t <= 1. Above tan(pi / 8), atan(t) = pi / 4 + atan((t - 1) / (t + 1)). */
static Value *atan_by_series(Builder *b, Value *t)
{
    static const double taylor[] = {1,         -1.0 / 3, 1.0 / 5,   -1.0 / 7, 1.0 / 9,
                                    -1.0 / 11, 1.0 / 13, -1.0 / 15, 1.0 / 17};
    Value *is_large = nn_binary_number(b, NN_GREATER, t, M_SQRT2 - 1), *less = nn_add_number(b, t, -1);
    Value *small = nn_select(b, is_large, nn_div(b, less, nn_add_number(b, t, 1)), t);
    Value *angle = nn_mul(b, small, polynomial(b, nn_mul(b, small, small), taylor, COUNT_OF(taylor)));
    return nn_select(b, is_large, nn_add_number(b, angle, M_PI / 4), angle);
}

/* The reciprocal shows the sign of a zero. */
static Value *has_sign_bit(Builder *b, Value *x)
{
    return below_zero(b, nn_binary(b, NN_MIN, x, reciprocal(b, x)));
}

Value *atan2_by_series(Builder *b, Op *op)
{
    Value *y = op->operands[0], *x = op->operands[1];
    Value *rise = nn_unary(b, NN_ABS, y), *run = nn_unary(b, NN_ABS, x);
    Value *shorter = nn_binary(b, NN_MIN, rise, run), *longer = nn_binary(b, NN_MAX, rise, run);
    Value *slope = nn_div(b, shorter, longer);
    slope = number_where(b, nn_binary(b, NN_EQUAL, rise, run), 1, slope);
    Value *angle = atan_by_series(b, number_where(b, nn_binary_number(b, NN_EQUAL, longer, 0), 0, slope));
    Value *steep = nn_number_binary(b, NN_SUB, M_PI / 2, angle);
    angle = nn_select(b, nn_binary(b, NN_GREATER, rise, run), steep, angle);
    Value *leftwards = nn_number_binary(b, NN_SUB, M_PI, angle);
    angle = nn_select(b, has_sign_bit(b, x), leftwards, angle);
    Value *downwards = nn_unary(b, NN_NEG, angle);
    return nn_select(b, has_sign_bit(b, y), downwards, angle);
}
