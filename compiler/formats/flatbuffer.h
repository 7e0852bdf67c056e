/* Reads a flatbuffer in place, and never outside it. What points outside reads as absent and marks the file
 * as corrupt, so a caller need check only once. Nothing has to be aligned. */
#pragma once

#include "compiler/support/text.h"

/* Start with {.bytes = bytes}. */
typedef struct {
    Text bytes;
    bool is_corrupt;
    uint64_t
        visited; /* objects may be shared, so the bytes handed out are limited to a multiple of the size */
} FlatFile;

/* An absent table has position 0, and all its fields are absent. */
typedef struct {
    FlatFile *file;
    uint64_t position;
} FlatTable;

typedef struct {
    FlatFile *file;
    uint64_t position; /* of the first item */
    size_t count, item_size;
} FlatVector;

FlatTable flat_root(FlatFile *file);

uint8_t flat_get_byte(FlatTable table, int field, uint8_t otherwise);
int32_t flat_get_int(FlatTable table, int field, int32_t otherwise);
uint64_t flat_get_long(FlatTable table, int field);
float flat_get_float(FlatTable table, int field);
FlatTable flat_get_table(FlatTable table, int field);
FlatVector flat_get_vector(FlatTable table, int field, size_t item_size);
FlatVector flat_get_tables(FlatTable table, int field);
const char *flat_get_string(Arena *arena, FlatTable table, int field); /* a copy; "" if absent */
/* A vector of bytes that is not going to be copied, and does not count as visited. */
Text flat_get_bytes(FlatTable table, int field);
/* Bytes at a position in the file. */
Text flat_span(FlatFile *file, uint64_t position, uint64_t size);

/* An index out of range marks the file as corrupt. Items of 4 and 8 bytes are signed, and smaller ones not.
 */
int64_t flat_integer_at(FlatVector vector, size_t index);
float flat_float_at(FlatVector vector, size_t index);
FlatTable flat_table_at(FlatVector tables, size_t index);
