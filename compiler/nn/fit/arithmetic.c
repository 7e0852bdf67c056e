#include "compiler/nn/fit/rewrites.h"

/* By squaring, with a step for each bit that the exponent may have. */
static Value *power_by_bits(Builder *b, Value *base, Value *exponent)
{
    uint64_t highest = element_info[exponent->type->element].highest;
    Value *one = nn_scalar_like(b, base, 1), *power = one;
    for (uint64_t bit = 1; bit <= highest; bit *= 2) {
        Value *low_bits =
            2 * bit > highest ? exponent : nn_binary_number(b, NN_FLOOR_MOD, exponent, 2 * (double)bit);
        Value *is_set = nn_binary_number(b, NN_GREATER_EQUAL, low_bits, (double)bit);
        power = nn_mul(b, power, nn_select(b, is_set, base, one));
        base = nn_mul(b, base, base);
    }
    return power;
}

Value *emulate_pow(Builder *b, Op *op)
{
    Value *base = op->operands[0], *power = NULL;
    double exponent;
    if (value_rank(op->operands[1]) > 0 || !nn_known_uniform(b->context, op->operands[1], &exponent) ||
        exponent < 1 || exponent > INT32_MAX)
        return power_by_bits(b, base, op->operands[1]);
    for (int64_t bits = (int64_t)exponent; bits; bits >>= 1) {
        if (bits & 1)
            power = power ? nn_mul(b, power, base) : base;
        base = nn_mul(b, base, base);
    }
    return power;
}

/* The first place that holds the extreme. */
Value *emulate_arg(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    NnOp reduction = nn_is(op, NN_ARG_MAX) ? NN_REDUCE_MAX : NN_REDUCE_MIN;
    Value *extreme = nn_reduce(b, reduction, x, INTS(op_int(op, "axis")), true);
    Value *holds_it = nn_binary(b, NN_EQUAL, x, extreme);
    return nn_op(b, NN_ARG_MAX, VALUES(holds_it), op->attributes);
}

/* The sum over the last axis of [..., M, 1, K] times [..., 1, N, K]. */
Value *emulate_matmul(Builder *b, Op *op)
{
    Value *left = op->operands[0], *right = op->operands[1];
    left = op_bool(op, "transpose_a") ? nn_move_axis(b, left, -2, -1) : left;
    right = op_bool(op, "transpose_b") ? right : nn_move_axis(b, right, -2, -1);
    left = nn_expand_dims(b, left, INTS(value_rank(left) - 1));
    right = nn_expand_dims(b, right, INTS(value_rank(right) - 2));
    return nn_reduce(b, NN_REDUCE_SUM, nn_mul(b, left, right), INTS(-1), false);
}
