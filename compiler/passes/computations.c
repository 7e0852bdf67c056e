#include "compiler/passes/computations.h"

typedef struct {
    bool is_done, has_effects;
    int height; /* of the calls below it */
} Summary;

typedef struct {
    Context *context;
    Map symbols, summaries;
} Checker;

typedef struct {
    Checker *checker;
    Summary *caller;
    Op *call;
    int depth;
} Visit;

static const Summary *summarise(Checker *checker, const Op *function, int depth);

static void visit_computation(void *user, const char *name)
{
    Visit *visit = user;
    Context *context = visit->checker->context;
    const Op *function = map_get(&visit->checker->symbols, text_of(name));
    if (!function || failed(context))
        return;
    const Summary *callee =
        visit->depth < MAX_REGION_DEPTH ? summarise(visit->checker, function, visit->depth + 1) : NULL;
    if (!callee || callee->height >= MAX_REGION_DEPTH)
        op_error(context, visit->call, "has computations that nest more than %d deep, the limit",
                 MAX_REGION_DEPTH);
    else if (!callee->is_done)
        op_error(context, visit->call, "names @%s, which leads back to this call; write it as a loop", name);
    if (!callee)
        return;
    if (callee->has_effects)
        op_set_attr(context, visit->call, "has_side_effect", attr_bool(context, true));
    if (callee->height >= visit->caller->height)
        visit->caller->height = callee->height + 1;
}

static const Summary *summarise(Checker *checker, const Op *function, int depth)
{
    Arena *arena = checker->context->arena;
    void **slot = map_slot_pointer(arena, &checker->summaries, function);
    if (*slot)
        return *slot;
    Summary *summary = *slot = NEW(arena, Summary);
    FOR_EACH_NESTED_OP(op, function) {
        if (op->info->traits & CUSTOM)
            op_visit_symbols(op, visit_computation, &(Visit){checker, summary, op, depth});
        summary->has_effects |= !(op_traits(op) & PURE);
    }
    summary->is_done = true;
    return summary;
}

void check_computations(Context *context, Op *module)
{
    Checker checker = {.context = context, .symbols = symbol_table(context, module)};
    FOR_EACH_FUNCTION(function, module)
        summarise(&checker, function, 0);
}
