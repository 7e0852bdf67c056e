/* What the parts of the .tflite reader share. */
#pragma once

#include "compiler/formats/flatbuffer.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/format.h"
#include "compiler/tflite/schema.h"

typedef struct {
    Context *context;
    bool allows_custom_ops;
    FlatFile file;
    FlatTable model;
    FlatVector codes, subgraphs, buffers;
    const Constant **constants; /* by buffer: the last that was made of it */
    Op *module;
    Op **functions;         /* by subgraph: the private function that operators call */
    VECTOR(size_t) pending; /* the subgraphs of those, in the order of their first mention */
    Map symbols;            /* the names that functions have taken */
} Reader;

/* Whether reading may go on. It reports a reference that led out of the file. */
bool reader_is_sound(Reader *reader);
/* Reports "the file is corrupt: " and the message. Returns false. */
bool reader_corrupt(Reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);

/* An empty function, whose name starts with the stem. */
Op *reader_add_function(Reader *reader, const char *stem, bool is_public);
void read_subgraph(Reader *reader, FlatTable subgraph, Op *function);

Text read_buffer(Reader *reader, size_t index);
/* NULL after an error. */
const Type *read_tensor_type(Reader *reader, FlatTable tensor);
/* NULL for a tensor without data, and after an error. */
const Constant *read_tensor_data(Reader *reader, FlatTable tensor, const Type *type);
/* All the elements of a sparse tensor, in the arena; NULL after an error. */
const void *read_sparse_data(Reader *reader, FlatTable sparsity, const Type *type, Text values);

void read_metadata(Reader *reader);
