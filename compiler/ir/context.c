#include "compiler/ir/context.h"

void context_init(Context *context, Arena *arena, const Dialect *const *dialects, size_t dialect_count)
{
    *context =
        (Context){.arena = arena, .dialects = dialects, .dialect_count = dialect_count, .fact_epoch = 1};
    context->diagnostics = NEW(arena, Diagnostics);
    context->diagnostics->arena = arena;
}

void context_forget(Context *context)
{
    context->recipes = (Map){0};
    context->fact_epoch++;
}

bool keep_going(Context *context)
{
    if (!failed(context) && context->is_cancelled && context->is_cancelled(context->user))
        report_failure(context->diagnostics, FAILURE_CANCELLED, NULL, "the job was cancelled");
    return !failed(context);
}

Diagnostics *trial_begin(Context *context)
{
    Diagnostics *outer = context->diagnostics;
    context->diagnostics = NEW(context->arena, Diagnostics);
    *context->diagnostics = (Diagnostics){.arena = context->arena};
    return outer;
}

const char *trial_end(Context *context, Diagnostics *outer)
{
    const Diagnostics *trial = context->diagnostics;
    context->diagnostics = outer;
    if (trial->failure == FAILURE_NONE)
        return NULL;
    const Diagnostic *error = &trial->list.items[trial->list.count - 1];
    if (trial->failure != FAILURE_MODEL)
        report_failure(outer, trial->failure, error->location, "%s", error->message);
    return text_to_string(context->arena, (Text){error->message, strcspn(error->message, "\n")});
}
