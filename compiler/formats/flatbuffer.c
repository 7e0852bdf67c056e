#include "compiler/formats/flatbuffer.h"

enum { OFFSET_SIZE = 4, VTABLE_HEADER = 4, MAX_VISITS = 256 };

Text flat_span(FlatFile *file, uint64_t position, uint64_t size)
{
    if (position <= file->bytes.size && size <= file->bytes.size - position)
        return (Text){file->bytes.data + position, size};
    file->is_corrupt = true;
    return (Text){"", 0};
}

static uint64_t number_at(FlatFile *file, uint64_t position, size_t size)
{
    uint64_t number = 0;
    Text bytes = flat_span(file, position, size);
    memcpy(&number, bytes.data, bytes.size);
    return number;
}

static uint64_t follow(FlatFile *file, uint64_t position)
{
    uint64_t target = position + number_at(file, position, OFFSET_SIZE);
    return flat_span(file, target, OFFSET_SIZE).size ? target : 0;
}

FlatTable flat_root(FlatFile *file)
{
    return (FlatTable){file, follow(file, 0)};
}

/* 0 for an absent field. */
static uint64_t field_position(FlatTable table, int field)
{
    if (!table.position)
        return 0;
    uint64_t vtable = table.position - (uint64_t)(int32_t)number_at(table.file, table.position, OFFSET_SIZE);
    uint64_t entry = VTABLE_HEADER + (uint64_t)field * sizeof(uint16_t);
    if (entry + sizeof(uint16_t) > number_at(table.file, vtable, sizeof(uint16_t)))
        return 0;
    uint64_t offset = number_at(table.file, vtable + entry, sizeof(uint16_t));
    return offset ? table.position + offset : 0;
}

static uint64_t scalar(FlatTable table, int field, size_t size, uint64_t otherwise)
{
    uint64_t position = field_position(table, field);
    return position ? number_at(table.file, position, size) : otherwise;
}

static float as_float(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

uint8_t flat_get_byte(FlatTable table, int field, uint8_t otherwise)
{
    return (uint8_t)scalar(table, field, sizeof(uint8_t), otherwise);
}

int32_t flat_get_int(FlatTable table, int field, int32_t otherwise)
{
    return (int32_t)scalar(table, field, sizeof(int32_t), (uint32_t)otherwise);
}

uint64_t flat_get_long(FlatTable table, int field)
{
    return scalar(table, field, sizeof(uint64_t), 0);
}

float flat_get_float(FlatTable table, int field)
{
    return as_float((uint32_t)scalar(table, field, sizeof(float), 0));
}

FlatTable flat_get_table(FlatTable table, int field)
{
    uint64_t position = field_position(table, field);
    return (FlatTable){table.file, position ? follow(table.file, position) : 0};
}

static FlatVector find_vector(FlatTable table, int field, size_t item_size)
{
    uint64_t position = flat_get_table(table, field).position;
    uint64_t count = position ? number_at(table.file, position, OFFSET_SIZE) : 0;
    if (!count)
        return (FlatVector){table.file, 0, 0, item_size};
    Text items = flat_span(table.file, position + OFFSET_SIZE, count * item_size);
    return (FlatVector){table.file, items.size ? position + OFFSET_SIZE : 0, items.size / item_size,
                        item_size};
}

FlatVector flat_get_vector(FlatTable table, int field, size_t item_size)
{
    FlatVector vector = find_vector(table, field, item_size);
    table.file->visited += vector.count * item_size;
    if (table.file->visited / MAX_VISITS > table.file->bytes.size) {
        table.file->is_corrupt = true;
        vector.count = 0;
    }
    return vector;
}

FlatVector flat_get_tables(FlatTable table, int field)
{
    return flat_get_vector(table, field, OFFSET_SIZE);
}

const char *flat_get_string(Arena *arena, FlatTable table, int field)
{
    FlatVector vector = flat_get_vector(table, field, 1);
    return text_to_string(arena, flat_span(table.file, vector.position, vector.count));
}

Text flat_get_bytes(FlatTable table, int field)
{
    FlatVector vector = find_vector(table, field, 1);
    return flat_span(table.file, vector.position, vector.count);
}

static bool has_item(FlatVector vector, size_t index)
{
    vector.file->is_corrupt |= index >= vector.count;
    return index < vector.count;
}

int64_t flat_integer_at(FlatVector vector, size_t index)
{
    if (!has_item(vector, index))
        return 0;
    uint64_t bits = number_at(vector.file, vector.position + index * vector.item_size, vector.item_size);
    return vector.item_size == sizeof(int32_t) ? (int32_t)bits : (int64_t)bits;
}

float flat_float_at(FlatVector vector, size_t index)
{
    return as_float((uint32_t)flat_integer_at(vector, index));
}

FlatTable flat_table_at(FlatVector tables, size_t index)
{
    return (FlatTable){tables.file, has_item(tables, index)
                                        ? follow(tables.file, tables.position + index * OFFSET_SIZE)
                                        : 0};
}
