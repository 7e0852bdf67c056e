/* The attention ops that onnxruntime's transformer optimiser leaves in a model. */
#include "compiler/onnx/to_nn/heads.h"

enum { QUERY, KEY, VALUE, PART_COUNT };

typedef struct {
    Value *parts[PART_COUNT]; /* [batch, heads, time, size] */
    Value *past_key, *past_value, *mask, *bias;
} Attention;

static Value *after_past(Builder *b, Value *past, Value *x)
{
    return past ? nn_concat(b, VALUES(past, x), 2) : x;
}

/* A vector holds where each row's keys end, and if it is twice as long as the batch, then where they start.
 */
static Value *keys_in_bounds(Builder *b, const Node *node, Value *bounds, Value *key)
{
    int64_t length = type_dim(bounds->type, 0), batch = type_dim(key->type, 0);
    if (length != DYNAMIC && batch != DYNAMIC && length != batch && length != 2 * batch)
        return node_refuse(node, "its mask has neither one nor two bounds for each row");
    Value *count = nn_size(b, key, 0), *rows = nn_count_up(b, key, 0), *times = nn_count_up(b, key, 2);
    Value *padded = nn_concat(b, VALUES(bounds, nn_fill(b, bounds->type->element, count, 0)), 0);
    Value *ends = nn_along_axis(b, nn_gather(b, padded, rows, 0), 4, 0);
    Value *starts = nn_along_axis(b, nn_gather(b, padded, nn_add(b, rows, count), 0), 4, 0);
    Value *has_started = nn_binary(b, NN_LESS_EQUAL, starts, times);
    return nn_binary(b, NN_AND, has_started, nn_binary(b, NN_LESS, times, ends));
}

static Value *mask_bias(Builder *b, const Node *node, Value *mask, Value *key)
{
    int rank = value_rank(mask);
    if (rank < 1 || rank > 3)
        return node_refuse(node, "its mask must have a rank of 1 to 3");
    mask = nn_cast(b, mask, ELEMENT_I32);
    Value *is_visible = rank == 1 ? keys_in_bounds(b, node, mask, key)
                                  : nn_expand_dims(b, nn_binary_number(b, NN_GREATER, mask, 0),
                                                   rank == 2 ? INTS(1, 2) : INTS(1));
    if (!is_visible)
        return NULL;
    Value *zero = nn_scalar_like(b, key, 0);
    return nn_select(b, is_visible, zero,
                     nn_scalar_like(b, key, node_float(node, "mask_filter_value", -10000)));
}

/* Leaves the key and the value with their past before them. */
static Value *attend(Builder *b, const Node *node, Attention *a)
{
    Value *key = a->parts[KEY] = after_past(b, a->past_key, a->parts[KEY]);
    a->parts[VALUE] = after_past(b, a->past_value, a->parts[VALUE]);
    Value *scores = onnx_multiply_heads(b, onnx_scaled_query(b, node, a->parts[QUERY]), key, true);
    if (a->mask) {
        Value *bias = mask_bias(b, node, a->mask, key);
        if (!bias)
            return NULL;
        scores = nn_add(b, scores, bias);
    }
    if (op_int(node->op, "unidirectional")) {
        Value *latest = nn_expand_dims(b, nn_count_up(b, scores, 2), INTS(1));
        /* The last query sees every key, however many are new. */
        Value *is_last = nn_binary(b, NN_EQUAL, latest, nn_add_number(b, nn_size(b, scores, 2), -1));
        latest = a->past_key ? nn_add(b, latest, nn_size(b, a->past_key, 2)) : latest;
        Value *is_visible = nn_binary(b, NN_LESS_EQUAL, nn_count_up(b, key, 2), latest);
        is_visible = nn_binary(b, NN_OR, is_visible, is_last);
        scores = nn_select(b, is_visible, scores, nn_lowest_like(b, scores));
    }
    scores = a->bias ? nn_add(b, scores, a->bias) : scores;
    Value *weights = nn_op(b, NN_SOFTMAX, VALUES(scores), ATTRS({"axis", attr_int(b->context, 3)}));
    return onnx_join_heads(b, nn_move_axis(b, onnx_multiply_heads(b, weights, a->parts[VALUE], false), 1, 2));
}

/* The weights hold those of the query, the key and the value side by side; the past and present are stacks.
 */
static Value *attend_to_self(Builder *b, const Node *node, Value *x, Value *weights, Value *past,
                             Attention *a)
{
    if (!node_needs_rank(node, 0, "input", 3, 3) || !node_needs_rank(node, 1, "weights", 2, 2))
        return NULL;
    if (op_int(node->op, "do_rotary") || op_int(node->op, "past_present_share_buffer"))
        return node_refuse(node, "do_rotary and past_present_share_buffer are not supported");
    Value *projected = onnx_multiply_matrices(b, x, weights);
    projected = node->inputs[2] ? nn_add(b, projected, node->inputs[2]) : projected;
    Ints sizes = op_ints(node->op, "qkv_hidden_sizes");
    Op *split = nn_op_with_results(b, NN_SPLIT, VALUES(projected),
                                   ATTRS({"axis", attr_int(b->context, 2)},
                                         {"sizes", sizes.count ? attr_ints(b->context, sizes) : NULL}),
                                   PART_COUNT);
    for (int i = 0; i < PART_COUNT; i++) {
        a->parts[i] = onnx_heads_first(b, node, split->results[i], "num_heads");
        if (!a->parts[i])
            return NULL;
    }
    if (past) {
        a->past_key = nn_pick(b, past, 0, 0);
        a->past_value = nn_pick(b, past, 0, 1);
    }
    Value *y = attend(b, node, a);
    if (y && node_uses_result(node, 1))
        node->results[1] = nn_stack(b, VALUES(a->parts[KEY], a->parts[VALUE]), 0);
    return y;
}

Value *onnx_projected_attention(Builder *b, const Node *node)
{
    enum { INPUT, WEIGHTS, MASK = 3, PAST, SCORE_BIAS };
    Attention a = {.mask = node->inputs[MASK], .bias = node->inputs[SCORE_BIAS]};
    return attend_to_self(b, node, node->inputs[INPUT], node->inputs[WEIGHTS], node->inputs[PAST], &a);
}

Value *onnx_quantized_attention(Builder *b, const Node *node)
{
    enum { INPUT, WEIGHTS, INPUT_SCALE = 3, WEIGHT_SCALE, MASK, INPUT_ZERO, WEIGHT_ZERO, PAST };
    Value *const *inputs = node->inputs;
    Value *x = onnx_dequantize(b, inputs[INPUT], inputs[INPUT_SCALE], inputs[INPUT_ZERO], -1);
    Value *weights = onnx_dequantize(b, inputs[WEIGHTS], inputs[WEIGHT_SCALE], inputs[WEIGHT_ZERO], -1);
    Attention a = {.mask = inputs[MASK]};
    return attend_to_self(b, node, x, weights, inputs[PAST], &a);
}

/* A key and value of rank 4 come from a cache, with their bias added already. */
Value *onnx_multi_head_attention(Builder *b, const Node *node)
{
    enum { BIAS = PART_COUNT, MASK, SCORE_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, BEAMS };
    Value *const *inputs = node->inputs;
    if (!inputs[KEY] || !inputs[VALUE])
        return node_refuse(node, "a packed query, key and value are not supported");
    if (inputs[PAST_LENGTH] || inputs[BEAMS])
        return node_refuse(node, "a past that shares its buffer with the present is not supported");
    Attention a = {.past_key = inputs[PAST_KEY],
                   .past_value = inputs[PAST_VALUE],
                   .mask = inputs[MASK],
                   .bias = inputs[SCORE_BIAS]};
    for (int i = 0; i < PART_COUNT; i++) {
        if (!node_needs_rank(node, i, "query, key or value", 3, i == QUERY ? 3 : 4))
            return NULL;
        Value *x = inputs[i];
        if (value_rank(x) == 3 && inputs[BIAS]) {
            Value *start = nn_mul_number(b, nn_size(b, inputs[QUERY], 2), i);
            Value *places = nn_add(b, start, nn_count_up(b, x, 2));
            x = nn_add(b, x, nn_gather(b, inputs[BIAS], places, 0));
        }
        a.parts[i] = value_rank(x) == 3 ? onnx_heads_first(b, node, x, "num_heads") : x;
        if (!a.parts[i])
            return NULL;
    }
    Value *y = attend(b, node, &a);
    node->results[1] = a.parts[KEY];
    node->results[2] = a.parts[VALUE];
    return y;
}
