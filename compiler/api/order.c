/* Which of two ops comes first. Ops are numbered along their block with gaps, which new ops take. */
#include "compiler/api/api.h"

#define GAP (INT64_C(1) << 32)

static int64_t known_position(const SmeltIr *ir, const Op *op)
{
    const int64_t *position = map_get_pointer(&ir->positions, op);
    return position ? *position : 0;
}

static void set_position(SmeltIr *ir, const Op *op, int64_t position)
{
    void **slot = map_slot_pointer(ir->context->arena, &ir->positions, op);
    *slot = *slot ? *slot : NEW(ir->context->arena, int64_t);
    *(int64_t *)*slot = position;
}

static void number_block(SmeltIr *ir, const Block *block)
{
    int64_t position = 0;
    FOR_EACH_OP(op, block)
        set_position(ir, op, position += GAP);
}

/* Numbers the run of new ops around this one. They keep close to the op before, as more tend to follow. */
static void number_op(SmeltIr *ir, const Op *op)
{
    if (known_position(ir, op))
        return;
    const Op *first = op, *end = op;
    while (first->previous && !known_position(ir, first->previous))
        first = first->previous;
    int64_t count = 0, position = first->previous ? known_position(ir, first->previous) : 0;
    for (end = first; end && !known_position(ir, end); end = end->next)
        count++;
    int64_t room = end ? (known_position(ir, end) - position) / (count + 1) : 0;
    if (!room) {
        number_block(ir, op->block);
        return;
    }
    for (const Op *next = first; next != end; next = next->next)
        set_position(ir, next, position += room < 1024 ? room : 1024);
}

bool api_is_visible(SmeltIr *ir, const Value *value, const Op *user)
{
    const Block *home = value->producer ? value->producer->block : value->block;
    while (user->block && user->block != home)
        user = user->block->parent;
    if (!user->block || !value->producer)
        return user->block;
    number_op(ir, value->producer);
    number_op(ir, user);
    return known_position(ir, value->producer) < known_position(ir, user);
}

bool api_check_visible(SmeltIr *ir, const Value *value, const Op *user)
{
    if (api_is_visible(ir, value, user))
        return true;
    const Op *owner = value->producer ? value->producer : value->block->parent;
    return api_error(ir, "the %s of '%s' cannot be used there: %s", value->producer ? "result" : "argument",
                     owner->info->name,
                     op_function(owner) == op_function(user) ? "it is not defined before that place"
                                                             : "it belongs to another function");
}
