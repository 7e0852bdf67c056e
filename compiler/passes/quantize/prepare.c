/* prepare-quantization: says the same with ops that have integer kernels. */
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
    rewrite_until_stable(pass->context, function, (Patterns)PATTERNS(patterns));
}

const Pass prepare_quantization_pass = {
    .name = "prepare-quantization",
    .summary = "Rewrite ops that have no integer kernel into those that have, and uint8 into int8",
    .anchor = ANCHOR_FUNCTION,
    .changes_values = true,
    .run = run,
};
