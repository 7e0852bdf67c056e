/* Chooses a .tflite file's signatures, and reads the subgraphs that they reach. */
#include "compiler/ir/rewrite.h"
#include "compiler/tflite/read/reader.h"
#include "compiler/tflite/tflite.h"

enum { IDENTIFIER_POSITION = 4 };

bool tflite_is_model(Text bytes)
{
    return bytes.size > IDENTIFIER_POSITION &&
           text_starts_with((Text){bytes.data + IDENTIFIER_POSITION, bytes.size - IDENTIFIER_POSITION},
                            TFLITE_IDENTIFIER);
}

bool reader_is_sound(Reader *reader)
{
    if (reader->file.is_corrupt)
        report_error(reader->context->diagnostics, MODEL_FILE,
                     "the file is truncated or corrupt: it refers to what it does not hold; save or download "
                     "it again");
    return !failed(reader->context);
}

bool reader_corrupt(Reader *reader, const char *format, ...)
{
    Buffer cause = {.arena = reader->context->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&cause, format, arguments);
    va_end(arguments);
    return reader_is_sound(reader) &&
           report_error(reader->context->diagnostics, MODEL_FILE, "the file is corrupt: %s", cause.data);
}

/* The stem, or the stem and a number, whichever the set lacks. It is added. */
static const char *take_name(Arena *arena, Map *taken, const char *stem)
{
    const char *name = stem;
    for (size_t number = taken->count; map_get(taken, text_of(name)); number++)
        name = string_format(arena, "%s_%zu", stem, number);
    *map_slot(arena, taken, text_of(name)) = taken;
    return name;
}

Op *reader_add_function(Reader *reader, const char *stem, bool is_public)
{
    return function_create(reader->context, reader->module,
                           take_name(reader->context->arena, &reader->symbols, stem), is_public);
}

/* The ports stand in the order of the subgraph's tensors, on which metadata and callers by index rely. A
 * signature may give one tensor several names. */
static void name_ports(Reader *reader, FlatTable subgraph, FlatTable signature, Op *function, Side side)
{
    Context *context = reader->context;
    FlatVector tensors = flat_get_tables(subgraph, SUBGRAPH_TENSORS);
    FlatVector indices =
        flat_get_vector(subgraph, side == INPUTS ? SUBGRAPH_INPUTS : SUBGRAPH_OUTPUTS, sizeof(int32_t));
    FlatVector ports = flat_get_tables(signature, side == INPUTS ? SIGNATURE_INPUTS : SIGNATURE_OUTPUTS);
    VECTOR(const char *) *names =
        arena_allocate(context->arena, tensors.count, sizeof *names); /* last first */
    for (size_t i = ports.count; i-- > 0;) {
        FlatTable port = flat_table_at(ports, i);
        uint32_t tensor = (uint32_t)flat_get_int(port, PORT_TENSOR, 0);
        if (flat_table_at(tensors, tensor).position)
            PUSH(context->arena, names[tensor], flat_get_string(context->arena, port, PORT_NAME));
    }
    Map taken = {0};
    for (size_t i = 0; i < indices.count && reader_is_sound(reader); i++) {
        size_t tensor = (size_t)flat_integer_at(indices, i);
        const char *name = names[tensor].count
                               ? names[tensor].items[--names[tensor].count]
                               : flat_get_string(context->arena, flat_table_at(tensors, tensor), TENSOR_NAME);
        name = take_name(context->arena, &taken,
                         *name ? name : function_port_name(context, function, side, (int)i));
        function_set_port_attr(context, function, side, (int)i, INTERFACE_NAME_ATTR,
                               attr_string(context, name));
    }
}

static const char *key_of(Reader *reader, FlatTable signature)
{
    const char *key = flat_get_string(reader->context->arena, signature, SIGNATURE_KEY);
    return *key ? key : "serving_default";
}

static void read_signature(Reader *reader, FlatTable signature)
{
    Context *context = reader->context;
    const char *key = key_of(reader, signature);
    FlatTable subgraph =
        flat_table_at(reader->subgraphs, (uint32_t)flat_get_int(signature, SIGNATURE_SUBGRAPH, 0));
    Op *function = reader_add_function(reader, string_equal(key, "serving_default") ? "main" : key, true);
    if (!string_equal(function_signature_key(function), key))
        op_set_attr(context, function, SIGNATURE_ATTR, attr_string(context, key));
    read_subgraph(reader, subgraph, function);
    for (Side side = INPUTS; side <= OUTPUTS && reader_is_sound(reader); side++)
        name_ports(reader, subgraph, signature, function, side);
}

static bool is_named(Names names, const char *key)
{
    for (size_t i = 0; i < names.count; i++)
        if (string_equal(names.items[i], key))
            return true;
    return false;
}

static void read_signatures(Reader *reader, const ModelSource *source)
{
    Context *context = reader->context;
    FlatVector signatures = flat_get_tables(reader->model, MODEL_SIGNATURES);
    bool is_default = !source->signatures.count && !source->all_signatures && signatures.count > 1;
    Names wanted = is_default ? (Names){(const char *[]){"serving_default"}, 1} : source->signatures;
    Buffer left_out = {.arena = context->arena};
    Map keys = {0};
    for (size_t i = 0; i == 0 || (i < signatures.count && keep_going(context)); i++) {
        /* An absent table reads as a signature of subgraph 0 that names nothing. */
        FlatTable signature = signatures.count ? flat_table_at(signatures, i) : (FlatTable){&reader->file, 0};
        const char *key = key_of(reader, signature);
        if (take_name(context->arena, &keys, key) != key)
            reader_corrupt(reader, "two signatures have the key '%s'", key);
        else if (source->all_signatures || !wanted.count || is_named(wanted, key))
            read_signature(reader, signature);
        else
            buffer_format(&left_out, "%s'%s'", left_out.size ? ", " : "", key);
    }
    for (size_t i = 0; i < wanted.count && reader_is_sound(reader); i++) {
        if (map_get(&keys, text_of(wanted.items[i])))
            continue;
        if (is_default)
            report_error(
                context->diagnostics, NULL,
                "the file has several signatures: %s; choose with --signature, or pass --all-signatures",
                buffer_string(&left_out));
        else
            report_error(context->diagnostics, NULL, "--signature: the file has no '%s'%s%s", wanted.items[i],
                         left_out.size ? "; it has " : "", buffer_string(&left_out));
    }
    if (is_default && !failed(context))
        report_remark(context->diagnostics, NULL,
                      "compiling 'serving_default' and leaving out %s; see --signature and --all-signatures",
                      buffer_string(&left_out));
}

Op *tflite_read(Context *context, const ModelSource *source)
{
    Reader reader = {
        .context = context, .allows_custom_ops = source->allow_custom_ops, .module = module_create(context)};
    if (!source->read(source->user, MODEL_FILE, &reader.file.bytes))
        return NULL;
    reader.model = flat_root(&reader.file);
    reader.codes = flat_get_tables(reader.model, MODEL_OPERATOR_CODES);
    reader.subgraphs = flat_get_tables(reader.model, MODEL_SUBGRAPHS);
    reader.buffers = flat_get_tables(reader.model, MODEL_BUFFERS);
    reader.constants = NEW_ARRAY(context->arena, const Constant *, reader.buffers.count);
    reader.functions = NEW_ARRAY(context->arena, Op *, reader.subgraphs.count);
    int version = flat_get_int(reader.model, MODEL_VERSION, 0);
    if (version != TFLITE_SCHEMA_VERSION)
        reader_corrupt(&reader, "its schema version is %d, and TFLite has only %d", version,
                       TFLITE_SCHEMA_VERSION);
    if (!reader_is_sound(&reader))
        return NULL;

    read_signatures(&reader, source);
    for (size_t i = 0; i < reader.pending.count && keep_going(context); i++) {
        size_t index = reader.pending.items[i];
        read_subgraph(&reader, flat_table_at(reader.subgraphs, index), reader.functions[index]);
    }
    read_metadata(&reader);
    if (reader_is_sound(&reader))
        report_refusals(context, "read");
    context->refusals = NULL;
    return failed(context) ? NULL : reader.module;
}
