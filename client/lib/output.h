/* A file that appears whole or not at all: it is written under another name and then renamed.
 * A device or a pipe cannot be replaced, and is written directly. */
#pragma once

#include "client/lib/client.h"

#include <sys/stat.h>

typedef struct {
    int descriptor;
    char *path;
    char *temporary;      /* NULL when writing directly, and after the rename */
    struct stat finished; /* the file as it was with its last byte */
} Output;

/* Call output_close whatever the result. */
Status output_open(Output *output, const char *path, uint64_t size);
Status output_write(Output *output, const void *data, size_t size);
/* Finish every file of a set before publishing any, since closing may be what finds the disk full. */
Status output_finish(Output *output);
Status output_publish(Output *output);
/* For a published file: notes the digest of its contents. */
void output_note(const Output *output, SmeltClient *client, const char *digest);
/* Instead of opening and writing: true if the file is unchanged since a note of that digest. Noting it again
 * then dates it as if it had been written. */
bool output_is_there(Output *output, SmeltClient *client, const char *path, const char *digest);
/* Removes what was not published. */
void output_close(Output *output);
