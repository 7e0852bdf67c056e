/* stablehlo-prepare: rewrites the nn ops that StableHLO lacks as others that it has. */
#include <math.h>

#include "compiler/nn/fit/rewrites.h"
#include "compiler/nn/idioms.h"
#include "compiler/stablehlo/from_nn/emit.h"
#include "compiler/stablehlo/stablehlo.h"

static bool is_half(const Value *value)
{
    return value->type->element == ELEMENT_F16 || value->type->element == ELEMENT_BF16;
}

/* nn rounds once, at the end of an op: so sums, and ops that are done in steps, are done in f32. */
static bool widen_halves(Builder *b, Op *op)
{
    static const bool sums[NN_OP_COUNT + 1] = {
        [NN_REDUCE_SUM] = true, [NN_REDUCE_PROD] = true,  [NN_CUMSUM] = true,
        [NN_CUMPROD] = true,    [NN_AVERAGE_POOL] = true, [NN_RANGE] = true};
    static const bool exact[NN_OP_COUNT + 1] = {
        [NN_NEXT_AFTER] = true, [NN_QUANTIZE] = true, [NN_STACK] = true,   [NN_SPLIT] = true,
        [NN_RELU] = true,       [NN_SHAPE] = true,    [NN_OP_COUNT] = true};
    NnOp code = nn_code(op);
    if (exact[code] || !op->operand_count || !is_half(op->operands[0]))
        return false;
    if (!sums[code] && code != NN_FLOOR_DIV && (hlo_has_counterpart(op) || !op->info->decompose))
        return false;
    Value **operands = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = is_half(op->operands[i]) ? nn_cast(b, op->operands[i], ELEMENT_F32) : op->operands[i];
    Value *wide = nn_op_like(b, op, (Values){operands, op->operand_count});
    return rewrite_replace(b, op, nn_cast(b, wide, op->results[0]->type->element));
}

/* Whether truncating went past the floor: the remainder is not 0, and its sign is not the divisor's. */
static Value *steps_down(Builder *b, Value *rest, Value *divisor)
{
    Value *is_negative = nn_binary_number(b, NN_LESS, rest, 0);
    Value *differs = nn_binary(b, NN_XOR, is_negative, nn_binary_number(b, NN_LESS, divisor, 0));
    return nn_binary(b, NN_AND, differs, nn_binary_number(b, NN_NOT_EQUAL, rest, 0));
}

static bool expand_floor_div(Builder *b, Op *op)
{
    Value *x = op->operands[0], *y = op->operands[1], *quotient = nn_div(b, x, y);
    if (type_is_float(x->type))
        return rewrite_replace(b, op, nn_unary(b, NN_FLOOR, quotient));
    Value *step = nn_cast(b, steps_down(b, nn_binary(b, NN_REM, x, y), y), x->type->element);
    return rewrite_replace(b, op, nn_sub(b, quotient, step));
}

static bool expand_floor_mod(Builder *b, Op *op)
{
    Value *y = op->operands[1], *rest = nn_binary(b, NN_REM, op->operands[0], y);
    Value *is_off = steps_down(b, rest, y);
    return rewrite_replace(b, op, nn_select(b, is_off, nn_add(b, rest, y), rest));
}

/* The least index at which the extreme stands. NaN never wins. */
static bool expand_arg(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    int64_t axis = op_int(op, "axis");
    bool greatest = nn_is(op, NN_ARG_MAX);
    Element element = op->results[0]->type->element;
    if (!type_is_static(x->type))
        return false;
    if (type_is_float(x->type)) {
        Value *is_nan = nn_unary(b, NN_IS_NAN, x);
        x = nn_select(b, is_nan, nn_scalar_like(b, x, greatest ? -INFINITY : INFINITY), x);
    }
    Value *extreme = nn_reduce(b, greatest ? NN_REDUCE_MAX : NN_REDUCE_MIN, x, INTS(axis), true);
    Value *is_extreme = nn_binary(b, NN_EQUAL, x, extreme);
    Value *places = nn_along_axis(b, nn_count_up(b, x, axis), value_rank(x), axis);
    Value *found = nn_select(b, is_extreme, places, nn_highest_like(b, places));
    return rewrite_replace(b, op, nn_cast(b, nn_reduce(b, NN_REDUCE_MIN, found, INTS(axis), false), element));
}

static bool expand_repeating_pad(Builder *b, Op *op)
{
    if (op_choice(op, "mode") == PAD_CONSTANT)
        return false;
    Ints pads;
    bool crops =
        nn_known_ints(b->context, op->operands[PAD_SIZES], &pads) && pad_sign.is_exceeded(b->context, op);
    return rewrite_replace(b, op, crops ? pad_sign.avoid(b, op) : pad_by_gather(b, op));
}

/* A slice of known sizes whose place is known only at run time. */
static bool expand_moving_slice(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    const Type *type = op->results[0]->type;
    Ints axes = op_ints(op, "axes"), bounds;
    if (!type_is_static(type) || !type_is_static(x->type) ||
        (nn_known_ints(b->context, op->operands[1], &bounds) &&
         nn_known_ints(b->context, op->operands[2], &bounds)))
        return false;
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.items[i], step = ints_at(op_ints(op, "steps"), i, 1);
        double size = (double)type_dim(x->type, axis);
        Value *start = nn_slice(b, op->operands[1], 0, i, i + 1, 1);
        Value *is_negative = nn_binary_number(b, NN_LESS, start, 0);
        start = nn_select(b, is_negative, nn_add_number(b, start, size), start);
        start = nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, start, 0), size - 1);
        Value *counts =
            nn_iota(b, nn_indices(b, ELEMENT_I32, INTS(type_dim(type, axis))), start->type->element);
        x = nn_gather(b, x, nn_add(b, start, nn_mul_number(b, counts, (double)step)), axis);
    }
    return rewrite_replace(b, op, x);
}

static bool decompose_missing(Builder *b, Op *op)
{
    return nn_code(op) != NN_OP_COUNT && !hlo_has_counterpart(op) && rewrite_decompose(b, op);
}

static const Pattern patterns[] = {
    {.name = "fold-small-result", .apply = fold_small_result},
    {.name = "widen-halves", .apply = widen_halves},
    {.name = "floor-div", .root = &nn_ops[NN_FLOOR_DIV], .apply = expand_floor_div},
    {.name = "floor-mod", .root = &nn_ops[NN_FLOOR_MOD], .apply = expand_floor_mod},
    {.name = "arg-max", .root = &nn_ops[NN_ARG_MAX], .apply = expand_arg},
    {.name = "arg-min", .root = &nn_ops[NN_ARG_MIN], .apply = expand_arg},
    {.name = "repeating-pad", .root = &nn_ops[NN_PAD], .apply = expand_repeating_pad},
    {.name = "moving-slice", .root = &nn_ops[NN_SLICE], .apply = expand_moving_slice},
    {.name = "decompose-missing", .apply = decompose_missing},
};

const Pass stablehlo_prepare_pass = {
    .name = "stablehlo-prepare",
    .summary = "Rewrite the nn ops that StableHLO lacks",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
