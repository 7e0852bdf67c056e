#include "compiler/nn/node.h"

Value *node_refuse(const Node *node, const char *format, ...)
{
    Buffer reason = {.arena = node->context->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&reason, format, arguments);
    va_end(arguments);
    refuse(node->context, node->op, "%s", buffer_string(&reason));
    return NULL;
}

int64_t node_int(const Node *node, const char *name, int64_t otherwise)
{
    return op_attr(node->op, name) ? op_int(node->op, name) : otherwise;
}

double node_float(const Node *node, const char *name, double otherwise)
{
    const Attr *attr = op_attr(node->op, name);
    if (attr && attr->kind == ATTR_INT)
        return (double)attr->integer;
    return attr ? op_float(node->op, name) : otherwise;
}

bool node_bool(const Node *node, const char *name, bool otherwise)
{
    return op_attr(node->op, name) ? op_bool(node->op, name) : otherwise;
}

const char *node_string(const Node *node, const char *name, const char *otherwise)
{
    return op_attr(node->op, name) ? op_string(node->op, name) : otherwise;
}

Element node_element(const Node *node, const char *name, Element otherwise)
{
    const Attr *attr = op_attr(node->op, name);
    return attr && attr->kind == ATTR_ELEMENT ? attr->element : otherwise;
}

bool node_needs_rank(const Node *node, int input, const char *what, int least, int most)
{
    const Type *type = node->inputs[input]->type;
    if (type->shape.rank >= least && type->shape.rank <= most)
        return true;
    bool is_low = type->shape.rank < least;
    const char *bound = least == most ? "" : is_low ? "at least " : "at most ";
    return refuse(node->context, node->op, "its %s must have rank %s%d, but is %s", what, bound,
                  is_low ? least : most, type->text);
}

bool node_needs_list(const Node *node, int input, const char *what, int length)
{
    const Type *type = node->inputs[input]->type;
    if (type_is_integer(type) && type->shape.rank == 1 && type->shape.dims[0] == length)
        return true;
    return refuse(node->context, node->op, "its %s must be a list of %d integers, but is %s", what, length,
                  type->text);
}

bool node_known_ints(const Node *node, int input, const char *what, Ints *ints)
{
    if (nn_known_ints(node->context, node->inputs[input], ints))
        return true;
    return refuse(node->context, node->op, "its %s must be an integer constant", what);
}

bool node_known_int(const Node *node, int input, const char *what, int64_t *number)
{
    Ints ints;
    if (!node_known_ints(node, input, what, &ints))
        return false;
    if (ints.count != 1)
        return refuse(node->context, node->op, "its %s must be one number, not %d", what, ints.count);
    *number = ints.items[0];
    return true;
}

bool node_known_axis(Builder *b, const Node *node, int input, int rank, int *axis)
{
    int64_t number = 0;
    if (!node_known_int(node, input, "axis", &number))
        return false;
    *axis = nn_axis(b, number, rank);
    return !failed(b->context);
}

bool node_known_axes(Builder *b, const Node *node, int input, int rank, Shape *axes)
{
    Ints given;
    if (!node_known_ints(node, input, "list of axes", &given))
        return false;
    bool is_listed[MAX_RANK] = {0};
    for (int i = 0; i < given.count; i++)
        is_listed[nn_axis(b, given.items[i], rank)] = true;
    *axes = SCALAR_SHAPE;
    for (int axis = 0; axis < rank; axis++)
        if (is_listed[axis])
            shape_append(axes, axis);
    return !failed(b->context);
}
