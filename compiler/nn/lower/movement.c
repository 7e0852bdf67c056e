/* Ops that join, split, pad and rearrange tensors. */
#include "compiler/nn/lower/lower.h"

Value *lower_pack(Builder *b, const Node *node)
{
    int axis = nn_axis(b, op_int(node->op, "axis"), value_rank(node->inputs[0]) + 1);
    return nn_op(b, NN_STACK, node_inputs(node, 0, node->input_count),
                 ATTRS({"axis", attr_int(b->context, axis)}));
}

static Value *split(Builder *b, const Node *node, Value *x, int axis, const Attr *sizes)
{
    int count = node->op->result_count;
    Attrs attributes = ATTRS({"axis", attr_int(b->context, axis)}, {"sizes", sizes});
    Op *parts = nn_op_with_results(b, NN_SPLIT, VALUES(x), attributes, count);
    if (failed(b->context))
        return NULL;
    memcpy(node->results, parts->results, (size_t)count * sizeof *node->results);
    return node->results[0];
}

Value *lower_unpack(Builder *b, const Node *node)
{
    int axis = nn_axis(b, op_int(node->op, "axis"), value_rank(node->inputs[0]));
    if (!split(b, node, node->inputs[0], axis, NULL))
        return NULL;
    for (int i = 0; i < node->op->result_count; i++)
        node->results[i] = nn_squeeze(b, node->results[i], INTS(axis));
    return node->results[0];
}

Value *lower_split(Builder *b, const Node *node)
{
    int axis;
    if (!node_known_axis(b, node, 0, value_rank(node->inputs[1]), &axis))
        return NULL;
    return split(b, node, node->inputs[1], axis, NULL);
}

static Value *split_at_run_time(Builder *b, const Node *node, int axis)
{
    Value *x = node->inputs[0], *sizes = nn_cast(b, node->inputs[1], ELEMENT_I32);
    /* The sum counts the size that is left open as -1. */
    Value *sum = nn_reduce(b, NN_REDUCE_SUM, sizes, INTS(0), true);
    Value *rest = nn_add_number(b, nn_sub(b, nn_size(b, x, axis), sum), -1);
    sizes = nn_select(b, nn_binary_number(b, NN_LESS, sizes, 0), rest, sizes);
    Value *start = nn_indices(b, ELEMENT_I32, INTS(0));
    for (int i = 0; i < node->op->result_count; i++) {
        Value *end = nn_add(b, start, nn_slice(b, sizes, 0, i, i + 1, 1));
        node->results[i] =
            nn_op(b, NN_SLICE, VALUES(x, start, end), ATTRS({"axes", attr_ints(b->context, INTS(axis))}));
        start = end;
    }
    return node->results[0];
}

Value *lower_split_v(Builder *b, const Node *node)
{
    int axis;
    if (!node_needs_list(node, 1, "list of sizes", node->op->result_count) ||
        !node_known_axis(b, node, 2, value_rank(node->inputs[0]), &axis))
        return NULL;
    Ints sizes;
    if (!nn_known_ints(b->context, node->inputs[1], &sizes))
        return split_at_run_time(b, node, axis);
    return split(b, node, node->inputs[0], axis, attr_ints(b->context, sizes));
}

static Value *pad(Builder *b, const Node *node, const Attr *mode)
{
    Value *x = node->inputs[0];
    Value *fill = node->input_count > 2 ? nn_to_scalar(b, node->inputs[2]) : nn_scalar_like(b, x, 0);
    return nn_op(b, NN_PAD, VALUES(x, node->inputs[1], fill), ATTRS({"mode", mode}));
}

Value *lower_pad(Builder *b, const Node *node)
{
    return pad(b, node, NULL);
}

Value *lower_mirror_pad(Builder *b, const Node *node)
{
    const char *mode = op_string(node->op, "mode");
    bool reflects = string_equal(mode, "REFLECT");
    if (!reflects && !string_equal(mode, "SYMMETRIC"))
        return node_refuse(node, "its mode is '%s'", mode);
    return pad(b, node, attr_string(b->context, reflects ? "reflect" : "symmetric"));
}

static Value *reverse(Builder *b, Value *x, const Shape *axes)
{
    if (axes->rank == 0)
        return x;
    return nn_op(b, NN_REVERSE, VALUES(x), ATTRS({"axes", attr_ints(b->context, ints_of_shape(axes))}));
}

Value *lower_reverse(Builder *b, const Node *node)
{
    Shape axes;
    if (!node_known_axes(b, node, 1, value_rank(node->inputs[0]), &axes))
        return NULL;
    return reverse(b, node->inputs[0], &axes);
}

Value *lower_reverse_flagged(Builder *b, const Node *node)
{
    Entries flags = nn_known_entries(b->context, node->inputs[1]);
    Shape axes = {0};
    for (int axis = 0; axis < value_rank(node->inputs[0]); axis++) {
        if (axis >= flags.count || !flags.items[axis].is_known)
            return node_refuse(node, "it needs a constant flag for each axis");
        if (flags.items[axis].number)
            shape_append(&axes, axis);
    }
    return reverse(b, node->inputs[0], &axes);
}

Value *lower_reverse_sequence(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    int batch = nn_axis(b, op_int(node->op, "batch_dim"), value_rank(x));
    int time = nn_axis(b, op_int(node->op, "seq_dim"), value_rank(x));
    if (!node_needs_rank(node, 1, "list of lengths", 1, 1))
        return NULL;
    if (batch == time)
        return node_refuse(node, "its batch and sequence axes are the same");
    Value *steps = nn_count_up(b, x, time);
    Value *lengths = nn_expand_dims(b, nn_cast(b, node->inputs[1], ELEMENT_I32), INTS(1));
    Value *mirrored = nn_sub(b, nn_add_number(b, lengths, -1), steps);
    Value *indices = nn_select(b, nn_binary(b, NN_LESS, steps, lengths), mirrored, steps);
    Attrs attributes =
        ATTRS({"axis", attr_int(b->context, time + (time < batch))}, {"batch_dims", attr_int(b->context, 1)});
    Value *reversed = nn_op(b, NN_GATHER, VALUES(nn_move_axis(b, x, batch, 0), indices), attributes);
    return nn_move_axis(b, reversed, 0, batch);
}

/* Between space and batch. The older ops have a square block as an attribute. */
Value *lower_batch_blocks(Builder *b, const Node *node)
{
    int64_t size = op_int(node->op, "block_size");
    Ints block = INTS(size, size);
    if (node->input_count == 3 && !node_known_ints(node, 1, "block shape", &block))
        return NULL;
    return nn_op(b, node->variant, VALUES(node->inputs[0], node->inputs[node->input_count - 1]),
                 ATTRS({"block", attr_ints(b->context, block)}));
}
