#include "compiler/nn/quantized_sums.h"

#include <math.h>

#include "compiler/nn/build.h"

enum { LEVELS = 256, WORD_BITS = 30, MAX_TERMS = 1 << 15 };

Value *nn_steps_from_zero(Builder *b, const Quantized *x)
{
    Value *wide = nn_cast(b, x->integers, ELEMENT_I32);
    return x->parameters.zero_points[0] ? nn_add_number(b, wide, (double)-x->parameters.zero_points[0])
                                        : wide;
}

static double scale_of(const Quantized *x)
{
    return x->parameters.scales[0];
}

static Value *shifted_right(Builder *b, Value *x, int bits)
{
    return bits > 0 ? nn_binary_number(b, NN_SHIFT_RIGHT, nn_add_number(b, x, ldexp(1, bits - 1)), bits) : x;
}

/* The exponentials come from a table, by the distance from the greatest, with as many bits as their sum has
 * room for. */
static Sums softmax(Builder *b, const Op *op, const Quantized *x)
{
    enum { DIVISOR_BITS = 16 };
    Ints axes = INTS(op_int(op, "axis"));
    int bits = WORD_BITS;
    while ((INT64_C(1) << (WORD_BITS - bits)) < type_dim(x->integers->type, axes.items[0]))
        bits--;
    int64_t powers[LEVELS];
    for (int distance = 0; distance < LEVELS; distance++)
        powers[distance] = llround(ldexp(exp(-distance * scale_of(x)), bits));
    Value *wide = nn_cast(b, x->integers, ELEMENT_I32);
    Value *distances = nn_sub(b, nn_reduce(b, NN_REDUCE_MAX, wide, axes, true), wide);
    Value *terms = nn_gather(b, nn_indices(b, ELEMENT_I32, (Ints){powers, LEVELS}), distances, 0);
    int dropped = bits > DIVISOR_BITS ? bits - DIVISOR_BITS : 0;
    Value *total = shifted_right(b, nn_reduce(b, NN_REDUCE_SUM, terms, axes, true), dropped);
    return (Sums){nn_div(b, nn_mul_number(b, terms, ldexp(1, WORD_BITS - bits)), total),
                  ldexp(1, bits - WORD_BITS - dropped)};
}

/* The difference is taken in 64ths of the coarser step, so that its square fits. */
static Sums squared_difference(Builder *b, const Op *op, const Quantized *operands)
{
    enum { FACTOR_BITS = 20, KEPT_BITS = 6 };
    (void)op;
    double coarser = fmax(scale_of(&operands[0]), scale_of(&operands[1])), step = ldexp(coarser, -KEPT_BITS);
    Value *terms[2];
    for (int i = 0; i < 2; i++)
        terms[i] = nn_mul_number(b, nn_steps_from_zero(b, &operands[i]),
                                 round(ldexp(scale_of(&operands[i]) / coarser, FACTOR_BITS)));
    Value *difference = shifted_right(b, nn_sub(b, terms[0], terms[1]), FACTOR_BITS - KEPT_BITS);
    return (Sums){nn_mul(b, difference, difference), step * step};
}

/* The slopes, and the 1 that goes with positive numbers, become factors of one fine scale. */
static Sums prelu(Builder *b, const Op *op, const Quantized *operands)
{
    enum { FACTOR_BITS = 22, SLOPE_BITS = 8 };
    (void)op;
    double slope_step = scale_of(&operands[1]);
    double fineness = fmax(1, floor(ldexp(fmin(slope_step, ldexp(1, -SLOPE_BITS)), FACTOR_BITS))),
           unit = slope_step / fineness;
    Value *x = nn_steps_from_zero(b, &operands[0]);
    Value *slopes = nn_mul_number(b, nn_steps_from_zero(b, &operands[1]), fineness);
    Value *below = nn_mul(b, nn_binary_number(b, NN_MIN, x, 0), slopes);
    return (Sums){nn_add(b, below, nn_mul_number(b, nn_binary_number(b, NN_MAX, x, 0), round(1 / unit))),
                  scale_of(operands) * unit};
}

static Sums product(Builder *b, const Op *op, const Quantized *operands)
{
    Value *left = nn_steps_from_zero(b, &operands[0]);
    return (Sums){nn_op_like(b, op, VALUES(left, nn_steps_from_zero(b, &operands[1]))),
                  scale_of(&operands[0]) * scale_of(&operands[1])};
}

static bool stays_within_32_bits(const Op *op, NnOp code, const Quantized *operands)
{
    if (code == NN_PRELU)
        return scale_of(&operands[1]) >= 0x1p-22 && scale_of(&operands[1]) <= 1;
    int64_t axis = nn_is(op, NN_SOFTMAX) ? op_int(op, "axis") : op_bool(op, "transpose_a") ? -2 : -1;
    return op->info->traits & ELEMENTWISE || type_dim(op->operands[0]->type, axis) <= MAX_TERMS;
}

bool nn_quantized_sums(Builder *b, const Op *op, Sums *sums)
{
    static Sums (*const forms[NN_OP_COUNT + 1])(Builder *, const Op *, const Quantized *) = {
        [NN_SOFTMAX] = softmax, [NN_SQUARED_DIFFERENCE] = squared_difference,
        [NN_PRELU] = prelu,     [NN_MUL] = product,
        [NN_MATMUL] = product,
    };
    Quantized operands[2] = {0};
    NnOp code = nn_code(op);
    if (!forms[code])
        return false;
    for (int i = 0; i < (code == NN_SOFTMAX ? 1 : 2); i++) {
        const Type *type = op->operands[i]->type;
        if (!nn_match_dequantized(b->context, op->operands[i], &operands[i]) ||
            operands[i].parameters.axis >= 0 || element_info[operands[i].integers->type->element].size != 1 ||
            type_count(type) <= 0 || !shape_equal(&type->shape, &operands[i].integers->type->shape))
            return false;
    }
    if (!stays_within_32_bits(op, code, operands))
        return false;
    *sums = forms[code](b, op, operands);
    return true;
}
