/* Softmax, and normalisation by a norm or by a mean and variance. */
#include <float.h>
#include <math.h>

#include "compiler/passes/composites/patterns.h"

/* The operand of a reduction along one axis, which it keeps; else NULL. */
static Value *match_axis_reduction(const Value *value, NnOp code, int64_t *axis)
{
    Op *op = nn_producer(value, code);
    if (!op || !op_bool(op, "keep_dims") || op_ints(op, "axes").count != 1)
        return NULL;
    *axis = op_ints(op, "axes").items[0];
    return op->operands[0];
}

/* Steps from y - max(y) to y. */
static Value *without_shift(Value *x, int64_t axis)
{
    Op *shift = nn_producer(x, NN_SUB);
    int64_t max_axis = 0;
    bool is_shifted =
        shift && match_axis_reduction(shift->operands[1], NN_REDUCE_MAX, &max_axis) == shift->operands[0];
    return is_shifted && max_axis == axis ? shift->operands[0] : x;
}

static bool recognize_softmax(Builder *b, Op *op)
{
    Op *power = nn_producer(op->operands[0], NN_EXP);
    int64_t axis = 0;
    if (!power || match_axis_reduction(op->operands[1], NN_REDUCE_SUM, &axis) != op->operands[0])
        return false;
    Value *x = without_shift(power->operands[0], axis);
    return rewrite_replace(b, op,
                           nn_op(b, NN_SOFTMAX, VALUES(x), ATTRS({"axis", attr_int(b->context, axis)})));
}

/* x - log(sum(exp(x))), where x may have had its maximum taken off. */
static bool recognize_log_softmax(Builder *b, Op *op)
{
    Op *logarithm = nn_producer(op->operands[1], NN_LOG);
    int64_t axis = 0;
    Value *powers = logarithm ? match_axis_reduction(logarithm->operands[0], NN_REDUCE_SUM, &axis) : NULL;
    if (!powers || !nn_producer(powers, NN_EXP) || powers->producer->operands[0] != op->operands[0])
        return false;
    Value *x = without_shift(op->operands[0], axis);
    return rewrite_replace(b, op,
                           nn_op(b, NN_LOG_SOFTMAX, VALUES(x), ATTRS({"axis", attr_int(b->context, axis)})));
}

/* Steps from max(y, c) or min(y, c), for a positive c, to y. Gives c, or `otherwise` if it is no such op. */
static double peel_bound(Context *context, Value **value, NnOp code, double otherwise)
{
    Op *op = nn_producer(*value, code);
    double bound;
    if (!op || !match_scalar(context, op->operands[1], &bound) || !(bound > 0) || isinf(bound))
        return otherwise;
    *value = op->operands[0];
    return bound;
}

/* x / sqrt(sum(x * x)) or x * rsqrt(sum(x * x)), with a floor under the sum, the norm or both. */
static bool replace_by_l2_normalize(Builder *b, Op *op, Value *x, Value *norm)
{
    bool divides = nn_is(op, NN_DIV);
    double least_norm = divides ? peel_bound(b->context, &norm, NN_MAX, 0)
                                : 1 / peel_bound(b->context, &norm, NN_MIN, INFINITY);
    Op *root = nn_producer(norm, divides ? NN_SQRT : NN_RSQRT);
    if (!root || x->type->element != ELEMENT_F32 || value_rank(x) != value_rank(op->results[0]))
        return false;
    Value *sum = root->operands[0];
    double epsilon = fmax(least_norm * least_norm, peel_bound(b->context, &sum, NN_MAX, 0));
    int64_t axis = 0;
    Value *squares = match_axis_reduction(sum, NN_REDUCE_SUM, &axis);
    if (!squares || !nn_producer(squares, NN_SQUARE) || squares->producer->operands[0] != x)
        return false;
    if (epsilon != 0 && (epsilon < FLT_MIN || epsilon > FLT_MAX))
        return rewrite_decline("the square of the floor is no f32");
    Attrs attributes =
        ATTRS({"axis", attr_int(b->context, axis)}, {"epsilon", attr_float(b->context, epsilon)});
    return rewrite_replace(b, op, nn_op(b, NN_L2_NORMALIZE, VALUES(x), attributes));
}

static bool recognize_l2_normalize(Builder *b, Op *op)
{
    return replace_by_l2_normalize(b, op, op->operands[0], op->operands[1]) ||
           (nn_is(op, NN_MUL) && replace_by_l2_normalize(b, op, op->operands[1], op->operands[0]));
}

static bool recognize_squared_difference(Builder *b, Op *op)
{
    Op *difference = sole_producer(op->operands[0], NN_SUB);
    return difference && type_is_float(op->results[0]->type) &&
           rewrite_replace(b, op, nn_op(b, NN_SQUARED_DIFFERENCE, op_operands(difference), NO_ATTRS));
}

/* x * k + (offset - mean * k) */
typedef struct {
    Value *x, *k, *offset, *mean;
} Expanded;

static bool match_expanded(Value *left, Value *right, Expanded *form)
{
    Op *scaled = sole_producer(left, NN_MUL), *shift = sole_producer(right, NN_SUB);
    Op *scaled_mean = shift ? sole_producer(shift->operands[1], NN_MUL) : NULL;
    for (int i = 0; scaled && scaled_mean && i < 2; i++)
        for (int j = 0; j < 2; j++) {
            *form = (Expanded){scaled->operands[1 - i], scaled->operands[i], shift->operands[0],
                               scaled_mean->operands[1 - j]};
            if (form->k == scaled_mean->operands[j] && nn_producer(form->mean, NN_REDUCE_MEAN))
                return true;
        }
    return false;
}

/* Layer normalisation as (x - mean) * r * scale + offset: fewer ops of x's size, and the last two can fold
 * into the next layer. */
static bool centre_before_scaling(Builder *b, Op *op)
{
    Expanded form;
    if (!is_wide_float(op->results[0]) || (!match_expanded(op->operands[0], op->operands[1], &form) &&
                                           !match_expanded(op->operands[1], op->operands[0], &form)))
        return false;
    Value *y = nn_sub(b, form.x, form.mean);
    Op *k = nn_producer(form.k, NN_MUL);
    if (k && is_constant(b->context, k->operands[1]))
        y = nn_mul(b, nn_mul(b, y, k->operands[0]), k->operands[1]);
    else
        y = nn_mul(b, y, form.k);
    return rewrite_replace(b, op, nn_add(b, y, form.offset));
}

static const Pattern patterns[] = {
    {"softmax", ROOT(NN_DIV), recognize_softmax},
    {"log-softmax", ROOT(NN_SUB), recognize_log_softmax},
    {"l2-normalize-by-div", ROOT(NN_DIV), recognize_l2_normalize},
    {"l2-normalize-by-mul", ROOT(NN_MUL), recognize_l2_normalize},
    {"squared-difference", ROOT(NN_SQUARE), recognize_squared_difference},
    {"centre-before-scaling", ROOT(NN_ADD), centre_before_scaling},
};

const Patterns normalization_patterns = PATTERNS(patterns);
