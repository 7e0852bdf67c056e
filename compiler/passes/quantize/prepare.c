/* prepare-quantization: says the same with ops that have integer kernels. */
#include <float.h>
#include <math.h>

#include "compiler/nn/fit/rewrites.h"
#include "compiler/nn/quantized.h"
#include "compiler/passes/layers.h"
#include "compiler/passes/quantize/quantize.h"

static bool is_f32(const Op *op)
{
    return op->results[0]->type->element == ELEMENT_F32;
}

static bool multiply_by_reciprocal(Builder *b, Op *op)
{
    Value *divisor = op->operands[1];
    if (!is_f32(op) || is_constant(b->context, op->operands[0]))
        return false;
    if (nn_producer(divisor, NN_SQRT))
        return rewrite_replace(
            b, op, nn_mul(b, op->operands[0], nn_unary(b, NN_RSQRT, divisor->producer->operands[0])));
    if (!is_constant(b->context, divisor) ||
        extremes_of(b->context, divisor).least_magnitude < 1 / MAX_MOVED_FACTOR)
        return false;
    return rewrite_replace(b, op, nn_mul(b, op->operands[0], nn_number_binary(b, NN_DIV, 1, divisor)));
}

/* x / (n == 0 ? 1 : n) for the L2 norm n, whose test for equality would keep all of it float. */
static bool floor_guarded_norm(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    const Op *guard = nn_producer(op->operands[1], NN_SELECT);
    const Op *test = guard ? nn_producer(guard->operands[0], NN_EQUAL) : NULL;
    if (!is_f32(op) || !test || test->operands[0] != guard->operands[2] ||
        !is_filled_with(b->context, test->operands[1], 0) ||
        !is_filled_with(b->context, guard->operands[1], 1) || !same_sizes(b->context, x, op->results[0]))
        return false;
    const Op *root = nn_producer(test->operands[0], NN_SQRT);
    const Op *sum = root ? nn_producer(root->operands[0], NN_REDUCE_SUM) : NULL;
    const Op *square = sum ? nn_producer(sum->operands[0], NN_MUL) : NULL;
    if (!square || square->operands[0] != x || square->operands[1] != x || !op_bool(sum, "keep_dims"))
        return false;
    Value *floored = nn_binary_number(b, NN_MAX, sum->results[0], FLT_MIN);
    return rewrite_replace(b, op, nn_mul(b, x, nn_unary(b, NN_RSQRT, floored)));
}

static bool negate_by_mul(Builder *b, Op *op)
{
    return is_f32(op) && rewrite_replace(b, op, nn_mul_number(b, op->operands[0], -1));
}

static bool decompose(Builder *b, Op *op)
{
    return is_f32(op) && rewrite_decompose(b, op);
}

static bool spell_out_other_l2_norm(Builder *b, Op *op)
{
    bool has_kernel =
        op_int(op, "axis") == value_rank(op->results[0]) - 1 && (float)op_float(op, "epsilon") == 1e-12F;
    return !has_kernel && decompose(b, op);
}

/* So that the means between the two get a scale too. */
static bool pool_in_two_steps(Builder *b, Op *op)
{
    return is_f32(op) && value_rank(op->results[0]) == 5 && !pool_needs_slices(op) &&
           rewrite_replace(b, op, pool_axes.avoid(b, op));
}

/* XNNPACK takes a quantized constant of one element for a scalar, and so loses the axes that it would add. */
static bool raise_rank_first(Builder *b, Op *op)
{
    for (int i = 0; i < 2 && op->operand_count == 2 && is_elementwise(op) && is_f32(op); i++) {
        Value *number = op->operands[i], *x = op->operands[1 - i];
        Shape axes = {0};
        while (axes.rank < value_rank(number) - value_rank(x))
            shape_append(&axes, axes.rank);
        if (axes.rank && type_count(number->type) == 1 && is_constant(b->context, number)) {
            op_set_operand(b->context, op, 1 - i, nn_expand_dims(b, x, ints_of_shape(&axes)));
            return true;
        }
    }
    return false;
}

/* Kernels take no weight of -128. Moving those few by a step keeps the model's scales and all the others. */
static bool narrow_weights(Builder *b, Op *op)
{
    Quantized weights;
    if (!is_layer(op) || !nn_match_dequantized(b->context, op->operands[CONV_FILTER], &weights) ||
        !value_constant(weights.integers) || weights.integers->type->element != ELEMENT_I8 ||
        !ints_all((Ints){weights.parameters.zero_points, (int)weights.parameters.count}, 0) ||
        !holds_lowest_int8(b->context, value_constant(weights.integers)))
        return false;
    Value *narrowed = nn_binary_number(b, NN_MAX, weights.integers, -INT8_MAX);
    op_set_operand(b->context, op, CONV_FILTER, nn_dequantize(b, narrowed, &weights.parameters));
    return true;
}

static const Pattern patterns[] = {
    {"floor-guarded-norm", ROOT(NN_DIV), floor_guarded_norm},
    {"multiply-by-reciprocal", ROOT(NN_DIV), multiply_by_reciprocal},
    {"narrow-weights", NULL, narrow_weights},
    {"raise-rank-first", NULL, raise_rank_first},
    {"negate-by-mul", ROOT(NN_NEG), negate_by_mul},
    {"spell-out-l2-norm", ROOT(NN_L2_NORMALIZE), spell_out_other_l2_norm},
    {"pool-in-two-steps", ROOT(NN_AVERAGE_POOL), pool_in_two_steps},
    {"spell-out-softplus", ROOT(NN_SOFTPLUS), decompose},
    {"square-by-mul", ROOT(NN_SQUARE), decompose},
    {"spell-out-batch-norm", ROOT(NN_BATCH_NORM), decompose},
};

static void run(const PassContext *pass, Op *function)
{
    widen_halves(pass->context, function);
    make_integers_signed(pass->context, function);
    static const Pattern for_no_l2_kernel[] = {{"spell-out-any-l2-norm", ROOT(NN_L2_NORMALIZE), decompose}};
    const Patterns groups[] = {PATTERNS(patterns), PATTERNS(for_no_l2_kernel)};
    rewrite_sweeps(pass->context, function, groups, pass->options[0] ? 2 : 1, REWRITE_DEFAULT_SWEEPS);
}

const Pass prepare_quantization_pass = {
    .name = "prepare-quantization",
    .summary = "Rewrite ops that have no integer kernel into those that have, and uint8 into int8",
    .anchor = ANCHOR_FUNCTION,
    .options = (const PassOption[]){{.name = "split-l2",
                                     .summary = "1 spells out even the L2 normalisation that LiteRT has",
                                     .highest = 1},
                                    {0}},
    .changes_values = true,
    .run = run,
};
