/* What the parts of the .tflite writer share. */
#pragma once

#include "compiler/formats/flatbuffer_builder.h"
#include "compiler/ir/module.h"

typedef VECTOR(FlatRef) FlatRefs;

typedef struct {
    int builtin, version;
    FlatRef custom; /* the name of a custom operator */
} OperatorCode;

typedef struct {
    Context *context;
    FlatBuilder flat;
    VECTOR(OperatorCode) codes;
    VECTOR(const Constant *) constants; /* the data of buffers 1, 2, ... */
    Map buffers;                        /* constant -> its buffer's number */
    Map symbols;
    Map custom_names;       /* name -> its FlatRef */
    VECTOR(Op *) functions; /* those of subgraphs 0, 1, ... */
    Map numbers;            /* function -> its subgraph's index + 1 */
    FlatRefs subgraphs, signatures;
} Writer;

/* A function gets its place among the subgraphs when it is first mentioned. */
int32_t subgraph_of(Writer *writer, Op *function);
/* Appends a function's subgraph and, if it is public, its signature. */
void write_subgraph(Writer *writer, const Op *function);
int32_t buffer_of(Writer *writer, const Constant *constant);

/* The model's list of metadata, which is zeroed if there is none. It adds buffers. */
FlatRef write_metadata(Writer *writer, const Op *module);
/* The zip archive to append at that position in the file; may be empty. */
Text associated_files(Context *context, const Op *module, uint64_t position);
