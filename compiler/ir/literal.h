/* Numbers, strings and names as MLIR spells them. */
#pragma once

#include "compiler/ir/type.h"

/* One element, which may be unaligned. It reads back to the same bits. */
void print_number(Buffer *out, Element element, const void *data);
void print_quoted(Buffer *out, Text text);
/* Bare if it is an identifier, else quoted. */
void print_name(Buffer *out, const char *name);

static inline bool is_identifier_start(char c)
{
    return ascii_is_letter(c) || c == '_';
}

static inline bool is_identifier_part(char c)
{
    return is_identifier_start(c) || ascii_is_digit(c) || c == '$' || c == '.';
}
