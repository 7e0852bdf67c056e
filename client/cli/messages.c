#include "client/cli/messages.h"

#include "client/cli/terminal.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESSAGE = 8192 };

static void print_diagnostic(const char *location, const char *severity, const char *message)
{
    Colour colour = !strcmp(severity, "error") ? RED : !strcmp(severity, "warning") ? MAGENTA : CYAN;
    terminal_print(stderr, BOLD, *location ? location : "smelt");
    fputs(": ", stderr);
    terminal_print(stderr, colour, severity);
    fputs(": ", stderr);
    terminal_print(stderr, PLAIN, message);
    fputc('\n', stderr);
    fflush(stderr);
}

/* Errors come first, since scripts and people look at the first line for the cause. */
void print_diagnostics(const SmeltValue *report)
{
    const SmeltValue *diagnostics = smelt_value_get(report, "diagnostics");
    for (int errors = 1; errors >= 0; errors--) {
        for (size_t i = 0; i < smelt_value_count(diagnostics); i++) {
            const SmeltValue *diagnostic = smelt_value_at(diagnostics, i);
            const char *severity = text_of(diagnostic, "severity");
            if ((strcmp(severity, "error") == 0) == errors)
                print_diagnostic(text_of(diagnostic, "location"), severity, text_of(diagnostic, "message"));
        }
    }
}

void print_note(const char *format, ...)
{
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_diagnostic("", "note", message);
}

/* Takes the object. */
static bool print_object(json_t *object)
{
    terminal_clear_progress();
    bool printed = object && json_dumpf(object, stdout, 0) == 0 && putchar('\n') != EOF;
    json_decref(object);
    return printed;
}

json_t *json_from_argument(const char *argument)
{
    char message[LONGEST_MESSAGE];
    snprintf(message, sizeof message, "%s", argument);
    json_t *text = json_string(message);
    for (char *c = message; !text && *c; c++)
        if ((unsigned char)*c >= 0x80)
            *c = '?';
    return text ? text : json_string(message);
}

json_t *failure_as_json(const Invocation *invocation, SmeltStatus status, const char *message)
{
    bool reports_job = invocation->command && invocation->command->reports_job;
    char *report = reports_job ? smelt_value_json(smelt_job_report(invocation->job)) : NULL;
    json_t *object = json_loads(report ? report : "{\"status\": \"\", \"diagnostics\": []}", 0, NULL);
    smelt_free(report);
    json_object_set_new(object, "status", json_string(smelt_status_name(status)));
    json_array_append_new(
        json_object_get(object, "diagnostics"),
        json_pack("{ss so ss}", "severity", "error", "message", json_from_argument(message), "location", ""));
    return object;
}

SmeltStatus fail(const Invocation *invocation, SmeltStatus status, const char *format, ...)
{
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_diagnostic("", "error", message);
    if (invocation->json)
        print_object(failure_as_json(invocation, status, message));
    return status;
}

SmeltStatus check(const Invocation *invocation, SmeltStatus status)
{
    return status ? fail(invocation, status, "%s", smelt_error()) : SMELT_OK;
}

SmeltStatus print_json(const Invocation *invocation, const SmeltValue *report)
{
    char *line = smelt_value_json(report);
    if (!line)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    terminal_clear_progress();
    puts(line);
    smelt_free(line);
    return SMELT_OK;
}

SmeltStatus print_json_text(const Invocation *invocation, const char *key, const char *text)
{
    if (!print_object(json_pack("{ss}", key, text)))
        return fail(invocation, SMELT_UNAVAILABLE, "cannot print the %s as JSON", key);
    return SMELT_OK;
}

int exit_status(SmeltStatus status)
{
    switch (status) {
    case SMELT_OK:
        return 0;
    case SMELT_REJECTED:
        return 1;
    case SMELT_USAGE:
    case SMELT_NOT_FOUND:
        return 2;
    default:
        return 3;
    }
}
