#include "proto/wire.h"

#include "proto/wire_scan.h"

#include <msgpack.h>
#include <stdlib.h>
#include <string.h>

/* Every LIST_OF has this layout. It is copied rather than cast, to keep to the aliasing rules. */
typedef LIST_OF(char) AnyList;

static AnyList list_at(const void *value)
{
    AnyList list;
    memcpy(&list, value, sizeof list);
    return list;
}

static bool is_empty(const WireType *type, const void *value)
{
    switch (type->kind) {
    case WIRE_BOOL:
        return !*(const bool *)value;
    case WIRE_INT:
        return !*(const int64_t *)value;
    case WIRE_TEXT:
        return !*(const Text *)value || !**(const Text *)value;
    case WIRE_BYTES:
        return !((const Bytes *)value)->size;
    case WIRE_ENUM:
        return false;
    case WIRE_LIST:
        return !list_at(value).count;
    case WIRE_STRUCT:
        for (const WireField *field = type->fields; field->key; field++)
            if (!is_empty(field->type, (const char *)value + field->offset))
                return false;
        break;
    }
    return true;
}

static bool is_written(const WireField *field, const void *owner)
{
    return field->required || !is_empty(field->type, (const char *)owner + field->offset);
}

static size_t count_members(const WireType *type, const void *value)
{
    size_t count = 0;
    for (const WireField *field = type->fields; field->key; field++)
        count += is_written(field, value);
    return count;
}

/* Bytes that are not UTF-8, as a file name may hold, become question marks. */
static void write_text(msgpack_packer *packer, Text text)
{
    size_t size = text ? strlen(text) : 0;
    msgpack_pack_str(packer, size);
    for (size_t done = 0; done < size;) {
        size_t valid = wire_valid_text_size(text + done, size - done);
        msgpack_pack_str_body(packer, valid ? text + done : "?", valid ? valid : 1);
        done += valid ? valid : 1;
    }
}

static void write_value(msgpack_packer *packer, const WireType *type, const void *value);

static void write_members(msgpack_packer *packer, const WireType *type, const void *value)
{
    for (const WireField *field = type->fields; field->key; field++) {
        if (is_written(field, value)) {
            write_text(packer, field->key);
            write_value(packer, field->type, (const char *)value + field->offset);
        }
    }
}

static void write_value(msgpack_packer *packer, const WireType *type, const void *value)
{
    switch (type->kind) {
    case WIRE_BOOL:
        (*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case WIRE_INT:
        msgpack_pack_int64(packer, *(const int64_t *)value);
        break;
    case WIRE_TEXT:
        write_text(packer, *(const Text *)value);
        break;
    case WIRE_BYTES: {
        const Bytes *bytes = value;
        msgpack_pack_bin(packer, bytes->size);
        msgpack_pack_bin_body(packer, bytes->data, bytes->size);
        break;
    }
    case WIRE_ENUM:
        write_text(packer, type->names[*(const unsigned *)value]);
        break;
    case WIRE_LIST: {
        AnyList list = list_at(value);
        msgpack_pack_array(packer, list.count);
        for (size_t i = 0; i < list.count; i++)
            write_value(packer, type->item, list.items + i * type->item->size);
        break;
    }
    case WIRE_STRUCT:
        msgpack_pack_map(packer, count_members(type, value));
        write_members(packer, type, value);
        break;
    }
}

static int append(void *buffer, const char *data, size_t size)
{
    heap_append(buffer, data, size);
    return 0;
}

void wire_write(HeapBuffer *out, const WireType *type, const void *value, const WireType *second_type,
                const void *second_value)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, append);
    size_t second_count = second_value ? count_members(second_type, second_value) : 0;
    msgpack_pack_map(&packer, count_members(type, value) + second_count);
    write_members(&packer, type, value);
    if (second_value)
        write_members(&packer, second_type, second_value);
}

struct WireMessage {
    msgpack_zone zone;
    msgpack_object root;
};

static const struct {
    msgpack_object_type type;
    const char *description;
} expected[] = {
    [WIRE_BOOL] = {MSGPACK_OBJECT_BOOLEAN, "true or false"},
    [WIRE_INT] = {MSGPACK_OBJECT_POSITIVE_INTEGER, "a signed 64-bit integer"},
    [WIRE_TEXT] = {MSGPACK_OBJECT_STR, "a UTF-8 string without zero bytes"},
    [WIRE_BYTES] = {MSGPACK_OBJECT_BIN, "binary data"},
    [WIRE_ENUM] = {MSGPACK_OBJECT_STR, "a string"},
    [WIRE_LIST] = {MSGPACK_OBJECT_ARRAY, "an array"},
    [WIRE_STRUCT] = {MSGPACK_OBJECT_MAP, "a map"},
};

static bool is_string(const msgpack_object *object, const char *text)
{
    return object->type == MSGPACK_OBJECT_STR && object->via.str.size == strlen(text) &&
           memcmp(object->via.str.ptr, text, object->via.str.size) == 0;
}

/* Nil counts as absent. */
static const msgpack_object *find_member(const msgpack_object_map *map, const char *key)
{
    for (size_t i = 0; i < map->size; i++)
        if (is_string(&map->ptr[i].key, key) && map->ptr[i].val.type != MSGPACK_OBJECT_NIL)
            return &map->ptr[i].val;
    return NULL;
}

static bool fits(const WireType *type, const msgpack_object *object)
{
    if (object->type != expected[type->kind].type)
        return type->kind == WIRE_INT && object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
    if (type->kind == WIRE_TEXT)
        return wire_valid_text_size(object->via.str.ptr, object->via.str.size) == object->via.str.size;
    return type->kind != WIRE_INT || object->via.u64 <= INT64_MAX;
}

static void clear_value(const WireType *type, void *value)
{
    memset(value, 0, type->size);
    if (type->kind == WIRE_TEXT)
        *(Text *)value = "";
    for (const WireField *field = type->fields; field && field->key; field++)
        clear_value(field->type, (char *)value + field->offset);
}

typedef struct {
    msgpack_zone *zone;
    Error *error;
} Reader;

static Status read_value(Reader *reader, const char *key, const WireType *type, const msgpack_object *object,
                         void *value);

static Status read_text(Reader *reader, const msgpack_object_str *string, Text *text)
{
    char *copy = msgpack_zone_malloc_no_align(reader->zone, (size_t)string->size + 1);
    if (!copy)
        return error_no_memory(reader->error);
    if (string->size)
        memcpy(copy, string->ptr, string->size);
    copy[string->size] = 0;
    *text = copy;
    return STATUS_OK;
}

static Status read_list(Reader *reader, const char *key, const WireType *item,
                        const msgpack_object_array *array, void *value)
{
    char *items = msgpack_zone_malloc(reader->zone, array->size * item->size);
    if (!items)
        return error_no_memory(reader->error);
    memcpy(value, &(AnyList){items, array->size}, sizeof(AnyList));
    Status status = STATUS_OK;
    for (size_t i = 0; i < array->size && !status; i++)
        status = read_value(reader, key, item, &array->ptr[i], items + i * item->size);
    return status;
}

static Status read_struct(Reader *reader, const WireType *type, const msgpack_object_map *map, void *value)
{
    Status status = STATUS_OK;
    clear_value(type, value);
    for (const WireField *field = type->fields; field->key && !status; field++) {
        const msgpack_object *member = find_member(map, field->key);
        if (member)
            status = read_value(reader, field->key, field->type, member, (char *)value + field->offset);
        else if (field->required)
            status = error_set(reader->error, STATUS_BAD_REQUEST, "'%s' is missing", field->key);
    }
    return status;
}

static Status read_value(Reader *reader, const char *key, const WireType *type, const msgpack_object *object,
                         void *value)
{
    if (!fits(type, object))
        return error_set(reader->error, STATUS_BAD_REQUEST, "expected %s in '%s'",
                         expected[type->kind].description, key);
    switch (type->kind) {
    case WIRE_BOOL:
        *(bool *)value = object->via.boolean;
        break;
    case WIRE_INT:
        *(int64_t *)value = object->via.i64;
        break;
    case WIRE_TEXT:
        return read_text(reader, &object->via.str, value);
    case WIRE_BYTES:
        *(Bytes *)value = (Bytes){(const uint8_t *)object->via.bin.ptr, object->via.bin.size};
        break;
    case WIRE_ENUM: {
        unsigned index = 0;
        while (type->names[index + 1] && !is_string(object, type->names[index]))
            index++;
        *(unsigned *)value = index;
        break;
    }
    case WIRE_LIST:
        return read_list(reader, key, type->item, &object->via.array, value);
    case WIRE_STRUCT:
        return read_struct(reader, type, &object->via.map, value);
    }
    return STATUS_OK;
}

Status wire_parse(Bytes input, WireMessage **message, Error *error)
{
    *message = NULL;
    const char *fault = wire_scan(input);
    if (fault)
        return error_set(error, STATUS_BAD_REQUEST, "malformed message: %s", fault);
    WireMessage *parsed = malloc(sizeof *parsed);
    if (!parsed || !msgpack_zone_init(&parsed->zone, MSGPACK_ZONE_CHUNK_SIZE)) {
        free(parsed);
        return error_no_memory(error);
    }
    Status status = STATUS_OK;
    if (msgpack_unpack((const char *)input.data, input.size, NULL, &parsed->zone, &parsed->root) !=
        MSGPACK_UNPACK_SUCCESS)
        status = error_no_memory(error);
    else if (parsed->root.type != MSGPACK_OBJECT_MAP)
        status = error_set(error, STATUS_BAD_REQUEST, "malformed message: it is not a msgpack map");
    if (status)
        wire_free(parsed);
    else
        *message = parsed;
    return status;
}

Status wire_read(WireMessage *message, const WireType *type, void *value, Error *error)
{
    Reader reader = {&message->zone, error};
    return read_struct(&reader, type, &message->root.via.map, value);
}

void wire_free(WireMessage *message)
{
    if (message)
        msgpack_zone_destroy(&message->zone);
    free(message);
}
