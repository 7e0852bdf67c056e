/* What a file is, by its first bytes. */
#pragma once

#include "compiler/ir/context.h"

bool is_mlir_text(Text bytes);

/* Each reports what people mistake for a model, with the way out. */
bool check_not_foreign(Context *context, Text bytes);
bool check_not_placeholder(Context *context, const char *file, Text bytes);

/* Text that Windows tools saved as UTF-16 becomes UTF-8; any other bytes stay as they are. */
Text decode_utf16(Arena *arena, Text bytes);
