#include "compiler/nn/decompose/formula.h"

static const struct {
    double centre;
    const double *coefficients;
    size_t count;
} fits[] = {
#define FIT(name, centre, ...) \
    {centre, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))},
#include "compiler/nn/decompose/fits.def"
#undef FIT
};

Value *fitted(Builder *b, Fit fit, Value *variable)
{
    if (fits[fit].centre != 0)
        variable = nn_add_number(b, variable, -fits[fit].centre);
    return polynomial(b, variable, fits[fit].coefficients, fits[fit].count);
}

Value *polynomial(Builder *b, Value *x, const double *coefficients, size_t count)
{
    Value *sum = nn_mul_number(b, x, coefficients[count - 1]);
    for (size_t i = count - 2; i > 0; i--)
        sum = nn_mul(b, nn_add_number(b, sum, coefficients[i]), x);
    return nn_add_number(b, sum, coefficients[0]);
}

Value *reciprocal(Builder *b, Value *x)
{
    return nn_number_binary(b, NN_DIV, 1, x);
}

Value *one_minus(Builder *b, Value *x)
{
    return nn_number_binary(b, NN_SUB, 1, x);
}

Value *squash(Builder *b, Value *x, double scale)
{
    return nn_number_binary(b, NN_DIV, scale, nn_add_number(b, x, scale));
}

Value *times_exp(Builder *b, Value *factor, Value *x)
{
    Value *root = nn_unary(b, NN_EXP, nn_mul_number(b, x, 0.5));
    return nn_mul(b, nn_mul(b, root, factor), root);
}

Value *with_sign_of(Builder *b, Value *x, Value *magnitude)
{
    return nn_mul(b, magnitude, nn_unary(b, NN_SIGN, x));
}

Value *select_below(Builder *b, Value *x, double bound, Value *below, Value *otherwise)
{
    return nn_select(b, nn_binary_number(b, NN_LESS, x, bound), below, otherwise);
}

Value *number_where(Builder *b, Value *condition, double number, Value *otherwise)
{
    return nn_select(b, condition, nn_scalar_like(b, otherwise, number), otherwise);
}

Value *widen(Builder *b, Value *x)
{
    Element element = x->type->element;
    return element == ELEMENT_F16 || element == ELEMENT_BF16 ? nn_cast(b, x, ELEMENT_F32) : x;
}
