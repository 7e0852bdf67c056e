/* Slices and splits. Where a squeeze follows, they drop the axes themselves and leave it nothing to do. */
#include "compiler/nn/slice.h"
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/ranks.h"

enum { SLICE_INPUT, SLICE_STARTS, SLICE_ENDS };
enum { MAX_SLICE_RANK = 5 };

static int64_t clamp_to_int(int64_t number)
{
    return number < -INT32_MAX ? -INT32_MAX : number > INT32_MAX ? INT32_MAX : number;
}

/* The set of axes that the value's only user takes away, or 0 if that does anything else. */
static unsigned dropped_axes(const Value *value)
{
    if (!value_has_one_use(value) || value->uses->index != 0)
        return 0;
    const Op *user = value->uses->user;
    unsigned dropped = 0;
    if (nn_is(user, NN_SQUEEZE)) {
        Ints axes = op_ints(user, "axes");
        for (int i = 0; i < axes.count; i++)
            dropped |= 1u << axes.items[i];
        return dropped;
    }
    if (!nn_is(user, NN_RESHAPE) || !has_constant_shape(user->results[0]->type))
        return 0;
    const Shape *from = &value->type->shape, *to = &user->results[0]->type->shape;
    int kept = 0;
    for (int axis = 0; axis < from->rank; axis++) {
        if (kept < to->rank && from->dims[axis] == to->dims[kept])
            kept++;
        else if (from->dims[axis] == 1)
            dropped |= 1u << axis;
        else
            return 0;
    }
    return kept == to->rank ? dropped : 0;
}

static const Type *type_after_user(const Value *value)
{
    return value->uses->user->results[0]->type;
}

/* A list that goes with the op's `axes`, as one for every axis. */
static Shape for_every_axis(const Op *op, Ints list, int64_t otherwise)
{
    Ints axes = op_ints(op, "axes");
    Shape full = {.rank = value_rank(op->operands[SLICE_INPUT])};
    for (int axis = 0; axis < full.rank; axis++)
        full.dims[axis] = otherwise;
    for (int i = 0; i < axes.count; i++)
        full.dims[axes.items[i]] = clamp_to_int(ints_at(list, i, otherwise));
    return full;
}

/* SLICE neither wraps nor clamps, so it serves where the bounds can be worked out now. */
static Value *emit_plain_slice(Builder *b, const Op *op, const Shape *steps)
{
    Value *x = op->operands[SLICE_INPUT];
    Ints starts, ends;
    if (!nn_known_ints(b->context, op->operands[SLICE_STARTS], &starts) ||
        !nn_known_ints(b->context, op->operands[SLICE_ENDS], &ends))
        return NULL;
    Shape begins = for_every_axis(op, starts, 0), sizes = for_every_axis(op, ends, INT32_MAX);
    for (int axis = 0; axis < begins.rank; axis++) {
        int64_t size = type_dim(x->type, axis);
        if (size == DYNAMIC && (begins.dims[axis] != 0 || sizes.dims[axis] != INT32_MAX))
            return NULL;
        SliceRange range = size == DYNAMIC
                               ? (SliceRange){.count = -1, .step = steps->dims[axis]}
                               : slice_range(size, begins.dims[axis], sizes.dims[axis], steps->dims[axis]);
        if (range.step != 1 || range.count == 0)
            return NULL;
        begins.dims[axis] = range.first;
        sizes.dims[axis] = range.count;
    }
    Value *begin = emit_ints(b, ints_of_shape(&begins));
    return emit(b, TFL_SLICE, VALUES(x, begin, emit_ints(b, ints_of_shape(&sizes))), NO_ATTRS,
                op->results[0]->type);
}

static Value *emit_bounds(Builder *b, const Op *op, int operand, int64_t otherwise)
{
    Ints known;
    if (!nn_known_ints(b->context, op->operands[operand], &known))
        return op->operands[operand];
    Shape full = for_every_axis(op, known, otherwise);
    /* XNNPACK takes an end of 0 for the end of the axis. */
    Shape steps = for_every_axis(op, op_ints(op, "steps"), 1);
    for (int axis = 0; axis < full.rank && operand == SLICE_ENDS; axis++)
        if (full.dims[axis] == 0 && steps.dims[axis] == 1)
            full.dims[axis] = -INT32_MAX;
    return emit_ints(b, ints_of_shape(&full));
}

static bool lower_slice(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[SLICE_INPUT];
    results[0] = x;
    if (op_ints(op, "axes").count == 0)
        return true;
    Shape steps = for_every_axis(op, op_ints(op, "steps"), 1);
    unsigned dropped = dropped_axes(op->results[0]);
    for (int axis = 0; axis < steps.rank; axis++)
        if ((dropped >> axis & 1) && steps.dims[axis] != 1)
            dropped = 0;
    if (!dropped && (results[0] = emit_plain_slice(b, op, &steps)))
        return true;

    Value *begins = emit_bounds(b, op, SLICE_STARTS, 0);
    Value *ends = emit_bounds(b, op, SLICE_ENDS, INT32_MAX);
    Value *strides = emit_ints(b, ints_of_shape(&steps));
    results[0] = emit(b, TFL_STRIDED_SLICE, VALUES(x, begins, ends, strides),
                      ATTRS({"shrink_axis_mask", dropped ? int_option(b, dropped) : NULL}),
                      dropped ? type_after_user(op->results[0]) : op->results[0]->type);
    return true;
}

static Value *slice_along(Builder *b, Value *x, Value *starts, Value *ends, Ints axes, Ints steps)
{
    return nn_op(b, NN_SLICE, VALUES(x, starts, ends),
                 ATTRS({"axes", attr_ints(b->context, axes)}, {"steps", attr_ints(b->context, steps)}));
}

static bool slices_above_rank_5(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[SLICE_INPUT]) > MAX_SLICE_RANK;
}

static Value *slice_axis_by_axis(Builder *b, Op *op)
{
    Value *x = op->operands[SLICE_INPUT];
    Ints axes = op_ints(op, "axes"), steps = op_ints(op, "steps");
    for (int i = 0; i < axes.count; i++) {
        Value *start = nn_slice(b, op->operands[SLICE_STARTS], 0, i, i + 1, 1);
        Value *end = nn_slice(b, op->operands[SLICE_ENDS], 0, i, i + 1, 1);
        Value *folded = fold_around(b, x, (int)axes.items[i]);
        Value *sliced = slice_along(b, folded, start, end, INTS(1), INTS(ints_at(steps, i, 1)));
        x = unfold_around(b, sliced, x, (int)axes.items[i]);
    }
    return x;
}

static bool has_computed_bounds_for_some_axes(Context *context, const Op *op)
{
    (void)context;
    return op_ints(op, "axes").count < value_rank(op->operands[SLICE_INPUT]) &&
           !(value_constant(op->operands[SLICE_STARTS]) && value_constant(op->operands[SLICE_ENDS]));
}

static Value *bounds_for_every_axis(Builder *b, const Op *op, Value *bounds, int64_t otherwise)
{
    Ints axes = op_ints(op, "axes");
    Value *parts[MAX_RANK];
    int rank = value_rank(op->operands[SLICE_INPUT]), taken = 0;
    for (int axis = 0; axis < rank; axis++) {
        if (!ints_contain(axes, axis)) {
            parts[axis] = nn_indices(b, ELEMENT_I32, INTS(otherwise));
            continue;
        }
        parts[axis] = axes.count == 1 ? bounds : nn_slice(b, bounds, 0, taken, taken + 1, 1);
        taken++;
    }
    return nn_concat(b, (Values){parts, rank}, 0);
}

static Value *slice_every_axis(Builder *b, Op *op)
{
    Value *starts = bounds_for_every_axis(b, op, op->operands[SLICE_STARTS], 0);
    Value *ends = bounds_for_every_axis(b, op, op->operands[SLICE_ENDS], INT32_MAX);
    Shape steps = for_every_axis(op, op_ints(op, "steps"), 1), axes = {0};
    for (int axis = 0; axis < steps.rank; axis++)
        shape_append(&axes, axis);
    return slice_along(b, op->operands[SLICE_INPUT], starts, ends, ints_of_shape(&axes),
                       ints_of_shape(&steps));
}

static bool can_unpack(const Op *op, int axis)
{
    if (!element_in(op->operands[0]->type->element, COMMON & ~I64) ||
        type_dim(op->operands[0]->type, axis) != op->result_count)
        return false;
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i]->uses ? dropped_axes(op->results[i]) != 1u << axis
                                 : type_dim(op->results[i]->type, axis) != 1)
            return false;
    return true;
}

static bool emit_unpack(Builder *b, const Op *op, int axis, Value **results)
{
    const Type *whole = op->operands[0]->type;
    Shape shape = {0};
    for (int i = 0; i < whole->shape.rank; i++)
        if (i != axis)
            shape_append(&shape, whole->shape.dims[i]);
    const Type **types = NEW_ARRAY(b->context->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        types[i] = type_with_shape(b->context, whole, shape);
    Attrs options = ATTRS({"axis", int_option(b, axis)}, {"num", int_option(b, op->result_count)});
    Op *unpack = build_typed(b, &tfl_ops[TFL_UNPACK].info, op_operands(op), options, types, op->result_count);
    memcpy(results, unpack->results, (size_t)op->result_count * sizeof *results);
    return true;
}

static bool lower_split(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    int axis = (int)op_int(op, "axis");
    results[0] = x;
    if (op->result_count == 1)
        return true;
    if (can_unpack(op, axis))
        return emit_unpack(b, op, axis, results);
    Ints sizes = op_ints(op, "sizes");
    Attrs options = ATTRS({"num_splits", int_option(b, op->result_count)});
    Value *along = emit_int(b, axis);
    if (ints_all(sizes, ints_at(sizes, 0, 0)))
        return emit_as(b, op, TFL_SPLIT, VALUES(along, x), options, results);
    return emit_as(b, op, TFL_SPLIT_V, VALUES(x, emit_ints(b, sizes), along), options, results);
}

static bool lower_update_slice(Builder *b, Op *op, Value **results)
{
    results[0] = op->operands[1];
    return value_rank(op->operands[0]) == 0 || lower_directly(b, op, results);
}

static const Limit slice_rank = {"its rank is above 5", slices_above_rank_5, slice_axis_by_axis};
static const Limit slice_bounds = {"its computed bounds do not cover every axis",
                                   has_computed_bounds_for_some_axes, slice_every_axis};

/* clang-format off */
const Kernel slice_kernels[NN_OP_COUNT] = {
    [NN_SLICE]        = {lower_slice, .elements = COMMON | BOOL | U32, .usage = USES_BITS,
                         .sizes = OPERAND(SLICE_STARTS) | OPERAND(SLICE_ENDS), .limits = {&slice_rank, &slice_bounds}},
    [NN_SPLIT]        = {lower_split, .elements = COMMON, .usage = USES_BITS, .max_rank = 6},
    [NN_UPDATE_SLICE] = {lower_update_slice, TFL_DYNAMIC_UPDATE_SLICE, WIDE | BOOL | I8, .usage = USES_BITS,
                         .sizes = OPERAND(2), .max_rank = 8},
};
/* clang-format on */
