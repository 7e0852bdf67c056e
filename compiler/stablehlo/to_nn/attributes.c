/* Reads and checks attributes. */
#include <stdlib.h>

#include "compiler/ir/literal.h"
#include "compiler/stablehlo/to_nn/node.h"

static bool is_small(int64_t number)
{
    return number >= -INT32_MAX && number <= INT32_MAX;
}

bool hlo_read_list(const Node *node, const char *name, int length, int64_t otherwise, Shape *list)
{
    const Attr *attr = op_attr(node->op, name);
    Ints given = op_ints(node->op, name);
    *list = SCALAR_SHAPE;
    if (attr && (attr->kind != ATTR_INTS || (given.count && given.count != length)))
        return refuse(node->context, node->op, "its `%s` must be a list of %d numbers", name, length);
    for (int i = 0; i < length; i++) {
        if (!is_small(ints_at(given, i, 0)))
            return refuse(node->context, node->op, "its `%s` is beyond 32 bits", name);
        shape_append(list, ints_at(given, i, otherwise));
    }
    return true;
}

bool hlo_read_counts(const Node *node, const char *name, int length, Shape *list)
{
    if (!hlo_read_list(node, name, length, 1, list))
        return false;
    for (int i = 0; i < length; i++)
        if (list->dims[i] < 1)
            return refuse(node->context, node->op, "its `%s` must be 1 or more", name);
    return true;
}

bool hlo_read_padding(const Node *node, int length, Shape *before, Shape *after)
{
    const Constant *pads = op_constant(node->op, "padding");
    *before = *after = (Shape){.rank = length};
    if (!op_attr(node->op, "padding"))
        return true;
    if (!pads || !shape_equal(&pads->type->shape, &SHAPE(length, 2)))
        return refuse(node->context, node->op, "its `padding` must be %d pairs", length);
    OpenConstant open = constant_open(node->context, pads);
    bool fits = true;
    for (int i = 0; i < 2 * length; i++)
        fits &= is_small((i % 2 ? after : before)->dims[i / 2] = tensor_get_integer(&open.tensor, i));
    constant_close(node->context, &open);
    return fits || refuse(node->context, node->op, "its `padding` is beyond 32 bits");
}

bool hlo_check_axes(const Node *node, const char *name, Ints axes, int rank)
{
    for (int i = 0; i < axes.count; i++)
        if (axes.items[i] < 0 || axes.items[i] >= rank || ints_contain((Ints){axes.items, i}, axes.items[i]))
            return refuse(node->context, node->op, "its `%s` must name axes below %d, each once", name, rank);
    return true;
}

bool hlo_read_axis(const Node *node, const char *name, int rank, int *axis)
{
    *axis = (int)op_int(node->op, name);
    return hlo_check_axes(node, name, INTS(op_int(node->op, name)), rank);
}

/* What follows "field =", or NULL. */
static const char *find_field(const char *text, const char *field)
{
    for (const char *at = strstr(text, field); at; at = strstr(at + 1, field)) {
        const char *after = at + strlen(field);
        after += strspn(after, " \t\r\n");
        if (at > text && !is_identifier_part(at[-1]) && *after == '=')
            return after + 1 + strspn(after + 1, " \t\r\n");
    }
    return NULL;
}

bool hlo_read_field(const Node *node, const char *attribute, const char *field, int rank, Shape *axes)
{
    const Attr *attr = op_attr(node->op, attribute);
    *axes = SCALAR_SHAPE;
    if (!attr || attr->kind != ATTR_OPAQUE)
        return refuse(node->context, node->op, "it lacks its `%s`", attribute);
    const char *next = find_field(attr->text.data, field);
    bool is_list = next && *next == '[';
    while (next && axes->rank < MAX_RANK) {
        char *end;
        int64_t number = strtoll(next + is_list, &end, 10);
        if (end == next + is_list)
            break;
        shape_append(axes, number);
        end += strspn(end, " \t\r\n");
        next = is_list && *end == ',' ? end : NULL;
    }
    return hlo_check_axes(node, field, ints_of_shape(axes), rank);
}

bool hlo_enum_is(const Op *op, const char *name, const char *value)
{
    const Attr *attr = op_attr(op, name);
    if (!attr || (attr->kind != ATTR_OPAQUE && attr->kind != ATTR_STRING))
        return false;
    const char *space = strrchr(attr->text.data, ' '), *word = space ? space + 1 : attr->text.data;
    return text_is((Text){word, strcspn(word, ">")}, value);
}

int list_find(const Shape *list, int64_t number)
{
    for (int i = 0; i < ints_of_shape(list).count; i++)
        if (list->dims[i] == number)
            return i;
    return -1;
}

void list_extend(Shape *list, const Shape *more)
{
    for (int i = 0; i < ints_of_shape(more).count; i++)
        shape_append(list, more->dims[i]);
}

Shape other_axes(const Shape *list, int rank)
{
    Shape others = {0};
    for (int axis = 0; axis < rank; axis++)
        if (list_find(list, axis) < 0)
            shape_append(&others, axis);
    return others;
}
