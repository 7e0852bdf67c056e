/* A file that appears whole or not at all: it is written under another name and then renamed.
 * A device or a pipe cannot be replaced, and is written directly. */
#pragma once

#include "client/lib/error.h"

typedef struct {
    int descriptor;
    char *path;
    char *temporary; /* NULL when writing directly, and after the rename */
} Output;

/* Call output_close whatever the result. */
Status output_open(Output *output, const char *path, uint64_t size);
Status output_write(Output *output, const void *data, size_t size);
/* Finish every file of a set before publishing any, since closing may be what finds the disk full. */
Status output_finish(Output *output);
Status output_publish(Output *output);
/* Removes what was not published. */
void output_close(Output *output);
