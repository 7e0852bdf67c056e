/* Named integrals and their inverses. fits.def says what each polynomial stands for. */
#include "compiler/nn/decompose/formula.h"

/* `rest` is 1 - x * x, which callers can give more exactly than x does. */
static Value *inverse_erf(Builder *b, Value *x, Value *rest)
{
    Value *growth = nn_unary(b, NN_SQRT, nn_number_binary(b, NN_SUB, 3, nn_unary(b, NN_LOG, rest)));
    Value *v = nn_binary_number(b, NN_MAX, reciprocal(b, growth), 0.095);
    Value *ratio = fitted(b, FIT_ERFINV, v);
    return nn_mul(b, ratio, nn_mul(b, x, growth));
}

static Value *build_erfinv(Builder *b, Value *x)
{
    Value *below = one_minus(b, x);
    return inverse_erf(b, x, nn_mul(b, below, nn_add_number(b, x, 1)));
}

static Value *build_ndtri(Builder *b, Value *share)
{
    Value *rest = nn_mul_number(b, nn_mul(b, share, one_minus(b, share)), 4);
    return inverse_erf(b, nn_mul_number(b, nn_add_number(b, share, -0.5), 2 * M_SQRT2), rest);
}

/* The product x * t is taken in a form that survives the overflow of x * x. */
static Value *build_dawson(Builder *b, Value *x)
{
    Value *envelope = nn_number_binary(b, NN_DIV, 8, nn_add(b, x, nn_number_binary(b, NN_DIV, 8, x)));
    return nn_mul(b, envelope, fitted(b, FIT_DAWSON, squash(b, nn_mul(b, x, x), 8)));
}

static Value *build_expint(Builder *b, Value *x)
{
    Value *logarithm = nn_unary(b, NN_LOG, x);
    Value *near = nn_add(b, logarithm, fitted(b, FIT_EXPINT_NEAR, x));
    Value *t = reciprocal(b, x);
    return select_below(b, x, 6, near, times_exp(b, nn_mul(b, t, fitted(b, FIT_EXPINT_FAR, t)), x));
}

static Value *build_fresnel(Builder *b, Value *x, bool is_sine)
{
    Value *magnitude = nn_unary(b, NN_ABS, x), *square = nn_mul(b, x, x);
    Value *series = fitted(b, is_sine ? FIT_FRESNEL_SIN : FIT_FRESNEL_COS, nn_mul(b, square, square));
    Value *near = nn_mul(b, series, is_sine ? nn_mul(b, x, square) : x);

    Value *t = reciprocal(b, magnitude);
    Value *angle = nn_mul_number(b, nn_binary_number(b, NN_MIN, square, 0x1p100), M_PI_2);
    Value *sine = nn_unary(b, NN_SIN, angle), *cosine = nn_unary(b, NN_COS, angle);
    Value *f = nn_mul(b, is_sine ? cosine : sine, fitted(b, FIT_FRESNEL_F, t));
    Value *g = nn_mul(b, is_sine ? sine : cosine, fitted(b, FIT_FRESNEL_G, t));
    Value *ripple = nn_mul(b, t, nn_binary(b, is_sine ? NN_ADD : NN_SUB, g, f));
    return select_below(b, magnitude, 1.25, near,
                        with_sign_of(b, x, nn_number_binary(b, NN_SUB, 0.5, ripple)));
}

/* spence(x) + spence(1 / x) = -log(x)^2 / 2 and spence(y) + spence(1 - y) = pi^2 / 6 - log(y) * log(1 - y)
 * bring every argument to between 0.5 and 1. */
static Value *build_spence(Builder *b, Value *x)
{
    Value *logarithm = nn_unary(b, NN_LOG, x);
    Value *own = nn_unary(b, NN_NEG, nn_unary(b, NN_ABS, logarithm));
    Value *y = nn_binary(b, NN_MIN, x, reciprocal(b, x));
    Value *other = nn_unary(b, NN_LOG1P, nn_unary(b, NN_NEG, y));
    Value *u = select_below(b, y, 0.5, other, own);
    Value *core = nn_mul(b, u, fitted(b, FIT_SPENCE, u));
    Value *is_zero = nn_binary_number(b, NN_EQUAL, y, 0);
    Value *cross = number_where(b, is_zero, 0, nn_mul(b, own, other));
    Value *reflected = nn_number_binary(b, NN_SUB, M_PI * M_PI / 6, nn_add(b, core, cross));
    Value *of_y = select_below(b, y, 0.5, reflected, core);
    Value *inverted = nn_sub(b, nn_mul_number(b, nn_mul(b, logarithm, logarithm), -0.5), of_y);
    return select_below(b, x, 1, of_y, inverted);
}

/* clang-format off */
FORMULA(erfinv, build_erfinv(b, x))
FORMULA(ndtri, build_ndtri(b, x))
FORMULA(dawson, build_dawson(b, x))
FORMULA(expint, build_expint(b, x))
FORMULA(fresnel_cos, build_fresnel(b, x, false))
FORMULA(fresnel_sin, build_fresnel(b, x, true))
FORMULA(spence, build_spence(b, x))
/* clang-format on */
