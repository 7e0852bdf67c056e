/* Shape inference: runs each op's rule again, in order, and adds what it finds to the result types. */
#include "compiler/ir/module.h"
#include "compiler/ir/verify.h"
#include "compiler/nn/known.h"
#include "compiler/passes/passes.h"

/* Each guess at a loop's types goes over all the loops within it, so guessing stops at this depth. */
enum { MAX_GUESSED_LOOP_DEPTH = 3 };

typedef struct {
    Value *value;
    const Type *type;
} SavedType;

typedef VECTOR(SavedType) SavedTypes;

static void infer_block(Context *context, Block *block, int loop_depth);

static void set_type(Context *context, Value *value, const Type *type)
{
    if (value->type != type)
        value_set_type(context, value, type);
}

static void refine(Context *context, const Op *op, Value *value, const Type *type)
{
    if (type_compatible(value->type, type))
        set_type(context, value, type_meet(context, value->type, type));
    else
        op_error(context, op, "gives %s where %s is declared", type->text, value->type->text);
}

static void infer_results(Context *context, Op *op)
{
    if (!op->info->infer || op->result_count == 0)
        return;
    const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
    if (!infer_op(context, op, types))
        return;
    for (int i = 0; i < op->result_count; i++)
        if (types[i])
            refine(context, op, op->results[i], types[i]);
}

static void save_values(Context *context, SavedTypes *saved, Values values)
{
    for (int i = 0; i < values.count; i++)
        PUSH(context->arena, *saved, (SavedType){values.items[i], values.items[i]->type});
}

static SavedTypes save_types_within(Context *context, Op *loop)
{
    SavedTypes saved = {0};
    for (Op *op = loop; op; op = op_walk_next(loop, op)) {
        save_values(context, &saved, op_results(op));
        for (int i = 0; i < op->region_count; i++)
            save_values(context, &saved, block_arguments(op->regions[i]));
    }
    return saved;
}

/* Weakens each guess until it also holds for what the body yields. Returns whether any changed. */
static bool widen_guesses(Context *context, const Op *loop, const Type **guesses)
{
    const Op *yield = loop->regions[1]->last;
    bool widened = false;
    for (int i = 0; i < loop->operand_count; i++) {
        const Type *joined = type_join(context, guesses[i], yield->operands[i]->type);
        if (!joined)
            return op_error(context, loop, "changes the rank or element type of a carried value");
        widened |= joined != guesses[i];
        guesses[i] = joined;
    }
    return widened;
}

/* Guesses that the carried values keep their first sizes. A guess that the body breaks is weakened, and all
 * that followed from it is taken back. */
static void infer_loop(Context *context, Op *loop, int loop_depth)
{
    SavedTypes declared = save_types_within(context, loop);
    uint64_t changes = context->changes;
    const Type **guesses = NEW_ARRAY(context->arena, const Type *, loop->operand_count);
    for (int i = 0; i < loop->operand_count; i++)
        guesses[i] = loop->operands[i]->type;

    while (keep_going(context)) {
        for (int region = 0; region < loop->region_count; region++) {
            for (int i = 0; i < loop->operand_count; i++)
                refine(context, loop, loop->regions[region]->arguments[i], guesses[i]);
            infer_block(context, loop->regions[region], loop_depth + 1);
        }
        if (failed(context) || context->changes == changes || !widen_guesses(context, loop, guesses))
            return;
        for (size_t i = 0; i < declared.count; i++)
            set_type(context, declared.items[i].value, declared.items[i].type);
        context->changes = changes;
        context->fact_epoch++;
    }
}

/* A branch that the sizes rule out need not be valid at those sizes, so it has to go. The other one is put
 * behind the op, where the walk finds it. */
static bool take_known_branch(Context *context, Op *op)
{
    double condition;
    if (!nn_is(op, NN_IF) || !nn_known_uniform(context, op->operands[0], &condition))
        return false;
    Builder b = builder_before(context, op->next);
    return rewrite_replace_all(&b, op, build_inline(&b, op->regions[condition != 0 ? 0 : 1], NO_VALUES));
}

/* A decomposition may serve other sizes too, so a call that knows more of them gets a copy of its own. */
static void infer_decomposition(Context *context, Op *call)
{
    Op *module = op_module(call), *callee = symbol_find(module, call_callee(call));
    bool knows_more = false;
    for (int i = 0; i < call->operand_count; i++) {
        const Type *declared = op_body(callee)->arguments[i]->type, *given = call->operands[i]->type;
        knows_more |= !type_compatible(declared, given) || type_meet(context, declared, given) != declared;
    }
    if (knows_more) {
        const char *name = symbol_unique_name(context, module, symbol_name(callee));
        callee = op_clone(context, callee, &(Map){0});
        op_set_attr(context, callee, "sym_name", attr_string(context, name));
        symbol_set_public(context, callee, false);
        op_insert(context, callee, op_body(module), NULL);
        op_set_attr(context, call, "decomposition", attr_symbol(context, name));
        for (int i = 0; i < call->operand_count; i++)
            refine(context, call, op_body(callee)->arguments[i], call->operands[i]->type);
        infer_block(context, op_body(callee), 0);
    }
    for (int i = 0; i < call->result_count; i++)
        refine(context, call, call->results[i], function_results(callee).items[i]->type);
}

static void infer_block(Context *context, Block *block, int loop_depth)
{
    FOR_EACH_OP(op, block) {
        if (failed(context))
            return;
        /* Within a loop, what is known may rest on a guess. */
        if (loop_depth == 0 && take_known_branch(context, op))
            continue;
        /* Only in a signature, which bounds the copying. */
        if (loop_depth == 0 && nn_is(op, NN_CUSTOM_CALL) && op_has_decomposition(op) &&
            symbol_is_public(op_function(op)))
            infer_decomposition(context, op);
        if (nn_is(op, NN_WHILE) && loop_depth < MAX_GUESSED_LOOP_DEPTH)
            infer_loop(context, op, loop_depth);
        else
            for (int i = 0; i < op->region_count; i++)
                infer_block(context, op->regions[i], loop_depth);
        if (nn_code(op) != NN_OP_COUNT)
            infer_results(context, op);
    }
}

static void run(const PassContext *pass, Op *function)
{
    infer_block(pass->context, op_body(function), 0);
}

const Pass infer_shapes_pass = {
    .name = "infer-shapes",
    .summary = "Carry known sizes from the inputs through every nn op, branch and loop",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
