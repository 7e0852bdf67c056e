/* Spans of bytes, and strings built in an arena. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "compiler/support/arena.h"

/* Any bytes, not terminated. */
typedef struct {
    const char *data;
    size_t size;
} Text;

/* For "%.*s". */
#define TEXT_ARGUMENTS(text) (int)(text).size, (text).data

static inline Text text_of(const char *string)
{
    return (Text){string, strlen(string)};
}

static inline bool text_equal(Text a, Text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_is(Text text, const char *string)
{
    return text_equal(text, text_of(string));
}

static inline bool string_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool ascii_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool text_starts_with(Text text, const char *prefix);
bool text_ends_with(Text text, const char *suffix);
Text text_trim(Text text);
Text text_without_bom(Text text);
/* Takes what lies before the next separator off `rest`. False once nothing is left; "" has one piece. */
bool text_split(Text *rest, char separator, Text *piece);
/* The whole text must be a decimal number that fits. */
bool text_to_integer(Text text, int64_t *value);
/* Orders runs of digits by their value: "output_2" comes before "output_10". */
int text_compare_natural(Text a, Text b);

char *text_to_string(Arena *arena, Text text);
char *string_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Start with {.arena = arena}. Once anything is appended, `data` is terminated. */
typedef struct {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Buffer;

/* Room for `size` more bytes, which the caller fills and adds to buffer->size. */
char *buffer_reserve(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *data, size_t size);
void buffer_append_string(Buffer *buffer, const char *string);
void buffer_append_integer(Buffer *buffer, int64_t value);
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_format_list(Buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *buffer_string(Buffer *buffer);
