/* reduce_window: a scan or a pool where it is one, and else its body applied to shifted slices. */
#include "compiler/nn/window.h"
#include "compiler/stablehlo/to_nn/node.h"

typedef struct {
    Shape sizes, strides, dilations, before, after, gaps;
    Shape moving; /* the axes along which anything happens */
} Windows;

static bool read_windows(const Node *node, Windows *w)
{
    int rank = value_rank(node->inputs[0]);
    if (!hlo_read_counts(node, "window_dimensions", rank, &w->sizes) ||
        !hlo_read_counts(node, "window_strides", rank, &w->strides) ||
        !hlo_read_counts(node, "window_dilations", rank, &w->dilations) ||
        !hlo_read_counts(node, "base_dilations", rank, &w->gaps) ||
        !hlo_read_padding(node, rank, &w->before, &w->after))
        return false;
    w->moving = SCALAR_SHAPE;
    for (int axis = 0; axis < rank; axis++)
        if (--w->gaps.dims[axis] || w->sizes.dims[axis] > 1 || w->strides.dims[axis] > 1 ||
            w->before.dims[axis] || w->after.dims[axis])
            shape_append(&w->moving, axis);
    return true;
}

static Value *as_scan(Builder *b, Value *x, const Windows *w, HloOp combiner)
{
    int64_t axis = w->moving.dims[0], size = type_dim(x->type, axis);
    int64_t before = w->before.dims[axis], after = w->after.dims[axis];
    bool reverse = after > before;
    int64_t trailing = reverse ? before : after;
    if ((combiner != HLO_ADD && combiner != HLO_MULTIPLY) || w->moving.rank != 1 ||
        w->sizes.dims[axis] != size || w->strides.dims[axis] != 1 || w->dilations.dims[axis] != 1 ||
        w->gaps.dims[axis] || before + after != size - 1 || (trailing != 0 && trailing != -1))
        return NULL;
    return nn_op(b, combiner == HLO_ADD ? NN_CUMSUM : NN_CUMPROD, VALUES(x),
                 ATTRS({"axis", attr_int(b->context, axis)}, {"reverse", attr_bool(b->context, reverse)},
                       {"exclusive", attr_bool(b->context, trailing == -1)}));
}

/* The axis that can serve as the channels, with the first as the batch; or -1. */
static int channel_axis(const Windows *w)
{
    int rank = w->sizes.rank;
    if (rank < 3 || rank > MAX_SPATIAL_RANK + 2 || list_find(&w->moving, 0) >= 0)
        return -1;
    return list_find(&w->moving, rank - 1) < 0 ? rank - 1 : list_find(&w->moving, 1) < 0 ? 1 : -1;
}

/* A pool's own padding will do for a maximum, as long as every window has a real cell. */
static bool pads_by_itself(const Windows *w, HloOp combiner)
{
    bool fits = combiner == HLO_MAXIMUM && ints_all(ints_of_shape(&w->gaps), 0) &&
                ints_all(ints_of_shape(&w->dilations), 1);
    for (int axis = 0; axis < w->sizes.rank; axis++)
        fits &= w->before.dims[axis] >= 0 && w->before.dims[axis] < w->sizes.dims[axis] &&
                w->after.dims[axis] >= 0 && w->after.dims[axis] < w->sizes.dims[axis];
    return fits;
}

static Value *as_pool(Builder *b, Value *x, Value *initial, const Windows *w, HloOp combiner)
{
    int channels = channel_axis(w);
    if (channels < 0 || !type_is_float(x->type) || (combiner != HLO_MAXIMUM && combiner != HLO_ADD))
        return NULL;
    bool has_pads = pads_by_itself(w, combiner);
    Window window = {0};
    double cells = 1;
    for (int axis = 1; axis < w->sizes.rank; axis++) {
        if (axis != channels)
            window.axes[window.rank++] =
                (WindowAxis){w->sizes.dims[axis], w->strides.dims[axis], w->dilations.dims[axis],
                             has_pads ? w->before.dims[axis] : 0, has_pads ? w->after.dims[axis] : 0};
        cells *= (double)w->sizes.dims[axis];
    }
    x = nn_move_axis(b, has_pads ? x : hlo_pad_with(b, x, initial, &w->before, &w->after, &w->gaps), channels,
                     -1);
    x = nn_op(b, combiner == HLO_ADD ? NN_AVERAGE_POOL : NN_MAX_POOL, VALUES(x),
              window_attributes(b->context, &window, true, 1));
    return nn_move_axis(b, combiner == HLO_ADD ? nn_mul_number(b, x, cells) : x, -1, channels);
}

/* Stores, for each cell along the axis, `near` there combined with `far` so many cells on. */
static bool combine_shifted(Builder *b, const Node *node, int axis, Value **near, Value *const *far,
                            int64_t distance)
{
    int count = node->op->result_count;
    int64_t length = type_dim(far[0]->type, axis) - distance;
    Value **pair = NEW_ARRAY(b->context->arena, Value *, 2 * count);
    for (int i = 0; i < count; i++) {
        pair[i] = nn_slice(b, near[i], axis, 0, length, 1);
        pair[count + i] = nn_slice(b, far[i], axis, distance, INT64_MAX, 1);
    }
    if (!hlo_apply_body(b, node, (Values){pair, 2 * count}, near, count))
        return false;
    for (int i = 0; i < count; i++)
        near[i] = hlo_broadcast_to(b, near[i], &pair[i]->type->shape);
    return !failed(b->context);
}

/* Windows of 1, 2, 4... cells each come from two of the one before, and the bits of the size say which add up
 * to it. */
static bool slide(Builder *b, const Node *node, const Windows *w, int axis, Value **totals)
{
    size_t bytes = (size_t)node->op->result_count * sizeof *totals;
    Value **doubled = arena_copy(b->context->arena, totals, bytes);
    int64_t size = w->sizes.dims[axis], dilation = w->dilations.dims[axis];
    for (int64_t width = 1; width <= size; width *= 2) {
        int64_t covered = size & (width - 1);
        if (size & width && !covered)
            memcpy(totals, doubled, bytes);
        else if (size & width && !combine_shifted(b, node, axis, totals, doubled, covered * dilation))
            return false;
        if (2 * width <= size && !combine_shifted(b, node, axis, doubled, doubled, width * dilation))
            return false;
    }
    for (int i = 0; i < node->op->result_count; i++)
        totals[i] = nn_slice(b, totals[i], axis, 0, INT64_MAX, w->strides.dims[axis]);
    return true;
}

Value *hlo_reduce_window(Builder *b, const Node *node)
{
    Windows w;
    int count = node->op->result_count;
    if (!hlo_check_reduction(node) || !read_windows(node, &w))
        return NULL;
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, 2 * count), **totals = arguments + count;
    for (int i = 0; i < count; i++) {
        const Type *type = node->op->results[i]->type;
        arguments[i] = nn_cast(b, node->inputs[count + i], type->element);
        totals[i] = nn_cast(b, node->inputs[i], type->element);
        node->results[i] = type_count(type) == 0 ? nn_filled(b, type->element, type->shape, 0) : NULL;
    }
    if (node->results[0])
        return node->results[0];
    HloOp combiner = hlo_body_op(node->op);
    bool is_neutral = count == 1 && hlo_is_neutral(b->context, arguments[0], combiner);
    Value *known = is_neutral ? as_scan(b, totals[0], &w, combiner) : NULL;
    if (known || (is_neutral && (known = as_pool(b, totals[0], arguments[0], &w, combiner))))
        return known;

    for (int i = 0; i < count; i++)
        totals[i] = hlo_pad_with(b, totals[i], arguments[i], &w.before, &w.after, &w.gaps);
    for (int i = 0; i < w.moving.rank; i++)
        if (!slide(b, node, &w, (int)w.moving.dims[i], totals))
            return NULL;
    if (is_neutral)
        return totals[0];
    if (!hlo_apply_body(b, node, (Values){arguments, 2 * count}, node->results, count))
        return NULL;
    for (int i = 0; i < count; i++)
        node->results[i] = hlo_broadcast_to(b, node->results[i], &totals[i]->type->shape);
    return node->results[0];
}
