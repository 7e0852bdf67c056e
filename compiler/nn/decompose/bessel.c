/* Bessel functions of order 0 and 1. fits.def says what each polynomial stands for. */
#include "compiler/nn/decompose/formula.h"

static const struct {
    Fit i, i_near, k_near, k_far, j_near, y_near, modulus, phase;
} fits[] = {
    {FIT_I0, FIT_I0_NEAR, FIT_K0_NEAR, FIT_K0_FAR, FIT_J0_NEAR, FIT_Y0_NEAR, FIT_MODULUS0_FAR,
     FIT_PHASE0_FAR},
    {FIT_I1, FIT_I1_NEAR, FIT_K1_NEAR, FIT_K1_FAR, FIT_J1_NEAR, FIT_Y1_NEAR, FIT_MODULUS1_FAR,
     FIT_PHASE1_FAR},
};

static Value *scaled_i(Builder *b, Value *x, int order)
{
    Value *t = squash(b, nn_unary(b, NN_ABS, x), 4);
    Value *envelope = nn_unary(b, NN_SQRT, t);
    if (order == 1)
        envelope = nn_mul(b, envelope, nn_mul(b, x, t));
    return nn_mul(b, envelope, fitted(b, fits[order].i, t));
}

static Value *build_i(Builder *b, Value *x, int order)
{
    Value *scaled = scaled_i(b, x, order);
    return times_exp(b, scaled, nn_unary(b, NN_ABS, x));
}

/* A function of the second kind near 0: factor * x^order * first(x^2) * log(x) + rest(x^2) / x^order. */
static Value *second_kind_near(Builder *b, Value *x, int order, Fit first, double factor, Fit rest)
{
    Value *square = nn_mul(b, x, x);
    Value *logarithm = nn_unary(b, NN_LOG, x);
    if (order == 1) { /* x * log(x) is 0 at 0 */
        Value *is_zero = nn_binary_number(b, NN_EQUAL, x, 0);
        logarithm = number_where(b, is_zero, 0, nn_mul(b, x, logarithm));
    }
    Value *singular = nn_mul(b, logarithm, fitted(b, first, square));
    if (factor != 1)
        singular = nn_mul_number(b, singular, factor);
    Value *regular = fitted(b, rest, square);
    return nn_add(b, singular, order == 1 ? nn_div(b, regular, x) : regular);
}

static Value *build_k(Builder *b, Value *x, int order, bool scaled)
{
    Value *near = second_kind_near(b, x, order, fits[order].i_near, 1, fits[order].k_near);
    Value *t = reciprocal(b, x);
    Value *envelope = nn_unary(b, NN_SQRT, t);
    Value *far = nn_mul(b, envelope, fitted(b, fits[order].k_far, t));
    if (scaled)
        near = nn_mul(b, near, nn_unary(b, NN_EXP, x));
    else
        far = nn_mul(b, far, nn_unary(b, NN_EXP, nn_unary(b, NN_NEG, x)));
    return select_below(b, x, 1, near, far);
}

/* From 2 on, J and Y are the cosine and the sine of one slowly fading wave. */
static Value *wave(Builder *b, Value *x, int order, NnOp part)
{
    Value *t = reciprocal(b, x);
    Value *envelope = nn_unary(b, NN_SQRT, t);
    Value *modulus = nn_mul(b, envelope, fitted(b, fits[order].modulus, t));
    return nn_mul(b, modulus, nn_unary(b, part, nn_add(b, x, fitted(b, fits[order].phase, t))));
}

static Value *build_j(Builder *b, Value *x, int order)
{
    Value *magnitude = nn_unary(b, NN_ABS, x);
    Value *near = fitted(b, fits[order].j_near, nn_mul(b, x, x));
    Value *far = wave(b, magnitude, order, NN_COS);
    if (order == 1) {
        near = nn_mul(b, near, x);
        far = with_sign_of(b, x, far);
    }
    return select_below(b, magnitude, 2, near, far);
}

static Value *build_y(Builder *b, Value *x, int order)
{
    Value *near = second_kind_near(b, x, order, fits[order].j_near, M_2_PI, fits[order].y_near);
    return select_below(b, x, 2, near, wave(b, x, order, NN_SIN));
}

/* clang-format off */
FORMULA(bessel_i0, build_i(b, x, 0))
FORMULA(bessel_i1, build_i(b, x, 1))
FORMULA(bessel_i0e, scaled_i(b, x, 0))
FORMULA(bessel_i1e, scaled_i(b, x, 1))
FORMULA(bessel_j0, build_j(b, x, 0))
FORMULA(bessel_j1, build_j(b, x, 1))
FORMULA(bessel_k0, build_k(b, x, 0, false))
FORMULA(bessel_k1, build_k(b, x, 1, false))
FORMULA(bessel_k0e, build_k(b, x, 0, true))
FORMULA(bessel_k1e, build_k(b, x, 1, true))
FORMULA(bessel_y0, build_y(b, x, 0))
FORMULA(bessel_y1, build_y(b, x, 1))
/* clang-format on */
