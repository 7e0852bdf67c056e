/* Only f32 is quantized, so arithmetic in f16 or bf16, as of mixed-precision models, moves there first. */
#include "compiler/passes/match.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/quantize/annotation.h"
#include "compiler/passes/quantize/quantize.h"

static bool is_half(const Value *value)
{
    return value->type->element == ELEMENT_F16 || value->type->element == ELEMENT_BF16;
}

static bool should_widen(const Op *op)
{
    if (nn_code(op) == NN_OP_COUNT || !op->result_count || !is_half(op->results[0]))
        return false;
    if (nn_is(op, NN_CAST) || nn_is(op, NN_NEXT_AFTER) || nn_is(op, NN_DEQUANTIZE) || nn_is(op, NN_ANNOTATE))
        return false;
    return scale_rule(op) != NO_KERNEL || nn_is(op, NN_BATCH_NORM) ||
           (is_elementwise(op) && !tells_neighbours_apart(op));
}

/* Beside steps of 8 bits, a rounding to 16 is nothing. */
static Value *widened(Builder *b, Value *x)
{
    const Op *cast = nn_producer(x, NN_CAST);
    if (cast && cast->operands[0]->type->element == ELEMENT_F32)
        return cast->operands[0];
    Value *wide = nn_cast(b, x, ELEMENT_F32);
    const Constant *constant = value_constant(x) ? nn_known_constant(b->context, wide) : NULL;
    return constant ? nn_constant(b, constant) : wide;
}

static void widen(Context *context, Op *op, Map *made)
{
    Builder b = builder_before(context, op);
    Value **operands = NEW_ARRAY(context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = is_half(op->operands[i]) ? widened(&b, op->operands[i]) : op->operands[i];
    Op *wide = nn_op_with_results(&b, nn_code(op), (Values){operands, op->operand_count}, op->attributes,
                                  op->result_count);
    Value **results = NEW_ARRAY(context->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        results[i] = wide->results[i];
        if (is_half(op->results[i])) {
            results[i] = nn_cast(&b, results[i], op->results[i]->type->element);
            *map_slot_pointer(context->arena, made, results[i]) = wide->results[i];
        }
    }
    rewrite_replace_all(&b, op, (Values){results, op->result_count});
}

void widen_halves(Context *context, Op *function)
{
    VECTOR(Op *) ops = {0};
    FOR_EACH_NESTED_OP(op, function)
        if (should_widen(op) || (nn_is(op, NN_CAST) && is_half(op->operands[0])))
            PUSH(context->arena, ops, op);
    Map made = {0}; /* by a widened op's result, the f32 that it is rounded from */
    bool has_widened = false;
    for (size_t i = 0; i < ops.count && keep_going(context); i++) {
        Op *op = ops.items[i];
        if (op->erased)
            continue;
        Value *wide = nn_is(op, NN_CAST) ? map_get_pointer(&made, op->operands[0]) : NULL;
        if (wide && op->results[0]->type->element == ELEMENT_F32) {
            Builder b = builder_before(context, op);
            rewrite_replace(&b, op, wide);
        } else if (should_widen(op)) {
            widen(context, op, &made);
            has_widened = true;
        }
    }
    /* Halves had too little precision for this. */
    if (has_widened && !failed(context))
        rewrite_until_stable(context, function, fold_bias_and_scale_pass.patterns);
}
