/* A struct kept in its wire form, for values that outlive the message that brought them or go to disk. */
#pragma once

#include "proto/wire.h"

/* Owns all that the struct read from it points to. Starts zeroed. */
typedef struct {
    HeapBuffer bytes;
    WireMessage *message;
} Stored;

/* Each fills in `value`, once. The Stored is to be freed in any case. */
Status stored_read(Stored *stored, Bytes encoded, const WireType *type, void *value, Error *error);
Status stored_copy(Stored *stored, const WireType *type, const void *original, void *value, Error *error);
void stored_free(Stored *stored);

/* An array of structs of one type. Starts zeroed. */
typedef struct {
    HeapBuffer items, owners;
    size_t count;
} StoredList;

/* Return the new item, valid until the next is added, or NULL. */
void *stored_list_read(StoredList *list, Bytes encoded, const WireType *type, Error *error);
void *stored_list_copy(StoredList *list, const WireType *type, const void *original, Error *error);
void stored_list_free(StoredList *list);
