/* What the driver gives a format's reader and writer. */
#pragma once

#include "compiler/ir/module.h"

typedef struct {
    const char *const *items;
    size_t count;
} Names;

typedef struct {
    const char *name;
    Shape shape;
} InputShape;

typedef struct {
    Names files; /* MODEL_FILE alone, or the paths in a model's folder */
    /* Reports its own failure. The bytes are aligned to 16 and last as long as the job. */
    bool (*read)(void *user, const char *name, Text *bytes);
    /* Asks the client for another file of the model's folder; the job then ends and is submitted again. */
    void (*request)(void *user, const char *name);
    void *user;

    Names signatures;
    bool all_signatures;
    bool allow_custom_ops;
    Names input_arrays, output_arrays;
    Names input_types; /* "DT_INT32", one for each of input_arrays; "" keeps the model's */
    /* The driver applies these to the public functions afterwards. A reader needs them only where they
     * may overrule the model. */
    const InputShape *input_shapes;
    size_t input_shape_count;
} ModelSource;

#define MODEL_FILE "<model>"

typedef struct {
    /* Appends to a file of the artifact, the main one first. Reports its own failure. */
    bool (*write)(void *user, const char *name, const void *data, size_t size);
    void *user;
    /* For a target of several files: their name before the dot, and the file for the weights or NULL. */
    const char *stem, *weights_file;
} ArtifactSink;
