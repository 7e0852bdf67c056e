/* Convolutions and their transposes. TensorFlow's filters are [window..., inputs of a group, outputs], and
 * its depthwise ones [window..., inputs, multiplier]. The variant is the number of spatial axes. */
#include "compiler/tf/to_nn/geometry.h"

enum { FILTER = 1, GRADIENT = 2 };

static bool read_conv(const Node *node, int image, int spatial_rank, Geometry *geometry)
{
    return geometry_read(node, image, spatial_rank, geometry) &&
           geometry_set_filter(node, geometry, FILTER, 2) &&
           geometry_set(node, geometry, WINDOW_STRIDES, op_ints(node->op, "strides")) &&
           geometry_set(node, geometry, WINDOW_DILATIONS, op_ints(node->op, "dilations"));
}

/* With `sizes`, the transposed convolution. */
static Value *convolve(Builder *b, const Geometry *geometry, Value *x, Value *filter, int64_t groups,
                       Value *sizes)
{
    if (failed(b->context))
        return NULL;
    x = tf_channels_last(b, x, geometry->channels_first);
    Value *bias = nn_filled(b, filter->type->element, SHAPE(type_dim(filter->type, 0)), 0);
    Attrs attributes = window_attributes(b->context, &geometry->window, false, groups);
    Value *y = sizes ? nn_op(b, NN_CONV_TRANSPOSE, VALUES(x, filter, bias, sizes), attributes)
                     : nn_op(b, NN_CONV, VALUES(x, filter, bias), attributes);
    return tf_channels_back(b, y, geometry->channels_first);
}

/* The filter with other axes after its window. */
static Value *regroup(Builder *b, Value *filter, Ints channels)
{
    Shape shape = filter->type->shape;
    shape.rank -= 2;
    for (int i = 0; i < channels.count; i++)
        shape_append(&shape, channels.items[i]);
    return nn_reshape(b, filter, ints_of_shape(&shape));
}

/* Only the filter's shape tells that there are groups. 0 after a refusal. */
static int64_t count_groups(const Node *node, int64_t channels)
{
    const Type *filter = node->inputs[FILTER]->type;
    int64_t of_group = type_dim(filter, -2), groups = channels == DYNAMIC ? 1 : channels / of_group;
    if (groups > 0 && (channels == DYNAMIC || channels % of_group == 0) && type_dim(filter, -1) % groups == 0)
        return groups;
    return refuse(node->context, node->op, "its filter %s does not fit %lld channels", filter->text,
                  (long long)channels);
}

static Value *convolve_in_groups(Builder *b, const Node *node, int spatial_rank)
{
    Geometry geometry;
    if (!read_conv(node, 0, spatial_rank, &geometry))
        return NULL;
    Value *x = node->inputs[0];
    int64_t channels = type_dim(x->type, geometry.channels_first ? 1 : -1);
    int64_t groups = channels == DYNAMIC ? node_int(node, "groups", 1) : count_groups(node, channels);
    return groups ? convolve(b, &geometry, x, nn_move_axis(b, node->inputs[FILTER], -1, 0), groups, NULL)
                  : NULL;
}

Value *lower_conv(Builder *b, const Node *node)
{
    return convolve_in_groups(b, node, node->variant);
}

Value *lower_conv_of_any_rank(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, FILTER, "filter", 3, MAX_SPATIAL_RANK + 2))
        return NULL;
    return convolve_in_groups(b, node, value_rank(node->inputs[FILTER]) - 2);
}

Value *lower_depthwise_conv(Builder *b, const Node *node)
{
    Geometry geometry;
    if (!read_conv(node, 0, node->variant, &geometry))
        return NULL;
    Value *filter = node->inputs[FILTER];
    int64_t channels = type_dim(filter->type, -2);
    filter = regroup(b, filter, INTS(1, channels * type_dim(filter->type, -1)));
    return convolve(b, &geometry, node->inputs[0], nn_move_axis(b, filter, -1, 0), channels, NULL);
}

/* The first input lists the result's sizes: all of them, or just the spatial ones. */
static Value *read_conv_transpose(Builder *b, const Node *node, Geometry *geometry)
{
    int rank = node->variant;
    if (!read_conv(node, GRADIENT, rank, geometry))
        return NULL;
    bool is_spatial = type_count(node->inputs[0]->type) == rank;
    if (!node_needs_list(node, 0, "list of sizes", is_spatial ? rank : rank + 2))
        return NULL;
    int first = is_spatial ? 0 : geometry->channels_first ? 2 : 1;
    return nn_slice(b, node->inputs[0], 0, first, first + rank, 1);
}

Value *lower_conv_transpose(Builder *b, const Node *node)
{
    Geometry geometry;
    Value *sizes = read_conv_transpose(b, node, &geometry);
    if (!sizes)
        return NULL;
    Entry channels = {0};
    if (type_count(node->inputs[0]->type) > node->variant)
        channels = nn_entry(b->context, node->inputs[0], geometry.channels_first ? 1 : node->variant + 1);
    int64_t groups = count_groups(node, channels.is_known ? channels.number : DYNAMIC);
    if (!groups)
        return NULL;
    Value *filter = node->inputs[FILTER];
    if (groups > 1) {
        int64_t outputs = type_dim(filter->type, -2), inputs = type_dim(filter->type, -1) / groups;
        Shape merged = filter->type->shape;
        merged.dims[merged.rank - 2] = groups * outputs;
        merged.dims[merged.rank - 1] = inputs;
        filter = nn_move_axis(b, regroup(b, filter, INTS(outputs, groups, inputs)), -2, -3);
        filter = nn_reshape(b, filter, ints_of_shape(&merged));
    }
    return convolve(b, &geometry, node->inputs[GRADIENT], nn_move_axis(b, filter, -2, 0), groups, sizes);
}

Value *lower_depthwise_conv_transpose(Builder *b, const Node *node)
{
    Geometry geometry;
    Value *sizes = read_conv_transpose(b, node, &geometry);
    if (!sizes)
        return NULL;
    Value *filter = node->inputs[FILTER];
    int64_t channels = type_dim(filter->type, -2);
    return convolve(b, &geometry, node->inputs[GRADIENT], nn_move_axis(b, filter, -2, 0), channels, sizes);
}
