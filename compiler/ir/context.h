/* All the state of one job. */
#pragma once

#include "compiler/support/diagnostics.h"
#include "compiler/support/map.h"

typedef struct Context Context;
typedef struct Op Op;
typedef struct OpInfo OpInfo;
typedef struct OpParser OpParser;

typedef struct {
    const char *name; /* the prefix of its ops, such as "nn" */
    /* The op of that full name, or NULL if there is none. Asked once a job for each name. */
    const OpInfo *(*find_op)(Context *context, const char *name);
    /* Optional: reads a custom form, from after the op's name. NULL if the op has none. */
    Op *(*parse_op)(OpParser *reader, const OpInfo *info);
    /* Optional: brings a module that was just parsed, and not yet verified, from the forms that other
     * programs print to ours. It leaves our own dumps as they are. */
    void (*adopt)(Context *context, Op *module);
} Dialect;

struct Context {
    Arena *arena;
    Diagnostics *diagnostics;
    const Dialect *const *dialects;
    size_t dialect_count;

    bool (*is_cancelled)(void *user);
    void *user;
    const struct Services *services; /* NULL outside a job */

    Map types, op_infos, small_constants, constant_names;
    Map recipes;         /* equal recipes made in one pass are one constant */
    uint32_t next_value; /* the number in the next value's name */
    uint64_t changes;    /* counts edits to the IR */
    uint32_t fact_epoch; /* facts about values count only while this stands */
    const struct Type *poison;
    struct Refusals *refusals;
};

void context_init(Context *context, Arena *arena, const Dialect *const *dialects, size_t dialect_count);

/* Drops all that is remembered about the IR but not written in it. A pass then sees the same whether its
 * input came from the pass before or from that pass's dump. */
void context_forget(Context *context);

static inline bool failed(const Context *context)
{
    return context->diagnostics->failure != FAILURE_NONE;
}

/* For long loops: asks the host whether the job is still wanted. False after any failure. */
bool keep_going(Context *context);

/* Between these, errors do not end the job. `trial_end` gives the first line of the one that was reported, or
 * NULL. A failure that is not the model's fault stands. */
Diagnostics *trial_begin(Context *context);
const char *trial_end(Context *context, Diagnostics *outer);
