/* Branches and loops that give or carry more than they need. */
#include "compiler/ir/outline.h"
#include "compiler/passes/canonicalize/patterns.h"

enum { TEST, STEP };

static Op *yield_of(const Op *op, int region)
{
    return op->regions[region]->last;
}

static Values kept_values(Context *context, Values values, const bool *kept)
{
    VECTOR(Value *) left = {0};
    for (int i = 0; i < values.count; i++)
        if (kept[i])
            PUSH(context->arena, left, values.items[i]);
    return (Values){left.items, (int)left.count};
}

/* The other results are unused, and so are their arguments but for what only feeds them. */
static bool keep_results(Builder *b, Op *op, const bool *kept)
{
    Context *context = b->context;
    Values results = kept_values(context, op_results(op), kept);
    if (results.count == op->result_count)
        return false;
    bool is_loop = nn_is(op, NN_WHILE);
    for (int region = is_loop ? STEP : 0; region < 2; region++) {
        Op *yield = yield_of(op, region);
        op_set_operands(context, yield, kept_values(context, op_operands(yield), kept));
    }
    erase_dead_ops(context, op);
    Op *smaller =
        build_typed(b, op->info, is_loop ? kept_values(context, op_operands(op), kept) : op_operands(op),
                    NO_ATTRS, values_types(context, results), results.count);
    for (int region = 0; region < 2; region++) {
        Block *from = op->regions[region], *to = smaller->regions[region];
        while (from->first)
            op_insert(context, from->first, to, NULL);
        for (int i = 0; i < from->argument_count; i++)
            if (kept[i])
                value_replace_uses(context, from->arguments[i],
                                   block_add_argument(context, to, from->arguments[i]->type));
    }
    Value **replacements = NEW_ARRAY(context->arena, Value *, op->result_count);
    for (int i = 0; i < results.count; i++)
        replacements[results.items[i]->index] = smaller->results[i];
    replace_op(b, op, replacements);
    context->fact_epoch++; /* what is known may name the old arguments */
    return true;
}

static bool drop_branch_results(Builder *b, Op *op)
{
    bool *kept = NEW_ARRAY(b->context->arena, bool, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        if (yield_of(op, 0)->operands[i] == yield_of(op, 1)->operands[i])
            value_replace_uses(b->context, op->results[i], yield_of(op, 0)->operands[i]);
        kept[i] = op->results[i]->uses != NULL;
    }
    return keep_results(b, op, kept);
}

static bool capture_invariants(Builder *b, Op *op)
{
    bool *kept = NEW_ARRAY(b->context->arena, bool, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        Value *first = op->operands[i], *next = yield_of(op, STEP)->operands[i];
        kept[i] = next != first && next != op->regions[STEP]->arguments[i];
        if (kept[i])
            continue;
        value_replace_uses(b->context, op->regions[TEST]->arguments[i], first);
        value_replace_uses(b->context, op->regions[STEP]->arguments[i], first);
        value_replace_uses(b->context, op->results[i], first);
    }
    return keep_results(b, op, kept);
}

typedef struct {
    const Constant *first, *step;
} Counter;

/* Scalar constants are interned, so equal counters have equal pointers. */
static bool find_counter(const Op *loop, int index, Counter *counter)
{
    const Value *carried = loop->regions[STEP]->arguments[index];
    const Op *sum = nn_producer(yield_of(loop, STEP)->operands[index], NN_ADD);
    if (!sum || sum->operands[0] != carried || value_rank(carried) != 0)
        return false;
    *counter = (Counter){value_constant(loop->operands[index]), value_constant(sum->operands[1])};
    return counter->first && counter->step;
}

/* TensorFlow gives every loop a counter, and most have one of their own. */
static bool merge_counters(Builder *b, Op *op)
{
    Context *context = b->context;
    bool *kept = NEW_ARRAY(context->arena, bool, op->result_count);
    Map counters = {0};
    for (int i = 0; i < op->result_count; i++) {
        Counter counter;
        kept[i] = true;
        if (!find_counter(op, i, &counter))
            continue;
        Text key = {arena_copy(context->arena, &counter, sizeof counter), sizeof counter};
        Value **twin = (Value **)map_slot(context->arena, &counters, key);
        if (!*twin) {
            *twin = op->results[i];
            continue;
        }
        kept[i] = false;
        value_replace_uses(context, op->results[i], *twin);
        for (int region = TEST; region <= STEP; region++) {
            Value **arguments = op->regions[region]->arguments;
            value_replace_uses(context, arguments[i], arguments[(*twin)->index]);
        }
    }
    return keep_results(b, op, kept);
}

typedef struct {
    Arena *arena;
    const Op *loop;
    bool *kept;
    Map seen;
    VECTOR(const Op *) pending;
} Needs;

static void need_op(Needs *needs, const Op *op)
{
    void **seen = map_slot_pointer(needs->arena, &needs->seen, op);
    if (!*seen)
        PUSH(needs->arena, needs->pending, op);
    *seen = needs;
}

/* Needing a carried value is needing its next one, and so on along any chain of them. */
static void need_value(Needs *needs, const Value *value)
{
    while (!value->producer && value->block->parent == needs->loop && !needs->kept[value->index]) {
        needs->kept[value->index] = true;
        value = yield_of(needs->loop, STEP)->operands[value->index];
    }
    if (value->producer && value->producer->block->parent == needs->loop)
        need_op(needs, value->producer);
}

static bool changes_state(const Op *op)
{
    for (const Op *inner = op; inner; inner = op_walk_next(op, inner))
        if (!(inner->info->traits & (PURE | READS)))
            return true;
    return false;
}

static bool drop_carried_values(Builder *b, Op *op)
{
    Arena *arena = b->context->arena;
    Needs needs = {arena, op, .kept = NEW_ARRAY(arena, bool, op->result_count)};
    need_op(&needs, yield_of(op, TEST));
    for (int region = TEST; region <= STEP; region++)
        FOR_EACH_OP(inner, op->regions[region])
            if (changes_state(inner))
                need_op(&needs, inner);
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i]->uses)
            need_value(&needs, op->regions[STEP]->arguments[i]);
    while (needs.pending.count) {
        const Op *needed = needs.pending.items[--needs.pending.count];
        for (const Op *user = needed; user; user = op_walk_next(needed, user))
            for (int i = 0; i < user->operand_count; i++)
                need_value(&needs, user->operands[i]);
    }
    return keep_results(b, op, needs.kept);
}

static const Pattern patterns[] = {
    {"drop-branch-results", ROOT(NN_IF), drop_branch_results},
    {"capture-invariants", ROOT(NN_WHILE), capture_invariants},
    {"merge-counters", ROOT(NN_WHILE), merge_counters},
    {"drop-carried-values", ROOT(NN_WHILE), drop_carried_values},
};

const Patterns region_patterns = PATTERNS(patterns);
