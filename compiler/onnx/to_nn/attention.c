/* Attention and the ops around it. */
#include <math.h>

#include "compiler/onnx/to_nn/heads.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { STAGE_PRODUCT, STAGE_MASKED, STAGE_CAPPED, STAGE_WEIGHTS, STAGE_COUNT };

/* An input as [batch, heads, time, size], after its past if there is one. */
static Value *by_head(Builder *b, const Node *node, int input, Value *past)
{
    Value *x = node->inputs[input];
    if (!node_needs_rank(node, input, "query, key or value", 3, 4))
        return NULL;
    if (value_rank(x) == 3)
        x = onnx_heads_first(b, node, x, input == QUERY ? "q_num_heads" : "kv_num_heads");
    return x && past ? nn_concat(b, VALUES(past, x), 2) : x;
}

static Value *bias_of(Builder *b, Value *is_visible, Element element)
{
    Value *zero = nn_scalar(b, element, 0);
    return nn_select(b, is_visible, zero, nn_scalar(b, element, -INFINITY));
}

/* From opset 24, a mask that is too short hides the keys beyond it. */
static Value *mask_bias(Builder *b, const Node *node, Value *key)
{
    Value *mask = node->inputs[MASK];
    Element element = key->type->element;
    Value *bias = mask->type->element == ELEMENT_BOOL ? bias_of(b, mask, element) : nn_cast(b, mask, element);
    int last = value_rank(mask) - 1;
    if (onnx_opset(node) < 24 || last < 0 ||
        entry_same(nn_known_size(b->context, mask, last), nn_known_size(b->context, key, 2)))
        return bias;
    Value *key_count = nn_size(b, key, 2), *missing = nn_sub(b, key_count, nn_size(b, mask, last));
    return onnx_pad_axis(b, bias, last, nn_indices(b, ELEMENT_I32, INTS(0)), missing, -INFINITY);
}

static Value *hide_keys(Builder *b, const Node *node, Value *scores, Value *key)
{
    Element element = scores->type->element;
    if (node->inputs[MASK])
        scores = nn_add(b, scores, mask_bias(b, node, key));
    if (op_int(node->op, "is_causal")) {
        Value *latest = nn_expand_dims(b, nn_count_up(b, scores, 2), INTS(1));
        if (node->inputs[PAST_KEY])
            latest = nn_add(b, latest, nn_size(b, node->inputs[PAST_KEY], 2));
        Value *is_visible = nn_binary(b, NN_LESS_EQUAL, nn_count_up(b, key, 2), latest);
        scores = nn_add(b, scores, bias_of(b, is_visible, element));
    }
    if (node->inputs[KEY_COUNTS]) {
        Value *counts = nn_along_axis(b, nn_cast(b, node->inputs[KEY_COUNTS], ELEMENT_I32), 4, 0);
        Value *is_visible = nn_binary(b, NN_LESS, nn_count_up(b, key, 2), counts);
        scores = nn_add(b, scores, bias_of(b, is_visible, element));
    }
    return scores;
}

/* The cap would lift a hidden key to -cap, and so let a query see its future. */
static Value *cap_visible(Builder *b, Value *scores, double cap)
{
    if (cap <= 0)
        return scores;
    Value *is_hidden = nn_binary(b, NN_LESS_EQUAL, scores, nn_lowest_like(b, scores));
    return nn_select(b, is_hidden, scores, onnx_soft_cap(b, scores, cap));
}

/* A query that sees no key, as padding on the left does, gets zeros. NaNs would spread in the next layer. */
static Value *weigh_keys(Builder *b, const Node *node, Value *scores)
{
    Value *weights = nn_op(b, NN_SOFTMAX, VALUES(scores), ATTRS({"axis", attr_int(b->context, 3)}));
    if (!node->inputs[MASK] && !node->inputs[KEY_COUNTS])
        return weights;
    Value *greatest = nn_reduce(b, NN_REDUCE_MAX, scores, INTS(3), true);
    return nn_zero_unless(b, nn_binary_number(b, NN_NOT_EQUAL, greatest, -INFINITY), weights);
}

Value *onnx_attention(Builder *b, const Node *node)
{
    Value *query = by_head(b, node, QUERY, NULL);
    Value *key = query ? by_head(b, node, KEY, node->inputs[PAST_KEY]) : NULL;
    Value *value = key ? by_head(b, node, VALUE, node->inputs[PAST_VALUE]) : NULL;
    Element precision;
    if (!value || !onnx_element(node, "softmax_precision", query->type->element, &precision))
        return NULL;
    int64_t shown = op_int(node->op, "qk_matmul_output_mode");
    if (shown < 0 || shown >= STAGE_COUNT)
        return node_refuse(node, "its qk_matmul_output_mode is not between 0 and 3");

    Value *stages[STAGE_COUNT];
    stages[STAGE_PRODUCT] = onnx_multiply_heads(b, onnx_scaled_query(b, node, query), key, true);
    stages[STAGE_MASKED] = hide_keys(b, node, stages[STAGE_PRODUCT], key);
    stages[STAGE_CAPPED] = cap_visible(b, stages[STAGE_MASKED], node_float(node, "softcap", 0));
    stages[STAGE_WEIGHTS] = weigh_keys(b, node, nn_cast(b, stages[STAGE_CAPPED], precision));
    Value *y = onnx_multiply_heads(b, nn_cast(b, stages[STAGE_WEIGHTS], value->type->element), value, false);
    y = nn_cast(b, y, query->type->element);
    node->results[1] = key;
    node->results[2] = value;
    node->results[3] = nn_cast(b, stages[shown], query->type->element);
    return value_rank(node->inputs[QUERY]) == 3 ? onnx_join_heads(b, nn_move_axis(b, y, 1, 2)) : y;
}

/* The cosines or sines of each position, to broadcast over the heads. */
static Value *rotation_table(Builder *b, const Node *node, int input)
{
    Value *table = node->inputs[input], *positions = node->inputs[3];
    return nn_expand_dims(b, positions ? nn_gather(b, table, positions, 0) : table,
                          INTS(value_rank(node->inputs[0]) == 3 ? 2 : 1));
}

Value *onnx_rotary_embedding(Builder *b, const Node *node)
{
    Value *input = node->inputs[0];
    if (!node_needs_rank(node, 0, "input", 3, 4))
        return NULL;
    Value *x = value_rank(input) == 3 ? onnx_split_heads(b, node, input, "num_heads") : input;
    if (!x)
        return NULL;
    int64_t size = type_dim(x->type, 3), width = op_int(node->op, "rotary_embedding_dim");
    if (width == 0)
        width = size == DYNAMIC ? 2 * type_dim(node->inputs[1]->type, -1) : size;
    if (width < 2 || width % 2)
        return node_refuse(node, "the size that it rotates must be known and even");
    Value *cosine = rotation_table(b, node, 1), *sine = rotation_table(b, node, 2);
    Value *y = onnx_rotate(b, x, cosine, sine, width, op_int(node->op, "interleaved"));
    return value_rank(input) == 3 ? onnx_join_heads(b, y) : y;
}

Value *onnx_tensor_scatter(Builder *b, const Node *node)
{
    Value *cache = node->inputs[0], *update = node->inputs[1], *starts = node->inputs[2];
    int axis = onnx_axis(b, node, -2, value_rank(cache)),
        is_circular = onnx_choice(node, "mode", "linear|circular");
    if (is_circular < 0)
        return NULL;
    if (axis == 0)
        return node_refuse(node, "its axis is that of the batch");
    Value *times = nn_count_up(b, update, axis);
    if (starts)
        times = nn_add(b, times, nn_along_axis(b, nn_cast(b, starts, ELEMENT_I32), axis + 1, 0));
    if (is_circular)
        times = nn_binary(b, NN_FLOOR_MOD, times, nn_size(b, cache, axis));
    times = nn_broadcast(b, times, nn_sizes(b, update, 0, axis + 1));
    return nn_op(b, NN_SCATTER_ND, VALUES(cache, onnx_element_coordinates(b, times, axis), update), NO_ATTRS);
}
