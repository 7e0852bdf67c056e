/* A pass is a constant value; driver/registry.c lists them all.
 *
 * What a pass does depends on the printed IR alone: never on addresses, the order of uses or the numbers
 * of values. Its cost is linear in the graph, and it does not recurse on the graph's depth. */
#pragma once

#include "compiler/ir/rewrite.h"

typedef enum { ANCHOR_MODULE, ANCHOR_FUNCTION } Anchor;

/* A whole number, written pass{name=value}. A list of these ends with a zeroed one. */
typedef struct {
    const char *name, *summary;
    int64_t otherwise, lowest, highest;
} PassOption;

enum { MAX_PASS_OPTIONS = 4 };

typedef struct {
    Context *context;
    int64_t options[MAX_PASS_OPTIONS]; /* in the order of the pass's list */
} PassContext;

typedef struct {
    const char *name, *summary;
    Anchor anchor;
    const PassOption *options;
    bool changes_values; /* or the interface, on purpose; so --check-each starts afresh after it */
    /* Either a function, which is given the module or each function in turn, or patterns. */
    void (*run)(const PassContext *pass, Op *anchor);
    Patterns patterns;
} Pass;
