/* Views: ops that give the same elements another shape. A run of them becomes one, or none. */
#include "compiler/passes/canonicalize/patterns.h"

/* One op, without a computed operand, that gives a tensor another shape: a squeeze or expand_dims where one
 * will do, else a reshape. */
typedef struct {
    NnOp code;
    Shape list; /* the axes, of which there may be none, or the sizes */
} View;

bool count_decides_sizes(const Value *value)
{
    const Shape *shape = &value->type->shape;
    int unknown = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        unknown += shape->dims[axis] == DYNAMIC;
    return unknown == 0 || (unknown == 1 && !ints_contain(ints_of_shape(shape), 0));
}

/* Finds the axes of size 1 that are all that `longer` has over `shorter`. */
static bool find_extra_unit_axes(Context *context, Value *longer, Value *shorter, Shape *axes)
{
    bool by_count = count_decides_sizes(longer) && count_decides_sizes(shorter);
    int matched = 0;
    *axes = (Shape){0};
    for (int axis = 0; axis < value_rank(longer); axis++) {
        int64_t size = type_dim(longer->type, axis);
        if (matched < value_rank(shorter) && size == type_dim(shorter->type, matched) &&
            (by_count || same_size(context, longer, axis, shorter, matched)))
            matched++;
        else if (size == 1)
            shape_append(axes, axis);
        else
            return false;
    }
    return matched == value_rank(shorter);
}

/* `like` is known to have as many elements as x. False if too few of its sizes are known. */
static bool view_plan(Context *context, Value *x, Value *like, View *view)
{
    bool shrinks = value_rank(x) >= value_rank(like);
    view->code = shrinks ? NN_SQUEEZE : NN_EXPAND_DIMS;
    if (find_extra_unit_axes(context, shrinks ? x : like, shrinks ? like : x, &view->list))
        return true;
    *view = (View){NN_RESHAPE, like->type->shape};
    return count_decides_sizes(like);
}

static Value *view_build(Builder *b, const View *view, Value *x)
{
    Ints list = ints_of_shape(&view->list);
    if (view->code == NN_RESHAPE)
        return nn_reshape(b, x, list);
    return view->code == NN_SQUEEZE ? nn_squeeze(b, x, list) : nn_expand_dims(b, x, list);
}

Value *view_again(Builder *b, const Op *view, Value *x)
{
    Value *operands[] = {x, view->operands[view->operand_count - 1]};
    return nn_op_like(b, view, (Values){operands, view->operand_count});
}

static bool merge_views(Builder *b, Op *op)
{
    Op *inner = op->operands[0]->producer;
    if (!is_view(inner))
        return false;
    View view;
    if (view_plan(b->context, inner->operands[0], op->results[0], &view))
        return rewrite_replace(b, op, view_build(b, &view, inner->operands[0]));
    return nn_is(op, NN_RESHAPE) && rewrite_replace(b, op, view_again(b, op, inner->operands[0]));
}

static bool simplify_reshape(Builder *b, Op *op)
{
    View view;
    if (!view_plan(b->context, op->operands[0], op->results[0], &view) ||
        (view.code == NN_RESHAPE && is_constant(b->context, op->operands[1])))
        return false;
    return rewrite_replace(b, op, view_build(b, &view, op->operands[0]));
}

static bool drop_without_axes(Builder *b, Op *op)
{
    return op_ints(op, "axes").count == 0 && rewrite_replace(b, op, op->operands[0]);
}

static bool transpose_to_view(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    Ints permutation = op_ints(op, "permutation");
    int64_t previous = -1;
    for (int i = 0; i < permutation.count; i++) {
        if (type_dim(x->type, permutation.items[i]) == 1)
            continue;
        if (permutation.items[i] < previous)
            return false;
        previous = permutation.items[i];
    }
    View view;
    return view_plan(b->context, x, op->results[0], &view) && rewrite_replace(b, op, view_build(b, &view, x));
}

/* A broadcast or tile that repeats nothing. */
static bool repetition_to_view(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    int added = value_rank(op->results[0]) - value_rank(x);
    Shape axes = {0};
    for (int axis = 0; axis < value_rank(op->results[0]); axis++) {
        if (axis < added ? type_dim(op->results[0]->type, axis) != 1
                         : !same_size(b->context, x, axis - added, op->results[0], axis))
            return false;
        if (axis < added)
            shape_append(&axes, axis);
    }
    return rewrite_replace(b, op, nn_expand_dims(b, x, ints_of_shape(&axes)));
}

static bool is_plain_reduction(const Op *op)
{
    return nn_is(op, NN_REDUCE_SUM) || nn_is(op, NN_REDUCE_MEAN) || nn_is(op, NN_REDUCE_PROD) ||
           nn_is(op, NN_REDUCE_MAX) || nn_is(op, NN_REDUCE_MIN);
}

static bool reduction_to_view(Builder *b, Op *op)
{
    if (!is_plain_reduction(op))
        return false;
    Value *x = op->operands[0];
    Ints axes = op_ints(op, "axes");
    for (int i = 0; i < axes.count; i++)
        if (type_dim(x->type, axes.items[i]) != 1)
            return false;
    return rewrite_replace(b, op, op_bool(op, "keep_dims") ? x : nn_squeeze(b, x, axes));
}

static bool reduce_squeezed_axes_too(Builder *b, Op *op)
{
    Op *squeeze = is_plain_reduction(op) ? sole_producer(op->operands[0], NN_SQUEEZE) : NULL;
    if (!squeeze || op_bool(op, "keep_dims"))
        return false;
    Shape axes = {0};
    for (int axis = 0, kept = 0; axis < value_rank(squeeze->operands[0]); axis++)
        if (ints_contain(op_ints(squeeze, "axes"), axis) || ints_contain(op_ints(op, "axes"), kept++))
            shape_append(&axes, axis);
    return rewrite_replace(b, op,
                           nn_reduce(b, nn_code(op), squeeze->operands[0], ints_of_shape(&axes), false));
}

static bool keep_reduced_axes(Builder *b, Op *op)
{
    Op *reduction = op->operands[0]->producer;
    Ints axes = op_ints(op, "axes");
    if (!is_plain_reduction(reduction) || !value_has_one_use(op->operands[0]) ||
        op_bool(reduction, "keep_dims") || !ints_equal(axes, op_ints(reduction, "axes")))
        return false;
    b->source = reduction->source;
    return rewrite_replace(b, op, nn_reduce(b, nn_code(reduction), reduction->operands[0], axes, true));
}

static const Pattern patterns[] = {
    {"reshape-of-view", ROOT(NN_RESHAPE), merge_views},
    {"squeeze-of-view", ROOT(NN_SQUEEZE), merge_views},
    {"expand-dims-of-view", ROOT(NN_EXPAND_DIMS), merge_views},
    {"simplify-reshape", ROOT(NN_RESHAPE), simplify_reshape},
    {"squeeze-nothing", ROOT(NN_SQUEEZE), drop_without_axes},
    {"expand-nothing", ROOT(NN_EXPAND_DIMS), drop_without_axes},
    {"reverse-nothing", ROOT(NN_REVERSE), drop_without_axes},
    {"transpose-to-view", ROOT(NN_TRANSPOSE), transpose_to_view},
    {"broadcast-to-view", ROOT(NN_BROADCAST), repetition_to_view},
    {"tile-to-view", ROOT(NN_TILE), repetition_to_view},
    {"reduction-to-view", NULL, reduction_to_view},
    {"reduce-squeezed-axes-too", NULL, reduce_squeezed_axes_too},
    {"keep-reduced-axes", ROOT(NN_EXPAND_DIMS), keep_reduced_axes},
};

const Patterns view_patterns = PATTERNS(patterns);
