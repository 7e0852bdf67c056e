/* Inlining. The call graph is measured first, callees before callers, so that recursion and blow-up are
 * refused before anything is copied. Calls are then expanded from the top, which copies each op just once
 * for each place where it ends up. */
#include "compiler/ir/limits.h"
#include "compiler/ir/module.h"
#include "compiler/passes/computations.h"
#include "compiler/passes/passes.h"

enum { DECOMPOSITIONS };

static const PassOption options[] = {
    [DECOMPOSITIONS] = {.name = "decompositions",
                        .summary = "With 1, also replace each custom call that has a decomposition by that",
                        .highest = 1},
    {0},
};

typedef struct {
    Op *op;
    enum { UNSEEN, MEASURING, MEASURED } state;
    Op *cursor;   /* the next op to measure */
    int64_t size; /* in ops, once its calls are expanded */
    int depth;    /* of its regions, likewise */
    bool is_called, is_named_otherwise;
} Function;

typedef struct {
    Context *context;
    bool decomposes;
    Map by_name;
    VECTOR(Function *) functions, stack;
} CallGraph;

static bool is_call(const CallGraph *graph, const Op *op)
{
    return op->info->traits & CALL || (graph->decomposes && op_has_decomposition(op));
}

static bool outlives_inlining(const Function *function)
{
    return symbol_is_public(function->op) || function->is_named_otherwise || !function->is_called;
}

static Function *callee_of(const CallGraph *graph, const Op *call)
{
    const char *name = call_callee(call);
    Function *callee = name ? map_get(&graph->by_name, text_of(name)) : NULL;
    if (!callee)
        op_error(graph->context, call, "calls '%s', which is not a function", name ? name : "");
    return callee;
}

static void note_named(void *graph, const char *name)
{
    Function *function = map_get(&((CallGraph *)graph)->by_name, text_of(name));
    if (function)
        function->is_named_otherwise = true;
}

static int depth_within(const Op *function, const Op *op)
{
    int depth = 0;
    for (; op->block->parent != function; op = op->block->parent)
        depth++;
    return depth;
}

static bool count_op(CallGraph *graph, Function *function, const Op *op, const Function *callee)
{
    int depth = depth_within(function->op, op) + (callee ? callee->depth : 0);
    if (depth > function->depth)
        function->depth = depth;
    function->size += 1 + (callee ? callee->size : 0);
    if (callee && function->size > MAX_OPS)
        return op_error(graph->context, op, "cannot be inlined: '%s' would have more than %d ops",
                        symbol_name(function->op), MAX_OPS);
    if (callee && depth >= MAX_REGION_DEPTH - 1)
        return op_error(graph->context, op, "cannot be inlined: regions would nest more than %d deep",
                        MAX_REGION_DEPTH);
    return true;
}

static void begin_measuring(CallGraph *graph, Function *function)
{
    function->state = MEASURING;
    function->cursor = op_walk_next(function->op, function->op);
    PUSH(graph->context->arena, graph->stack, function);
}

static bool measure(CallGraph *graph, Function *root)
{
    begin_measuring(graph, root);
    while (graph->stack.count) {
        Function *function = graph->stack.items[graph->stack.count - 1];
        Op *op = function->cursor;
        if (!op) {
            function->state = MEASURED;
            graph->stack.count--;
            continue;
        }
        Function *callee = NULL;
        if (is_call(graph, op)) {
            if (!(callee = callee_of(graph, op)))
                return false;
            if (callee->state == MEASURING)
                return op_error(graph->context, op,
                                "cannot be inlined: '%s' is recursive; write it as a loop",
                                symbol_name(callee->op));
            if (callee->state == UNSEEN) {
                begin_measuring(graph, callee);
                continue;
            }
            callee->is_called = true;
        } else {
            op_visit_symbols(op, note_named, graph);
        }
        if (!count_op(graph, function, op, callee))
            return false;
        function->cursor = op_walk_next(function->op, op);
    }
    return true;
}

static bool types_fit(Values given, Values wanted)
{
    if (given.count != wanted.count)
        return false;
    for (int i = 0; i < given.count; i++)
        if (!type_compatible(given.items[i]->type, wanted.items[i]->type))
            return false;
    return true;
}

static bool expand_call(CallGraph *graph, Op *call)
{
    const Op *callee = callee_of(graph, call)->op;
    if (!types_fit(op_operands(call), block_arguments(op_body(callee))) ||
        !types_fit(function_results(callee), op_results(call)))
        return op_error(graph->context, call, "does not have the type of '%s'", symbol_name(callee));

    /* Behind the call, where the walk will find the calls among the copies. */
    Builder b = builder_before(graph->context, call->next);
    b.source = call->source;
    rewrite_replace_all(&b, call, build_inline(&b, op_body(callee), op_operands(call)));
    return keep_going(graph->context);
}

static bool build_call_graph(CallGraph *graph, Op *module)
{
    Arena *arena = graph->context->arena;
    FOR_EACH_FUNCTION(op, module) {
        Function *function = NEW(arena, Function);
        function->op = op;
        *map_slot(arena, &graph->by_name, text_of(symbol_name(op))) = function;
        PUSH(arena, graph->functions, function);
    }
    FOR_EACH_OP(op, op_body(module))
        op_visit_symbols(op, note_named, graph);
    for (size_t i = 0; i < graph->functions.count; i++)
        if (graph->functions.items[i]->state == UNSEEN && !measure(graph, graph->functions.items[i]))
            return false;
    return true;
}

static void run(const PassContext *pass, Op *module)
{
    CallGraph graph = {.context = pass->context, .decomposes = pass->options[DECOMPOSITIONS]};
    if (!build_call_graph(&graph, module))
        return;
    for (size_t i = 0; i < graph.functions.count; i++) {
        if (!outlives_inlining(graph.functions.items[i]))
            continue;
        FOR_EACH_NESTED_OP(op, graph.functions.items[i]->op)
            if (is_call(&graph, op) && !expand_call(&graph, op))
                return;
    }
    for (size_t i = 0; i < graph.functions.count; i++)
        if (!outlives_inlining(graph.functions.items[i]))
            op_erase(pass->context, graph.functions.items[i]->op);
    check_computations(pass->context, module);
}

const Pass inline_pass = {
    .name = "inline",
    .summary = "Replace each call by its callee's body, and drop the private functions that were only called",
    .anchor = ANCHOR_MODULE,
    .options = options,
    .run = run,
};
