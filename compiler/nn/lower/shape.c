/* Ops that tell or change a shape, and those that make a tensor of one. */
#include "compiler/nn/lower/lower.h"

Value *lower_const(Builder *b, const Node *node)
{
    const Constant *constant = op_constant(node->op, "value");
    if (!constant || constant->type->element == ELEMENT_OPAQUE)
        return node_refuse(node, "its value is no tensor of numbers");
    return nn_constant(b, constant);
}

Value *lower_rank(Builder *b, const Node *node)
{
    return nn_scalar(b, ELEMENT_I32, value_rank(node->inputs[0]));
}

Value *lower_reshape(Builder *b, const Node *node)
{
    return nn_op(b, NN_RESHAPE, VALUES(node->inputs[0], nn_to_vector(b, node->inputs[1])), NO_ATTRS);
}

Value *lower_expand_dims(Builder *b, const Node *node)
{
    int axis;
    if (!node_known_axis(b, node, 1, value_rank(node->inputs[0]) + 1, &axis))
        return NULL;
    return nn_expand_dims(b, node->inputs[0], INTS(axis));
}

Value *lower_squeeze(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    const Shape *shape = &x->type->shape;
    Ints given = op_ints(node->op, "squeeze_dims");
    if (given.count == 0 && !type_is_static(x->type))
        return node_refuse(node,
                           "it lists no axes, so its result's rank depends on the unknown sizes of %s; "
                           "give them with --input-shape",
                           x->type->text);
    bool goes[MAX_RANK] = {0};
    for (int i = 0; i < given.count; i++)
        goes[nn_axis(b, given.items[i], shape->rank)] = true;
    Shape axes = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (given.count ? goes[axis] : shape->dims[axis] == 1)
            shape_append(&axes, axis);
    return nn_squeeze(b, x, ints_of_shape(&axes));
}

Value *lower_transpose(Builder *b, const Node *node)
{
    int rank = value_rank(node->inputs[0]);
    Ints given;
    if (!node_needs_list(node, 1, "permutation", rank) || !node_known_ints(node, 1, "permutation", &given))
        return NULL;
    Shape permutation = {0};
    for (int i = 0; i < rank; i++)
        shape_append(&permutation, nn_axis(b, given.items[i], rank));
    return nn_transpose(b, node->inputs[0], ints_of_shape(&permutation));
}

static Value *lengthen_shape(Builder *b, Value *sizes, int64_t rank)
{
    return nn_pad(b, sizes, INTS(rank - type_dim(sizes->type, 0), 0), 1);
}

Value *lower_broadcast_args(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "first shape", 1, 1) || !node_needs_rank(node, 1, "second shape", 1, 1))
        return NULL;
    int64_t left_rank = type_count(node->inputs[0]->type), right_rank = type_count(node->inputs[1]->type);
    if (left_rank == DYNAMIC || right_rank == DYNAMIC)
        return node_refuse(node, "the length of a shape is unknown");
    if (left_rank == 0 || right_rank == 0)
        return node->inputs[left_rank == 0];
    int64_t rank = left_rank > right_rank ? left_rank : right_rank;
    Value *left = lengthen_shape(b, node->inputs[0], rank);
    Value *right = lengthen_shape(b, node->inputs[1], rank);
    return nn_select(b, nn_binary_number(b, NN_EQUAL, left, 1), right, left);
}

Value *lower_fill(Builder *b, const Node *node)
{
    Value *sizes = nn_to_vector(b, node->inputs[0]);
    return nn_broadcast(b, nn_to_scalar(b, node->inputs[1]), sizes);
}

/* The variant is the number to fill with. */
Value *lower_fill_like(Builder *b, const Node *node)
{
    return nn_fill(b, node->inputs[0]->type->element, nn_shape(b, node->inputs[0]), node->variant);
}

Value *lower_range(Builder *b, const Node *node)
{
    Value *start = nn_to_scalar(b, node->inputs[0]);
    Value *limit = nn_to_scalar(b, node->inputs[1]);
    return nn_op(b, NN_RANGE, VALUES(start, limit, nn_to_scalar(b, node->inputs[2])), NO_ATTRS);
}
