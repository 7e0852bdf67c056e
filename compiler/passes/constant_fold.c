/* Constant folding. A large result is only a recipe, so folding weights reads none of them. */
#include "compiler/nn/fold.h"
#include "compiler/passes/match.h"
#include "compiler/passes/passes.h"

enum { MAX_GROWTH_BYTES };

static const PassOption options[] = {
    [MAX_GROWTH_BYTES] = {.name = "max-growth-bytes",
                          .summary =
                              "How much larger than its operands a result may be, unless one number fills it",
                          .otherwise = 1 << 20,
                          .highest = INT64_MAX},
    {0},
};

/* Growth is counted in elements, so that a cast to a wider type always folds. */
static bool grows_too_much(const PassContext *pass, const Op *op, const Type *result)
{
    int64_t growth = type_count(result);
    for (int i = 0; i < op->operand_count && growth > 0; i++) {
        const Constant *operand = value_constant(op->operands[i]);
        if (operand && !operand->is_splat)
            growth -= type_count(operand->type);
    }
    return growth > 0 &&
           growth * (int64_t)element_info[result->element].size > pass->options[MAX_GROWTH_BYTES];
}

static bool fold(const PassContext *pass, Op *op)
{
    Context *context = pass->context;
    for (int i = 0; i < op->result_count; i++) {
        const Constant *result = nn_known_constant(context, op->results[i]);
        if (!result)
            return false;
        bool is_small = result->is_splat || type_count(result->type) <= SMALL_CONSTANT_ELEMENTS;
        if (!is_small && grows_too_much(pass, op, result->type))
            return false;
    }
    Builder b = builder_before(context, op);
    Value **results = NEW_ARRAY(context->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = nn_constant(&b, nn_known_constant(context, op->results[i]));
    return rewrite_replace_all(&b, op, (Values){results, op->result_count});
}

/* An op without an evaluator folds as its parts, which are built behind it, where the walk finds them. */
static void fold_by_parts(const PassContext *pass, Op *op)
{
    if (op->info->evaluate || !nn_is_foldable(op))
        return;
    for (int i = 0; i < op->operand_count; i++)
        if (!value_constant(op->operands[i]))
            return;
    for (int i = 0; i < op->result_count; i++)
        if (!type_is_static(op->results[i]->type) || grows_too_much(pass, op, op->results[i]->type))
            return;
    Builder b = builder_before(pass->context, op->next);
    b.source = op->source;
    Value **results = NEW_ARRAY(pass->context->arena, Value *, op->result_count);
    if (op->info->decompose(&b, op, results))
        rewrite_replace_all(&b, op, (Values){results, op->result_count});
}

static void run(const PassContext *pass, Op *function)
{
    FOR_EACH_NESTED_OP(op, function) {
        bool computes = nn_code(op) != NN_OP_COUNT && !nn_is(op, NN_CONSTANT) && op->result_count > 0;
        if (computes && op_is_pure(op) && !fold(pass, op))
            fold_by_parts(pass, op);
        if (failed(pass->context))
            return;
    }
    erase_dead_ops(pass->context, function);
}

const Pass constant_fold_pass = {
    .name = "constant-fold",
    .summary = "Replace what constants and known sizes decide by its value",
    .anchor = ANCHOR_FUNCTION,
    .options = options,
    .run = run,
};
