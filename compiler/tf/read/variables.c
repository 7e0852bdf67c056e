/* Finds each variable's value in the checkpoint. Its name is no guide.
 *
 * In TensorFlow 2 the trailing operands of a call are the objects that the callee captured, and the
 * checkpoint's own object graph gives each object's key. In TensorFlow 1 the saver's restore op tells. */
#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/saved_model.h"

#define OBJECT_GRAPH_KEY "_CHECKPOINTABLE_OBJECT_GRAPH"

typedef struct {
    Text key, slice;
} Restore;

static bool is_variable(const Node *node)
{
    return node_role(node) == TF_VARIABLE || node_role(node) == TF_REF_VARIABLE;
}

/* Nodes that give one shared name are one variable. */
static Text variable_name(const Node *node)
{
    Text shared = protobuf_string(node_attr(node, "shared_name"), VALUE_STRING);
    return shared.size ? shared : node->name;
}

/* A parsed node's data input, seen through copies; no node if there is none. */
static Edge origin(const Node *node, int input)
{
    if (input >= node->input_count || node->inputs[input].output == CONTROL_EDGE)
        return (Edge){0};
    Edge edge = node->inputs[input];
    while (edge.node->state.visit == ORDERED && string_equal(edge.node->type->name, "Identity") &&
           edge.node->input_count > 0 && edge.node->inputs[0].output != CONTROL_EDGE)
        edge = edge.node->inputs[0];
    return edge;
}

static bool is_assignment(const Node *node)
{
    return string_equal(node->type->name, "Assign") || string_equal(node->type->name, "AssignVariableOp");
}

/* One of the strings of a constant. Each constant is parsed once. */
static Text string_at(Context *context, Map *parsed, Edge constant, int index)
{
    if (!constant.node)
        return text_of("");
    void **slot = map_slot_pointer(context->arena, parsed, constant.node);
    if (!*slot) {
        Texts strings =
            tf_read_strings(context, protobuf_message(node_attr(constant.node, "value"), VALUE_TENSOR));
        *slot = arena_copy(context->arena, &strings, sizeof strings);
    }
    const Texts *strings = *slot;
    /* A list that stops short goes on with its last value. */
    size_t at = (size_t)index < strings->count ? (size_t)index : strings->count - 1;
    return strings->count && strings->items[at].data ? strings->items[at] : text_of("");
}

void variables_prepare(SavedModel *model)
{
    Context *context = model->importer.context;
    Graph *graph = model->importer.graph;
    Text name = protobuf_string(protobuf_message(model->meta_graph, META_SAVER), SAVER_RESTORE_OP);
    Edge root = {map_get(&graph->by_name, name), CONTROL_EDGE};
    if (model->objects.count > 0 || !root.node)
        return;
    Nodes nodes = graph_order(graph, (Edges){&root, 1, 1});
    Map parsed = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        if (!is_assignment(nodes.items[i]))
            continue;
        Edge variable = origin(nodes.items[i], 0), value = origin(nodes.items[i], 1);
        if (!variable.node || !value.node || !string_equal(value.node->type->name, "RestoreV2"))
            continue;
        Restore *restore = NEW(context->arena, Restore);
        restore->key = string_at(context, &parsed, origin(value.node, 1), value.output);
        restore->slice = string_at(context, &parsed, origin(value.node, 2), value.output);
        *map_slot(context->arena, &model->restores, variable_name(variable.node)) = restore;
    }
}

static void bind_captures(SavedModel *model, const Node *call)
{
    Text name = call->type->callee
                    ? text_of(call->type->callee->name)
                    : protobuf_string(protobuf_message(node_attr(call, "f"), VALUE_FUNCTION), CALLEE_NAME);
    const Protobuf *trace = map_get(&model->traces, name);
    if (!trace)
        return;
    int input = 0;
    while (input < call->input_count && call->inputs[input].output != CONTROL_EDGE)
        input++;
    FOR_EACH_NUMBER(id, *trace, TRACE_BOUND_INPUT, PROTOBUF_VARINT)
        if (--input < 0)
            return;
    FOR_EACH_NUMBER(id, *trace, TRACE_BOUND_INPUT, PROTOBUF_VARINT) {
        const Node *operand = call->inputs[input++].node;
        if (is_variable(operand))
            *map_slot_pointer(model->importer.context->arena, &model->variable_objects, operand) =
                object_at(model, id.value);
    }
}

void variables_bind(SavedModel *model, Plan plan)
{
    for (size_t i = 0; i < plan.nodes.count; i++)
        if (node_role(plan.nodes.items[i]) == TF_CALL)
            bind_captures(model, plan.nodes.items[i]);
}

static const Op *make_global(SavedModel *model, const char *name, const Type *declared, const Constant *value)
{
    Context *context = model->importer.context;
    if (value && !type_compatible(declared, value->type))
        report_error(context->diagnostics, name,
                     "the variable '%s' is a %s, but the checkpoint holds a %s for it; it seems to belong to "
                     "another model",
                     name, declared->text, value->type->text);
    return failed(context) ? NULL : import_global(&model->importer, name, declared, value);
}

static const Constant *restore_value(SavedModel *model, const Type *declared, Restore restore)
{
    return declared->element == ELEMENT_OPAQUE
               ? NULL
               : checkpoint_tensor(&model->checkpoint, restore.key, restore.slice);
}

static void read_tracked_objects(SavedModel *model)
{
    Context *context = model->importer.context;
    ProtobufFile *file = NEW(context->arena, ProtobufFile);
    *file = (ProtobufFile){context->diagnostics, "checkpoint", false};
    Protobuf graph = {file, checkpoint_string(&model->checkpoint, text_of(OBJECT_GRAPH_KEY))};
    size_t id = 0;
    FOR_EACH_REPEATED(field, graph, OBJECTS_NODE)
        if (id < model->objects.count)
            model->objects.items[id++].tracked = field.content;
    model->has_tracked = true;
}

const Op *variable_of_object(SavedModel *model, Object *object)
{
    Context *context = model->importer.context;
    if (object->global)
        return object->global;
    if (!model->has_tracked)
        read_tracked_objects(model);
    Protobuf variable = protobuf_message(object->message, OBJECT_VARIABLE);
    const char *name = text_to_string(context->arena, protobuf_string(variable, SAVED_VARIABLE_NAME));
    const Type *declared = tf_type(context, protobuf_integer(variable, SAVED_VARIABLE_DTYPE),
                                   tf_read_shape(protobuf_message(variable, SAVED_VARIABLE_SHAPE)));
    Restore restore = {0};
    FOR_EACH_REPEATED(field, object->tracked, TRACKED_ATTRIBUTE)
        if (text_is(protobuf_string(field.content, TRACKED_ATTRIBUTE_NAME), "VARIABLE_VALUE"))
            restore.key = protobuf_string(field.content, TRACKED_ATTRIBUTE_KEY);
    if (restore.key.size == 0 || !protobuf_present(variable)) {
        report_error(
            context->diagnostics, name,
            "the checkpoint holds no value for the variable '%s'; it seems to belong to another model", name);
        return NULL;
    }
    return object->global = make_global(model, name, declared, restore_value(model, declared, restore));
}

/* The constant that a variable is initialised with, or NULL. */
static const Constant *initial_value(SavedModel *model, const Node *variable)
{
    Context *context = model->importer.context;
    Graph *graph = model->importer.graph;
    const char *name = string_format(context->arena, "%s/Assign", node_name(graph, variable));
    Node *assignment = map_get(&graph->by_name, text_of(name));
    if (!assignment || !node_parse(graph, assignment) || !is_assignment(assignment))
        return NULL;
    const Node *value = origin(assignment, 1).node;
    if (origin(assignment, 0).node != variable || !value || node_role(value) != TF_CONST)
        return NULL;
    const Type *type;
    const Attr *attr =
        tf_read_tensor(context, protobuf_message(node_attr(value, "value"), VALUE_TENSOR), name, &type);
    return attr && attr->kind == ATTR_CONSTANT ? attr->constant : NULL;
}

static const Op *variable_of_saver(SavedModel *model, const Node *node)
{
    Context *context = model->importer.context;
    Protobuf stated = protobuf_message(node_attr(node, "shape"), VALUE_SHAPE);
    Shape shape = tf_read_shape(stated);
    /* Here too an empty shape once meant that nothing is known. */
    if (shape.rank == 0 && node_role(node) == TF_REF_VARIABLE)
        shape = UNRANKED_SHAPE;
    const Type *declared = tf_type(context, protobuf_integer(node_attr(node, "dtype"), VALUE_TYPE), shape);
    const Restore *restore = map_get(&model->restores, variable_name(node));
    const char *name = node_name(model->importer.graph, node);
    if (restore)
        return make_global(model, name, declared, restore_value(model, declared, *restore));

    /* What no saver restores is a local variable, set when the model is loaded. But a saved variable's
     * initialiser is stale, so the checkpoint has the first word. */
    bool has_saver = protobuf_present(protobuf_message(model->meta_graph, META_SAVER));
    bool may_be_saved = model->objects.count == 0 &&
                        (has_saver || source_has_file(model->checkpoint.source, CHECKPOINT_INDEX));
    if (may_be_saved && checkpoint_has(&model->checkpoint, node->name))
        return make_global(model, name, declared,
                           restore_value(model, declared, (Restore){.key = node->name}));
    const Constant *value = has_saver && model->restores.count == 0 ? NULL : initial_value(model, node);
    if (!value)
        report_error(context->diagnostics, name, "the checkpoint holds no value for the variable '%s'", name);
    return make_global(model, name, declared, value);
}

const Op *variable_of_node(Importer *importer, Node *node)
{
    SavedModel *model = (SavedModel *)importer;
    Object *object = map_get_pointer(&model->variable_objects, node);
    if (object)
        return variable_of_object(model, object);
    const Op *global = map_get(&model->globals, variable_name(node));
    if (!global) {
        global = variable_of_saver(model, node);
        *map_slot(importer->context->arena, &model->globals, variable_name(node)) = (Op *)global;
    }
    return global;
}
