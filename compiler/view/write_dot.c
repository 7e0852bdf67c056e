/* Graphviz's DOT: a cluster for each function, and one within it for each region. */
#include "compiler/view/graph.h"

/* In bytes. Graphviz refuses very long strings, and nobody reads them in a box. */
enum { LONGEST_NAME = 500, LONGEST_ATTRIBUTE = 60, MOST_LINES = 12 };

/* Within quotes, Graphviz still reads backslash escapes and HTML's entities. */
static void write_text(Buffer *out, const char *text, size_t limit)
{
    const char *printable = string_printable(out->arena, text);
    for (size_t i = 0; printable[i]; i++) {
        char c = printable[i];
        if (i >= limit && (c & 0xC0) != 0x80) {
            buffer_append_string(out, "...");
            return;
        }
        if (c == '"' || c == '\\')
            buffer_append_string(out, "\\");
        if (c == '&')
            buffer_append_string(out, "&amp;");
        else
            buffer_append(out, c == '\n' ? " " : &c, 1);
    }
}

static void write_line(Buffer *out, const char *text, size_t limit)
{
    buffer_append_string(out, "\\n");
    write_text(out, text, limit);
}

static void write_node(Buffer *out, const Node *node)
{
    Arena *arena = out->arena;
    buffer_format(out, "    n%zu [label=\"", node->index);
    write_text(out, node->name, LONGEST_NAME);
    if (*node->source)
        write_line(out, node->source, LONGEST_NAME);
    for (int i = 0; i < node->values.count && i < MOST_LINES; i++)
        write_line(out, type_describe(arena, node->values.items[i]->type), LONGEST_ATTRIBUTE);
    for (int i = 0; i < node->attributes.count && i < MOST_LINES; i++) {
        const NamedAttr *attribute = &node->attributes.items[i];
        write_line(out,
                   string_format(arena, "%s = %s", attribute->name, attr_describe(arena, attribute->value)),
                   LONGEST_ATTRIBUTE);
    }
    bool is_constant = node->op && node->op->info->traits & CONSTANT;
    buffer_format(out, "\"%s];\n",
                  !node->op     ? ", fillcolor=\"#dbeafe\""
                  : is_constant ? ", fillcolor=\"#f1f1f1\", color=\"#999999\""
                                : "");
}

static void open_cluster(Buffer *out, size_t *clusters, const char *label)
{
    buffer_format(out, "  subgraph cluster_%zu {\n    label=\"", ++*clusters);
    write_text(out, label, LONGEST_NAME);
    buffer_append_string(out, "\";\n");
}

/* A region's nodes stand together, and its last ends it. So the regions that are open hold the node. */
static void open_regions(Buffer *out, size_t *clusters, Map *open, const Node *node)
{
    if (!node->parent || map_get_pointer(open, node->parent))
        return;
    open_regions(out, clusters, open, node->parent);
    open_cluster(out, clusters, string_format(out->arena, "%s, region %d", node->parent->name, node->region));
    *map_slot_pointer(out->arena, open, node->parent) = node->parent;
}

static void write_nodes(Buffer *out, size_t *clusters, const Nodes *nodes)
{
    Map open = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        open_regions(out, clusters, &open, node);
        write_node(out, node);
        const Node *owner = node->ends_region ? node->parent : NULL;
        /* A region without ops has no end of its own. */
        const Node *closed[] = {node, owner};
        for (size_t k = 0; k < COUNT_OF(closed); k++) {
            if (closed[k] && map_get_pointer(&open, closed[k])) {
                *map_slot_pointer(out->arena, &open, closed[k]) = NULL;
                buffer_append_string(out, "  }\n");
            }
        }
    }
}

static void write_edges(Buffer *out, const Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const Edge *edge = &node->inputs[i];
        buffer_format(out, "  n%zu -> n%zu", edge->node->index, node->index);
        if (edge->node->values.count > 1)
            buffer_format(out, " [taillabel=\"%d\"]", edge->result);
        buffer_append_string(out, ";\n");
    }
    if (node->ends_region)
        buffer_format(out, "  n%zu -> n%zu [style=dashed];\n", node->index, node->parent->index);
}

void graph_write_dot(Buffer *out, const Graph *graph, const GraphOrigin *origin)
{
    size_t clusters = 0;
    buffer_append_string(out, "digraph \"after ");
    write_text(out, origin->pass, LONGEST_NAME);
    buffer_append_string(out,
                         "\" {\n  graph [fontname=Helvetica];\n  node [shape=box, style=\"rounded,filled\", "
                         "fillcolor=white, fontname=Helvetica, fontsize=10];\n");
    write_nodes(out, &clusters, &graph->globals);
    for (size_t i = 0; i < graph->functions.count; i++) {
        open_cluster(out, &clusters, graph->functions.items[i].name);
        write_nodes(out, &clusters, &graph->functions.items[i].nodes);
        buffer_append_string(out, "  }\n");
    }
    for (size_t i = 0; i < graph->all.count; i++)
        write_edges(out, graph->all.items[i]);
    buffer_append_string(out, "}\n");
}
