/* The gamma function's family. Long sums are taken along an added last axis, which keeps the graphs small. */
#include "compiler/nn/decompose/formula.h"

/* Stirling's series is precise from here on. */
enum { STIRLING_START = 8 };

static Value *stirling_series(Builder *b, Value *x)
{
    static const double coefficients[] = {1.0 / 12, -1.0 / 360, 1.0 / 1260};
    Value *t = reciprocal(b, x);
    return nn_mul(b, t, polynomial(b, nn_mul(b, t, t), coefficients, COUNT_OF(coefficients)));
}

/* x or 1 - x, whichever is at least 0.5. */
static Value *reflect(Builder *b, Value *x)
{
    return select_below(b, x, 0.5, one_minus(b, x), x);
}

/* pi * x less whole multiples of pi, without rounding them. */
static Value *reduced_angle(Builder *b, Value *x)
{
    return nn_mul_number(b, nn_sub(b, x, nn_unary(b, NN_ROUND, x)), M_PI);
}

static Value *build_lgamma(Builder *b, Value *x)
{
    Value *y = reflect(b, x);
    Value *logarithm = nn_unary(b, NN_LOG, y);
    Value *first_zero = nn_add_number(b, y, -1);
    Value *zeros = nn_mul(b, first_zero, nn_add_number(b, y, -2));
    Value *near = nn_mul(b, zeros, fitted(b, FIT_LGAMMA, logarithm));
    Value *power = nn_add_number(b, y, -0.5);
    Value *far = nn_mul(b, power, nn_add_number(b, logarithm, -1));
    far = nn_add(b, far, nn_add_number(b, stirling_series(b, y), (log(2 * M_PI) - 1) / 2));
    Value *of_y = select_below(b, y, STIRLING_START, near, far);

    Value *sine = nn_unary(b, NN_ABS, nn_unary(b, NN_SIN, reduced_angle(b, x)));
    Value *both = nn_number_binary(b, NN_SUB, log(M_PI), nn_unary(b, NN_LOG, sine));
    return select_below(b, x, 0.5, nn_sub(b, both, of_y), of_y);
}

static Value *build_digamma(Builder *b, Value *x)
{
    Value *y = reflect(b, x);
    Value *lag = nn_div(b, fitted(b, FIT_DIGAMMA, squash(b, y, 1)), y);
    Value *of_y = nn_sub(b, nn_unary(b, NN_LOG, y), lag);
    Value *angle = reduced_angle(b, x);
    Value *reflected = nn_sub(b, of_y, nn_number_binary(b, NN_DIV, M_PI, nn_unary(b, NN_TAN, angle)));
    reflected = number_where(b, nn_binary_number(b, NN_EQUAL, angle, 0), NAN, reflected);
    return select_below(b, x, 0.5, reflected, of_y);
}

static Value *with_term_axis(Builder *b, Value *x)
{
    return nn_expand_dims(b, x, INTS(-1));
}

static Value *sum_terms(Builder *b, Value *terms)
{
    return nn_reduce(b, NN_REDUCE_SUM, terms, INTS(-1), false);
}

static Value *vector_like(Builder *b, const Value *like, const double *numbers, int count)
{
    return nn_constant(
        b, constant_floats(b->context, type_tensor(b->context, like->type->element, SHAPE(count)), numbers));
}

/* For q > 0: the first terms, then Euler and Maclaurin's formula for the rest. */
static Value *zeta_sum(Builder *b, Value *x, Value *q)
{
    static const double offsets[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    static const double bernoulli[] = {1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160};
    Value *exponent = nn_unary(b, NN_NEG, x), *column = with_term_axis(b, q);
    Value *bases = nn_add(b, column, vector_like(b, q, offsets, COUNT_OF(offsets)));
    Value *head = sum_terms(b, nn_binary(b, NN_POW, bases, with_term_axis(b, exponent)));

    const size_t taken = COUNT_OF(offsets);
    Value *start = nn_add_number(b, q, (double)taken), *t = reciprocal(b, start),
          *t_squared = nn_mul(b, t, t);
    Value *bounded = nn_binary_number(b, NN_MIN, x, 1000); /* the rest is 0 by then, and must not be NaN */
    Value *series = nn_scalar_like(b, x, bernoulli[COUNT_OF(bernoulli) - 1]);
    for (int k = COUNT_OF(bernoulli) - 1; k > 0; k--) {
        Value *odd = nn_add_number(b, bounded, 2 * k - 1);
        Value *rising = nn_mul(b, odd, nn_add_number(b, bounded, 2 * k));
        series = nn_add_number(b, nn_mul(b, series, nn_mul(b, rising, t_squared)), bernoulli[k - 1]);
    }
    series = nn_mul(b, t, nn_add_number(b, nn_mul(b, series, nn_mul(b, bounded, t)), 0.5));
    Value *integral_power = one_minus(b, x);
    Value *rest = nn_add(b, series, reciprocal(b, nn_add_number(b, x, -1)));
    return nn_add(b, head, nn_mul(b, rest, nn_binary(b, NN_POW, start, integral_power)));
}

/* The terms of a negative q, which need a whole x, are those from 1 - fraction up to but not including 1 - q.
 */
static Value *build_zeta(Builder *b, Value *x, Value *q)
{
    Value *fraction = nn_sub(b, q, nn_unary(b, NN_FLOOR, q));
    Value *ahead = zeta_sum(b, x, select_below(b, q, 0, fraction, q));
    Value *mirrored = zeta_sum(b, x, one_minus(b, fraction));
    mirrored = nn_sub(b, mirrored, zeta_sum(b, x, one_minus(b, q)));
    Value *behind = nn_mul(b, mirrored, nn_number_binary(b, NN_POW, -1, x));
    Value *sum = select_below(b, q, 0, nn_add(b, ahead, behind), ahead);
    sum = number_where(b, nn_binary_number(b, NN_EQUAL, x, 1), INFINITY, sum);
    return number_where(b, nn_binary_number(b, NN_LESS, x, 1), NAN, sum);
}

static Value *build_polygamma(Builder *b, Value *n, Value *x)
{
    Value *next = nn_add_number(b, n, 1);
    Value *sign = nn_number_binary(b, NN_POW, -1, next);
    Value *sum = nn_mul(b, sign, nn_binary(b, NN_ZETA, next, x));
    Value *derivative = times_exp(b, sum, nn_unary(b, NN_LGAMMA, next));
    Value *plain = nn_unary(b, NN_DIGAMMA, x);
    return nn_select(b, nn_binary_number(b, NN_EQUAL, n, 0), plain, derivative);
}

/* log(a^a * exp(-a) / gamma(a)), whose large terms cancel. */
static Value *log_peak(Builder *b, Value *a)
{
    Value *logarithm = nn_unary(b, NN_LOG, a);
    Value *near = nn_mul(b, a, nn_add_number(b, logarithm, -1));
    near = nn_sub(b, near, nn_unary(b, NN_LGAMMA, a));
    Value *far = nn_mul_number(b, nn_add_number(b, logarithm, -log(2 * M_PI)), 0.5);
    return select_below(b, a, STIRLING_START, near, nn_sub(b, far, stirling_series(b, a)));
}

/* log(x^a * exp(-x) / gamma(a)) */
static Value *log_density(Builder *b, Value *a, Value *x)
{
    Value *ratio = nn_binary_number(b, NN_MIN, nn_div(b, x, a), 0x1p120);
    Value *logarithm = nn_unary(b, NN_LOG, ratio);
    Value *fall = nn_mul(b, a, nn_add(b, logarithm, one_minus(b, ratio)));
    return nn_add(b, fall, log_peak(b, a));
}

/* The incomplete functions are integrals of exp(exponent(v)) over all v > 0, where the exponent falls from 0.
 * The trapezoid rule in u, for v = exp(u - exp(-u)) / rate, takes a fixed number of terms for any parameters,
 * which series and continued fractions do not. */
enum { NODE_COUNT = 128 };

typedef struct {
    Value *rate;            /* about how fast the exponent falls */
    Value *nodes, *weights; /* along the term axis */
} Quadrature;

static Quadrature quadrature_for(Builder *b, Value *slope, Value *curvature)
{
    const double first = -3.2, step = 0.15;
    double nodes[NODE_COUNT], weights[NODE_COUNT];
    for (int i = 0; i < NODE_COUNT; i++) {
        double u = first + step * i, node = exp(u - exp(-u));
        nodes[i] = (float)node; /* which hides the differences between C libraries */
        weights[i] = (float)(step * node * (1 + exp(-u)));
    }
    Value *steepness = nn_unary(b, NN_ABS, slope);
    Quadrature rule = {.rate = nn_add(b, steepness, nn_unary(b, NN_SQRT, curvature))};
    Value *column = with_term_axis(b, rule.rate);
    rule.nodes = nn_div(b, vector_like(b, slope, nodes, NODE_COUNT), column);
    rule.weights = vector_like(b, slope, weights, NODE_COUNT);
    return rule;
}

static Value *integrate(Builder *b, const Quadrature *rule, Value *exponents, Value *log_factor)
{
    Value *sum = sum_terms(b, nn_mul(b, nn_unary(b, NN_EXP, exponents), rule->weights));
    Value *integral = nn_div(b, sum, rule->rate);
    return nn_mul(b, integral, nn_unary(b, NN_EXP, log_factor));
}

static Value *times_column(Builder *b, Value *terms, Value *x)
{
    return nn_mul(b, terms, with_term_axis(b, x));
}

/* 1 where the condition holds, else -1. */
static Value *direction(Builder *b, Value *condition, const Value *like)
{
    return number_where(b, condition, 1, nn_scalar_like(b, like, -1));
}

static Value *nan_unless_positive(Builder *b, Value *parameter, Value *result)
{
    return number_where(b, nn_binary_number(b, NN_LESS_EQUAL, parameter, 0), NAN, result);
}

/* Integrates over t = x * exp(+-v), away from the density's peak, and gets the other side by subtraction. */
static Value *build_igamma(Builder *b, Value *a, Value *unbounded, bool wants_upper)
{
    Value *x = nn_binary_number(b, NN_MIN, unbounded, 0x1p120);
    Value *is_upper = nn_binary(b, NN_GREATER, x, nn_binary_number(b, NN_MAX, a, 0.25));
    Quadrature rule = quadrature_for(b, nn_sub(b, a, x), x);
    Value *v = times_column(b, rule.nodes, direction(b, is_upper, x));
    Value *rise = times_column(b, v, a);
    Value *exponents = nn_sub(b, rise, times_column(b, nn_unary(b, NN_EXPM1, v), x));
    Value *side = integrate(b, &rule, exponents, log_density(b, a, x));
    Value *other = one_minus(b, side);
    return nan_unless_positive(
        b, a, nn_select(b, is_upper, wants_upper ? side : other, wants_upper ? other : side));
}

/* Integrates over the logit of t, down from that of x; y is 1 - x. The exponent has two equal forms, of which
 * the one in y cancels less when x is near 1. */
static Value *beta_below(Builder *b, Value *p, Value *q, Value *x, Value *y)
{
    Value *n = nn_add(b, p, q), *nx = nn_mul(b, n, x);
    Value *slope = nn_sub(b, p, nx);
    Quadrature rule = quadrature_for(b, slope, nn_mul(b, nx, y));
    Value *uses_y = nn_binary_number(b, NN_GREATER, x, 0.75);
    Value *v = times_column(b, rule.nodes, direction(b, uses_y, x));
    v = nn_binary_number(b, NN_MIN, v, 60); /* XNNPACK's logarithm of an infinity is finite */
    Value *rise = times_column(b, v, nn_select(b, uses_y, q, p));
    Value *change = nn_unary(b, NN_EXPM1, v);
    change = nn_unary(b, NN_LOG1P, times_column(b, change, nn_select(b, uses_y, y, x)));
    Value *exponents = nn_sub(b, rise, times_column(b, change, n));

    Value *log_factor = log_density(b, p, nx);
    log_factor = nn_add(b, log_factor, log_density(b, q, nn_mul(b, n, y)));
    return integrate(b, &rule, exponents, nn_sub(b, log_factor, log_peak(b, n)));
}

/* Past the middle, betainc(p, q, x) = 1 - betainc(q, p, 1 - x). */
static Value *build_betainc(Builder *b, Value *p, Value *q, Value *x)
{
    Value *y = one_minus(b, x);
    Value *pull = nn_mul(b, x, nn_add_number(b, q, 1));
    Value *swaps = nn_binary(b, NN_GREATER, pull, nn_mul(b, y, nn_add_number(b, p, 1)));
    Value *first = nn_select(b, swaps, q, p), *second = nn_select(b, swaps, p, q);
    Value *share = nn_select(b, swaps, y, x), *rest = nn_select(b, swaps, x, y);
    Value *side = beta_below(b, first, second, share, rest);
    Value *result = nn_select(b, swaps, one_minus(b, side), side);
    return nan_unless_positive(b, nn_binary(b, NN_MIN, p, q), result);
}

/* clang-format off */
FORMULA(lgamma, build_lgamma(b, x))
FORMULA(digamma, build_digamma(b, x))
FORMULA(zeta, build_zeta(b, x, y))
FORMULA(polygamma, build_polygamma(b, x, y))
FORMULA(igamma, build_igamma(b, x, y, false))
FORMULA(igammac, build_igamma(b, x, y, true))
FORMULA(betainc, build_betainc(b, x, y, z))
/* clang-format on */
