/* Convolutions and pools. ONNX has the channels first and nn last, so each stands between two transposes. */
#include "compiler/nn/decompose/sizes.h"
#include "compiler/onnx/to_nn/node.h"

enum { AUTO_PAD_NONE, AUTO_PAD_UPPER, AUTO_PAD_LOWER, AUTO_PAD_VALID };

/* An empty list is an absent one. */
static bool read_list(const Node *node, const char *name, int count, int64_t least, Ints *list)
{
    *list = op_ints(node->op, name);
    bool fits = list->count == 0 || list->count == count;
    for (int i = 0; i < list->count; i++)
        fits &= list->items[i] >= least && list->items[i] <= INT32_MAX / 4;
    return fits || refuse(node->context, node->op, "its %s must be %d numbers of at least %lld", name, count,
                          (long long)least);
}

bool onnx_window(const Node *node, const Type *filter, Window *window)
{
    static const Padding paddings[] = {PADDING_EXPLICIT, PADDING_SAME, PADDING_SAME_LOWER, PADDING_EXPLICIT};
    int rank = value_rank(node->inputs[0]) - 2;
    int auto_pad = onnx_choice(node, "auto_pad", "NOTSET|SAME_UPPER|SAME_LOWER|VALID");
    Ints sizes, strides, dilations, pads;
    if (auto_pad < 0 || !node_needs_rank(node, 0, "input", 3, MAX_SPATIAL_RANK + 2) ||
        !read_list(node, "kernel_shape", rank, 1, &sizes) || !read_list(node, "strides", rank, 1, &strides) ||
        !read_list(node, "dilations", rank, 1, &dilations) || !read_list(node, "pads", 2 * rank, 0, &pads))
        return false;
    if (filter && filter->shape.rank != rank + 2)
        return refuse(node->context, node->op, "its filter and its input differ in rank");
    pads.count = auto_pad == AUTO_PAD_NONE ? pads.count : 0;
    *window = (Window){.rank = rank, .padding = paddings[auto_pad]};
    window->ceil_mode = window->padding == PADDING_EXPLICIT && op_int(node->op, "ceil_mode");
    for (int i = 0; i < rank; i++) {
        int64_t size =
            filter && type_dim(filter, i + 2) != DYNAMIC ? type_dim(filter, i + 2) : ints_at(sizes, i, 0);
        if (size < 1 || size > INT32_MAX)
            return refuse(node->context, node->op, "the size of its window is not known");
        window->axes[i] = (WindowAxis){size, ints_at(strides, i, 1), ints_at(dilations, i, 1),
                                       ints_at(pads, i, 0), ints_at(pads, rank + i, 0)};
    }
    return true;
}

static Value *zero_bias(Builder *b, Value *filter)
{
    return nn_fill(b, filter->type->element, nn_size(b, filter, 0), 0);
}

Value *onnx_convolve(Builder *b, const Node *node, Value *x, Value *filter, Value *bias)
{
    Window window;
    if (!onnx_window(node, filter->type, &window))
        return NULL;
    x = nn_move_axis(b, x, 1, -1);
    filter = nn_move_axis(b, filter, 1, -1);
    Attrs attributes = window_attributes(b->context, &window, false, node_int(node, "group", 1));
    return nn_move_axis(
        b, nn_op(b, NN_CONV, VALUES(x, filter, bias ? bias : zero_bias(b, filter)), attributes), -1, 1);
}

Value *onnx_conv(Builder *b, const Node *node)
{
    return onnx_convolve(b, node, node->inputs[0], node->inputs[1], node->inputs[2]);
}

/* From [I, O / groups, window...] to [O, window..., I / groups]. */
static Value *transposed_filter(Builder *b, Value *filter, int64_t groups)
{
    if (groups == 1)
        return nn_move_axis(b, filter, 0, -1);
    Shape sizes = filter->type->shape, split = SHAPE(groups, sizes.dims[0] / groups),
          joined = SHAPE(sizes.dims[1] * groups);
    for (int axis = 1; axis < sizes.rank; axis++) {
        shape_append(&split, sizes.dims[axis]);
        shape_append(&joined, axis + 1 < sizes.rank ? sizes.dims[axis + 1] : split.dims[1]);
    }
    return nn_reshape(b, nn_move_axis(b, nn_reshape(b, filter, ints_of_shape(&split)), 1, -1),
                      ints_of_shape(&joined));
}

/* Settles the pads that crop one axis of a transposed convolution, whose result without them would be
 * (size - 1) * stride + span + extra long. Gives how far the result then reaches beyond the last window. */
static int64_t settle_crops(WindowAxis *axis, Padding padding, int64_t extra, const int64_t *surplus)
{
    if (surplus) {
        int64_t total = *surplus < 0 ? 0 : *surplus;
        axis->before = padding == PADDING_SAME ? total / 2 : total - total / 2;
        axis->after = total - axis->before;
        extra += total - *surplus;
    }
    int64_t uncropped = extra < axis->stride ? 0 : extra < axis->after ? extra : axis->after;
    axis->after -= uncropped;
    return extra - uncropped;
}

/* Gives the result's spatial sizes for nn.conv_transpose, and the cells that must be added after them. */
static bool plan_transposed(Builder *b, const Node *node, Window *window, Value **sizes, int64_t *tails)
{
    Ints extras, asked = op_ints(node->op, "output_shape");
    if (!read_list(node, "output_padding", window->rank, 0, &extras))
        return false;
    if (asked.count == window->rank + 2)
        asked = (Ints){asked.items + 2, window->rank};
    else if (!read_list(node, "output_shape", window->rank, 0, &asked))
        return false;
    for (int i = 0; i < window->rank; i++) {
        WindowAxis *axis = &window->axes[i];
        int64_t size = type_dim(node->inputs[0]->type, i + 2), extra = ints_at(extras, i, 0);
        if (asked.count && (size == DYNAMIC || size > INT32_MAX || asked.items[i] < 0))
            return refuse(b->context, node->op,
                          "its output_shape needs known sizes; give them with --input-shape");
        int64_t surplus = window_span(axis) + extra -
                          (asked.count ? asked.items[i] - (size - 1) * axis->stride : axis->stride);
        extra = settle_crops(axis, window->padding, extra,
                             asked.count || window->padding != PADDING_EXPLICIT ? &surplus : NULL);
        tails[2 * i + 3] = extra < axis->stride ? 0 : extra;
        int64_t growth =
            window_span(axis) - axis->stride - axis->before - axis->after + extra - tails[2 * i + 3];
        sizes[i] = nn_add_number(
            b, nn_mul_number(b, nn_size(b, node->inputs[0], i + 2), (double)axis->stride), (double)growth);
    }
    window->padding = PADDING_EXPLICIT;
    return true;
}

Value *onnx_conv_transpose(Builder *b, const Node *node)
{
    Value *filter = node->inputs[1], *bias = node->inputs[2], *sizes[MAX_SPATIAL_RANK];
    int64_t groups = node_int(node, "group", 1), tails[2 * (MAX_SPATIAL_RANK + 2)] = {0};
    Window window;
    if (!onnx_window(node, filter->type, &window) || !plan_transposed(b, node, &window, sizes, tails))
        return NULL;
    if (!type_is_static(filter->type) || groups < 1 || groups > type_dim(filter->type, 0) ||
        type_dim(filter->type, 0) % groups)
        return node_refuse(node, "its filter must have known sizes, and channels that its groups divide");
    Ints pads = {tails, 2 * (window.rank + 2)};
    bool adds_bias_last = bias && !ints_all(pads, 0);
    Value *x = nn_move_axis(b, node->inputs[0], 1, -1);
    filter = transposed_filter(b, filter, groups);
    Value *first_bias = bias && !adds_bias_last ? bias : zero_bias(b, filter);
    Value *y = nn_op(b, NN_CONV_TRANSPOSE,
                     VALUES(x, filter, first_bias, nn_concat(b, (Values){sizes, window.rank}, 0)),
                     window_attributes(b->context, &window, false, groups));
    y = nn_pad(b, y, pads, 0);
    return nn_move_axis(b, adds_bias_last ? nn_add(b, y, bias) : y, -1, 1);
}

static Value *pool(Builder *b, NnOp code, Value *image, const Window *window)
{
    return nn_op(b, code, VALUES(image), window_attributes(b->context, window, true, 1));
}

Value *onnx_max_pool(Builder *b, const Node *node)
{
    Window window;
    if (!onnx_window(node, NULL, &window))
        return NULL;
    Value *maxima =
        nn_move_axis(b, pool(b, NN_MAX_POOL, nn_move_axis(b, node->inputs[0], 1, -1), &window), -1, 1);
    node->results[1] = node_uses_result(node, 1) ? onnx_max_pool_indices(b, node, &window, maxima) : NULL;
    return maxima;
}

static Value *divide_up(Builder *b, Value *size, int64_t divisor)
{
    return nn_binary_number(b, NN_DIV, nn_add_number(b, size, (double)divisor - 1), (double)divisor);
}

/* [before, after] */
static Value *same_pads(Builder *b, const WindowAxis *axis, Padding padding, Value *size)
{
    Value *starts = nn_mul_number(b, divide_up(b, size, axis->stride), (double)axis->stride);
    Value *covered = nn_add_number(b, starts, (double)(window_span(axis) - axis->stride));
    Value *total = nn_binary_number(b, NN_MAX, nn_sub(b, covered, size), 0);
    Value *lesser = nn_binary_number(b, NN_DIV, total, 2), *greater = nn_sub(b, total, lesser);
    return nn_concat(b, padding == PADDING_SAME ? VALUES(lesser, greater) : VALUES(greater, lesser), 0);
}

Value *onnx_pad_window(Builder *b, Value *image, Window *window)
{
    Value *pairs[MAX_SPATIAL_RANK + 2];
    pairs[0] = pairs[window->rank + 1] = nn_indices(b, ELEMENT_I32, INTS(0, 0));
    for (int i = 0; i < window->rank; i++) {
        WindowAxis *axis = &window->axes[i];
        pairs[i + 1] = window->padding == PADDING_EXPLICIT
                           ? nn_indices(b, ELEMENT_I32, INTS(axis->before, axis->after))
                           : same_pads(b, axis, window->padding, nn_size(b, image, i + 1));
        axis->before = axis->after = 0;
    }
    window->padding = PADDING_EXPLICIT;
    Value *pads =
        nn_op(b, NN_STACK, (Values){pairs, window->rank + 2}, ATTRS({"axis", attr_int(b->context, 0)}));
    double amount = 1;
    if (nn_known_uniform(b->context, pads, &amount) && amount == 0)
        return image;
    return nn_op(b, NN_PAD, VALUES(image, pads, nn_scalar_like(b, image, 0)), NO_ATTRS);
}

Value *onnx_average_with_pads(Builder *b, Value *image, Window window)
{
    Window bare = window;
    Value *padded = onnx_pad_window(b, image, &bare);
    Value *means = pool(b, NN_AVERAGE_POOL, padded, &bare);
    /* ceil_mode adds no window that starts in the trailing pad, which the pool above took for cells. */
    for (int i = 0; window.ceil_mode && i < window.rank; i++) {
        const WindowAxis *axis = &window.axes[i];
        int64_t count = window_count(&window, i, type_dim(image->type, i + 1));
        if (count != DYNAMIC) {
            means = nn_slice(b, means, i + 1, 0, count, 1);
        } else if (axis->after) {
            Value *end =
                divide_up(b, nn_add_number(b, nn_size(b, image, i + 1), (double)axis->before), axis->stride);
            means = slice_between(b, means, INTS(i + 1), nn_indices(b, ELEMENT_I32, INTS(0)), end);
        }
    }
    return means;
}

Value *onnx_average_pool(Builder *b, const Node *node)
{
    Window window;
    if (!onnx_window(node, NULL, &window))
        return NULL;
    Value *image = nn_move_axis(b, node->inputs[0], 1, -1);
    Value *means = op_int(node->op, "count_include_pad") ? onnx_average_with_pads(b, image, window)
                                                         : pool(b, NN_AVERAGE_POOL, image, &window);
    return nn_move_axis(b, means, -1, 1);
}
