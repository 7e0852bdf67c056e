/* Our own form of a graph; docs/graphs.md describes it. */
#include "compiler/view/graph.h"
#include "compiler/view/json.h"

static void write_result(Buffer *out, const Type *type)
{
    json_item(out);
    buffer_append_string(out, "{");
    json_member(out, "dtype", type->opaque ? type->opaque : element_info[type->element].numpy_name);
    json_key(out, "shape");
    if (type->is_tensor && type->shape.rank != UNRANKED)
        json_attr(out, &(Attr){.kind = ATTR_INTS, .ints = ints_of_shape(&type->shape)});
    else
        json_string(out, NULL);
    if (type->quantization) {
        json_key(out, "quantization");
        json_quantization(out, type->quantization);
    }
    buffer_append_string(out, "}");
}

static void write_inputs(Buffer *out, const Node *node)
{
    bool takes_later_result = false;
    buffer_append_string(out, ",\"inputs\":[");
    for (int i = 0; i < node->input_count; i++) {
        json_item(out);
        json_string(out, node->inputs[i].node->id);
        takes_later_result |= node->inputs[i].result > 0;
    }
    buffer_append_string(out, "]");
    if (!takes_later_result)
        return;
    buffer_append_string(out, ",\"input_results\":[");
    for (int i = 0; i < node->input_count; i++) {
        json_item(out);
        buffer_append_integer(out, node->inputs[i].result);
    }
    buffer_append_string(out, "]");
}

static void write_node(Buffer *out, const Node *node)
{
    json_item(out);
    buffer_append_string(out, "{");
    json_member(out, "id", node->id);
    json_member(out, "op", node->name);
    write_inputs(out, node);
    buffer_append_string(out, ",\"types\":[");
    for (int i = 0; i < node->values.count; i++) {
        json_item(out);
        json_string(out, node->values.items[i]->type->text);
    }
    buffer_append_string(out, "],\"attributes\":");
    json_attr(out, &(Attr){.kind = ATTR_DICTIONARY, .dictionary = node->attributes});
    json_member(out, "source", node->source);
    buffer_append_string(out, ",\"results\":[");
    for (int i = 0; i < node->values.count; i++)
        write_result(out, node->values.items[i]->type);
    buffer_append_string(out, "]");
    if (node->parent) {
        json_member(out, "parent", node->parent->id);
        json_integer_member(out, "region", node->region);
    }
    buffer_append_string(out, "}");
}

static void write_nodes(Buffer *out, const char *key, const Nodes *nodes)
{
    json_key(out, key);
    buffer_append_string(out, "[");
    for (size_t i = 0; i < nodes->count; i++)
        write_node(out, nodes->items[i]);
    buffer_append_string(out, "]");
}

void graph_write_json(Buffer *out, const Graph *graph, const GraphOrigin *origin)
{
    GraphFunction entry = graph->functions.count ? graph->functions.items[0] : (GraphFunction){0};
    buffer_append_string(out, "{");
    json_member(out, "job", origin->job);
    json_member(out, "pass", origin->pass);
    json_integer_member(out, "index", origin->index);
    json_member(out, "function", entry.name);
    write_nodes(out, "nodes", &entry.nodes);
    buffer_append_string(out, ",\"functions\":[");
    for (size_t i = 1; i < graph->functions.count; i++) {
        json_item(out);
        buffer_append_string(out, "{");
        json_member(out, "name", graph->functions.items[i].name);
        write_nodes(out, "nodes", &graph->functions.items[i].nodes);
        buffer_append_string(out, "}");
    }
    buffer_append_string(out, "]");
    write_nodes(out, "globals", &graph->globals);
    json_key(out, "attributes");
    json_attr(out, &(Attr){.kind = ATTR_DICTIONARY, .dictionary = graph->attributes});
    buffer_append_string(out, "}\n");
}
