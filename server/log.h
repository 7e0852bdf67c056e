/* The log: one JSON object a line, on stderr. A thread of its own writes it, so that a slow disk or a
 * pipe that nobody reads costs lines and never time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR, LOG_LEVEL_COUNT } LogLevel;
extern const char *const log_level_names[LOG_LEVEL_COUNT];

typedef struct {
    const char *key;
    const char *text; /* NULL for a number */
    int64_t number;
} LogField;

// clang-format off
#define LOG_TEXT(name, value) {.key = (name), .text = (value)}
#define LOG_NUMBER(name, value) {.key = (name), .number = (value)}
// clang-format on

bool log_start(LogLevel least);
/* Writes out what is left, unless that takes more than a second. */
void log_stop(void);

/* Any thread may log. Give at least one field. */
#define log_event(level, event, ...) log_fields(level, event, (const LogField[]){__VA_ARGS__, {0}})
void log_fields(LogLevel level, const char *event, const LogField *fields);
