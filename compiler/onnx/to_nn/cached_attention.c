/* onnxruntime's ops for decoders: GroupQueryAttention, and its own RotaryEmbedding. */
#include "compiler/onnx/to_nn/heads.h"

enum {
    QUERY,
    KEY,
    VALUE,
    PAST_KEY,
    PAST_VALUE,
    LAST_KEYS,
    TOTAL_LENGTH,
    COSINES,
    SINES,
    POSITIONS,
    BIAS,
    SINKS,
    UNSUPPORTED
};

/* x is [batch, heads, time, size] and the positions [batch or 1, time]. The tables may be wider than needed.
 */
static Value *rotate_at(Builder *b, const Node *node, Value *x, Value *positions, int first_table,
                        const char *interleaved)
{
    int64_t half = op_int(node->op, "rotary_embedding_dim") / 2;
    Value *tables[2];
    for (int i = 0; i < 2; i++) {
        Value *table = node->inputs[first_table + i];
        if (!table || value_rank(table) != 2 || type_dim(table->type, 1) < 1 || half < 0 ||
            half > type_dim(table->type, 1))
            return node_refuse(node, "it needs matrices of cosines and sines, of a known width that fits");
        half = half ? half : type_dim(table->type, 1);
        tables[i] = nn_expand_dims(b, nn_gather(b, nn_slice(b, table, 1, 0, half, 1), positions, 0), INTS(1));
    }
    return onnx_rotate(b, x, tables[0], tables[1], 2 * half, op_int(node->op, interleaved));
}

/* One position alone is the first of a run. */
Value *onnx_cached_rotary_embedding(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *positions = nn_cast(b, node->inputs[1], ELEMENT_I32);
    if (!node_needs_rank(node, 0, "input", 3, 4) || !node_needs_rank(node, 1, "positions", 0, 2))
        return NULL;
    if (op_int(node->op, "is_packed_batching"))
        return node_refuse(node, "packed batches are not supported");
    bool is_joined = value_rank(x) == 3;
    if (is_joined && op_int(node->op, "num_heads")) {
        x = onnx_heads_first(b, node, x, "num_heads");
    } else if (is_joined) {
        Value *size = nn_mul_number(b, nn_size(b, node->inputs[2], -1), 2), *leading = nn_sizes(b, x, 0, 2);
        x = nn_move_axis(b, nn_reshape_to(b, x, VALUES(leading, nn_div(b, nn_size(b, x, 2), size), size)), 2,
                         1);
    }
    if (x && value_rank(positions) < 2)
        positions = nn_expand_dims(b, nn_add(b, positions, nn_count_up(b, x, 2)), INTS(0));
    Value *y = x ? rotate_at(b, node, x, positions, 2, "interleaved") : NULL;
    return y && is_joined ? onnx_join_heads(b, nn_move_axis(b, y, 1, 2)) : y;
}

/* Without a key and a value, the query holds all three. */
static bool find_heads(Builder *b, const Node *node, Value **parts)
{
    int64_t heads = op_int(node->op, "num_heads"), shared = op_int(node->op, "kv_num_heads");
    if (shared < 1 || heads < 1 || heads > INT16_MAX || heads % shared)
        return refuse(node->context, node->op, "its num_heads must be a multiple of its kv_num_heads");
    if (!node->inputs[KEY] != !node->inputs[VALUE])
        return refuse(node->context, node->op, "it needs both a key and a value, or neither");
    for (int i = QUERY; i <= VALUE; i++)
        if (node->inputs[i] && !node_needs_rank(node, i, "query, key or value", 3, 3))
            return false;
    if (node->inputs[KEY]) {
        for (int i = QUERY; i <= VALUE; i++)
            parts[i] = onnx_heads_first(b, node, node->inputs[i], i == QUERY ? "num_heads" : "kv_num_heads");
        return true;
    }
    Value *x = node->inputs[QUERY], *leading = nn_sizes(b, x, 0, 2);
    Value *count = nn_indices(b, ELEMENT_I32, INTS(heads + 2 * shared));
    x = nn_move_axis(b, nn_reshape_to(b, x, VALUES(leading, count, nn_div(b, nn_size(b, x, 2), count))), 2,
                     1);
    parts[QUERY] = nn_slice(b, x, 1, 0, heads, 1);
    parts[KEY] = nn_slice(b, x, 1, heads, heads + shared, 1);
    parts[VALUE] = nn_slice(b, x, 1, heads + shared, INT64_MAX, 1);
    return true;
}

/* The cache at `times`: each row's past up to its start, then x, then zeros. The starts are [batch, 1]. */
static Value *updated_cache(Builder *b, Value *past, Value *x, Value *starts, Value *times)
{
    Value *count = nn_size(b, x, 2), *places = nn_binary(b, NN_MIN, nn_sub(b, times, starts), count);
    if (past) {
        Value *is_past = nn_binary(b, NN_LESS, times, starts);
        places = nn_select(b, is_past, times, nn_add(b, places, nn_size(b, past, 2)));
    }
    x = nn_pad(b, x, INTS(0, 0, 0, 0, 0, 1, 0, 0), 0);
    x = past ? nn_concat(b, VALUES(past, x), 2) : x;
    return nn_op(b, NN_GATHER, VALUES(x, places),
                 ATTRS({"axis", attr_int(b->context, 2)}, {"batch_dims", attr_int(b->context, 1)}));
}

/* A first prompt counts up from the first of them, in every row. */
static Value *given_positions(Builder *b, Value *positions, Value *count, Value *total)
{
    positions = nn_cast(b, positions, ELEMENT_I32);
    Value *first = nn_slice(b, nn_to_vector(b, positions), 0, 0, 1, 1);
    Value *run = nn_add(b, first, nn_iota(b, count, ELEMENT_I32));
    return nn_select(b, nn_binary(b, NN_EQUAL, count, total), run, positions);
}

/* `own` is each query's time, [batch, queries]. */
static Value *visible_keys(Builder *b, const Node *node, Value *own, Value *last, Value *times)
{
    Value *latest =
        nn_expand_dims(b, node_int(node, "causal", 1) ? nn_binary(b, NN_MIN, own, last) : last, INTS(1, 3));
    Value *is_visible = nn_binary(b, NN_LESS_EQUAL, times, latest);
    int64_t window = node_int(node, "local_window_size", -1);
    if (window < 0 || window > INT32_MAX)
        return is_visible;
    Value *ages = nn_sub(b, nn_expand_dims(b, own, INTS(1, 3)), times);
    return nn_binary(b, NN_AND, is_visible, nn_binary_number(b, NN_LESS, ages, (double)window));
}

/* A sink is the score of one more key, which has no value. */
static Value *weigh_keys(Builder *b, const Node *node, Value *scores)
{
    Value *sinks = node->inputs[SINKS];
    bool has_sinks = sinks || op_int(node->op, "smooth_softmax") == 1;
    if (has_sinks) {
        sinks = sinks ? nn_along_axis(b, sinks, 4, 1) : nn_scalar_like(b, scores, 0);
        Value *leading = nn_sizes(b, scores, 0, 3);
        Value *sizes = nn_concat(b, VALUES(leading, nn_indices(b, ELEMENT_I32, INTS(1))), 0);
        scores = nn_concat(b, VALUES(scores, nn_broadcast(b, sinks, sizes)), 3);
    }
    Value *weights = nn_op(b, NN_SOFTMAX, VALUES(scores), ATTRS({"axis", attr_int(b->context, 3)}));
    return has_sinks ? nn_slice(b, weights, 3, 0, -1, 1) : weights;
}

static bool is_supported(const Node *node)
{
    if (!node->inputs[LAST_KEYS] || !node->inputs[TOTAL_LENGTH] ||
        !node->inputs[PAST_KEY] != !node->inputs[PAST_VALUE])
        return refuse(node->context, node->op, "it lacks its lengths, or half of its past");
    for (int i = UNSUPPORTED; i < node->input_count; i++)
        if (node->inputs[i])
            return refuse(node->context, node->op, "its input %d is not supported", i);
    return !op_int(node->op, "sliding_window_cache") ||
           refuse(node->context, node->op, "sliding_window_cache is not supported");
}

Value *onnx_group_query_attention(Builder *b, const Node *node)
{
    Value *const *inputs = node->inputs;
    Value *parts[VALUE + 1] = {0};
    if (!is_supported(node) || !find_heads(b, node, parts))
        return NULL;
    /* Only a first prompt may have rows that are padded, on the right; they start at 0 too. */
    Value *last = nn_expand_dims(b, nn_to_vector(b, nn_cast(b, inputs[LAST_KEYS], ELEMENT_I32)), INTS(1));
    Value *count = nn_size(b, parts[QUERY], 2), *total = nn_to_size(b, inputs[TOTAL_LENGTH]);
    Value *starts = nn_binary_number(b, NN_MAX, nn_sub(b, nn_add_number(b, last, 1), count), 0);
    Value *own = nn_add(b, starts, nn_count_up(b, parts[QUERY], 2));
    Value *positions = inputs[POSITIONS] ? given_positions(b, inputs[POSITIONS], count, total) : own;
    for (int i = QUERY; i <= KEY && op_int(node->op, "do_rotary"); i++) {
        parts[i] = rotate_at(b, node, parts[i], positions, COSINES, "rotary_interleaved");
        if (!parts[i])
            return NULL;
    }
    Value *length = inputs[PAST_KEY] ? nn_binary(b, NN_MAX, total, nn_size(b, inputs[PAST_KEY], 2)) : total;
    Value *times = nn_iota(b, length, ELEMENT_I32);
    Value *key = node->results[1] = updated_cache(b, inputs[PAST_KEY], parts[KEY], starts, times);
    Value *value = node->results[2] = updated_cache(b, inputs[PAST_VALUE], parts[VALUE], starts, times);

    Value *scores = onnx_multiply_heads(b, onnx_scaled_query(b, node, parts[QUERY]), key, true);
    scores = onnx_soft_cap(b, scores, node_float(node, "softcap", 0));
    if (inputs[BIAS]) {
        Value *missing = nn_sub(b, length, nn_size(b, inputs[BIAS], 3)),
              *none = nn_indices(b, ELEMENT_I32, INTS(0));
        scores = nn_add(b, scores, onnx_pad_axis(b, inputs[BIAS], 3, none, missing, 0));
    }
    Value *is_visible = visible_keys(b, node, own, last, times);
    Value *weights = weigh_keys(b, node, nn_select(b, is_visible, scores, nn_lowest_like(b, scores)));
    if (node_int(node, "local_window_size", -1) >= 0)
        weights = nn_zero_unless(b, is_visible, weights); /* the window of a padded query may be empty */
    return onnx_join_heads(b, nn_move_axis(b, onnx_multiply_heads(b, weights, value, false), 1, 2));
}
