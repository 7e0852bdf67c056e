#include "compiler/formats/npz.h"

#include "compiler/formats/zip.h"

#define NPY_MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, HEADER_ALIGNMENT = 64 };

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

static bool read_array(Context *context, const char *file, const char *name, Text bytes, Tensor *tensor)
{
    size_t start = bytes.size > MAGIC_SIZE && bytes.data[MAGIC_SIZE] == 1 ? 10 : 12;
    uint32_t length = 0;
    if (bytes.size >= start)
        memcpy(&length, bytes.data + 8, start - 8);
    if (!text_starts_with(bytes, NPY_MAGIC) || bytes.size < start + length)
        return report_error(context->diagnostics, file, "'%s' is not a numpy array", name);
    Text header = {bytes.data + start, length}, code = header_value(header, "'descr': '", '\'');
    Element element = code.size ? element_of((Text){code.data + 1, code.size - 1}) : ELEMENT_OPAQUE;
    if (element == ELEMENT_OPAQUE)
        return report_error(context->diagnostics, file, "'%s' does not hold plain bools, integers or floats",
                            name);
    Shape shape = SCALAR_SHAPE;
    bool has_shape = parse_shape(header_value(header, "'shape': (", ')'), &shape);
    const Type *type = has_shape ? type_tensor(context, element, shape) : NULL;
    if (!type || failed(context) || type_bytes(type) != bytes.size - start - length)
        return report_error(context->diagnostics, file,
                            "the data of '%s' does not match its shape; the file is corrupt", name);
    *tensor = (Tensor){type, arena_allocate(context->arena, type_bytes(type), 1)};
    copy_elements(tensor, header.data + length, code.data[0] == '>',
                  text_is(header_value(header, "'fortran_order': ", ','), "True"));
    return true;
}

bool npz_read(Context *context, const char *file, Text bytes, NamedTensors *tensors)
{
    ZipEntries entries = {0};
    if (text_starts_with(bytes, NPY_MAGIC))
        return report_error(
            context->diagnostics, file,
            "this is one .npy array with no name; write it with numpy.savez(FILE, NAME=array)");
    zip_read(context, file, bytes, &entries);
    for (size_t i = 0; i < entries.count && !failed(context); i++) {
        Text name = text_of(entries.items[i].name);
        name.size -= text_ends_with(name, ".npy") ? 4 : 0;
        NamedTensor named = {.name = text_to_string(context->arena, name)};
        if (read_array(context, file, named.name, entries.items[i].data, &named.tensor))
            PUSH(context->arena, *tensors, named);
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
