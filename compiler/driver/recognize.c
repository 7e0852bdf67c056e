#include "compiler/driver/recognize.h"

#include "compiler/ir/format.h"
#include "compiler/ir/literal.h"

bool is_mlir_text(Text bytes)
{
    static const char *const openings[] = {
        "//",           "module", "builtin.module", "func.func", "\"builtin.module\"", "\"func.func\"",
        "\"nn.global\""};
    Text text = text_trim(text_without_bom(bytes));
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (text_starts_with(text, openings[i]))
            return true;
    /* An alias, "#name = ", and not a comment of protobuf text. */
    size_t end = 1;
    while (end < text.size && is_identifier_part(text.data[end]))
        end++;
    return text_starts_with(text, "#") && end > 1 &&
           text_starts_with((Text){text.data + end, text.size - end}, " = ");
}

#define EXPORT_KERAS                                                                                      \
    "; export it with keras.models.load_model(FILE) and model.export(\"saved_model\"), and compile that " \
    "folder"

static const struct {
    const char *magic;
    const char *inside; /* must occur too, if given */
    const char *message;
} foreign_files[] = {
    {"\x89HDF", NULL, "this is a Keras .h5 (HDF5) file, which holds layers and no graph" EXPORT_KERAS},
    {"PK\x03\x04", "config.json", "this is a .keras archive, which holds layers and no graph" EXPORT_KERAS},
    {"PK\x03\x04", "data.pkl", "this is a PyTorch checkpoint; export the model with torch.onnx.export"},
    {"PK\x03\x04", NULL, "this is a zip archive; unpack it and compile the model in it"},
    {"\x1F\x8B", NULL, "this is a gzip archive; unpack it and compile the model in it"},
    {"ML\xEFR", NULL, "this is MLIR bytecode; turn it into text with mlir-opt"},
    {"<!DOCTYPE", NULL, "this is a web page, saved in place of the model; download the raw file"},
};

bool check_not_foreign(Context *context, Text bytes)
{
    if (!text_trim(text_without_bom(bytes)).size)
        return report_error(context->diagnostics, MODEL_FILE,
                            "the file is empty; save or download the model again");
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++) {
        const char *inside = foreign_files[i].inside;
        if (text_starts_with(bytes, foreign_files[i].magic) &&
            (!inside || memmem(bytes.data, bytes.size, inside, strlen(inside))))
            return report_error(context->diagnostics, MODEL_FILE, "%s", foreign_files[i].message);
    }
    return true;
}

bool check_not_placeholder(Context *context, const char *file, Text bytes)
{
    if (!text_starts_with(text_without_bom(bytes), "version https://git-lfs"))
        return true;
    return report_error(context->diagnostics, file,
                        "this is a Git LFS pointer, not the file itself; run 'git lfs pull' to fetch it");
}

static void append_utf8(Buffer *out, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(leads[more] | code >> 6 * more)};
    for (int i = 1; i <= more; i++)
        bytes[i] = 0x80 | (code >> 6 * (more - i) & 0x3F);
    buffer_append(out, bytes, (size_t)more + 1);
}

Text decode_utf16(Arena *arena, Text bytes)
{
    bool is_big_endian = text_starts_with(bytes, "\xFE\xFF");
    if (!is_big_endian && !text_starts_with(bytes, "\xFF\xFE"))
        return bytes;
    const unsigned char *data = (const unsigned char *)bytes.data;
    Buffer out = {.arena = arena};
    uint32_t high = 0;
    for (size_t i = 2; i + 1 < bytes.size; i += 2) {
        uint32_t unit = (uint32_t)data[i + !is_big_endian] << 8 | data[i + is_big_endian];
        if (unit >> 10 == 0xD800 >> 10)
            high = unit & 0x3FF;
        else
            append_utf8(&out, unit >> 10 == 0xDC00 >> 10 ? 0x10000 + (high << 10 | (unit & 0x3FF)) : unit);
    }
    return (Text){buffer_string(&out), out.size};
}
