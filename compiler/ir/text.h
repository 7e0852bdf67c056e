/* The IR as MLIR text. */
#pragma once

#include "compiler/ir/format.h"

/* Appends the module, with large constants by name only. */
void print_module(Context *context, const Op *module, Buffer *out);
const char *attr_text(Context *context, const Attr *attr);

/* Where the data of large constants goes: after the module, or for consumers that know no dense_resource,
 * into each op as dense<"0x...">. */
typedef enum { CONSTANTS_AS_RESOURCES, CONSTANTS_IN_PLACE } ConstantStyle;

/* Streams the module, with all its data, into one file. */
void write_module(Context *context, const Op *module, const ArtifactSink *sink, const char *file,
                  ConstantStyle style);
/* Numbers the values and names the constants afresh, so that the text shows nothing of the module's past. */
void module_renumber(Context *context, Op *module);

/* Gives the module, not yet verified, or NULL after an error with file:line:column and a caret. */
Op *parse_module(Context *context, const char *file, Text text);
