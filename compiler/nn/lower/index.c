/* Scattering, and the reductions by segment that come down to a scatter. */
#include "compiler/nn/lower/lower.h"

Value *lower_gather_nd(Builder *b, const Node *node)
{
    if (string_equal(op_string(node->op, "bad_indices_policy"), "IGNORE"))
        return node_refuse(node, "it ignores indices that are out of range");
    return nn_op(b, NN_GATHER_ND, VALUES(node->inputs[0], nn_to_index(b, node->inputs[1])), NO_ATTRS);
}

Value *lower_one_hot(Builder *b, const Node *node)
{
    int axis = nn_axis(b, node_int(node, "axis", -1), value_rank(node->inputs[0]) + 1);
    return nn_op(b, NN_ONE_HOT,
                 VALUES(nn_to_index(b, node->inputs[0]), node->inputs[1], node->inputs[2], node->inputs[3]),
                 ATTRS({"axis", attr_int(b->context, axis)}));
}

static Value *scatter(Builder *b, ScatterReduction reduction, Value *x, Value *indices, Value *updates)
{
    static const char *const names[] = {
        [SCATTER_ADD] = "add", [SCATTER_MUL] = "mul", [SCATTER_MAX] = "max", [SCATTER_MIN] = "min"};
    const Attr *name = reduction == SCATTER_REPLACE ? NULL : attr_string(b->context, names[reduction]);
    return nn_op(b, NN_SCATTER_ND, VALUES(x, nn_to_index(b, indices), updates), ATTRS({"reduction", name}));
}

static Value *scatter_by_node(Builder *b, const Node *node, ScatterReduction reduction, Values operands)
{
    if (string_equal(op_string(node->op, "bad_indices_policy"), "IGNORE"))
        return node_refuse(node, "it ignores indices that are out of range");
    /* TensorFlow reads a vector as one index for each update. */
    Value *indices = operands.items[1];
    if (value_rank(indices) == 1)
        indices = nn_expand_dims(b, indices, INTS(1));
    return scatter(b, reduction, operands.items[0], indices, operands.items[2]);
}

Value *lower_scatter_nd(Builder *b, const Node *node)
{
    Value *updates = node->inputs[1];
    bool is_bool = updates->type->element == ELEMENT_BOOL;
    Value *addends = is_bool ? nn_cast(b, updates, ELEMENT_I32) : updates;
    Value *zeros = nn_fill(b, addends->type->element, node->inputs[2], 0);
    Value *sums = scatter_by_node(b, node, SCATTER_ADD, VALUES(zeros, node->inputs[0], addends));
    return sums ? nn_cast(b, sums, updates->type->element) : NULL;
}

Value *lower_tensor_scatter(Builder *b, const Node *node)
{
    bool subtracts = node->variant == SCATTER_SUBTRACT;
    Value *updates = subtracts ? nn_unary(b, NN_NEG, node->inputs[2]) : node->inputs[2];
    return scatter_by_node(b, node, subtracts ? SCATTER_ADD : node->variant,
                           VALUES(node->inputs[0], node->inputs[1], updates));
}

Value *lower_sparse_to_dense(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "matrix of indices", 0, 2))
        return NULL;
    Value *indices = node->inputs[0];
    if (value_rank(indices) < 2)
        indices = nn_expand_dims(b, nn_to_vector(b, indices), INTS(1));
    Value *values = nn_broadcast(b, node->inputs[2], nn_size(b, indices, 0));
    return scatter(b, SCATTER_REPLACE, nn_broadcast(b, node->inputs[3], node->inputs[1]), indices, values);
}

Value *lower_invert_permutation(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "permutation", 1, 1))
        return NULL;
    Value *x = node->inputs[0];
    Value *places = nn_cast(b, nn_count_up(b, x, 0), x->type->element);
    return scatter(b, SCATTER_REPLACE, x, nn_expand_dims(b, x, INTS(1)), places);
}

static Value *neutral_of(Builder *b, ScatterReduction reduction, const Value *like)
{
    if (reduction == SCATTER_MAX)
        return nn_lowest_like(b, like);
    return reduction == SCATTER_MIN ? nn_highest_like(b, like)
                                    : nn_scalar_like(b, like, reduction == SCATTER_MUL);
}

/* The ids are i32 and below `count`. */
static Value *reduce_segments(Builder *b, ScatterReduction reduction, Value *data, Value *ids, Value *count)
{
    if (failed(b->context))
        return data;
    Value *sizes = nn_concat(b, VALUES(count, nn_sizes(b, data, value_rank(ids), value_rank(data))), 0);
    Value *start = nn_broadcast(b, neutral_of(b, reduction, data), sizes);
    return scatter(b, reduction, start, nn_expand_dims(b, ids, INTS(-1)), data);
}

/* Negative ids are dropped: their data go to a first segment, which is cut off. */
static Value *reduce_some_segments(Builder *b, ScatterReduction reduction, Value *data, Value *ids,
                                   Value *count)
{
    Value *shifted = nn_binary_number(b, NN_MAX, nn_add_number(b, ids, 1), 0);
    Value *segments = reduce_segments(b, reduction, data, shifted, nn_add_number(b, count, 1));
    return nn_slice(b, segments, 0, 1, INT64_MAX, 1);
}

Value *lower_unsorted_segment(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "data", value_rank(node->inputs[1]), MAX_RANK))
        return NULL;
    Value *ids = nn_cast(b, node->inputs[1], ELEMENT_I32);
    return reduce_some_segments(b, node->variant, node->inputs[0], ids, nn_to_size(b, node->inputs[2]));
}

/* The ids are input `ids_input`, and the input after it, if any, is the number of segments. */
static Value *reduce_sorted_segments(Builder *b, const Node *node, Value *data, int ids_input)
{
    if (!node_needs_rank(node, 0, "data", 1, MAX_RANK) ||
        !node_needs_rank(node, ids_input, "list of ids", 1, 1))
        return NULL;
    Value *ids = nn_cast(b, node->inputs[ids_input], ELEMENT_I32), *count;
    if (node->input_count > ids_input + 1) {
        count = nn_to_size(b, node->inputs[ids_input + 1]);
    } else {
        Value *last = nn_reduce(b, NN_REDUCE_MAX, ids, INTS(0), true);
        count = nn_add_number(b, nn_binary_number(b, NN_MAX, last, -1), 1);
    }
    bool averages = node->variant == SEGMENT_MEAN || node->variant == SEGMENT_SQRT_N;
    Value *segments = reduce_segments(b, averages ? SCATTER_ADD : node->variant, data, ids, count);
    if (node->variant == SCATTER_ADD || node->variant == SCATTER_MUL)
        return segments;

    Value *members =
        reduce_segments(b, SCATTER_ADD, nn_fill(b, ELEMENT_I32, nn_shape(b, ids), 1), ids, count);
    members = nn_along_axis(b, members, value_rank(node->inputs[0]), 0);
    if (!averages)
        return nn_zero_unless(b, nn_binary_number(b, NN_GREATER, members, 0), segments);
    Value *divisor = nn_cast(b, nn_binary_number(b, NN_MAX, members, 1), data->type->element);
    return nn_div(b, segments, node->variant == SEGMENT_MEAN ? divisor : nn_unary(b, NN_SQRT, divisor));
}

Value *lower_segment(Builder *b, const Node *node)
{
    return reduce_sorted_segments(b, node, node->inputs[0], 1);
}

Value *lower_sparse_segment(Builder *b, const Node *node)
{
    return reduce_sorted_segments(b, node, nn_gather(b, node->inputs[0], node->inputs[1], 0), 2);
}

/* Each row of a matrix has its own bins, but for the older op. Empty weights stand for ones. */
Value *lower_bincount(Builder *b, const Node *node)
{
    Value *values = nn_cast(b, node->inputs[0], ELEMENT_I32), *weights = node->inputs[2];
    bool by_row = node->variant != LEGACY && value_rank(values) == 2;
    bool is_binary = op_bool(node->op, "binary_output");
    Value *size = nn_to_size(b, node->inputs[1]);
    Value *bins = values, *bin_count = size, *sizes = size;
    if (by_row) {
        Value *rows = nn_size(b, values, 0);
        Value *row_starts = nn_mul(b, nn_expand_dims(b, nn_iota(b, rows, ELEMENT_I32), INTS(1)), size);
        bins = nn_add(b, values, row_starts);
        bin_count = nn_mul(b, rows, size);
        sizes = nn_concat(b, VALUES(rows, size), 0);
    }
    Value *fits = nn_binary(b, NN_LESS, values, size);
    bins = nn_to_vector(b, nn_select(b, fits, bins, nn_scalar_like(b, bins, -1)));
    weights = is_binary || type_count(weights->type) == 0
                  ? nn_fill(b, weights->type->element, nn_shape(b, bins), 1)
                  : nn_to_vector(b, weights);
    Value *counts =
        nn_reshape_to(b, reduce_some_segments(b, SCATTER_ADD, weights, bins, bin_count), VALUES(sizes));
    return is_binary ? nn_binary_number(b, NN_MIN, counts, 1) : counts;
}
