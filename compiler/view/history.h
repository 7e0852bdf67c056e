/* The changes to each source node over a job's passes. It copies what it keeps, so stages may come and go. */
#pragma once

#include "compiler/view/lineage.h"

/* Starts with only `arena` set. */
typedef struct {
    Arena *arena;
    VECTOR(struct Story *) stories;
    Map by_source;
} History;

/* `before` is NULL for the first stage. */
void history_add(History *history, const Stage *before, const Stage *after, const GraphOrigin *origin);

/* Both write the JSON of docs/graphs.md; `last` is the last stage that was added. For an unknown name, the
 * first reports an error that suggests others. */
bool history_write_node(Buffer *out, Diagnostics *diagnostics, const History *history, const Stage *last,
                        const char *name);
void history_write_all(Buffer *out, const History *history, const Stage *last);
