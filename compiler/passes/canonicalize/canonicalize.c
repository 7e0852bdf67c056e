#include "compiler/passes/canonicalize/patterns.h"
#include "compiler/passes/passes.h"

enum { MAX_ITERATIONS };

static const PassOption options[] = {
    [MAX_ITERATIONS] = {.name = "max-iterations",
                        .summary = "The most sweeps over a function",
                        .otherwise = REWRITE_DEFAULT_SWEEPS,
                        .lowest = 1,
                        .highest = 1000},
    {0},
};

static void run(const PassContext *pass, Op *function)
{
    const Patterns families[] = {size_patterns,     arithmetic_patterns, chain_patterns,
                                 choice_patterns,   view_patterns,       matmul_patterns,
                                 movement_patterns, sinking_patterns,    region_patterns};
    rewrite_sweeps(pass->context, function, families, COUNT_OF(families), (int)pass->options[MAX_ITERATIONS]);
}

const Pass canonicalize_pass = {
    .name = "canonicalize",
    .summary = "Drop unused ops, and bring nn ops into their simplest form",
    .anchor = ANCHOR_FUNCTION,
    .options = options,
    .run = run,
};
