/* Reductions, scans and normalisation. */
#include "compiler/nn/decompose/formula.h"
#include "compiler/nn/decompose/sizes.h"

static Value *build_mean(Builder *b, Value *x, Ints axes, bool keep_dims)
{
    if (type_is_integer(x->type) && x->type->element != ELEMENT_U64)
        x = nn_cast(b, x, ELEMENT_I64); /* so that the sum does not wrap */
    Value *sum = nn_reduce(b, NN_REDUCE_SUM, x, axes, keep_dims);
    Size terms = size_of_axes(x, axes);
    if (!terms.axes && terms.factor == 0 && type_is_integer(x->type))
        return sum;
    if (!terms.axes)
        return nn_binary_number(b, NN_DIV, sum, (double)terms.factor);
    return nn_div(b, sum, nn_cast(b, nn_squeeze(b, size_build(b, terms), INTS(0)), x->type->element));
}

/* Moves the cells along an axis, towards its end if the distance is positive, and fills in a number. */
static Value *shift_in(Builder *b, Value *x, int rank, int axis, int64_t distance, double fill)
{
    int64_t pads[2 * MAX_RANK] = {0};
    pads[2 * axis + (distance < 0)] = distance < 0 ? -distance : distance;
    Value *kept =
        distance < 0 ? nn_slice(b, x, axis, -distance, INT64_MAX, 1) : nn_slice(b, x, axis, 0, -distance, 1);
    return nn_pad(b, kept, (Ints){pads, 2 * rank}, fill);
}

/* Each step doubles the run of cells that a sum or product covers. */
bool decompose_scan(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    int axis = (int)op_int(op, "axis"), rank = value_rank(x), direction = op_bool(op, "reverse") ? -1 : 1;
    int64_t length = type_dim(x->type, axis);
    if (length == DYNAMIC || length > INT32_MAX)
        return false;
    NnOp combine = nn_is(op, NN_CUMSUM) ? NN_ADD : NN_MUL;
    double neutral = combine == NN_MUL;
    if (op_bool(op, "exclusive") && length > 0) {
        x = shift_in(b, x, rank, axis, direction, neutral);
        length--;
    }
    for (int64_t run = 1; run < length; run *= 2)
        x = nn_binary(b, combine, x, shift_in(b, x, rank, axis, run * direction, neutral));
    results[0] = x;
    return true;
}

static Value *reduce_along(Builder *b, const Op *op, NnOp code, Value *x)
{
    return nn_reduce(b, code, x, INTS(op_int(op, "axis")), true);
}

static Value *below_greatest(Builder *b, const Op *op, Value *x)
{
    return nn_sub(b, x, reduce_along(b, op, NN_REDUCE_MAX, x));
}

static Value *build_softmax(Builder *b, const Op *op, Value *x)
{
    Value *powers = nn_unary(b, NN_EXP, below_greatest(b, op, x));
    return nn_div(b, powers, reduce_along(b, op, NN_REDUCE_SUM, powers));
}

static Value *build_log_softmax(Builder *b, const Op *op, Value *x)
{
    Value *shifted = below_greatest(b, op, x);
    Value *sum = reduce_along(b, op, NN_REDUCE_SUM, nn_unary(b, NN_EXP, shifted));
    return nn_sub(b, shifted, nn_unary(b, NN_LOG, sum));
}

static Value *build_l2_normalize(Builder *b, const Op *op, Value *x)
{
    Value *sum = reduce_along(b, op, NN_REDUCE_SUM, nn_unary(b, NN_SQUARE, x));
    return nn_mul(b, x, nn_unary(b, NN_RSQRT, nn_binary_number(b, NN_MAX, sum, op_float(op, "epsilon"))));
}

/* With constant statistics, only the last two ops are left after folding. */
bool decompose_batch_norm(Builder *b, Op *op, Value **results)
{
    Value *const *operands = op->operands;
    int rank = value_rank(operands[NORM_INPUT]);
    int64_t axis = op_int(op, "axis");
    Value *variance = nn_add_number(b, operands[NORM_VARIANCE], op_float(op, "epsilon"));
    Value *factor = nn_mul(b, operands[NORM_SCALE], nn_unary(b, NN_RSQRT, variance));
    Value *shift = nn_sub(b, operands[NORM_OFFSET], nn_mul(b, operands[NORM_MEAN], factor));
    Value *scaled = nn_mul(b, operands[NORM_INPUT], nn_along_axis(b, factor, rank, axis));
    results[0] = nn_add(b, scaled, nn_along_axis(b, shift, rank, axis));
    return true;
}

static int64_t neighbours(const Op *op, const char *side)
{
    int64_t wanted = op_int(op, side), channels = type_dim(op->operands[0]->type, -1);
    return channels > 0 && wanted >= channels ? channels - 1 : wanted;
}

static Value *build_lrn(Builder *b, const Op *op, Value *x)
{
    int rank = value_rank(op->operands[0]);
    int64_t pads[2 * MAX_RANK] = {0};
    pads[2 * rank - 2] = neighbours(op, "before");
    pads[2 * rank - 1] = neighbours(op, "after");
    int64_t reach = pads[2 * rank - 2] + pads[2 * rank - 1];
    Value *squares = nn_pad(b, nn_unary(b, NN_SQUARE, x), (Ints){pads, 2 * rank}, 0);
    Value *sum = nn_slice(b, squares, -1, reach, INT64_MAX, 1);
    for (int64_t start = 0; start < reach; start++)
        sum = nn_add(b, sum, nn_slice(b, squares, -1, start, start - reach, 1));
    Value *base = nn_add_number(b, nn_mul_number(b, sum, op_float(op, "alpha")), op_float(op, "bias"));
    return nn_mul(b, x, nn_binary_number(b, NN_POW, base, -op_float(op, "beta")));
}

/* clang-format off */
FORMULA(reduce_mean, build_mean(b, x, op_ints(op, "axes"), op_bool(op, "keep_dims")))
FORMULA(softmax, build_softmax(b, op, x))
FORMULA(log_softmax, build_log_softmax(b, op, x))
FORMULA(l2_normalize, build_l2_normalize(b, op, x))
FORMULA(lrn, build_lrn(b, op, x))
/* clang-format on */
