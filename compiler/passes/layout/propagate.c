/* Convolutions and pools are channels-last, so a channels-first model arrives with a transpose on each side
 * of every one. This pass cancels them, and any others that it can, across the ops in between. */
#include "compiler/passes/layout/layout.h"
#include "compiler/passes/passes.h"

/* A round settles every region, and carries transposes over the reshapes between them. */
enum { MAX_ROUNDS = 8 };

static bool has_transpose(const Op *function)
{
    FOR_EACH_NESTED_OP(op, function)
        if (nn_is(op, NN_TRANSPOSE))
            return true;
    return false;
}

static void run(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    bool changed = has_transpose(function);
    /* Before the other patterns, which would merge a shuffle's transpose with its neighbours. */
    if (changed)
        rewrite_until_stable(context, function, reshape_patterns);
    for (int round = 0; changed && keep_going(context); round++) {
        rewrite_until_stable(context, function, layout_patterns);
        changed = false;
        for (Op *op = function; op && round < MAX_ROUNDS && !failed(context); op = op_walk_next(function, op))
            for (int i = 0; i < op->region_count; i++)
                changed |= choose_layouts(context, op->regions[i]);
    }
}

const Pass propagate_layout_pass = {
    .name = "propagate-layout",
    .summary = "Cancel transposes by moving the ops between them to another layout",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
