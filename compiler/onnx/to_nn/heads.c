#include "compiler/onnx/to_nn/heads.h"

Value *onnx_split_heads(Builder *b, const Node *node, Value *x, const char *attribute)
{
    int64_t heads = op_int(node->op, attribute);
    if (heads < 1)
        return node_refuse(node, "with inputs of rank 3 it needs %s", attribute);
    Value *leading = nn_sizes(b, x, 0, 2), *count = nn_indices(b, ELEMENT_I32, INTS(heads));
    return nn_reshape_to(b, x, VALUES(leading, count, nn_div(b, nn_size(b, x, 2), count)));
}

Value *onnx_join_heads(Builder *b, Value *x)
{
    Value *leading = nn_sizes(b, x, 0, 2);
    return nn_reshape_to(b, x, VALUES(leading, nn_size_product(b, x, 2, 4)));
}

/* Heads that share a key or a value become more rows of one product, so that no cache is copied. */
Value *onnx_multiply_heads(Builder *b, Value *x, Value *shared, bool transposes)
{
    if (entry_same(nn_known_size(b->context, x, 1), nn_known_size(b->context, shared, 1)))
        return nn_matmul(b, x, shared, transposes);
    Value *batch = nn_size(b, x, 0), *groups = nn_size(b, shared, 1);
    Value *rows = nn_div(b, nn_size_product(b, x, 1, 3), groups);
    Value *grouped = nn_reshape_to(b, x, VALUES(batch, groups, rows, nn_size(b, x, 3)));
    Value *product = nn_matmul(b, grouped, shared, transposes), *leading = nn_sizes(b, x, 0, 3);
    return nn_reshape_to(b, product, VALUES(leading, nn_size(b, product, 3)));
}

Value *onnx_scaled_query(Builder *b, const Node *node, Value *query)
{
    if (node_float(node, "scale", 0) != 0)
        return nn_mul_number(b, query, node_float(node, "scale", 1));
    Value *size = nn_to_scalar(b, nn_size(b, query, 3));
    return nn_mul(b, query, nn_unary(b, NN_RSQRT, nn_cast(b, size, query->type->element)));
}

Value *onnx_soft_cap(Builder *b, Value *x, double cap)
{
    return cap > 0 ? nn_mul_number(b, nn_unary(b, NN_TANH, nn_mul_number(b, x, 1 / cap)), cap) : x;
}

static Value *rotate(Builder *b, Value *x, Value *cosine, Value *sine, int64_t width, bool interleaves)
{
    Value *first = interleaves ? nn_slice(b, x, 3, 0, width, 2) : nn_slice(b, x, 3, 0, width / 2, 1);
    Value *second = interleaves ? nn_slice(b, x, 3, 1, width, 2) : nn_slice(b, x, 3, width / 2, width, 1);
    Value *real = nn_mul(b, first, cosine), *imaginary = nn_mul(b, first, sine);
    real = nn_sub(b, real, nn_mul(b, second, sine));
    imaginary = nn_add(b, imaginary, nn_mul(b, second, cosine));
    if (!interleaves)
        return nn_concat(b, VALUES(real, imaginary), 3);
    Value *pairs = nn_stack(b, VALUES(real, imaginary), -1), *leading = nn_sizes(b, x, 0, 3);
    return nn_reshape_to(b, pairs, VALUES(leading, nn_indices(b, ELEMENT_I32, INTS(width))));
}

Value *onnx_rotate(Builder *b, Value *x, Value *cosine, Value *sine, int64_t width, bool interleaves)
{
    Value *y = rotate(b, x, cosine, sine, width, interleaves);
    return width == type_dim(x->type, 3) ? y
                                         : nn_concat(b, VALUES(y, nn_slice(b, x, 3, width, INT64_MAX, 1)), 3);
}

Value *onnx_heads_first(Builder *b, const Node *node, Value *x, const char *attribute)
{
    x = onnx_split_heads(b, node, x, attribute);
    return x ? nn_move_axis(b, x, 2, 1) : NULL;
}
