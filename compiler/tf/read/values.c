#include "compiler/tf/read/values.h"

#include "compiler/tf/read/fields.h"

enum { DT_REF = 100 }; /* added to a type, it makes a reference to it */
/* A list that stops short goes on with its last value. No tensor that fits in a message is larger. */
#define MAX_FILLED_BYTES (UINT64_C(1) << 31)

typedef struct {
    const char *name;
    const char *opaque;
    Element element;
    uint32_t list; /* the field for its values, where they are not raw */
    ProtobufWire wire;
} Dtype;

#define OPAQUE(text) text, .element = ELEMENT_OPAQUE

static const Dtype dtypes[] = {
    [0] = {"DT_INVALID", OPAQUE("!tf_type.invalid")},
    [1] = {"DT_FLOAT", NULL, ELEMENT_F32, TENSOR_FLOATS, PROTOBUF_FIXED32},
    [2] = {"DT_DOUBLE", NULL, ELEMENT_F64, TENSOR_DOUBLES, PROTOBUF_FIXED64},
    [3] = {"DT_INT32", NULL, ELEMENT_I32, TENSOR_INTS, PROTOBUF_VARINT},
    [4] = {"DT_UINT8", NULL, ELEMENT_U8, TENSOR_INTS, PROTOBUF_VARINT},
    [5] = {"DT_INT16", NULL, ELEMENT_I16, TENSOR_INTS, PROTOBUF_VARINT},
    [6] = {"DT_INT8", NULL, ELEMENT_I8, TENSOR_INTS, PROTOBUF_VARINT},
    [7] = {"DT_STRING", OPAQUE("!tf_type.string")},
    [8] = {"DT_COMPLEX64", OPAQUE("complex<f32>")},
    [9] = {"DT_INT64", NULL, ELEMENT_I64, TENSOR_INT64S, PROTOBUF_VARINT},
    [10] = {"DT_BOOL", NULL, ELEMENT_BOOL, TENSOR_BOOLS, PROTOBUF_VARINT},
    [11] = {"DT_QINT8", OPAQUE("!tf_type.qint8")},
    [12] = {"DT_QUINT8", OPAQUE("!tf_type.quint8")},
    [13] = {"DT_QINT32", OPAQUE("!tf_type.qint32")},
    [14] = {"DT_BFLOAT16", NULL, ELEMENT_BF16, TENSOR_HALVES, PROTOBUF_VARINT},
    [15] = {"DT_QINT16", OPAQUE("!tf_type.qint16")},
    [16] = {"DT_QUINT16", OPAQUE("!tf_type.quint16")},
    [17] = {"DT_UINT16", NULL, ELEMENT_U16, TENSOR_INTS, PROTOBUF_VARINT},
    [18] = {"DT_COMPLEX128", OPAQUE("complex<f64>")},
    [19] = {"DT_HALF", NULL, ELEMENT_F16, TENSOR_HALVES, PROTOBUF_VARINT},
    [20] = {"DT_RESOURCE", OPAQUE("!tf_type.resource")},
    [21] = {"DT_VARIANT", OPAQUE("!tf_type.variant")},
    [22] = {"DT_UINT32", NULL, ELEMENT_U32, TENSOR_UINT32S, PROTOBUF_VARINT},
    [23] = {"DT_UINT64", NULL, ELEMENT_U64, TENSOR_UINT64S, PROTOBUF_VARINT},
    [24] = {"DT_FLOAT8_E5M2", OPAQUE("!tf_type.f8E5M2")},
    [25] = {"DT_FLOAT8_E4M3FN", OPAQUE("!tf_type.f8E4M3FN")},
    [26] = {"DT_FLOAT8_E4M3FNUZ", OPAQUE("!tf_type.f8E4M3FNUZ")},
    [27] = {"DT_FLOAT8_E4M3B11FNUZ", OPAQUE("!tf_type.f8E4M3B11FNUZ")},
    [28] = {"DT_FLOAT8_E5M2FNUZ", OPAQUE("!tf_type.f8E5M2FNUZ")},
    [29] = {"DT_INT4", OPAQUE("!tf_type.int4")},
    [30] = {"DT_UINT4", OPAQUE("!tf_type.uint4")},
};

static const Dtype *dtype_row(int64_t dtype)
{
    if (dtype > DT_REF)
        dtype -= DT_REF;
    return &dtypes[(uint64_t)dtype < COUNT_OF(dtypes) ? dtype : DT_INVALID];
}

bool tf_dtype_from_name(Text name, int64_t *dtype)
{
    if (text_ends_with(name, "_REF"))
        name.size -= strlen("_REF");
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (text_is(name, dtypes[i].name)) {
            *dtype = (int64_t)i;
            return true;
        }
    return false;
}

const Type *tf_type(Context *context, int64_t dtype, Shape shape)
{
    const Dtype *row = dtype_row(dtype);
    return row->opaque ? type_opaque_tensor(context, row->opaque, shape)
                       : type_tensor(context, row->element, shape);
}

const Attr *tf_dtype_attr(Context *context, int64_t dtype)
{
    const Dtype *row = dtype_row(dtype);
    return row->opaque ? attr_type(context, type_other(context, row->opaque))
                       : attr_element(context, row->element);
}

Shape tf_read_shape(Protobuf message)
{
    Shape shape = SCALAR_SHAPE;
    FOR_EACH_FIELD(field, message) {
        if (field.number == SHAPE_UNKNOWN_RANK && field.value)
            return UNRANKED_SHAPE;
        if (field.number == SHAPE_DIM) {
            int64_t size = protobuf_integer(field.content, DIM_SIZE);
            shape_append(&shape, size < 0 ? DYNAMIC : size);
        }
    }
    return shape;
}

const Constant *tf_view_data(Context *context, const Type *type, Text data)
{
    if (type->element == ELEMENT_OPAQUE || !type_is_static(type) || type_bytes(type) != data.size)
        return NULL;
    for (size_t i = 0; type->element == ELEMENT_BOOL && i < data.size; i++)
        if ((uint8_t)data.data[i] > 1)
            return NULL;
    return constant_view(context, type, data.data);
}

Texts tf_read_strings(Context *context, Protobuf tensor)
{
    Texts strings = {0};
    FOR_EACH_REPEATED(field, tensor, TENSOR_STRINGS)
        PUSH(context->arena, strings, field.content.bytes);
    return strings;
}

static void append_quoted(Buffer *out, Text bytes)
{
    static const char digits[] = "0123456789ABCDEF";
    buffer_append_string(out, "\"");
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t c = (uint8_t)bytes.data[i];
        if (c >= ' ' && c <= '~' && c != '"' && c != '\\')
            buffer_append(out, &c, 1);
        else
            buffer_append(out, (char[]){'\\', digits[c >> 4], digits[c & 15]}, 3);
    }
    buffer_append_string(out, "\"");
}

static const Attr *read_opaque_tensor(Context *context, Protobuf tensor)
{
    Buffer text = {.arena = context->arena};
    Texts strings = tf_read_strings(context, tensor);
    buffer_append_string(&text, strings.count ? "#tf_type.strings<" : "#tf_type.tensor_proto<");
    if (strings.count == 0)
        append_quoted(&text, tensor.bytes);
    for (size_t i = 0; i < strings.count; i++) {
        buffer_append_string(&text, i ? ", " : "");
        append_quoted(&text, strings.items[i]);
    }
    buffer_append_string(&text, ">");
    return attr_opaque(context, buffer_string(&text));
}

/* The low bytes of a listed value are the element. */
static uint64_t element_bits(const Dtype *row, uint64_t listed)
{
    return row->element == ELEMENT_BOOL ? listed != 0 : listed;
}

static const Constant *read_listed(Context *context, Protobuf tensor, const Type *type, const Dtype *row)
{
    size_t size = element_info[row->element].size, count = (size_t)type_count(type), listed = 0;
    Text packed = protobuf_string(tensor, row->list);
    if (row->wire != PROTOBUF_VARINT && count > 1 && packed.size == type_bytes(type))
        return tf_view_data(context, type, packed);

    uint64_t last = 0;
    FOR_EACH_NUMBER(item, tensor, row->list, row->wire) {
        last = element_bits(row, item.value);
        listed++;
    }
    if (listed <= 1)
        return constant_splat(context, type, &last);
    if (listed > count || (listed < count && type_bytes(type) > MAX_FILLED_BYTES))
        return NULL;

    char *data = arena_allocate(context->arena, count, size);
    ProtobufNumbers item = protobuf_numbers(tensor, row->list, row->wire);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = i < listed && protobuf_next_number(&item) ? element_bits(row, item.value) : last;
        memcpy(data + i * size, &bits, size);
    }
    return constant_view(context, type, data);
}

const Attr *tf_read_tensor(Context *context, Protobuf tensor, const char *source, const Type **type)
{
    int64_t dtype = protobuf_integer(tensor, TENSOR_DTYPE);
    const Dtype *row = dtype_row(dtype);
    *type = tf_type(context, dtype, tf_read_shape(protobuf_message(tensor, TENSOR_SHAPE)));
    if (failed(context))
        return NULL;
    if (dtype != DT_INVALID && row->opaque)
        return read_opaque_tensor(context, tensor);

    const Constant *constant = NULL;
    Text content = protobuf_string(tensor, TENSOR_CONTENT);
    if (dtype != DT_INVALID && type_is_static(*type))
        constant =
            content.size ? tf_view_data(context, *type, content) : read_listed(context, tensor, *type, row);
    if (constant)
        return attr_constant(context, constant);
    report_error(context->diagnostics, source, "corrupt constant: its data does not make a %s",
                 (*type)->text);
    return NULL;
}
