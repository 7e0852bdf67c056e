/* A GraphCollection of Model Explorer, with a graph for each function. All of its values are strings. */
#include "compiler/view/graph.h"
#include "compiler/view/json.h"

static void write_pair(Buffer *out, const char *key, const char *value)
{
    json_item(out);
    buffer_append_string(out, "{");
    json_member(out, "key", key);
    json_member(out, "value", value);
    buffer_append_string(out, "}");
}

/* The scopes of the source's name become layers that can be opened and closed, and so do regions. */
static const char *namespace_of(Arena *arena, const Node *node)
{
    if (node->parent) {
        const char *outer = namespace_of(arena, node->parent);
        return string_format(arena, "%s%s%s %s region %d", outer, *outer ? "/" : "", node->parent->name,
                             node->parent->id, node->region);
    }
    if (!node->op)
        return node->kind == NODE_INPUT ? "Inputs" : "Outputs";
    const char *first = node->source + strspn(node->source, "/"), *last = strrchr(first, '/');
    return last ? text_to_string(arena, (Text){first, (size_t)(last - first)}) : "";
}

static void write_edge(Buffer *out, Edge edge, const char *input)
{
    json_item(out);
    buffer_append_string(out, "{");
    json_member(out, "sourceNodeId", edge.node->id);
    json_member(out, "sourceNodeOutputId", string_format(out->arena, "%d", edge.result));
    json_member(out, "targetNodeInputId", input);
    buffer_append_string(out, "}");
}

static void write_output(Buffer *out, int index, const Type *type)
{
    Type plain = *type;
    plain.quantization = NULL;
    json_item(out);
    buffer_format(out, "{\"id\":\"%d\",\"attrs\":[", index);
    write_pair(out, "tensor_shape", type_describe(out->arena, &plain));
    if (type->quantization) {
        Buffer text = {.arena = out->arena};
        json_quantization(&text, type->quantization);
        write_pair(out, "quantization", text.data);
    }
    buffer_append_string(out, "]}");
}

typedef struct {
    Buffer *out;
    Map functions;
    Map region_ends; /* by op, the Nodes that end its regions */
} Writer;

static void write_callee(void *user, const char *name)
{
    Writer *writer = user;
    if (map_get(&writer->functions, text_of(name))) {
        json_item(writer->out);
        json_string(writer->out, name);
    }
}

static void write_node(Writer *writer, Node *node)
{
    Buffer *out = writer->out;
    Arena *arena = out->arena;
    json_item(out);
    buffer_append_string(out, "{");
    json_member(out, "id", node->id);
    json_member(out, "label", node->op || !*node->source ? node->name : node->source);
    json_member(out, "namespace", namespace_of(arena, node));
    buffer_append_string(out, ",\"subgraphIds\":[");
    if (node->op)
        op_visit_symbols(node->op, write_callee, writer);
    buffer_append_string(out, "],\"attrs\":[");
    if (*node->source)
        write_pair(out, "source", node->source);
    for (int i = 0; i < node->attributes.count; i++)
        write_pair(out, node->attributes.items[i].name,
                   attr_describe(arena, node->attributes.items[i].value));
    buffer_append_string(out, "],\"incomingEdges\":[");
    for (int i = 0; i < node->input_count; i++)
        write_edge(out, node->inputs[i], string_format(arena, "%d", i));
    const Nodes *ends = map_get_pointer(&writer->region_ends, node);
    for (size_t i = 0; ends && i < ends->count; i++)
        write_edge(out, (Edge){ends->items[i], 0}, string_format(arena, "region %d", ends->items[i]->region));
    buffer_append_string(out, "],\"outputsMetadata\":[");
    for (int i = 0; i < node->values.count; i++)
        write_output(out, i, node->values.items[i]->type);
    buffer_append_string(out, "]}");
    if (node->ends_region) {
        Nodes **slot = (Nodes **)map_slot_pointer(arena, &writer->region_ends, node->parent);
        *slot = *slot ? *slot : NEW(arena, Nodes);
        PUSH(arena, **slot, node);
    }
}

static void write_graph(Writer *writer, const char *name, const Nodes *nodes)
{
    json_item(writer->out);
    buffer_append_string(writer->out, "{");
    json_member(writer->out, "id", name);
    buffer_append_string(writer->out, ",\"nodes\":[");
    for (size_t i = 0; i < nodes->count; i++)
        write_node(writer, nodes->items[i]);
    buffer_append_string(writer->out, "]}");
}

void graph_write_model_explorer(Buffer *out, const Graph *graph, const GraphOrigin *origin)
{
    Writer writer = {.out = out};
    GraphFunction *functions = graph->functions.items;
    for (size_t i = 0; i < graph->functions.count; i++)
        *map_slot(out->arena, &writer.functions, text_of(functions[i].name)) = &functions[i];
    buffer_append_string(out, "{");
    json_member(out, "label", string_format(out->arena, "%.12s after %s", origin->job, origin->pass));
    buffer_append_string(out, ",\"graphs\":[");
    for (size_t i = 0; i < graph->functions.count; i++)
        write_graph(&writer, functions[i].name, &functions[i].nodes);
    if (graph->globals.count)
        write_graph(&writer, "(globals)", &graph->globals);
    buffer_append_string(out, "]}\n");
}
