/* nn.pad, in each of its modes. */
#include <math.h>

#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/ranks.h"

enum { MAX_PAD_RANK = 5 };

static PadMode mode_of(const Op *op)
{
    return (PadMode)op_choice(op, "mode");
}

static bool lower_pad(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[PAD_INPUT], *pads = op->operands[PAD_SIZES];
    Ints known;
    double fill;
    results[0] = x;
    if (nn_known_ints(b->context, pads, &known) && ints_all(known, 0))
        return true;
    if (mode_of(op) != PAD_CONSTANT) {
        const Attr *mode = string_option(b, mode_of(op) == PAD_REFLECT ? "REFLECT" : "SYMMETRIC");
        return emit_as(b, op, TFL_MIRROR_PAD, VALUES(x, pads), ATTRS({"mode", mode}), results);
    }
    if (nn_known_uniform(b->context, op->operands[PAD_FILL], &fill) && fill == 0 && !signbit(fill))
        return emit_as(b, op, TFL_PAD, VALUES(x, pads), NO_ATTRS, results);
    return emit_as(b, op, TFL_PADV2, op_operands(op), NO_ATTRS, results);
}

static bool repeats_edge_or_wraps(Context *context, const Op *op)
{
    (void)context;
    return mode_of(op) == PAD_EDGE || mode_of(op) == PAD_WRAP;
}

static bool pads_above_rank_5(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[PAD_INPUT]) > MAX_PAD_RANK;
}

static Value *pad_axis_by_axis(Builder *b, Op *op)
{
    Value *x = op->operands[PAD_INPUT];
    Value *none = nn_filled(b, ELEMENT_I32, SHAPE(1, 2), 0);
    for (int axis = 0, rank = value_rank(x); axis < rank; axis++) {
        if (is_unpadded(b->context, op, axis))
            continue;
        Value *own = nn_slice(b, op->operands[PAD_SIZES], 0, axis, axis + 1, 1);
        Value *pads = nn_binary_number(b, NN_MAX, nn_concat(b, VALUES(none, own, none), 0), 0);
        Value *padded = nn_op_like(b, op, VALUES(fold_around(b, x, axis), pads, op->operands[PAD_FILL]));
        x = unfold_around(b, padded, x, axis);
    }
    return x;
}

static const Limit pad_mode = {"TFLite has no such padding", repeats_edge_or_wraps, pad_by_gather};
static const Limit pad_rank = {"its rank is above 5", pads_above_rank_5, pad_axis_by_axis};

const Kernel pad_kernels[NN_OP_COUNT] = {
    [NN_PAD] = {lower_pad, .elements = COMMON, .usage = USES_BITS, .sizes = OPERAND(PAD_SIZES),
                .limits = {&pad_sign, &pad_mode, &pad_rank}},
};
