#include "compiler/tf/to_nn/node.h"

#include <float.h>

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

bool node_channels_first(const Node *node, bool *channels_first)
{
    static const char *const formats[][2] = {
        {"NHWC", "NCHW"}, {"NDHWC", "NCDHW"}, {"CHANNELS_LAST", "CHANNELS_FIRST"}};
    const char *format = node_string(node, "data_format", "NHWC");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *channels_first = string_equal(format, formats[i][1]);
        if (*channels_first || string_equal(format, formats[i][0]))
            return true;
    }
    return refuse(node->context, node->op, "its data format is '%s'", format);
}

Value *tf_scalar(Builder *b, Value *x)
{
    return nn_reshape(b, x, (Ints){0});
}

Value *tf_vector(Builder *b, Value *x)
{
    return value_rank(x) == 1 ? x : nn_reshape(b, x, INTS(type_count(x->type)));
}

Value *tf_index(Builder *b, Value *x)
{
    return x->type->element == ELEMENT_I64 || !type_is_integer(x->type) ? x : nn_cast(b, x, ELEMENT_I32);
}

Value *tf_size(Builder *b, Value *x)
{
    return nn_cast(b, nn_reshape(b, x, INTS(1)), ELEMENT_I32);
}

Value *tf_count_up(Builder *b, Value *x, int64_t axis)
{
    return nn_iota(b, nn_size(b, x, axis), ELEMENT_I32);
}

Value *tf_filled(Builder *b, Element element, Value *sizes, double number)
{
    return nn_broadcast(b, nn_scalar(b, element, number), sizes);
}

Value *tf_zero_unless(Builder *b, Value *condition, Value *x)
{
    return nn_select(b, condition, x, nn_scalar_like(b, x, 0));
}

static Value *extreme_like(Builder *b, const Value *x, bool highest)
{
    static const double greatest_float[] = {
        [ELEMENT_F16] = 65504, [ELEMENT_BF16] = 0x1.fep127, [ELEMENT_F32] = FLT_MAX, [ELEMENT_F64] = DBL_MAX};
    Element element = x->type->element;
    if (type_is_float(x->type))
        return nn_scalar(b, element, highest ? greatest_float[element] : -greatest_float[element]);
    int64_t bits = highest ? (int64_t)element_info[element].highest : element_info[element].lowest;
    return nn_constant(b,
                       constant_integers(b->context, type_tensor(b->context, element, SCALAR_SHAPE), &bits));
}

Value *tf_lowest_like(Builder *b, const Value *x)
{
    return extreme_like(b, x, false);
}

Value *tf_highest_like(Builder *b, const Value *x)
{
    return extreme_like(b, x, true);
}

Value *tf_channels_last(Builder *b, Value *x, bool channels_first)
{
    return channels_first ? nn_move_axis(b, x, 1, -1) : x;
}

Value *tf_channels_back(Builder *b, Value *x, bool channels_first)
{
    return channels_first ? nn_move_axis(b, x, -1, 1) : x;
}

Entry tf_entry(Context *context, Value *vector, int index)
{
    Entries entries = nn_known_entries(context, vector);
    return index < entries.count ? entries.items[index] : (Entry){0};
}

void mixed_add_number(MixedList *list, int64_t number)
{
    shape_append(&list->numbers, number);
}

void mixed_add_value(Builder *b, MixedList *list, Value *value)
{
    if (list->numbers.rank < MAX_RANK)
        list->computed[list->numbers.rank] = nn_cast(b, value, list->element);
    mixed_add_number(list, 0);
}

void mixed_add_entry(Builder *b, MixedList *list, Value *vector, int index)
{
    Entry entry = tf_entry(b->context, vector, index);
    if (entry.is_known)
        mixed_add_number(list, entry.number);
    else
        mixed_add_value(b, list, nn_slice(b, vector, 0, index, index + 1, 1));
}

Value *mixed_vector(Builder *b, const MixedList *list)
{
    Ints numbers = ints_of_shape(&list->numbers);
    if (numbers.count == 0)
        return nn_indices(b, list->element, numbers);
    Value *parts[MAX_RANK];
    int count = 0;
    for (int first = 0, end = 1; first < numbers.count; first = end++) {
        while (!list->computed[first] && end < numbers.count && !list->computed[end])
            end++;
        parts[count++] = list->computed[first]
                             ? list->computed[first]
                             : nn_indices(b, list->element, (Ints){numbers.items + first, end - first});
    }
    return nn_concat(b, (Values){parts, count}, 0);
}
