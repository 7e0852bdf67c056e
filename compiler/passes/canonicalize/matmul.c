/* Matrix products. One with constant weights becomes a dense layer, on its input's own shape. */
#include "compiler/nn/quantized.h"
#include "compiler/passes/canonicalize/patterns.h"
#include "compiler/passes/layers.h"

static const char *const transpose_flags[] = {"transpose_a", "transpose_b"};

static bool swaps_last_two_axes(const Op *transpose)
{
    Ints permutation = op_ints(transpose, "permutation");
    for (int i = 0; i < permutation.count - 2; i++)
        if (permutation.items[i] != i)
            return false;
    return permutation.items[permutation.count - 1] == permutation.count - 2;
}

static bool absorb_transpose(Builder *b, Op *op)
{
    for (int i = 0; i < 2; i++) {
        Op *transpose = nn_producer(op->operands[i], NN_TRANSPOSE);
        if (!transpose || !swaps_last_two_axes(transpose))
            continue;
        op_set_attr(b->context, op, transpose_flags[i],
                    op_bool(op, transpose_flags[i]) ? NULL : attr_bool(b->context, true));
        op_set_operand(b->context, op, i, transpose->operands[0]);
        erase_if_dead(b->context, transpose);
        return true;
    }
    return false;
}

static bool matmul_to_dense(Builder *b, Op *op)
{
    Value *x = op->operands[0], *weights = op->operands[1];
    const Shape *shape = &weights->type->shape;
    if (!type_is_float(x->type) || !type_is_static(weights->type) ||
        !(is_constant(b->context, weights) || nn_is_dequantized_constant(b->context, weights)))
        return false;
    if (shape->rank > value_rank(x) || shape_product(shape, 0, shape->rank - 2) != 1)
        return rewrite_decline("there is more than one matrix of weights");
    if (type_count(weights->type) == 0)
        return false;

    weights = nn_reshape(b, weights, (Ints){shape->dims + shape->rank - 2, 2});
    if (!op_bool(op, "transpose_b"))
        weights = nn_transpose(b, weights, INTS(1, 0));
    if (op_bool(op, "transpose_a"))
        x = nn_move_axis(b, x, -1, -2);
    Value *bias = nn_filled(b, x->type->element, SHAPE(type_dim(weights->type, 0)), 0);
    return rewrite_replace(b, op, nn_op(b, NN_DENSE, VALUES(x, weights, bias), NO_ATTRS));
}

/* A dense layer treats every row alike, so views that only regroup rows need not surround it. */
static bool dense_between_views(Builder *b, Op *outer)
{
    Op *dense = sole_producer(outer->operands[0], NN_DENSE);
    Op *inner = dense ? dense->operands[CONV_INPUT]->producer : NULL;
    if (!inner || !is_view(inner))
        return false;
    Value *x = inner->operands[0];
    int64_t width = type_dim(x->type, -1);
    if (width <= 0 || width != type_dim(inner->results[0]->type, -1))
        return rewrite_decline("the first view changes the rows");
    const Shape *sizes = &outer->results[0]->type->shape;
    if (!nn_is(outer, NN_RESHAPE) && !count_decides_sizes(outer->results[0]))
        return rewrite_decline("the result's sizes are not at hand");
    Value *rows = layer_with(b, dense, x, dense->operands[CONV_FILTER], dense->operands[CONV_BIAS]);
    return rewrite_replace(b, outer,
                           nn_is(outer, NN_RESHAPE) ? view_again(b, outer, rows)
                                                    : nn_reshape(b, rows, ints_of_shape(sizes)));
}

static const Pattern patterns[] = {
    {"transpose-into-matmul", ROOT(NN_MATMUL), absorb_transpose},
    {"matmul-to-dense", ROOT(NN_MATMUL), matmul_to_dense},
    {"dense-before-reshape", ROOT(NN_RESHAPE), dense_between_views},
    {"dense-before-squeeze", ROOT(NN_SQUEEZE), dense_between_views},
    {"dense-before-expand-dims", ROOT(NN_EXPAND_DIMS), dense_between_views},
};

const Patterns matmul_patterns = PATTERNS(patterns);
