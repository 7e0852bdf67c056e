/* Matrix products, bands and diagonals. */
#include "compiler/tf/to_nn/node.h"

static Value *matmul(Builder *b, Value *left, Value *right, bool transpose_left, bool transpose_right)
{
    const Attr *yes = attr_bool(b->context, true);
    return nn_op(
        b, NN_MATMUL, VALUES(left, right),
        ATTRS({"transpose_a", transpose_left ? yes : NULL}, {"transpose_b", transpose_right ? yes : NULL}));
}

Value *lower_matmul(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "first operand", 2, 2) || !node_needs_rank(node, 1, "second operand", 2, 2))
        return NULL;
    return matmul(b, node->inputs[0], node->inputs[1], op_bool(node->op, "transpose_a"),
                  op_bool(node->op, "transpose_b"));
}

Value *lower_batch_matmul(Builder *b, const Node *node)
{
    Element element = node_element(node, "Tout", node->inputs[0]->type->element);
    Value *left = nn_cast(b, node->inputs[0], element);
    return matmul(b, left, nn_cast(b, node->inputs[1], element), op_bool(node->op, "adj_x"),
                  op_bool(node->op, "adj_y"));
}

Value *lower_einsum(Builder *b, const Node *node)
{
    const Attr *equation = attr_string(b->context, op_string(node->op, "equation"));
    return nn_op(b, NN_EINSUM, node_inputs(node, 0, node->input_count), ATTRS({"equation", equation}));
}

Value *lower_diag(Builder *b, const Node *node)
{
    Value *flat = nn_to_vector(b, node->inputs[0]);
    Value *cells = nn_count_up(b, flat, 0);
    Value *matrix = nn_zero_unless(b, nn_binary(b, NN_EQUAL, nn_expand_dims(b, cells, INTS(1)), cells), flat);
    Value *sizes = nn_shape(b, node->inputs[0]);
    return nn_reshape_to(b, matrix, VALUES(sizes, sizes));
}

Value *lower_diag_part(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    int half = value_rank(x) / 2;
    if (half == 0 || value_rank(x) % 2)
        return node_refuse(node, "its input must have an even rank, but is %s", x->type->text);
    Value *count = nn_size_product(b, x, 0, half);
    Value *step = nn_add_number(b, count, 1);
    Value *cells = nn_mul(b, nn_iota(b, count, ELEMENT_I32), step);
    Value *diagonal = nn_gather(b, nn_to_vector(b, x), cells, 0);
    return nn_reshape_to(b, diagonal, VALUES(nn_sizes(b, x, 0, half)));
}
