#include "compiler/formats/protobuf.h"

enum { MAX_VARINT_BYTES = 10, MAX_FIELD_NUMBER = (1 << 29) - 1 };

bool protobuf_corrupt(ProtobufFile *file, const char *reason)
{
    if (file->diagnostics && !file->corrupt)
        report_error(file->diagnostics, NULL, "truncated or corrupt %s: %s", file->description, reason);
    file->corrupt = true;
    return false;
}

static inline void skip(Text *rest, size_t size)
{
    rest->data += size;
    rest->size -= size;
}

static inline bool take_varint(Text *rest, uint64_t *value)
{
    if (rest->size > 0 && (uint8_t)rest->data[0] < 0x80) { /* nearly every tag and length */
        *value = (uint8_t)rest->data[0];
        skip(rest, 1);
        return true;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < rest->size && i < MAX_VARINT_BYTES; i++) {
        uint8_t byte = (uint8_t)rest->data[i];
        bits |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            skip(rest, i + 1);
            *value = bits;
            return true;
        }
    }
    return false;
}

bool protobuf_take_varint(Text *rest, uint64_t *value)
{
    return take_varint(rest, value);
}

bool protobuf_take_fixed(Text *rest, size_t size, uint64_t *value)
{
    if (rest->size < size)
        return false;
    *value = 0;
    for (size_t i = 0; i < size; i++)
        *value |= (uint64_t)(uint8_t)rest->data[i] << (8 * i);
    skip(rest, size);
    return true;
}

static inline bool take_number(Text *rest, ProtobufWire wire, uint64_t *value)
{
    if (wire == PROTOBUF_VARINT)
        return take_varint(rest, value);
    if (wire == PROTOBUF_FIXED32 || wire == PROTOBUF_FIXED64)
        return protobuf_take_fixed(rest, wire == PROTOBUF_FIXED32 ? 4 : 8, value);
    return false;
}

static bool stop(ProtobufField *field, const char *reason)
{
    field->rest.size = 0;
    return protobuf_corrupt(field->content.file, reason);
}

static inline bool next_field(ProtobufField *field)
{
    Text rest = field->rest;
    if (rest.size == 0)
        return false;
    uint64_t tag = 0, size = 0, value = 0;
    if (!take_varint(&rest, &tag) || tag >> 3 == 0 || tag >> 3 > MAX_FIELD_NUMBER)
        return stop(field, "a field has no valid number");
    ProtobufWire wire = (ProtobufWire)(tag & 7);
    Text content = {0};
    if (wire == PROTOBUF_BYTES) {
        if (!take_varint(&rest, &size) || size > rest.size)
            return stop(field, "a field runs past the end of its data");
        content = (Text){rest.data, size};
        skip(&rest, size);
    } else if (!take_number(&rest, wire, &value)) {
        return stop(field, "a field has no valid value");
    }
    field->number = (uint32_t)(tag >> 3);
    field->wire = wire;
    field->value = value;
    field->content.bytes = content;
    field->rest = rest;
    return true;
}

bool protobuf_next(ProtobufField *field)
{
    return next_field(field);
}

bool protobuf_next_numbered(ProtobufField *field, uint32_t number)
{
    while (next_field(field))
        if (field->number == number)
            return true;
    return false;
}

Protobuf protobuf_message(Protobuf message, uint32_t number)
{
    ProtobufField field = protobuf_start(message);
    return protobuf_next_numbered(&field, number) ? field.content : (Protobuf){.file = message.file};
}

Text protobuf_string(Protobuf message, uint32_t number)
{
    Protobuf string = protobuf_message(message, number);
    return protobuf_present(string) ? string.bytes : text_of("");
}

int64_t protobuf_integer(Protobuf message, uint32_t number)
{
    ProtobufField field = protobuf_start(message);
    return protobuf_next_numbered(&field, number) ? (int64_t)field.value : 0;
}

size_t protobuf_count(Protobuf message, uint32_t number)
{
    size_t count = 0;
    FOR_EACH_REPEATED(field, message, number)
        count++;
    return count;
}

Protobuf protobuf_map_find(Protobuf message, uint32_t number, Text key)
{
    FOR_EACH_REPEATED(entry, message, number)
        if (text_equal(protobuf_string(entry.content, PROTOBUF_KEY), key))
            return protobuf_message(entry.content, PROTOBUF_VALUE);
    return (Protobuf){.file = message.file};
}

ProtobufNumbers protobuf_numbers(Protobuf message, uint32_t number, ProtobufWire wire)
{
    return (ProtobufNumbers){.number = number, .wire = wire, .field = protobuf_start(message)};
}

bool protobuf_next_number(ProtobufNumbers *numbers)
{
    ProtobufField *field = &numbers->field;
    while (numbers->packed.size == 0) {
        if (!protobuf_next_numbered(field, numbers->number))
            return false;
        if (field->wire == numbers->wire) {
            numbers->value = field->value;
            return true;
        }
        if (field->wire != PROTOBUF_BYTES)
            return stop(field, "a list holds a value of another type");
        numbers->packed = field->content.bytes;
    }
    return take_number(&numbers->packed, numbers->wire, &numbers->value) ||
           stop(field, "a list ends within a number");
}

float protobuf_float(uint64_t bits)
{
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}
