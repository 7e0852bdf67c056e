/* The text format of protocol buffers. It is turned into the wire format, so that one reader serves both. */
#pragma once

#include "compiler/formats/protobuf.h"

enum { PROTOBUF_TEXT_MAX_DEPTH = 100 };

typedef enum {
    TEXT_FIELD_IGNORED,
    TEXT_FIELD_INTEGER,
    TEXT_FIELD_BOOL,
    TEXT_FIELD_ENUM,
    TEXT_FIELD_FLOAT,
    TEXT_FIELD_DOUBLE,
    TEXT_FIELD_STRING,
    TEXT_FIELD_MESSAGE,
} TextFieldKind;

/* A message is a list of these that ends with a zeroed one. A field that it does not list is an error,
 * unless OTHER_FIELDS_IGNORED stands last in it. */
typedef struct TextField {
    const char *name;
    uint32_t number;
    TextFieldKind kind;
    const struct TextField *message;
    bool (*find_enum)(Text name, int64_t *value);
} TextField;

#define OTHER_FIELDS_IGNORED \
    {                        \
        .name = ""           \
    }

/* Gives the wire format, or false after an error with file:line:column and a caret. */
bool protobuf_from_text(Diagnostics *diagnostics, const char *file, Text text, const TextField *message,
                        Text *wire);

/* The name of the text's first field, or nothing if it does not start like a message. */
Text protobuf_text_first_field(Text text);
