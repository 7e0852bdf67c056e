#include "compiler/ir/rewrite.h"

/* Patterns that undo each other would otherwise hang a job. */
enum { REWRITES_PER_OP = 200, REWRITES_AT_LEAST = 100000 };

void erase_if_dead(Context *context, Op *op)
{
    VECTOR(Op *) pending = {0};
    for (;; op = pending.items[--pending.count]) {
        if (op && !op->erased && op_is_dead(op)) {
            for (const Op *user = op; user; user = op_walk_next(op, user))
                for (int i = 0; i < user->operand_count; i++)
                    PUSH(context->arena, pending, user->operands[i]->producer);
            op_erase(context, op);
        }
        if (!pending.count)
            return;
    }
}

void erase_dead_ops(Context *context, Op *root)
{
    FOR_EACH_NESTED_OP(op, root)
        erase_if_dead(context, op);
}

void replace_op(Builder *b, Op *op, Value *const *replacements)
{
    Context *context = b->context;
    for (int i = 0; i < op->result_count; i++) {
        Value *old = op->results[i], *new = replacements[i];
        if (!new)
            continue;
        if (new->producer &&new->number >= b->first_value) {
            new->number = old->number;
            new->name = old->name;
        }
        value_replace_uses(context, old, new);
    }
    /* New ops that are built before this one have to go somewhere once it is gone. */
    if (b->before == op)
        b->before = op->next;
    op_erase(context, op);
}

bool rewrite_replace_all(Builder *b, Op *op, Values replacements)
{
    Context *context = b->context;
    if (replacements.count != op->result_count)
        report_failure(context->diagnostics, FAILURE_INTERNAL, op->source,
                       "a rewrite gave %d values for the %d of '%s'", replacements.count, op->result_count,
                       op->info->name);
    for (int i = 0; i < op->result_count && !failed(context); i++) {
        Value *old = op->results[i], *new = replacements.items[i];
        if (!type_compatible(old->type, new->type))
            report_error(context->diagnostics, op->source, "'%s' is said to give %s, but it gives %s",
                         op->info->name, old->type->text, new->type->text);
        else if (new->producer &&new->number >= b->first_value)
            value_set_type(context, new, type_meet(context, new->type, old->type));
    }
    if (failed(context))
        return true;
    VECTOR(Op *) producers = {0};
    for (const Op *user = op; user; user = op_walk_next(op, user))
        for (int i = 0; i < user->operand_count; i++)
            PUSH(context->arena, producers, user->operands[i]->producer);
    replace_op(b, op, replacements.items);
    for (size_t i = 0; i < producers.count; i++)
        if (producers.items[i] && producers.items[i]->block)
            erase_if_dead(context, producers.items[i]);
    return true;
}

bool rewrite_replace(Builder *b, Op *op, Value *replacement)
{
    return rewrite_replace_all(b, op, VALUES(replacement));
}

bool rewrite_decompose(Builder *b, Op *op)
{
    Value **results = NEW_ARRAY(b->context->arena, Value *, op->result_count);
    if (!op->info->decompose || !op->info->decompose(b, op, results))
        return false;
    return rewrite_replace_all(b, op, (Values){results, op->result_count});
}

typedef struct {
    Context *context;
    const Patterns *groups;
    size_t group_count;
    int64_t rewrites_left;
    const Op *uncounted;  /* the root, until its ops have added to `rewrites_left` */
    uint32_t first_value; /* that the patterns made */
} Rewriter;

/* The ops are counted only if it comes to that, which spares most passes a walk. An op that a pattern added
 * does not count. */
static bool may_rewrite(Rewriter *rewriter)
{
    if (rewriter->rewrites_left == 0 && rewriter->uncounted) {
        FOR_EACH_NESTED_OP(op, rewriter->uncounted)
            if (!op->result_count || op->results[0]->number < rewriter->first_value)
                rewriter->rewrites_left += REWRITES_PER_OP;
        rewriter->uncounted = NULL;
    }
    return rewriter->rewrites_left-- > 0;
}

static bool apply_patterns(Rewriter *rewriter, Op *op)
{
    Context *context = rewriter->context;
    for (size_t g = 0; g < rewriter->group_count; g++) {
        for (size_t i = 0; i < rewriter->groups[g].count; i++) {
            const Pattern *pattern = &rewriter->groups[g].items[i];
            if (pattern->root && pattern->root != op->info)
                continue;
            Builder b = builder_before(context, op);
            if (!pattern->apply(&b, op) && !failed(context))
                continue;
            if (!may_rewrite(rewriter))
                report_failure(context->diagnostics, FAILURE_INTERNAL, op->source,
                               "rewriting does not come to an end; the last pattern was '%s'", pattern->name);
            return true;
        }
    }
    return false;
}

static bool sweep(Rewriter *rewriter, Block *block)
{
    bool changed = false;
    for (Op *op = block->first; op && !failed(rewriter->context);) {
        Op *previous = op->previous;
        if (op_is_dead(op)) {
            erase_if_dead(rewriter->context, op);
            changed = true;
            op = op_next_alive(op);
            continue;
        }
        for (int i = 0; i < op->region_count; i++)
            changed |= sweep(rewriter, op->regions[i]);
        if (!apply_patterns(rewriter, op)) {
            op = op_next_alive(op);
            continue;
        }
        changed = true;
        while (previous && (previous->erased || previous->block != block))
            previous = previous->erased ? previous->previous : NULL;
        op = previous ? previous->next : block->first;
    }
    return changed;
}

void rewrite_sweeps(Context *context, Op *root, const Patterns *groups, size_t group_count, int max_sweeps)
{
    Rewriter rewriter = {context, groups, group_count, REWRITES_AT_LEAST, root, context->next_value};
    bool changed = true;
    for (int count = 0; changed && count < max_sweeps && keep_going(context); count++) {
        changed = false;
        for (int i = 0; i < root->region_count; i++)
            changed |= sweep(&rewriter, root->regions[i]);
        /* What was unknown of a value before its producers changed may be known now. */
        context->fact_epoch++;
    }
}

void rewrite_until_stable(Context *context, Op *root, Patterns patterns)
{
    rewrite_sweeps(context, root, &patterns, 1, REWRITE_DEFAULT_SWEEPS);
}
