/* A GraphDef has no signature: its inputs and outputs are named by the user, or inferred. */
#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/import.h"
#include "compiler/tf/read/values.h"
#include "compiler/tf/tf.h"

/* Up to this version, a placeholder's empty shape meant that nothing is known. */
enum { LAST_PRODUCER_WITHOUT_SCALARS = 21 };

static bool is_text(Text bytes)
{
    Text name = protobuf_text_first_field(bytes);
    for (const TextField *field = tf_graph_def_fields; field->name; field++)
        if (text_is(name, field->name))
            return true;
    return false;
}

/* Takes the tag and the length of a field off the front; the field's content need not be there. */
static bool take_header(Text *rest, uint32_t number, uint64_t *size)
{
    uint64_t tag = 0;
    return protobuf_take_varint(rest, &tag) && tag == (number << 3 | PROTOBUF_BYTES) &&
           protobuf_take_varint(rest, size);
}

/* It starts with a node, which starts with its name and then its op. */
static bool is_binary(Text bytes)
{
    uint64_t node_size = 0, name_size = 0;
    if (!take_header(&bytes, GRAPH_NODE, &node_size) || !take_header(&bytes, NODE_NAME, &name_size) ||
        name_size == 0 || name_size >= node_size)
        return false;
    for (size_t i = 0; i < name_size && i < bytes.size; i++)
        if ((uint8_t)bytes.data[i] < ' ')
            return false;
    return bytes.size <= name_size || bytes.data[name_size] == (NODE_OP << 3 | PROTOBUF_BYTES);
}

bool tf_is_graph_def(Text bytes)
{
    return is_text(bytes) || is_binary(bytes);
}

static bool report_unknown_node(Graph *graph, const char *flag, const char *name)
{
    Context *context = graph->library->context;
    const char **names = NEW_ARRAY(context->arena, const char *, graph->nodes.count);
    for (size_t i = 0; i < graph->nodes.count; i++)
        names[i] = node_name(graph, graph->nodes.items[i]);
    if (map_get(&graph->by_name, text_of(name)))
        return report_error(context->diagnostics, name, "%s: the node '%s' has no output", flag, name);
    return report_error(context->diagnostics, NULL, "%s: the graph has no node or output '%s'%s", flag, name,
                        suggest_names(context->arena, text_of(name), names, graph->nodes.count));
}

static Ports named_ports(Graph *graph, const char *flag, Names names)
{
    Context *context = graph->library->context;
    Ports ports = {0};
    Map seen = {0};
    for (size_t i = 0; i < names.count && !failed(context); i++) {
        Port port = {.name = names.items[i]};
        if (!graph_find_edge(graph, text_of(port.name), &port.edge) || port.edge.output == CONTROL_EDGE) {
            report_unknown_node(graph, flag, port.name);
            break;
        }
        const char *key =
            string_format(context->arena, "%s:%d", node_name(graph, port.edge.node), port.edge.output);
        void **slot = map_slot(context->arena, &seen, text_of(key));
        if (*slot)
            report_failure(context->diagnostics, FAILURE_OPTION, NULL, "%s names '%s' twice", flag,
                           port.name);
        *slot = graph;
        PUSH(context->arena, ports, port);
    }
    return ports;
}

static const Shape *given_shape(const ModelSource *source, Text name)
{
    for (size_t i = source->input_shape_count; i-- > 0;)
        if (text_is(name, source->input_shapes[i].name))
            return &source->input_shapes[i].shape;
    return NULL;
}

/* A placeholder with a default is an input if the user gives it a shape. */
static bool is_input(const ModelSource *source, const Node *node)
{
    return node_role(node) == TF_PLACEHOLDER ||
           (node_role(node) == TF_DEFAULTED && given_shape(source, node->name));
}

typedef struct {
    bool follows_input, is_used;
} Traits;

static bool is_leftover(Context *context, const Node *node)
{
    TfRole role = node_role(node);
    return node->output_count == 0 || role == TF_CONST || role == TF_PLACEHOLDER || role == TF_DEFAULTED ||
           role == TF_VARIABLE || role == TF_REF_VARIABLE || role == TF_LOOP_BACK || role == TF_REF_OP ||
           strstr(node->type->name, "Summary") || text_starts_with(text_of(node->type->name), "Apply") ||
           node_result_types(context, node, NO_VALUES, 1)[0] == tf_type(context, DT_STRING, UNRANKED_SHAPE);
}

static Traits *traits_of(Arena *arena, Map *traits, const Node *node)
{
    void **slot = map_slot_pointer(arena, traits, node);
    return *slot ? *slot : (*slot = NEW(arena, Traits));
}

static Map survey(Graph *graph, const ModelSource *source, Ports inputs)
{
    Arena *arena = graph->library->context->arena;
    Edges everything = {0};
    for (size_t i = 0; i < graph->nodes.count; i++)
        PUSH(arena, everything, (Edge){graph->nodes.items[i], CONTROL_EDGE});
    Map traits = {0};
    for (size_t i = 0; i < inputs.count; i++)
        traits_of(arena, &traits, inputs.items[i].edge.node)->follows_input = true;
    Nodes order = graph_order(graph, everything);
    for (size_t i = 0; i < order.count; i++) {
        const Node *node = order.items[i];
        Traits *own = traits_of(arena, &traits, node);
        own->follows_input |= inputs.count == 0 && is_input(source, node);
        for (int j = 0; j < node->input_count; j++) {
            Traits *input = traits_of(arena, &traits, node->inputs[j].node);
            /* A NoOp that groups the outputs does not use them. */
            input->is_used |= node->inputs[j].output != CONTROL_EDGE || node_role(node) != TF_DIAGNOSTIC;
            own->follows_input |= node->inputs[j].output != CONTROL_EDGE && input->follows_input;
        }
    }
    return traits;
}

static void add_outputs(Graph *graph, Ports *outputs, Node *node)
{
    Arena *arena = graph->library->context->arena;
    /* The further outputs of a batch normalisation serve training. */
    int count = text_starts_with(text_of(node->type->name), "FusedBatchNorm") ? 1 : node->output_count;
    const char *name = node_name(graph, node);
    for (int i = 0; i < count; i++)
        PUSH(arena, *outputs, (Port){i ? string_format(arena, "%s:%d", name, i) : name, NULL, {node, i}});
}

/* The unused nodes that follow from an input, and those that a frozen tf.function ends in. A graph with
 * none of these has no inputs, and any unused node will do. */
static Ports infer_outputs(Graph *graph, const ModelSource *source, Ports inputs)
{
    Context *context = graph->library->context;
    Map traits = survey(graph, source, inputs);
    Ports outputs = {0}, others = {0};
    for (size_t i = 0; i < graph->nodes.count && !failed(context); i++) {
        Node *node = graph->nodes.items[i];
        const Traits *own = traits_of(context->arena, &traits, node);
        if (own->is_used || is_leftover(context, node))
            continue;
        bool is_result = text_is(node->name, "Identity") || text_starts_with(node->name, "Identity_");
        add_outputs(graph, own->follows_input || is_result ? &outputs : &others, node);
    }
    if (outputs.count + others.count == 0)
        report_error(context->diagnostics, NULL,
                     "no node of the GraphDef looks like an output; name the outputs with --output-arrays");
    return outputs.count ? outputs : others;
}

/* The placeholders that the outputs need, in the file's order. */
static Ports infer_inputs(Importer *importer, const ModelSource *source, Ports outputs)
{
    Graph *graph = importer->graph;
    Plan plan = import_plan(importer, (Ports){0}, outputs);
    Ports inputs = {0};
    for (size_t i = 0; i < graph->nodes.count && !failed(importer->context); i++) {
        Node *node = graph->nodes.items[i];
        if (node->state.is_live && is_input(source, node))
            PUSH(importer->context->arena, inputs, (Port){node_name(graph, node), NULL, {node, 0}});
    }
    for (size_t i = 0; inputs.count == 0 && i < plan.nodes.count; i++) {
        if (node_role(plan.nodes.items[i]) != TF_DEFAULTED)
            continue;
        const char *name = node_name(graph, plan.nodes.items[i]);
        report_warning(
            importer->context->diagnostics, name,
            "the model has no inputs, as '%s' takes its default; name it in --input-arrays to feed it", name);
    }
    return inputs;
}

static Shape reshape_target(Graph *graph, const Node *node)
{
    Context *context = graph->library->context;
    Edge edge = {0};
    FOR_EACH_REPEATED(field, node->message, NODE_INPUT)
        if (!text_starts_with(field.content.bytes, "^") &&
            !graph_find_edge(graph, field.content.bytes, &edge))
            return UNRANKED_SHAPE;
    if (!edge.node || node_role(edge.node) != TF_CONST)
        return UNRANKED_SHAPE;
    const Type *type;
    const Attr *value = tf_read_tensor(context, protobuf_message(node_attr(edge.node, "value"), VALUE_TENSOR),
                                       node_name(graph, edge.node), &type);
    if (!value || !type_is_integer(type) || type_count(type) > MAX_RANK)
        return UNRANKED_SHAPE;
    Shape shape = SCALAR_SHAPE;
    OpenConstant open = constant_open(context, value->constant);
    for (int64_t i = 0; i < type_count(type); i++)
        shape_append(&shape, tensor_get_integer(&open.tensor, i));
    constant_close(context, &open);
    return shape;
}

static Shape declared_shape(Graph *graph, Edge edge)
{
    const Node *node = edge.node;
    Protobuf stated = protobuf_message(node_attr(node, "shape"), VALUE_SHAPE);
    if (protobuf_present(stated) && (node_role(node) == TF_PLACEHOLDER || node_role(node) == TF_DEFAULTED)) {
        Shape shape = tf_read_shape(stated);
        if (shape.rank > 0 || (shape.rank == 0 && !string_equal(node->type->name, "Placeholder")))
            return shape;
        int64_t producer =
            protobuf_integer(protobuf_message(graph->message, GRAPH_VERSIONS), VERSIONS_PRODUCER);
        if (shape.rank == 0 && producer > LAST_PRODUCER_WITHOUT_SCALARS)
            return shape;
    }
    int output = 0;
    FOR_EACH_REPEATED(field, protobuf_message(node_attr(node, "_output_shapes"), VALUE_LIST), VALUE_SHAPE)
        if (output++ == edge.output)
            return tf_read_shape(field.content);
    return string_equal(node->type->name, "Reshape") ? reshape_target(graph, node) : UNRANKED_SHAPE;
}

static const Type *input_type(Graph *graph, const ModelSource *source, Port port, const char *dtype_name)
{
    Context *context = graph->library->context;
    const Shape *given = given_shape(source, text_of(port.name));
    Shape shape = given ? *given : declared_shape(graph, port.edge);
    int64_t dtype = DT_INVALID;
    if (!dtype_name[0]) {
        const Type **types = node_result_types(context, port.edge.node, NO_VALUES, port.edge.output + 1);
        return type_with_shape(context, types[port.edge.output], shape);
    }
    if (!tf_dtype_from_name(text_of(dtype_name), &dtype) || dtype == DT_INVALID)
        report_failure(context->diagnostics, FAILURE_OPTION, NULL,
                       "-tf-input-data-types: '%s' is not a type such as DT_FLOAT or DT_INT32", dtype_name);
    return tf_type(context, dtype, shape);
}

static const Op *refuse_variable(Importer *importer, Node *node)
{
    const char *name = node_name(importer->graph, node);
    report_error(
        importer->context->diagnostics, name,
        "the GraphDef is not frozen: it holds no value for the variable '%s'; compile the SavedModel "
        "instead, or freeze the graph with tf.compat.v1.graph_util.convert_variables_to_constants",
        name);
    return NULL;
}

static Graph *read_graph(Context *context, const ModelSource *source)
{
    Text bytes;
    if (!source->read(source->user, MODEL_FILE, &bytes))
        return NULL;
    if (is_text(bytes) &&
        !protobuf_from_text(context->diagnostics, MODEL_FILE, bytes, tf_graph_def_fields, &bytes))
        return NULL;
    ProtobufFile *file = NEW(context->arena, ProtobufFile);
    *file = (ProtobufFile){context->diagnostics, "GraphDef", false};
    return graph_read(context, (Protobuf){file, bytes});
}

Op *tf_read_graph_def(Context *context, const ModelSource *source)
{
    Graph *graph = read_graph(context, source);
    if (!graph)
        return NULL;
    graph->library->allows_custom_ops = source->allow_custom_ops;
    Importer importer = {context, graph, module_create(context), refuse_variable,
                         .unfed_advice = "which is not an input; add it to --input-arrays"};
    Ports inputs = named_ports(graph, "--input-arrays", source->input_arrays);
    Ports outputs = named_ports(graph, "--output-arrays", source->output_arrays);
    if (outputs.count == 0 && !failed(context))
        outputs = infer_outputs(graph, source, inputs);
    if (inputs.count == 0 && !failed(context))
        inputs = infer_inputs(&importer, source, outputs);
    for (size_t i = 0; i < inputs.count && !failed(context); i++)
        inputs.items[i].type = input_type(graph, source, inputs.items[i],
                                          i < source->input_types.count ? source->input_types.items[i] : "");
    if (failed(context))
        return NULL;
    Plan plan = import_plan(&importer, inputs, outputs);
    import_entry(&importer, import_symbol(&importer, "main"), inputs, outputs, plan);
    return import_finish(&importer);
}
