#include "proto/stored.h"

static Status decode(Stored *stored, const WireType *type, void *value, Error *error)
{
    if (stored->bytes.failed)
        return error_no_memory(error);
    if (wire_parse(heap_bytes(&stored->bytes), &stored->message, error))
        return error->status;
    return wire_read(stored->message, type, value, error);
}

Status stored_read(Stored *stored, Bytes encoded, const WireType *type, void *value, Error *error)
{
    heap_append(&stored->bytes, encoded.data, encoded.size);
    return decode(stored, type, value, error);
}

Status stored_copy(Stored *stored, const WireType *type, const void *original, void *value, Error *error)
{
    wire_write(&stored->bytes, type, original, NULL, NULL);
    return decode(stored, type, value, error);
}

void stored_free(Stored *stored)
{
    heap_free(&stored->bytes);
    wire_free(stored->message);
    stored->message = NULL;
}

/* Takes over the owner's bytes. */
static void *append_item(StoredList *list, Stored *owner, const WireType *type, Error *error)
{
    void *item = heap_extend(&list->items, type->size);
    Status status = item ? decode(owner, type, item, error) : error_no_memory(error);
    if (!status)
        heap_append(&list->owners, owner, sizeof *owner);
    if (!status && !list->owners.failed) {
        list->count++;
        return item;
    }
    if (!status)
        error_no_memory(error);
    heap_truncate(&list->items, list->count * type->size);
    stored_free(owner);
    return NULL;
}

void *stored_list_read(StoredList *list, Bytes encoded, const WireType *type, Error *error)
{
    Stored owner = {0};
    heap_append(&owner.bytes, encoded.data, encoded.size);
    return append_item(list, &owner, type, error);
}

void *stored_list_copy(StoredList *list, const WireType *type, const void *original, Error *error)
{
    Stored owner = {0};
    wire_write(&owner.bytes, type, original, NULL, NULL);
    return append_item(list, &owner, type, error);
}

void stored_list_free(StoredList *list)
{
    for (size_t i = 0; i < list->count; i++)
        stored_free((Stored *)list->owners.data + i);
    heap_free(&list->items);
    heap_free(&list->owners);
    list->count = 0;
}
