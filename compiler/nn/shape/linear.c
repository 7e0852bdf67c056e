/* Products of matrices, convolutions and pools. */
#include "compiler/nn/einsum.h"
#include "compiler/nn/shape/check.h"
#include "compiler/nn/window.h"

static bool check_inner_sizes(Context *context, const Op *op, int64_t left, int64_t right)
{
    return size_merge(&left, right) ||
           op_error(context, op, "cannot multiply %s by %s: the inner sizes are %" PRId64 " and %" PRId64,
                    operand_type(op, 0)->text, operand_type(op, 1)->text, left, right);
}

void shape_matmul(Context *context, Op *op, const Type **results)
{
    if (!check_elements(context, op, 0, 2, NUMBERS) || !check_rank(context, op, 0, "operands", 2, MAX_RANK) ||
        !check_rank(context, op, 1, "operands", 2, MAX_RANK))
        return;
    Shape left = operand_shape(op, 0), right = operand_shape(op, 1);
    left.rank -= 2;
    right.rank -= 2;
    bool transpose_a = op_bool(op, "transpose_a"), transpose_b = op_bool(op, "transpose_b");
    int64_t rows = left.dims[left.rank + transpose_a], columns = right.dims[right.rank + !transpose_b];
    if (!check_inner_sizes(context, op, left.dims[left.rank + !transpose_a],
                           right.dims[right.rank + transpose_b]))
        return;
    if (!shapes_broadcast(&left, &right)) {
        op_error(context, op, "cannot broadcast the leading axes of %s and %s", operand_type(op, 0)->text,
                 operand_type(op, 1)->text);
        return;
    }
    shape_append(&left, rows);
    shape_append(&left, columns);
    results[0] = reshaped_input(context, op, left);
}

/* The count of output channels, which the filter and the bias both tell. */
static int64_t output_channels(Context *context, const Op *op)
{
    int64_t channels = type_dim(operand_type(op, CONV_FILTER), 0);
    if (check_shape(context, op, CONV_BIAS, "a bias", SHAPE(channels)))
        size_merge(&channels, type_dim(operand_type(op, CONV_BIAS), 0));
    return channels;
}

void shape_dense(Context *context, Op *op, const Type **results)
{
    Shape shape = operand_shape(op, CONV_INPUT);
    if (!check_elements(context, op, 0, 3, NUMBERS) ||
        !check_rank(context, op, CONV_INPUT, "an input", 1, MAX_RANK) ||
        !check_rank(context, op, CONV_FILTER, "weights", 2, 2) ||
        !check_inner_sizes(context, op, shape.dims[shape.rank - 1],
                           type_dim(operand_type(op, CONV_FILTER), 1)))
        return;
    shape.dims[shape.rank - 1] = output_channels(context, op);
    results[0] = reshaped_input(context, op, shape);
}

void shape_einsum(Context *context, Op *op, const Type **results)
{
    Einsum einsum;
    if (!check_elements(context, op, 0, op->operand_count, NUMBERS) || !einsum_parse(context, op, &einsum))
        return;
    Shape shape = {0};
    for (int axis = 0; axis < einsum.output.rank; axis++)
        shape_append(&shape, einsum.sizes[einsum.output.dims[axis]]);
    results[0] = reshaped_input(context, op, shape);
}

/* Numbers of 32 bits keep all of a window's arithmetic within 64. */
static bool check_window_list(Context *context, const Op *op, const char *role, Ints list, int count,
                              int least)
{
    if (list.count != count)
        return op_error(context, op, "needs %d %s, not %d", count, role, list.count);
    for (int i = 0; i < count; i++)
        if (!check_range(context, op, role, list.items[i], least, INT32_MAX))
            return false;
    return true;
}

static bool check_window_attribute(Context *context, const Op *op, const char *name, int count, int least)
{
    Ints list = op_ints(op, name);
    return list.count == 0 || check_window_list(context, op, name, list, count, least);
}

static bool check_window(Context *context, const Op *op, Ints sizes)
{
    int rank = value_rank(op->operands[0]) - 2;
    return check_window_list(context, op, "known window sizes", sizes, rank, 1) &&
           check_window_attribute(context, op, "strides", rank, 1) &&
           check_window_attribute(context, op, "dilations", rank, 1) &&
           check_window_attribute(context, op, "pads", 2 * rank, 0);
}

static bool check_image(Context *context, const Op *op)
{
    return check_rank(context, op, 0, "an image", 3, MAX_SPATIAL_RANK + 2);
}

/* An image that falls short of the window by up to a stride gives an empty result, as in TensorFlow. */
static int64_t count_windows(Context *context, const Op *op, const Window *window, int axis, int64_t size)
{
    const WindowAxis *along = &window->axes[axis];
    if (size == DYNAMIC || !check_range(context, op, "a spatial size", size, 0, INT64_C(1) << 60))
        return DYNAMIC;
    int64_t padded = size + along->before + along->after;
    if (window->padding == PADDING_EXPLICIT && padded + along->stride < window_span(along))
        op_error(context, op, "has a window of %" PRId64 " cells for only %" PRId64 " along axis %d",
                 window_span(along), padded, axis + 1);
    return window_count(window, axis, size);
}

static Shape windowed_shape(Context *context, const Op *op, const Window *window, Shape image)
{
    for (int axis = 0; axis < window->rank; axis++)
        image.dims[axis + 1] = count_windows(context, op, window, axis, image.dims[axis + 1]);
    return image;
}

/* Checks what conv and conv_transpose share, and gives the image's shape with the result's channels. */
static bool check_convolution(Context *context, const Op *op, Shape *shape)
{
    const Type *image = operand_type(op, CONV_INPUT), *filter = operand_type(op, CONV_FILTER);
    int rank = image->shape.rank;
    int64_t groups = op_int(op, "groups");
    if (!check_elements(context, op, 0, 3, NUMBERS) || !check_image(context, op) ||
        !check_rank(context, op, CONV_FILTER, "a filter", rank, rank) ||
        !check_window(context, op, (Ints){filter->shape.dims + 1, rank - 2}) ||
        !check_range(context, op, "`groups`", groups, 1, INT32_MAX))
        return false;
    int64_t channels = size_multiply(context, op, type_dim(filter, -1), groups);
    if (!size_merge(&channels, type_dim(image, -1)))
        return op_error(context, op,
                        "needs an image of %" PRId64 " channels for the filter %s with `groups` = %" PRId64
                        ", not %s",
                        channels, filter->text, groups, image->text);
    *shape = image->shape;
    shape->dims[rank - 1] = output_channels(context, op);
    size_divide(context, op, "a count of output channels", shape->dims[rank - 1], groups);
    return !failed(context);
}

void shape_conv(Context *context, Op *op, const Type **results)
{
    Shape shape = {0};
    if (!check_convolution(context, op, &shape))
        return;
    Window window = window_of(op, operand_type(op, CONV_FILTER));
    results[0] = reshaped_input(context, op, windowed_shape(context, op, &window, shape));
}

void shape_conv_transpose(Context *context, Op *op, const Type **results)
{
    Shape shape = {0};
    Entry sizes[MAX_SPATIAL_RANK];
    if (!check_convolution(context, op, &shape) ||
        !read_entries(context, op, CONV_SIZES, "spatial sizes", SHAPE(shape.rank - 2), sizes))
        return;
    Window window = window_of(op, operand_type(op, CONV_FILTER));
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t size = entry_size(context, op, "spatial sizes", sizes[axis]);
        int64_t count = count_windows(context, op, &window, axis, size);
        if (!size_merge(&count, shape.dims[axis + 1]))
            op_error(context, op,
                     "needs an image of size %" PRId64 " along axis %d for a result of size %" PRId64
                     ", not %s",
                     count, axis + 1, size, operand_type(op, CONV_INPUT)->text);
        shape.dims[axis + 1] = size;
    }
    results[0] = reshaped_input(context, op, shape);
}

void shape_pool(Context *context, Op *op, const Type **results)
{
    if (!check_elements(context, op, 0, 1, nn_is(op, NN_MAX_POOL) ? NUMBERS : FLOATS) ||
        !check_image(context, op) || !check_window(context, op, op_ints(op, "window")))
        return;
    Window window = window_of(op, NULL);
    results[0] = reshaped_input(context, op, windowed_shape(context, op, &window, operand_shape(op, 0)));
}
