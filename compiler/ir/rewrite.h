/* Rewriting by patterns, and conversion between dialects. */
#pragma once

#include "compiler/ir/builder.h"

typedef struct {
    const char *name;
    const OpInfo *root; /* NULL for every op */
    /* `b` builds before the op. A pattern builds and changes nothing until its match is certain, and
     * returns whether it changed the IR. */
    bool (*apply)(Builder *b, Op *op);
} Pattern;

typedef struct {
    const Pattern *items;
    size_t count;
} Patterns;

#define PATTERNS(array)          \
    {                            \
        (array), COUNT_OF(array) \
    }

enum { REWRITE_DEFAULT_SWEEPS = 32 };

/* Sweeps over all that `root` holds, operands before users, until no pattern applies or `max_sweeps` is
 * reached. New ops are visited at once, and dead ones erased. Of an op's patterns the first listed wins. */
void rewrite_sweeps(Context *context, Op *root, const Patterns *groups, size_t group_count, int max_sweeps);
void rewrite_until_stable(Context *context, Op *root, Patterns patterns);

/* Gives the op's uses to other values of compatible types, and erases it and whatever that leaves dead.
 * A value that `b` made takes over the old one's name. Both return true. */
bool rewrite_replace(Builder *b, Op *op, Value *replacement);
bool rewrite_replace_all(Builder *b, Op *op, Values replacements);
/* The same with no checks and no erasing of other ops. An unused result may have NULL. */
void replace_op(Builder *b, Op *op, Value *const *replacements);
/* Replaces the op by its decomposition; false if it has none or that declines. */
bool rewrite_decompose(Builder *b, Op *op);
/* Says, to the reader of the pattern, why it does not apply. Returns false. */
static inline bool rewrite_decline(const char *reason)
{
    (void)reason;
    return false;
}

/* Erases the op if it is dead, and then likewise the producers of its operands. */
void erase_if_dead(Context *context, Op *op);
void erase_dead_ops(Context *context, Op *root);

/* Builds an op's results in another dialect, from operands that are already converted. It may leave an
 * unused result NULL. It returns `refuse(...)` for what it cannot express. */
typedef bool (*Lowering)(Builder *b, Op *op, Value **results);

typedef struct {
    const char *dialect;                   /* every op of this dialect must go */
    const char *companion;                 /* optional: and of this one */
    const char *goal;                      /* for the error: "converted to TFLite" */
    Lowering (*find)(const Op *op);        /* NULL if the op is not supported */
    const char *(*obstacle)(const Op *op); /* optional: why it is not */
} Conversion;

/* Converts a block in order, and the regions of ops that are not of the dialect. The new values' types
 * need not match the old. Ops that depend on a refused one are checked by name only. */
void convert_block(Context *context, Block *block, const Conversion *conversion);
/* Erases dead ops, converts every function, and reports all that was refused in one error. */
void convert_module(Context *context, Op *module, const Conversion *conversion);

/* Notes that the op cannot be handled, and why: "its axis is not a constant". Returns false. */
bool refuse(Context *context, const Op *op, const char *format, ...) PRINTF_LIKE(3, 4);
/* Turns the refusals so far, if any, into one error that lists each op with its count and nodes. */
void report_refusals(Context *context, const char *goal);
