#include "compiler/tflite/from_nn/ranks.h"

enum { MAX_OPERANDS = 3, MAX_TRANSPOSE_RANK = 6 };

Value *fold_around(Builder *b, Value *x, int axis)
{
    Value *outer = nn_size_product(b, x, 0, axis);
    Value *size = nn_size(b, x, axis);
    Value *inner = nn_size_product(b, x, axis + 1, value_rank(x));
    return nn_reshape_to(b, x, VALUES(outer, size, inner));
}

Value *unfold_around(Builder *b, Value *folded, Value *x, int axis)
{
    Value *outer = nn_sizes(b, x, 0, axis);
    Value *size = nn_size(b, folded, 1);
    Value *inner = nn_sizes(b, x, axis + 1, value_rank(x));
    return nn_reshape_to(b, folded, VALUES(outer, size, inner));
}

/* The axis counts from the end. */
static bool is_repeated_along(const Value *x, int axis)
{
    return -axis > value_rank(x) || type_dim(x->type, axis) == 1;
}

Value *broadcast_size(Builder *b, Values operands, int axis)
{
    for (int i = 0; i < operands.count; i++)
        if (!is_repeated_along(operands.items[i], axis) && type_dim(operands.items[i]->type, axis) != DYNAMIC)
            return nn_size(b, operands.items[i], axis);
    Value *size = NULL;
    for (int i = 0; i < operands.count; i++) {
        if (is_repeated_along(operands.items[i], axis))
            continue;
        Value *own = nn_size(b, operands.items[i], axis);
        size = size ? nn_select(b, nn_binary_number(b, NN_EQUAL, own, 1), size, own) : own;
    }
    return size ? size : nn_indices(b, ELEMENT_I32, INTS(1));
}

/* x, taken to be of that rank by leading sizes of 1, with one axis for each run of axes. */
static Value *merge_axes(Builder *b, Value *x, int rank, const Shape *run_ends)
{
    Value *sizes[MAX_RANK];
    int missing = rank - value_rank(x), first = 0;
    for (int i = 0; i < run_ends->rank; i++) {
        int end = run_ends->dims[i] > missing ? (int)run_ends->dims[i] - missing : 0;
        sizes[i] = nn_size_product(b, x, first, end);
        first = end;
    }
    return nn_reshape_to(b, x, (Values){sizes, run_ends->rank});
}

enum { NONE_REPEATED = 0, UNSURE = -1 };

/* The set of operands that are repeated along the axis, or UNSURE if an unknown size may turn out to be 1. */
static int repeated_operands(Context *context, const Op *op, int axis)
{
    int repeated = NONE_REPEATED;
    Entry size = {0};
    bool has_size = false;
    for (int i = 0; i < op->operand_count; i++) {
        Value *x = op->operands[i];
        if (is_repeated_along(x, axis)) {
            repeated |= (int)OPERAND(i);
            continue;
        }
        Entry own = nn_known_size(context, x, value_rank(x) + axis);
        if (has_size && !entry_same(size, own))
            return UNSURE;
        size = own;
        has_size = true;
    }
    return repeated;
}

/* The ends of the runs of axes along which the same operands are repeated. */
static Shape broadcast_runs(Context *context, const Op *op)
{
    int rank = value_rank(op->results[0]), previous = UNSURE;
    Shape ends = {0};
    for (int axis = 0; axis < rank; axis++) {
        if (type_dim(op->results[0]->type, axis) != 1) {
            int repeated = repeated_operands(context, op, axis - rank);
            if (repeated == UNSURE || repeated != previous)
                shape_append(&ends, 0);
            previous = repeated;
        }
        if (ends.rank)
            ends.dims[ends.rank - 1] = axis + 1;
    }
    return ends.rank ? ends : SHAPE(rank);
}

static bool broadcasts_above(Context *context, const Op *op, int max_rank)
{
    int rank = value_rank(op->results[0]);
    if (rank <= max_rank)
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (value_rank(op->operands[i]) != rank)
            return true;
    int all = (int)OPERAND(op->operand_count) - 1;
    for (int axis = -rank; axis < 0; axis++) {
        int repeated = repeated_operands(context, op, axis);
        if (repeated != NONE_REPEATED && repeated != all)
            return true;
    }
    return false;
}

/* Where no axes can be merged, the operands are spread to the full shape, after which all can. */
static Value *broadcast_at_lower_rank(Builder *b, Op *op)
{
    int rank = value_rank(op->results[0]);
    Shape runs = broadcast_runs(b->context, op);
    Value *sizes[MAX_RANK], *operands[MAX_OPERANDS];
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = broadcast_size(b, op_operands(op), axis - rank);
    Value *shape = nn_concat(b, (Values){sizes, rank}, 0);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = runs.rank < rank ? merge_axes(b, op->operands[i], rank, &runs)
                                       : nn_reshape(b, nn_broadcast(b, op->operands[i], shape), INTS(-1));
    return nn_reshape_to(b, nn_op_like(b, op, (Values){operands, op->operand_count}), VALUES(shape));
}

static bool broadcasts_above_4(Context *context, const Op *op)
{
    return broadcasts_above(context, op, 4);
}

static bool broadcasts_above_5(Context *context, const Op *op)
{
    return broadcasts_above(context, op, 5);
}

static bool broadcasts_above_6(Context *context, const Op *op)
{
    return broadcasts_above(context, op, 6);
}

const Limit broadcast_rank_4 = {"it broadcasts above rank 4", broadcasts_above_4, broadcast_at_lower_rank};
const Limit broadcast_rank_5 = {"it broadcasts above rank 5", broadcasts_above_5, broadcast_at_lower_rank};
const Limit broadcast_rank_6 = {"it broadcasts above rank 6", broadcasts_above_6, broadcast_at_lower_rank};

/* Moving one axis takes four runs of axes at most. */
static Value *transpose_axis_by_axis(Builder *b, Value *x, Ints permutation)
{
    for (int to = 0; to < permutation.count; to++) {
        int from = to;
        for (int later = to + 1; later < permutation.count; later++)
            from += permutation.items[later] < permutation.items[to];
        x = nn_move_axis(b, x, from, to);
    }
    return x;
}

static Value *transpose_at_lower_rank(Builder *b, Op *op)
{
    Value *x = op->operands[0], *sizes[MAX_RANK];
    Ints permutation = op_ints(op, "permutation");
    int rank = permutation.count;
    bool joins_previous[MAX_RANK + 1] = {false};
    for (int i = 1; i < rank; i++)
        joins_previous[permutation.items[i]] = permutation.items[i] == permutation.items[i - 1] + 1;
    Shape runs = {0}, order = {0};
    int run_of[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        run_of[axis] = runs.rank;
        if (!joins_previous[axis + 1])
            shape_append(&runs, axis + 1);
    }
    if (runs.rank > MAX_TRANSPOSE_RANK)
        return transpose_axis_by_axis(b, x, permutation);

    for (int i = 0; i < rank; i++) {
        sizes[i] = nn_size(b, x, permutation.items[i]);
        if (!joins_previous[permutation.items[i]])
            shape_append(&order, run_of[permutation.items[i]]);
    }
    Value *transposed = nn_transpose(b, merge_axes(b, x, rank, &runs), ints_of_shape(&order));
    return nn_reshape_to(b, transposed, (Values){sizes, rank});
}

static bool is_above_rank_6(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[0]) > 6;
}

const Limit transpose_rank_6 = {"its rank is above 6", is_above_rank_6, transpose_at_lower_rank};

static Value *on_matrix(Builder *b, Op *op)
{
    Value *x = op->operands[0], *operands[MAX_OPERANDS];
    int last = value_rank(x) - 1;
    memcpy(operands, op->operands, (size_t)op->operand_count * sizeof *operands);
    operands[0] = merge_axes(b, x, last + 1, &SHAPE(last, last + 1));
    Attrs attributes = ATTRS({"axis", op_attr(op, "axis") ? attr_int(b->context, 1) : NULL});
    Value *rows = nn_op(b, nn_code(op), (Values){operands, op->operand_count}, attributes);
    Value *leading = nn_sizes(b, x, 0, last);
    return nn_reshape_to(b, rows, VALUES(leading, nn_size(b, rows, 1)));
}

static Value *reduce_axis_by_axis(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    Ints axes = op_ints(op, "axes");
    for (int i = 0; i < axes.count; i++) {
        Value *reduced = nn_reduce(b, nn_code(op), fold_around(b, x, (int)axes.items[i]), INTS(1), true);
        x = unfold_around(b, reduced, x, (int)axes.items[i]);
    }
    return op_bool(op, "keep_dims") ? x : nn_squeeze(b, x, axes);
}

static Value *concat_at_rank_3(Builder *b, Op *op)
{
    int axis = (int)op_int(op, "axis");
    Value **parts = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        parts[i] = fold_around(b, op->operands[i], axis);
    return unfold_around(b, nn_concat(b, (Values){parts, op->operand_count}, 1), op->operands[0], axis);
}

static bool is_float_above_rank_6(Context *context, const Op *op)
{
    return type_is_float(op->operands[0]->type) && is_above_rank_6(context, op);
}

const Limit rows_rank_6 = {"its rank is above 6", is_float_above_rank_6, on_matrix};
const Limit reduction_rank_6 = {"its rank is above 6", is_float_above_rank_6, reduce_axis_by_axis};
const Limit concat_rank_6 = {"its rank is above 6", is_float_above_rank_6, concat_at_rank_3};
