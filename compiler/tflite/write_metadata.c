/* The metadata and associated files that a module brought from a .tflite file. */
#include "compiler/formats/zip.h"
#include "compiler/tflite/dialect.h"
#include "compiler/tflite/schema.h"
#include "compiler/tflite/writer.h"

/* These speak of the numbers of tensors and operators, or of the operators' versions. */
static const char *const tied_to_graph[] = {"OfflineMemoryAllocation", "model_control_dependencies",
                                            "debug_metadata", "min_runtime_version"};

static bool is_tied_to_graph(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tied_to_graph); i++)
        if (string_equal(name, tied_to_graph[i]))
            return true;
    return false;
}

FlatRef write_metadata(Writer *writer, const Op *module)
{
    Context *context = writer->context;
    const Attr *list = op_attr(module, METADATA_ATTR);
    FlatRefs tables = {0};
    for (int i = 0; list && list->kind == ATTR_ARRAY && i < list->array.count; i++) {
        const Attr *entry = list->array.items[i];
        Attrs fields = entry->kind == ATTR_DICTIONARY ? entry->dictionary : NO_ATTRS;
        const Attr *name = attrs_find(fields, "name"), *data = attrs_find(fields, "data");
        if (!name || name->kind != ATTR_STRING || !data || data->kind != ATTR_CONSTANT) {
            op_error(context, module, "needs a string 'name' and dense 'data' in each entry of '%s'",
                     METADATA_ATTR);
        } else if (is_tied_to_graph(name->text.data)) {
            report_remark(context->diagnostics, NULL,
                          "leaving out the metadata '%s', which holds only for the graph as it was",
                          name->text.data);
        } else {
            FlatRef key = flat_string(&writer->flat, name->text.data);
            flat_begin_table(&writer->flat);
            flat_add_ref(&writer->flat, METADATA_NAME, key);
            flat_add_int(&writer->flat, METADATA_BUFFER, buffer_of(writer, data->constant), 0);
            PUSH(context->arena, tables, flat_end_table(&writer->flat));
        }
    }
    return tables.count ? flat_ref_vector(&writer->flat, tables.items, tables.count) : (FlatRef){0};
}

Text associated_files(Context *context, const Op *module, uint64_t position)
{
    const Constant *archive = op_constant(module, ASSOCIATED_FILES_ATTR);
    if (!archive)
        return (Text){0};
    OpenConstant open = constant_open(context, archive);
    Text moved = zip_rebase(context->arena, (Text){open.tensor.data, type_bytes(archive->type)}, position);
    constant_close(context, &open);
    if (!moved.size)
        op_error(context, module, "needs a zip archive, within the file's first 4 GiB, for '%s'",
                 ASSOCIATED_FILES_ATTR);
    return moved;
}
