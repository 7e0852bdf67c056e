/* Writes a .tflite file: all its tables, and then the constants, each evaluated only as it goes out.
 *
 *     | tables | padding, size | data | padding, size | data | ... | padding | associated files |
 *
 * With its 32-bit size in front, each piece of data is a vector that its buffer refers to. Past 2 GiB no
 * reference can reach, so buffers give the data's position in the file instead. */
#include "compiler/tflite/dialect.h"
#include "compiler/tflite/schema.h"
#include "compiler/tflite/tflite.h"
#include "compiler/tflite/writer.h"

#define FILE_NAME "model.tflite"

enum {
    /* XNNPACK may read this far past the end of a weight. */
    END_PADDING = 16,
    /* More than the tables of one buffer or one operator code take. */
    TABLE_BOUND = 64,
    BYTE_CODE_LIMIT = 127,
};

#define MAX_FILE_BYTES (UINT64_C(1) << 40)

/* Where in the tail the data that follows offset `end` starts. */
static uint64_t next_data_offset(uint64_t end)
{
    return (end + sizeof(uint32_t) + FLAT_TAIL_ALIGNMENT - 1) / FLAT_TAIL_ALIGNMENT * FLAT_TAIL_ALIGNMENT;
}

/* No less than the size of the file; it stops counting past MAX_FILE_BYTES. */
static uint64_t file_size_bound(const Writer *writer)
{
    uint64_t size = 0;
    for (size_t i = 0; i < writer->constants.count && size <= MAX_FILE_BYTES; i++)
        size = next_data_offset(size) + type_bytes(writer->constants.items[i]->type);
    size_t tables = writer->constants.count + writer->codes.count + 2 * writer->subgraphs.count;
    return size + writer->flat.size + TABLE_BOUND * (tables + 4);
}

static FlatRef write_buffers(Writer *writer, bool by_position)
{
    FlatBuilder *flat = &writer->flat;
    FlatRef *buffers = NEW_ARRAY(flat->arena, FlatRef, writer->constants.count + 1);
    flat_begin_table(flat);
    buffers[0] = flat_end_table(flat); /* for every tensor without data */
    uint64_t end = 0;
    for (size_t i = 0; i < writer->constants.count; i++) {
        uint64_t offset = next_data_offset(end), size = type_bytes(writer->constants.items[i]->type);
        flat_begin_table(flat);
        if (by_position) {
            flat_add_tail_position(flat, BUFFER_OFFSET, offset);
            flat_add_long(flat, BUFFER_SIZE, size);
        } else {
            flat_add_ref(flat, BUFFER_DATA, flat_tail_vector(offset - sizeof(uint32_t)));
        }
        buffers[i + 1] = flat_end_table(flat);
        end = offset + size;
    }
    return flat_ref_vector(flat, buffers, writer->constants.count + 1);
}

static FlatRef write_codes(Writer *writer)
{
    FlatBuilder *flat = &writer->flat;
    FlatRef *codes = NEW_ARRAY(flat->arena, FlatRef, writer->codes.count);
    for (size_t i = 0; i < writer->codes.count; i++) {
        OperatorCode code = writer->codes.items[i];
        flat_begin_table(flat);
        flat_add_int(flat, CODE_BUILTIN, code.builtin, 0);
        flat_add_ref(flat, CODE_CUSTOM, code.custom);
        flat_add_int(flat, CODE_VERSION, code.version, 1);
        flat_add_byte(flat, CODE_BYTE, code.builtin < BYTE_CODE_LIMIT ? code.builtin : BYTE_CODE_LIMIT, 0);
        codes[i] = flat_end_table(flat);
    }
    return flat_ref_vector(flat, codes, writer->codes.count);
}

static Text finish_tables(Writer *writer, const Op *module, FlatRef metadata, bool by_position)
{
    FlatBuilder *flat = &writer->flat;
    FlatRef buffers = write_buffers(writer, by_position);
    FlatRef codes = write_codes(writer);
    FlatRef subgraphs = flat_ref_vector(flat, writer->subgraphs.items, writer->subgraphs.count);
    FlatRef signatures = flat_ref_vector(flat, writer->signatures.items, writer->signatures.count);
    FlatRef description =
        flat_string(flat, op_attr(module, DESCRIPTION_ATTR) ? op_string(module, DESCRIPTION_ATTR)
                                                            : "smelt " SMELT_VERSION);
    flat_begin_table(flat);
    flat_add_int(flat, MODEL_VERSION, TFLITE_SCHEMA_VERSION, 0);
    flat_add_ref(flat, MODEL_OPERATOR_CODES, codes);
    flat_add_ref(flat, MODEL_SUBGRAPHS, subgraphs);
    flat_add_ref(flat, MODEL_DESCRIPTION, description);
    flat_add_ref(flat, MODEL_BUFFERS, buffers);
    flat_add_ref(flat, MODEL_METADATA, metadata);
    flat_add_ref(flat, MODEL_SIGNATURES, signatures);
    return flat_finish(flat, flat_end_table(flat), TFLITE_IDENTIFIER);
}

static bool write_data(Context *context, const ArtifactSink *sink, const Constant *constant)
{
    size_t size = type_bytes(constant->type);
    if (!size)
        return true;
    /* Opening would copy data that is not aligned, as ONNX's seldom is. */
    if (!constant->recipe && !constant->is_splat && !constant->is_elided)
        return sink->write(sink->user, FILE_NAME, constant->data, size);
    OpenConstant open = constant_open(context, constant);
    bool written = !failed(context) && sink->write(sink->user, FILE_NAME, open.tensor.data, size);
    constant_close(context, &open);
    return written;
}

static bool write_tail(const Writer *writer, const Op *module, uint64_t position, const ArtifactSink *sink)
{
    uint64_t end = 0;
    for (size_t i = 0; i < writer->constants.count; i++) {
        const Constant *constant = writer->constants.items[i];
        uint64_t offset = next_data_offset(end), size = type_bytes(constant->type);
        uint32_t length = (uint32_t)size;
        char gap[FLAT_TAIL_ALIGNMENT + sizeof length] = {0};
        memcpy(gap + (offset - end) - sizeof length, &length, sizeof length);
        if (!keep_going(writer->context) || !sink->write(sink->user, FILE_NAME, gap, offset - end) ||
            !write_data(writer->context, sink, constant))
            return false;
        end = offset + size;
    }
    Text archive = associated_files(writer->context, module, position + end + END_PADDING);
    return !failed(writer->context) &&
           sink->write(sink->user, FILE_NAME, (const char[END_PADDING]){0}, END_PADDING) &&
           (!archive.size || sink->write(sink->user, FILE_NAME, archive.data, archive.size));
}

bool tflite_write(Context *context, Op *module, const ArtifactSink *sink)
{
    Writer writer = {.context = context, .flat = {.arena = context->arena}};
    writer.symbols = symbol_table(context, module);
    FOR_EACH_FUNCTION(function, module)
        if (symbol_is_public(function))
            subgraph_of(&writer, function);
    for (size_t i = 0; i < writer.functions.count && keep_going(context); i++)
        write_subgraph(&writer, writer.functions.items[i]);
    FlatRef metadata = write_metadata(&writer, module);
    if (failed(context))
        return false;
    if (!writer.subgraphs.count)
        return report_error(context->diagnostics, NULL, "the module has no public function to write");
    uint64_t size = file_size_bound(&writer);
    if (size > MAX_FILE_BYTES)
        return report_error(context->diagnostics, NULL,
                            "the constants of a TFLite file may take 1 TiB at most");

    Text tables = finish_tables(&writer, module, metadata, size >= INT32_MAX);
    if (tables.size >= INT32_MAX)
        return report_error(context->diagnostics, NULL, "the graph of a TFLite file may take 2 GiB at most");
    return sink->write(sink->user, FILE_NAME, tables.data, tables.size) &&
           write_tail(&writer, module, tables.size, sink);
}
