/* Ops on quantized integers. Most are a float op between nn.dequantize and nn.quantize. Their tensors come
 * as three inputs in a row: the integers, their scale, and their zero point, which may be absent. */
#include <math.h>

#include "compiler/onnx/to_nn/node.h"

enum { BY_ROW = -2, BY_COLUMN = -1 };
/* So many products of 9-bit integers sum to less than 2^24, and so without rounding in f32. */
enum { EXACT_TERMS = 256, MAX_EXACT_PARTS = 1024 };

/* A vector runs along that axis of x. */
static Value *spread(Builder *b, Value *parameter, const Value *x, int axis)
{
    if (type_count(parameter->type) == 1)
        return nn_to_scalar(b, parameter);
    return value_rank(parameter) == 1 ? nn_along_axis(b, parameter, value_rank(x), axis) : parameter;
}

Value *onnx_dequantize(Builder *b, Value *x, Value *scale, Value *zero_point, int axis)
{
    scale = scale ? spread(b, nn_cast(b, scale, ELEMENT_F32), x, axis) : nn_scalar(b, ELEMENT_F32, 1);
    zero_point = zero_point ? spread(b, zero_point, x, axis) : nn_scalar_like(b, x, 0);
    return nn_op(b, NN_DEQUANTIZE, VALUES(x, scale, zero_point), NO_ATTRS);
}

/* Calibration gives an infinite scale to a tensor that holds an attention mask, and no value survives that.
 */
static bool needs_scale(const Node *node, Value *scale)
{
    double number = 0;
    if (!onnx_needs_tensor(node, scale))
        return false;
    return !nn_known_uniform(node->context, scale, &number) || isfinite(number) ||
           refuse(node->context, node->op,
                  "its scale is not finite; quantize the model again without this node");
}

static Value *real_input(Builder *b, const Node *node, int first, int axis)
{
    Value *const *inputs = node->inputs + first;
    if (!onnx_needs_tensor(node, inputs[0]) || !needs_scale(node, inputs[1]))
        return NULL;
    return onnx_dequantize(b, inputs[0], inputs[1], inputs[2], axis);
}

/* By the scale at that input and the zero point after it. Without one, the type is that of input 0. */
static Value *quantized(Builder *b, const Node *node, Value *y, int input)
{
    Value *scale = node->inputs[input], *zero_point = node->inputs[input + 1];
    if (!y || !needs_scale(node, scale))
        return NULL;
    scale = spread(b, nn_cast(b, scale, ELEMENT_F32), y, BY_ROW);
    zero_point = zero_point ? spread(b, zero_point, y, BY_ROW) : nn_scalar_like(b, node->inputs[0], 0);
    return nn_op(b, NN_QUANTIZE, VALUES(y, scale, zero_point), NO_ATTRS);
}

/* Its scale is the product of the two operands'. */
static Value *real_bias(Builder *b, const Node *node, Value *bias)
{
    Value *scale = nn_mul(b, node->inputs[1], node->inputs[4]);
    if (type_count(scale->type) != 1 && type_dim(bias->type, -1) != type_count(scale->type))
        return nn_mul(b, nn_cast(b, bias, scale->type->element), scale);
    return onnx_dequantize(b, bias, scale, NULL, BY_COLUMN);
}

Value *onnx_qlinear_conv(Builder *b, const Node *node)
{
    Value *x = real_input(b, node, 0, 1), *filter = real_input(b, node, 3, 0);
    if (!x || !filter)
        return NULL;
    Value *bias = node->inputs[8] ? real_bias(b, node, node->inputs[8]) : NULL;
    return quantized(b, node, onnx_convolve(b, node, x, filter, bias), 6);
}

/* The variant is NN_MATMUL or an op that broadcasts. */
Value *onnx_qlinear_binary(Builder *b, const Node *node)
{
    Value *left = real_input(b, node, 0, BY_ROW), *right = real_input(b, node, 3, BY_COLUMN);
    if (!left || !right)
        return NULL;
    Value *y = node->variant == NN_MATMUL ? onnx_multiply_matrices(b, left, right)
                                          : nn_binary(b, node->variant, left, right);
    return quantized(b, node, y, 6);
}

Value *onnx_qgemm(Builder *b, const Node *node)
{
    bool turns_left = op_int(node->op, "transA"), turns_right = op_int(node->op, "transB");
    Value *left = real_input(b, node, 0, BY_ROW),
          *right = real_input(b, node, 3, turns_right ? BY_ROW : BY_COLUMN);
    if (!left || !right)
        return NULL;
    Value *y = nn_matmul(b, turns_left ? nn_move_axis(b, left, 0, 1) : left, right, turns_right);
    y = node->inputs[6] ? nn_add(b, y, real_bias(b, node, node->inputs[6])) : y;
    y = node_float(node, "alpha", 1) == 1 ? y : nn_mul_number(b, y, node_float(node, "alpha", 1));
    return node->inputs[7] ? quantized(b, node, y, 7) : y;
}

/* The float op has the same attributes. The variant is the nn op that it comes to. */
Value *onnx_qlinear_unary(Builder *b, const Node *node)
{
    static Value *(*const lowerings[NN_OP_COUNT])(Builder *,
                                                  const Node *) = {[NN_SIGMOID] = onnx_unary,
                                                                   [NN_SOFTMAX] = onnx_softmax,
                                                                   [NN_LEAKY_RELU] = onnx_leaky_relu,
                                                                   [NN_AVERAGE_POOL] = onnx_average_pool,
                                                                   [NN_REDUCE_MEAN] = onnx_global_pool};
    Value *x = real_input(b, node, 0, 1);
    if (!x)
        return NULL;
    bool is_channels_last = op_int(node->op, "channels_last");
    x = is_channels_last ? nn_move_axis(b, x, -1, 1) : x;
    Node real = *node;
    real.inputs = &x;
    real.input_count = 1;
    Value *y = lowerings[node->variant](b, &real);
    return quantized(b, node, y && is_channels_last ? nn_move_axis(b, y, 1, -1) : y, 3);
}

Value *onnx_qlinear_where(Builder *b, const Node *node)
{
    Value *if_true = real_input(b, node, 1, 1), *if_false = real_input(b, node, 4, 1);
    return if_true && if_false ? quantized(b, node, nn_select(b, node->inputs[0], if_true, if_false), 7)
                               : NULL;
}

Value *onnx_qlinear_concat(Builder *b, const Node *node)
{
    int count = (node->input_count - 2) / 3;
    if (node->input_count != 2 + 3 * count)
        return node_refuse(node, "it cannot have %d inputs", node->input_count);
    Value **parts = NEW_ARRAY(b->context->arena, Value *, count);
    for (int i = 0; i < count; i++)
        parts[i] = real_input(b, node, 2 + 3 * i, 1);
    return quantized(b, node, nn_concat(b, (Values){parts, count}, op_int(node->op, "axis")), 0);
}

static Value *add_part(Builder *b, Value *sum, Value *part)
{
    part = nn_cast(b, part, ELEMENT_I32);
    return sum ? nn_add(b, sum, part) : part;
}

/* Targets multiply floats far faster than i32, so the sums are cut into parts that f32 holds exactly. */
static Value *integer_product(Builder *b, Value *left, Value *right, Value *left_zero, Value *right_zero)
{
    int inner = value_rank(right) == 1 ? 0 : BY_ROW;
    int64_t depth =
        type_dim(right->type, inner) == DYNAMIC ? type_dim(left->type, -1) : type_dim(right->type, inner);
    if (depth < 1 || depth > (int64_t)EXACT_TERMS * MAX_EXACT_PARTS) {
        left = nn_cast(b, onnx_dequantize(b, left, NULL, left_zero, BY_ROW), ELEMENT_I32);
        return onnx_multiply_matrices(
            b, left, nn_cast(b, onnx_dequantize(b, right, NULL, right_zero, BY_COLUMN), ELEMENT_I32));
    }
    Value *sum = NULL;
    for (int64_t first = 0; first < depth; first += EXACT_TERMS) {
        Value *rows =
            onnx_dequantize(b, nn_slice(b, left, -1, first, first + EXACT_TERMS, 1), NULL, left_zero, BY_ROW);
        Value *columns = onnx_dequantize(b, nn_slice(b, right, inner, first, first + EXACT_TERMS, 1), NULL,
                                         right_zero, BY_COLUMN);
        sum = add_part(b, sum, onnx_multiply_matrices(b, rows, columns));
    }
    return sum;
}

Value *onnx_matmul_integer(Builder *b, const Node *node)
{
    return integer_product(b, node->inputs[0], node->inputs[1], node->inputs[2], node->inputs[3]);
}

/* The same channels of every group. */
static Value *channels_of_groups(Builder *b, Value *x, int64_t groups, int64_t depth, int64_t first,
                                 int64_t end)
{
    if (groups == 1 || end - first == depth)
        return groups == 1 ? nn_slice(b, x, 1, first, end, 1) : x;
    Value *all = nn_reshape(b, nn_count_up(b, x, 1), INTS(groups, depth));
    return nn_gather(b, x, nn_reshape(b, nn_slice(b, all, 1, first, end, 1), INTS(-1)), 1);
}

Value *onnx_conv_integer(Builder *b, const Node *node)
{
    Value *filter = node->inputs[1], *sum = NULL;
    int64_t cells = shape_product(&filter->type->shape, 2, value_rank(filter)),
            depth = type_dim(filter->type, 1);
    if (cells < 1 || cells > EXACT_TERMS || depth < 1 || depth / (EXACT_TERMS / cells) > MAX_EXACT_PARTS)
        return node_refuse(node, "its filter must have known sizes, and a window of at most %d cells",
                           EXACT_TERMS);
    for (int64_t first = 0, step = EXACT_TERMS / cells; first < depth; first += step) {
        int64_t end = first + step < depth ? first + step : depth;
        Value *x = channels_of_groups(b, node->inputs[0], node_int(node, "group", 1), depth, first, end);
        x = onnx_dequantize(b, x, NULL, node->inputs[2], 1);
        Value *weights = onnx_dequantize(b, nn_slice(b, filter, 1, first, end, 1), NULL, node->inputs[3], 0);
        Value *part = onnx_convolve(b, node, x, weights, NULL);
        if (!part)
            return NULL;
        sum = add_part(b, sum, part);
    }
    return sum;
}

/* To u8, with a range that holds x and 0. */
static Value *quantize_to_fit(Builder *b, Value *x, Value **scale, Value **zero_point)
{
    Shape axes = onnx_axis_range(0, value_rank(x));
    Value *low = nn_binary_number(b, NN_MIN, nn_reduce(b, NN_REDUCE_MIN, x, ints_of_shape(&axes), false), 0);
    Value *high = nn_binary_number(b, NN_MAX, nn_reduce(b, NN_REDUCE_MAX, x, ints_of_shape(&axes), false), 0);
    Value *step = nn_binary_number(b, NN_DIV, nn_sub(b, high, low), UINT8_MAX);
    Value *is_flat = nn_binary(b, NN_EQUAL, low, high);
    *scale = nn_select(b, is_flat, nn_scalar_like(b, x, 1), step);
    Value *depth = nn_unary(b, NN_NEG, low);
    *zero_point = nn_op(b, NN_QUANTIZE, VALUES(depth, *scale, nn_scalar(b, ELEMENT_U8, 0)), NO_ATTRS);
    return nn_op(b, NN_QUANTIZE, VALUES(x, *scale, *zero_point), NO_ATTRS);
}

Value *onnx_round_to_fit(Builder *b, Value *x)
{
    Value *scale, *zero_point, *integers = quantize_to_fit(b, x, &scale, &zero_point);
    return nn_op(b, NN_DEQUANTIZE, VALUES(integers, scale, zero_point), NO_ATTRS);
}

Value *onnx_dynamic_quantize_linear(Builder *b, const Node *node)
{
    return quantize_to_fit(b, node->inputs[0], &node->results[1], &node->results[2]);
}

/* The inputs are A, B, their scales, their zero points and a bias. */
static Value *real_product(Builder *b, Value *const *inputs)
{
    Value *sums =
        nn_cast(b, integer_product(b, inputs[0], inputs[1], inputs[4], inputs[5]), inputs[2]->type->element);
    Value *y = nn_mul(b, sums, nn_mul(b, spread(b, inputs[2], inputs[0], BY_ROW), inputs[3]));
    return inputs[6] ? nn_add(b, y, inputs[6]) : y;
}

Value *onnx_matmul_integer_to_float(Builder *b, const Node *node)
{
    return real_product(b, node->inputs);
}

Value *onnx_dynamic_quantize_matmul(Builder *b, const Node *node)
{
    Value *inputs[] = {NULL, node->inputs[1], NULL, node->inputs[2], NULL, node->inputs[3], node->inputs[4]};
    inputs[0] = quantize_to_fit(b, node->inputs[0], &inputs[2], &inputs[4]);
    return real_product(b, inputs);
}
