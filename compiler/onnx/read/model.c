#include "compiler/onnx/read/reader.h"

/* A model starts with its small IR version and one of its other fields; a GraphDef never starts with a
 * number. One whose writer gave no version is known by its graph and its opsets. */
bool onnx_is_model(Text bytes)
{
    const uint8_t *start = (const uint8_t *)bytes.data;
    if (bytes.size > 2 && start[0] == MODEL_IR_VERSION << 3)
        return start[1] < 0x80 && start[2] >> 3 > MODEL_IR_VERSION && start[2] >> 3 <= MODEL_OPSETS;
    ProtobufFile file = {0};
    Protobuf model = {&file, bytes};
    return protobuf_count(model, MODEL_GRAPH) == 1 && protobuf_count(model, MODEL_OPSETS) && !file.corrupt;
}

Text onnx_function_key(Arena *arena, Text domain, Text name, Text overload)
{
    return text_of(string_format(arena, "%.*s:%.*s:%.*s", TEXT_ARGUMENTS(domain), TEXT_ARGUMENTS(name),
                                 TEXT_ARGUMENTS(overload)));
}

static void list_functions(Reader *reader, Protobuf model)
{
    Arena *arena = reader->context->arena;
    FOR_EACH_REPEATED(field, model, MODEL_FUNCTIONS) {
        Protobuf function = field.content;
        Text key = onnx_function_key(arena, protobuf_string(function, FUNCTION_DOMAIN),
                                     protobuf_string(function, FUNCTION_NAME),
                                     protobuf_string(function, FUNCTION_OVERLOAD));
        *map_slot(arena, &reader->functions, key) = arena_copy(arena, &function, sizeof function);
    }
}

Op *onnx_read(Context *context, const ModelSource *source)
{
    ProtobufFile file = {.diagnostics = context->diagnostics, .description = "ONNX model"};
    Reader reader = {.context = context, .source = source, .file = &file};
    Protobuf model = {.file = &file};
    if (!source->read(source->user, MODEL_FILE, &model.bytes))
        return NULL;
    for (size_t i = 0; i < source->files.count; i++)
        *map_slot(context->arena, &reader.files, text_of(source->files.items[i])) = (void *)source;

    list_functions(&reader, model);
    if (!protobuf_present(protobuf_message(model, MODEL_GRAPH)))
        protobuf_corrupt(&file, "it has no graph");
    Op *module = module_create(context);
    if (!failed(context))
        onnx_read_graph(&reader, model, function_create(context, module, "main", true));
    if (failed(context))
        return NULL;
    for (size_t i = 0; i < reader.missing_files.count; i++)
        source->request(source->user, reader.missing_files.items[i]);
    return failed(context) ? NULL : module;
}
