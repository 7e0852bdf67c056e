/* nn.pad, in each of its modes. */
#include <math.h>

#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/ranks.h"

enum { PAD_INPUT, PAD_SIZES, PAD_FILL };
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

static bool is_known_non_negative(Context *context, Value *x)
{
    Ints known;
    if (!nn_known_ints(context, x, &known))
        return false;
    for (int i = 0; i < known.count; i++)
        if (known.items[i] < 0)
            return false;
    return true;
}

static bool may_crop(Context *context, const Op *op)
{
    Value *pads = op->operands[PAD_SIZES];
    const Op *max = nn_producer(pads, NN_MAX);
    if (max && (is_known_non_negative(context, max->operands[0]) ||
                is_known_non_negative(context, max->operands[1])))
        return false;
    return !is_known_non_negative(context, pads);
}

/* All the pads before (0) or after (1). */
static Value *pads_on_side(Builder *b, Value *pads, int side)
{
    return nn_squeeze(b, nn_slice(b, pads, 1, side, side + 1, 1), INTS(1));
}

static Value *crop_first(Builder *b, Op *op)
{
    Value *x = op->operands[PAD_INPUT], *pads = op->operands[PAD_SIZES];
    Value *starts = nn_binary_number(b, NN_MAX, nn_unary(b, NN_NEG, pads_on_side(b, pads, 0)), 0);
    Value *after = pads_on_side(b, pads, 1);
    Value *open_end = nn_scalar_like(b, after, INT32_MAX);
    Value *ends = nn_select(b, nn_binary_number(b, NN_LESS, after, 0), after, open_end);
    Shape axes = {0};
    for (int axis = 0; axis < value_rank(x); axis++)
        shape_append(&axes, axis);
    Value *cropped = nn_op(b, NN_SLICE, VALUES(x, starts, ends),
                           ATTRS({"axes", attr_ints(b->context, ints_of_shape(&axes))}));
    return nn_op_like(b, op, VALUES(cropped, nn_binary_number(b, NN_MAX, pads, 0), op->operands[PAD_FILL]));
}

static bool is_unpadded(Context *context, const Op *op, int axis)
{
    Entries pads = nn_known_entries(context, op->operands[PAD_SIZES]);
    return pads.count > 2 * axis + 1 && pads.items[2 * axis].is_known && pads.items[2 * axis].number == 0 &&
           pads.items[2 * axis + 1].is_known && pads.items[2 * axis + 1].number == 0;
}

static bool repeats_edge_or_wraps(Context *context, const Op *op)
{
    (void)context;
    return mode_of(op) == PAD_EDGE || mode_of(op) == PAD_WRAP;
}

/* The cell of an axis of that size whose value each of the cells, which may lie outside it, repeats. */
static Value *source_cells(Builder *b, PadMode mode, Value *cells, Value *size)
{
    if (mode == PAD_WRAP)
        return nn_binary(b, NN_FLOOR_MOD, cells, size);
    Value *last = nn_add_number(b, size, -1);
    return nn_binary(b, NN_MIN, nn_binary_number(b, NN_MAX, cells, 0), last);
}

static Value *pad_by_gather(Builder *b, Op *op)
{
    Value *x = op->operands[PAD_INPUT];
    Value *pads = nn_reshape(b, op->operands[PAD_SIZES], INTS(-1));
    for (int axis = 0, rank = value_rank(x); axis < rank; axis++) {
        if (is_unpadded(b->context, op, axis))
            continue;
        Value *size = nn_size(b, x, axis);
        Value *before = nn_slice(b, pads, 0, 2 * axis, 2 * axis + 1, 1);
        Value *end = nn_add(b, size, nn_slice(b, pads, 0, 2 * axis + 1, 2 * axis + 2, 1));
        Value *cells = nn_sub(b, nn_iota(b, nn_add(b, before, end), ELEMENT_I32), before);
        x = nn_gather(b, x, source_cells(b, mode_of(op), cells, size), axis);
    }
    return x;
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

static const Limit pad_sign = {"its pads may be negative", may_crop, crop_first};
static const Limit pad_mode = {"TFLite has no such padding", repeats_edge_or_wraps, pad_by_gather};
static const Limit pad_rank = {"its rank is above 5", pads_above_rank_5, pad_axis_by_axis};

const Kernel pad_kernels[NN_OP_COUNT] = {
    [NN_PAD] = {lower_pad, .elements = COMMON, .usage = USES_BITS, .sizes = OPERAND(PAD_SIZES),
                .limits = {&pad_sign, &pad_mode, &pad_rank}},
};
