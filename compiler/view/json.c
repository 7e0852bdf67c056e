#include "compiler/view/json.h"

#include <math.h>

#include "compiler/ir/literal.h"

/* Of the UTF-8 sequence that starts the text, or 0 if none does. */
static size_t sequence_size(const unsigned char *bytes, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t size = *bytes >= 0xF8 ? 0 : *bytes >= 0xF0 ? 4 : *bytes >= 0xE0 ? 3 : *bytes >= 0xC0 ? 2 : 0;
    if (!size || size > left)
        return 0;
    uint32_t point = *bytes & (0x7F >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3F);
    }
    return point < least[size] || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000) ? 0 : size;
}

/* A byte that is part of no character is written as the character of that number. */
static void json_text(Buffer *out, Text text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t written = 0;
    buffer_append(out, "\"", 1);
    for (size_t i = 0; i < text.size;) {
        unsigned char c = bytes[i];
        size_t plain =
            c >= 0x80 ? sequence_size(bytes + i, text.size - i) : c >= ' ' && c != '"' && c != '\\';
        if (plain) {
            i += plain;
            continue;
        }
        buffer_append(out, bytes + written, i - written);
        buffer_format(out, c == '"' || c == '\\' ? "\\%c" : "\\u%04x", c);
        written = ++i;
    }
    buffer_append(out, bytes + written, text.size - written);
    buffer_append(out, "\"", 1);
}

void json_string(Buffer *out, const char *string)
{
    if (string)
        json_text(out, text_of(string));
    else
        buffer_append_string(out, "null");
}

void json_item(Buffer *out)
{
    char last = out->data[out->size - 1];
    if (last != '[' && last != '{')
        buffer_append(out, ",", 1);
}

void json_key(Buffer *out, const char *key)
{
    json_item(out);
    json_string(out, key);
    buffer_append(out, ":", 1);
}

void json_member(Buffer *out, const char *key, const char *string)
{
    json_key(out, key);
    json_string(out, string);
}

void json_integer_member(Buffer *out, const char *key, int64_t value)
{
    json_key(out, key);
    buffer_append_integer(out, value);
}

/* JSON has no numbers for infinities and NaN, so they are strings. */
static void json_number(Buffer *out, Element element, const void *data)
{
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, element);
    memcpy(tensor.data, data, element_info[element].size);
    double real = element_info[element].is_float ? tensor_get_float(&tensor, 0) : 0;
    if (isfinite(real))
        print_number(out, element, data);
    else
        json_string(out, isnan(real) ? "nan" : real > 0 ? "inf" : "-inf");
}

static void json_scalar(Buffer *out, Element element, const Attr *attr)
{
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, element);
    if (attr->kind == ATTR_FLOAT)
        tensor_set_float(&tensor, 0, attr->real);
    else
        tensor_set_integer(&tensor, 0, attr->integer);
    json_number(out, element, tensor.data);
}

static const char *json_elements(Buffer *out, const Type *type, int axis, const char *data)
{
    if (axis == type->shape.rank) {
        json_number(out, type->element, data);
        return data + element_info[type->element].size;
    }
    buffer_append(out, "[", 1);
    for (int64_t i = 0; i < type->shape.dims[axis]; i++) {
        json_item(out);
        data = json_elements(out, type, axis + 1, data);
    }
    buffer_append(out, "]", 1);
    return data;
}

static void json_constant(Buffer *out, const Constant *constant)
{
    const Type *type = constant->type;
    if (type_count(type) == 0) {
        buffer_append_string(out, "[]");
    } else if (constant->is_splat) {
        buffer_append_string(out, "{\"splat\":");
        json_number(out, type->element, constant->data);
        buffer_append_string(out, "}");
    } else if (!constant->data || type_count(type) > SMALL_CONSTANT_ELEMENTS) {
        buffer_append_string(out, "{");
        json_member(out, "resource", constant->name);
        buffer_append_string(out, "}");
    } else {
        json_elements(out, type, 0, constant->data);
    }
}

static void json_integers(Buffer *out, const int64_t *items, size_t count)
{
    buffer_append(out, "[", 1);
    for (size_t i = 0; i < count; i++) {
        json_item(out);
        buffer_append_integer(out, items[i]);
    }
    buffer_append(out, "]", 1);
}

void json_attr(Buffer *out, const Attr *attr)
{
    switch (attr->kind) {
    case ATTR_UNIT:
        buffer_append_string(out, "true");
        break;
    case ATTR_BOOL:
    case ATTR_INT:
    case ATTR_FLOAT:
        json_scalar(out, attr->element, attr);
        break;
    case ATTR_STRING:
    case ATTR_OPAQUE:
        json_text(out, attr->text);
        break;
    case ATTR_SYMBOL:
        json_string(out, string_format(out->arena, "@%s", attr->text.data));
        break;
    case ATTR_INTS:
        json_integers(out, attr->ints.items, (size_t)attr->ints.count);
        break;
    case ATTR_ARRAY:
        buffer_append(out, "[", 1);
        for (int i = 0; i < attr->array.count; i++) {
            json_item(out);
            json_attr(out, attr->array.items[i]);
        }
        buffer_append(out, "]", 1);
        break;
    case ATTR_DICTIONARY:
        buffer_append(out, "{", 1);
        for (int i = 0; i < attr->dictionary.count; i++) {
            json_key(out, attr->dictionary.items[i].name);
            json_attr(out, attr->dictionary.items[i].value);
        }
        buffer_append(out, "}", 1);
        break;
    case ATTR_TYPE:
        json_string(out, attr->type->text);
        break;
    case ATTR_ELEMENT:
        json_string(out, element_info[attr->element].name);
        break;
    case ATTR_CONSTANT:
        json_constant(out, attr->constant);
        break;
    }
}

void json_quantization(Buffer *out, const Quantization *quantization)
{
    buffer_append_string(out, "{\"axis\":");
    if (quantization->axis < 0)
        buffer_append_string(out, "null");
    else
        buffer_append_integer(out, quantization->axis);
    buffer_append_string(out, ",\"scales\":[");
    for (size_t i = 0; i < quantization->count; i++) {
        float single = (float)quantization->scales[i];
        json_item(out);
        if (single == quantization->scales[i])
            json_number(out, ELEMENT_F32, &single);
        else
            json_number(out, ELEMENT_F64, &quantization->scales[i]);
    }
    buffer_append_string(out, "],\"zero_points\":");
    json_integers(out, quantization->zero_points, quantization->count);
    buffer_append_string(out, "}");
}
