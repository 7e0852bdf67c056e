/* Pools, and the other ops that look at each window of an image. */
#include "compiler/tf/to_nn/geometry.h"

static Value *pool(Builder *b, NnOp code, const Geometry *geometry, Value *x)
{
    x = tf_channels_last(b, x, geometry->channels_first);
    Value *y = nn_op(b, code, VALUES(x), window_attributes(b->context, &geometry->window, true, 1));
    return tf_channels_back(b, y, geometry->channels_first);
}

static bool read_pool(const Node *node, int spatial_rank, Ints sizes, Ints strides, Geometry *geometry)
{
    return geometry_read(node, 0, spatial_rank, geometry) &&
           geometry_set(node, geometry, WINDOW_SIZES, sizes) &&
           geometry_set(node, geometry, WINDOW_STRIDES, strides);
}

Value *lower_average_pool(Builder *b, const Node *node)
{
    Geometry geometry;
    if (!read_pool(node, node->variant, op_ints(node->op, "ksize"), op_ints(node->op, "strides"), &geometry))
        return NULL;
    return pool(b, NN_AVERAGE_POOL, &geometry, node->inputs[0]);
}

/* TensorFlow's one other kind of window: neighbouring channels, without overlap. */
static bool pools_channels(const Node *node, Ints sizes, Ints strides)
{
    return sizes.count == 4 && value_rank(node->inputs[0]) == 4 && ints_all((Ints){sizes.items, 3}, 1) &&
           sizes.items[3] > 1 && ints_equal(sizes, strides) &&
           string_equal(node_string(node, "data_format", "NHWC"), "NHWC");
}

static Value *max_pool_channels(Builder *b, Value *x, int64_t size)
{
    Value *leading = nn_sizes(b, x, 0, 3);
    Value *count = nn_binary_number(b, NN_DIV, nn_size(b, x, 3), (double)size);
    Value *groups = nn_reshape_to(b, x, VALUES(leading, count, nn_indices(b, ELEMENT_I32, INTS(size))));
    return nn_reduce(b, NN_REDUCE_MAX, groups, INTS(4), false);
}

Value *lower_max_pool(Builder *b, const Node *node)
{
    Ints sizes = op_ints(node->op, "ksize"), strides = op_ints(node->op, "strides");
    if (node->input_count == 3 && (!node_known_ints(node, 1, "window", &sizes) ||
                                   !node_known_ints(node, 2, "list of strides", &strides)))
        return NULL;
    if (pools_channels(node, sizes, strides))
        return max_pool_channels(b, node->inputs[0], sizes.items[3]);
    Geometry geometry;
    if (!read_pool(node, node->variant, sizes, strides, &geometry))
        return NULL;
    return pool(b, NN_MAX_POOL, &geometry, node->inputs[0]);
}

/* The coordinates [windows, window size] along one axis of that length; those in the padding lie outside it.
 */
static Value *window_coordinates(Builder *b, const Window *window, int index, Value *length)
{
    const WindowAxis *axis = &window->axes[index];
    double span = (double)window_span(axis), stride = (double)axis->stride;
    bool is_same = window->padding == PADDING_SAME;
    double room = is_same ? -1 : (double)(axis->before + axis->after) - span;
    Value *count = nn_binary_number(b, NN_DIV, nn_add_number(b, length, room + stride), stride);
    Value *starts = nn_mul_number(b, nn_iota(b, count, ELEMENT_I32), stride);
    if (is_same) {
        Value *covered = nn_add_number(b, nn_mul_number(b, count, stride), span - stride);
        Value *pad = nn_binary_number(b, NN_MAX, nn_sub(b, covered, length), 0);
        starts = nn_sub(b, starts, nn_binary_number(b, NN_DIV, pad, 2));
    }
    Value *taps = nn_iota(b, nn_indices(b, ELEMENT_I32, INTS(axis->size)), ELEMENT_I32);
    taps = nn_add_number(b, nn_mul_number(b, taps, (double)axis->dilation), (double)-axis->before);
    return nn_add(b, nn_expand_dims(b, starts, INTS(1)), taps);
}

typedef struct {
    Value *values;  /* [batch, windows..., cells of a window, channels] */
    Value *cells;   /* [windows..., cells of a window, 1]: each one's place in the flattened image */
    Value *is_real; /* like `cells`; NULL if there is no padding */
} Patches;

static Value *merge_window_axes(Builder *b, Value *x, int rank)
{
    if (failed(b->context))
        return x;
    Value *windows = nn_sizes(b, x, 0, rank);
    return nn_reshape_to(b, x, VALUES(windows, nn_size_product(b, x, rank, 2 * rank)));
}

static Patches gather_patches(Builder *b, const Window *window, Value *x)
{
    int rank = window->rank;
    Value *cells = NULL, *is_real = NULL;
    bool is_padded = window->padding == PADDING_SAME;
    for (int i = 0; i < rank; i++) {
        is_padded = is_padded || window->axes[i].before || window->axes[i].after;
        Shape others = {0};
        for (int axis = 0; axis < 2 * rank; axis++)
            if (axis % rank != i)
                shape_append(&others, axis);
        Value *length = nn_size(b, x, i + 1);
        Value *wanted = nn_expand_dims(b, window_coordinates(b, window, i, length), ints_of_shape(&others));
        Value *last = nn_add_number(b, length, -1);
        Value *inside = nn_binary(b, NN_MIN, nn_binary_number(b, NN_MAX, wanted, 0), last);
        Value *is_inside = nn_binary(b, NN_EQUAL, wanted, inside);
        cells = cells ? nn_add(b, nn_mul(b, cells, length), inside) : inside;
        is_real = is_real ? nn_binary(b, NN_AND, is_real, is_inside) : is_inside;
    }
    cells = merge_window_axes(b, cells, rank);
    Value *batch = nn_size(b, x, 0);
    Value *area = nn_size_product(b, x, 1, rank + 1);
    Value *flat = nn_reshape_to(b, x, VALUES(batch, area, nn_size(b, x, -1)));
    Patches patches = {.values = nn_gather(b, flat, cells, 1)};
    patches.cells = nn_expand_dims(b, cells, INTS(-1));
    if (is_padded)
        patches.is_real = nn_expand_dims(b, merge_window_axes(b, is_real, rank), INTS(-1));
    return patches;
}

static Value *fill_padding(Builder *b, const Patches *patches, Value *x, Value *fill)
{
    return patches->is_real ? nn_select(b, patches->is_real, x, fill) : x;
}

/* The index counts elements within an image, or within the batch. Of equal ones the first wins. */
Value *lower_max_pool_with_argmax(Builder *b, const Node *node)
{
    Geometry geometry;
    if (!read_pool(node, 2, op_ints(node->op, "ksize"), op_ints(node->op, "strides"), &geometry))
        return NULL;
    Value *x = node->inputs[0];
    Value *greatest = pool(b, NN_MAX_POOL, &geometry, x);
    /* A cell of the padding stands for the nearest real one, which is in the same window. */
    Patches patches = gather_patches(b, &geometry.window, x);
    Value *loses = nn_binary(b, NN_LESS, patches.values, nn_expand_dims(b, greatest, INTS(3)));
    Value *candidates = nn_select(b, loses, nn_highest_like(b, patches.cells), patches.cells);
    Value *cell = nn_reduce(b, NN_REDUCE_MIN, candidates, INTS(3), false);
    if (op_bool(node->op, "include_batch_in_index")) {
        Value *images = nn_along_axis(b, nn_count_up(b, x, 0), 4, 0);
        cell = nn_add(b, cell, nn_mul(b, images, nn_size_product(b, x, 1, 3)));
    }
    Value *first_channel = nn_mul(b, cell, nn_size(b, x, 3));
    Value *index = nn_add(b, first_channel, nn_count_up(b, x, 3));
    node->results[1] = nn_cast(b, index, node_element(node, "Targmax", ELEMENT_I64));
    return greatest;
}

Value *lower_extract_patches(Builder *b, const Node *node)
{
    int rank = node->variant;
    Geometry geometry;
    if (!read_pool(node, rank, op_ints(node->op, "ksizes"), op_ints(node->op, "strides"), &geometry) ||
        !geometry_set(node, &geometry, WINDOW_DILATIONS, op_ints(node->op, "rates")))
        return NULL;
    Patches patches = gather_patches(b, &geometry.window, node->inputs[0]);
    Value *values = fill_padding(b, &patches, patches.values, nn_scalar_like(b, node->inputs[0], 0));
    if (failed(b->context))
        return NULL;
    Value *windows = nn_sizes(b, values, 0, rank + 1);
    return nn_reshape_to(b, values, VALUES(windows, nn_size_product(b, values, rank + 1, rank + 3)));
}

Value *lower_dilation(Builder *b, const Node *node)
{
    Geometry geometry;
    if (!geometry_read(node, 0, 2, &geometry) || !geometry_set_filter(node, &geometry, 1, 1) ||
        !geometry_set(node, &geometry, WINDOW_STRIDES, op_ints(node->op, "strides")) ||
        !geometry_set(node, &geometry, WINDOW_DILATIONS, op_ints(node->op, "rates")))
        return NULL;
    Patches patches = gather_patches(b, &geometry.window, node->inputs[0]);
    Value *filter = nn_reshape(b, node->inputs[1], INTS(-1, type_dim(node->inputs[1]->type, 2)));
    Value *sums = nn_add(b, patches.values, filter);
    return nn_reduce(b, NN_REDUCE_MAX, fill_padding(b, &patches, sums, nn_lowest_like(b, sums)), INTS(3),
                     false);
}
