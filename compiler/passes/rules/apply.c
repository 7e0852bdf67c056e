/* One sweep, operands before users. What a rule builds is never a root again, so no rule can loop. */
#include "compiler/ir/module.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/rules/rules.h"

enum { RULES };

static const PassOption options[] = {
    [RULES] = {.name = "rules", .summary = "The rules, with ';' between them", .is_text = true},
    {0},
};

typedef struct {
    const Rule *rule;
    const char *node;
} Cause;

typedef struct {
    Context *context;
    Rules rules;
    int64_t *counts;
    Match *match;
    Map causes; /* by op: the rewrite that one of its operands depends on */
} Sweep;

static void report_ill_typed(Context *context, const Cause *cause, const char *node, const char *reason)
{
    const char *place = cause->node[0] ? string_format(context->arena, " at the node '%s'", cause->node) : "";
    report_error(context->diagnostics, node, "the rule '%s' gives an ill-typed result%s: %s",
                 cause->rule->text, place, reason);
}

/* Sizes are integers, so of several causes one that changed integers is the likeliest to break a type. */
static void pass_cause_on(Sweep *sweep, const Op *op, const Cause *cause)
{
    for (int i = 0; i < op->result_count; i++) {
        FOR_EACH_USE(use, op->results[i]) {
            void **slot = map_slot_pointer(sweep->context->arena, &sweep->causes, use->user);
            if (!*slot || type_is_integer(op->results[i]->type))
                *slot = (void *)cause;
        }
    }
}

/* A rule that changes a computed size breaks not the op that it replaces, but a later one. */
static void check_user(Sweep *sweep, Op *op, const Cause *cause)
{
    Context *context = sweep->context;
    const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
    Diagnostics *outer = trial_begin(context);
    for (int i = 0, is_inferred = infer_op(context, op, types); is_inferred && i < op->result_count; i++)
        if (!type_compatible(types[i], op->results[i]->type))
            op_error(context, op, "now gives %s, not %s", types[i]->text, op->results[i]->type->text);
    const char *reason = trial_end(context, outer);
    if (reason)
        report_ill_typed(context, cause, op->source, string_format(context->arena, "further on, %s", reason));
    pass_cause_on(sweep, op, cause);
}

static void rewrite(Sweep *sweep, Op *op)
{
    Context *context = sweep->context;
    for (size_t i = 0; i < sweep->rules.count; i++) {
        if (!rule_matches(sweep->match, &sweep->rules.items[i], op))
            continue;
        Cause *cause = NEW(context->arena, Cause);
        *cause = (Cause){&sweep->rules.items[i], op->source};
        pass_cause_on(sweep, op, cause);
        sweep->counts[i]++;
        Diagnostics *outer = trial_begin(context);
        rule_replace(sweep->match);
        const char *reason = trial_end(context, outer);
        if (reason)
            report_ill_typed(context, cause, op->source, reason);
        return;
    }
}

static void sweep_block(Sweep *sweep, const Block *block)
{
    for (Op *op = block->first, *next; op && keep_going(sweep->context); op = next) {
        next = op->next;
        for (int i = 0; i < op->region_count; i++)
            sweep_block(sweep, op->regions[i]);
        const Cause *cause = map_get_pointer(&sweep->causes, op);
        if (cause)
            check_user(sweep, op, cause);
        if (!failed(sweep->context) && !op_is_dead(op))
            rewrite(sweep, op);
    }
}

/* Warnings first, as a job keeps only so many notes. */
static void report_counts(const Sweep *sweep)
{
    Diagnostics *diagnostics = sweep->context->diagnostics;
    for (size_t i = 0; i < sweep->rules.count; i++)
        if (!sweep->counts[i])
            report_warning(diagnostics, NULL, "the rule '%s' matched nothing", sweep->rules.items[i].text);
    for (size_t i = 0; i < sweep->rules.count; i++)
        if (sweep->counts[i])
            report_remark(diagnostics, NULL, "the rule '%s' matched %lld time%s", sweep->rules.items[i].text,
                          (long long)sweep->counts[i], sweep->counts[i] == 1 ? "" : "s");
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Sweep sweep = {.context = context, .match = NEW(context->arena, Match)};
    if (!rules_parse(context, "apply-rules", text_of(pass->texts[RULES]), &sweep.rules))
        return;
    sweep.match->context = context;
    sweep.counts = NEW_ARRAY(context->arena, int64_t, sweep.rules.count);
    FOR_EACH_FUNCTION(function, module) {
        /* Or else a dead user would count against one_use. */
        erase_dead_ops(context, function);
        sweep_block(&sweep, op_body(function));
    }
    report_counts(&sweep);
}

const Pass apply_rules_pass = {
    .name = "apply-rules",
    .summary = "Apply the rules of --rewrite and --rules to nn, in one sweep",
    .anchor = ANCHOR_MODULE,
    .options = options,
    .changes_values = true,
    .run = run,
};
