/* Orders a graph's nodes. Files should list them in order already, and then it is kept. */
#include "compiler/onnx/read/reader.h"

typedef VECTOR(Text) NameList;

typedef struct {
    Protobuf node;
    NameList needs;
    size_t next_need;
    enum { UNSEEN, WAITING, PLACED } state;
} Vertex;

Text onnx_node_name(Protobuf node)
{
    Text name = protobuf_string(node, NODE_NAME);
    for (ProtobufField output = protobuf_start(node);
         !name.size && protobuf_next_numbered(&output, NODE_OUTPUTS);)
        name = output.content.bytes;
    return name.size ? name : text_of("");
}

static void list_needs(Arena *arena, Protobuf node, NameList *needs, int depth);

static void list_captures(Arena *arena, Protobuf graph, NameList *needs, int depth)
{
    Map own = {0};
    NameList used = {0};
    FOR_EACH_FIELD(field, graph) {
        if (field.number == GRAPH_INPUTS)
            *map_slot(arena, &own, protobuf_string(field.content, VALUE_NAME)) = &own;
        else if (field.number == GRAPH_INITIALIZERS)
            *map_slot(arena, &own, protobuf_string(field.content, TENSOR_NAME)) = &own;
        else if (field.number == GRAPH_OUTPUTS)
            PUSH(arena, used, protobuf_string(field.content, VALUE_NAME));
    }
    FOR_EACH_REPEATED(node, graph, GRAPH_NODES) {
        list_needs(arena, node.content, &used, depth);
        FOR_EACH_REPEATED(output, node.content, NODE_OUTPUTS)
            *map_slot(arena, &own, output.content.bytes) = &own;
    }
    for (size_t i = 0; i < used.count; i++)
        if (!map_get(&own, used.items[i]))
            PUSH(arena, *needs, used.items[i]);
}

/* Graphs beyond the limit on nesting are refused when they are reached. */
static void list_needs(Arena *arena, Protobuf node, NameList *needs, int depth)
{
    FOR_EACH_FIELD(field, node) {
        if (field.number == NODE_INPUTS)
            PUSH(arena, *needs, field.content.bytes);
        if (field.number == NODE_ATTRIBUTES && depth < MAX_REGION_DEPTH)
            list_captures(arena, protobuf_message(field.content, ATTRIBUTE_GRAPH), needs, depth + 1);
    }
}

static void report_at(Reader *reader, const Vertex *vertex, const char *fault, Text value)
{
    Context *context = reader->context;
    report_error(context->diagnostics, text_to_string(context->arena, onnx_node_name(vertex->node)),
                 "%s '%.*s'", fault, TEXT_ARGUMENTS(value));
}

static Map list_producers(Reader *reader, Vertex *vertices, size_t count)
{
    Map producers = {0};
    for (size_t i = 0; i < count; i++) {
        FOR_EACH_REPEATED(output, vertices[i].node, NODE_OUTPUTS) {
            if (!output.content.bytes.size)
                continue;
            void **slot = map_slot(reader->context->arena, &producers, output.content.bytes);
            if (*slot)
                report_at(reader, &vertices[i], "the graph is corrupt: two nodes define",
                          output.content.bytes);
            *slot = &vertices[i];
        }
    }
    return producers;
}

Messages onnx_sort_nodes(Reader *reader, Protobuf owner, uint32_t field)
{
    Arena *arena = reader->context->arena;
    size_t count = protobuf_count(owner, field), listed = 0, placed = 0, depth = 0;
    Vertex *vertices = NEW_ARRAY(arena, Vertex, count), **stack = NEW_ARRAY(arena, Vertex *, count);
    Protobuf *sorted = NEW_ARRAY(arena, Protobuf, count);
    FOR_EACH_REPEATED(node, owner, field) {
        vertices[listed].node = node.content;
        list_needs(arena, node.content, &vertices[listed++].needs, 0);
    }
    Map producers = list_producers(reader, vertices, count);

    for (size_t root = 0; root < count; root++) {
        if (vertices[root].state == UNSEEN)
            stack[depth++] = &vertices[root];
        while (depth && !failed(reader->context)) {
            Vertex *top = stack[depth - 1];
            top->state = WAITING;
            if (top->next_need == top->needs.count) {
                top->state = PLACED;
                sorted[placed++] = top->node;
                depth--;
                continue;
            }
            Text need = top->needs.items[top->next_need++];
            Vertex *producer = map_get(&producers, need);
            if (producer && producer->state == WAITING)
                report_at(reader, top, "the graph has a cycle, through", need);
            else if (producer && producer->state == UNSEEN)
                stack[depth++] = producer;
        }
        if (failed(reader->context))
            return (Messages){0};
    }
    return (Messages){sorted, placed};
}
