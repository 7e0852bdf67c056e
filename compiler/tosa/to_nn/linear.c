/* Matrix products, convolutions, pools and resizing. Integers lose their zero points and become i32 first. */
#include "compiler/tosa/to_nn/lowerings.h"

enum { IMAGE_ZERO = 3, FILTER_ZERO };
enum { MAX_IMAGE_SIZE = 1 << 20 };

Value *tosa_matmul(Builder *b, const Node *node)
{
    Value *left = tosa_centred(b, node->inputs[0], node->inputs[2], tosa_result_element(node));
    Value *right = tosa_centred(b, node->inputs[1], node->inputs[3], tosa_result_element(node));
    return nn_op(b, NN_MATMUL, VALUES(left, right), NO_ATTRS);
}

static const Attr *list_attr(const Node *node, const char *name)
{
    return op_attr(node->op, name) ? attr_ints(node->context, op_ints(node->op, name)) : NULL;
}

static Attrs window_attrs(const Node *node, const Attr *groups)
{
    return attrs_normalize(node->context, ATTRS({"window", list_attr(node, "kernel")},
                                                {"strides", list_attr(node, "stride")},
                                                {"dilations", list_attr(node, "dilation")},
                                                {"pads", list_attr(node, "pad")}, {"groups", groups}));
}

/* A bias of one element serves every channel. */
static void layer_operands(Builder *b, const Node *node, Value *filter, Value **operands)
{
    Element element = tosa_result_element(node);
    operands[CONV_INPUT] = tosa_centred(b, node->inputs[CONV_INPUT], node->inputs[IMAGE_ZERO], element);
    operands[CONV_FILTER] = tosa_centred(b, filter, node->inputs[FILTER_ZERO], element);
    Value *bias = nn_cast(b, node->inputs[CONV_BIAS], element);
    operands[CONV_BIAS] = nn_broadcast(b, bias, nn_size(b, filter, 0));
}

static Value *convolve_by(Builder *b, const Node *node, Value *filter, int64_t groups)
{
    Value *operands[3];
    layer_operands(b, node, filter, operands);
    return nn_op(b, NN_CONV, (Values){operands, 3}, window_attrs(node, attr_int(b->context, groups)));
}

Value *tosa_conv(Builder *b, const Node *node)
{
    int rank = node->variant + 2;
    return node_needs_rank(node, CONV_FILTER, "weight", rank, rank)
               ? convolve_by(b, node, node->inputs[CONV_FILTER], 1)
               : NULL;
}

static bool needs_static_image(const Node *node, int input, const char *what)
{
    return node_needs_rank(node, input, what, 4, 4) &&
           ((type_dim(node->inputs[input]->type, 1) > 0 && type_dim(node->inputs[input]->type, 2) > 0) ||
            node_refuse(node, "the sizes of its %s are unknown", what));
}

Value *tosa_depthwise_conv2d(Builder *b, const Node *node)
{
    if (!needs_static_image(node, CONV_FILTER, "weight"))
        return NULL;
    const Type *type = node->inputs[CONV_FILTER]->type;
    Value *filter = nn_transpose(b, node->inputs[CONV_FILTER], INTS(2, 3, 0, 1));
    return convolve_by(b, node, nn_reshape(b, filter, INTS(-1, type_dim(type, 0), type_dim(type, 1), 1)),
                       type_dim(type, 2));
}

static bool are_small(Ints numbers, int count, int64_t lowest)
{
    for (int i = 0; i < numbers.count; i++)
        if (numbers.items[i] < lowest || numbers.items[i] > MAX_IMAGE_SIZE)
            return false;
    return numbers.count == count;
}

/* `out_pad` extends or crops the sums, and the bias goes on every cell. */
Value *tosa_transpose_conv2d(Builder *b, const Node *node)
{
    Ints strides = op_ints(node->op, "stride"), pads = op_ints(node->op, "out_pad");
    if (!needs_static_image(node, CONV_INPUT, "input") || !needs_static_image(node, CONV_FILTER, "weight"))
        return NULL;
    if (!are_small(strides, 2, 1) || !are_small(pads, 4, -MAX_IMAGE_SIZE))
        return node_refuse(node, "it needs two strides and four pads, each up to %d", MAX_IMAGE_SIZE);
    Value *operands[4], *filter = node->inputs[CONV_FILTER];
    layer_operands(b, node, filter, operands);
    Value *bias = operands[CONV_BIAS];
    operands[CONV_BIAS] = nn_fill(b, bias->type->element, nn_size(b, filter, 0), 0);
    Value *steps = nn_add_number(b, nn_sizes(b, node->inputs[CONV_INPUT], 1, 3), -1);
    steps = nn_mul(b, steps, nn_indices(b, ELEMENT_I32, strides));
    operands[CONV_SIZES] = nn_add(b, steps, nn_sizes(b, filter, 1, 3));
    Value *sums =
        nn_op(b, NN_CONV_TRANSPOSE, (Values){operands, 4}, ATTRS({"strides", list_attr(node, "stride")}));
    return nn_add(
        b, nn_pad(b, sums, INTS(0, 0, pads.items[0], pads.items[1], pads.items[2], pads.items[3], 0, 0), 0),
        bias);
}

Value *tosa_max_pool2d(Builder *b, const Node *node)
{
    return nn_op(b, NN_MAX_POOL, VALUES(node->inputs[0]), window_attrs(node, NULL));
}

/* A mean of integers rounds halves away from 0. */
Value *tosa_avg_pool2d(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    if (type_is_float(x->type))
        return nn_op(b, NN_AVERAGE_POOL, VALUES(x), window_attrs(node, NULL));
    Value *mean = nn_op(b, NN_AVERAGE_POOL, VALUES(tosa_centred(b, x, node->inputs[1], ELEMENT_F32)),
                        window_attrs(node, NULL));
    Value *rounded =
        nn_cast(b, nn_add(b, mean, nn_mul_number(b, nn_unary(b, NN_SIGN, mean), 0.5)), ELEMENT_I32);
    return tosa_saturated(b, rounded, node->inputs[2], x->type->element);
}

static Value *take_cells(Builder *b, Value *x, int axis, Value *cells)
{
    double last = (double)type_dim(x->type, axis) - 1;
    return nn_gather(b, x, nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, cells, 0), last), axis);
}

/* The cells lie at positions / unit. A blend of integers is not divided by the unit. */
static Value *resample(Builder *b, Value *x, int axis, Value *positions, double unit, bool blends)
{
    if (!blends) {
        Value *centres = nn_add_number(b, nn_mul_number(b, positions, 2), unit);
        return take_cells(b, x, axis, nn_binary_number(b, NN_FLOOR_DIV, centres, 2 * unit));
    }
    Value *cells = nn_binary_number(b, NN_FLOOR_DIV, positions, unit);
    Value *weights = nn_cast(b, nn_along_axis(b, nn_binary_number(b, NN_FLOOR_MOD, positions, unit), 4, axis),
                             x->type->element);
    if (type_is_float(x->type)) {
        weights = nn_binary_number(b, NN_DIV, weights, unit);
        unit = 1;
    }
    Value *near = take_cells(b, x, axis, cells), *far = take_cells(b, x, axis, nn_add_number(b, cells, 1));
    near = nn_mul(b, near, nn_number_binary(b, NN_SUB, unit, weights));
    return nn_add(b, near, nn_mul(b, far, weights));
}

Value *tosa_resize(Builder *b, const Node *node)
{
    Ints scale, offset, border;
    if (!needs_static_image(node, 0, "input") || !node_known_ints(node, 1, "scale", &scale) ||
        !node_known_ints(node, 2, "offset", &offset) || !node_known_ints(node, 3, "border", &border))
        return NULL;
    bool blends = tosa_attr_is(node->op, "mode", "BILINEAR");
    if (!are_small(scale, 4, 1) || !are_small(offset, 2, -MAX_IMAGE_SIZE) ||
        !are_small(border, 2, -MAX_IMAGE_SIZE) ||
        !are_small((Ints){node->inputs[0]->type->shape.dims + 1, 2}, 2, 1) ||
        (!blends && !tosa_attr_is(node->op, "mode", "NEAREST_NEIGHBOR")))
        return node_refuse(node, "its mode, sizes, scale, offset or border are out of range");
    Value *x = nn_cast(b, node->inputs[0], tosa_result_element(node));
    for (int i = 0; i < 2; i++) {
        int64_t unit = scale.items[2 * i],
                last = (type_dim(node->inputs[0]->type, i + 1) - 1) * unit + border.items[i];
        Value *first = nn_scalar(b, ELEMENT_I64, (double)offset.items[i]),
              *limit = nn_scalar(b, ELEMENT_I64, (double)last + 1);
        Value *positions =
            nn_op(b, NN_RANGE,
                  VALUES(first, limit, nn_scalar(b, ELEMENT_I64, (double)scale.items[2 * i + 1])), NO_ATTRS);
        x = resample(b, x, i + 1, positions, (double)unit, blends);
    }
    return x;
}
