/* Reshapes, slices, pads and the other ops that move elements to known places. */
#include "compiler/nn/idioms.h"
#include "compiler/nn/slice.h"
#include "compiler/tosa/from_nn/emit.h"

enum { SLICE_INPUT, SLICE_STARTS, SLICE_ENDS };

/* Lowerings reshape and transpose weights too. */
static bool fold_view(Builder *b, const Op *op, Value **results)
{
    const Constant *constant = nn_known_constant(b->context, op->results[0]);
    const Op *source = op->operands[0]->producer;
    if (!constant ||
        !(nn_is(source, NN_CONSTANT) || nn_is(source, NN_RESHAPE) || nn_is(source, NN_TRANSPOSE)))
        return false;
    results[0] = nn_constant(b, constant);
    return true;
}

static bool is_view(const Op *op)
{
    return nn_is(op, NN_RESHAPE) || nn_is(op, NN_EXPAND_DIMS) || nn_is(op, NN_SQUEEZE);
}

static bool lower_reshape(Builder *b, Op *op, Value **results)
{
    const Type *type = op->results[0]->type;
    if (fold_view(b, op, results))
        return true;
    Value *x = op->operands[0];
    while (x->type != type && is_view(x->producer))
        x = x->producer->operands[0];
    results[0] = x;
    return x->type == type ||
           tosa_emit_as(b, op, TOSA_RESHAPE, VALUES(x, tosa_emit_shape(b, ints_of_shape(&type->shape))),
                        NO_ATTRS, results);
}

/* One that moves only axes of size 1 is a reshape. */
static bool lower_transpose(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    Ints permutation = op_ints(op, "permutation");
    bool keeps_order = true;
    for (int64_t i = 0, latest = -1; i < permutation.count; i++) {
        if (type_dim(x->type, permutation.items[i]) == 1)
            continue;
        keeps_order &= permutation.items[i] > latest;
        latest = permutation.items[i];
    }
    if (keeps_order)
        return lower_reshape(b, op, results);
    Attrs attributes = ATTRS({"perms", attr_dense_array(b->context, ELEMENT_I32, permutation)});
    return fold_view(b, op, results) || tosa_emit_as(b, op, TOSA_TRANSPOSE, VALUES(x), attributes, results);
}

static bool lower_repetition(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    Shape repeats = op->results[0]->type->shape, own = repeats;
    for (int axis = 0; axis < own.rank; axis++) {
        own.dims[axis] = own.rank - axis > value_rank(x) ? 1 : type_dim(x->type, axis - own.rank);
        repeats.dims[axis] /= own.dims[axis];
    }
    results[0] = nn_reshape(b, x, ints_of_shape(&own));
    return ints_all(ints_of_shape(&repeats), 1) ||
           tosa_emit_as(b, op, TOSA_TILE, VALUES(results[0], tosa_emit_shape(b, ints_of_shape(&repeats))),
                        NO_ATTRS, results);
}

/* The longest list of tensors at the 8K level. */
enum { MAX_PARTS = 64 };

static bool lower_concat(Builder *b, Op *op, Value **results)
{
    int64_t axis = op_int(op, "axis");
    if (op->operand_count <= MAX_PARTS)
        return tosa_emit_as(b, op, TOSA_CONCAT, op_operands(op), ATTRS({"axis", tosa_axis_attr(b, axis)}),
                            results);
    VECTOR(Value *) runs = {0};
    for (int first = 0; first < op->operand_count; first += MAX_PARTS) {
        int left = op->operand_count - first;
        PUSH(b->context->arena, runs,
             nn_concat(b, (Values){op->operands + first, left < MAX_PARTS ? left : MAX_PARTS}, axis));
    }
    results[0] = nn_concat(b, (Values){runs.items, (int)runs.count}, axis);
    return true;
}

static bool lower_reverse(Builder *b, Op *op, Value **results)
{
    Ints axes = op_ints(op, "axes");
    results[0] = op->operands[0];
    for (int i = 0; i < axes.count; i++)
        if (type_dim(results[0]->type, axes.items[i]) > 1)
            tosa_emit_as(b, op, TOSA_REVERSE, VALUES(results[0]),
                         ATTRS({"axis", tosa_axis_attr(b, axes.items[i])}), results);
    return true;
}

/* What a slice takes along the axis at that place in its list, if its start is known. */
static bool known_range(Context *context, const Op *op, int place, SliceRange *range)
{
    int64_t axis = op_ints(op, "axes").items[place], step = ints_at(op_ints(op, "steps"), place, 1);
    Entry start = nn_entry(context, op->operands[SLICE_STARTS], place);
    *range = slice_range(type_dim(op->operands[SLICE_INPUT]->type, axis), start.is_known ? start.number : 0,
                         step > 0 ? INT64_MAX : INT64_MIN, step);
    range->count = type_dim(op->results[0]->type, axis);
    range->step = range->count > 1 ? step : 1;
    return start.is_known;
}

static bool lower_slice(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[SLICE_INPUT];
    Ints axes = op_ints(op, "axes"), sizes = ints_of_shape(&op->results[0]->type->shape);
    Shape starts = {.rank = sizes.count};
    for (int i = 0; i < axes.count; i++) {
        SliceRange range;
        known_range(b->context, op, i, &range);
        starts.dims[axes.items[i]] = range.first;
    }
    results[0] = x;
    if (x->type == op->results[0]->type)
        return true;
    Value *start = tosa_emit_shape(b, ints_of_shape(&starts));
    return tosa_emit_as(b, op, TOSA_SLICE, VALUES(x, start, tosa_emit_shape(b, sizes)), NO_ATTRS, results);
}

static bool has_steps_or_computed_starts(Context *context, const Op *op)
{
    for (int i = 0; i < op_ints(op, "axes").count; i++) {
        SliceRange range;
        if (!known_range(context, op, i, &range) || range.step != 1)
            return true;
    }
    return false;
}

/* The axis is cut into runs of one step each, of which the first cells stay. */
static Value *slice_with_step(Builder *b, Value *x, int axis, SliceRange range)
{
    Shape shape = x->type->shape;
    if (range.step < 0) {
        x = nn_op(b, NN_REVERSE, VALUES(x), ATTRS({"axes", attr_ints(b->context, INTS(axis))}));
        range = (SliceRange){shape.dims[axis] - 1 - range.first, range.count, -range.step};
    }
    int64_t end = range.first + range.count * range.step, pads[2 * MAX_RANK] = {0};
    pads[2 * axis + 1] = end - shape.dims[axis];
    x = nn_slice(b, x, axis, range.first, end, 1);
    if (range.step == 1)
        return x;
    if (end > shape.dims[axis])
        x = nn_pad(b, x, (Ints){pads, 2 * shape.rank}, 0);
    Value *runs = nn_reshape(b, x, INTS(shape_product(&shape, 0, axis) * range.count, range.step, -1));
    shape.dims[axis] = range.count;
    return nn_reshape(b, nn_slice(b, runs, 1, 0, 1, 1), ints_of_shape(&shape));
}

static Value *slice_by_gather(Builder *b, Value *x, int axis, Value *start, SliceRange range)
{
    double size = (double)type_dim(x->type, axis);
    Value *wrapped = nn_add_number(b, start, size);
    start = nn_select(b, nn_binary_number(b, NN_LESS, start, 0), wrapped, start);
    start =
        nn_cast(b, nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, start, 0), size - 1), ELEMENT_I32);
    Value *steps = nn_iota(b, nn_indices(b, ELEMENT_I32, INTS(range.count)), ELEMENT_I32);
    return nn_gather(b, x, nn_add(b, start, nn_mul_number(b, steps, (double)range.step)), axis);
}

static Value *slice_each_axis(Builder *b, Op *op)
{
    Value *x = op->operands[SLICE_INPUT];
    Ints axes = op_ints(op, "axes");
    for (int i = 0; i < axes.count && !failed(b->context); i++) {
        SliceRange range;
        if (known_range(b->context, op, i, &range))
            x = slice_with_step(b, x, (int)axes.items[i], range);
        else
            x = slice_by_gather(b, x, (int)axes.items[i],
                                nn_slice(b, op->operands[SLICE_STARTS], 0, i, i + 1, 1), range);
    }
    return x;
}

static bool lower_pad(Builder *b, Op *op, Value **results)
{
    Ints pads = {0};
    nn_known_ints(b->context, op->operands[PAD_SIZES], &pads);
    results[0] = op->operands[PAD_INPUT];
    if (ints_all(pads, 0))
        return true;
    Value *fill = nn_reshape(b, op->operands[PAD_FILL], INTS(1));
    return tosa_emit_as(b, op, TOSA_PAD, VALUES(results[0], tosa_emit_shape(b, pads), fill), NO_ATTRS,
                        results);
}

static bool has_computed_pads(Context *context, const Op *op)
{
    return !nn_known_constant(context, op->operands[PAD_SIZES]);
}

static bool repeats_cells(Context *context, const Op *op)
{
    (void)context;
    return op_choice(op, "mode") != PAD_CONSTANT;
}

static bool has_computed_fill(Context *context, const Op *op)
{
    return !nn_known_constant(context, op->operands[PAD_FILL]);
}

static Value *fill_by_select(Builder *b, Op *op)
{
    Value *x = op->operands[PAD_INPUT], *pads = op->operands[PAD_SIZES];
    Value *everywhere = nn_filled(b, ELEMENT_BOOL, x->type->shape, 1);
    Value *is_inside = nn_op_like(b, op, VALUES(everywhere, pads, nn_scalar(b, ELEMENT_BOOL, 0)));
    return nn_select(b, is_inside, nn_op_like(b, op, VALUES(x, pads, nn_scalar_like(b, x, 0))),
                     op->operands[PAD_FILL]);
}

static const Limit slice_form = {"it has steps, or its starts are computed", has_steps_or_computed_starts,
                                 slice_each_axis};
static const Limit pad_sizes = {"its pads are computed", has_computed_pads, NULL};
static const Limit pad_mode = {"TOSA pads with a constant only", repeats_cells, pad_by_gather};
static const Limit pad_fill = {"its fill is computed", has_computed_fill, fill_by_select};

#define MOVES .elements = STORED, .usage = USES_BITS

/* clang-format off */
const Kernel tosa_movement_kernels[NN_OP_COUNT] = {
    [NN_RESHAPE]     = {lower_reshape, MOVES, .indices = OPERAND(1)},
    [NN_EXPAND_DIMS] = {lower_reshape, MOVES},
    [NN_SQUEEZE]     = {lower_reshape, MOVES},
    [NN_TRANSPOSE]   = {lower_transpose, MOVES},
    [NN_BROADCAST]   = {lower_repetition, MOVES, .indices = OPERAND(1)},
    [NN_TILE]        = {lower_repetition, MOVES, .indices = OPERAND(1)},
    [NN_CONCAT]      = {lower_concat, MOVES},
    [NN_REVERSE]     = {lower_reverse, MOVES},
    [NN_SLICE]       = {lower_slice, MOVES, .indices = OPERAND(SLICE_STARTS) | OPERAND(SLICE_ENDS), .limits = {&slice_form}},
    [NN_PAD]         = {lower_pad, MOVES, .sizes = OPERAND(PAD_SIZES), .limits = {&pad_sizes, &pad_sign, &pad_mode, &pad_fill}},
};
/* clang-format on */
