/* Between calibration and the choice of types: rewrites that pay only where the ranges are right for them. */
#include <math.h>

#include "compiler/passes/match.h"
#include "compiler/passes/quantize/annotation.h"

/* LiteRT's L2_NORMALIZATION: its fixed epsilon, its greatest rank, and the most squares that fit its sum. */
#define L2_EPSILON 1e-12F
enum { L2_MAX_RANK = 4, L2_MAX_LENGTH = 1 << 15 };

/* How many times coarser the steps may get from making room for a 1. */
#define MAX_COARSENING 4.0

static bool find_range(const Value *value, Range *range)
{
    const Op *note = nn_producer(value, NN_ANNOTATE);
    if (!note || !op_attr(note, "min") || !op_attr(note, "max"))
        return false;
    *range = (Range){op_float(note, "min"), op_float(note, "max")};
    return isfinite(range->highest - range->lowest);
}

static Value *with_range(Builder *b, Value *x, Range range)
{
    return nn_op(
        b, NN_ANNOTATE, VALUES(x),
        ATTRS({"min", attr_float(b->context, range.lowest)}, {"max", attr_float(b->context, range.highest)}));
}

/* Of what its steps cover, which includes 0. */
static double width_of(Range range)
{
    return fmax(range.highest, 0) - fmin(range.lowest, 0);
}

static Op *noted_producer(const Value *value, NnOp code)
{
    const Op *note = nn_producer(value, NN_ANNOTATE);
    Op *op = note ? nn_producer(note->operands[0], code) : NULL;
    return op && !op_stays_float(op) ? op : NULL;
}

static bool has_room_for_one(Range range)
{
    return range.highest + 1 <= MAX_COARSENING * width_of(range);
}

static bool spell_out_expm1(Builder *b, Op *op)
{
    Range x;
    if (op_stays_float(op) || !find_range(op->operands[0], &x))
        return false;
    Range y = {expm1(x.lowest), expm1(x.highest)};
    if (!has_room_for_one(y) || !isfinite((float)y.highest))
        return false;
    Value *power = with_range(b, nn_unary(b, NN_EXP, op->operands[0]), (Range){y.lowest + 1, y.highest + 1});
    return rewrite_replace(b, op, nn_add_number(b, power, -1));
}

static bool spell_out_log1p(Builder *b, Op *op)
{
    Range x;
    if (op_stays_float(op) || !find_range(op->operands[0], &x) || !has_room_for_one(x))
        return false;
    Range sum = {x.lowest + 1, x.highest + 1};
    if (sum.lowest < sum.highest / 64)
        return rewrite_decline("the least sums would have under four steps, where the logarithm is steepest");
    Value *shifted = with_range(b, nn_add_number(b, op->operands[0], 1), sum);
    return rewrite_replace(b, op, nn_unary(b, NN_LOG, shifted));
}

/* What is summed along one axis, which is -1 if there is none. A sum of one term is that term by now. */
static Value *terms_of(Value *total, int64_t *axis)
{
    const Op *sum = noted_producer(total, NN_REDUCE_SUM);
    if (sum && op_bool(sum, "keep_dims") && op_ints(sum, "axes").count == 1) {
        *axis = op_ints(sum, "axes").items[0];
        return sum->operands[0];
    }
    *axis = value_rank(total) - 1;
    while (*axis >= 0 && type_dim(total->type, *axis) != 1)
        --*axis;
    return total;
}

static Value *normalize_rows(Builder *b, Value *rows, Range range, int64_t length)
{
    bool fits = value_rank(rows) <= L2_MAX_RANK;
    Value *x = fits ? rows : with_range(b, nn_reshape(b, rows, INTS(-1, length)), range);
    Value *units = nn_op(b, NN_L2_NORMALIZE, VALUES(x),
                         ATTRS({"axis", attr_int(b->context, value_rank(x) - 1)},
                               {"epsilon", attr_float(b->context, L2_EPSILON)}));
    if (fits)
        return units;
    Value *shape = nn_shape(b, rows);
    return nn_op(b, NN_RESHAPE, VALUES(units, shape), NO_ATTRS);
}

/* x * rsqrt(max(sum(x * x), epsilon)), as prepare-quantization leaves it. The rounding of the sums costs in
 * proportion to their spread; the kernel's fixed steps, to the root of a row's length. The lesser wins. */
static bool join_l2_norm(Builder *b, Op *op)
{
    enum { SPREAD_PER_ROOT = 4 };
    Value *x = op->operands[0];
    const Op *root = noted_producer(op->operands[1], NN_RSQRT);
    const Op *bound = root ? noted_producer(root->operands[0], NN_MAX) : NULL;
    int64_t axis = 0, last = value_rank(x) - 1;
    const Op *square = bound ? noted_producer(terms_of(bound->operands[0], &axis), NN_MUL) : NULL;
    double epsilon;
    Range values, sums;
    if (!square || square->operands[0] != x || square->operands[1] != x || op_stays_float(op) || axis < 0 ||
        value_rank(x) != value_rank(op->results[0]) ||
        !match_scalar(b->context, bound->operands[1], &epsilon) || !find_range(x, &values) ||
        !find_range(root->operands[0], &sums))
        return false;
    int64_t length = type_dim(x->type, axis);
    if (length < 1 || length > L2_MAX_LENGTH ||
        sums.highest <= SPREAD_PER_ROOT * sqrt((double)length) * sums.lowest)
        return false;
    double step = width_of(values) / UINT8_MAX;
    if (step * step < fmax(epsilon, L2_EPSILON))
        return rewrite_decline("an epsilon would matter to a rounded row that is not all zeros");

    Value *rows = axis == last ? x : with_range(b, nn_move_axis(b, x, axis, last), values);
    Value *units = normalize_rows(b, rows, values, length);
    return rewrite_replace(b, op, axis == last ? units : nn_move_axis(b, units, last, axis));
}

void rewrite_by_range(Context *context, Op *function, bool has_l2_kernel)
{
    static const Pattern for_all[] = {
        {"spell-out-expm1", ROOT(NN_EXPM1), spell_out_expm1},
        {"spell-out-log1p", ROOT(NN_LOG1P), spell_out_log1p},
    };
    static const Pattern for_l2_kernel[] = {{"join-l2-norm", ROOT(NN_MUL), join_l2_norm}};
    const Patterns groups[] = {PATTERNS(for_all), PATTERNS(for_l2_kernel)};
    rewrite_sweeps(context, function, groups, has_l2_kernel ? 2 : 1, 1);
}
