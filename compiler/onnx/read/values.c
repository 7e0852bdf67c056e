/* Tensors, types and attributes. */
#include "compiler/onnx/read/reader.h"

static const void *bad_tensor(Reader *reader, Protobuf tensor, const char *fault)
{
    Text name = protobuf_string(tensor, TENSOR_NAME);
    protobuf_corrupt(reader->file, string_format(reader->context->arena, "the tensor '%.*s' %s",
                                                 TEXT_ARGUMENTS(name), fault));
    return NULL;
}

static Shape read_dims(Reader *reader, Protobuf message, uint32_t field)
{
    Shape shape = SCALAR_SHAPE;
    FOR_EACH_NUMBER(dim, message, field, PROTOBUF_VARINT) {
        if ((int64_t)dim.value < 0)
            protobuf_corrupt(reader->file, "a tensor has a negative size");
        shape_append(&shape, (int64_t)dim.value);
    }
    return shape;
}

/* The typed lists hold each element's bits, in the low bytes of a number. */
static const char *read_listed(Reader *reader, Protobuf tensor, Element element, size_t bytes)
{
    static const uint32_t fields[ELEMENT_OPAQUE] = {[ELEMENT_F32] = TENSOR_FLOATS,
                                                    [ELEMENT_F64] = TENSOR_DOUBLES,
                                                    [ELEMENT_I64] = TENSOR_INT64S,
                                                    [ELEMENT_U32] = TENSOR_UINT64S,
                                                    [ELEMENT_U64] = TENSOR_UINT64S};
    uint32_t field = fields[element] ? fields[element] : TENSOR_INT32S;
    ProtobufWire wire = element == ELEMENT_F32   ? PROTOBUF_FIXED32
                        : element == ELEMENT_F64 ? PROTOBUF_FIXED64
                                                 : PROTOBUF_VARINT;
    Text packed = protobuf_string(tensor, field);
    if (wire != PROTOBUF_VARINT && packed.size == bytes)
        return packed.data;
    size_t size = element_info[element].size, used = 0;
    if (bytes / size > tensor.bytes.size)
        return bad_tensor(reader, tensor, "has too little data for its shape");
    char *data = arena_allocate(reader->context->arena, bytes, 1);
    FOR_EACH_NUMBER(item, tensor, field, wire) {
        if (used == bytes)
            return bad_tensor(reader, tensor, "has too much data for its shape");
        memcpy(data + used, &item.value, size);
        used += size;
    }
    return used == bytes ? data : bad_tensor(reader, tensor, "has too little data for its shape");
}

static const char *read_data(Reader *reader, Protobuf tensor, Element element, size_t bytes)
{
    if (protobuf_integer(tensor, TENSOR_LOCATION))
        return onnx_read_external(reader, tensor, bytes);
    Text raw = protobuf_string(tensor, TENSOR_RAW);
    if (!raw.size)
        return read_listed(reader, tensor, element, bytes);
    return raw.size == bytes ? raw.data : bad_tensor(reader, tensor, "has data that does not fit its shape");
}

/* The first of the integers in a byte has its low bits. */
static const char *widen(Arena *arena, const char *packed, size_t count, OnnxDataType type)
{
    char *data = arena_allocate(arena, count, 1);
    size_t in_byte = (size_t)(8 / type.bits);
    int sign = element_info[type.element].is_signed << (type.bits - 1);
    for (size_t i = 0; i < count; i++) {
        int bits = (uint8_t)packed[i / in_byte] >> i % in_byte * (size_t)type.bits & ((1 << type.bits) - 1);
        data[i] = (char)((bits ^ sign) - sign);
    }
    return data;
}

static const char *normalise_bools(Arena *arena, const char *bools, size_t count)
{
    char *data = arena_allocate(arena, count, 1);
    for (size_t i = 0; i < count; i++)
        data[i] = (char)(bools[i] != 0);
    return data;
}

const Attr *onnx_read_tensor(Reader *reader, Protobuf tensor)
{
    Context *context = reader->context;
    OnnxDataType stored = onnx_data_type(protobuf_integer(tensor, TENSOR_TYPE));
    Shape shape = read_dims(reader, tensor, TENSOR_DIMS);
    if (stored.element == ELEMENT_OPAQUE)
        return attr_type(context, onnx_tensor_type(context, stored, shape));
    const Type *type = type_tensor(context, stored.element, shape);
    if (failed(context))
        return NULL;
    size_t bytes = type_bytes(type), in_byte = stored.bits ? (size_t)(8 / stored.bits) : 1;
    const char *data = read_data(reader, tensor, stored.element, (bytes + in_byte - 1) / in_byte);
    if (!data)
        return failed(context) ? NULL : attr_type(context, type);
    if (stored.bits)
        data = widen(context->arena, data, bytes, stored);
    else if (stored.element == ELEMENT_BOOL)
        data = normalise_bools(context->arena, data, bytes);
    return attr_constant(context, constant_view(context, type, data));
}

const Attr *onnx_read_bits(Reader *reader, Protobuf tensor)
{
    int bits = onnx_data_type(protobuf_integer(tensor, TENSOR_TYPE)).bits;
    return bits ? attr_int(reader->context, bits) : NULL;
}

/* The indices are either places in the flattened tensor or rows of coordinates. -1 if it is out of range. */
static int64_t sparse_place(const Tensor *indices, int64_t item, const Type *dense)
{
    if (indices->type->shape.rank == 1) {
        int64_t place = tensor_get_integer(indices, item);
        return place < type_count(dense) ? place : -1;
    }
    int64_t place = 0;
    for (int axis = 0; axis < dense->shape.rank; axis++) {
        int64_t index = tensor_get_integer(indices, item * dense->shape.rank + axis);
        if (index < 0 || index >= dense->shape.dims[axis])
            return -1;
        place = place * dense->shape.dims[axis] + index;
    }
    return place;
}

static const Constant *densify(Context *context, const Type *type, const Constant *values,
                               const Constant *indices)
{
    int64_t count = type_count(values->type), place = 0;
    if (!shape_equal(&indices->type->shape, &SHAPE(count)) &&
        !shape_equal(&indices->type->shape, &SHAPE(count, type->shape.rank)))
        return NULL;
    size_t size = element_info[type->element].size;
    char *data = arena_allocate(context->arena, type_bytes(type), 1);
    OpenConstant open = constant_open(context, indices);
    for (int64_t i = 0; i < count && place >= 0; i++) {
        place = sparse_place(&open.tensor, i, type);
        if (place >= 0)
            memcpy(data + (size_t)place * size, (const char *)values->data + (size_t)i * size, size);
    }
    constant_close(context, &open);
    return place < 0 ? NULL : constant_view(context, type, data);
}

const Attr *onnx_read_sparse_tensor(Reader *reader, Protobuf sparse)
{
    Context *context = reader->context;
    Protobuf listed = protobuf_message(sparse, SPARSE_VALUES);
    const Attr *values = onnx_read_tensor(reader, listed);
    const Attr *indices = onnx_read_tensor(reader, protobuf_message(sparse, SPARSE_INDICES));
    if (!values || !indices || values->kind != ATTR_CONSTANT || indices->kind != ATTR_CONSTANT)
        return values && values->kind == ATTR_CONSTANT ? attr_type(context, values->constant->type) : values;
    const Type *type =
        type_with_shape(context, values->constant->type, read_dims(reader, sparse, SPARSE_DIMS));
    const Constant *dense =
        failed(context) ? NULL : densify(context, type, values->constant, indices->constant);
    return dense ? attr_constant(context, dense)
                 : bad_tensor(reader, listed, "has indices that do not fit it");
}

/* A size that is named, left out or negative is unknown. */
static Shape read_shape(Protobuf message)
{
    if (!protobuf_present(message))
        return UNRANKED_SHAPE;
    Shape shape = SCALAR_SHAPE;
    FOR_EACH_REPEATED(dim, message, SHAPE_DIMS) {
        int64_t size = protobuf_integer(dim.content, DIM_VALUE);
        shape_append(&shape, size >= 0 && protobuf_count(dim.content, DIM_VALUE) ? size : DYNAMIC);
    }
    return shape;
}

const Type *onnx_read_type(Reader *reader, Protobuf type)
{
    static const struct {
        uint32_t field;
        const char *text;
    } others[] = {
        {TYPE_SEQUENCE, "!onnx.sequence"}, {TYPE_MAP, "!onnx.map"}, {TYPE_OPTIONAL, "!onnx.optional"}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (protobuf_count(type, others[i].field))
            return type_other(reader->context, others[i].text);
    Protobuf tensor = protobuf_message(type, TYPE_TENSOR);
    return onnx_tensor_type(reader->context, onnx_data_type(protobuf_integer(tensor, TENSOR_TYPE_ELEMENT)),
                            read_shape(protobuf_message(tensor, TENSOR_TYPE_SHAPE)));
}

/* The field that holds the value. Old files do not give the kind, and some leave out a value of zero. */
static uint32_t value_field(Protobuf attribute)
{
    static const uint32_t by_kind[] = {0,
                                       ATTRIBUTE_FLOAT,
                                       ATTRIBUTE_INT,
                                       ATTRIBUTE_STRING,
                                       ATTRIBUTE_TENSOR,
                                       ATTRIBUTE_GRAPH,
                                       ATTRIBUTE_FLOATS,
                                       ATTRIBUTE_INTS,
                                       ATTRIBUTE_STRINGS,
                                       0,
                                       0,
                                       ATTRIBUTE_SPARSE,
                                       0,
                                       ATTRIBUTE_TYPE_PROTO};
    uint64_t kind = (uint64_t)protobuf_integer(attribute, ATTRIBUTE_KIND);
    if (kind)
        return kind < COUNT_OF(by_kind) ? by_kind[kind] : 0;
    FOR_EACH_FIELD(field, attribute)
        if (field.number >= ATTRIBUTE_FLOAT && field.number <= ATTRIBUTE_STRINGS)
            return field.number;
    return 0;
}

static const Attr *read_list(Reader *reader, Protobuf attribute, uint32_t field)
{
    Context *context = reader->context;
    VECTOR(const Attr *) items = {0};
    if (field == ATTRIBUTE_STRINGS) {
        FOR_EACH_REPEATED(item, attribute, field)
            PUSH(context->arena, items, attr_bytes(context, item.content.bytes));
    } else if (field == ATTRIBUTE_FLOATS) {
        FOR_EACH_NUMBER(item, attribute, field, PROTOBUF_FIXED32)
            PUSH(context->arena, items, attr_float(context, protobuf_float(item.value)));
    } else {
        FOR_EACH_NUMBER(item, attribute, field, PROTOBUF_VARINT)
            PUSH(context->arena, items, attr_int(context, (int64_t)item.value));
    }
    return attr_array(context, items.items, (int)items.count);
}

const Attr *onnx_read_attribute(Reader *reader, Protobuf attribute)
{
    Context *context = reader->context;
    uint32_t field = value_field(attribute);
    switch (field) {
    case ATTRIBUTE_FLOAT:
        return attr_float(context, protobuf_float((uint64_t)protobuf_integer(attribute, field)));
    case ATTRIBUTE_INT:
        return attr_int(context, protobuf_integer(attribute, field));
    case ATTRIBUTE_STRING:
        return attr_bytes(context, protobuf_string(attribute, field));
    case ATTRIBUTE_TENSOR:
        return onnx_read_tensor(reader, protobuf_message(attribute, field));
    case ATTRIBUTE_SPARSE:
        return onnx_read_sparse_tensor(reader, protobuf_message(attribute, field));
    case ATTRIBUTE_TYPE_PROTO:
        return attr_type(context, onnx_read_type(reader, protobuf_message(attribute, field)));
    case ATTRIBUTE_FLOATS:
    case ATTRIBUTE_INTS:
    case ATTRIBUTE_STRINGS:
        return read_list(reader, attribute, field);
    default:
        return NULL;
    }
}
