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
