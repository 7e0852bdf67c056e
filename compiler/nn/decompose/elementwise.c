/* Elementary functions and activations, in forms that neither overflow early nor cancel near 0. */
#include "compiler/nn/decompose/formula.h"

static Value *squared(Builder *b, Value *x)
{
    return nn_mul(b, x, x);
}

static Value *build_expm1(Builder *b, Value *x)
{
    Value *ratio = nn_unary(b, NN_TANH, nn_mul_number(b, x, 0.5));
    return nn_mul(b, ratio, nn_add_number(b, nn_unary(b, NN_EXP, x), 1));
}

/* Near 0 this is the series of 2 * atanh(x / (2 + x)). Correcting log(1 + x) would be shorter, but XNNPACK's
 * logarithm is off by 1e-7 around 1. */
static Value *build_log1p(Builder *b, Value *x)
{
    static const double series[] = {2, 2.0 / 3, 2.0 / 5, 2.0 / 7};
    Value *ratio = nn_div(b, x, nn_add_number(b, x, 2));
    Value *near = nn_mul(b, ratio, polynomial(b, squared(b, ratio), series, COUNT_OF(series)));
    Value *far = nn_unary(b, NN_LOG, nn_add_number(b, x, 1));
    return select_below(b, nn_unary(b, NN_ABS, x), 0.25, near, far);
}

static Value *build_tan(Builder *b, Value *x)
{
    Value *sine = nn_unary(b, NN_SIN, x);
    return nn_div(b, sine, nn_unary(b, NN_COS, x));
}

/* sqrt(1 - x * x) */
static Value *other_leg(Builder *b, Value *x)
{
    Value *below = one_minus(b, x);
    return nn_unary(b, NN_SQRT, nn_mul(b, below, nn_add_number(b, x, 1)));
}

static Value *build_cosh(Builder *b, Value *x)
{
    Value *magnitude = nn_unary(b, NN_ABS, x);
    Value *half = times_exp(b, nn_scalar_like(b, x, 0.5), magnitude);
    return nn_add(b, half, nn_number_binary(b, NN_DIV, 0.25, half));
}

static Value *build_sinh(Builder *b, Value *x)
{
    Value *cosine = nn_unary(b, NN_COSH, x);
    return nn_mul(b, cosine, nn_unary(b, NN_TANH, x));
}

/* log(1 + excess), where the excess tends to 2 * x - 1 but overflows on the way. */
static Value *inverse_hyperbolic(Builder *b, Value *x, Value *excess)
{
    Value *far = nn_add_number(b, nn_unary(b, NN_LOG, x), M_LN2);
    return select_below(b, x, 0x1p28, nn_unary(b, NN_LOG1P, excess), far);
}

static Value *build_asinh(Builder *b, Value *x)
{
    Value *magnitude = nn_unary(b, NN_ABS, x), *square = squared(b, x);
    Value *root = nn_unary(b, NN_SQRT, nn_add_number(b, square, 1));
    Value *excess = nn_add(b, magnitude, nn_div(b, square, nn_add_number(b, root, 1)));
    return with_sign_of(b, x, inverse_hyperbolic(b, magnitude, excess));
}

static Value *build_acosh(Builder *b, Value *x)
{
    Value *below = nn_add_number(b, x, -1);
    Value *root_above = nn_unary(b, NN_SQRT, nn_add_number(b, x, 1));
    return inverse_hyperbolic(b, x, nn_add(b, below, nn_mul(b, root_above, nn_unary(b, NN_SQRT, below))));
}

static Value *build_atanh(Builder *b, Value *x)
{
    Value *magnitude = nn_unary(b, NN_ABS, x);
    Value *excess = nn_mul_number(b, nn_div(b, magnitude, one_minus(b, magnitude)), 2);
    return with_sign_of(b, x, nn_mul_number(b, nn_unary(b, NN_LOG1P, excess), 0.5));
}

static Value *build_erf(Builder *b, Value *x)
{
    Value *square = nn_binary_number(b, NN_MIN, squared(b, x), 16);
    return nn_unary(b, NN_TANH, nn_mul(b, x, fitted(b, FIT_ERF, square)));
}

static Value *build_erfc(Builder *b, Value *x)
{
    Value *t = squash(b, nn_unary(b, NN_ABS, x), 2);
    Value *bell = nn_unary(b, NN_EXP, nn_unary(b, NN_NEG, squared(b, x)));
    Value *tail = nn_mul(b, bell, nn_mul(b, t, fitted(b, FIT_ERFC, t)));
    return select_below(b, x, 0, nn_number_binary(b, NN_SUB, 2, tail), tail);
}

static Value *build_rem(Builder *b, Value *x, Value *y)
{
    if (!type_is_float(x->type))
        return nn_sub(b, x, nn_mul(b, nn_div(b, x, y), y));
    Value *magnitude = nn_unary(b, NN_ABS, x);
    return with_sign_of(b, x, nn_binary(b, NN_FLOOR_MOD, magnitude, nn_unary(b, NN_ABS, y)));
}

static Value *build_clamp(Builder *b, Value *x, double lowest, double highest)
{
    if (lowest != -INFINITY)
        x = nn_binary_number(b, NN_MAX, x, lowest);
    return highest != INFINITY ? nn_binary_number(b, NN_MIN, x, highest) : x;
}

static Value *positive_or(Builder *b, Value *x, Value *otherwise)
{
    return nn_select(b, nn_binary_number(b, NN_GREATER, x, 0), x, otherwise);
}

static Value *build_leaky_relu(Builder *b, Value *x, double alpha)
{
    Value *leak = nn_mul_number(b, x, alpha);
    return alpha > 0 && alpha <= 1 ? nn_binary(b, NN_MAX, x, leak) : positive_or(b, x, leak);
}

static Value *build_gelu(Builder *b, Value *x, bool approximate)
{
    if (!approximate) {
        Value *twice_share = nn_unary(b, NN_ERFC, nn_mul_number(b, x, -M_SQRT1_2));
        return nn_mul(b, x, nn_mul_number(b, twice_share, 0.5));
    }
    /* (1 + tanh(u)) / 2 is sigmoid(2 * u). */
    const double slopes[] = {M_2_SQRTPI * M_SQRT2, M_2_SQRTPI * M_SQRT2 * 0.044715};
    Value *slope = polynomial(b, squared(b, x), slopes, COUNT_OF(slopes));
    return nn_mul(b, x, nn_unary(b, NN_SIGMOID, nn_mul(b, x, slope)));
}

static Value *build_hard_swish(Builder *b, Value *x)
{
    return nn_mul(b, x, nn_mul_number(b, nn_clamp(b, nn_add_number(b, x, 3), 0, 6), 1.0 / 6));
}

/* Beyond 40 the result is x itself, even in f64. As an activation this must be short, so it does without
 * log1p: the error stays below the rounding of 1, but results smaller than that are lost. */
static Value *build_softplus(Builder *b, Value *x)
{
    Value *power = nn_unary(b, NN_EXP, nn_binary_number(b, NN_MIN, x, 40));
    return nn_binary(b, NN_MAX, x, nn_unary(b, NN_LOG, nn_add_number(b, power, 1)));
}

/* clang-format off */
IDENTITY(square, squared(b, x))
IDENTITY(squared_difference, squared(b, nn_sub(b, x, y)))
IDENTITY(rem, build_rem(b, x, y))
IDENTITY(is_nan, nn_binary(b, NN_NOT_EQUAL, x, x))
IDENTITY(is_inf, nn_binary_number(b, NN_EQUAL, nn_unary(b, NN_ABS, x), INFINITY))
IDENTITY(is_finite, nn_binary_number(b, NN_LESS, nn_unary(b, NN_ABS, x), INFINITY))
IDENTITY(relu, nn_binary_number(b, NN_MAX, x, 0))
IDENTITY(clamp, build_clamp(b, x, op_float(op, "min"), op_float(op, "max")))
IDENTITY(leaky_relu, build_leaky_relu(b, x, op_float(op, "alpha")))
IDENTITY(prelu, positive_or(b, x, nn_mul(b, x, y)))
IDENTITY(elu, positive_or(b, x, nn_unary(b, NN_EXPM1, x)))
IDENTITY(hard_swish, build_hard_swish(b, x))

FORMULA(expm1, build_expm1(b, x))
FORMULA(log1p, build_log1p(b, x))
FORMULA(tan, build_tan(b, x))
FORMULA(asin, nn_binary(b, NN_ATAN2, x, other_leg(b, x)))
FORMULA(acos, nn_binary(b, NN_ATAN2, other_leg(b, x), x))
FORMULA(atan, nn_binary_number(b, NN_ATAN2, x, 1))
FORMULA(sinh, build_sinh(b, x))
FORMULA(cosh, build_cosh(b, x))
FORMULA(asinh, build_asinh(b, x))
FORMULA(acosh, build_acosh(b, x))
FORMULA(atanh, build_atanh(b, x))
FORMULA(erf, build_erf(b, x))
FORMULA(erfc, build_erfc(b, x))
FORMULA(gelu, build_gelu(b, x, op_bool(op, "approximate")))
FORMULA(softplus, build_softplus(b, x))
/* clang-format on */
