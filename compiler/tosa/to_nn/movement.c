/* Constants, reductions, and the ops that move elements. */
#include "compiler/tosa/to_nn/lowerings.h"

Value *tosa_const(Builder *b, const Node *node)
{
    const Constant *constant = op_constant(node->op, "values");
    return constant ? nn_constant(b, constant) : node_refuse(node, "it has no dense 'values'");
}

/* The text between two marks; `rest` goes on after the second. */
static Text between(Text *rest, char open, char close)
{
    Text piece = {0};
    return text_split(rest, open, &piece) && text_split(rest, close, &piece) ? text_trim(piece)
                                                                             : text_of("?");
}

/* Reads dense<[1, 2]> : tensor<2xindex>, where one number may stand for all. */
static bool read_shape(const Attr *values, int64_t numbers[2 * MAX_RANK], int64_t *count)
{
    if (!values || values->kind != ATTR_OPAQUE)
        return false;
    Text rest = values->text, list = between(&rest, '<', '>'), item;
    if (!text_to_integer(between(&rest, '<', 'x'), count) || *count < 0 || *count > 2 * MAX_RANK)
        return false;
    bool is_list = text_starts_with(list, "[");
    Text items = is_list ? between(&list, '[', ']') : list;
    for (int64_t i = 0; i < *count; i++)
        if ((is_list && !text_split(&items, ',', &item)) ||
            !text_to_integer(is_list ? text_trim(item) : items, &numbers[i]))
            return false;
    return !is_list || *count == 0 || !text_split(&items, ',', &item);
}

Value *tosa_const_shape(Builder *b, const Node *node)
{
    int64_t numbers[2 * MAX_RANK], count;
    if (!read_shape(op_attr(node->op, "values"), numbers, &count))
        return node_refuse(node, "its 'values' are not like dense<[1, 2]> : tensor<2xindex>");
    return nn_indices(b, ELEMENT_I64, (Ints){numbers, (int)count});
}

Value *tosa_identity(Builder *b, const Node *node)
{
    (void)b;
    return node->inputs[0];
}

static int64_t axis_of(const Node *node)
{
    return op_int(node->op, "axis");
}

Value *tosa_reduce(Builder *b, const Node *node)
{
    return nn_reduce(b, (NnOp)node->variant, node->inputs[0], INTS(axis_of(node)), true);
}

Value *tosa_argmax(Builder *b, const Node *node)
{
    return nn_op(b, NN_ARG_MAX, VALUES(node->inputs[0]),
                 ATTRS({"axis", attr_int(b->context, axis_of(node))},
                       {"type", attr_element(b->context, tosa_result_element(node))}));
}

Value *tosa_concat(Builder *b, const Node *node)
{
    return nn_concat(b, node_inputs(node, 0, node->input_count), axis_of(node));
}

Value *tosa_reverse(Builder *b, const Node *node)
{
    return nn_op(b, NN_REVERSE, VALUES(node->inputs[0]),
                 ATTRS({"axes", attr_ints(b->context, INTS(axis_of(node)))}));
}

Value *tosa_transpose(Builder *b, const Node *node)
{
    return nn_op(b, NN_TRANSPOSE, VALUES(node->inputs[0]),
                 ATTRS({"permutation", attr_ints(b->context, op_ints(node->op, "perms"))}));
}

Value *tosa_pad(Builder *b, const Node *node)
{
    Value *pads = nn_reshape(b, node->inputs[1], INTS(value_rank(node->inputs[0]), 2));
    return nn_op(b, NN_PAD, VALUES(node->inputs[0], pads, nn_to_scalar(b, node->inputs[2])), NO_ATTRS);
}

Value *tosa_slice(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *starts = node->inputs[1];
    Shape axes = {0};
    for (int axis = 0; axis < value_rank(x); axis++)
        shape_append(&axes, axis);
    return nn_op(b, NN_SLICE, VALUES(x, starts, nn_add(b, starts, node->inputs[2])),
                 ATTRS({"axes", attr_ints(b->context, ints_of_shape(&axes))}));
}

Value *tosa_gather(Builder *b, const Node *node)
{
    const Attr *one = attr_int(b->context, 1);
    return nn_op(b, NN_GATHER, node_inputs(node, 0, 2), ATTRS({"axis", one}, {"batch_dims", one}));
}

Value *tosa_scatter(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 1, "indices", 2, 2))
        return NULL;
    Value *rows = nn_expand_dims(b, node->inputs[1], INTS(2));
    Value *batches = nn_along_axis(b, nn_count_up(b, rows, 0), 3, 0);
    batches = nn_broadcast(b, batches, nn_shape(b, rows));
    Value *coordinates = nn_concat(b, VALUES(batches, nn_cast(b, rows, ELEMENT_I32)), 2);
    return nn_op(b, NN_SCATTER_ND, VALUES(node->inputs[0], coordinates, node->inputs[2]), NO_ATTRS);
}
