/* Common subexpression elimination: of equal pure ops, the first one in scope serves for all. */
#include "compiler/passes/passes.h"

static bool can_merge(const Op *op)
{
    return (op_traits(op) & PURE) && op->result_count > 0 && op->region_count == 0;
}

static void append_address(Buffer *key, const void *address)
{
    buffer_append(key, (const void *)&address, sizeof address);
}

/* Addresses decide only which keys are equal, so they cannot reach the result. */
static Text key_of(Buffer *key, const Op *op)
{
    key->size = 0;
    append_address(key, op->info);
    bool swap = (op->info->traits & COMMUTATIVE) && op->operand_count == 2 &&
                (uintptr_t)op->operands[0] > (uintptr_t)op->operands[1];
    for (int i = 0; i < op->operand_count; i++)
        append_address(key, op->operands[swap ? 1 - i : i]);
    append_address(key, NULL);
    for (int i = 0; i < op->result_count; i++)
        append_address(key, op->results[i]->type);
    append_address(key, NULL);
    attrs_append_key(key, op->attributes);
    return (Text){key->data, key->size};
}

static bool is_in_scope(const Op *earlier, const Op *op)
{
    for (const Block *block = op->block; block; block = block->parent->block)
        if (block == earlier->block)
            return true;
    return false;
}

static void run(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    Buffer buffer = {.arena = context->arena};
    Map seen = {0};
    erase_dead_ops(context, function);
    FOR_EACH_NESTED_OP(op, function) {
        if (!can_merge(op))
            continue;
        Text key = key_of(&buffer, op);
        const Op *earlier = map_get(&seen, key);
        if (earlier && is_in_scope(earlier, op)) {
            for (int i = 0; i < op->result_count; i++)
                value_replace_uses(context, op->results[i], earlier->results[i]);
            op_erase(context, op);
        } else {
            key.data = arena_copy(context->arena, key.data, key.size);
            *map_slot(context->arena, &seen, key) = op;
        }
    }
}

const Pass cse_pass = {
    .name = "cse",
    .summary = "Merge equal ops that have no side effects, and drop unused ones",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
