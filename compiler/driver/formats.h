/* The tables of all that is read and written. */
#pragma once

#include "compiler/ir/format.h"

typedef struct {
    const char *name;
    const char *dialect;  /* the one that it writes, or NULL for any */
    const char *pipeline; /* from nn to that dialect */
    bool (*write)(Context *context, Op *module, const ArtifactSink *sink); /* NULL to interpret */
    bool needs_sizes; /* so its default pipeline starts with fix-input-sizes */
} Target;

/* A dialect other than nn, and the way from it to nn. */
typedef struct {
    const char *dialect, *pipeline;
} FrontEnd;

extern const Target targets[]; /* the first is the default */
extern const FrontEnd front_ends[];
extern const Dialect *const all_dialects[];
extern const size_t target_count, front_end_count, dialect_count;

#define MLIR_FILE "model.mlir"

/* Recognises the model by its content and reads it. NULL after an error. */
Op *read_model(Context *context, const ModelSource *source);
