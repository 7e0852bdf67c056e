/* What a file holds beside its graphs, as attributes of the module. */
#include "compiler/formats/zip.h"
#include "compiler/tflite/dialect.h"
#include "compiler/tflite/read/reader.h"

static const Attr *bytes_attr(Context *context, Text bytes)
{
    const Type *type = type_tensor(context, ELEMENT_U8, SHAPE((int64_t)bytes.size));
    return attr_constant(context, constant_view(context, type, bytes.data));
}

void read_metadata(Reader *reader)
{
    Context *context = reader->context;
    const char *description = flat_get_string(context->arena, reader->model, MODEL_DESCRIPTION);
    if (*description)
        op_set_attr(context, reader->module, DESCRIPTION_ATTR, attr_string(context, description));

    FlatVector tables = flat_get_tables(reader->model, MODEL_METADATA);
    const Attr **entries = NEW_ARRAY(context->arena, const Attr *, tables.count);
    for (size_t i = 0; i < tables.count; i++) {
        FlatTable table = flat_table_at(tables, i);
        const Attr *name = attr_string(context, flat_get_string(context->arena, table, METADATA_NAME));
        Text data = read_buffer(reader, (uint32_t)flat_get_int(table, METADATA_BUFFER, 0));
        entries[i] = attr_dictionary(context, ATTRS({"name", name}, {"data", bytes_attr(context, data)}));
    }
    if (tables.count)
        op_set_attr(context, reader->module, METADATA_ATTR, attr_array(context, entries, (int)tables.count));

    Text archive = zip_rebase(context->arena, reader->file.bytes, 0);
    if (archive.size)
        op_set_attr(context, reader->module, ASSOCIATED_FILES_ATTR, bytes_attr(context, archive));
}
