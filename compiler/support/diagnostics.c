#include "compiler/support/diagnostics.h"

enum { MAX_NOTES = 200, EXCERPT_REACH = 60, MAX_SUGGESTIONS = 3, MAX_COMPARED = 80 };

/* The length of the well-formed UTF-8 sequence that starts here, or 0. */
static size_t sequence_length(const unsigned char *bytes)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xF8   ? 0
                    : bytes[0] >= 0xF0 ? 4
                    : bytes[0] >= 0xE0 ? 3
                    : bytes[0] >= 0xC0 ? 2
                                       : 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    return code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

const char *string_printable(Arena *arena, const char *string)
{
    char *copy = text_to_string(arena, text_of(string));
    for (unsigned char *next = (unsigned char *)copy; *next;) {
        size_t length = sequence_length(next);
        if (!length || (*next < ' ' && *next != '\n' && *next != '\t') || *next == 0x7F)
            *next++ = '?';
        else
            next += length;
    }
    return copy;
}

void report_list(Diagnostics *diagnostics, Severity severity, Failure failure, const char *location,
                 const char *format, va_list arguments)
{
    if (diagnostics->failure != FAILURE_NONE ||
        (severity != SEVERITY_ERROR && diagnostics->list.count >= MAX_NOTES))
        return;
    Arena *arena = diagnostics->arena;
    Buffer message = {.arena = arena};
    buffer_format_list(&message, format, arguments);
    PUSH(arena, diagnostics->list,
         (Diagnostic){severity, string_printable(arena, message.data),
                      string_printable(arena, location ? location : "")});
    diagnostics->failure = failure;
}

#define REPORT(severity, failure)                                                 \
    do {                                                                          \
        va_list arguments;                                                        \
        va_start(arguments, format);                                              \
        report_list(diagnostics, severity, failure, location, format, arguments); \
        va_end(arguments);                                                        \
    } while (0)

bool report_error(Diagnostics *diagnostics, const char *location, const char *format, ...)
{
    REPORT(SEVERITY_ERROR, FAILURE_MODEL);
    return false;
}

bool report_failure(Diagnostics *diagnostics, Failure failure, const char *location, const char *format, ...)
{
    REPORT(SEVERITY_ERROR, failure);
    return false;
}

void report_warning(Diagnostics *diagnostics, const char *location, const char *format, ...)
{
    REPORT(SEVERITY_WARNING, FAILURE_NONE);
}

void report_warning_once(Diagnostics *diagnostics, const char *location, const char *message)
{
    for (size_t i = 0; i < diagnostics->list.count; i++)
        if (string_equal(diagnostics->list.items[i].message, message))
            return;
    report_warning(diagnostics, location, "%s", message);
}

void report_remark(Diagnostics *diagnostics, const char *location, const char *format, ...)
{
    REPORT(SEVERITY_REMARK, FAILURE_NONE);
}

/* The part of the line around the offset, and under it a caret. */
static void append_excerpt(Buffer *out, Text text, size_t line_start, size_t offset)
{
    size_t first = offset - line_start > EXCERPT_REACH ? offset - EXCERPT_REACH : line_start, end = offset;
    while (end < text.size && end < offset + EXCERPT_REACH && text.data[end] != '\n' &&
           text.data[end] != '\r')
        end++;
    buffer_append_string(out, first > line_start ? "\n  ..." : "\n  ");
    for (size_t i = first; i < end; i++)
        buffer_append(out, (unsigned char)text.data[i] < ' ' ? " " : &text.data[i], 1);
    buffer_append_string(out, first > line_start ? "\n     " : "\n  ");
    for (size_t i = first; i < offset; i++)
        if ((text.data[i] & 0xC0) != 0x80)
            buffer_append_string(out, " ");
    buffer_append_string(out, "^");
}

bool report_error_in_text(Diagnostics *diagnostics, const char *file, Text text, size_t offset,
                          const char *format, ...)
{
    if (diagnostics->failure != FAILURE_NONE)
        return false;
    offset = offset < text.size ? offset : text.size;
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < offset; i++) {
        if (text.data[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }
    Buffer message = {.arena = diagnostics->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    append_excerpt(&message, text, line_start, offset);
    const char *location =
        string_format(diagnostics->arena, "%s:%zu:%zu", file, line, offset - line_start + 1);
    return report_error(diagnostics, location, "%s", message.data);
}

static size_t least_of(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(Text a, Text b)
{
    size_t row[MAX_COMPARED + 1];
    b.size = least_of(b.size, MAX_COMPARED);
    for (size_t j = 0; j <= b.size; j++)
        row[j] = j;
    for (size_t i = 1; i <= least_of(a.size, MAX_COMPARED); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size; j++) {
            size_t replaced = diagonal + ((a.data[i - 1] | 0x20) != (b.data[j - 1] | 0x20));
            diagonal = row[j];
            row[j] = least_of(replaced, least_of(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.size];
}

const char *suggest_names(Arena *arena, Text name, const char *const *candidates, size_t count)
{
    size_t reach = 1 + least_of(name.size, MAX_COMPARED) / 3, found = 0;
    size_t *distances = NEW_ARRAY(arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        Text candidate = text_of(candidates[i]);
        bool is_part = name.size >= 3 && memmem(candidate.data, candidate.size, name.data, name.size);
        distances[i] = least_of(edit_distance(name, candidate), is_part ? reach : SIZE_MAX);
    }
    Buffer out = {.arena = arena};
    for (size_t distance = 0; distance <= reach; distance++)
        for (size_t i = 0; i < count && found < MAX_SUGGESTIONS; i++)
            if (distances[i] == distance)
                buffer_format(&out, "%s'%s'", found++ ? " or " : "; did you mean ", candidates[i]);
    buffer_append_string(&out, found ? "?" : "");
    return out.data;
}
