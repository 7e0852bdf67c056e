/* Products of matrices. */
#include "compiler/onnx/to_nn/node.h"

Value *onnx_multiply_matrices(Builder *b, Value *left, Value *right)
{
    Value *rows = value_rank(left) == 1 ? nn_expand_dims(b, left, INTS(0)) : left;
    Value *product =
        nn_binary(b, NN_MATMUL, rows, value_rank(right) == 1 ? nn_expand_dims(b, right, INTS(1)) : right);
    if (value_rank(left) == 1)
        product = nn_squeeze(b, product, INTS(-2));
    return value_rank(right) == 1 ? nn_squeeze(b, product, INTS(-1)) : product;
}

Value *onnx_matmul(Builder *b, const Node *node)
{
    return onnx_multiply_matrices(b, node->inputs[0], node->inputs[1]);
}

static Value *scaled(Builder *b, Value *x, double factor)
{
    if (factor == 1)
        return x;
    Value *real = type_is_float(x->type) ? x : nn_cast(b, x, ELEMENT_F64);
    return nn_cast(b, nn_mul_number(b, real, factor), x->type->element);
}

Value *onnx_gemm(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "A", 2, 2) || !node_needs_rank(node, 1, "B", 2, 2))
        return NULL;
    Value *product = nn_op(b, NN_MATMUL, node_inputs(node, 0, 2),
                           ATTRS({"transpose_a", attr_bool(b->context, op_int(node->op, "transA"))},
                                 {"transpose_b", attr_bool(b->context, op_int(node->op, "transB"))}));
    product = scaled(b, product, node_float(node, "alpha", 1));
    double beta = node_float(node, "beta", 1);
    return node->inputs[2] && beta != 0 ? nn_add(b, product, scaled(b, node->inputs[2], beta)) : product;
}

Value *onnx_einsum(Builder *b, const Node *node)
{
    return nn_op(b, NN_EINSUM, node_inputs(node, 0, node->input_count),
                 ATTRS({"equation", op_attr(node->op, "equation")}));
}
