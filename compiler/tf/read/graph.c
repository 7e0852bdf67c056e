#include "compiler/tf/read/graph.h"

#include "compiler/ir/limits.h"
#include "compiler/tf/read/custom.h"
#include "compiler/tf/read/fields.h"
#include "compiler/tf/to_nn/to_nn.h"

static Node *add_node(Graph *graph, Map *names, Protobuf message)
{
    Context *context = graph->library->context;
    Node *node = NEW(context->arena, Node);
    node->name = protobuf_string(message, NODE_NAME);
    node->message = message;
    void **slot = map_slot(context->arena, names, node->name);
    if (node->name.size == 0)
        protobuf_corrupt(message.file, "a node has no name");
    else if (*slot)
        report_error(context->diagnostics, node_name(graph, node), "two nodes are named '%s'",
                     node_name(graph, node));
    *slot = node;
    return node;
}

static void add_nodes(Graph *graph, uint32_t number)
{
    Arena *arena = graph->library->context->arena;
    size_t count = protobuf_count(graph->message, number);
    if (!check_op_count(graph->library->context, NULL, count))
        return;
    map_reserve(arena, &graph->by_name, count);
    FOR_EACH_REPEATED(field, graph->message, number)
        PUSH(arena, graph->nodes, add_node(graph, &graph->by_name, field.content));
}

static void add_functions(Library *library, Protobuf message)
{
    Arena *arena = library->context->arena;
    FOR_EACH_REPEATED(field, message, LIBRARY_FUNCTION) {
        Text name = protobuf_string(protobuf_message(field.content, FUNCTION_SIGNATURE), OP_DEF_NAME);
        Function *function = NEW(arena, Function);
        function->name = text_to_string(arena, name);
        function->message = field.content;
        *map_slot(arena, &library->functions, name) = function;
    }
}

Graph *graph_read(Context *context, Protobuf graph_def)
{
    Graph *graph = NEW(context->arena, Graph);
    graph->library = NEW(context->arena, Library);
    graph->library->context = context;
    graph->message = graph_def;
    add_nodes(graph, GRAPH_NODE);
    FOR_EACH_REPEATED(field, graph_def, GRAPH_LIBRARY)
        add_functions(graph->library, field.content);
    return failed(context) ? NULL : graph;
}

void graph_read_function(Library *library, Function *function)
{
    Arena *arena = library->context->arena;
    Graph *graph = &function->graph;
    *graph = (Graph){.library = library, .message = function->message, .is_function = true};
    add_nodes(graph, FUNCTION_NODE);
    FOR_EACH_REPEATED(field, protobuf_message(function->message, FUNCTION_SIGNATURE), OP_DEF_INPUT) {
        Node *argument = add_node(graph, &graph->arguments, field.content);
        argument->is_argument = true;
        node_feed(graph, (Edge){argument, 0});
        PUSH(arena, function->arguments, argument);
    }
}

Function *library_find(Library *library, Text name)
{
    Function *function = map_get(&library->functions, name);
    if (!function)
        report_error(library->context->diagnostics, NULL,
                     "the graph is corrupt: it calls the function '%.*s', which its library lacks",
                     TEXT_ARGUMENTS(name));
    return function;
}

void graph_reset(Graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->state = (NodeState){0};
}

const char *node_name(const Graph *graph, const Node *node)
{
    return text_to_string(graph->library->context->arena, node->name);
}

Protobuf node_attr(const Node *node, const char *name)
{
    return protobuf_map_find(node->message, NODE_ATTR, text_of(name));
}

Feed *edge_feed(Edge edge)
{
    Feed *feed = edge.node->state.feeds;
    while (feed && edge.output != CONTROL_EDGE && feed->output != edge.output)
        feed = feed->next;
    return feed;
}

Feed *node_feed(Graph *graph, Edge edge)
{
    Feed *feed = NEW(graph->library->context->arena, Feed);
    *feed = (Feed){.output = edge.output, .next = edge.node->state.feeds};
    return edge.node->state.feeds = feed;
}

static bool is_identifier(Text name)
{
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i], letter = (char)(c | ('a' - 'A'));
        if (!(letter >= 'a' && letter <= 'z') && !(c >= '0' && c <= '9') && c != '_' && c != '>')
            return false;
    }
    return name.size > 0;
}

static const NodeType *find_type(Library *library, const Node *node)
{
    Context *context = library->context;
    Text name = protobuf_string(node->message, NODE_OP);
    NodeType *type = map_get(&library->node_types, name);
    if (type)
        return type;
    type = NEW(context->arena, NodeType);
    type->callee = map_get(&library->functions, name);
    if (!type->callee && !is_identifier(name))
        protobuf_corrupt(node->message.file, string_format(context->arena, "the node '%.*s' has no valid op",
                                                           TEXT_ARGUMENTS(node->name)));
    type->name = type->callee ? "StatefulPartitionedCall" : text_to_string(context->arena, name);
    type->row = tf_op_find(text_of(type->name));
    type->info = op_info_find(context, string_format(context->arena, "tf.%s", type->name));
    type->is_custom = library->allows_custom_ops && tf_may_be_custom(type->name);
    type->definition = map_get(&library->definitions, name);
    *map_slot(context->arena, &library->node_types, name) = type;
    return type;
}

/* The attribute is a count, or a list of types. */
static int list_length(const Node *node, Text attribute)
{
    const Function *callee = node->type->callee;
    Protobuf value = protobuf_map_find(node->message, NODE_ATTR, attribute);
    int64_t count = callee ? 0 : protobuf_integer(value, VALUE_INT);
    if (callee)
        count = (int64_t)protobuf_count(protobuf_message(callee->message, FUNCTION_SIGNATURE), OP_DEF_OUTPUT);
    else if (count == 0)
        FOR_EACH_NUMBER(item, protobuf_message(value, VALUE_LIST), VALUE_TYPE, PROTOBUF_VARINT)
            count++;
    if (count >= 0 && count <= MAX_NODE_OUTPUTS)
        return (int)count;
    report_error(node->message.file->diagnostics, NULL, "the node '%.*s' must have from 0 to %d outputs",
                 TEXT_ARGUMENTS(node->name), MAX_NODE_OUTPUTS);
    return 0;
}

static int count_outputs(const Node *node)
{
    const char *outputs = node->type->row->outputs;
    if (!outputs && node->type->is_custom)
        return custom_output_count(node);
    if (!outputs || !outputs[0])
        return outputs ? 0 : 1;
    const char *star = strchr(outputs, '*');
    if (star)
        return list_length(node, text_of(star + 1));
    int count = 1;
    for (; *outputs; outputs++)
        count += *outputs == ',';
    return count;
}

static void find_node_type(Graph *graph, Node *node)
{
    if (node->type)
        return;
    node->type = find_type(graph->library, node);
    node->output_count = count_outputs(node);
}

/* The place of the output that has that name, or -1. A list is always an op's only output. */
static int output_position(Node *node, Text name)
{
    int position = 0;
    if (node->type->callee) {
        Protobuf signature = protobuf_message(node->type->callee->message, FUNCTION_SIGNATURE);
        FOR_EACH_REPEATED(field, signature, OP_DEF_OUTPUT) {
            if (text_equal(protobuf_string(field.content, ARGUMENT_NAME), name))
                return position;
            position++;
        }
        return -1;
    }
    const char *outputs = node->type->row->outputs;
    if (!outputs && node->type->is_custom)
        return custom_output_position(node, name);
    if (!outputs || strchr(outputs, '*'))
        return 0;
    for (Text rest = text_of(outputs), output; text_split(&rest, ',', &output); position++)
        if (text_equal(output, name))
            return position;
    return -1;
}

/* Takes what follows the last colon off the name. */
static bool take_suffix(Text *name, Text *suffix)
{
    const char *colon = name->size ? memrchr(name->data, ':', name->size) : NULL;
    if (!colon)
        return false;
    *suffix = (Text){colon + 1, name->size - (size_t)(colon + 1 - name->data)};
    name->size = (size_t)(colon - name->data);
    return true;
}

static Node *find_either(const Map *first, const Map *second, Text name)
{
    Node *node = map_get(first, name);
    return node ? node : map_get(second, name);
}

bool graph_find_edge(Graph *graph, Text name, Edge *edge)
{
    if (name.size > 0 && name.data[0] == '^') {
        name = (Text){name.data + 1, name.size - 1};
        *edge = (Edge){find_either(&graph->by_name, &graph->arguments, name), CONTROL_EDGE};
        return edge->node;
    }
    Text stem = name, suffix;
    int64_t index = 0;
    if (take_suffix(&stem, &suffix) && text_to_integer(suffix, &index))
        name = stem;
    else
        index = 0;
    bool is_named = graph->is_function && take_suffix(&name, &suffix);
    Node *node =
        is_named ? map_get(&graph->by_name, name) : find_either(&graph->arguments, &graph->by_name, name);
    if (!node || index < 0 || index >= MAX_NODE_OUTPUTS)
        return false;
    *edge = (Edge){node, (int)index};
    if (node->is_argument)
        return index == 0;

    find_node_type(graph, node);
    int position = is_named ? output_position(node, suffix) : 0;
    edge->output += position;
    bool may_have_more = !node->type->row->outputs && node_role(node) == TF_PLAIN;
    return position >= 0 && (may_have_more || edge->output < node->output_count);
}

bool node_parse(Graph *graph, Node *node)
{
    Context *context = graph->library->context;
    if (node->inputs)
        return !failed(context);
    find_node_type(graph, node);
    node->inputs = NEW_ARRAY(context->arena, Edge, protobuf_count(node->message, NODE_INPUT));
    FOR_EACH_REPEATED(field, node->message, NODE_INPUT) {
        Text name = field.content.bytes;
        if (!graph_find_edge(graph, name, &node->inputs[node->input_count]))
            return report_error(context->diagnostics, node_name(graph, node),
                                "the graph is corrupt: '%s' takes '%.*s', which no node gives",
                                node_name(graph, node), (int)name.size, name.size ? name.data : "");
        node->input_count++;
    }
    return !failed(context);
}
