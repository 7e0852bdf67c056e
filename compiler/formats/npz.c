#include "compiler/formats/npz.h"

#define NPY_MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, LONGEST_PREFIX = 12, HEADER_ALIGNMENT = 64 };

static char kind_of(Element element)
{
    const ElementInfo *info = &element_info[element];
    return (char)(info->is_float ? 'f' : !info->is_integer ? 'b' : info->is_signed ? 'i' : 'u');
}

/* "<f4", without its byte order. */
static Element element_of(Text code)
{
    for (Element element = 0; element < ELEMENT_OPAQUE && code.size == 2; element++)
        if (element != ELEMENT_BF16 && code.data[0] == kind_of(element) &&
            (size_t)(code.data[1] - '0') == element_info[element].size)
            return element;
    return ELEMENT_OPAQUE;
}

/* The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
static Text header_value(Text header, const char *key, char end)
{
    const char *found = memmem(header.data, header.size, key, strlen(key));
    if (!found)
        return (Text){0};
    found += strlen(key);
    Text rest = {found, header.size - (size_t)(found - header.data)}, value;
    text_split(&rest, end, &value);
    return value;
}

static bool parse_shape(Text sizes, Shape *shape)
{
    bool is_sound = sizes.data != NULL;
    for (Text size; text_split(&sizes, ',', &size);) {
        int64_t dim = 0;
        if (!text_trim(size).size)
            continue;
        is_sound &= text_to_integer(text_trim(size), &dim) && dim >= 0;
        shape_append(shape, dim);
    }
    return is_sound;
}

static void copy_elements(const Tensor *tensor, const char *data, bool is_swapped, bool is_fortran)
{
    const Shape *shape = &tensor->type->shape;
    size_t size = element_info[tensor->type->element].size;
    if (!is_swapped && !is_fortran && tensor->type->element != ELEMENT_BOOL) {
        memcpy(tensor->data, data, type_bytes(tensor->type));
        return;
    }
    for (int64_t index = 0, count = type_count(tensor->type); index < count; index++) {
        int64_t source = is_fortran ? 0 : index;
        for (int64_t rest = index, axis = shape->rank - 1; is_fortran && axis >= 0;
             rest /= shape->dims[axis--])
            source = source * shape->dims[axis] + rest % shape->dims[axis];
        char *element = (char *)tensor->data + (size_t)index * size;
        for (size_t byte = 0; byte < size; byte++)
            element[byte] = data[(size_t)source * size + (is_swapped ? size - 1 - byte : byte)];
        if (tensor->type->element == ELEMENT_BOOL)
            *element = (char)(*element != 0);
    }
}

/* The size of all that comes before an array's data, from its first bytes; 0 if it is no array. */
static uint64_t header_size(Text bytes)
{
    size_t start = bytes.size > MAGIC_SIZE && bytes.data[MAGIC_SIZE] == 1 ? 10 : LONGEST_PREFIX;
    uint32_t length = 0;
    if (!text_starts_with(bytes, NPY_MAGIC) || bytes.size < start)
        return 0;
    memcpy(&length, bytes.data + 8, start - 8);
    return (uint64_t)start + length;
}

static bool check_header_size(Context *context, const char *file, const NpzArray *array, uint64_t size)
{
    return (size >= LONGEST_PREFIX && size <= array->stream.size) ||
           report_error(context->diagnostics, file, "'%s' is not a numpy array", array->name);
}

static bool read_header(Context *context, const char *file, Text header, NpzArray *array)
{
    Text code = header_value(header, "'descr': '", '\'');
    Element element = code.size ? element_of((Text){code.data + 1, code.size - 1}) : ELEMENT_OPAQUE;
    if (element == ELEMENT_OPAQUE)
        return report_error(context->diagnostics, file, "'%s' does not hold plain bools, integers or floats",
                            array->name);
    Shape shape = SCALAR_SHAPE;
    bool has_shape = parse_shape(header_value(header, "'shape': (", ')'), &shape);
    array->type = has_shape ? type_tensor(context, element, shape) : NULL;
    if (!array->type || failed(context) || type_bytes(array->type) != array->stream.size - header.size)
        return report_error(context->diagnostics, file,
                            "the data of '%s' does not match its shape; the file is corrupt", array->name);
    array->is_swapped = code.data[0] == '>';
    array->is_fortran = text_is(header_value(header, "'fortran_order': ", ','), "True");
    return true;
}

static const char *array_name(Arena *arena, const char *entry)
{
    Text name = text_of(entry);
    name.size -= text_ends_with(name, ".npy") ? 4 : 0;
    return text_to_string(arena, name);
}

static bool check_not_npy(Context *context, const char *file, Text start)
{
    return !text_starts_with(start, NPY_MAGIC) ||
           report_error(context->diagnostics, file,
                        "this is one .npy array with no name; write it with numpy.savez(FILE, NAME=array)");
}

static Tensor whole_array(Context *context, const NpzArray *array, const char *data)
{
    Tensor tensor = {array->type, arena_allocate(context->arena, type_bytes(array->type), 1)};
    copy_elements(&tensor, data, array->is_swapped, array->is_fortran);
    return tensor;
}

bool npz_read(Context *context, const char *file, Text bytes, NamedTensors *tensors)
{
    ZipEntries entries = {0};
    if (check_not_npy(context, file, bytes))
        zip_read(context, file, bytes, &entries);
    for (size_t i = 0; i < entries.count && !failed(context); i++) {
        Text data = entries.items[i].data, header = {data.data, header_size(data)};
        NpzArray array = {.name = array_name(context->arena, entries.items[i].name),
                          .stream.size = data.size};
        if (check_header_size(context, file, &array, header.size) &&
            read_header(context, file, header, &array))
            PUSH(context->arena, *tensors,
                 (NamedTensor){array.name, whole_array(context, &array, data.data + header.size)});
    }
    return !failed(context);
}

static bool open_array(Context *context, const char *file, NpzArray *array)
{
    char prefix[LONGEST_PREFIX] = {0};
    if (array->stream.size >= sizeof prefix)
        zip_stream_read(context, &array->stream, prefix, sizeof prefix);
    uint64_t size = header_size((Text){prefix, sizeof prefix});
    if (!check_header_size(context, file, array, size))
        return false;
    char *header = memcpy(arena_allocate(context->arena, size, 1), prefix, sizeof prefix);
    return zip_stream_read(context, &array->stream, header + sizeof prefix, size - sizeof prefix) &&
           read_header(context, file, (Text){header, size}, array);
}

bool npz_open(Context *context, const char *file, ByteSource source, NpzArrays *arrays)
{
    ZipStreams streams = {0};
    char start[MAGIC_SIZE] = {0};
    if (source.size >= sizeof start)
        source.read(source.user, 0, start, sizeof start);
    if (check_not_npy(context, file, (Text){start, sizeof start}))
        zip_open(context, file, source, &streams);
    for (size_t i = 0; i < streams.count && !failed(context); i++) {
        NpzArray array = {.name = array_name(context->arena, streams.items[i].name),
                          .stream = streams.items[i]};
        if (open_array(context, file, &array))
            PUSH(context->arena, *arrays, array);
    }
    return !failed(context);
}

bool npz_read_part(Context *context, NpzArray *array, const Tensor *part)
{
    size_t size = type_bytes(part->type);
    if (!array->rest) {
        size_t stored_size = array->is_fortran ? type_bytes(array->type) : size;
        char *stored = scratch_allocate(context->arena, stored_size, 1);
        bool is_read = zip_stream_read(context, &array->stream, stored, stored_size);
        if (is_read && array->is_fortran)
            array->rest = whole_array(context, array, stored).data;
        else if (is_read)
            copy_elements(part, stored, array->is_swapped, false);
        scratch_release(context->arena, stored);
    }
    if (array->rest) {
        memcpy(part->data, array->rest, size);
        array->rest += size;
    }
    return !failed(context);
}

static Text array_header(Arena *arena, const Type *type)
{
    Buffer out = {.arena = arena};
    size_t size = element_info[type->element].size;
    buffer_append(&out, NPY_MAGIC "\1\0\0\0", 10);
    buffer_format(&out, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", size == 1 ? '|' : '<',
                  kind_of(type->element), size);
    for (int axis = 0; axis < type->shape.rank; axis++)
        buffer_format(&out, "%lld, ", (long long)type->shape.dims[axis]);
    buffer_append_string(&out, "), }");
    buffer_format(&out, "%*s", (int)(HEADER_ALIGNMENT - out.size % HEADER_ALIGNMENT), "\n");
    uint16_t length = (uint16_t)(out.size - 10);
    memcpy(out.data + 8, &length, sizeof length);
    return (Text){out.data, out.size};
}

void npz_write(Context *context, NamedTensors tensors, const ArtifactSink *sink, const char *file)
{
    ZipWriter writer = {.context = context, .sink = sink, .file = file};
    for (size_t i = 0; i < tensors.count; i++) {
        Tensor tensor = tensors.items[i].tensor;
        if (tensor.type->element == ELEMENT_BF16)
            tensor = tensor_convert(context, &tensor, ELEMENT_F32);
        zip_add(&writer, string_format(context->arena, "%s.npy", tensors.items[i].name),
                array_header(context->arena, tensor.type), (Text){tensor.data, type_bytes(tensor.type)});
    }
    zip_finish(&writer);
}
