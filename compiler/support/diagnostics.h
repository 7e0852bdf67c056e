/* What a job has to tell its user.
 *
 * Errors are sticky: the first is kept and later ones, which are mostly its echoes, are dropped. So code
 * may carry on after a failure, as long as it stays in bounds, and its caller checks once. */
#pragma once

#include "compiler/support/text.h"
#include "compiler/support/vector.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_REMARK } Severity;

typedef enum {
    FAILURE_NONE,
    FAILURE_MODEL,
    FAILURE_OPTION,
    FAILURE_FILES,
    FAILURE_CANCELLED,
    FAILURE_HOST,
    FAILURE_INTERNAL
} Failure;

typedef struct {
    Severity severity;
    const char *message, *location;
} Diagnostic;

typedef struct {
    Arena *arena;
    Failure failure;
    VECTOR(Diagnostic) list;
} Diagnostics;

/* A location is a source node's name, "file:line:column", or NULL. Messages start in lower case and end
 * without a full stop. The reporters of failure return false, for `return report_error(...)`. */
bool report_error(Diagnostics *diagnostics, const char *location, const char *format, ...) PRINTF_LIKE(3, 4);
bool report_failure(Diagnostics *diagnostics, Failure failure, const char *location, const char *format, ...)
    PRINTF_LIKE(4, 5);
void report_warning(Diagnostics *diagnostics, const char *location, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* For a warning about the whole job, which names the first place that gave cause. */
void report_warning_once(Diagnostics *diagnostics, const char *location, const char *message);
void report_remark(Diagnostics *diagnostics, const char *location, const char *format, ...) PRINTF_LIKE(3, 4);
void report_list(Diagnostics *diagnostics, Severity severity, Failure failure, const char *location,
                 const char *format, va_list arguments) PRINTF_LIKE(5, 0);

/* An error at a place in a text: "file:line:column", the message, the line and a caret. */
bool report_error_in_text(Diagnostics *diagnostics, const char *file, Text text, size_t offset,
                          const char *format, ...) PRINTF_LIKE(5, 6);

/* "; did you mean 'a' or 'b'?" for the candidates nearest to a misspelt name, or "" if none is near. */
const char *suggest_names(Arena *arena, Text name, const char *const *candidates, size_t count);

/* A copy that is valid UTF-8 and safe on a terminal: anything else becomes '?'. */
const char *string_printable(Arena *arena, const char *string);
