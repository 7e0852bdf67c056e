/* Builds a flatbuffer from its end to its start, so an object is made before whatever refers to it.
 *
 *     | root offset, identifier | tables, vectors, strings | tail |
 *
 * The tail is not held here. The caller writes it after the finished bytes, and tables may point into it:
 * that is how weights reach a file without being in memory together. */
#pragma once

#include "compiler/support/map.h"
#include "compiler/support/vector.h"

enum { FLAT_MAX_FIELDS = 16, FLAT_TAIL_ALIGNMENT = 16 };

/* An object, as its distance back from the start of the tail. */
typedef struct {
    int64_t distance;
} FlatRef;

/* Start with {.arena = arena}. */
typedef struct {
    Arena *arena;
    unsigned char *end;
    size_t size, capacity;
    Map vtables, vectors[2]; /* the shared ones of 4 and of 8 bytes an item */
    VECTOR(size_t) tail_positions;

    size_t table_end; /* with `fields`, of the open table */
    size_t fields[FLAT_MAX_FIELDS];
} FlatBuilder;

FlatRef flat_string(FlatBuilder *builder, const char *string);
/* Of scalars in the machine's byte order, which must be little-endian. */
FlatRef flat_vector(FlatBuilder *builder, const void *items, size_t count, size_t item_size);
/* Likewise, of 4 or 8 bytes each. Equal ones are written once. */
FlatRef flat_shared_vector(FlatBuilder *builder, const void *items, size_t count, size_t item_size);
FlatRef flat_aligned_bytes(FlatBuilder *builder, Text bytes); /* to 8 */
FlatRef flat_ref_vector(FlatBuilder *builder, const FlatRef *items, size_t count);
/* The vector whose length stands at that offset in the tail. */
FlatRef flat_tail_vector(uint64_t offset);

/* Nothing else may be built while a table is open. A scalar that equals its default is left out. */
void flat_begin_table(FlatBuilder *builder);
void flat_add_byte(FlatBuilder *builder, int field, uint8_t value, uint8_t otherwise);
void flat_add_int(FlatBuilder *builder, int field, int32_t value, int32_t otherwise);
void flat_add_float(FlatBuilder *builder, int field, float value);
void flat_add_long(FlatBuilder *builder, int field, uint64_t value);
void flat_add_ref(FlatBuilder *builder, int field, FlatRef object); /* a zeroed one is left out */
/* A 64-bit field that says where in the file that offset of the tail lies. */
void flat_add_tail_position(FlatBuilder *builder, int field, uint64_t offset);
FlatRef flat_end_table(FlatBuilder *builder);

/* The bytes before the tail: a multiple of FLAT_TAIL_ALIGNMENT. They are a valid flatbuffer only if they
 * and the tail's vectors stay under 2 GiB. */
Text flat_finish(FlatBuilder *builder, FlatRef root, const char identifier[4]);
