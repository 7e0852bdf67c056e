/* Variables that are not frozen become globals. A handle is the argument that is bound to one. */
#include "compiler/tf/resources.h"
#include "compiler/tf/tf.h"
#include "compiler/tf/to_nn/node.h"

/* NULL where the first value's type holds for ever. */
static const Attr *wider_type(Context *context, const Op *global, const Type *first)
{
    const Attr *stated = op_attr(global, "type");
    if (!stated || stated->kind != ATTR_TYPE || stated->type == first)
        return NULL;
    if (stated->type->shape.rank != UNRANKED)
        return stated;
    Shape shape = first->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = DYNAMIC;
    return attr_type(context, type_with_shape(context, first, shape));
}

void tf_convert_globals(Context *context, Op *module)
{
    FOR_EACH_OP(op, op_body(module)) {
        const Constant *first =
            string_equal(op->info->name, TF_GLOBAL_TENSOR) ? op_constant(op, "value") : NULL;
        if (!first)
            continue;
        Builder b = builder_before(context, op);
        build_inferred(&b, &nn_ops[NN_GLOBAL], NO_VALUES,
                       ATTRS({"sym_name", op_attr(op, "sym_name")}, {"value", op_attr(op, "value")},
                             {"type", wider_type(context, op, first->type)}),
                       0);
        op_erase(context, op);
    }
}

void tf_unbind_handles(Context *context, Op *function)
{
    for (int i = op_body(function)->argument_count; i-- > 0;)
        if (function_port_attr(function, INPUTS, i, TF_BOUND_INPUT_ATTR) &&
            !op_body(function)->arguments[i]->uses)
            function_remove_argument(context, function, i);
}

/* The attribute that names the op's variable, or NULL after refusing. */
static const Attr *find_variable(const Node *node, const Op **global)
{
    const Value *handle = node->inputs[0];
    const Attr *name = handle->producer ? NULL
                                        : function_port_attr(handle->block->parent, INPUTS, handle->index,
                                                             TF_BOUND_INPUT_ATTR);
    *global = name && name->kind == ATTR_SYMBOL ? symbol_find(op_module(node->op), name->text.data) : NULL;
    if (nn_is(*global, NN_GLOBAL))
        return name;
    node_refuse(node, "its variable is not a tensor of numbers that is saved with the model");
    return NULL;
}

Value *lower_read_variable(Builder *b, const Node *node)
{
    const Op *global;
    const Attr *name = find_variable(node, &global);
    if (!name)
        return NULL;
    const Attr *stated = op_attr(global, "type");
    const Type *type = stated ? stated->type : op_constant(global, "value")->type;
    return build_typed(b, &nn_ops[NN_LOAD], NO_VALUES, ATTRS({"global", name}), &type, 1)->results[0];
}

Value *lower_assign_variable(Builder *b, const Node *node)
{
    const Op *global;
    const Attr *name = find_variable(node, &global);
    if (!name)
        return NULL;
    build_typed(b, &nn_ops[NN_STORE], VALUES(node->inputs[1]), ATTRS({"global", name}), NULL, 0);
    return node->inputs[1];
}
