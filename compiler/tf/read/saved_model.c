/* Chooses a SavedModel's meta graph and its signatures, and imports them. */
#include "compiler/tf/read/saved_model.h"

#include <stdlib.h>

#include "compiler/tf/read/custom.h"
#include "compiler/tf/read/fields.h"
#include "compiler/tf/tf.h"

#define BINARY_FILE "saved_model.pb"
#define TEXT_FILE "saved_model.pbtxt"

enum { MAX_LISTED_CHOICES = 40 };

static bool is_text(Text bytes)
{
    Text name = protobuf_text_first_field(bytes);
    return text_is(name, "saved_model_schema_version") || text_is(name, "meta_graphs");
}

/* Schema version 1, then a meta graph, which starts with its description or its graph. */
static bool is_binary(Text bytes)
{
    uint64_t size = 0;
    if (!text_starts_with(bytes, "\x08\x01\x12"))
        return false;
    bytes = (Text){bytes.data + 3, bytes.size - 3};
    return protobuf_take_varint(&bytes, &size) &&
           (text_starts_with(bytes, "\x0a") || text_starts_with(bytes, "\x12"));
}

bool tf_is_saved_model_file(Text bytes)
{
    return is_binary(bytes) || is_text(bytes);
}

bool tf_is_saved_model(const ModelSource *source)
{
    return source_has_file(source, BINARY_FILE) || source_has_file(source, TEXT_FILE);
}

static bool read_message(Context *context, const ModelSource *source, Protobuf *message)
{
    const char *name = source_has_file(source, BINARY_FILE) ? BINARY_FILE
                       : source_has_file(source, TEXT_FILE) ? TEXT_FILE
                                                            : MODEL_FILE;
    message->file = NEW(context->arena, ProtobufFile);
    *message->file = (ProtobufFile){context->diagnostics, "SavedModel", false};
    if (!string_equal(name, MODEL_FILE))
        message->file->description = string_format(context->arena, "SavedModel (%s)", name);
    if (!source->read(source->user, name, &message->bytes))
        return false;
    if (message->bytes.size == 0)
        return protobuf_corrupt(message->file, "the file is empty");
    if (string_equal(name, TEXT_FILE) || is_text(message->bytes))
        return protobuf_from_text(context->diagnostics, name, message->bytes, tf_saved_model_fields,
                                  &message->bytes);
    return true;
}

/* The best is tagged "serve" and nothing else, such as "gpu". */
static Protobuf choose_meta_graph(Protobuf saved_model)
{
    Protobuf best = {.file = saved_model.file};
    int best_score = -1;
    FOR_EACH_REPEATED(field, saved_model, SAVED_MODEL_META_GRAPH) {
        bool serves = false, has_others = false;
        FOR_EACH_REPEATED(tag, protobuf_message(field.content, META_INFO), INFO_TAG)
            *(text_is(tag.content.bytes, "serve") ? &serves : &has_others) = true;
        int score = serves + (serves && !has_others);
        if (score > best_score) {
            best = field.content;
            best_score = score;
        }
    }
    if (!protobuf_present(protobuf_message(best, META_GRAPH)))
        protobuf_corrupt(saved_model.file, "it holds no graph");
    return best;
}

static int compare_names(const char *a, const char *b)
{
    int order = text_compare_natural(text_of(a), text_of(b));
    return order ? order : strcmp(a, b);
}

static int compare_ports(const void *a, const void *b)
{
    return compare_names(((const Port *)a)->name, ((const Port *)b)->name);
}

static int compare_entries(const void *a, const void *b)
{
    return compare_names(((const Entry *)a)->key, ((const Entry *)b)->key);
}

void ports_sort(Context *context, Ports ports)
{
    if (ports.count > 1)
        qsort(ports.items, ports.count, sizeof *ports.items, compare_ports);
    for (size_t i = 1; i < ports.count; i++)
        if (string_equal(ports.items[i - 1].name, ports.items[i].name))
            report_error(context->diagnostics, NULL, "two tensors of one signature are named '%s'",
                         ports.items[i].name);
}

static Entries list_signatures(SavedModel *model)
{
    Arena *arena = model->importer.context->arena;
    Entries entries = {0};
    FOR_EACH_REPEATED(field, model->meta_graph, META_SIGNATURE) {
        Text key = protobuf_string(field.content, PROTOBUF_KEY);
        if (!text_starts_with(key, "__saved_model_"))
            PUSH(arena, entries,
                 (Entry){text_to_string(arena, key),
                         .signature = protobuf_message(field.content, PROTOBUF_VALUE)});
    }
    if (entries.count > 1)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
    for (size_t i = 1; i < entries.count; i++)
        if (string_equal(entries.items[i - 1].key, entries.items[i].key))
            protobuf_corrupt(model->meta_graph.file, "two signatures have one key");
    return entries;
}

static const Entry *find_entry(Entries entries, const char *key)
{
    for (size_t i = 0; i < entries.count; i++)
        if (string_equal(entries.items[i].key, key))
            return &entries.items[i];
    return NULL;
}

static const char *list_keys(Arena *arena, Entries entries, const Entry *except)
{
    Buffer list = {.arena = arena};
    for (size_t i = 0; i < entries.count && i < MAX_LISTED_CHOICES; i++)
        if (&entries.items[i] != except)
            buffer_format(&list, "%s'%s'", list.size ? ", " : "", entries.items[i].key);
    if (entries.count > MAX_LISTED_CHOICES)
        buffer_format(&list, " and %zu more", entries.count - MAX_LISTED_CHOICES);
    return buffer_string(&list);
}

/* The signatures, or for want of any the saved functions nearest to the root. */
static Entries list_candidates(SavedModel *model, const char **noun)
{
    Entries entries = list_signatures(model);
    *noun = entries.count ? "signatures" : "saved functions";
    if (entries.count > 0)
        return entries;
    size_t top_count = 0;
    entries = objects_list_functions(model, &top_count);
    if (top_count > 0)
        entries.count = top_count;
    if (entries.count == 0)
        report_error(
            model->importer.context->diagnostics, NULL,
            "the SavedModel has no signature and no traced tf.function; save it with signatures=..., "
            "or call its function once before saving");
    return entries;
}

static Entries choose_named(SavedModel *model, Names keys, Entries candidates, const char *noun)
{
    Context *context = model->importer.context;
    Entries chosen = {0}, functions = {0};
    for (size_t i = 0; i < keys.count && !failed(context); i++) {
        const Entry *entry = find_entry(candidates, keys.items[i]);
        if (!entry && functions.count == 0)
            functions = objects_list_functions(model, &(size_t){0});
        if (!entry)
            entry = find_entry(functions, keys.items[i]);
        if (!entry)
            report_error(context->diagnostics, NULL, "--signature: the SavedModel has no '%s'; its %s are %s",
                         keys.items[i], noun, list_keys(context->arena, candidates, NULL));
        else if (!find_entry(chosen, entry->key))
            PUSH(context->arena, chosen, *entry);
    }
    return chosen;
}

static Entries choose_entries(SavedModel *model, const ModelSource *source)
{
    Context *context = model->importer.context;
    const char *noun;
    Entries candidates = list_candidates(model, &noun);
    if (source->signatures.count > 0 && !source->all_signatures)
        return choose_named(model, source->signatures, candidates, noun);

    const Entry *usual = find_entry(candidates, "serving_default");
    Entries chosen = {0};
    if (usual)
        PUSH(context->arena, chosen, *usual);
    if (source->all_signatures || candidates.count <= 1) {
        for (size_t i = 0; i < candidates.count; i++)
            if (&candidates.items[i] != usual)
                PUSH(context->arena, chosen, candidates.items[i]);
    } else if (usual) {
        report_remark(context->diagnostics, NULL,
                      "compiling 'serving_default' and leaving out %s; see --signature and --all-signatures",
                      list_keys(context->arena, candidates, usual));
    } else {
        report_error(context->diagnostics, NULL,
                     "the SavedModel has several %s: %s; choose with --signature, or pass --all-signatures",
                     noun, list_keys(context->arena, candidates, NULL));
    }
    return chosen;
}

static Ports read_ports(SavedModel *model, const Entry *entry, uint32_t side)
{
    Context *context = model->importer.context;
    Ports ports = {0};
    FOR_EACH_REPEATED(field, entry->signature, side) {
        Port port = {.name = text_to_string(context->arena, protobuf_string(field.content, PROTOBUF_KEY))};
        Protobuf tensor = protobuf_message(field.content, PROTOBUF_VALUE);
        Protobuf shape = protobuf_message(tensor, PORT_SHAPE);
        Text name = protobuf_string(tensor, PORT_NAME);
        port.type = tf_type(context, protobuf_integer(tensor, PORT_DTYPE),
                            protobuf_present(shape) ? tf_read_shape(shape) : UNRANKED_SHAPE);
        if (name.size == 0)
            report_error(context->diagnostics, port.name,
                         "'%s' of the signature '%s' is sparse or ragged; only dense tensors are supported",
                         port.name, entry->key);
        else if (!graph_find_edge(model->importer.graph, name, &port.edge) ||
                 port.edge.output == CONTROL_EDGE)
            report_error(context->diagnostics, port.name,
                         "the graph is corrupt: the signature '%s' names '%.*s', which no node gives",
                         entry->key, TEXT_ARGUMENTS(name));
        else if (protobuf_integer(tensor, PORT_DTYPE) == DT_INVALID)
            port.type = type_with_shape(
                context,
                node_result_types(context, port.edge.node, NO_VALUES, port.edge.output + 1)[port.edge.output],
                port.type->shape);
        PUSH(context->arena, ports, port);
    }
    ports_sort(context, ports);
    return ports;
}

/* A signature without outputs names no node, so only the object graph knows what it does. */
static const Entry *signature_as_function(SavedModel *model, const Entry *entry)
{
    if (protobuf_count(entry->signature, SIGNATURE_OUTPUT) > 0)
        return NULL;
    return find_entry(objects_list_functions(model, &(size_t){0}),
                      string_format(model->importer.context->arena, "signatures.%s", entry->key));
}

static void import_signature(SavedModel *model, const Entry *entry, const char *symbol)
{
    const Entry *function = entry->trace.data ? entry : signature_as_function(model, entry);
    if (function) {
        objects_import_function(model, symbol, function->trace);
        return;
    }
    Ports inputs = read_ports(model, entry, SIGNATURE_INPUT);
    Ports outputs = read_ports(model, entry, SIGNATURE_OUTPUT);
    if (failed(model->importer.context))
        return;
    Plan plan = import_plan(&model->importer, inputs, outputs);
    variables_bind(model, plan);
    import_entry(&model->importer, symbol, inputs, outputs, plan);
}

Op *tf_read_saved_model(Context *context, const ModelSource *source)
{
    Protobuf message;
    if (!read_message(context, source, &message))
        return NULL;
    SavedModel *model = NEW(context->arena, SavedModel);
    model->meta_graph = choose_meta_graph(message);
    model->checkpoint = (Checkpoint){.context = context, .source = source};
    Graph *graph = graph_read(context, protobuf_message(model->meta_graph, META_GRAPH));
    if (graph && source->allow_custom_ops) {
        graph->library->allows_custom_ops = true;
        library_define_ops(graph->library,
                           protobuf_message(protobuf_message(model->meta_graph, META_INFO), INFO_OPS));
    }
    if (!graph)
        return NULL;
    model->importer = (Importer){context, graph, module_create(context), variable_of_node,
                                 .unfed_advice = "which is not among the signature's inputs"};
    objects_read(model);
    variables_prepare(model);

    Entries entries = choose_entries(model, source);
    const char **symbols = NEW_ARRAY(context->arena, const char *, entries.count);
    for (size_t i = 0; i < entries.count; i++)
        symbols[i] = import_symbol(&model->importer, entries.items[i].key);
    for (size_t i = 0; i < entries.count && !failed(context); i++) {
        const char *key = entries.items[i].key;
        import_signature(model, &entries.items[i], symbols[i]);
        if (!failed(context) && !string_equal(function_signature_key(model->importer.entry), key))
            op_set_attr(context, model->importer.entry, SIGNATURE_ATTR, attr_string(context, key));
    }
    return import_finish(&model->importer);
}
