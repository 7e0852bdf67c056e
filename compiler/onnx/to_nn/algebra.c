/* Determinants, and matrices of zeros and ones. */
#include "compiler/nn/loop.h"
#include "compiler/onnx/to_nn/node.h"

/* Gaussian elimination, a column a round. A pivot's row is zeroed and marked as used, not swapped. */
enum { COLUMN, MATRICES, UNUSED_ROWS, PRODUCT };

static bool has_column(Builder *b, void *matrices, Values carried, Value **condition)
{
    *condition = nn_binary(b, NN_LESS, carried.items[COLUMN], nn_to_scalar(b, nn_size(b, matrices, 2)));
    return true;
}

static Value *sum_rows_where(Builder *b, Value *condition, Value *x)
{
    return nn_reduce(b, NN_REDUCE_SUM, nn_zero_unless(b, condition, x), INTS(1), true);
}

static bool eliminate_column(Builder *b, void *user, Values carried, Value **next)
{
    (void)user;
    Value *matrices = carried.items[MATRICES], *unused = carried.items[UNUSED_ROWS];
    Value *column = nn_gather(b, matrices, nn_reshape(b, carried.items[COLUMN], INTS(1)), 2);
    Value *chosen =
        nn_op(b, NN_ARG_MAX, VALUES(nn_unary(b, NN_ABS, column)),
              ATTRS({"axis", attr_int(b->context, 1)}, {"type", attr_element(b->context, ELEMENT_I32)}));
    chosen = nn_expand_dims(b, chosen, INTS(2));
    Value *rows = nn_expand_dims(b, nn_count_up(b, matrices, 1), INTS(1));
    Value *is_pivot = nn_binary(b, NN_EQUAL, rows, chosen), *is_other = nn_unary(b, NN_NOT, is_pivot);
    Value *pivot = sum_rows_where(b, is_pivot, column),
          *is_singular = nn_binary_number(b, NN_EQUAL, pivot, 0);
    Value *factors = nn_div(b, column, nn_select(b, is_singular, nn_scalar_like(b, pivot, 1), pivot));
    Value *swaps = sum_rows_where(b, nn_binary(b, NN_LESS, rows, chosen), unused);
    Value *sign = nn_add_number(b, nn_mul_number(b, nn_binary_number(b, NN_FLOOR_MOD, swaps, 2), -2), 1);
    next[COLUMN] = nn_add_number(b, carried.items[COLUMN], 1);
    next[MATRICES] = nn_zero_unless(
        b, is_other, nn_sub(b, matrices, nn_mul(b, factors, sum_rows_where(b, is_pivot, matrices))));
    next[UNUSED_ROWS] = nn_zero_unless(b, is_other, unused);
    next[PRODUCT] = nn_mul(b, carried.items[PRODUCT], nn_mul(b, pivot, sign));
    return true;
}

Value *onnx_det(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *initial[PRODUCT + 1];
    int rank = value_rank(x);
    if (!node_needs_rank(node, 0, "input", 2, MAX_RANK))
        return NULL;
    Element real = x->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    Value *count = nn_size_product(b, x, 0, rank - 2), *one = nn_indices(b, ELEMENT_I32, INTS(1));
    initial[COLUMN] = nn_scalar(b, ELEMENT_I32, 0);
    initial[MATRICES] = nn_cast(b, nn_reshape_to(b, x, VALUES(count, nn_sizes(b, x, rank - 2, rank))), real);
    initial[UNUSED_ROWS] = nn_fill(b, real, nn_concat(b, VALUES(count, nn_size(b, x, -1), one), 0), 1);
    initial[PRODUCT] = nn_fill(b, real, nn_concat(b, VALUES(count, one, one), 0), 1);
    Op *loop = nn_while(b, (Values){initial, COUNT_OF(initial)},
                        &(LoopBuilder){has_column, eliminate_column, initial[MATRICES]});
    if (!loop)
        return NULL;
    return nn_cast(b, nn_reshape_to(b, loop->results[PRODUCT], VALUES(nn_sizes(b, x, 0, rank - 2))),
                   x->type->element);
}

Value *onnx_eye_like(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Element element;
    if (!node_needs_rank(node, 0, "input", 2, 2) || !onnx_element(node, "dtype", x->type->element, &element))
        return NULL;
    Value *rows = nn_expand_dims(b, nn_count_up(b, x, 0), INTS(1));
    Value *diagonals = nn_sub(b, nn_count_up(b, x, 1), rows);
    return nn_cast(b, nn_binary_number(b, NN_EQUAL, diagonals, (double)op_int(node->op, "k")), element);
}

static Value *mark_greatest(Builder *b, Value *x, int axis)
{
    Value *first =
        nn_op(b, NN_ARG_MAX, VALUES(x),
              ATTRS({"axis", attr_int(b->context, axis)}, {"type", attr_element(b->context, ELEMENT_I32)}));
    Value *places = nn_along_axis(b, nn_count_up(b, x, axis), value_rank(x), axis);
    return nn_cast(b, nn_binary(b, NN_EQUAL, places, nn_expand_dims(b, first, INTS(axis))), x->type->element);
}

/* Before opset 13, all the axes from `axis` on count as one. */
Value *onnx_hardmax(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    bool flattens = onnx_opset(node) < 13 && value_rank(x) > 1;
    int axis = onnx_axis(b, node, flattens ? 1 : -1, value_rank(x));
    if (!flattens)
        return mark_greatest(b, x, axis);
    Value *rows = mark_greatest(b, onnx_to_matrix(b, x, axis), 1);
    return nn_reshape_to(b, rows, VALUES(nn_shape(b, x)));
}
