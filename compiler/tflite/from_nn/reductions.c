/* Reductions, scans and normalisations. */
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/ranks.h"

/* L2_NORMALIZATION divides by max(norm, 1e-6), and has no option for that. */
#define L2_EPSILON 1e-12F

static bool lower_reduction(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    Ints axes = op_ints(op, "axes");
    TflOp code = kernel_of(op)->builtin;
    if (x->type->element == ELEMENT_BOOL)
        code = code == TFL_REDUCE_MAX ? TFL_REDUCE_ANY : TFL_REDUCE_ALL;
    Attrs options = ATTRS({"keep_dims", bool_option(b, op_bool(op, "keep_dims"))});
    results[0] = x;
    return axes.count == 0 || emit_as(b, op, code, VALUES(x, emit_ints(b, axes)), options, results);
}

static bool lower_arg(Builder *b, Op *op, Value **results)
{
    Value *axis = emit_int(b, op_int(op, "axis"));
    return emit_as(b, op, kernel_of(op)->builtin, VALUES(op->operands[0], axis), NO_ATTRS, results);
}

static bool lower_cumsum(Builder *b, Op *op, Value **results)
{
    Value *axis = emit_int(b, op_int(op, "axis"));
    Attrs options = ATTRS({"exclusive", bool_option(b, op_bool(op, "exclusive"))},
                          {"reverse", bool_option(b, op_bool(op, "reverse"))});
    return emit_as(b, op, TFL_CUMSUM, VALUES(op->operands[0], axis), options, results);
}

static bool lower_softmax(Builder *b, Op *op, Value **results)
{
    return emit_as(b, op, TFL_SOFTMAX, op_operands(op), ATTRS({"beta", attr_float(b->context, 1)}), results);
}

static bool lower_lrn(Builder *b, Op *op, Value **results)
{
    Attrs options = ATTRS({"radius", int_option(b, op_int(op, "before"))}, {"bias", op_attr(op, "bias")},
                          {"alpha", op_attr(op, "alpha")}, {"beta", op_attr(op, "beta")});
    return emit_as(b, op, TFL_LOCAL_RESPONSE_NORMALIZATION, op_operands(op), options, results);
}

static bool is_along_inner_axis(Context *context, const Op *op)
{
    (void)context;
    return op_int(op, "axis") != value_rank(op->operands[0]) - 1;
}

static Value *along_last_axis(Builder *b, Op *op)
{
    int64_t axis = op_int(op, "axis"), last = value_rank(op->operands[0]) - 1;
    Value *moved = nn_move_axis(b, op->operands[0], axis, last);
    Value *result = nn_op(b, nn_code(op), VALUES(moved), ATTRS({"axis", attr_int(b->context, last)}));
    return nn_move_axis(b, result, last, axis);
}

static bool is_other_l2_norm(Context *context, const Op *op)
{
    return is_along_inner_axis(context, op) || (float)op_float(op, "epsilon") != L2_EPSILON;
}

static bool is_other_lrn(Context *context, const Op *op)
{
    (void)context;
    const Value *x = op->operands[0];
    int64_t radius = op_int(op, "before");
    return value_rank(x) != 4 || radius != op_int(op, "after") || radius > INT16_MAX;
}

static const Limit last_axis = {"it is not along the last axis", is_along_inner_axis, along_last_axis};
static const Limit l2_form = {"it is not along the last axis with an epsilon of 1e-12", is_other_l2_norm,
                              NULL};
static const Limit lrn_form = {"it is not of rank 4 with a centred window", is_other_lrn, NULL};

/* clang-format off */
const Kernel reduction_kernels[NN_OP_COUNT] = {
    [NN_REDUCE_SUM]  = {lower_reduction, TFL_SUM, WIDE, .usage = USES_INTEGER_BITS, .limits = {&reduction_rank_6}},
    [NN_REDUCE_PROD] = {lower_reduction, TFL_REDUCE_PROD, WIDE, .usage = USES_INTEGER_BITS},
    [NN_REDUCE_MEAN] = {lower_reduction, TFL_MEAN, F32 | I32, .limits = {&reduction_rank_6}},
    [NN_REDUCE_MAX]  = {lower_reduction, TFL_REDUCE_MAX, COMMON | BOOL, .limits = {&reduction_rank_6}},
    [NN_REDUCE_MIN]  = {lower_reduction, TFL_REDUCE_MIN, COMMON | BOOL, .limits = {&reduction_rank_6}},
    [NN_ARG_MAX]     = {lower_arg, TFL_ARG_MAX, F32 | I32 | I8 | U8 | BOOL, .emulated = I64, .emulate = emulate_arg},
    [NN_ARG_MIN]     = {lower_arg, TFL_ARG_MIN, F32 | I32 | I8 | U8 | BOOL, .emulated = I64, .emulate = emulate_arg},
    [NN_CUMSUM]      = {lower_cumsum, .elements = WIDE, .usage = USES_INTEGER_BITS},

    [NN_SOFTMAX]      = {lower_softmax, .elements = F32, .limits = {&last_axis, &rows_rank_6}},
    [NN_LOG_SOFTMAX]  = {lower_directly, TFL_LOG_SOFTMAX, F32, .limits = {&last_axis}},
    [NN_L2_NORMALIZE] = {lower_directly, TFL_L2_NORMALIZATION, F32, .max_rank = 4, .limits = {&l2_form}},
    [NN_LRN]          = {lower_lrn, .elements = F32, .limits = {&lrn_form}},
};
/* clang-format on */
