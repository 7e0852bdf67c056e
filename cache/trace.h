/* The rows of a job's trace, gathered one by one. */
#pragma once

#include "proto/messages.h"

/* Starts zeroed. */
typedef struct {
    HeapBuffer rows, names;
} Trace;

/* Copies the row's name. */
void trace_add(Trace *trace, const TraceRow *row);
/* Gives the rows, valid until the next is added. False if memory ran out for any. */
bool trace_rows(Trace *trace, TraceRowList *rows);
void trace_free(Trace *trace);
