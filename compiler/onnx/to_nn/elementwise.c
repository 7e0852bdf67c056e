/* Arithmetic and activations. */
#include <float.h>
#include <math.h>

#include "compiler/onnx/to_nn/node.h"

Value *onnx_unary(Builder *b, const Node *node)
{
    return nn_unary(b, node->variant, node->inputs[0]);
}

/* Before opset 7, `axis` says where the second operand's axes start among the first's. */
static Value *second_operand(Builder *b, const Node *node)
{
    Value *y = node->inputs[1];
    int rank = value_rank(node->inputs[0]);
    if (onnx_opset(node) >= 7 || !op_int(node->op, "broadcast") || !op_attr(node->op, "axis"))
        return y;
    Shape trailing = onnx_axis_range(value_rank(y), rank - onnx_axis(b, node, 0, rank));
    return nn_expand_dims(b, y, ints_of_shape(&trailing));
}

Value *onnx_binary(Builder *b, const Node *node)
{
    return nn_binary(b, node->variant, node->inputs[0], second_operand(b, node));
}

Value *onnx_variadic(Builder *b, const Node *node)
{
    Value *result = node->inputs[0];
    for (int i = 1; i < node->input_count; i++)
        result = nn_binary(b, node->variant, result, node->inputs[i]);
    return result;
}

Value *onnx_mean(Builder *b, const Node *node)
{
    return nn_binary_number(b, NN_DIV, onnx_variadic(b, node), node->input_count);
}

Value *onnx_where(Builder *b, const Node *node)
{
    return nn_select(b, node->inputs[0], node->inputs[1], node->inputs[2]);
}

/* The result has the base's type, whatever the exponent's. */
Value *onnx_pow(Builder *b, const Node *node)
{
    Value *base = node->inputs[0], *exponent = second_operand(b, node);
    Element element = base->type->element, working = element;
    if (type_is_integer(base->type) && type_is_float(exponent->type))
        working = ELEMENT_F64;
    else if (element_info[element].size < 4 && exponent->type->element != element &&
             type_is_float(base->type))
        working = ELEMENT_F32;
    base = nn_cast(b, base, working);
    return nn_cast(b, nn_binary(b, NN_POW, base, nn_cast(b, exponent, working)), element);
}

Value *onnx_mod(Builder *b, const Node *node)
{
    return nn_binary(b, op_int(node->op, "fmod") ? NN_REM : NN_FLOOR_MOD, node->inputs[0], node->inputs[1]);
}

Value *onnx_bit_shift(Builder *b, const Node *node)
{
    int direction = onnx_choice(node, "direction", "LEFT|RIGHT");
    return direction < 0
               ? NULL
               : nn_binary(b, direction ? NN_SHIFT_RIGHT : NN_SHIFT_LEFT, node->inputs[0], node->inputs[1]);
}

Value *onnx_reciprocal(Builder *b, const Node *node)
{
    return nn_number_binary(b, NN_DIV, 1, node->inputs[0]);
}

Value *onnx_is_inf(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    bool negative = node_int(node, "detect_negative", 1), positive = node_int(node, "detect_positive", 1);
    if (negative != positive)
        return nn_binary_number(b, NN_EQUAL, x, negative ? -INFINITY : INFINITY);
    return negative ? nn_unary(b, NN_IS_INF, x) : nn_fill(b, ELEMENT_BOOL, nn_shape(b, x), 0);
}

static Value *clip_bound(Builder *b, const Node *node, const char *name, int input)
{
    if (node->inputs[input])
        return nn_to_scalar(b, node->inputs[input]);
    return op_attr(node->op, name) ? nn_scalar_like(b, node->inputs[0], node_float(node, name, 0)) : NULL;
}

static bool is_known_f32(Context *context, Value *bound, double *number)
{
    return bound && nn_known_uniform(context, bound, number) && fabs(*number) <= FLT_MAX &&
           (float)*number == *number;
}

Value *onnx_clip(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *lowest = clip_bound(b, node, "min", 1),
          *highest = clip_bound(b, node, "max", 2);
    double low = 0, high = 0;
    if (type_is_float(x->type) && is_known_f32(b->context, lowest, &low) &&
        is_known_f32(b->context, highest, &high) && low <= high)
        return nn_clamp(b, x, low, high);
    x = lowest ? nn_binary(b, NN_MAX, x, lowest) : x;
    return highest ? nn_binary(b, NN_MIN, x, highest) : x;
}

Value *onnx_leaky_relu(Builder *b, const Node *node)
{
    return nn_op(b, NN_LEAKY_RELU, VALUES(node->inputs[0]),
                 ATTRS({"alpha", attr_float(b->context, node_float(node, "alpha", 0.01))}));
}

/* Before opset 7, a vector of slopes goes with the channels. */
Value *onnx_prelu(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *slope = node->inputs[1];
    if (onnx_opset(node) < 7 && value_rank(slope) == 1 && value_rank(x) > 2)
        slope = nn_along_axis(b, slope, value_rank(x), 1);
    if (type_is_float(x->type))
        return nn_binary(b, NN_PRELU, x, slope);
    Value *scaled = nn_mul(b, x, slope);
    return nn_select(b, nn_binary_number(b, NN_LESS, x, 0), scaled, x);
}

Value *onnx_scaled_elu(Builder *b, Value *x, double alpha)
{
    Value *elu = nn_unary(b, NN_ELU, x);
    return alpha == 1 ? elu
                      : nn_op(b, NN_LEAKY_RELU, VALUES(elu), ATTRS({"alpha", attr_float(b->context, alpha)}));
}

Value *onnx_elu(Builder *b, const Node *node)
{
    return onnx_scaled_elu(b, node->inputs[0], node_float(node, "alpha", 1));
}

Value *onnx_selu(Builder *b, const Node *node)
{
    bool is_early = onnx_opset(node) < 6;
    Value *elu = onnx_scaled_elu(b, node->inputs[0],
                                 node_float(node, "alpha", is_early ? 1.6732 : 1.6732632423543772));
    return nn_mul_number(b, elu, node_float(node, "gamma", is_early ? 1.0507 : 1.0507009873554805));
}

Value *onnx_celu(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    double alpha = node_float(node, "alpha", 1);
    if (alpha > 0)
        return nn_mul_number(b, nn_unary(b, NN_ELU, nn_binary_number(b, NN_DIV, x, alpha)), alpha);
    Value *curve = nn_mul_number(b, nn_unary(b, NN_EXPM1, nn_binary_number(b, NN_DIV, x, alpha)), alpha);
    return nn_select(b, nn_binary_number(b, NN_GREATER, x, 0), x, curve);
}

Value *onnx_gelu(Builder *b, const Node *node)
{
    int form = onnx_choice(node, "approximate", "none|tanh");
    return form < 0 ? NULL
                    : nn_op(b, NN_GELU, VALUES(node->inputs[0]),
                            ATTRS({"approximate", attr_bool(b->context, form)}));
}

Value *onnx_hard_sigmoid(Builder *b, const Node *node)
{
    Value *scaled = nn_mul_number(b, node->inputs[0], node_float(node, "alpha", 0.2));
    return nn_clamp(b, nn_add_number(b, scaled, node_float(node, "beta", 0.5)), 0, 1);
}

Value *onnx_mish(Builder *b, const Node *node)
{
    return nn_mul(b, node->inputs[0], nn_unary(b, NN_TANH, nn_unary(b, NN_SOFTPLUS, node->inputs[0])));
}

Value *onnx_swish(Builder *b, const Node *node)
{
    Value *scaled = nn_mul_number(b, node->inputs[0], node_float(node, "alpha", 1));
    return nn_mul(b, node->inputs[0], nn_unary(b, NN_SIGMOID, scaled));
}

Value *onnx_softsign(Builder *b, const Node *node)
{
    return nn_div(b, node->inputs[0], nn_add_number(b, nn_unary(b, NN_ABS, node->inputs[0]), 1));
}

Value *onnx_thresholded_relu(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    return nn_zero_unless(b, nn_binary_number(b, NN_GREATER, x, node_float(node, "alpha", 1)), x);
}

Value *onnx_shrink(Builder *b, const Node *node)
{
    Element element = node->inputs[0]->type->element;
    Value *x = nn_cast(b, node->inputs[0], element_info[element].is_float ? element : ELEMENT_F32);
    double bias = node_float(node, "bias", 0), limit = node_float(node, "lambd", 0.5);
    Value *lowered = nn_add_number(b, x, -bias), *raised = nn_add_number(b, x, bias);
    Value *above = nn_zero_unless(b, nn_binary_number(b, NN_GREATER, x, limit), lowered);
    return nn_cast(b, nn_select(b, nn_binary_number(b, NN_LESS, x, -limit), raised, above), element);
}
