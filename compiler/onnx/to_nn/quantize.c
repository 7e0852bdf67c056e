/* QuantizeLinear and DequantizeLinear. */
#include "compiler/onnx/to_nn/node.h"

/* A scale or zero point in a shape that broadcasts with x: one in all, one for each index on `axis`, or one
 * for each block of them. */
static Value *spread(Builder *b, const Node *node, Value *x, Value *parameter)
{
    if (type_count(parameter->type) == 1)
        return nn_to_scalar(b, parameter);
    int axis = onnx_axis(b, node, 1, value_rank(x));
    int64_t block_size = op_int(node->op, "block_size");
    if (block_size <= 0)
        return nn_along_axis(b, parameter, value_rank(x), axis);
    return nn_gather(b, parameter, nn_binary_number(b, NN_DIV, nn_count_up(b, x, axis), (double)block_size),
                     axis);
}

/* Narrow integers saturate at their own range. */
static Value *quantize_narrow(Builder *b, Value *x, Value *scale, Value *zero_point, int bits)
{
    double lowest = element_info[zero_point->type->element].is_signed ? -(1 << (bits - 1)) : 0;
    Value *zero = nn_cast(b, zero_point, x->type->element);
    Value *steps = nn_add(b, nn_unary(b, NN_ROUND, nn_div(b, x, scale)), zero);
    return nn_cast(b, nn_clamp(b, steps, lowest, lowest + (1 << bits) - 1), zero_point->type->element);
}

Value *onnx_quantize_linear(Builder *b, const Node *node)
{
    OnnxDataType stored = onnx_data_type(op_int(node->op, "output_dtype"));
    Value *x = node->inputs[0], *scale = node->inputs[1], *zero_point = node->inputs[2];
    if (zero_point)
        zero_point = onnx_widen(zero_point, &stored.bits);
    else if (op_int(node->op, "output_dtype") && stored.element == ELEMENT_OPAQUE)
        return node_refuse(node, "it works on %s", stored.name);
    else
        zero_point = nn_scalar(b, stored.element == ELEMENT_OPAQUE ? ELEMENT_U8 : stored.element, 0);
    Element working;
    if (!onnx_needs_tensor(node, x) || !onnx_needs_tensor(node, scale) ||
        !onnx_needs_tensor(node, zero_point) ||
        !onnx_element(node, "precision", type_is_float(scale->type) ? scale->type->element : ELEMENT_F32,
                      &working))
        return NULL;
    x = nn_cast(b, x, working);
    scale = spread(b, node, x, nn_cast(b, scale, working));
    zero_point = spread(b, node, x, zero_point);
    if (stored.bits)
        return onnx_narrow(b, quantize_narrow(b, x, scale, zero_point, stored.bits), stored.bits);
    return nn_op(b, NN_QUANTIZE, VALUES(x, scale, zero_point), NO_ATTRS);
}

Value *onnx_dequantize_linear(Builder *b, const Node *node)
{
    Value *x = onnx_widen(node->inputs[0], NULL), *scale = node->inputs[1];
    if (!onnx_needs_tensor(node, x) || !onnx_needs_tensor(node, scale))
        return NULL;
    Value *zero_point = node->inputs[2] ? onnx_widen(node->inputs[2], NULL) : nn_scalar_like(b, x, 0);
    Element real;
    if (!onnx_needs_tensor(node, zero_point) ||
        !onnx_element(node, "output_dtype", scale->type->element, &real))
        return NULL;
    scale = spread(b, node, x, scale);
    return nn_cast(b, nn_op(b, NN_DEQUANTIZE, VALUES(x, scale, spread(b, node, x, zero_point)), NO_ATTRS),
                   real);
}
