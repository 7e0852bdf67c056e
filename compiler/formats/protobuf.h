/* Protocol buffers at wire level. Nothing is copied or decoded ahead: a message is a span of the file.
 *
 * Malformed bytes end the walk over their message and mark the file as corrupt, so a reader sees absent
 * fields, carries on in bounds, and checks once. */
#pragma once

#include "compiler/support/diagnostics.h"

typedef struct {
    Diagnostics *diagnostics; /* told of the first fault; may be NULL */
    const char *description;  /* completes "truncated or corrupt ..." */
    bool corrupt;
} ProtobufFile;

/* An absent message has no data, and reads as an empty one. */
typedef struct {
    ProtobufFile *file;
    Text bytes;
} Protobuf;

typedef enum {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED64 = 1,
    PROTOBUF_BYTES = 2,
    PROTOBUF_FIXED32 = 5,
} ProtobufWire;

typedef struct {
    uint32_t number;
    ProtobufWire wire;
    uint64_t value;   /* of a number: its bits */
    Protobuf content; /* of a string, message or packed list */
    Text rest;
} ProtobufField;

static inline ProtobufField protobuf_start(Protobuf message)
{
    return (ProtobufField){.content.file = message.file, .rest = message.bytes};
}

bool protobuf_next(ProtobufField *field);
bool protobuf_next_numbered(ProtobufField *field, uint32_t number);

#define FOR_EACH_FIELD(field, message) \
    for (ProtobufField field = protobuf_start(message); protobuf_next(&field);)
#define FOR_EACH_REPEATED(field, message, number) \
    for (ProtobufField field = protobuf_start(message); protobuf_next_numbered(&field, (number));)

/* A field that writers give once. The walk stops there, so the rest of a large message is not touched. */
Protobuf protobuf_message(Protobuf message, uint32_t number);
Text protobuf_string(Protobuf message, uint32_t number);
int64_t protobuf_integer(Protobuf message, uint32_t number);
size_t protobuf_count(Protobuf message, uint32_t number);

static inline bool protobuf_present(Protobuf message)
{
    return message.bytes.data != NULL;
}

/* A map is a repeated message of these two fields. The look-up is linear. */
enum { PROTOBUF_KEY = 1, PROTOBUF_VALUE = 2 };
Protobuf protobuf_map_find(Protobuf message, uint32_t number, Text key);

/* Walks a repeated number, packed or not, whose elements have that wire type. */
typedef struct {
    uint64_t value;
    uint32_t number;
    ProtobufWire wire;
    Text packed;
    ProtobufField field;
} ProtobufNumbers;

ProtobufNumbers protobuf_numbers(Protobuf message, uint32_t number, ProtobufWire wire);
bool protobuf_next_number(ProtobufNumbers *numbers);

#define FOR_EACH_NUMBER(item, message, number, wire) \
    for (ProtobufNumbers item = protobuf_numbers((message), (number), (wire)); protobuf_next_number(&item);)

float protobuf_float(uint64_t bits);

/* Each takes a number off the front of `rest`, or returns false. */
bool protobuf_take_varint(Text *rest, uint64_t *value);
bool protobuf_take_fixed(Text *rest, size_t size, uint64_t *value);

/* For bytes that are well formed but make no sense. Returns false. */
bool protobuf_corrupt(ProtobufFile *file, const char *reason);
