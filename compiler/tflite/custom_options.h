/* The options of a custom operator. A call that has only a config gives those bytes as they are. Any other
 * gives a FlexBuffers map of its attributes, with "backend_config" for a config, and "called_computations"
 * for the indices of its computations' subgraphs. */
#pragma once

#include "compiler/ir/attribute.h"

typedef struct {
    Text config;
    Attrs attributes;
    Ints subgraphs;
} CustomOptions;

Text custom_options_encode(Context *context, const char *source, CustomOptions options);
/* Bytes that name no subgraphs are a config, whatever they hold. */
CustomOptions custom_options_decode(Context *context, const char *source, Text bytes);
