#include "compiler/ir/module.h"
#include "compiler/passes/passes.h"

typedef struct {
    Arena *arena;
    Map symbols, is_live;
    VECTOR(Op *) unvisited;
} Liveness;

static void mark(Liveness *liveness, Op *op)
{
    if (!op || map_get_pointer(&liveness->is_live, op))
        return;
    *map_slot_pointer(liveness->arena, &liveness->is_live, op) = op;
    PUSH(liveness->arena, liveness->unvisited, op);
}

static void mark_named(void *user, const char *name)
{
    Liveness *liveness = user;
    mark(liveness, map_get(&liveness->symbols, text_of(name)));
}

static void run(const PassContext *pass, Op *module)
{
    Liveness liveness = {.arena = pass->context->arena, .symbols = symbol_table(pass->context, module)};
    op_visit_symbols(module, mark_named, &liveness);
    FOR_EACH_OP(op, op_body(module))
        if (!(op->info->traits & SYMBOL) || symbol_is_public(op))
            mark(&liveness, op);

    while (liveness.unvisited.count) {
        Op *live = liveness.unvisited.items[--liveness.unvisited.count];
        op_visit_symbols(live, mark_named, &liveness);
        FOR_EACH_NESTED_OP(op, live)
            op_visit_symbols(op, mark_named, &liveness);
    }

    FOR_EACH_OP(op, op_body(module))
        if (!map_get_pointer(&liveness.is_live, op))
            op_erase(pass->context, op);
}

const Pass symbol_dce_pass = {
    .name = "symbol-dce",
    .summary = "Drop the private functions and variables that no public function reaches",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
