/* Moves views out from between a layer and the ops that can fuse with it. A 1-D layer arrives as
 * expand_dims, conv, squeeze, bias, activation: once the squeeze has sunk, the next expand_dims cancels it.
 */
#include "compiler/passes/canonicalize/patterns.h"
#include "compiler/passes/layers.h"

/* Above this, targets have to take elementwise ops apart again. */
enum { MAX_SUNK_RANK = 5 };

static bool lets_views_pass(const Op *user)
{
    return is_elementwise(user) || is_view(user);
}

static bool is_worth_sinking(const Op *view)
{
    if (nn_is(view, NN_SQUEEZE))
        return all_users(view->results[0], lets_views_pass);
    const Op *before = view->operands[0]->producer;
    return value_has_one_use(view->results[0]) &&
           (is_layer(before) || nn_is(before, NN_MATMUL) || nn_is(before, NN_ADD) || nn_is(before, NN_MUL));
}

static bool same_positive(int64_t a, int64_t b)
{
    return a > 0 && a == b;
}

/* The axis of the source that the view passes on whole as that axis of its result, or -1. */
static int source_axis(const Shape *source, const Shape *result, int axis)
{
    for (int i = 0; i < source->rank; i++)
        if (source->dims[i] == result->dims[axis] &&
            (same_positive(shape_product(source, 0, i), shape_product(result, 0, axis)) ||
             same_positive(shape_product(source, i + 1, source->rank),
                           shape_product(result, axis + 1, result->rank))))
            return i;
    return -1;
}

/* The shape in which a constant meets the same elements of the view's source as it did of its result. */
static bool carry_constant(const Op *view, const Type *constant, Shape *carried)
{
    const Shape *source = &view->operands[0]->type->shape, *result = &view->results[0]->type->shape;
    int64_t count = type_count(constant);
    int shift = result->rank - constant->shape.rank, first = 0;
    while (first < constant->shape.rank && constant->shape.dims[first] == 1)
        first++;

    /* One that fills the last axes may be regrouped as they are. */
    if (same_positive(count, shape_product(result, first + shift, result->rank)))
        for (int start = source->rank; start >= 0; start--)
            if (shape_product(source, start, source->rank) == count) {
                *carried = shape_of_ints((Ints){source->dims + start, source->rank - start});
                return true;
            }

    carried->rank = source->rank;
    for (int axis = 0; axis < source->rank; axis++)
        carried->dims[axis] = 1;
    for (int axis = first; axis < constant->shape.rank; axis++) {
        if (constant->shape.dims[axis] == 1)
            continue;
        int target = source_axis(source, result, axis + shift);
        if (target < 0)
            return false;
        carried->dims[target] = constant->shape.dims[axis];
    }
    return count > 0;
}

static bool is_like_view(Context *context, const Op *op, const Op *view)
{
    return is_view(op) && same_sizes(context, op->operands[0], view->operands[0]) &&
           same_sizes(context, op->results[0], view->results[0]);
}

static Op *find_view_to_sink(Context *context, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++) {
        Op *view = op->operands[i]->producer;
        if (is_view(view) && type_is_float(view->results[0]->type) &&
            value_rank(view->operands[0]) <= MAX_SUNK_RANK && is_worth_sinking(view) &&
            !is_constant(context, view->results[0]))
            return view;
    }
    return NULL;
}

static bool sink_past_elementwise(Builder *b, Op *op)
{
    enum { MOST_OPERANDS = 3 };
    Op *view =
        is_elementwise(op) && op->operand_count <= MOST_OPERANDS ? find_view_to_sink(b->context, op) : NULL;
    if (!view)
        return false;
    Value *operands[MOST_OPERANDS] = {0};
    Shape carried[MOST_OPERANDS] = {0};
    for (int i = 0; i < op->operand_count; i++) {
        Value *operand = op->operands[i];
        if (is_like_view(b->context, operand->producer, view))
            operands[i] = operand->producer->operands[0];
        else if (!is_constant(b->context, operand) || !spans(b->context, view->results[0], operand) ||
                 !carry_constant(view, operand->type, &carried[i]))
            return rewrite_decline("another operand cannot take the shape before the view");
    }
    for (int i = 0; i < op->operand_count; i++)
        if (!operands[i])
            operands[i] = nn_reshape(b, op->operands[i], ints_of_shape(&carried[i]));
    Value *result = nn_op_like(b, op, (Values){operands, op->operand_count});
    return rewrite_replace(b, op, view_again(b, view, result));
}

static bool sink_past_concat(Builder *b, Op *op)
{
    Op *first = nn_producer(op->operands[0], NN_SQUEEZE);
    if (!first || !type_is_float(op->results[0]->type) || value_rank(first->operands[0]) > MAX_SUNK_RANK)
        return false;
    Ints axes = op_ints(first, "axes");
    Value **parts = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    bool saves_one = false;
    for (int i = 0; i < op->operand_count; i++) {
        Op *squeeze = nn_producer(op->operands[i], NN_SQUEEZE);
        if (!squeeze || !ints_equal(op_ints(squeeze, "axes"), axes))
            return false;
        parts[i] = squeeze->operands[0];
        saves_one |= value_has_one_use(op->operands[i]);
    }
    int64_t axis = op_int(op, "axis");
    for (int i = 0; i < axes.count; i++)
        axis += axes.items[i] <= axis;
    return saves_one &&
           rewrite_replace(b, op,
                           nn_squeeze(b, nn_concat(b, (Values){parts, op->operand_count}, axis), axes));
}

static bool is_expand_dims(const Op *op)
{
    return nn_is(op, NN_EXPAND_DIMS);
}

/* This one goes the other way, so that the pad meets the layer after it. */
static bool hoist_above_pad(Builder *b, Op *op)
{
    Op *pad = nn_producer(op->operands[0], NN_PAD);
    Ints pads, axes = op_ints(op, "axes");
    if (!pad || !all_users(pad->results[0], is_expand_dims) || value_rank(op->results[0]) > MAX_SUNK_RANK ||
        !nn_known_ints(b->context, pad->operands[1], &pads))
        return false;
    int rank = value_rank(op->results[0]);
    int64_t widened[MAX_SUNK_RANK][2] = {0};
    for (int axis = 0, old = 0; axis < rank; axis++)
        if (!ints_contain(axes, axis))
            memcpy(widened[axis], pads.items + 2 * old++, sizeof widened[axis]);
    const Type *type = type_tensor(b->context, pad->operands[1]->type->element, SHAPE(rank, 2));
    Value *expanded = nn_expand_dims(b, pad->operands[0], axes);
    b->source = pad->source;
    Value *amounts = nn_constant(b, constant_integers(b->context, type, (const int64_t *)widened));
    return rewrite_replace(b, op, nn_op_like(b, pad, VALUES(expanded, amounts, pad->operands[2])));
}

static const Pattern patterns[] = {
    {"sink-view-past-elementwise", NULL, sink_past_elementwise},
    {"sink-squeeze-past-concat", ROOT(NN_CONCAT), sink_past_concat},
    {"hoist-expand-dims-above-pad", ROOT(NN_EXPAND_DIMS), hoist_above_pad},
};

const Patterns sinking_patterns = PATTERNS(patterns);
