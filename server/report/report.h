/* Writes a job's report: the page of this folder, with the job's data inside it.
 *
 * Each part of the data is gzipped and in base64. So no name in a model can end its element, the file stays
 * small, and a browser unpacks only the passes that are looked at. Lack of memory sets out->failed. */
#pragma once

#include "cache/store.h"

/* Writes the page's start, and the part "job-0". */
void report_begin(HeapBuffer *out, const StoredJob *job, TraceRowList passes);
/* The page finds it as "KIND-INDEX". */
void report_add_part(HeapBuffer *out, const char *kind, int64_t index, Bytes data);
void report_end(HeapBuffer *out);
