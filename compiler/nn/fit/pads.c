#include "compiler/nn/fit/rewrites.h"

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

bool is_unpadded(Context *context, const Op *op, int axis)
{
    Entries pads = nn_known_entries(context, op->operands[PAD_SIZES]);
    return pads.count > 2 * axis + 1 && pads.items[2 * axis].is_known && pads.items[2 * axis].number == 0 &&
           pads.items[2 * axis + 1].is_known && pads.items[2 * axis + 1].number == 0;
}

/* The cell of an axis of that size whose value each of the cells, which may lie outside it, repeats. */
static Value *source_cells(Builder *b, PadMode mode, Value *cells, Value *size)
{
    if (mode == PAD_WRAP)
        return nn_binary(b, NN_FLOOR_MOD, cells, size);
    Value *last = nn_add_number(b, size, -1);
    if (mode == PAD_EDGE)
        return nn_binary(b, NN_MIN, nn_binary_number(b, NN_MAX, cells, 0), last);
    /* Mirrored cells run up and down again, and a symmetric pad repeats the cell at each turn. */
    Value *period = nn_binary_number(b, NN_MAX, nn_mul_number(b, mode == PAD_REFLECT ? last : size, 2), 1);
    Value *up = nn_binary(b, NN_FLOOR_MOD, cells, period);
    return nn_binary(b, NN_MIN, up, nn_add_number(b, nn_sub(b, period, up), mode == PAD_REFLECT ? 0 : -1));
}

Value *pad_by_gather(Builder *b, Op *op)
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
        x = nn_gather(b, x, source_cells(b, (PadMode)op_choice(op, "mode"), cells, size), axis);
    }
    return x;
}

const Limit pad_sign = {"its pads may be negative", may_crop, crop_first};
