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

/* The ops seen so far, by open addressing. It keeps no keys and never grows, so that it stays in the cache as
 * long as it can, and its memory serves again. */
typedef struct {
    uint32_t hash, place; /* in `ops`, from 1 */
} Slot;

typedef struct {
    Slot *slots;
    size_t mask;
    const Op **ops;
    uint32_t count;
    Buffer key, other_key;
} Seen;

/* An equal op that is in scope; else NULL, and this one is entered. */
static const Op *find_or_enter(Seen *seen, const Op *op)
{
    Text key = key_of(&seen->key, op);
    uint64_t hash = hash_bytes(0, key.data, key.size);
    Slot *slot = &seen->slots[hash >> 32 & seen->mask];
    while (slot->place && (slot->hash != (uint32_t)hash ||
                           !text_equal(key, key_of(&seen->other_key, seen->ops[slot->place]))))
        slot = &seen->slots[(size_t)(slot - seen->slots + 1) & seen->mask];
    if (slot->place && is_in_scope(seen->ops[slot->place], op))
        return seen->ops[slot->place];
    *slot = (Slot){(uint32_t)hash, ++seen->count};
    seen->ops[seen->count] = op;
    return NULL;
}

static void run(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    Arena *arena = context->arena;
    size_t count = 0, capacity = 2;
    FOR_EACH_NESTED_OP(op, function) {
        erase_if_dead(context, op);
        count++;
    }
    while (capacity <= count + count / 2)
        capacity *= 2;
    Seen seen = {.mask = capacity - 1, .key.arena = arena, .other_key.arena = arena};
    seen.slots = memset(scratch_allocate(arena, capacity, sizeof(Slot)), 0, capacity * sizeof(Slot));
    seen.ops = scratch_allocate(arena, count + 1, sizeof(Op *));
    FOR_EACH_NESTED_OP(op, function) {
        const Op *earlier = can_merge(op) ? find_or_enter(&seen, op) : NULL;
        for (int i = 0; earlier && i < op->result_count; i++)
            value_replace_uses(context, op->results[i], earlier->results[i]);
        if (earlier)
            op_erase(context, op);
    }
    scratch_release(arena, (void *)seen.ops);
    scratch_release(arena, seen.slots);
}

const Pass cse_pass = {
    .name = "cse",
    .summary = "Merge equal ops that have no side effects, and drop unused ones",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
