/* Hard swish, GELU, and the rectifiers with a slope. */
#include <math.h>

#include "compiler/passes/composites/algebra.h"
#include "compiler/passes/composites/patterns.h"

#define SQRT_HALF 0.70710678118654752
#define SQRT_TWO_OVER_PI 0.79788456080286536
#define GELU_CUBIC 0.044715

/* x times a gate that rises from 0 to `height`. */
typedef struct {
    NnOp code;
    bool approximate;
    double height;
} Gated;

static bool match_hard_gate(const Affine *gate, const Polynomial *argument, Gated *gated)
{
    const Op *clamp = gate->core->producer;
    double lowest = op_float(clamp, "min"), width = op_float(clamp, "max") - lowest;
    *gated = (Gated){NN_HARD_SWISH, false, gate->scale * width};
    return width > 0 && is_close(gate->scale * lowest, -gate->offset) &&
           polynomial_is_close(argument, &(Polynomial){{lowest + width / 2, width / 6}});
}

static bool match_gate(Context *context, const Value *x, Value *value, Gated *gated)
{
    Affine gate = peel_affine(context, value);
    NnOp code = nn_code(gate.core->producer);
    Polynomial argument;
    if ((code != NN_CLAMP && code != NN_ERF && code != NN_ERFC && code != NN_TANH) ||
        !match_polynomial(context, gate.core->producer->operands[0], x, &argument))
        return false;
    if (code == NN_CLAMP)
        return match_hard_gate(&gate, &argument, gated);

    static const Polynomial of_erf = {{0, SQRT_HALF}}, of_erfc = {{0, -SQRT_HALF}},
                            of_tanh = {{0, SQRT_TWO_OVER_PI, 0, SQRT_TWO_OVER_PI * GELU_CUBIC}};
    *gated = (Gated){NN_GELU, code == NN_TANH, 2 * gate.scale};
    if (code == NN_ERFC)
        return gate.offset == 0 && polynomial_is_close(&argument, &of_erfc);
    return is_close(gate.offset, gate.scale) &&
           polynomial_is_close(&argument, code == NN_ERF ? &of_erf : &of_tanh);
}

static bool is_scaled_next(Context *context, const Value *value)
{
    Step step;
    return match_step(context, sole_user(value), &step) && step.scales &&
           type_count(step.constant->type) == 1;
}

static bool recognize_gated(Builder *b, Op *op)
{
    Product product;
    if (!match_product(b->context, op->results[0], &product) || product.count != 2)
        return false;
    for (int i = 0; i < 2; i++) {
        Value *x = product.factors[i];
        Gated gated;
        if (value_rank(x) != value_rank(op->results[0]) ||
            !match_gate(b->context, x, product.factors[1 - i], &gated))
            continue;
        double factor = product.coefficient * gated.height;
        if (!is_close(factor, 1) && is_scaled_next(b->context, op->results[0]))
            return rewrite_decline("the formula goes on");
        const Attr *approximate = gated.approximate ? attr_bool(b->context, true) : NULL;
        Value *y = nn_op(b, gated.code, VALUES(x), ATTRS({"approximate", approximate}));
        return rewrite_replace(b, op, is_close(factor, 1) ? y : nn_mul_number(b, y, factor));
    }
    return false;
}

/* number * tensor * term, where the tensor is a finite constant or NULL. */
typedef struct {
    Value *term, *tensor;
    double number;
} Sloped;

static bool match_sloped(Context *context, Value *value, Sloped *sloped)
{
    Product product;
    if (!match_product(context, value, &product) || product.count == 0)
        return false;
    int term = product.count == 2 && is_constant(context, product.factors[0]);
    *sloped = (Sloped){product.factors[term], product.factors[1 - term], product.coefficient};
    return !sloped->tensor || (is_constant(context, sloped->tensor) &&
                               isfinite(extremes_of(context, sloped->tensor).greatest_magnitude));
}

static bool replace_by_rectifier(Builder *b, Op *op, Value *x, const Sloped *slope)
{
    if (value_rank(x) != value_rank(op->results[0]) ||
        (slope->tensor && !spans(b->context, x, slope->tensor)))
        return rewrite_decline("the slope broadcasts the input");
    if (!slope->tensor && x->type->element == ELEMENT_F32)
        return rewrite_replace(
            b, op,
            nn_op(b, NN_LEAKY_RELU, VALUES(x), ATTRS({"alpha", attr_float(b->context, slope->number)})));
    Value *alpha = nn_scalar_like(b, x, slope->number);
    return rewrite_replace(
        b, op, nn_binary(b, NN_PRELU, x, slope->tensor ? nn_mul(b, slope->tensor, alpha) : alpha));
}

/* The k for which the value is k * min(x, 0), or 0. */
static double negative_part_factor(Context *context, const Value *value, const Value *x)
{
    Op *op = value->producer;
    Polynomial argument;
    if (nn_is(op, NN_RELU) && match_polynomial(context, op->operands[0], x, &argument))
        return polynomial_is_close(&argument, &(Polynomial){{0, -1}}) ? -1 : 0;
    if ((!nn_is(op, NN_MIN) && !nn_is(op, NN_SUB)) || op->operands[0] != x)
        return 0;
    double bound;
    if (nn_is(op, NN_MIN))
        return match_scalar(context, op->operands[1], &bound) && bound == 0 ? 1 : 0;
    Op *magnitude = nn_producer(op->operands[1], NN_ABS);
    return magnitude && magnitude->operands[0] == x ? 2 : 0;
}

/* relu(x) + slope * min(x, 0) */
static bool recognize_sum_of_parts(Builder *b, Op *op)
{
    bool adds = nn_is(op, NN_ADD);
    for (int i = 0; i < (adds ? 2 : 1); i++) {
        Op *relu = nn_producer(op->operands[i], NN_RELU);
        Sloped slope;
        if (!relu || !match_sloped(b->context, op->operands[1 - i], &slope))
            continue;
        double factor = negative_part_factor(b->context, slope.term, relu->operands[0]);
        slope.number *= adds ? factor : -factor;
        if (factor != 0)
            return replace_by_rectifier(b, op, relu->operands[0], &slope);
    }
    return false;
}

/* max(x, slope * x), for a slope up to 1 */
static bool recognize_greater_line(Builder *b, Op *op)
{
    for (int i = 0; i < 2; i++) {
        Sloped slope;
        if (match_sloped(b->context, op->operands[1 - i], &slope) && slope.term == op->operands[i] &&
            !slope.tensor && slope.number <= 1)
            return replace_by_rectifier(b, op, slope.term, &slope);
    }
    return false;
}

/* x > 0 ? x : slope * x */
static bool recognize_choice_by_sign(Builder *b, Op *op)
{
    Op *test = op->operands[0]->producer;
    bool is_greater = nn_is(test, NN_GREATER) || nn_is(test, NN_GREATER_EQUAL);
    if (!is_greater && !nn_is(test, NN_LESS) && !nn_is(test, NN_LESS_EQUAL))
        return false;
    for (int side = 0; side < 2; side++) {
        Value *x = test->operands[side];
        int positive = is_greater == (side == 0) ? 1 : 2;
        double bound;
        Sloped slope;
        if (op->operands[positive] == x && match_scalar(b->context, test->operands[1 - side], &bound) &&
            bound == 0 && match_sloped(b->context, op->operands[3 - positive], &slope) && slope.term == x)
            return replace_by_rectifier(b, op, x, &slope);
    }
    return false;
}

static const Pattern patterns[] = {
    {"gated-by-mul", ROOT(NN_MUL), recognize_gated},
    {"gated-by-div", ROOT(NN_DIV), recognize_gated},
    {"rectifier-by-add", ROOT(NN_ADD), recognize_sum_of_parts},
    {"rectifier-by-sub", ROOT(NN_SUB), recognize_sum_of_parts},
    {"rectifier-by-max", ROOT(NN_MAX), recognize_greater_line},
    {"rectifier-by-select", ROOT(NN_SELECT), recognize_choice_by_sign},
};

const Patterns activation_patterns = PATTERNS(patterns);
