/* What one pass did to each source node, inferred from the graphs before and after it.
 *
 * No pass reports this, so it costs a compile nothing. It rests on two habits of the rewriter: a new op takes
 * the source of the op that it is made from, and a replacement takes the name of the value that it replaces.
 */
#pragma once

#include "compiler/view/graph.h"

typedef enum {
    CHANGE_NONE,
    CHANGE_IMPORTED,
    CHANGE_CREATED,
    CHANGE_LOWERED,
    CHANGE_REWRITTEN,
    CHANGE_RETYPED,
    CHANGE_QUANTIZED,
    CHANGE_FOLDED,
    CHANGE_FUSED,
    CHANGE_MERGED,
    CHANGE_INLINED,
    CHANGE_REMOVED,
} ChangeKind;

/* How much work an op stands for. A source node is represented by its ops of the highest rank. */
typedef enum { RANK_CONSTANT, RANK_FOLDABLE, RANK_COMPUTED } Rank;

typedef struct {
    const char *name;
    Rank rank;
    Node *last;                 /* of its ops of that rank; an adapter only if all are */
    bool has_adapter;           /* among those ops: one that only transposes, quantizes or dequantizes */
    VECTOR(const char *) names; /* of those ops, once each */
} Source;

/* A graph with what it takes to compare it with another. */
typedef struct {
    Arena *arena;
    Graph graph;
    VECTOR(Source *) sources; /* in order of appearance */
    Map by_source;
    Map functions; /* by name, a Map of its nodes by id */
    Map constants; /* by value, the first node that gives it */
    Rank *ranks;   /* by a node's index */
} Stage;

typedef struct {
    ChangeKind kind;
    bool is_final; /* nothing stands for the source any more */
    /* In the later graph: what stands for the source now, or has its work, or gives its users their operand.
     * NULL if nothing does. */
    const Node *heir;
} Change;

void stage_init(Stage *stage, Context *context, const Op *module);

typedef struct Comparison Comparison;
Comparison *stages_compare(const Stage *before, const Stage *after);
/* `source` is one of the earlier stage's. */
Change comparison_of_source(const Comparison *comparison, const Source *source);
