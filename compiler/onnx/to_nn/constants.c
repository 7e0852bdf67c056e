/* Constants, and ops that make a tensor from sizes or change only its type. */
#include "compiler/onnx/to_nn/node.h"

static Value *from_tensor(Builder *b, const Node *node, const Attr *value)
{
    if (value->kind == ATTR_CONSTANT)
        return nn_constant(b, value->constant);
    return node_refuse(node, "it holds %s", value->kind == ATTR_TYPE ? value->type->text : "no tensor");
}

Value *onnx_constant(Builder *b, const Node *node)
{
    const Op *op = node->op;
    const Attr *tensor = op_attr(op, "value") ? op_attr(op, "value") : op_attr(op, "sparse_value");
    if (tensor) {
        Value *x = from_tensor(b, node, tensor);
        int64_t bits = op_int(op, ONNX_BITS_ATTR);
        return x && (bits == 2 || bits == 4) ? onnx_narrow(b, x, (int)bits) : x;
    }
    if (op_attr(op, "value_float"))
        return nn_scalar(b, ELEMENT_F32, node_float(node, "value_float", 0));
    if (op_attr(op, "value_ints"))
        return nn_indices(b, ELEMENT_I64, op_ints(op, "value_ints"));
    if (op_attr(op, "value_int")) {
        int64_t number = op_int(op, "value_int");
        return nn_constant(
            b, constant_integers(b->context, type_tensor(b->context, ELEMENT_I64, SCALAR_SHAPE), &number));
    }
    if (!op_attr(op, "value_floats"))
        return node_refuse(node, "it holds no numbers");
    return onnx_float_list(b, node, "value_floats");
}

Value *onnx_constant_of_shape(Builder *b, const Node *node)
{
    const Attr *given = op_attr(node->op, "value");
    if (op_attr(node->op, ONNX_BITS_ATTR))
        return node_refuse(node, "it works on integers narrower than a byte");
    Value *fill = given ? from_tensor(b, node, given) : nn_scalar(b, ELEMENT_F32, 0);
    if (!fill)
        return NULL;
    fill = nn_to_scalar(b, fill);
    return nn_broadcast(b, fill, onnx_list(b, node, "shape", 0));
}

Value *onnx_no_value(Builder *b, const Node *node)
{
    (void)node;
    return onnx_stand_in(b, ONNX_NO_VALUE, NO_VALUES, NO_ATTRS, type_other(b->context, "none"));
}

/* An optional is its content, or else absent. */
Value *onnx_identity(Builder *b, const Node *node)
{
    return node->inputs[0] ? node->inputs[0] : onnx_no_value(b, node);
}

static bool is_unsettled_optional(const Node *node)
{
    return node->inputs[0] && string_equal(node->inputs[0]->type->text, "!onnx.optional");
}

Value *onnx_optional_has_element(Builder *b, const Node *node)
{
    if (is_unsettled_optional(node))
        return node_refuse(node, "its optional is an input of the model");
    return nn_scalar(b, ELEMENT_BOOL, node->inputs[0] != NULL);
}

Value *onnx_dropout(Builder *b, const Node *node)
{
    double is_training = 0, ratio = 0.5;
    bool is_known = !node->inputs[2] || nn_known_uniform(b->context, node->inputs[2], &is_training);
    bool drops = !node->inputs[1] || !nn_known_uniform(b->context, node->inputs[1], &ratio) || ratio != 0;
    if ((!is_known || is_training != 0) && drops)
        return node_refuse(node, "it may be in training mode; export the model for inference");
    Value *x = node->inputs[0];
    if (node_uses_result(node, 1))
        node->results[1] =
            nn_fill(b, onnx_opset(node) < 10 ? x->type->element : ELEMENT_BOOL, nn_shape(b, x), 1);
    return x;
}

Value *onnx_cast(Builder *b, const Node *node)
{
    Value *x = onnx_widen(node->inputs[0], NULL);
    /* Before opset 6 the type is given by name. */
    Element element = ELEMENT_OPAQUE;
    for (int code = 1; onnx_data_type(code).bits == 0; code++)
        if (string_equal(onnx_data_type(code).name, op_string(node->op, "to")))
            element = onnx_data_type(code).element;
    return onnx_needs_tensor(node, x) && onnx_element(node, "to", element, &element) ? nn_cast(b, x, element)
                                                                                     : NULL;
}

Value *onnx_cast_like(Builder *b, const Node *node)
{
    return nn_cast(b, node->inputs[0], node->inputs[1]->type->element);
}

Value *onnx_bit_cast(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Element element;
    if (!onnx_element(node, "to", ELEMENT_OPAQUE, &element))
        return NULL;
    if (element_info[element].size != element_info[x->type->element].size)
        return node_refuse(node, "its two types differ in width");
    if (element == ELEMENT_BOOL || x->type->element == ELEMENT_BOOL)
        return nn_cast(b, x, element);
    return nn_op(b, NN_BITCAST, VALUES(x), ATTRS({"type", attr_element(b->context, element)}));
}

static Value *sizes_of(Builder *b, Value *x)
{
    return nn_op(b, NN_SHAPE, VALUES(x), ATTRS({"type", attr_element(b->context, ELEMENT_I64)}));
}

Value *onnx_shape(Builder *b, const Node *node)
{
    return nn_slice(b, sizes_of(b, node->inputs[0]), 0, op_int(node->op, "start"),
                    node_int(node, "end", INT64_MAX), 1);
}

Value *onnx_size(Builder *b, const Node *node)
{
    return nn_reduce(b, NN_REDUCE_PROD, sizes_of(b, node->inputs[0]), INTS(0), false);
}

Value *onnx_range(Builder *b, const Node *node)
{
    Value *start = nn_to_scalar(b, node->inputs[0]);
    Value *limit = nn_to_scalar(b, node->inputs[1]);
    return nn_op(b, NN_RANGE, VALUES(start, limit, nn_to_scalar(b, node->inputs[2])), NO_ATTRS);
}
