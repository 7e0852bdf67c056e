#include "compiler/ir/outline.h"

#include "compiler/ir/module.h"

bool value_is_within(const Value *value, const Op *op)
{
    const Block *block = value->producer ? value->producer->block : value->block;
    while (block && block->parent != op)
        block = block->parent->block;
    return block != NULL;
}

Values op_captures(Context *context, const Op *op)
{
    VECTOR(Value *) captures = {0};
    Map seen = {0};
    FOR_EACH_NESTED_OP(user, op)
        for (int i = 0; i < user->operand_count; i++) {
            Value *value = user->operands[i];
            if (value_constant(value) || value_is_within(value, op) || map_get_pointer(&seen, value))
                continue;
            *map_slot_pointer(context->arena, &seen, value) = value;
            PUSH(context->arena, captures, value);
        }
    return (Values){captures.items, (int)captures.count};
}

static void use_own_values(Context *context, Op *function, Op *user, Op *place, Map *own)
{
    for (int i = 0; i < user->operand_count; i++) {
        Value *value = user->operands[i];
        if (value_is_within(value, function))
            continue;
        if (!map_get_pointer(own, value))
            op_insert(context, op_clone(context, value->producer, own), place->block, place);
        op_set_operand(context, user, i, map_get_pointer(own, value));
    }
}

Op *outline_region(Context *context, Op *module, Block *region, Values captures, const char *stem)
{
    Op *function = function_create(context, module, symbol_unique_name(context, module, stem), false);
    Block *body = op_body(function);
    Values inputs = values_join(context, block_arguments(region), captures);
    Map own = {0};
    for (int i = 0; i < inputs.count; i++)
        *map_slot_pointer(context->arena, &own, inputs.items[i]) =
            block_add_argument(context, body, inputs.items[i]->type);
    while (region->first) {
        Op *op = region->first;
        op_insert(context, op, body, NULL);
        for (Op *user = op; user; user = op_walk_next(op, user))
            use_own_values(context, function, user, op, &own);
    }
    return function;
}

void function_return_last_arguments(Context *context, Op *function, int count)
{
    const Block *body = op_body(function);
    Values last = {body->arguments + body->argument_count - count, count};
    if (count > 0)
        op_set_operands(context, body->last, values_join(context, function_results(function), last));
}

Values values_join(Context *context, Values first, Values second)
{
    Value **joined = NEW_ARRAY(context->arena, Value *, first.count + second.count);
    for (int i = 0; i < first.count + second.count; i++)
        joined[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    return (Values){joined, first.count + second.count};
}

const Type **values_types(Context *context, Values values)
{
    const Type **types = NEW_ARRAY(context->arena, const Type *, values.count);
    for (int i = 0; i < values.count; i++)
        types[i] = values.items[i]->type;
    return types;
}
