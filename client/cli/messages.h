/* Errors and diagnostics go to standard error; under --json, a failure also gets its object on standard
 * output. */
#pragma once

#include "client/cli/cli.h"

#include <jansson.h>

/* Each reports the failure and returns its status. */
SmeltStatus fail(const Invocation *invocation, SmeltStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Reports the library's last error, unless the status is SMELT_OK. */
SmeltStatus check(const Invocation *invocation, SmeltStatus status);

/* The object that `fail` prints. */
json_t *failure_as_json(const Invocation *invocation, SmeltStatus status, const char *message);
/* An argument need not be UTF-8, but JSON must. */
json_t *json_from_argument(const char *argument);

int exit_status(SmeltStatus status);

void print_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_diagnostics(const SmeltValue *report);
SmeltStatus print_json(const Invocation *invocation, const SmeltValue *report);
/* Prints {"key": "text"}. */
SmeltStatus print_json_text(const Invocation *invocation, const char *key, const char *text);
