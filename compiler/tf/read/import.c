#include "compiler/tf/read/import.h"

#include "compiler/tf/read/custom.h"
#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/values.h"
#include "compiler/tf/tf.h"

const char *import_symbol(Importer *importer, const char *stem)
{
    Arena *arena = importer->context->arena;
    const char *name = stem;
    for (size_t number = importer->symbols.count; !name[0] || map_get(&importer->symbols, text_of(name));
         number++)
        name = string_format(arena, "%s_%zu", stem, number);
    *map_slot(arena, &importer->symbols, text_of(name)) = importer;
    return name;
}

const char *import_function_symbol(Importer *importer, Function *function)
{
    if (!function->symbol) {
        function->symbol = import_symbol(importer, function->name);
        PUSH(importer->context->arena, importer->wanted, function);
    }
    return function->symbol;
}

const Op *import_global(Importer *importer, const char *name, const Type *type, const Constant *value)
{
    Context *context = importer->context;
    Block *body = op_body(importer->module);
    Op *global = op_create(context, op_info_find(context, TF_GLOBAL_TENSOR), name, NO_VALUES,
                           ATTRS({"is_mutable", attr_unit(context)},
                                 {"sym_name", attr_string(context, import_symbol(importer, name))},
                                 {"type", attr_type(context, type)},
                                 {"value", value ? attr_constant(context, value) : NULL}),
                           NULL, 0, 0);
    op_insert(context, global, body, importer->last_global ? importer->last_global->next : body->first);
    return importer->last_global = global;
}

Value *import_handle(Importer *importer, const Op *global)
{
    Context *context = importer->context;
    void **slot = map_slot_pointer(context->arena, &importer->bound, global);
    if (!*slot) {
        Value *handle = block_add_argument(context, op_body(importer->entry),
                                           tf_type(context, DT_RESOURCE, SCALAR_SHAPE));
        function_set_port_attr(context, importer->entry, INPUTS, handle->index, TF_BOUND_INPUT_ATTR,
                               attr_symbol(context, symbol_name(global)));
        *slot = handle;
    }
    return *slot;
}

Value *import_const(Builder *b, const Node *node)
{
    const Type *type;
    Protobuf tensor = protobuf_message(node_attr(node, "value"), VALUE_TENSOR);
    const Attr *value = tf_read_tensor(b->context, tensor, b->source, &type);
    return value ? build_typed(b, node->type->info, NO_VALUES, ATTRS({"value", value}), &type, 1)->results[0]
                 : build_poison(b);
}

/* Where a function's signature states a type, that replaces our guess. */
static void state_type(Context *context, Value *value, const Type *type)
{
    if (value->producer && value->type->shape.rank == UNRANKED && value->type != type)
        value_set_type(context, value, type);
}

static const Type *argument_type(Context *context, Protobuf argument)
{
    return tf_type(context, protobuf_integer(argument, ARGUMENT_TYPE), UNRANKED_SHAPE);
}

Values import_call(Importer *importer, Builder *b, Function *callee, Values operands)
{
    Context *context = importer->context;
    if (!function_plan(importer->graph->library, callee))
        return NO_VALUES;
    if ((size_t)operands.count != callee->arguments.count) {
        report_error(context->diagnostics, b->source, "the function '%s' takes %zu tensors, but is given %d",
                     callee->name, callee->arguments.count, operands.count);
        return NO_VALUES;
    }
    for (int i = 0; i < operands.count; i++)
        state_type(context, operands.items[i], argument_type(context, callee->arguments.items[i]->message));
    VECTOR(const Type *) types = {0};
    FOR_EACH_REPEATED(field, protobuf_message(callee->message, FUNCTION_SIGNATURE), OP_DEF_OUTPUT)
        PUSH(context->arena, types, argument_type(context, field.content));
    const Attr *symbol = attr_symbol(context, import_function_symbol(importer, callee));
    return op_results(build_typed(b, op_info_find(context, "tf.StatefulPartitionedCall"), operands,
                                  ATTRS({"f", symbol}), types.items, (int)types.count));
}

static bool is_reference(Edge edge)
{
    return edge.output != CONTROL_EDGE && edge.node->state.is_reference && !edge_feed(edge);
}

static Value *edge_handle(Edge edge)
{
    return edge.node->state.values.items[0];
}

static Value *edge_value(Builder *b, Edge edge)
{
    Context *context = b->context;
    const Feed *feed = edge_feed(edge);
    if (feed)
        return feed->value;
    if (is_reference(edge))
        return tf_build(b, "tf.ReadVariableOp", VALUES(edge_handle(edge)), NO_ATTRS,
                        node_result_types(context, edge.node, NO_VALUES, 1)[0]);
    if (edge.output < edge.node->state.values.count)
        return edge.node->state.values.items[edge.output];
    report_error(context->diagnostics, b->source, "the graph is corrupt: the node '%.*s' has no output %d",
                 TEXT_ARGUMENTS(edge.node->name), edge.output);
    return build_poison(b);
}

static Values one_value(Context *context, Value *value)
{
    return (Values){arena_copy(context->arena, &value, sizeof value), 1};
}

/* The data inputs among the first `count`. With `keep_handle`, the first is not read. */
static Values node_operands(Builder *b, const Node *node, int count, bool keep_handle)
{
    Value **operands = NEW_ARRAY(b->context->arena, Value *, count);
    int taken = 0;
    for (int i = 0; i < count; i++)
        if (node->inputs[i].output != CONTROL_EDGE)
            operands[taken++] =
                i == 0 && keep_handle ? edge_handle(node->inputs[i]) : edge_value(b, node->inputs[i]);
    return (Values){operands, taken};
}

static Values import_plain(Importer *importer, Builder *b, const Node *node)
{
    Values operands = node_operands(b, node, node->input_count, false);
    int count = node->state.used_outputs > node->output_count ? node->state.used_outputs : node->output_count;
    const Type **types = node_result_types(b->context, node, operands, count);
    if (node->type->is_custom)
        custom_result_types(b->context, node, types, count);
    Attrs attributes = import_attributes(importer, node, b->source);
    return op_results(build_typed(b, node->type->info, operands, attributes, types, count));
}

static Values import_identity(Builder *b, const Node *node)
{
    Values operands = node_operands(b, node, node->input_count ? 1 : 0, false);
    const Type *type = node_result_types(b->context, node, operands, 1)[0];
    return one_value(b->context, tf_build(b, "tf.Identity", operands, NO_ATTRS, type));
}

/* An assignment gives the reference again. */
static Values import_ref_op(Importer *importer, Builder *b, Node *node)
{
    Context *context = importer->context;
    const TfOp *row = node->type->row;
    Values operands = node_operands(b, node, node->input_count, true);
    node->state.is_reference = tf_op_has_effects(row);
    const Type *type = node->state.is_reference ? NULL : node_result_types(context, node, operands, 1)[0];
    Attrs attributes = import_attributes(importer, node, b->source);
    Value *result =
        tf_build(b, string_format(context->arena, "tf.%s", row->resource_form), operands, attributes, type);
    return one_value(context, result ? result : operands.items[0]);
}

static Values import_variable(Importer *importer, Builder *b, Node *node)
{
    if (!importer->entry) {
        report_error(
            b->context->diagnostics, b->source,
            "the variable '%s' is made inside a function; create it outside and save the model again",
            b->source);
        return NO_VALUES;
    }
    const Op *global = importer->find_variable(importer, node);
    node->state.is_reference = node_role(node) == TF_REF_VARIABLE;
    return global ? one_value(b->context, import_handle(importer, global)) : NO_VALUES;
}

static Values import_call_node(Importer *importer, Builder *b, const Node *node)
{
    Text name = protobuf_string(protobuf_message(node_attr(node, "f"), VALUE_FUNCTION), CALLEE_NAME);
    Function *callee = node->type->callee ? node->type->callee : library_find(importer->graph->library, name);
    return callee ? import_call(importer, b, callee, node_operands(b, node, node->input_count, false))
                  : NO_VALUES;
}

/* The next three leave control flow in the form that tf-functionalize-control-flow describes. */
static Values import_switch(Importer *importer, Builder *b, Node *node)
{
    if (!node->state.sides)
        return import_plain(importer, b, node);
    node->state.is_reference = is_reference(node->inputs[0]);
    Values operands = node_operands(b, node, 2, node->state.is_reference);
    Value *x = operands.items[0];
    if (node->state.is_decided || tf_is_handle(x))
        return (Values){arena_copy(b->context->arena, (Value *[]){x, x}, 2 * sizeof x), 2};
    Attrs attributes = ATTRS({"depth", attr_int(b->context, node->state.sides->depth)});
    return op_results(
        build_typed(b, node->type->info, operands, attributes, (const Type *[]){x->type, x->type}, 2));
}

static Values import_merge(Importer *importer, Builder *b, const Node *node)
{
    const NodeState *state = &node->state;
    if (!state->merged_count || state->used_outputs > 1) {
        report_error(b->context->diagnostics, b->source,
                     "this Merge is not part of a conditional or loop as TensorFlow 1 builds them, and is "
                     "not supported");
        return NO_VALUES;
    }
    Value *operands[COUNT_OF(state->merged)] = {0};
    for (int i = 0; i < state->merged_count; i++)
        operands[i] = edge_value(b, state->merged[i]);
    if (state->merged_count == 1 && !state->partner)
        return one_value(b->context, operands[0]);
    const Attr *depth = state->partner ? NULL : attr_int(b->context, guard_depth(state->guard) + 1);
    const Type *type = node_result_types(importer->context, node, NO_VALUES, 1)[0];
    return one_value(b->context, tf_build(b, "tf.Merge", (Values){operands, state->merged_count},
                                          ATTRS({"depth", depth}), type));
}

static void import_back_edge(Builder *b, const Node *node)
{
    Values next = node_operands(b, node, node->input_count, false);
    const Node *merge = node->state.partner;
    if (next.count == 1 && merge && merge->state.values.count == 1)
        tf_build(b, "tf.NextIteration", VALUES(next.items[0], merge->state.values.items[0]), NO_ATTRS, NULL);
}

static Values import_node(Importer *importer, Builder *b, Node *node)
{
    bool takes_reference = node->input_count > 0 && is_reference(node->inputs[0]);
    switch (node_role(node)) {
    case TF_CONST:
        return one_value(b->context, import_const(b, node));
    case TF_PLACEHOLDER:
        report_error(b->context->diagnostics, b->source, "the outputs depend on the placeholder '%s', %s",
                     b->source, importer->unfed_advice);
        return NO_VALUES;
    case TF_DEFAULTED:
    case TF_PRINTING_COPY:
        return import_identity(b, node);
    case TF_VARIABLE:
    case TF_REF_VARIABLE:
        return import_variable(importer, b, node);
    case TF_REF_OP:
        return takes_reference ? import_ref_op(importer, b, node) : import_plain(importer, b, node);
    case TF_SWITCH:
        return import_switch(importer, b, node);
    case TF_MERGE:
        return import_merge(importer, b, node);
    case TF_LOOP_BACK:
        return NO_VALUES;
    case TF_CALL:
        return import_call_node(importer, b, node);
    case TF_IDENTITY:
        /* A variable's "read" node shares its buffer, so each user sees the assignments before that user. */
        node->state.is_reference = takes_reference && text_ends_with(node->name, "/read");
        return node->state.is_reference ? node->inputs[0].node->state.values
                                        : import_plain(importer, b, node);
    default:
        return import_plain(importer, b, node);
    }
}

static bool import_nodes(Importer *importer, Builder *b, Plan plan)
{
    for (size_t i = 0; i < plan.nodes.count && !failed(importer->context); i++) {
        Node *node = plan.nodes.items[i];
        b->source = node_name(importer->graph, node);
        node->state.values = import_node(importer, b, node);
    }
    for (size_t i = 0; i < plan.nodes.count && !failed(importer->context); i++) {
        if (node_role(plan.nodes.items[i]) != TF_LOOP_BACK)
            continue;
        b->source = node_name(importer->graph, plan.nodes.items[i]);
        import_back_edge(b, plan.nodes.items[i]);
    }
    return keep_going(importer->context);
}

Plan import_plan(Importer *importer, Ports inputs, Ports outputs)
{
    graph_reset(importer->graph);
    for (size_t i = 0; i < inputs.count; i++)
        if (!edge_feed(inputs.items[i].edge))
            node_feed(importer->graph, inputs.items[i].edge);
    Edges roots = {0};
    for (size_t i = 0; i < outputs.count; i++)
        PUSH(importer->context->arena, roots, outputs.items[i].edge);
    return graph_plan(importer->graph, roots);
}

static void name_ports(Context *context, Op *function, Side side, Ports ports)
{
    for (size_t i = 0; i < ports.count; i++)
        function_set_port_attr(context, function, side, (int)i, INTERFACE_NAME_ATTR,
                               attr_string(context, ports.items[i].name));
}

Builder import_begin_entry(Importer *importer, const char *symbol, Ports inputs)
{
    Context *context = importer->context;
    importer->entry = function_create(context, importer->module, symbol, true);
    importer->bound = (Map){0};
    for (size_t i = 0; i < inputs.count; i++)
        block_add_argument(context, op_body(importer->entry), inputs.items[i].type);
    name_ports(context, importer->entry, INPUTS, inputs);
    return builder_at_end(context, op_body(importer->entry), symbol);
}

void import_end_entry(Builder *b, Ports outputs, Values results)
{
    for (size_t i = 0; i < outputs.count; i++)
        if (outputs.items[i].type)
            state_type(b->context, results.items[i], outputs.items[i].type);
    b->source = "";
    build_return(b, results);
    name_ports(b->context, b->block->parent, OUTPUTS, outputs);
}

void import_entry(Importer *importer, const char *symbol, Ports inputs, Ports outputs, Plan plan)
{
    Builder b = import_begin_entry(importer, symbol, inputs);
    for (size_t i = 0; i < inputs.count; i++) {
        Feed *feed = edge_feed(inputs.items[i].edge);
        if (!feed)
            feed = node_feed(importer->graph, inputs.items[i].edge);
        if (!feed->value)
            feed->value = b.block->arguments[i];
    }
    if (!import_nodes(importer, &b, plan))
        return;
    Value **results = NEW_ARRAY(b.context->arena, Value *, outputs.count);
    for (size_t i = 0; i < outputs.count; i++) {
        b.source = node_name(importer->graph, outputs.items[i].edge.node);
        results[i] = edge_value(&b, outputs.items[i].edge);
    }
    import_end_entry(&b, outputs, (Values){results, (int)outputs.count});
}

static void import_function(Importer *importer, Function *function)
{
    Context *context = importer->context;
    Block *body = op_body(function_create(context, importer->module, function->symbol, false));
    Builder b = builder_at_end(context, body, "");
    for (size_t i = 0; i < function->arguments.count; i++) {
        Node *argument = function->arguments.items[i];
        const Type *type = argument_type(context, argument->message);
        if (function->is_computation)
            type = type_with_shape(context, type, custom_argument_shape(function, i));
        argument->state.feeds->value = block_add_argument(context, body, type);
    }
    if (!import_nodes(importer, &b, function->plan))
        return;
    Value **results = NEW_ARRAY(context->arena, Value *, function->results.count);
    int count = 0;
    FOR_EACH_REPEATED(field, protobuf_message(function->message, FUNCTION_SIGNATURE), OP_DEF_OUTPUT) {
        results[count] = edge_value(&b, function->results.items[count]);
        state_type(context, results[count++], argument_type(context, field.content));
    }
    b.source = "";
    build_return(&b, (Values){results, count});
}

Op *import_finish(Importer *importer)
{
    importer->entry = NULL;
    for (size_t i = 0; i < importer->wanted.count; i++)
        if (function_plan(importer->graph->library, importer->wanted.items[i]))
            import_function(importer, importer->wanted.items[i]);
    return failed(importer->context) ? NULL : importer->module;
}
