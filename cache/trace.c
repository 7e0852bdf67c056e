#include "cache/trace.h"

#include <string.h>

void trace_add(Trace *trace, const TraceRow *row)
{
    heap_append(&trace->rows, row, sizeof *row);
    heap_append(&trace->names, row->name, strlen(row->name) + 1);
}

bool trace_rows(Trace *trace, TraceRowList *rows)
{
    if (trace->rows.failed || trace->names.failed)
        return false;
    TraceRow *items = (TraceRow *)trace->rows.data;
    *rows = (TraceRowList){items, trace->rows.size / sizeof *items};
    const char *name = heap_text(&trace->names);
    for (size_t i = 0; i < rows->count; i++, name += strlen(name) + 1)
        items[i].name = name;
    return true;
}

void trace_free(Trace *trace)
{
    heap_free(&trace->rows);
    heap_free(&trace->names);
}
