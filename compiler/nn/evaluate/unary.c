#include "compiler/nn/evaluate/number.h"
#include "compiler/support/processor.h"

static double sign(double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

static double square(double x)
{
    return x * x;
}

static double negate(double x)
{
    return -x;
}

static double round_to_even(double x)
{
    return fabs(x - trunc(x)) == 0.5 ? 2 * round(x / 2) : round(x);
}

static double reciprocal_root(double x)
{
    return 1 / sqrt(x);
}

static double relu(double x)
{
    return x < 0 ? 0 : x;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double elu(double x)
{
    return x > 0 ? x : expm1(x);
}

static double gelu(double x)
{
    return x * erfc(-x * M_SQRT1_2) / 2;
}

/* (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel. */
static double approximate_gelu(double x)
{
    return x * sigmoid(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x));
}

static double clamp(double x, double lowest, double highest)
{
    x = x < lowest ? lowest : x;
    return x > highest ? highest : x;
}

static double hard_swish(double x)
{
    return x * (clamp(x + 3, 0, 6) / 6);
}

static double softplus(double x)
{
    return relu(x) + log1p(exp(-fabs(x)));
}

static double test_nan(double x)
{
    return isnan(x) != 0;
}

static double test_infinite(double x)
{
    return isinf(x) != 0;
}

static double test_finite(double x)
{
    return isfinite(x) != 0;
}

typedef double (*FloatFunction)(double x);

/* clang-format off */
static const FloatFunction float_functions[NN_OP_COUNT] = {
    [NN_ABS] = fabs, [NN_NEG] = negate, [NN_SIGN] = sign, [NN_SQUARE] = square,
    [NN_CEIL] = ceil, [NN_FLOOR] = floor, [NN_ROUND] = round_to_even,
    [NN_SQRT] = sqrt, [NN_RSQRT] = reciprocal_root,
    [NN_EXP] = exp, [NN_EXPM1] = expm1, [NN_LOG] = log, [NN_LOG1P] = log1p,
    [NN_SIN] = sin, [NN_COS] = cos, [NN_TAN] = tan, [NN_ASIN] = asin, [NN_ACOS] = acos, [NN_ATAN] = atan,
    [NN_SINH] = sinh, [NN_COSH] = cosh, [NN_TANH] = tanh,
    [NN_ASINH] = asinh, [NN_ACOSH] = acosh, [NN_ATANH] = atanh,
    [NN_ERF] = erf, [NN_ERFC] = erfc,
    [NN_IS_NAN] = test_nan, [NN_IS_INF] = test_infinite, [NN_IS_FINITE] = test_finite,
    [NN_RELU] = relu, [NN_SIGMOID] = sigmoid, [NN_ELU] = elu, [NN_GELU] = gelu,
    [NN_HARD_SWISH] = hard_swish, [NN_SOFTPLUS] = softplus,
};
/* clang-format on */

enum { CLAMP_BLOCK = 8 };

/* Most activations are these. The blocks are for the C compiler to make vectors of. */
INLINE void clamp_floats(float *restrict to, const float *restrict from, int64_t blocks, float lowest,
                         float highest)
{
    for (int64_t block = 0; block < blocks; block++, to += CLAMP_BLOCK, from += CLAMP_BLOCK) {
        for (int i = 0; i < CLAMP_BLOCK; i++) {
            float x = from[i] < lowest ? lowest : from[i];
            x = x > highest ? highest : x;
            to[i] = isnan(from[i]) ? NAN : x;
        }
    }
}

WITH_AVX static void clamp_floats_with_avx(float *restrict to, const float *restrict from, int64_t blocks,
                                           float lowest, float highest)
{
    clamp_floats(to, from, blocks, lowest, highest);
}

static void map_floats(Evaluation *evaluation)
{
    const Op *op = evaluation->op;
    NnOp code = (NnOp)op->info->code;
    FloatFunction function = op_bool(op, "approximate") ? approximate_gelu : float_functions[code];
    double lowest = op_float(op, "min"), highest = op_float(op, "max"), alpha = op_float(op, "alpha");
    int64_t count = type_count(evaluation->outputs->type), work = 0;
    bool clamps = evaluation->outputs->type->element == ELEMENT_F32 && (code == NN_RELU || code == NN_CLAMP);
    int64_t blocks = clamps ? count / CLAMP_BLOCK : 0;
    float low = code == NN_RELU ? 0 : (float)lowest, high = code == NN_RELU ? INFINITY : (float)highest;
    if (HAS_AVX)
        clamp_floats_with_avx(evaluation->outputs->data, evaluation->inputs->data, blocks, low, high);
    else
        clamp_floats(evaluation->outputs->data, evaluation->inputs->data, blocks, low, high);
    for (int64_t i = blocks * CLAMP_BLOCK; i < count && keep_working(evaluation->context, &work, 1); i++) {
        double x = number_get(evaluation->inputs, i).real;
        double y = function           ? function(x)
                   : code == NN_CLAMP ? clamp(x, lowest, highest)
                   : x > 0            ? x
                                      : alpha * x;
        tensor_set_float(evaluation->outputs, i, canonical(y));
    }
}

static uint64_t map_integer(NnOp code, Element element, uint64_t x)
{
    bool is_negative = element_info[element].is_signed && (int64_t)x < 0;
    switch (code) {
    case NN_ABS:
        return is_negative ? -x : x;
    case NN_NEG:
        return -x;
    case NN_SIGN:
        return is_negative ? UINT64_MAX : x != 0;
    case NN_SQUARE:
        return x * x;
    case NN_RELU:
        return is_negative ? 0 : x;
    case NN_NOT:
        return element == ELEMENT_BOOL ? !x : ~x;
    default:
        return 0;
    }
}

static void map_integers(Evaluation *evaluation)
{
    const Tensor *x = evaluation->inputs;
    NnOp code = nn_code(evaluation->op);
    int64_t count = type_count(x->type), work = 0;
    for (int64_t i = 0; i < count && keep_working(evaluation->context, &work, 1); i++) {
        uint64_t y = map_integer(code, x->type->element, (uint64_t)tensor_get_integer(x, i));
        tensor_set_integer(evaluation->outputs, i, (int64_t)y);
    }
}

void evaluate_unary(Evaluation *evaluation)
{
    if (type_is_float(evaluation->inputs->type))
        map_floats(evaluation);
    else
        map_integers(evaluation);
}
