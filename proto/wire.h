/* The one msgpack codec. A WireType describes a C type, and a message is one or more structs whose
 * members are the entries of one map.
 *
 * Zero, false and empty members are left out when written and are the value of any key that is absent;
 * unknown keys are ignored. So either side can gain members without a new protocol version. */
#pragma once

#include "proto/heap_buffer.h"
#include "proto/status.h"

enum { WIRE_MAX_DEPTH = 16, WIRE_MAX_VALUES = 1 << 20 };

/* UTF-8 without zero bytes. NULL is written as "", and a decoded one is never NULL. */
typedef const char *Text;

#define LIST_OF(Item)      \
    struct {               \
        const Item *items; \
        size_t count;      \
    }

typedef enum { WIRE_BOOL, WIRE_INT, WIRE_TEXT, WIRE_BYTES, WIRE_ENUM, WIRE_LIST, WIRE_STRUCT } WireKind;

typedef struct WireType WireType;

typedef struct {
    const char *key;
    const WireType *type;
    size_t offset;
    bool required; /* always written, and an error if absent */
} WireField;

struct WireType {
    WireKind kind;
    size_t size;              /* of the C type */
    const WireField *fields;  /* struct: ends with a NULL key */
    const WireType *item;     /* list */
    const char *const *names; /* enum: ends with NULL; a name that is not there reads as the last */
};

/* Appends one map with the members of both structs. The second may be NULL. */
void wire_write(HeapBuffer *out, const WireType *type, const void *value, const WireType *second_type,
                const void *second_value);

/* A parsed map. It owns the text and lists read from it; Bytes point into the input. */
typedef struct WireMessage WireMessage;

Status wire_parse(Bytes input, WireMessage **message, Error *error);
Status wire_read(WireMessage *message, const WireType *type, void *value, Error *error);
void wire_free(WireMessage *message);
