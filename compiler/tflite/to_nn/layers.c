/* Convolutions, matrix products and pools. */
#include "compiler/nn/window.h"
#include "compiler/tflite/to_nn/lowerings.h"

static Window read_window(const Op *op, int rank)
{
    static const char *const strides[] = {"stride_w", "stride_h", "stride_d"};
    static const char *const dilations[] = {"dilation_w_factor", "dilation_h_factor", "dilation_d_factor"};
    static const char *const sizes[] = {"filter_width", "filter_height", "filter_depth"};
    Window window = {.rank = rank,
                     .padding =
                         string_equal(op_string(op, "padding"), "SAME") ? PADDING_SAME : PADDING_EXPLICIT};
    for (int i = 0; i < rank && i < MAX_SPATIAL_RANK; i++)
        window.axes[rank - 1 - i] =
            (WindowAxis){.size = op_int(op, sizes[i]),
                         .stride = op_int(op, strides[i]),
                         .dilation = op_attr(op, dilations[i]) ? op_int(op, dilations[i]) : 1};
    return window;
}

static Value *bias_for(Builder *b, Value *weights, Value *bias)
{
    return bias ? nn_to_vector(b, bias) : nn_fill(b, weights->type->element, nn_size(b, weights, 0), 0);
}

/* The variant is the number of spatial axes. */
static bool check_conv(const Node *node, int image)
{
    int rank = node->variant + 2;
    if (!node_needs_rank(node, image, "input", rank, rank) || !node_needs_rank(node, 1, "filter", rank, rank))
        return false;
    return type_count(node->inputs[1]->type) > 0 ||
           refuse(node->context, node->op, "its filter needs known sizes above 0");
}

static Value *convolve(Builder *b, const Node *node, Value *filter, int64_t groups)
{
    Window window = read_window(node->op, node->variant);
    return nn_op(b, NN_CONV, VALUES(node->inputs[0], filter, bias_for(b, filter, tfl_input(node, 2))),
                 window_attributes(b->context, &window, false, groups));
}

Value *tfl_lower_conv(Builder *b, const Node *node)
{
    if (!check_conv(node, 0))
        return NULL;
    Value *filter = node->variant == 3 ? nn_move_axis(b, node->inputs[1], -1, 0) : node->inputs[1];
    int64_t groups =
        failed(b->context) ? 1 : type_dim(node->inputs[0]->type, -1) / type_dim(filter->type, -1);
    return convolve(b, node, filter, groups > 1 ? groups : 1);
}

/* The runtime goes by the shapes, and files have been seen with a multiplier of 0. */
Value *tfl_lower_depthwise_conv(Builder *b, const Node *node)
{
    if (!check_conv(node, 0))
        return NULL;
    int64_t channels = type_dim(node->inputs[0]->type, 3), multiplier = op_int(node->op, "depth_multiplier");
    if (channels == DYNAMIC)
        channels = type_dim(node->inputs[1]->type, 3) / (multiplier > 1 ? multiplier : 1);
    return convolve(b, node, nn_transpose(b, node->inputs[1], INTS(3, 1, 2, 0)), channels);
}

Value *tfl_lower_conv_transpose(Builder *b, const Node *node)
{
    int rank = node->variant;
    if (!check_conv(node, 2) || !node_needs_list(node, 0, "output shape", rank + 2))
        return NULL;
    Window window = read_window(node->op, rank);
    Value *filter = rank == 3 ? nn_move_axis(b, node->inputs[1], -2, 0) : node->inputs[1];
    Value *bias = bias_for(b, filter, tfl_input(node, 3));
    return nn_op(b, NN_CONV_TRANSPOSE,
                 VALUES(node->inputs[2], filter, bias, nn_slice(b, node->inputs[0], 0, 1, rank + 1, 1)),
                 window_attributes(b->context, &window, false, 1));
}

Value *tfl_dense(Builder *b, Value *x, Value *weights, Value *bias)
{
    return nn_op(b, NN_DENSE, VALUES(x, weights, bias_for(b, weights, bias)), NO_ATTRS);
}

Value *tfl_lower_fully_connected(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *weights = node->inputs[1];
    if (!node_needs_rank(node, 1, "matrix of weights", 2, 2))
        return NULL;
    if (op_choice(node->op, "weights_format") > 0)
        return node_refuse(node, "its weights are shuffled");
    int64_t width = type_dim(x->type, -1);
    bool is_rows = value_rank(x) == 2 && (width == DYNAMIC || width == type_dim(weights->type, 1));
    if (!op_bool(node->op, "keep_num_dims") && !is_rows) {
        Value *any = nn_indices(b, ELEMENT_I32, INTS(-1));
        x = nn_reshape_to(b, x, VALUES(any, nn_size(b, weights, 1)));
    }
    return tfl_dense(b, x, weights, tfl_input(node, 2));
}

Value *tfl_lower_batch_matmul(Builder *b, const Node *node)
{
    Value *left = node->inputs[0], *right = node->inputs[1];
    Element sums = node->op->results[0]->type->element;
    if (type_is_integer(left->type) && sums == ELEMENT_I32) {
        left = nn_cast(b, left, sums);
        right = nn_cast(b, right, sums);
    }
    return nn_op(
        b, NN_MATMUL, VALUES(left, right),
        ATTRS({"transpose_a", op_attr(node->op, "adj_x")}, {"transpose_b", op_attr(node->op, "adj_y")}));
}

static Value *pool(Builder *b, const Node *node, NnOp code, Value *x)
{
    Window window = read_window(node->op, 2);
    return nn_op(b, code, VALUES(x), window_attributes(b->context, &window, true, 1));
}

Value *tfl_lower_pool(Builder *b, const Node *node)
{
    return pool(b, node, node->variant, node->inputs[0]);
}

Value *tfl_lower_l2_pool(Builder *b, const Node *node)
{
    return nn_unary(b, NN_SQRT, pool(b, node, NN_AVERAGE_POOL, nn_unary(b, NN_SQUARE, node->inputs[0])));
}
