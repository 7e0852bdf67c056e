/* tosa-isolate-regions: TOSA's regions may use no value from around them. */
#include "compiler/ir/outline.h"
#include "compiler/tosa/dialect.h"
#include "compiler/tosa/tosa.h"

/* Zero points and shapes must stay constants, so each region gets its own copies. */
static bool is_constant(const Value *value)
{
    TosaOp code = tosa_code(value->producer);
    return code == TOSA_CONST || code == TOSA_CONST_SHAPE || value_constant(value);
}

static Values computed_captures(Context *context, const Op *op)
{
    Values all = op_captures(context, op);
    VECTOR(Value *) computed = {0};
    for (int i = 0; i < all.count; i++)
        if (!is_constant(all.items[i]))
            PUSH(context->arena, computed, all.items[i]);
    return (Values){computed.items, (int)computed.count};
}

/* The regions within this one are isolated already. */
static void use_own_values(Context *context, Block *region, Values captures)
{
    Map own = {0};
    for (int i = 0; i < captures.count; i++)
        *map_slot_pointer(context->arena, &own, captures.items[i]) =
            block_add_argument(context, region, captures.items[i]->type);
    FOR_EACH_OP(user, region) {
        for (int i = 0; i < user->operand_count; i++) {
            Value *value = user->operands[i];
            if (value_is_within(value, region->parent))
                continue;
            if (!map_get_pointer(&own, value))
                op_insert(context, op_clone(context, value->producer, &own), region, user);
            op_set_operand(context, user, i, map_get_pointer(&own, value));
        }
    }
}

/* A loop carries its captures round unchanged. */
static void carry_captures(Context *context, Op *loop, Values captures)
{
    Block *body = loop->regions[1];
    Values added = {body->arguments + body->argument_count - captures.count, captures.count};
    op_set_operands(context, body->last, values_join(context, op_operands(body->last), added));
    Builder b = builder_before(context, loop);
    Values results = values_join(context, op_results(loop), captures);
    Op *wider = build_typed(&b, loop->info, values_join(context, op_operands(loop), captures),
                            loop->attributes, values_types(context, results), results.count);
    take_regions(wider, loop);
    replace_op(&b, loop, wider->results);
}

static void isolate(Context *context, Op *op)
{
    Values captures = computed_captures(context, op);
    for (int i = 0; i < op->region_count; i++)
        use_own_values(context, op->regions[i], captures);
    if (captures.count == 0)
        return;
    if (tosa_code(op) == TOSA_WHILE_LOOP)
        carry_captures(context, op, captures);
    else
        op_set_operands(context, op, values_join(context, op_operands(op), captures));
}

static void isolate_within(Context *context, Block *block)
{
    FOR_EACH_OP(op, block) {
        if (tosa_code(op) != TOSA_COND_IF && tosa_code(op) != TOSA_WHILE_LOOP)
            continue;
        for (int i = 0; i < op->region_count; i++) {
            if (tosa_code(op->regions[i]->last) != TOSA_YIELD)
                op_error(context, op, "must end each region with a tosa.yield");
            isolate_within(context, op->regions[i]);
        }
        if (!failed(context))
            isolate(context, op);
    }
}

static void run(const PassContext *pass, Op *function)
{
    isolate_within(pass->context, op_body(function));
    erase_dead_ops(pass->context, function);
}

const Pass tosa_isolate_regions_pass = {
    .name = "tosa-isolate-regions",
    .summary = "Pass the values that TOSA's branches and loops use to them as operands",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
