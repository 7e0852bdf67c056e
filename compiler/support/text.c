#include "compiler/support/text.h"

#include <stdio.h>

bool text_starts_with(Text text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text.size >= size && text_is((Text){text.data, size}, prefix);
}

bool text_ends_with(Text text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text.size >= size && text_is((Text){text.data + text.size - size, size}, suffix);
}

Text text_trim(Text text)
{
    while (text.size && ascii_is_space(text.data[0]))
        text = (Text){text.data + 1, text.size - 1};
    while (text.size && ascii_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

Text text_without_bom(Text text)
{
    return text_starts_with(text, "\xEF\xBB\xBF") ? (Text){text.data + 3, text.size - 3} : text;
}

bool text_split(Text *rest, char separator, Text *piece)
{
    if (!rest->data)
        return false;
    const char *found = memchr(rest->data, separator, rest->size);
    *piece = (Text){rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = found ? (Text){found + 1, rest->size - piece->size - 1} : (Text){0};
    return true;
}

bool text_to_integer(Text text, int64_t *value)
{
    bool negative = text.size && text.data[0] == '-';
    int64_t number = 0;
    if (text.size == (size_t)negative)
        return false;
    for (size_t i = negative; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (!ascii_is_digit(text.data[i]) || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, negative ? -digit : digit, &number))
            return false;
    }
    *value = number;
    return true;
}

/* Takes a run of digits off the text, and gives it without its leading zeros. */
static Text take_number(Text text, size_t *position)
{
    while (*position < text.size && text.data[*position] == '0')
        ++*position;
    size_t start = *position;
    while (*position < text.size && ascii_is_digit(text.data[*position]))
        ++*position;
    return (Text){text.data + start, *position - start};
}

static int compare_by_size(Text a, Text b)
{
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.size ? memcmp(a.data, b.data, a.size) : 0;
}

int text_compare_natural(Text a, Text b)
{
    size_t i = 0, j = 0;
    while (i < a.size && j < b.size) {
        int order = ascii_is_digit(a.data[i]) && ascii_is_digit(b.data[j])
                        ? compare_by_size(take_number(a, &i), take_number(b, &j))
                        : (unsigned char)a.data[i++] - (unsigned char)b.data[j++];
        if (order)
            return order;
    }
    if (i < a.size || j < b.size)
        return i < a.size ? 1 : -1;
    return compare_by_size(a, b);
}

char *text_to_string(Arena *arena, Text text)
{
    char *string = arena_allocate(arena, text.size + 1, 1);
    return text.size ? memcpy(string, text.data, text.size) : string;
}

char *string_format(Arena *arena, const char *format, ...)
{
    Buffer buffer = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&buffer, format, arguments);
    va_end(arguments);
    return buffer.data;
}

char *buffer_reserve(Buffer *buffer, size_t size)
{
    if (size >= buffer->capacity - buffer->size) {
        size_t needed = buffer->size + size + 1, doubled = buffer->capacity ? 2 * buffer->capacity : 64;
        size_t capacity = needed > doubled ? needed : doubled;
        char *grown = arena_allocate(buffer->arena, capacity, 1);
        if (buffer->size)
            memcpy(grown, buffer->data, buffer->size);
        buffer->data = grown;
        buffer->capacity = capacity;
    }
    buffer->data[buffer->size + size] = '\0';
    return buffer->data + buffer->size;
}

void buffer_append(Buffer *buffer, const void *data, size_t size)
{
    char *end =
        size < buffer->capacity - buffer->size ? buffer->data + buffer->size : buffer_reserve(buffer, size);
    buffer->size += size;
    end[size] = '\0';
    if (size)
        memcpy(end, data, size);
}

void buffer_append_string(Buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

void buffer_append_integer(Buffer *buffer, int64_t value)
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t size = value < 0 ? 2 : 1;
    for (uint64_t power = 10; magnitude >= power; power *= 10)
        size++;
    char *first = buffer_reserve(buffer, size), *end = first + size;
    buffer->size += size;
    *first = '-';
    do
        *--end = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(buffer, format, arguments);
    va_end(arguments);
}

void buffer_format_list(Buffer *buffer, const char *format, va_list arguments)
{
    char short_text[256];
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(short_text, sizeof short_text, format, copy);
    va_end(copy);
    size_t size = length < 0 ? 0 : (size_t)length;
    if (size < sizeof short_text) {
        buffer_append(buffer, short_text, size);
        return;
    }
    (void)vsnprintf(buffer_reserve(buffer, size), size + 1, format, arguments);
    buffer->size += size;
}

const char *buffer_string(Buffer *buffer)
{
    buffer_reserve(buffer, 0);
    return buffer->data;
}
