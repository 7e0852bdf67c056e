/* A pass is a constant value; driver/registry.c lists them all.
 *
 * What a pass does depends on the printed IR alone: never on addresses, the order of uses or the numbers
 * of values. Its cost is linear in the graph, and it does not recurse on the graph's depth. */
#pragma once

#include "compiler/ir/rewrite.h"

typedef enum { ANCHOR_MODULE, ANCHOR_FUNCTION } Anchor;

/* Written pass{name=value}: a whole number, or else text, which is "" unless given and is quoted unless it is
 * one word. A list of these ends with a zeroed one. */
typedef struct {
    const char *name, *summary;
    int64_t otherwise, lowest, highest;
    bool is_text;
} PassOption;

enum { MAX_PASS_OPTIONS = 6 };

typedef struct {
    Context *context;
    const struct Pass *pass;
    int64_t options[MAX_PASS_OPTIONS];   /* in the order of the pass's list */
    const char *texts[MAX_PASS_OPTIONS]; /* likewise, for the options that are text */
} PassContext;

typedef struct Pass {
    const char *name, *summary;
    Anchor anchor;
    const PassOption *options;
    bool changes_values; /* or the interface, on purpose; so --check-each starts afresh after it */
    /* Either a function, which is given the module or each function in turn, or patterns. */
    void (*run)(const PassContext *pass, Op *anchor);
    Patterns patterns;
} Pass;
