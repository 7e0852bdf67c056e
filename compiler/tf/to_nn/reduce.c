/* The reductions and searches that TFLite lacks, or has in another form. */
#include <math.h>

#include "compiler/tf/to_nn/node.h"

Value *lower_l2_loss(Builder *b, const Node *node)
{
    Value *squares = nn_to_vector(b, nn_unary(b, NN_SQUARE, node->inputs[0]));
    return nn_mul_number(b, nn_reduce(b, NN_REDUCE_SUM, squares, INTS(0), false), 0.5);
}

static Value *find_extreme(Builder *b, NnOp code, Value *x, int axis, Element element)
{
    const Attr *type = element == ELEMENT_I64 ? NULL : attr_element(b->context, ELEMENT_I32);
    if (x->type->element == ELEMENT_BOOL)
        x = nn_cast(b, x, ELEMENT_I32);
    return nn_cast(b, nn_op(b, code, VALUES(x), ATTRS({"axis", attr_int(b->context, axis)}, {"type", type})),
                   element);
}

Value *lower_arg(Builder *b, const Node *node)
{
    int axis;
    if (!node_known_axis(b, node, 1, value_rank(node->inputs[0]), &axis))
        return NULL;
    return find_extreme(b, node->variant, node->inputs[0], axis,
                        node_element(node, "output_type", ELEMENT_I64));
}

/* Each prefix needs its own maximum to stay in range, so all of them are laid out as a triangle. */
Value *lower_cumulative_logsumexp(Builder *b, const Node *node)
{
    static const NnOp orders[2][2] = {{NN_LESS_EQUAL, NN_LESS}, {NN_GREATER_EQUAL, NN_GREATER}};
    int axis;
    if (!node_known_axis(b, node, 1, value_rank(node->inputs[0]), &axis))
        return NULL;
    Value *cells = nn_count_up(b, node->inputs[0], axis);
    NnOp order = orders[op_bool(node->op, "reverse")][op_bool(node->op, "exclusive")];
    Value *counts = nn_binary(b, order, cells, nn_expand_dims(b, cells, INTS(1)));
    Value *x = nn_expand_dims(b, nn_move_axis(b, node->inputs[0], axis, -1), INTS(-2));
    Value *terms = nn_select(b, counts, x, nn_scalar_like(b, x, -INFINITY));
    Value *peak = nn_reduce(b, NN_REDUCE_MAX, terms, INTS(-1), true);
    peak = nn_zero_unless(b, nn_unary(b, NN_IS_FINITE, peak), peak);
    Value *sum = nn_reduce(b, NN_REDUCE_SUM, nn_unary(b, NN_EXP, nn_sub(b, terms, peak)), INTS(-1), true);
    Value *result = nn_squeeze(b, nn_add(b, nn_unary(b, NN_LOG, sum), peak), INTS(-1));
    return nn_move_axis(b, result, -1, axis);
}

/* The exact answer meets any target for recall. */
Value *lower_approx_top_k(Builder *b, const Node *node)
{
    if (!node_bool(node, "aggregate_to_topk", true))
        return node_refuse(node, "it does not aggregate, so its result depends on the device");
    bool seeks_least = !node_bool(node, "is_max_k", true);
    int64_t axis = node_int(node, "reduction_dimension", -1);
    Value *x = nn_move_axis(b, node->inputs[0], axis, -1);
    if (seeks_least)
        x = nn_unary(b, NN_NEG, x);
    Value *k = nn_scalar(b, ELEMENT_I32, (double)op_int(node->op, "k"));
    Op *top = nn_op_with_results(b, NN_TOP_K, VALUES(x, k), NO_ATTRS, 2);
    node->results[1] = nn_move_axis(b, top->results[1], -1, axis);
    return nn_move_axis(b, seeks_least ? nn_unary(b, NN_NEG, top->results[0]) : top->results[0], -1, axis);
}

Value *lower_nth_element(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Value *n = nn_to_size(b, node->inputs[1]);
    Value *k = op_bool(node->op, "reverse") ? nn_add_number(b, n, 1) : nn_sub(b, nn_size(b, x, -1), n);
    Op *top = nn_op_with_results(b, NN_TOP_K, VALUES(x, nn_to_scalar(b, k)), NO_ATTRS, 2);
    return failed(b->context) ? NULL : nn_reduce(b, NN_REDUCE_MIN, top->results[0], INTS(-1), false);
}

/* Graphs use it on lists of axes, whose results must stay known. */
Value *lower_list_diff(Builder *b, const Node *node)
{
    Ints all, removed;
    if (!node_known_ints(node, 0, "first list", &all) || !node_known_ints(node, 1, "second list", &removed))
        return NULL;
    Map is_removed = {0};
    for (int i = 0; i < removed.count; i++)
        *map_slot(b->context->arena, &is_removed, (Text){(const char *)&removed.items[i], sizeof(int64_t)}) =
            b;
    int64_t *kept = NEW_ARRAY(b->context->arena, int64_t, all.count);
    int count = 0;
    for (int i = 0; i < all.count; i++)
        if (!map_get(&is_removed, (Text){(const char *)&all.items[i], sizeof(int64_t)}))
            kept[count++] = i;
    node->results[1] = nn_indices(b, node_element(node, "out_idx", ELEMENT_I32), (Ints){kept, count});
    return nn_gather(b, node->inputs[0], node->results[1], 0);
}
