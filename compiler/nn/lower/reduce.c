/* Reductions, scans and ranking. */
#include "compiler/nn/lower/lower.h"

static Value *reduce_by_operand(Builder *b, const Node *node, NnOp code, Value *x)
{
    Shape axes;
    if (!node_known_axes(b, node, 1, value_rank(node->inputs[0]), &axes))
        return NULL;
    return nn_reduce(b, code, x, ints_of_shape(&axes), op_bool(node->op, "keep_dims"));
}

Value *lower_reduce(Builder *b, const Node *node)
{
    return reduce_by_operand(b, node, node->variant, node->inputs[0]);
}

Value *lower_euclidean_norm(Builder *b, const Node *node)
{
    Element element = node->inputs[0]->type->element;
    Value *sum = reduce_by_operand(b, node, NN_REDUCE_SUM, nn_unary(b, NN_SQUARE, node->inputs[0]));
    if (!sum)
        return NULL;
    return nn_cast(b, nn_unary(b, NN_SQRT, type_is_float(sum->type) ? sum : nn_cast(b, sum, ELEMENT_F64)),
                   element);
}

static const Attr *flag_of(const Node *node, const char *name)
{
    return op_bool(node->op, name) ? attr_bool(node->context, true) : NULL;
}

Value *lower_scan(Builder *b, const Node *node)
{
    int axis;
    if (!node_known_axis(b, node, 1, value_rank(node->inputs[0]), &axis))
        return NULL;
    return nn_op(b, node->variant, VALUES(node->inputs[0]),
                 ATTRS({"axis", attr_int(b->context, axis)}, {"exclusive", flag_of(node, "exclusive")},
                       {"reverse", flag_of(node, "reverse")}));
}

Value *lower_top_k(Builder *b, const Node *node)
{
    Value *k = node->variant == LEGACY ? nn_scalar(b, ELEMENT_I32, (double)op_int(node->op, "k"))
                                       : nn_to_index(b, nn_to_scalar(b, node->inputs[1]));
    Op *top = nn_op_with_results(b, NN_TOP_K, VALUES(node->inputs[0], k), NO_ATTRS, 2);
    if (failed(b->context))
        return NULL;
    node->results[1] = nn_cast(b, top->results[1], node_element(node, "index_type", ELEMENT_I32));
    return top->results[0];
}

static Value *count_along_last_axis(Builder *b, Value *flags)
{
    return nn_reduce(b, NN_REDUCE_SUM, nn_cast(b, flags, ELEMENT_I32), INTS(-1), false);
}

/* Ties count in the target's favour. A target out of range, or a score that is not finite, gives false. */
Value *lower_in_top_k(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "matrix of predictions", 2, 2) ||
        !node_needs_rank(node, 1, "list of targets", 1, 1))
        return NULL;
    Value *scores = node->inputs[0];
    Value *k = node->variant == LEGACY ? nn_scalar(b, ELEMENT_I32, (double)op_int(node->op, "k"))
                                       : nn_cast(b, node->inputs[2], ELEMENT_I32);
    Value *targets = nn_expand_dims(b, node->inputs[1], INTS(1));
    Value *is_target =
        nn_binary(b, NN_EQUAL, targets, nn_cast(b, nn_count_up(b, scores, 1), targets->type->element));
    Value *score = nn_reduce(b, NN_REDUCE_SUM, nn_zero_unless(b, is_target, scores), INTS(1), true);
    Value *in_top =
        nn_binary(b, NN_LESS, count_along_last_axis(b, nn_binary(b, NN_GREATER, scores, score)), k);
    in_top = nn_binary(b, NN_AND, in_top, nn_reduce(b, NN_REDUCE_MAX, is_target, INTS(1), false));
    return nn_binary(b, NN_AND, in_top,
                     nn_reduce(b, NN_REDUCE_MIN, nn_unary(b, NN_IS_FINITE, scores), INTS(1), false));
}

static Value *boundaries_of(Builder *b, const Attr *list, Element element)
{
    int count = list->kind == ATTR_INTS ? list->ints.count : list->array.count;
    double *numbers = NEW_ARRAY(b->context->arena, double, count);
    for (int i = 0; i < count; i++) {
        const Attr *item = list->kind == ATTR_INTS ? NULL : list->array.items[i];
        if (item && item->kind != ATTR_FLOAT)
            return NULL;
        numbers[i] = item ? item->real : (double)list->ints.items[i];
    }
    return nn_constant(b,
                       constant_floats(b->context, type_tensor(b->context, element, SHAPE(count)), numbers));
}

/* Counting from the top puts NaN in the last bucket, as TensorFlow does. */
Value *lower_bucketize(Builder *b, const Node *node)
{
    Element element = node->inputs[0]->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    const Attr *list = op_attr(node->op, "boundaries");
    bool is_list = list && (list->kind == ATTR_INTS || list->kind == ATTR_ARRAY);
    Value *boundaries = is_list ? boundaries_of(b, list, element) : NULL;
    if (!boundaries)
        return node_refuse(node, "its 'boundaries' is no list of floats");
    Value *x = nn_expand_dims(b, nn_cast(b, node->inputs[0], element), INTS(-1));
    Value *above = count_along_last_axis(b, nn_binary(b, NN_LESS, x, boundaries));
    return nn_number_binary(b, NN_SUB, (double)type_count(boundaries->type), above);
}

/* Counts the sorted values that compare, by the variant, with each value sought. */
Value *lower_search_sorted(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "sorted input", 2, 2) ||
        !node_needs_rank(node, 1, "matrix of values", 2, 2))
        return NULL;
    Value *sorted = nn_expand_dims(b, node->inputs[0], INTS(1));
    Value *precedes = nn_binary(b, node->variant, sorted, nn_expand_dims(b, node->inputs[1], INTS(2)));
    return nn_cast(b, count_along_last_axis(b, precedes), node_element(node, "out_type", ELEMENT_I32));
}

static Value *indices_where(Builder *b, Value *flags)
{
    return nn_squeeze(b, nn_unary(b, NN_NON_ZERO, flags), INTS(1));
}

Value *lower_unique(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "input", 1, 1))
        return NULL;
    Value *x = node->inputs[0];
    Value *cells = nn_count_up(b, x, 0);
    Value *same = nn_binary(b, NN_EQUAL, nn_expand_dims(b, x, INTS(1)), x);
    Value *own = nn_expand_dims(b, cells, INTS(1));
    Value *first = nn_reduce(b, NN_REDUCE_MIN, nn_select(b, same, cells, own), INTS(1), false);
    Value *is_first = nn_binary(b, NN_EQUAL, first, cells);
    Attrs before = ATTRS({"axis", attr_int(b->context, 0)}, {"exclusive", attr_bool(b->context, true)});
    Value *places = nn_op(b, NN_CUMSUM, VALUES(nn_cast(b, is_first, ELEMENT_I32)), before);
    node->results[1] = nn_cast(b, nn_gather(b, places, first, 0), node_element(node, "out_idx", ELEMENT_I32));
    return nn_gather(b, x, indices_where(b, is_first), 0);
}
