/* An op without a row, as a custom call. Each subgraph becomes a function, which takes its own inputs and
 * then the values that the node's subgraphs capture. The call takes those after the node's inputs. */
#include "compiler/nn/custom_call.h"

#include "compiler/ir/outline.h"
#include "compiler/onnx/to_nn/node.h"

typedef VECTOR(Value *) ValueList;

/* As they stand in the subgraphs, constants included. */
static ValueList find_captures(const Node *node)
{
    ValueList captures = {0};
    Map seen = {0};
    FOR_EACH_NESTED_OP(user, node->op) {
        for (int i = 0; i < user->operand_count; i++) {
            Value *value = user->operands[i];
            if (value_is_within(value, node->op) || map_get_pointer(&seen, value))
                continue;
            *map_slot_pointer(node->context->arena, &seen, value) = value;
            PUSH(node->context->arena, captures, value);
        }
    }
    return captures;
}

static const Attr *outline_subgraph(const Node *node, int region, ValueList captures)
{
    Context *context = node->context;
    Op *module = op_module(node->op);
    Op *function = function_create(context, module, symbol_unique_name(context, module, "subgraph"), false);
    Builder b = builder_at_end(context, op_body(function), node->op->source);
    Values declared = block_arguments(node->op->regions[region]), yielded = NO_VALUES;
    bool is_sound = true;
    for (int i = 0; i < declared.count && is_sound; i++) {
        const Type *type = declared.items[i]->type;
        block_add_argument(context, b.block, type);
        if (type->element == ELEMENT_OPAQUE || type->shape.rank == UNRANKED)
            is_sound = refuse(context, node->op, "input %d of its subgraph needs a type and a shape", i);
    }
    Node inner = *node;
    inner.values = NEW(context->arena, Map);
    for (size_t i = 0; i < captures.count; i++) {
        const Value *outer = onnx_captured(node, captures.items[i]);
        Value *own = value_constant(outer) ? nn_constant(&b, value_constant(outer))
                                           : block_add_argument(context, b.block, outer->type);
        *map_slot_pointer(context->arena, inner.values, captures.items[i]) = own;
    }
    is_sound = is_sound &&
               onnx_lower_region(&b, &inner, region, (Values){b.block->arguments, declared.count}, &yielded);
    for (int i = 0; i < yielded.count && is_sound; i++)
        is_sound = onnx_needs_tensor(node, yielded.items[i]);
    build_return(&b, is_sound ? yielded : NO_VALUES);
    return is_sound ? attr_symbol(context, symbol_name(function)) : NULL;
}

Value *onnx_custom_call(Builder *b, const Node *node)
{
    Context *context = b->context;
    const Op *op = node->op;
    ValueList inputs = {0}, captures = find_captures(node);
    int given = node->input_count;
    while (given > 0 && !node->inputs[given - 1])
        given--;
    VECTOR(int64_t) omitted = {0};
    for (int i = 0; i < given; i++) {
        if (node->inputs[i])
            PUSH(context->arena, inputs, node->inputs[i]);
        else
            PUSH(context->arena, omitted, i);
    }
    Attrs attributes = attrs_with(context, op->attributes, ONNX_OPSET_ATTR, NULL);
    if (omitted.count)
        attributes = attrs_with(context, attributes, "smelt_omitted_inputs",
                                attr_ints(context, (Ints){omitted.items, (int)omitted.count}));
    for (size_t i = 0; i < captures.count; i++)
        if (!value_constant(onnx_captured(node, captures.items[i])))
            PUSH(context->arena, inputs, onnx_captured(node, captures.items[i]));
    for (size_t i = 0; i < inputs.count; i++)
        if (!onnx_needs_tensor(node, inputs.items[i]))
            return NULL;

    const Attr **computations = NEW_ARRAY(context->arena, const Attr *, op->region_count);
    for (int i = 0; i < op->region_count; i++)
        if (!(computations[i] = outline_subgraph(node, i, captures)))
            return NULL;
    return lower_to_custom_call(b, node,
                                &(ForeignOp){.target = op->info->name + strlen("onnx."),
                                             .inputs = {inputs.items, (int)inputs.count},
                                             .attributes = attributes,
                                             .computations = computations,
                                             .computation_count = op->region_count,
                                             .advice = "describe the output in the graph's value_info"});
}
