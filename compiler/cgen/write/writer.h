/* What the writer's parts share. The functions are printed first, which tells what they need before them. */
#pragma once

#include "compiler/cgen/loop.h"
#include "compiler/ir/format.h"

/* The kernels' sources, one after another. The build embeds them. */
extern const unsigned char cgen_kernel_text[];

typedef struct {
    Context *context;
    Map definitions, copied; /* by name */
    Buffer text;             /* those in use, each after those that it mentions */
} Library;

typedef struct {
    const Constant *constant;
    const char *name, *source;
    int64_t offset; /* in the file of weights, or -1 */
} Weights;

typedef struct {
    Buffer declarations, tables; /* for the header and the source; for the source alone */
    Map targets, arrays, names;  /* by C name, by text, by function */
    VECTOR(const Op *) computations;
} CustomCalls;

typedef struct {
    Context *context;
    const ArtifactSink *sink;
    const char *prefix;
    Library library;
    Buffer steps, functions; /* the static functions and windows; the public functions */
    Map steps_by_text, places, constants, globals;
    VECTOR(Weights) weights;
    CustomCalls custom;
    int64_t workspace_bytes, weights_bytes;
} Writer;

/* names.c */
const char *c_type(Element element);
const char *c_number(Context *context, Element element, const void *data);
const char *c_float(Context *context, double number);
/* Letters, digits and single underscores, starting with a letter; `otherwise` goes first if need be. */
const char *c_identifier(Context *context, const char *name, const char *otherwise);
const char *c_upper_case(Context *context, const char *identifier);
/* A lower-case identifier that is no keyword, and not yet taken. */
const char *c_unique_name(Context *context, Map *taken, const char *name, const char *otherwise);
/* Text that cannot end or nest a comment. */
const char *c_comment(Context *context, const char *text);

/* library.c */
Library library_open(Context *context);
bool library_use(Library *library, Text name); /* false if it defines no such name */
void library_use_all(Library *library, Text code);

/* loops.c: gives the call of a function that runs the loop, and says whether that returns a status. */
const char *write_loop(Writer *w, const Op *op, const char *result, const char *const *operands,
                       bool *is_checked);

/* functions.c */
void write_function(Writer *w, const Op *function, const char *prototype);
void write_initializer(Writer *w, const Op *module);

/* custom_calls.c: gives the call of the user's function, on arrays named `inputs` and `outputs`. */
const char *write_custom_call(Writer *w, const Op *op);
void write_computations(Writer *w);

/* constants.c */
const char *constant_address(Writer *w, const Constant *constant, const char *source);
void write_constants(Writer *w, const char *file);
void write_weights_file(Writer *w);

/* write.c: sends a buffer's text to a file of the artifact, and empties it. */
void flush_text(Writer *w, const char *file, Buffer *text);
