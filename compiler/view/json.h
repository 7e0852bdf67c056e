/* Writes JSON. Whatever the bytes of a name, the text is valid JSON in valid UTF-8. */
#pragma once

#include "compiler/ir/attribute.h"

void json_string(Buffer *out, const char *string);
/* Each adds the comma that is due, by looking at what was written last. */
void json_item(Buffer *out);
void json_key(Buffer *out, const char *key);
void json_member(Buffer *out, const char *key, const char *string); /* NULL is null */
void json_integer_member(Buffer *out, const char *key, int64_t value);

void json_attr(Buffer *out, const Attr *attr);
void json_quantization(Buffer *out, const Quantization *quantization);
