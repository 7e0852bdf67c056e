/* tfl-protect-views: keeps LiteRT from overwriting a tensor that is still needed.
 *
 * The runtime lets reshapes and in-place arithmetic share their input's memory. Before an op writes in place,
 * it checks that the op's input and the first tensor of the chain have one reader each, but not those
 * between:
 *
 *     first -> add -> middle -> reshape -> input -> sub      (sub overwrites middle)
 *                       `-> another reader
 *
 * Such an input gets a copy. The order of the ops is no defence, since delegates change it. */
#include "compiler/tflite/dialect.h"
#include "compiler/tflite/tflite.h"

typedef struct {
    Map exposed; /* values whose chain may start at a tensor with one reader */
    Map unsafe;  /* the exposed ones that are views of a tensor whose data has other readers */
} Chains;

static bool is_view(TflOp code)
{
    return code == TFL_RESHAPE || code == TFL_SQUEEZE || code == TFL_EXPAND_DIMS || code == TFL_BITCAST;
}

/* How many of its first operands an operator may overwrite. */
static const int overwritten_operands[TFL_OP_COUNT + 1] = {
    [TFL_ADD] = 2, [TFL_SUB] = 2,     [TFL_MUL] = 2,
    [TFL_DIV] = 2, [TFL_SOFTMAX] = 1, [TFL_DYNAMIC_UPDATE_SLICE] = 1,
};

static bool is_output(const Value *value)
{
    FOR_EACH_USE(use, value)
        if (use->user->info == &return_info)
            return true;
    return false;
}

static bool has_several_data_readers(const Value *value)
{
    int count = 0;
    for (const Use *use = value->uses; use && count < 2; use = use->next)
        count += tfl_code(use->user) != TFL_SHAPE;
    return count > 1;
}

static bool may_overwrite(const Op *op, const Value *operand)
{
    int64_t count = type_count(operand->type), result_count = type_count(op->results[0]->type);
    return value_has_one_use(operand) &&
           (count == result_count || count == DYNAMIC || result_count == DYNAMIC);
}

/* max(x, x) takes any rank, never works in place, and keeps XNNPACK's partition whole. */
static void copy_operand(Context *context, Op *op, int index)
{
    Builder b = builder_before(context, op);
    Value *x = op->operands[index];
    const OpInfo *info = &tfl_ops[x->type->element == ELEMENT_BOOL ? TFL_LOGICAL_OR : TFL_MAXIMUM].info;
    op_set_operand(context, op, index,
                   build_typed(&b, info, VALUES(x, x), NO_ATTRS, &x->type, 1)->results[0]);
}

static void mark(Context *context, Map *set, Value *value)
{
    *map_slot_pointer(context->arena, set, value) = value;
}

static void visit(Context *context, Chains *chains, Op *op)
{
    TflOp code = tfl_code(op);
    if (code == TFL_OP_COUNT)
        return;
    for (int i = 0; i < op->result_count; i++)
        if (value_has_one_use(op->results[i]))
            mark(context, &chains->exposed, op->results[i]);
    if (!op->result_count || !op->operand_count || is_output(op->results[0]))
        return;

    Value *result = op->results[0], *first = op->operands[0];
    if (is_view(code) && map_get_pointer(&chains->exposed, first)) {
        mark(context, &chains->exposed, result);
        if (has_several_data_readers(first) || map_get_pointer(&chains->unsafe, first))
            mark(context, &chains->unsafe, result);
    }
    for (int i = 0; i < overwritten_operands[code]; i++) {
        if (!may_overwrite(op, op->operands[i]) || !map_get_pointer(&chains->exposed, op->operands[i]))
            continue;
        mark(context, &chains->exposed, result);
        if (map_get_pointer(&chains->unsafe, op->operands[i]))
            copy_operand(context, op, i);
    }
}

static void run(const PassContext *pass, Op *function)
{
    Chains chains = {0};
    FOR_EACH_OP(op, op_body(function))
        visit(pass->context, &chains, op);
}

const Pass tfl_protect_views_pass = {
    .name = "tfl-protect-views",
    .summary = "Copy a reshaped tensor where LiteRT would overwrite it while its data is still needed",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
