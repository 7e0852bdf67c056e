#include "client/lib/value.h"

#include "proto/wire_scan.h"

#include <stdlib.h>
#include <string.h>

json_t *value_from_text(const char *text)
{
    char *copy = strdup(text);
    if (!copy)
        return NULL;
    size_t size = strlen(copy);
    for (size_t done = 0; (done += wire_valid_text_size(copy + done, size - done)) < size;)
        copy[done] = '?';
    json_t *value = json_string(copy);
    free(copy);
    return value;
}

static json_t *discard(json_t *value)
{
    json_decref(value);
    return NULL;
}

static json_t *from_list(const WireType *item, const void *value)
{
    LIST_OF(char) list;
    memcpy(&list, value, sizeof list);
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        if (json_array_append_new(array, value_from_wire(item, list.items + i * item->size)) != 0)
            return discard(array);
    return array;
}

static json_t *from_struct(const WireType *type, const char *value)
{
    json_t *object = json_object();
    for (const WireField *field = type->fields; field->key; field++)
        if (field->type->kind != WIRE_BYTES &&
            json_object_set_new(object, field->key, value_from_wire(field->type, value + field->offset)) != 0)
            return discard(object);
    return object;
}

json_t *value_from_wire(const WireType *type, const void *value)
{
    switch (type->kind) {
    case WIRE_BOOL:
        return json_boolean(*(const bool *)value);
    case WIRE_INT:
        return json_integer(*(const int64_t *)value);
    case WIRE_TEXT:
        return json_string(*(const Text *)value);
    case WIRE_ENUM:
        return json_string(type->names[*(const unsigned *)value]);
    case WIRE_LIST:
        return from_list(type->item, value);
    case WIRE_STRUCT:
        return from_struct(type, value);
    case WIRE_BYTES:
        break;
    }
    return json_null();
}

Status value_give(json_t *value, SmeltValue **result)
{
    *result = (SmeltValue *)value;
    return value ? STATUS_OK : failure_no_memory();
}

static json_t *as_json(const SmeltValue *value)
{
    return (json_t *)value;
}

const SmeltValue *smelt_value_get(const SmeltValue *object, const char *key)
{
    return (const SmeltValue *)json_object_get(as_json(object), key);
}

size_t smelt_value_count(const SmeltValue *array_or_object)
{
    return json_array_size(as_json(array_or_object)) + json_object_size(as_json(array_or_object));
}

const SmeltValue *smelt_value_at(const SmeltValue *array, size_t index)
{
    return (const SmeltValue *)json_array_get(as_json(array), index);
}

const char *smelt_value_key(const SmeltValue *object, size_t index)
{
    void *member = json_object_iter(as_json(object));
    for (; member && index > 0; index--)
        member = json_object_iter_next(as_json(object), member);
    return member ? json_object_iter_key(member) : "";
}

const char *smelt_value_text(const SmeltValue *value)
{
    const char *text = json_string_value(as_json(value));
    return text ? text : "";
}

int64_t smelt_value_integer(const SmeltValue *value)
{
    return json_is_true(as_json(value)) ? 1 : json_integer_value(as_json(value));
}

/* Not json_dumps, whose memory comes from whichever allocator the host gave Jansson. */
char *smelt_value_json(const SmeltValue *value)
{
    const json_t *json = value ? as_json(value) : json_null();
    size_t size = json_dumpb(json, NULL, 0, JSON_ENCODE_ANY);
    char *text = size ? calloc(size + 1, 1) : NULL;
    if (text && json_dumpb(json, text, size, JSON_ENCODE_ANY) == size)
        return text;
    free(text);
    return NULL;
}

void smelt_value_free(SmeltValue *report)
{
    json_decref(as_json(report));
}
