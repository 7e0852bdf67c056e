/* For targets that know no unknown dimensions: each round of a loop, written out, has sizes of its own. */
#include "compiler/ir/verify.h"
#include "compiler/nn/known.h"
#include "compiler/passes/passes.h"

enum { MAX_OPS };

static const PassOption options[] = {
    [MAX_OPS] = {.name = "max-ops",
                 .summary = "How many ops the rounds of a function's loops may add up to",
                 .otherwise = 50000,
                 .highest = INT32_MAX},
    {0},
};

static bool holds_unknown_size(const Op *loop)
{
    for (const Op *op = loop; op; op = op_walk_next(loop, op))
        for (int i = 0; i < op->result_count; i++)
            if (!type_is_static(op->results[i]->type))
                return true;
    return false;
}

/* The ops get their sizes at once, since a test may ask for them. */
static Values copy_region(Builder *b, const Op *loop, int region, Values carried)
{
    Context *context = b->context;
    const Op *before = loop->previous;
    Values yielded = build_inline(b, loop->regions[region], carried);
    for (Op *op = before ? before->next : loop->block->first; op != loop; op = op->next) {
        const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
        if (op->region_count || !infer_op(context, op, types))
            continue;
        for (int i = 0; i < op->result_count; i++)
            if (type_compatible(types[i], op->results[i]->type))
                value_set_type(context, op->results[i], type_meet(context, types[i], op->results[i]->type));
    }
    return yielded;
}

/* Gives up, and takes its rounds back, at a test that depends on data or when the budget is spent. */
static void unroll(Context *context, Op *loop, int64_t *budget)
{
    Builder b = builder_before(context, loop);
    const Op *before = loop->previous;
    Values carried = op_operands(loop);
    int64_t round_ops = 0;
    FOR_EACH_NESTED_OP(op, loop)
        round_ops++;
    while ((*budget -= round_ops) >= 0 && keep_going(context)) {
        double goes_on = 0;
        Values test = copy_region(&b, loop, 0, carried);
        if (failed(context) || !nn_known_uniform(context, test.items[0], &goes_on))
            break;
        if (goes_on == 0) {
            rewrite_replace_all(&b, loop, carried);
            return;
        }
        carried = copy_region(&b, loop, 1, carried);
    }
    while (loop->previous != before)
        op_erase(context, loop->previous);
}

static void run(const PassContext *pass, Op *function)
{
    int64_t budget = pass->options[MAX_OPS];
    FOR_EACH_NESTED_OP(op, function)
        if (nn_is(op, NN_WHILE) && holds_unknown_size(op))
            unroll(pass->context, op, &budget);
}

const Pass unroll_loops_pass = {
    .name = "unroll-loops",
    .summary = "Write out the rounds of a loop that holds unknown sizes, if their number is known",
    .anchor = ANCHOR_FUNCTION,
    .options = options,
    .run = run,
};
