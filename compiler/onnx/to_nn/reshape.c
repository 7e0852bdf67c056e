/* Ops that give the same elements another shape, order or number of copies. */
#include "compiler/onnx/to_nn/node.h"

static Value *entry_value(Builder *b, Value *list, int index)
{
    return nn_slice(b, list, 0, index, index + 1, 1);
}

static void add_size(Builder *b, MixedList *list, Value *x, int axis)
{
    if (type_dim(x->type, axis) == DYNAMIC)
        mixed_add_value(b, list, nn_size(b, x, axis));
    else
        mixed_add_number(list, type_dim(x->type, axis));
}

/* Adds the list's entry, or x's size on that axis where the entry turns out to be `marker`. */
static void add_entry_or_size(Builder *b, MixedList *sizes, Value *list, int index, double marker, Value *x,
                              int axis)
{
    Value *given = entry_value(b, list, index);
    Value *own = nn_cast(b, nn_size(b, x, axis), given->type->element);
    mixed_add_value(b, sizes, nn_select(b, nn_binary_number(b, NN_EQUAL, given, marker), own, given));
}

/* A size of 0 copies the input's. One that is computed from other sizes is 0 only when a tensor is empty,
 * and is then taken at its word, so that sizes can be followed through the graph. */
Value *onnx_reshape(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *list = onnx_list(b, node, "shape", 1);
    if (!list)
        return node_refuse(node, "it has no shape");
    int count = (int)type_count(list->type);
    if (op_int(node->op, "allowzero") || count > MAX_RANK || failed(b->context))
        return nn_binary(b, NN_RESHAPE, x, list);
    bool is_from_sizes = onnx_comes_from_sizes(b->context, list), copies = false;
    MixedList sizes = {.element = ELEMENT_I64};
    for (int i = 0; i < count; i++) {
        Entry entry = nn_entry(b->context, list, i);
        bool may_copy =
            i < value_rank(x) && (entry.is_known ? entry.number == 0 : !entry.tensor && !is_from_sizes);
        copies |= may_copy;
        if (!may_copy)
            mixed_add_entry(b, &sizes, list, i);
        else if (entry.is_known)
            add_size(b, &sizes, x, i);
        else
            add_entry_or_size(b, &sizes, list, i, 0, x, i);
    }
    return nn_binary(b, NN_RESHAPE, x, copies ? mixed_vector(b, &sizes) : list);
}

Value *onnx_to_matrix(Builder *b, Value *x, int axis)
{
    const Shape *shape = &x->type->shape;
    int64_t rows = shape_product(shape, 0, axis), columns = shape_product(shape, axis, shape->rank);
    if (rows > 0 || columns > 0)
        return nn_reshape(b, x, INTS(rows, columns));
    Value *row_count = nn_size_product(b, x, 0, axis);
    return nn_reshape_to(b, x, VALUES(row_count, nn_size_product(b, x, axis, shape->rank)));
}

Value *onnx_flatten(Builder *b, const Node *node)
{
    int rank = value_rank(node->inputs[0]);
    return onnx_to_matrix(b, node->inputs[0],
                          node_int(node, "axis", 1) == rank ? rank : onnx_axis(b, node, 1, rank));
}

Value *onnx_squeeze(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Ints axes;
    if (!onnx_listed(node, "axes", 1, &axes))
        return NULL;
    if (axes.count)
        return nn_squeeze(b, x, axes);
    Shape ones = SCALAR_SHAPE;
    for (int axis = 0; axis < value_rank(x); axis++) {
        if (type_dim(x->type, axis) == DYNAMIC)
            return node_refuse(
                node, "it has no axes, so its rank depends on unknown sizes; give them with --input-shape");
        if (type_dim(x->type, axis) == 1)
            shape_append(&ones, axis);
    }
    return nn_squeeze(b, x, ints_of_shape(&ones));
}

Value *onnx_unsqueeze(Builder *b, const Node *node)
{
    Ints given;
    Shape axes;
    if (!onnx_listed(node, "axes", 1, &given) ||
        !onnx_axes(b, node, given, value_rank(node->inputs[0]) + given.count, &axes))
        return NULL;
    return nn_expand_dims(b, node->inputs[0], ints_of_shape(&axes));
}

Value *onnx_transpose(Builder *b, const Node *node)
{
    Shape backwards = SCALAR_SHAPE;
    for (int axis = value_rank(node->inputs[0]) - 1; axis >= 0; axis--)
        shape_append(&backwards, axis);
    Ints given = op_ints(node->op, "perm");
    return nn_transpose(b, node->inputs[0], given.count ? given : ints_of_shape(&backwards));
}

/* The input and the list broadcast with each other: a 1 in the list keeps the input's size. */
Value *onnx_expand(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *list = onnx_list(b, node, "shape", 1);
    int count = (int)type_count(list->type), rank = count > value_rank(x) ? count : value_rank(x);
    if (count > MAX_RANK || failed(b->context))
        return nn_broadcast(b, x, list);
    MixedList sizes = {.element = ELEMENT_I64};
    for (int place = 0; place < rank; place++) {
        int axis = place - rank + value_rank(x), index = place - rank + count;
        Entry own = axis < 0 ? (Entry){.is_known = true, .number = 1} : nn_known_size(b->context, x, axis);
        Entry asked = index < 0 ? (Entry){.is_known = true, .number = 1} : nn_entry(b->context, list, index);
        if (asked.is_known && (asked.number != 1 || axis < 0))
            mixed_add_number(&sizes, asked.number);
        else if (asked.is_known || entry_same(own, asked) || (own.is_known && own.number != 1))
            add_size(b, &sizes, x, axis);
        else if (own.is_known)
            mixed_add_entry(b, &sizes, list, index);
        else
            add_entry_or_size(b, &sizes, list, index, 1, x, axis);
    }
    return nn_broadcast(b, x, mixed_vector(b, &sizes));
}

/* Before opset 6 it has one count and its axis, which may be floats. */
Value *onnx_tile(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    if (!node->inputs[2])
        return nn_binary(b, NN_TILE, x, node->inputs[1]);
    double given = 0;
    if (!nn_known_uniform(b->context, node->inputs[2], &given) || !(given >= -MAX_RANK && given < MAX_RANK))
        return node_refuse(node, "its axis must be a constant");
    MixedList repeats = {.element = ELEMENT_I32};
    for (int axis = 0, along = nn_axis(b, (int64_t)given, value_rank(x)); axis < value_rank(x); axis++) {
        if (axis == along)
            mixed_add_value(b, &repeats, nn_to_size(b, node->inputs[1]));
        else
            mixed_add_number(&repeats, 1);
    }
    return nn_binary(b, NN_TILE, x, mixed_vector(b, &repeats));
}

/* The channels [C, block cells] of mode CRD, in the order [block cells, C] that nn.depth_to_space reads. */
static Value *cells_first(Builder *b, Value *image, int64_t cells)
{
    Value *leading = nn_sizes(b, image, 0, 3);
    Value *depth = nn_binary_number(b, NN_DIV, nn_size(b, image, 3), (double)cells);
    Value *split = nn_reshape_to(b, image, VALUES(leading, depth, nn_indices(b, ELEMENT_I32, INTS(cells))));
    Value *swapped = nn_move_axis(b, split, 3, 4);
    return nn_reshape_to(b, swapped, VALUES(nn_shape(b, image)));
}

Value *onnx_move_blocks(Builder *b, const Node *node)
{
    int64_t size = op_int(node->op, "blocksize");
    int is_crd = onnx_choice(node, "mode", "DCR|CRD");
    if (is_crd < 0 || !node_needs_rank(node, 0, "input", 4, 4))
        return NULL;
    if (size < 1 || size > INT16_MAX)
        return node_refuse(node, "its blocksize is %lld", (long long)size);
    Value *image = nn_move_axis(b, node->inputs[0], 1, -1);
    if (is_crd && node->variant == NN_DEPTH_TO_SPACE)
        image = cells_first(b, image, size * size);
    return nn_move_axis(
        b, nn_op(b, node->variant, VALUES(image), ATTRS({"block_size", attr_int(b->context, size)})), -1, 1);
}
