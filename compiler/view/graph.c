#include "compiler/view/graph.h"

#include "compiler/view/json.h"

typedef struct {
    Context *context;
    Graph *graph;
    const char *function;
    Nodes *nodes;
    Map producers;  /* by value, its node */
    size_t unnamed; /* the function's ops without results so far */
} Walk;

static const char *value_id(Arena *arena, const Value *value)
{
    if (value->name)
        return string_format(arena, "%%%s", value->name);
    bool is_positional = !value->producer && value->block->parent->info == &function_info;
    Buffer id = {.arena = arena};
    buffer_append_string(&id, is_positional ? "%arg" : "%");
    buffer_append_integer(&id, is_positional ? (int64_t)value->index : (int64_t)value->number);
    return id.data;
}

static void add_node(Walk *walk, Node *node, Values operands)
{
    Arena *arena = walk->context->arena;
    node->index = walk->graph->all.count;
    node->function = walk->function;
    node->inputs = NEW_ARRAY(arena, Edge, operands.count);
    for (int i = 0; i < operands.count; i++) {
        const Value *operand = operands.items[i];
        Node *producer = map_get_pointer(&walk->producers, operand);
        if (producer)
            node->inputs[node->input_count++] = (Edge){producer, operand->producer ? operand->index : 0};
    }
    for (int i = 0; node->kind != NODE_OUTPUT && i < node->values.count; i++)
        *map_slot_pointer(arena, &walk->producers, node->values.items[i]) = node;
    PUSH(arena, *walk->nodes, node);
    PUSH(arena, walk->graph->all, node);
}

/* Only a signature's ports have names that mean something to the model's author. */
static void describe_port(Walk *walk, Node *node, const Op *function, Side side, int index)
{
    Attrs attributes = function_port_attrs(function, side, index);
    node->attributes = attrs_with(walk->context, attributes, INTERFACE_NAME_ATTR, NULL);
    if (symbol_is_public(function) && (attrs_find(attributes, INTERFACE_NAME_ATTR) ||
                                       !attrs_find(attributes, "tf_saved_model.bound_input")))
        node->source = function_port_name(walk->context, function, side, index);
}

static void add_inputs(Walk *walk, const Block *block, Node *parent, int region)
{
    Arena *arena = walk->context->arena;
    for (int i = 0; i < block->argument_count; i++) {
        Node *node = NEW(arena, Node);
        *node = (Node){.kind = NODE_INPUT,
                       .id = value_id(arena, block->arguments[i]),
                       .name = "input",
                       .source = "",
                       .values = {block->arguments + i, 1},
                       .parent = parent,
                       .region = region};
        if (!parent)
            describe_port(walk, node, block->parent, INPUTS, i);
        add_node(walk, node, NO_VALUES);
    }
}

static void add_outputs(Walk *walk, const Op *function)
{
    Arena *arena = walk->context->arena;
    Values results = function_results(function);
    for (int i = 0; i < results.count; i++) {
        Node *node = NEW(arena, Node);
        *node = (Node){.kind = NODE_OUTPUT,
                       .id = string_format(arena, "result%d", i),
                       .name = "output",
                       .source = "",
                       .values = {results.items + i, 1}};
        describe_port(walk, node, function, OUTPUTS, i);
        add_node(walk, node, node->values);
    }
}

static void add_op(Walk *walk, const Op *op, Node *parent, int region)
{
    Arena *arena = walk->context->arena;
    Node *node = NEW(arena, Node);
    *node = (Node){.name = op->info->name,
                   .source = op->source,
                   .op = op,
                   .attributes = op->attributes,
                   .values = op_results(op),
                   .parent = parent,
                   .region = region,
                   .ends_region = parent && !op->next};
    if (op->result_count)
        node->id = value_id(arena, op->results[0]);
    else if (node->ends_region)
        node->id = string_format(arena, "%s#end%d", parent->id, region);
    else if (op->info->traits & SYMBOL)
        node->id = string_format(arena, "@%s", symbol_name(op));
    else
        node->id = string_format(arena, "#%zu", walk->unnamed++);
    for (int i = 0; i < op->region_count; i++) {
        add_inputs(walk, op->regions[i], node, i);
        FOR_EACH_OP(inner, op->regions[i])
            add_op(walk, inner, node, i);
    }
    add_node(walk, node, op_operands(op));
}

static void add_function(Walk *walk, const Op *op)
{
    GraphFunction function = {.name = symbol_name(op)};
    walk->function = function.name;
    walk->nodes = &function.nodes;
    walk->unnamed = 0;
    add_inputs(walk, op_body(op), NULL, 0);
    FOR_EACH_OP(inner, op_body(op))
        if (inner->info != &return_info)
            add_op(walk, inner, NULL, 0);
    add_outputs(walk, op);
    walk->nodes = NULL;
    PUSH(walk->context->arena, walk->graph->functions, function);
}

Graph graph_build(Context *context, const Op *module)
{
    Graph graph = {.attributes = module->attributes};
    Walk walk = {.context = context, .graph = &graph, .function = "", .nodes = &graph.globals};
    FOR_EACH_OP(op, op_body(module))
        if (op->info != &function_info)
            add_op(&walk, op, NULL, 0);
    FOR_EACH_FUNCTION(function, module)
        if (symbol_is_public(function))
            add_function(&walk, function);
    FOR_EACH_FUNCTION(function, module)
        if (!symbol_is_public(function))
            add_function(&walk, function);
    return graph;
}

const char *type_describe(Arena *arena, const Type *type)
{
    if (!type->is_tensor)
        return type->text;
    Buffer text = {.arena = arena};
    buffer_append_string(&text, type->opaque ? type->opaque : element_info[type->element].name);
    buffer_append_string(&text, type->shape.rank == UNRANKED ? "[*" : "[");
    for (int i = 0; i < type->shape.rank; i++) {
        buffer_append_string(&text, i ? "," : "");
        if (type->shape.dims[i] == DYNAMIC)
            buffer_append_string(&text, "?");
        else
            buffer_append_integer(&text, type->shape.dims[i]);
    }
    buffer_append_string(&text, "]");
    const Quantization *quantization = type->quantization;
    if (quantization && quantization->axis >= 0)
        buffer_format(&text, " %zu scales on axis %d", quantization->count, quantization->axis);
    else if (quantization)
        buffer_format(&text, " scale %.6g zero point %lld", quantization->scales[0],
                      (long long)quantization->zero_points[0]);
    return text.data;
}

const char *attr_describe(Arena *arena, const Attr *attr)
{
    if (attr->kind == ATTR_STRING || attr->kind == ATTR_OPAQUE)
        return attr->text.data;
    if (attr->kind == ATTR_ELEMENT)
        return element_info[attr->element].name;
    Buffer text = {.arena = arena};
    json_attr(&text, attr);
    return text.data;
}
