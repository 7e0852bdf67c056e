/* An op without a row, as a custom call. */
#include "compiler/nn/custom_call.h"

#include "compiler/tf/to_nn/node.h"

typedef struct {
    Context *context;
    VECTOR(const Attr *) functions;
} Computations;

/* The attribute with each function's place among the computations for its name. */
static const Attr *number_functions(Computations *computations, const Attr *attr)
{
    Context *context = computations->context;
    if (attr->kind == ATTR_SYMBOL) {
        PUSH(context->arena, computations->functions, attr);
        return attr_int(context, (int64_t)computations->functions.count - 1);
    }
    if (attr->kind != ATTR_ARRAY)
        return attr;
    const Attr **items = NEW_ARRAY(context->arena, const Attr *, attr->array.count);
    for (int i = 0; i < attr->array.count; i++)
        items[i] = number_functions(computations, attr->array.items[i]);
    return attr_array(context, items, attr->array.count);
}

Value *tf_custom_call(Builder *b, const Node *node)
{
    Context *context = b->context;
    const Op *op = node->op;
    Computations computations = {.context = context};
    NamedAttr *attributes = NEW_ARRAY(context->arena, NamedAttr, op->attributes.count);
    for (int i = 0; i < op->attributes.count; i++)
        attributes[i] = (NamedAttr){op->attributes.items[i].name,
                                    number_functions(&computations, op->attributes.items[i].value)};
    return lower_to_custom_call(
        b, node,
        &(ForeignOp){.target = op->info->name + strlen("tf."),
                     .inputs = node_inputs(node, 0, node->input_count),
                     .attributes = {attributes, op->attributes.count},
                     .computations = computations.functions.items,
                     .computation_count = (int)computations.functions.count,
                     .advice = "give the op a shape function, or its node `_output_shapes`"});
}
