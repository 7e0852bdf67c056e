/* Unified diffs of IR text. */
#pragma once

#include "proto/heap_buffer.h"

/* Appends the hunks, with three lines of context and no file header; nothing if the texts are equal.
 * Takes time n log n in the lines, and so is not always the shortest diff. Lack of memory sets out->failed.
 */
void diff_unified(Bytes before, Bytes after, HeapBuffer *out);
