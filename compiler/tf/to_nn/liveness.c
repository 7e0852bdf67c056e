#include "compiler/tf/to_nn/liveness.h"

static void mark(Context *context, Liveness *liveness, const void *thing)
{
    *map_slot_pointer(context->arena, &liveness->live, thing) = liveness;
}

static void visit(Analysis *analysis, Liveness *liveness, const Op *op)
{
    Context *context = analysis->handles.context;
    bool *wanted = NEW_ARRAY(context->arena, bool, op->result_count + op->operand_count);
    bool *needed = wanted + op->result_count, is_live = false;
    for (int i = 0; i < op->result_count; i++)
        is_live |= wanted[i] = map_get_pointer(&liveness->live, op->results[i]) != NULL;
    if (find_needed_operands(analysis, op, wanted, needed))
        is_live = liveness->changes_state = true;
    if (is_live)
        mark(context, liveness, op);
    for (int i = 0; i < op->operand_count && is_live; i++)
        if (needed[i])
            mark(context, liveness, op->operands[i]);
}

const Liveness *function_liveness(Analysis *analysis, const Op *function, const bool *wanted_results)
{
    Context *context = analysis->handles.context;
    Values results = function_results(function);
    Buffer key = {.arena = context->arena};
    buffer_append(&key, (const void *)&function, sizeof function);
    buffer_append(&key, (const void *)wanted_results, (size_t)results.count * sizeof(bool));
    void **slot = map_slot(context->arena, &analysis->answers, (Text){key.data, key.size});
    if (*slot)
        return *slot;
    Liveness *liveness = *slot = NEW(context->arena, Liveness);
    if (++analysis->depth >= MAX_REGION_DEPTH)
        op_error(context, function, "lies within more than %d branches and loops, the limit",
                 MAX_REGION_DEPTH);
    for (int i = 0; i < results.count; i++)
        if (wanted_results[i])
            mark(context, liveness, results.items[i]);
    for (const Op *op = op_body(function)->last->previous; op && !failed(context); op = op->previous)
        visit(analysis, liveness, op);
    analysis->depth--;
    return liveness;
}

/* Returns whether it marked any that was not marked before. */
static bool need_arguments(const Op *function, const Liveness *liveness, bool *needed)
{
    bool grew = false;
    for (int i = 0; i < op_body(function)->argument_count; i++)
        if (!needed[i] && map_get_pointer(&liveness->live, op_body(function)->arguments[i]))
            grew = needed[i] = true;
    return grew;
}

bool find_needed_operands(Analysis *analysis, const Op *op, const bool *wanted_results, bool *needed)
{
    TfRole role = tf_op_row(op)->role;
    Callees callees;
    if ((role != TF_BRANCH && role != TF_LOOP) || !handles_callees(&analysis->handles, op, &callees)) {
        for (int i = 0; i < op->operand_count; i++)
            needed[i] = true;
        return !op_is_pure(op) && !(op->info->traits & READS);
    }
    for (int i = 0; i < op->operand_count; i++)
        needed[i] = role == TF_LOOP ? wanted_results[i] : i == 0;
    bool changes_state = false;
    for (bool grew = true; grew && keep_going(analysis->handles.context);) {
        grew = false;
        for (size_t i = 0; i < callees.functions.count; i++) {
            const Op *function = callees.functions.items[i];
            const bool *wanted = role == TF_BRANCH          ? wanted_results
                                 : function == callees.body ? needed
                                                            : &(bool){true};
            const Liveness *liveness = function_liveness(analysis, function, wanted);
            grew |= need_arguments(function, liveness, needed + callees.first_operand);
            changes_state |= liveness->changes_state;
        }
    }
    return changes_state;
}

static bool is_useless(Analysis *analysis, const Op *op)
{
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i]->uses)
            return false;
    bool *none = NEW_ARRAY(analysis->handles.context->arena, bool, op->result_count + op->operand_count);
    return !(op->info->traits & TERMINATOR) &&
           !find_needed_operands(analysis, op, none, none + op->result_count);
}

void tf_drop_checks(Context *context, Op *module)
{
    Analysis analysis = {.handles = handles_create(context, module)};
    FOR_EACH_FUNCTION(function, module) {
        for (Op *op = op_body(function)->last, *previous; op; op = previous) {
            previous = op->previous;
            if (op->operand_count > 0 && op->result_count == 1 && string_equal(op->info->name, "tf.Print"))
                value_replace_uses(context, op->results[0], op->operands[0]);
            if (is_useless(&analysis, op))
                op_erase(context, op);
        }
    }
}
