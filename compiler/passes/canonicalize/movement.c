/* Transposes, slices, pads, and the ops that take tensors apart and join them. */
#include "compiler/nn/resize.h"
#include "compiler/passes/canonicalize/patterns.h"

static bool merge_transposes(Builder *b, Op *op)
{
    Op *inner = nn_producer(op->operands[0], NN_TRANSPOSE);
    Shape permutation = shape_of_ints(op_ints(op, "permutation"));
    bool moves = false;
    for (int i = 0; i < permutation.rank; i++) {
        moves |= permutation.dims[i] != i;
        if (inner)
            permutation.dims[i] = op_ints(inner, "permutation").items[permutation.dims[i]];
    }
    if (!moves)
        return rewrite_replace(b, op, op->operands[0]);
    return inner && rewrite_replace(b, op, nn_transpose(b, inner->operands[0], ints_of_shape(&permutation)));
}

static bool drop_empty_pad(Builder *b, Op *op)
{
    return is_filled_with(b->context, op->operands[1], 0) && rewrite_replace(b, op, op->operands[0]);
}

static bool drop_single_tile(Builder *b, Op *op)
{
    return is_filled_with(b->context, op->operands[1], 1) && rewrite_replace(b, op, op->operands[0]);
}

/* What a slice takes of one axis. */
typedef struct {
    bool is_whole;
    int64_t start, end, step;
} Cut;

static bool match_cuts(Context *context, const Op *slice, Cut cuts[MAX_RANK])
{
    Ints starts, ends, axes = op_ints(slice, "axes");
    if (!nn_known_ints(context, slice->operands[1], &starts) ||
        !nn_known_ints(context, slice->operands[2], &ends))
        return false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        cuts[axis] = (Cut){.is_whole = true};
    for (int i = 0; i < axes.count; i++) {
        Cut cut = {false, starts.items[i], ends.items[i], ints_at(op_ints(slice, "steps"), i, 1)};
        int64_t size = type_dim(slice->operands[0]->type, axes.items[i]);
        int64_t most = size == DYNAMIC ? INT32_MAX : size;
        cut.is_whole = cut.step == 1 && (cut.start == 0 || cut.start <= -most) && cut.end >= most;
        cuts[axes.items[i]] = cut;
    }
    return true;
}

static bool counts_from_the_front(const Cut *cut)
{
    return cut->step == 1 && cut->start >= 0 && cut->start <= INT32_MAX && cut->end >= 0;
}

/* Makes `outer` a cut of what `inner` was cut from. */
static bool compose_cuts(const Cut *inner, Cut *outer)
{
    if (inner->is_whole || outer->is_whole) {
        *outer = outer->is_whole ? *inner : *outer;
        return true;
    }
    if (!counts_from_the_front(inner) || !counts_from_the_front(outer))
        return false;
    outer->start += inner->start;
    outer->end = outer->end < inner->end - inner->start ? inner->start + outer->end : inner->end;
    return true;
}

static Value *build_cuts(Builder *b, Value *x, const Cut cuts[MAX_RANK])
{
    Shape axes = {0}, starts = {0}, ends = {0}, steps = {0};
    for (int axis = 0; axis < value_rank(x); axis++) {
        if (cuts[axis].is_whole)
            continue;
        shape_append(&axes, axis);
        shape_append(&starts, cuts[axis].start);
        shape_append(&ends, cuts[axis].end);
        shape_append(&steps, cuts[axis].step);
    }
    if (axes.rank == 0)
        return x;
    Value *first = nn_indices(b, ELEMENT_I32, ints_of_shape(&starts));
    Value *last = nn_indices(b, ELEMENT_I32, ints_of_shape(&ends));
    const Attr *strides =
        ints_all(ints_of_shape(&steps), 1) ? NULL : attr_ints(b->context, ints_of_shape(&steps));
    return nn_op(b, NN_SLICE, VALUES(x, first, last),
                 ATTRS({"axes", attr_ints(b->context, ints_of_shape(&axes))}, {"steps", strides}));
}

static bool drop_whole_axes(Builder *b, Op *op)
{
    Cut cuts[MAX_RANK];
    if (!match_cuts(b->context, op, cuts))
        return false;
    int cut_count = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        cut_count += !cuts[axis].is_whole;
    return (cut_count == 0 || cut_count < op_ints(op, "axes").count) &&
           rewrite_replace(b, op, build_cuts(b, op->operands[0], cuts));
}

static bool merge_slices(Builder *b, Op *op)
{
    Op *inner = sole_producer(op->operands[0], NN_SLICE);
    Cut inner_cuts[MAX_RANK], cuts[MAX_RANK];
    if (!inner || !match_cuts(b->context, inner, inner_cuts) || !match_cuts(b->context, op, cuts))
        return false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (!compose_cuts(&inner_cuts[axis], &cuts[axis]))
            return rewrite_decline("both cut one axis, with a step or from its end");
    return rewrite_replace(b, op, build_cuts(b, inner->operands[0], cuts));
}

/* A slice along a concat's or stack's axis that takes whole parts joins just those. */
static bool slice_of_join(Builder *b, Op *op)
{
    Op *join = op->operands[0]->producer;
    Cut cuts[MAX_RANK];
    if (!join || !(nn_is(join, NN_CONCAT) || nn_is(join, NN_STACK)) ||
        !ints_equal(op_ints(op, "axes"), INTS(op_int(join, "axis"))) || !match_cuts(b->context, op, cuts))
        return false;
    int64_t axis = op_int(join, "axis"), total = type_dim(join->results[0]->type, axis), position = 0;
    const Cut *cut = &cuts[axis];
    if (cut->is_whole || !counts_from_the_front(cut) || total == DYNAMIC)
        return false;
    for (int i = 0, first = -1; i < join->operand_count && position < cut->end; i++) {
        int64_t size = nn_is(join, NN_STACK) ? 1 : type_dim(join->operands[i]->type, axis);
        if (size == DYNAMIC)
            return false;
        first = position == cut->start ? i : first;
        position += size;
        bool ends_here = position == cut->end || position == total;
        if (first < 0 || !ends_here || position > cut->end)
            continue;
        if (i > first && !value_has_one_use(join->results[0]))
            return rewrite_decline("the parts would be joined twice");
        return rewrite_replace(b, op, nn_op_like(b, join, (Values){join->operands + first, i + 1 - first}));
    }
    return false;
}

static bool drop_empty_parts(Builder *b, Op *op)
{
    int64_t axis = op_int(op, "axis");
    int count = 0;
    for (int i = 0; i < op->operand_count; i++)
        count += type_dim(op->operands[i]->type, axis) != 0;
    if (count == 0 || (count > 1 && count == op->operand_count))
        return false;
    Value **parts = NEW_ARRAY(b->context->arena, Value *, count);
    for (int i = 0, kept = 0; i < op->operand_count; i++)
        if (type_dim(op->operands[i]->type, axis) != 0)
            parts[kept++] = op->operands[i];
    return rewrite_replace(b, op, nn_concat(b, (Values){parts, count}, axis));
}

static bool join_what_was_split(Builder *b, Op *op)
{
    Op *split = nn_producer(op->operands[0], NN_SPLIT);
    if (!split || split->result_count != op->operand_count || op_int(split, "axis") != op_int(op, "axis"))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i] != split->results[i])
            return false;
    return rewrite_replace(b, op, split->operands[0]);
}

static bool simplify_stack(Builder *b, Op *op)
{
    int64_t axis = op_int(op, "axis");
    if (op->operand_count == 1)
        return rewrite_replace(b, op, nn_expand_dims(b, op->operands[0], INTS(axis)));
    for (int i = 0; i < op->operand_count; i++) {
        Op *squeeze = nn_producer(op->operands[i], NN_SQUEEZE);
        if (!squeeze || !ints_equal(op_ints(squeeze, "axes"), INTS(axis)))
            return false;
    }
    Value **parts = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        parts[i] = op->operands[i]->producer->operands[0];
    return rewrite_replace(b, op, nn_concat(b, (Values){parts, op->operand_count}, axis));
}

/* A split of which one part is used is a slice. */
static bool split_to_slice(Builder *b, Op *op)
{
    if (op->result_count == 1)
        return rewrite_replace(b, op, op->operands[0]);
    int64_t axis = op_int(op, "axis"), start = 0, end = 0;
    Value *used = NULL;
    for (int i = 0; i < op->result_count; i++) {
        int64_t size = type_dim(op->results[i]->type, axis);
        if (used ? op->results[i]->uses != NULL : size == DYNAMIC)
            return false;
        if (used)
            continue;
        start = end;
        end += size;
        used = op->results[i]->uses ? op->results[i] : NULL;
    }
    if (!used)
        return false;
    value_replace_uses(b->context, used, nn_slice(b, op->operands[0], axis, start, end, 1));
    erase_if_dead(b->context, op);
    return true;
}

/* Each axis is resampled on its own, so resizes of different axes are one. */
static bool merge_resizes(Builder *b, Op *op)
{
    Op *inner = sole_producer(op->operands[0], NN_RESIZE);
    if (!inner || !resize_is_plain(op) || !resize_is_plain(inner) ||
        op->operands[1]->type->element != inner->operands[1]->type->element)
        return false;
    if (op_choice(op, "mode") != RESIZE_NEAREST || op_choice(inner, "mode") != RESIZE_NEAREST ||
        op_choice(op, "coordinates") != op_choice(inner, "coordinates") ||
        op_choice(op, "rounding") != op_choice(inner, "rounding"))
        return false;
    Ints inner_axes = op_ints(inner, "axes"), outer_axes = op_ints(op, "axes");
    if (inner_axes.count != 1 || outer_axes.count != 1 || inner_axes.items[0] == outer_axes.items[0])
        return false;
    const Op *low = inner_axes.items[0] < outer_axes.items[0] ? inner : op, *high = low == op ? inner : op;
    Value *sizes = nn_concat(b, VALUES(low->operands[1], high->operands[1]), 0);
    const Attr *axes =
        attr_ints(b->context, INTS(op_ints(low, "axes").items[0], op_ints(high, "axes").items[0]));
    Attrs attributes =
        ATTRS({"axes", axes}, {"mode", op_attr(op, "mode")}, {"coordinates", op_attr(op, "coordinates")},
              {"rounding", op_attr(op, "rounding")});
    return rewrite_replace(b, op, nn_op(b, NN_RESIZE, VALUES(inner->operands[0], sizes), attributes));
}

static const Pattern patterns[] = {
    {"merge-transposes", ROOT(NN_TRANSPOSE), merge_transposes},
    {"pad-nothing", ROOT(NN_PAD), drop_empty_pad},
    {"tile-once", ROOT(NN_TILE), drop_single_tile},
    {"drop-whole-axes", ROOT(NN_SLICE), drop_whole_axes},
    {"merge-slices", ROOT(NN_SLICE), merge_slices},
    {"slice-of-join", ROOT(NN_SLICE), slice_of_join},
    {"drop-empty-parts", ROOT(NN_CONCAT), drop_empty_parts},
    {"join-what-was-split", ROOT(NN_CONCAT), join_what_was_split},
    {"simplify-stack", ROOT(NN_STACK), simplify_stack},
    {"split-to-slice", ROOT(NN_SPLIT), split_to_slice},
    {"merge-resizes", ROOT(NN_RESIZE), merge_resizes},
};

const Patterns movement_patterns = PATTERNS(patterns);
