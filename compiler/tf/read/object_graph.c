/* TensorFlow 2's object graph, and the tf.functions that are saved in it. */
#include <stdlib.h>

#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/saved_model.h"

enum { MAX_STRUCTURE_DEPTH = 64, MAX_PATH_LENGTH = 1024 };

void objects_read(SavedModel *model)
{
    Arena *arena = model->importer.context->arena;
    FOR_EACH_FIELD(field, protobuf_message(model->meta_graph, META_OBJECTS)) {
        if (field.number == OBJECTS_NODE)
            PUSH(arena, model->objects, (Object){field.content, .tracked.file = field.content.file});
        if (field.number == OBJECTS_TRACE) {
            Protobuf trace = protobuf_message(field.content, PROTOBUF_VALUE);
            *map_slot(arena, &model->traces, protobuf_string(field.content, PROTOBUF_KEY)) =
                arena_copy(arena, &trace, sizeof trace);
        }
    }
}

Object *object_at(SavedModel *model, uint64_t id)
{
    if (id < model->objects.count)
        return &model->objects.items[id];
    protobuf_corrupt(model->meta_graph.file, "it refers to an object that it lacks");
    return NULL;
}

/* A function that was traced for several kinds of input gives "name:0", "name:1" and so on. */
static void add_traces(Arena *arena, Entries *entries, const char *path, Protobuf object)
{
    Protobuf function = protobuf_message(object, OBJECT_FUNCTION);
    if (!protobuf_present(function))
        function = protobuf_message(object, OBJECT_BARE_TRACE);
    size_t count = protobuf_count(function, SAVED_FUNCTION_TRACE), index = 0;
    FOR_EACH_REPEATED(field, function, SAVED_FUNCTION_TRACE) {
        const char *key = count == 1 ? path : string_format(arena, "%s:%zu", path, index++);
        if (protobuf_present(field.content))
            PUSH(arena, *entries, (Entry){key, .trace = field.content.bytes});
    }
}

Entries objects_list_functions(SavedModel *model, size_t *top_count)
{
    Arena *arena = model->importer.context->arena;
    Entries entries = {0};
    const char **paths = NEW_ARRAY(arena, const char *, model->objects.count + 1);
    size_t *queue = NEW_ARRAY(arena, size_t, model->objects.count + 1), queued = model->objects.count > 0;
    paths[0] = "";
    for (size_t i = 0; i < queued; i++) {
        const char *parent = paths[queue[i]];
        FOR_EACH_REPEATED(child, model->objects.items[queue[i]].message, OBJECT_CHILD) {
            uint64_t id = (uint64_t)protobuf_integer(child.content, CHILD_ID);
            const Object *object = object_at(model, id);
            Text name = protobuf_string(child.content, CHILD_NAME);
            if (!object || strlen(parent) + name.size > MAX_PATH_LENGTH)
                continue;
            const char *path = string_format(arena, "%s%s%.*s", parent, i ? "." : "", TEXT_ARGUMENTS(name));
            add_traces(arena, &entries, path, object->message);
            if (!paths[id]) {
                paths[id] = path;
                queue[queued++] = id;
            }
        }
        if (i == 0)
            *top_count = entries.count;
    }
    return entries;
}

/* A tensor in a nest of lists and dictionaries. */
typedef struct {
    Protobuf spec;
    const char *path; /* its keys, if the outermost level has keys; else NULL */
} Leaf;

typedef VECTOR(Leaf) Leaves;

typedef struct {
    const char *key;
    Protobuf value;
} Member;

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const Member *)a)->key, ((const Member *)b)->key);
}

/* In TensorFlow's order, which takes a dictionary by its sorted keys. */
static void flatten(Context *context, Protobuf structure, const char *path, int depth, Leaves *leaves)
{
    Arena *arena = context->arena;
    ProtobufField field = protobuf_start(structure);
    if (!protobuf_next(&field))
        return;
    if (field.number == STRUCTURE_TENSOR)
        PUSH(arena, *leaves, (Leaf){field.content, path});
    bool has_keys = field.number == STRUCTURE_DICTIONARY || field.number == STRUCTURE_NAMED_TUPLE;
    if (!has_keys && field.number != STRUCTURE_LIST && field.number != STRUCTURE_TUPLE)
        return;
    if (depth == MAX_STRUCTURE_DEPTH) {
        report_error(context->diagnostics, NULL,
                     "a function's arguments or results are nested more than %d deep", MAX_STRUCTURE_DEPTH);
        return;
    }
    VECTOR(Member) members = {0};
    FOR_EACH_REPEATED(item, field.content,
                      field.number == STRUCTURE_NAMED_TUPLE ? NAMED_TUPLE_ITEM : COLLECTION_ITEM) {
        const char *key = has_keys ? text_to_string(arena, protobuf_string(item.content, PROTOBUF_KEY))
                                   : string_format(arena, "%zu", members.count);
        PUSH(arena, members,
             (Member){key, has_keys ? protobuf_message(item.content, PROTOBUF_VALUE) : item.content});
    }
    if (field.number == STRUCTURE_DICTIONARY && members.count > 1)
        qsort(members.items, members.count, sizeof *members.items, compare_members);
    for (size_t i = 0; i < members.count; i++) {
        const char *key = members.items[i].key;
        const char *inner = path                     ? string_format(arena, "%s_%s", path, key)
                            : depth == 0 && has_keys ? key
                                                     : NULL;
        flatten(context, members.items[i].value, inner, depth + 1, leaves);
    }
}

static const Type *spec_type(Context *context, Protobuf spec)
{
    return tf_type(context, protobuf_integer(spec, SPEC_DTYPE),
                   tf_read_shape(protobuf_message(spec, SPEC_SHAPE)));
}

/* Until they are sorted, ports stand in the function's order; the edge's output remembers that place. */
static Ports function_inputs(Context *context, const Function *function, Leaves leaves)
{
    Ports ports = {0};
    Map taken = {0};
    for (size_t i = 0; i < leaves.count; i++) {
        Text name = protobuf_string(leaves.items[i].spec, SPEC_NAME);
        if (name.size == 0)
            name = function->arguments.items[i]->name;
        for (size_t number = 1, length = name.size; map_get(&taken, name); number++)
            name = text_of(string_format(context->arena, "%.*s_%zu", (int)length, name.data, number));
        *map_slot(context->arena, &taken, name) = context;
        PUSH(context->arena, ports,
             (Port){text_to_string(context->arena, name),
                    spec_type(context, leaves.items[i].spec),
                    {NULL, (int)i}});
    }
    ports_sort(context, ports);
    return ports;
}

static Ports function_outputs(Context *context, Leaves leaves)
{
    Ports ports = {0};
    for (size_t i = 0; i < leaves.count; i++) {
        Leaf leaf = leaves.items[i];
        const char *name = leaf.path ? leaf.path : string_format(context->arena, "output_%zu", i);
        PUSH(context->arena, ports, (Port){name, spec_type(context, leaf.spec), {NULL, (int)i}});
    }
    ports_sort(context, ports);
    return ports;
}

static Value *captured_value(SavedModel *model, Builder *b, uint64_t id)
{
    Importer *importer = &model->importer;
    Object *object = object_at(model, id);
    if (!object)
        return NULL;
    if (protobuf_present(protobuf_message(object->message, OBJECT_VARIABLE))) {
        const Op *global = variable_of_object(model, object);
        return global ? import_handle(importer, global) : NULL;
    }
    Text name = protobuf_string(protobuf_message(object->message, OBJECT_CONSTANT), SAVED_CONSTANT_NODE);
    Edge edge;
    if (graph_find_edge(importer->graph, name, &edge) && edge.output == 0 && node_role(edge.node) == TF_CONST)
        return import_const(b, edge.node);
    report_error(b->context->diagnostics, b->source,
                 "the function '%s' uses a lookup table, an asset or another resource; only variables and "
                 "constants are supported",
                 b->source);
    return NULL;
}

void objects_import_function(SavedModel *model, const char *symbol, Text name)
{
    Importer *importer = &model->importer;
    Context *context = importer->context;
    const Protobuf *trace = map_get(&model->traces, name);
    Function *function = library_find(importer->graph->library, name);
    if (!trace)
        protobuf_corrupt(model->meta_graph.file, "a saved function has no description");
    if (!trace || !function || !function_plan(importer->graph->library, function))
        return;
    Leaves arguments = {0}, results = {0};
    flatten(context, protobuf_message(*trace, TRACE_INPUTS), NULL, 0, &arguments);
    flatten(context, protobuf_message(*trace, TRACE_OUTPUTS), NULL, 0, &results);
    size_t count = arguments.count;
    FOR_EACH_NUMBER(id, *trace, TRACE_BOUND_INPUT, PROTOBUF_VARINT)
        count++;
    if (count != function->arguments.count || results.count != function->results.count) {
        report_error(context->diagnostics, symbol,
                     "the function '%s' takes or gives sparse or ragged tensors, or variables; only dense "
                     "tensors are supported",
                     symbol);
        return;
    }

    Ports inputs = function_inputs(context, function, arguments),
          outputs = function_outputs(context, results);
    Builder b = import_begin_entry(importer, symbol, inputs);
    Value **operands = NEW_ARRAY(context->arena, Value *, count), **captured = operands + inputs.count;
    for (size_t i = 0; i < inputs.count; i++)
        operands[inputs.items[i].edge.output] = b.block->arguments[i];
    FOR_EACH_NUMBER(id, *trace, TRACE_BOUND_INPUT, PROTOBUF_VARINT)
        *captured++ = captured_value(model, &b, id.value);
    Values given = import_call(importer, &b, function, (Values){operands, (int)count});
    if (failed(context))
        return;
    Value **returned = NEW_ARRAY(context->arena, Value *, outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        returned[i] = given.items[outputs.items[i].edge.output];
    import_end_entry(&b, outputs, (Values){returned, (int)outputs.count});
}
