/* Tensors whose data lies in another file of the model's folder. */
#include "compiler/onnx/read/reader.h"

/* With forward slashes and without "." or empty parts. NULL if it could lead out of the folder. */
static const char *path_within_folder(Arena *arena, Text location)
{
    char *path = text_to_string(arena, location);
    if (strlen(path) != location.size)
        return NULL;
    for (char *slash = strchr(path, '\\'); slash; slash = strchr(slash, '\\'))
        *slash = '/';
    if (path[0] == '/' || (ascii_is_letter(path[0]) && path[1] == ':'))
        return NULL;
    Buffer clean = {.arena = arena};
    Text rest = text_of(path), part;
    while (text_split(&rest, '/', &part)) {
        if (text_is(part, ".."))
            return NULL;
        if (part.size && !text_is(part, "."))
            buffer_format(&clean, "%s%.*s", clean.size ? "/" : "", TEXT_ARGUMENTS(part));
    }
    return clean.size && !string_equal(clean.data, MODEL_FILE) ? clean.data : NULL;
}

static bool read_number(Protobuf tensor, const char *key, int64_t *number)
{
    Protobuf value = protobuf_map_find(tensor, TENSOR_EXTERNAL, text_of(key));
    return !protobuf_present(value) || (text_to_integer(value.bytes, number) && *number >= 0);
}

/* Missing files are only noted, so that the client is asked for all of them at once. */
static bool open_file(Reader *reader, const char *path, Text *bytes)
{
    Arena *arena = reader->context->arena;
    void **slot = map_slot(arena, &reader->files, text_of(path));
    if (*slot == reader->source)
        return reader->source->read(reader->source->user, path, bytes);
    if (!*slot)
        PUSH(arena, reader->missing_files, path);
    *slot = reader;
    return false;
}

const char *onnx_read_external(Reader *reader, Protobuf tensor, size_t size)
{
    Context *context = reader->context;
    const char *name = text_to_string(context->arena, protobuf_string(tensor, TENSOR_NAME));
    Text location = protobuf_map_find(tensor, TENSOR_EXTERNAL, text_of("location")).bytes, bytes;
    location = location.data ? location : text_of("");
    const char *path = path_within_folder(context->arena, location);
    int64_t offset = 0, length = 0;
    if (!path) {
        report_error(context->diagnostics, name,
                     "the external data '%.*s' lies outside the model's folder; save the model again with "
                     "its data beside it",
                     TEXT_ARGUMENTS(location));
    } else if (!read_number(tensor, "offset", &offset) || !read_number(tensor, "length", &length) ||
               (length && (uint64_t)length != size)) {
        protobuf_corrupt(reader->file,
                         string_format(context->arena,
                                       "the offset or length of the external data of '%s' is wrong", name));
    } else if (open_file(reader, path, &bytes)) {
        if ((uint64_t)offset <= bytes.size && size <= bytes.size - (size_t)offset)
            return bytes.data + offset;
        report_error(context->diagnostics, path,
                     "truncated or corrupt external data: '%s' needs %zu bytes at offset %lld, but the file "
                     "has %zu",
                     name, size, (long long)offset, bytes.size);
    }
    return NULL;
}
