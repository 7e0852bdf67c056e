#include "compiler/onnx/to_nn/node.h"

int64_t onnx_opset(const Node *node)
{
    return node_int(node, ONNX_OPSET_ATTR, INT64_MAX);
}

int onnx_axis(Builder *b, const Node *node, int64_t otherwise, int rank)
{
    return nn_axis(b, node_int(node, "axis", otherwise), rank);
}

int onnx_choice(const Node *node, const char *name, const char *choices)
{
    const char *given = node_string(node, name, "");
    Text rest = text_of(choices), choice;
    for (int index = 0; text_split(&rest, '|', &choice); index++)
        if (!given[0] || text_is(choice, given))
            return index;
    node_refuse(node, "its %s is '%s', which is none of %s", name, given, choices);
    return -1;
}

bool onnx_element(const Node *node, const char *name, Element otherwise, Element *element)
{
    OnnxDataType type = onnx_data_type(op_int(node->op, name));
    *element = op_int(node->op, name) ? type.element : otherwise;
    return (*element != ELEMENT_OPAQUE && !type.bits) ||
           refuse(node->context, node->op, "it works on %s", type.name);
}

int onnx_float_count(const Node *node, const char *name)
{
    const Attr *list = op_attr(node->op, name);
    return list && list->kind == ATTR_ARRAY ? list->array.count : 0;
}

double onnx_float_at(const Node *node, const char *name, int index, double otherwise)
{
    const Attr *item =
        index < onnx_float_count(node, name) ? op_attr(node->op, name)->array.items[index] : NULL;
    return item && item->kind == ATTR_FLOAT ? item->real : otherwise;
}

Value *onnx_float_list(Builder *b, const Node *node, const char *name)
{
    int count = onnx_float_count(node, name);
    double *numbers = NEW_ARRAY(b->context->arena, double, count);
    for (int i = 0; i < count; i++)
        numbers[i] = onnx_float_at(node, name, i, 0);
    return nn_constant(
        b, constant_floats(b->context, type_tensor(b->context, ELEMENT_F32, SHAPE(count)), numbers));
}

bool onnx_listed(const Node *node, const char *name, int input, Ints *ints)
{
    *ints = op_ints(node->op, name);
    return !node->inputs[input] ||
           node_known_ints(node, input, string_format(node->context->arena, "list '%s'", name), ints);
}

Value *onnx_list(Builder *b, const Node *node, const char *name, int input)
{
    Value *list = node->inputs[input];
    if (!list)
        return op_attr(node->op, name) ? nn_indices(b, ELEMENT_I64, op_ints(node->op, name)) : NULL;
    if (type_is_static(list->type) && type_count(list->type) <= 2 * (int64_t)MAX_RANK)
        return nn_to_vector(b, list);
    op_error(b->context, node->op,
             "needs '%s' to be a short list of known length, not %s; --input-shape may settle it", name,
             list->type->text);
    return nn_indices(b, ELEMENT_I64, (Ints){0});
}

bool onnx_axes(Builder *b, const Node *node, Ints given, int rank, Shape *axes)
{
    *axes = SCALAR_SHAPE;
    for (int i = 0; i < given.count && !failed(b->context); i++) {
        int axis = nn_axis(b, given.items[i], rank);
        if (!failed(b->context) && ints_contain(ints_of_shape(axes), axis))
            return refuse(b->context, node->op, "it lists an axis twice");
        shape_append(axes, axis);
    }
    return !failed(b->context);
}

Shape onnx_axis_range(int first, int end)
{
    Shape axes = SCALAR_SHAPE;
    for (int axis = first; axis < end; axis++)
        shape_append(&axes, axis);
    return axes;
}

Value *onnx_stand_in(Builder *b, const char *name, Values operands, Attrs attributes, const Type *type)
{
    return build_typed(b, op_info_find(b->context, name), operands, attributes, &type, 1)->results[0];
}

const Op *onnx_stands_in(const Value *value, const char *name)
{
    return value && value->producer && string_equal(value->producer->info->name, name) ? value->producer
                                                                                       : NULL;
}

Value *onnx_narrow(Builder *b, Value *x, int bits)
{
    if (!bits)
        return x;
    const char *name = string_format(b->context->arena, "%sINT%d",
                                     element_info[x->type->element].is_signed ? "" : "U", bits);
    const Type *type =
        onnx_tensor_type(b->context, (OnnxDataType){name, x->type->element, bits}, x->type->shape);
    return onnx_stand_in(b, ONNX_NARROW, VALUES(x), ATTRS({ONNX_BITS_ATTR, attr_int(b->context, bits)}),
                         type);
}

Value *onnx_widen(Value *x, int *bits)
{
    const Op *narrow = onnx_stands_in(x, ONNX_NARROW);
    if (bits)
        *bits = narrow ? (int)op_int(narrow, ONNX_BITS_ATTR) : 0;
    return narrow ? narrow->operands[0] : x;
}

bool onnx_needs_tensor(const Node *node, const Value *value)
{
    if (!value)
        return refuse(node->context, node->op, "an input that it needs is absent");
    const Type *type = value->type;
    if (!type->is_tensor || type->element == ELEMENT_OPAQUE || type->quantization)
        return refuse(node->context, node->op, "it works on %s", type->opaque ? type->opaque : type->text);
    return type->shape.rank != UNRANKED ||
           refuse(node->context, node->op, "the rank of '%s' is unknown; give it with --input-shape",
                  value_source(value));
}
