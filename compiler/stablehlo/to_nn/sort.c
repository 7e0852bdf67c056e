/* sort and top_k. Both find where each element of the result comes from, and then gather. */
#include "compiler/stablehlo/to_nn/node.h"

enum { MAX_MATCHED_OPS = 200, MAX_COMPARED_PAIRS = 1 << 24 };

static Value *take_along_last(Builder *b, Value *x, Value *indices)
{
    int last = value_rank(x) - 1;
    if (hlo_counts_along(b, x, last))
        return nn_cast(b, indices, x->type->element);
    const Attr *axis = attr_int(b->context, last);
    return nn_op(b, NN_GATHER, VALUES(x, indices), ATTRS({"axis", axis}, {"batch_dims", axis}));
}

static Value *greatest_first(Builder *b, Value *keys, int64_t count)
{
    Value *k = nn_scalar(b, ELEMENT_I32, (double)count);
    return nn_op_with_results(b, NN_TOP_K, VALUES(keys, k), NO_ATTRS, 2)->results[1];
}

Value *hlo_top_k(Builder *b, const Node *node)
{
    Value *keys = hlo_total_order_key(b, node->inputs[0]);
    if (!node_bool(node, "largest", true))
        keys = nn_unary(b, NN_NOT, keys);
    node->results[1] = greatest_first(b, keys, op_int(node->op, "k"));
    return take_along_last(b, node->inputs[0], node->results[1]);
}

/* Whether `right` is computed from the second of each pair of arguments as `left` is from the first. */
static bool mirrors(const Block *body, const Value *left, const Value *right, int *budget)
{
    const Op *a = left->producer, *b = right->producer;
    if (!a && left->block == body)
        return !b && right->block == body && left->index % 2 == 0 && right->index == left->index + 1;
    if (!a || a->block != body)
        return left == right;
    if (--*budget < 0 || !b || b->block != body || a->info != b->info || left->type != right->type ||
        a->operand_count != b->operand_count || !attrs_equal(a->attributes, b->attributes))
        return false;
    for (int i = 0; i < a->operand_count; i++)
        if (!mirrors(body, a->operands[i], b->operands[i], budget))
            return false;
    return true;
}

/* The comparison of two keys that is all a comparator does, or NULL. */
static const Op *key_comparison(const Op *sort)
{
    const Block *body = sort->regions[0];
    const Op *test = body->last && body->last->operand_count == 1 ? body->last->operands[0]->producer : NULL;
    if (!hlo_is(test, HLO_COMPARE) || test->block != body ||
        !(hlo_enum_is(test, "comparison_direction", "LT") || hlo_enum_is(test, "comparison_direction", "GT")))
        return NULL;
    return mirrors(body, test->operands[0], test->operands[1], &(int){MAX_MATCHED_OPS}) ? test : NULL;
}

static Value *order_by_key(Builder *b, const Node *node, Value *const *lines, const Op *test)
{
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, 2 * node->input_count), *unused;
    for (int i = 0; i < 2 * node->input_count; i++)
        arguments[i] = lines[i / 2];
    if (!hlo_apply_body(b, node, (Values){arguments, 2 * node->input_count}, &unused, 1))
        return NULL;
    Value *keys = hlo_broadcast_to(b, hlo_mapped(node, test->operands[0]), &lines[0]->type->shape);
    if (hlo_enum_is(test, "compare_type", "TOTALORDER"))
        keys = hlo_total_order_key(b, keys);
    if (keys->type->element == ELEMENT_BOOL)
        keys = nn_cast(b, keys, ELEMENT_I32);
    if (hlo_enum_is(test, "comparison_direction", "LT"))
        keys = nn_unary(b, type_is_float(keys->type) ? NN_NEG : NN_NOT, keys);
    return greatest_first(b, keys, type_dim(keys->type, -1));
}

/* With any other comparator: the more elements one comes before, the earlier it stands, and equals come
 * before equally many. */
static Value *order_by_pairs(Builder *b, const Node *node, Value *const *lines)
{
    Shape pairs = lines[0]->type->shape;
    int64_t size = pairs.dims[pairs.rank - 1];
    if (type_count(lines[0]->type) > MAX_COMPARED_PAIRS / size)
        return node_refuse(node, "it orders by more than one key, which takes at most %d comparisons",
                           MAX_COMPARED_PAIRS);
    shape_append(&pairs, size);
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, 2 * node->input_count), *is_before;
    for (int i = 0; i < 2 * node->input_count; i++)
        arguments[i] = nn_expand_dims(b, lines[i / 2], INTS(i % 2 ? -2 : -1));
    if (!hlo_apply_body(b, node, (Values){arguments, 2 * node->input_count}, &is_before, 1))
        return NULL;
    Value *counts = nn_cast(b, hlo_broadcast_to(b, is_before, &pairs), ELEMENT_I32);
    return greatest_first(b, nn_reduce(b, NN_REDUCE_SUM, counts, INTS(-1), false), size);
}

Value *hlo_sort(Builder *b, const Node *node)
{
    const Type *type = node->inputs[0]->type;
    int axis = nn_axis(b, node_int(node, "dimension", -1), type->shape.rank);
    if (type_count(type) == 0 || node->input_count != node->op->result_count)
        return hlo_identity(b, node);
    Value **lines = NEW_ARRAY(b->context->arena, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        lines[i] = nn_move_axis(b, node->inputs[i], axis, -1);
    if (failed(b->context))
        return NULL;
    const Op *test = key_comparison(node->op);
    Value *order = test ? order_by_key(b, node, lines, test) : order_by_pairs(b, node, lines);
    for (int i = 0; order && i < node->input_count; i++)
        node->results[i] = nn_move_axis(b, take_along_last(b, lines[i], order), -1, axis);
    return order ? node->results[0] : NULL;
}
