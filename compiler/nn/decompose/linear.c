#include "compiler/nn/decompose/sizes.h"
#include "compiler/nn/known.h"
#include "compiler/nn/window.h"

bool decompose_dense(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[CONV_INPUT], *bias = op->operands[CONV_BIAS];
    Ints added_axes = value_rank(x) == 1 ? INTS(0) : (Ints){0};
    Value *rows = nn_expand_dims(b, x, added_axes);
    Value *product = nn_op(b, NN_MATMUL, VALUES(rows, op->operands[CONV_FILTER]),
                           ATTRS({"transpose_b", attr_bool(b->context, true)}));
    product = nn_squeeze(b, product, added_axes);
    double number;
    results[0] =
        nn_known_uniform(b->context, bias, &number) && number == 0 ? product : nn_add(b, product, bias);
    return true;
}

/* Puts stride - 1 zeros after each cell. */
static Value *spread(Builder *b, Value *x, int rank, int axis, int64_t stride)
{
    if (stride == 1)
        return x;
    int64_t pads[2 * MAX_RANK] = {0};
    pads[2 * axis + 3] = stride - 1;
    Sizes sizes = {0};
    sizes_add_axes(&sizes, x, 0, rank);
    sizes.items[axis] = size_scaled(sizes.items[axis], stride, 1);
    return reshape_to_sizes(b, nn_pad(b, nn_expand_dims(b, x, INTS(axis + 1)), (Ints){pads, 2 * rank + 2}, 0),
                            &sizes);
}

static Value *flip_window(Builder *b, Value *filter, const Window *window)
{
    Shape axes = {0};
    for (int axis = 0; axis < window->rank; axis++)
        if (window->axes[axis].size > 1)
            shape_append(&axes, axis + 1);
    if (axes.rank == 0)
        return filter;
    return nn_op(b, NN_REVERSE, VALUES(filter), ATTRS({"axes", attr_ints(b->context, ints_of_shape(&axes))}));
}

/* The forward convolution's leading pad, for a size that is known only at run time. */
static Value *leading_pad(Builder *b, const Op *op, const Window *window, int axis, Value *size)
{
    const WindowAxis *along = &window->axes[axis];
    int64_t before, after;
    if (window_pads(window, axis, DYNAMIC, &before, &after))
        return size_build(b, size_fixed(before));
    Value *covered =
        size_build(b, size_scaled(size_of_axis(op->operands[CONV_INPUT], axis + 1), along->stride, 1));
    int64_t overhang = window_span(along) - along->stride + (window->padding == PADDING_SAME_LOWER);
    Value *total = nn_add_number(b, nn_sub(b, covered, size), (double)overhang);
    return nn_binary_number(b, NN_FLOOR_DIV, nn_binary_number(b, NN_MAX, total, 0), 2);
}

static Value *crop_at_run_time(Builder *b, const Op *op, const Window *window, int axis, Value *full)
{
    Value *size = nn_slice(b, nn_cast(b, op->operands[CONV_SIZES], ELEMENT_I32), 0, axis, axis + 1, 1);
    Value *start = leading_pad(b, op, window, axis, size);
    return slice_between(b, full, INTS(axis + 1), start, nn_add(b, start, size));
}

/* A convolution of the spread image by the flipped filter, padded by span - 1 on both sides, holds every sum.
 * The result is the part of it that starts at the leading pad. Where sizes are known, smaller pads skip the
 * rest. */
bool decompose_conv_transpose(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[CONV_INPUT], *filter = op->operands[CONV_FILTER];
    const Window window = window_of(op, filter->type);
    Entries sizes = nn_known_entries(b->context, op->operands[CONV_SIZES]);
    Window plain = {.rank = window.rank};
    int64_t starts[MAX_SPATIAL_RANK] = {0};
    bool is_known[MAX_SPATIAL_RANK] = {0}, is_exact[MAX_SPATIAL_RANK] = {0};

    for (int axis = 0; axis < window.rank; axis++) {
        const WindowAxis *along = &window.axes[axis];
        int64_t leading = window_span(along) - 1, trailing = leading, before, after;
        is_known[axis] = axis < sizes.count && sizes.items[axis].is_known;
        if (is_known[axis]) {
            int64_t size = sizes.items[axis].number;
            window_pads(&window, axis, size, &before, &after);
            leading -= before;
            trailing = size + before - window_count(&window, axis, size) * along->stride;
            starts[axis] = leading < 0 ? -leading : 0;
            is_exact[axis] = leading >= 0 && trailing >= 0;
        }
        plain.axes[axis] = (WindowAxis){along->size, 1, along->dilation, leading < 0 ? 0 : leading,
                                        trailing < 0 ? 0 : trailing};
        x = spread(b, x, window.rank + 2, axis + 1, along->stride);
    }
    filter = flip_window(b, filter, &window);
    x = nn_op(b, NN_CONV, VALUES(x, filter, op->operands[CONV_BIAS]),
              window_attributes(b->context, &plain, false, op_int(op, "groups")));
    for (int axis = 0; axis < window.rank; axis++) {
        if (!is_known[axis])
            x = crop_at_run_time(b, op, &window, axis, x);
        else if (!is_exact[axis])
            x = nn_slice(b, x, axis + 1, starts[axis], starts[axis] + sizes.items[axis].number, 1);
    }
    results[0] = x;
    return true;
}
