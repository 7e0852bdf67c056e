#include "compiler/formats/flatbuffer_builder.h"

#include <assert.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "scalars are copied as they are");

enum { FIRST_CAPACITY = 4096 };

/* Zeroed room in front of what is there. */
static unsigned char *extend(FlatBuilder *builder, size_t size)
{
    if (!builder->end || size > builder->capacity - builder->size) {
        size_t capacity = 2 * builder->capacity + size + FIRST_CAPACITY;
        unsigned char *end = NEW_ARRAY(builder->arena, unsigned char, capacity) + capacity;
        if (builder->end)
            memcpy(end - builder->size, builder->end - builder->size, builder->size);
        builder->end = end;
        builder->capacity = capacity;
    }
    builder->size += size;
    return builder->end - builder->size;
}

/* Pads so that the front is aligned once `coming` more bytes are there. */
static void align(FlatBuilder *builder, size_t alignment, size_t coming)
{
    extend(builder, -(builder->size + coming) % alignment);
}

static FlatRef prepend_scalar(FlatBuilder *builder, const void *value, size_t size)
{
    align(builder, size, 0);
    memcpy(extend(builder, size), value, size);
    return (FlatRef){(int64_t)builder->size};
}

static FlatRef prepend_word(FlatBuilder *builder, uint32_t word)
{
    return prepend_scalar(builder, &word, sizeof word);
}

static FlatRef prepend_ref(FlatBuilder *builder, FlatRef object)
{
    align(builder, sizeof(uint32_t), 0);
    return prepend_word(builder, (uint32_t)((int64_t)(builder->size + sizeof(uint32_t)) - object.distance));
}

FlatRef flat_string(FlatBuilder *builder, const char *string)
{
    size_t length = strlen(string);
    align(builder, sizeof(uint32_t), length + 1);
    memcpy(extend(builder, length + 1), string, length + 1);
    return prepend_word(builder, (uint32_t)length);
}

FlatRef flat_vector(FlatBuilder *builder, const void *items, size_t count, size_t item_size)
{
    size_t size = count * item_size;
    align(builder, item_size > sizeof(uint32_t) ? item_size : sizeof(uint32_t), size);
    if (size)
        memcpy(extend(builder, size), items, size);
    return prepend_word(builder, (uint32_t)count);
}

FlatRef flat_shared_vector(FlatBuilder *builder, const void *items, size_t count, size_t item_size)
{
    Map *known = &builder->vectors[item_size == sizeof(uint64_t)];
    Text bytes = {count ? items : "", count * item_size};
    FlatRef *place = map_get(known, bytes);
    if (!place) {
        place = NEW(builder->arena, FlatRef);
        *place = flat_vector(builder, items, count, item_size);
        /* The builder never frees or changes what it has written, even when it moves to more room. */
        *map_slot(builder->arena, known,
                  (Text){(const char *)builder->end - place->distance + sizeof(uint32_t), bytes.size}) =
            place;
    }
    return *place;
}

FlatRef flat_aligned_bytes(FlatBuilder *builder, Text bytes)
{
    align(builder, sizeof(uint64_t), bytes.size);
    return flat_vector(builder, bytes.data, bytes.size, 1);
}

FlatRef flat_ref_vector(FlatBuilder *builder, const FlatRef *items, size_t count)
{
    for (size_t i = count; i-- > 0;)
        prepend_ref(builder, items[i]);
    return prepend_word(builder, (uint32_t)count);
}

FlatRef flat_tail_vector(uint64_t offset)
{
    assert(offset > 0); /* a distance of 0 means no object */
    return (FlatRef){-(int64_t)offset};
}

void flat_begin_table(FlatBuilder *builder)
{
    align(builder, sizeof(uint32_t), 0);
    builder->table_end = builder->size;
    memset(builder->fields, 0, sizeof builder->fields);
}

static void note_field(FlatBuilder *builder, int field, FlatRef place)
{
    assert(field >= 0 && field < FLAT_MAX_FIELDS);
    builder->fields[field] = (size_t)place.distance;
}

void flat_add_byte(FlatBuilder *builder, int field, uint8_t value, uint8_t otherwise)
{
    if (value != otherwise)
        note_field(builder, field, prepend_scalar(builder, &value, sizeof value));
}

void flat_add_int(FlatBuilder *builder, int field, int32_t value, int32_t otherwise)
{
    if (value != otherwise)
        note_field(builder, field, prepend_scalar(builder, &value, sizeof value));
}

void flat_add_float(FlatBuilder *builder, int field, float value)
{
    note_field(builder, field, prepend_scalar(builder, &value, sizeof value));
}

void flat_add_long(FlatBuilder *builder, int field, uint64_t value)
{
    note_field(builder, field, prepend_scalar(builder, &value, sizeof value));
}

void flat_add_ref(FlatBuilder *builder, int field, FlatRef object)
{
    if (object.distance)
        note_field(builder, field, prepend_ref(builder, object));
}

void flat_add_tail_position(FlatBuilder *builder, int field, uint64_t offset)
{
    flat_add_long(builder, field, offset);
    PUSH(builder->arena, builder->tail_positions, builder->size);
}

/* Tables of one layout share their vtable. */
static FlatRef find_vtable(FlatBuilder *builder, const uint16_t *vtable)
{
    size_t size = vtable[0];
    const FlatRef *known = map_get(&builder->vtables, (Text){(const char *)vtable, size});
    if (known)
        return *known;
    memcpy(extend(builder, size), vtable, size);
    FlatRef place = {(int64_t)builder->size};
    Text key = {arena_copy(builder->arena, vtable, size), size};
    void *entry = arena_copy(builder->arena, &place, sizeof place);
    *map_slot(builder->arena, &builder->vtables, key) = entry;
    return place;
}

FlatRef flat_end_table(FlatBuilder *builder)
{
    FlatRef table = prepend_word(builder, 0);
    /* Its own size, the table's size, then where each field lies in the table. */
    uint16_t vtable[2 + FLAT_MAX_FIELDS] = {2 * sizeof(uint16_t),
                                            (uint16_t)(builder->size - builder->table_end)};
    for (int field = 0; field < FLAT_MAX_FIELDS; field++) {
        if (builder->fields[field]) {
            vtable[2 + field] = (uint16_t)(builder->size - builder->fields[field]);
            vtable[0] = (uint16_t)((3 + field) * sizeof(uint16_t));
        }
    }
    int32_t back = (int32_t)(find_vtable(builder, vtable).distance - table.distance);
    memcpy(builder->end - table.distance, &back, sizeof back);
    return table;
}

Text flat_finish(FlatBuilder *builder, FlatRef root, const char identifier[4])
{
    align(builder, FLAT_TAIL_ALIGNMENT, 2 * sizeof(uint32_t));
    prepend_scalar(builder, identifier, sizeof(uint32_t));
    prepend_ref(builder, root);
    for (size_t i = 0; i < builder->tail_positions.count; i++) {
        unsigned char *field = builder->end - builder->tail_positions.items[i];
        uint64_t position;
        memcpy(&position, field, sizeof position);
        position += builder->size;
        memcpy(field, &position, sizeof position);
    }
    return (Text){(const char *)builder->end - builder->size, builder->size};
}
