/* The tf dialect has no shape rules of its own. Each op is lowered into a scratch block, where nn's rules
 * give the types, and those are copied back. */
#include "compiler/ir/module.h"
#include "compiler/tf/to_nn/node.h"
#include "compiler/tf/to_nn/to_nn.h"

/* An op that cannot be lowered is no error here, so what the attempt reports is taken back. */
static void try_lowering(Builder *b, const Op *op, Scope *scope)
{
    Context *context = b->context;
    Diagnostics diagnostics = *context->diagnostics;
    struct Refusals *refusals = context->refusals;
    context->refusals = NULL;
    tf_lower_mapped(b, op, scope);
    context->refusals = refusals;
    if (context->diagnostics->failure == FAILURE_MODEL) {
        *context->diagnostics = diagnostics;
        context_forget(context);
    }
}

static void stand_in_for(Builder *b, Values originals, Map *values)
{
    for (int i = 0; i < originals.count; i++) {
        Value **slot = (Value **)map_slot_pointer(b->context->arena, values, originals.items[i]);
        if (!*slot)
            *slot = block_add_argument(b->context, b->block, originals.items[i]->type);
    }
}

static void refine(Context *context, Value *value, const Type *inferred)
{
    if (!type_compatible(value->type, inferred))
        return;
    const Type *refined = type_meet(context, value->type, inferred);
    if (refined != value->type)
        value_set_type(context, value, refined);
}

static void infer_function(Context *context, Op *function)
{
    uint32_t next_value = context->next_value;
    uint64_t changes = context->changes;
    Op *scratch = op_create(context, &function_info, "", NO_VALUES, NO_ATTRS, NULL, 0, 1);
    Builder b = builder_at_end(context, op_body(scratch), "");
    Scope scope = {0};
    stand_in_for(&b, block_arguments(op_body(function)), &scope.values);
    FOR_EACH_OP(op, op_body(function)) {
        if (!keep_going(context))
            return;
        if (op_in_dialect(op, "tf"))
            try_lowering(&b, op, &scope);
        stand_in_for(&b, op_results(op), &scope.values);
    }
    context->next_value = next_value;
    context->changes = changes;

    FOR_EACH_OP(op, op_body(function))
        for (int i = 0; i < op->result_count; i++)
            refine(context, op->results[i], ((Value *)map_get_pointer(&scope.values, op->results[i]))->type);
}

static void run(const PassContext *pass, Op *module)
{
    FOR_EACH_FUNCTION(function, module)
        infer_function(pass->context, function);
}

const Pass tf_shape_inference_pass = {
    .name = "tf-shape-inference",
    .summary = "Refine the result types of TensorFlow ops from those of their operands",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
