/* Colour, the progress line and interruption. */
#pragma once

#include "client/lib/smelt.h"

#include <stdio.h>

typedef enum { PLAIN, BOLD, DIM, RED, GREEN, MAGENTA, CYAN } Colour;

/* Prints text that may come from a model, so control characters other than tab and newline are spelled out.
 * Colour is used only on a terminal, and not if NO_COLOR is set. */
void terminal_print(FILE *stream, Colour colour, const char *text);
void terminal_print_span(FILE *stream, Colour colour, const char *text, size_t length);

/* From now on, SIGINT, SIGTERM and SIGHUP cancel the client's call, and long calls show their progress. */
void terminal_watch(SmeltClient *client);
/* Shows progress as SmeltProgress reports it. Returns false once interrupted. */
bool terminal_progress(const char *stage, const char *detail, uint64_t done, uint64_t total);
bool terminal_interrupted(void);
/* Call before redirecting output that will be shown later: it keeps its colours, and has no progress line. */
void terminal_prepare_capture(void);
/* Shows the progress of the command's own work. False once it is interrupted. */
bool terminal_show_steps(const char *stage, uint64_t done, uint64_t total);
/* Call before printing anything. */
void terminal_clear_progress(void);
/* Ends the process by the signal that interrupted it, if one did, so that a calling shell stops too. */
void terminal_resume_signal(void);

typedef struct {
    char text[24];
} ShortText;

ShortText format_bytes(int64_t bytes);
ShortText format_microseconds(int64_t microseconds);
