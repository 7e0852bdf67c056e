/* The rarer ops on windows: Lp pools, MaxPool's indices, and the ops that put windows back into an image. */
#include "compiler/nn/decompose/sizes.h"
#include "compiler/onnx/to_nn/taps.h"

static Value *power(Builder *b, Value *x, double exponent)
{
    if (exponent == 2 || exponent == 0.5)
        return nn_unary(b, exponent == 2 ? NN_SQUARE : NN_SQRT, x);
    return exponent == 1 ? x : nn_binary_number(b, NN_POW, x, exponent);
}

/* A mean does not count what ceil_mode lets hang over, so that becomes padding. */
static Value *window_sums(Builder *b, Value *image, const Window *window)
{
    Window whole = *window;
    double cells = 1;
    whole.ceil_mode = false;
    for (int i = 0; i < window->rank; i++) {
        whole.axes[i].after += window->ceil_mode ? window->axes[i].stride - 1 : 0;
        cells *= (double)window->axes[i].size;
    }
    Value *sums = nn_mul_number(b, onnx_average_with_pads(b, image, whole), cells);
    for (int i = 0; window->ceil_mode && i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[i];
        Value *reach = nn_add_number(b, nn_size(b, image, i + 1), (double)(axis->before + axis->stride - 1));
        Value *end = nn_binary_number(b, NN_DIV, reach, (double)axis->stride);
        sums = slice_between(b, sums, INTS(i + 1), nn_indices(b, ELEMENT_I32, INTS(0)), end);
    }
    return sums;
}

Value *onnx_lp_pool(Builder *b, const Node *node)
{
    double p = node_float(node, "p", 2);
    if (!(p > 0))
        return node_refuse(node, "its p is not positive");
    Value *terms = power(b, nn_unary(b, NN_ABS, node->inputs[0]), p);
    if (node->variant == POOL_GLOBAL) {
        Shape spatial = onnx_axis_range(2, value_rank(terms));
        return power(b, nn_reduce(b, NN_REDUCE_SUM, terms, ints_of_shape(&spatial), true), 1 / p);
    }
    Window window;
    if (!onnx_window(node, NULL, &window))
        return NULL;
    return power(b, nn_move_axis(b, window_sums(b, nn_move_axis(b, terms, 1, -1), &window), -1, 1), 1 / p);
}

/* The size that so many windows cover. */
static Value *covered_size(Builder *b, const WindowAxis *axis, Value *count)
{
    return nn_add_number(b, nn_mul_number(b, count, (double)axis->stride),
                         (double)(window_span(axis) - axis->stride));
}

static Value *leading_pad(Builder *b, const Window *window, int axis, Value *size, Value *count)
{
    if (window->padding == PADDING_EXPLICIT)
        return nn_scalar_like(b, size, (double)window->axes[axis].before);
    Value *total = nn_unary(b, NN_RELU, nn_sub(b, covered_size(b, &window->axes[axis], count), size));
    return nn_binary_number(b, NN_DIV, nn_add_number(b, total, window->padding == PADDING_SAME_LOWER), 2);
}

/* From row-major places within one channel of x to column-major ones. */
static Value *to_column_major(Builder *b, Value *places, Value *x)
{
    Value *turned = nn_scalar_like(b, places, 0);
    for (int axis = value_rank(x) - 1; axis >= 2; axis--) {
        Value *size = nn_size(b, x, axis), *coordinate = nn_binary(b, NN_FLOOR_MOD, places, size);
        turned = nn_add(b, nn_mul(b, turned, size), coordinate);
        places = nn_div(b, places, size);
    }
    return turned;
}

Value *onnx_max_pool_indices(Builder *b, const Node *node, const Window *window, Value *maxima)
{
    Value *x = node->inputs[0], *counts = nn_sizes(b, maxima, 2, window->rank + 2);
    Value *places = nn_scalar(b, ELEMENT_I32, 0), *is_real = nn_scalar(b, ELEMENT_BOOL, true);
    for (int axis = 0; axis < window->rank; axis++) {
        Value *size = nn_size(b, x, axis + 2), *cells = window_cells(b, window, axis, counts);
        cells = nn_sub(b, cells, leading_pad(b, window, axis, size, nn_size(b, maxima, axis + 2)));
        is_real = nn_binary(b, NN_AND, is_real, onnx_is_within(b, cells, size));
        places = nn_add(b, nn_mul(b, places, size), cells);
    }
    Value *channels = onnx_to_matrix(b, x, 2), *area = nn_size(b, channels, 1);
    Value *values = nn_gather(b, channels, nn_zero_unless(b, is_real, places), 1);
    Value *loses = nn_binary(b, NN_LESS, values, nn_expand_dims(b, onnx_to_matrix(b, maxima, 2), INTS(1)));
    Value *winners = nn_select(b, loses, area, nn_select(b, is_real, places, area));
    Value *first = nn_reduce(b, NN_REDUCE_MIN, winners, INTS(1), false);
    first = op_int(node->op, "storage_order") ? to_column_major(b, first, x) : first;
    first = nn_add(b, first, nn_mul(b, nn_expand_dims(b, nn_count_up(b, channels, 0), INTS(1)), area));
    return nn_cast(b, nn_reshape_to(b, first, VALUES(nn_shape(b, maxima))), ELEMENT_I64);
}

static Value *unpooled_sizes(Builder *b, const Node *node, const Window *window)
{
    Value *x = node->inputs[0], *sizes[MAX_SPATIAL_RANK + 1] = {nn_sizes(b, x, 0, 2)};
    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[i];
        sizes[i + 1] = nn_add_number(b, covered_size(b, axis, nn_size(b, x, i + 2)),
                                     (double)-(axis->before + axis->after));
    }
    return nn_concat(b, (Values){sizes, window->rank + 1}, 0);
}

/* Where output_shape is not the size that the windows cover, ONNX's reference counts the indices in the
 * latter and onnxruntime in the former. Either choice would be silently wrong for somebody. */
Value *onnx_max_unpool(Builder *b, const Node *node)
{
    Window window;
    if (!onnx_window(node, NULL, &window))
        return NULL;
    Value *x = node->inputs[0], *sizes = unpooled_sizes(b, node, &window);
    if (node->inputs[2]) {
        if (!node_needs_list(node, 2, "output_shape", window.rank + 2))
            return NULL;
        for (int i = 0; i < window.rank + 2; i++) {
            Entry asked = nn_entry(b->context, node->inputs[2], i), covered = nn_entry(b->context, sizes, i);
            if (asked.is_known && covered.is_known && asked.number != covered.number)
                return node_refuse(
                    node, "runtimes disagree on an output_shape that its windows do not cover exactly");
        }
        sizes = nn_cast(b, node->inputs[2], ELEMENT_I32);
    }
    Value *zeros = nn_fill(b, x->type->element, nn_reduce(b, NN_REDUCE_PROD, sizes, INTS(0), true), 0);
    Value *places = nn_reshape(b, nn_cast(b, node->inputs[1], ELEMENT_I32), INTS(-1, 1));
    Value *y = nn_op(b, NN_SCATTER_ND, VALUES(zeros, places, nn_reshape(b, x, INTS(-1))), NO_ATTRS);
    return nn_reshape_to(b, y, VALUES(sizes));
}

static bool read_blocks(const Node *node, Window *window, int64_t *cells)
{
    Ints blocks, strides = op_ints(node->op, "strides"), dilations = op_ints(node->op, "dilations");
    Ints pads = op_ints(node->op, "pads");
    if (!node_needs_rank(node, 0, "input", 3, 3) || !node_known_ints(node, 2, "block_shape", &blocks) ||
        !node_needs_list(node, 1, "image_shape", blocks.count))
        return false;
    if (blocks.count < 1 || blocks.count > MAX_SPATIAL_RANK)
        return refuse(node->context, node->op, "its image must have 1 to %d axes", MAX_SPATIAL_RANK);
    *window = (Window){.rank = blocks.count};
    *cells = 1;
    for (int i = 0; i < blocks.count; i++) {
        WindowAxis axis = {blocks.items[i], ints_at(strides, i, 1), ints_at(dilations, i, 1),
                           ints_at(pads, i, 0), ints_at(pads, blocks.count + i, 0)};
        if (axis.size < 1 || axis.stride < 1 || axis.dilation < 1 || (axis.before | axis.after) < 0 ||
            (axis.size | axis.stride | axis.dilation | axis.before | axis.after) > UINT16_MAX)
            return refuse(node->context, node->op, "its blocks, strides, dilations or pads are out of range");
        window->axes[i] = axis;
        *cells *= axis.size;
    }
    return true;
}

/* Adds every cell of every block into a padded image [cells, N * C], and crops that. */
Value *onnx_col2im(Builder *b, const Node *node)
{
    Window window = {0};
    int64_t cells = 1;
    if (!read_blocks(node, &window, &cells))
        return NULL;
    Value *x = node->inputs[0], *sizes = nn_cast(b, node->inputs[1], ELEMENT_I32);
    Value *padded[MAX_SPATIAL_RANK] = {0}, *counts[MAX_SPATIAL_RANK] = {0};
    int64_t crops[2 * (MAX_SPATIAL_RANK + 2)] = {0};
    for (int i = 0; i < window.rank; i++) {
        const WindowAxis *axis = &window.axes[i];
        padded[i] =
            nn_add_number(b, nn_slice(b, sizes, 0, i, i + 1, 1), (double)(axis->before + axis->after));
        counts[i] = nn_binary_number(b, NN_DIV,
                                     nn_add_number(b, padded[i], (double)(axis->stride - window_span(axis))),
                                     (double)axis->stride);
        crops[2 * i + 4] = -axis->before;
        crops[2 * i + 5] = -axis->after;
    }
    Value *all_counts = nn_concat(b, (Values){counts, window.rank}, 0);
    Value *places = window_cells(b, &window, 0, all_counts), *area = padded[0];
    for (int i = 1; i < window.rank; i++) {
        places = nn_mul(b, places, padded[i]);
        places = nn_add(b, places, window_cells(b, &window, i, all_counts));
        area = nn_mul(b, area, padded[i]);
    }
    Value *batch = nn_size(b, x, 0), *channels = nn_binary_number(b, NN_DIV, nn_size(b, x, 1), (double)cells);
    Value *planes = nn_mul(b, batch, channels);
    Value *updates = nn_move_axis(b, nn_reshape_to(b, x, VALUES(planes, nn_shape(b, places))), 0, -1);
    Value *zeros = nn_fill(b, x->type->element, nn_concat(b, VALUES(area, planes), 0), 0);
    Value *sums = nn_op(b, NN_SCATTER_ND, VALUES(zeros, nn_expand_dims(b, places, INTS(2)), updates),
                        ATTRS({"reduction", attr_string(b->context, "add")}));
    Value *spatial = nn_concat(b, (Values){padded, window.rank}, 0);
    Value *image = nn_reshape_to(b, nn_move_axis(b, sums, 0, 1), VALUES(batch, channels, spatial));
    return nn_pad(b, image, (Ints){crops, 2 * (window.rank + 2)}, 0);
}

Value *onnx_pad_axis(Builder *b, Value *x, int axis, Value *before, Value *after, double fill)
{
    Value *pair = nn_stack(b, VALUES(before, after), 1);
    Value *pads = nn_pad(b, pair, INTS(axis, value_rank(x) - 1 - axis, 0, 0), 0);
    return nn_op(b, NN_PAD, VALUES(x, pads, nn_scalar_like(b, x, fill)), NO_ATTRS);
}

Value *onnx_center_crop_pad(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Shape axes = onnx_axis_range(0, value_rank(x));
    if (op_attr(node->op, "axes") && !onnx_axes(b, node, op_ints(node->op, "axes"), value_rank(x), &axes))
        return NULL;
    if (!node_needs_list(node, 1, "shape", axes.rank))
        return NULL;
    Value *sizes = nn_cast(b, node->inputs[1], ELEMENT_I32);
    for (int i = 0; i < axes.rank; i++) {
        Value *asked = nn_slice(b, sizes, 0, i, i + 1, 1),
              *growth = nn_sub(b, asked, nn_size(b, x, axes.dims[i]));
        Value *before = nn_binary_number(b, NN_DIV, growth, 2);
        x = onnx_pad_axis(b, x, (int)axes.dims[i], before, nn_sub(b, growth, before), 0);
    }
    return x;
}
