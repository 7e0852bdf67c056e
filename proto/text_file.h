/* Small text files that people write: settings, tokens and certificates. */
#pragma once

#include "proto/heap_buffer.h"
#include "proto/status.h"

enum { MAX_TEXT_FILE = 4 << 20 };

/* Gives the text as a string without a byte order mark, with "\n" for every kind of line end. `text` starts
 * empty, and is to be freed in any case. */
Status text_file_read(const char *path, HeapBuffer *text, Error *error);

/* Cuts the white space from both ends, in place. */
char *text_file_trim(char *text);
/* Cuts the next line off *rest, and gives it trimmed and without its comment. NULL at the end. */
char *text_file_next_line(char **rest);
