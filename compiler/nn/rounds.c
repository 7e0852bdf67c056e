#include "compiler/nn/rounds.h"

#include "compiler/nn/idioms.h"
#include "compiler/nn/loop.h"

/* The nn.while carries the index, the state, a stack for each item and, if there is one, the condition. */
typedef struct {
    const Loop *loop;
    Op *trial;   /* holds a first round that is built only to be looked at */
    Round first; /* what that gave */
    bool has_condition;
    bool *is_preallocated, *is_joined; /* for each stack */
    bool needs_rebuilding;
} Plan;

static bool is_always_true(Context *context, Value *condition)
{
    double truth = 0;
    return !condition || (nn_known_uniform(context, condition, &truth) && truth != 0);
}

static bool try_first_round(Builder *b, Plan *plan)
{
    Context *context = b->context;
    plan->trial = op_create(context, &nn_ops[NN_WHILE], b->source, NO_VALUES, NO_ATTRS, NULL, 0, 1);
    op_insert(context, plan->trial, b->block, b->before);
    Builder inner = builder_at_end(context, plan->trial->regions[0], b->source);
    plan->first.index =
        block_add_argument(context, inner.block, type_tensor(context, ELEMENT_I32, SCALAR_SHAPE));
    plan->first.state = plan->loop->state;
    return plan->loop->build_round(&inner, &plan->first, plan->loop->user) && keep_going(context);
}

/* The item's sizes, computed before the loop; NULL if they cannot be. */
static Value *sizes_before_loop(Builder *b, const Plan *plan, Value *item)
{
    if (plan->loop->item_sizes)
        return plan->loop->item_sizes;
    MixedList sizes = {.element = ELEMENT_I32};
    for (int axis = 0; axis < value_rank(item); axis++) {
        Entry size = nn_known_size(b->context, item, axis);
        if (size.is_known)
            mixed_add_number(&sizes, size.number);
        else if (size.tensor && !value_is_within(size.tensor, plan->trial))
            mixed_add_value(b, &sizes, nn_size(b, size.tensor, size.axis));
        else
            return NULL;
    }
    return mixed_vector(b, &sizes);
}

static int64_t join_axis(const Plan *plan, int index)
{
    return ints_at(plan->loop->join_axes, index, NOT_JOINED);
}

/* One that has to grow starts with no elements, so it can take on whatever sizes the items turn out to have.
 */
static Value *first_stack(Builder *b, Plan *plan, int index)
{
    Value *item = plan->first.items.items[index];
    Value *sizes = plan->has_condition || plan->is_joined[index] ? NULL : sizes_before_loop(b, plan, item);
    plan->is_preallocated[index] = sizes != NULL;
    if (sizes)
        return nn_fill(b, item->type->element,
                       nn_concat(b, VALUES(nn_to_size(b, plan->loop->count), sizes), 0), 0);
    Shape empty = SHAPE(0);
    for (int axis = 0; axis < value_rank(item); axis++)
        shape_append(&empty, type_dim(item->type, axis) == DYNAMIC ? 0 : type_dim(item->type, axis));
    if (plan->is_joined[index]) {
        empty.dims[0] = 1;
        empty.dims[1 + nn_axis(b, join_axis(plan, index), value_rank(item))] = 0;
    }
    return nn_filled(b, item->type->element, empty, 0);
}

static Value *join_to_stack(Builder *b, Value *stack, int64_t item_axis, Value *item)
{
    int axis = 1 + nn_axis(b, item_axis, value_rank(item));
    Value *row = nn_expand_dims(b, item, INTS(0));
    Value *before = nn_sizes(b, row, 0, axis), *after = nn_sizes(b, row, axis + 1, value_rank(row));
    stack = nn_reshape_to(b, stack, VALUES(before, nn_size(b, stack, axis), after));
    return nn_concat(b, VALUES(stack, row), axis);
}

/* Gives whether the round shows that the loop has to be built otherwise. */
static bool revise(Builder *b, Plan *plan, const Round *round)
{
    if (!plan->has_condition && !is_always_true(b->context, round->condition))
        plan->has_condition = plan->needs_rebuilding = true;
    for (int i = 0; i < round->items.count; i++) {
        if (join_axis(plan, i) == NOT_JOINED || plan->is_joined[i])
            continue;
        Value *item = round->items.items[i], *first = plan->first.items.items[i];
        int axis = nn_axis(b, join_axis(plan, i), value_rank(item));
        if (!failed(b->context) &&
            !entry_same(nn_known_size(b->context, item, axis), nn_known_size(b->context, first, axis)))
            plan->is_joined[i] = plan->needs_rebuilding = true;
    }
    return plan->needs_rebuilding;
}

static Value *add_to_stack(Builder *b, Value *stack, bool is_preallocated, Value *index, Value *item)
{
    Value *row = nn_expand_dims(b, item, INTS(0)), *place = nn_to_size(b, index);
    if (is_preallocated)
        return nn_op(b, NN_UPDATE_SLICE, VALUES(stack, row, nn_pad(b, place, INTS(0, value_rank(item)), 0)),
                     NO_ATTRS);
    if (!type_is_static(item->type))
        stack = nn_reshape_to(b, stack, VALUES(place, nn_shape(b, item)));
    return nn_concat(b, VALUES(stack, row), 0);
}

static bool build_step(Builder *b, void *user, Values carried, Value **next)
{
    Plan *plan = user;
    int state_count = plan->loop->state.count, stacks = 1 + state_count;
    Round round = {.index = carried.items[0], .state = {carried.items + 1, state_count}};
    if (!plan->loop->build_round(b, &round, plan->loop->user) || revise(b, plan, &round))
        return false;
    next[0] = nn_add_number(b, carried.items[0], 1);
    for (int i = 0; i < state_count; i++)
        next[1 + i] = round.state.items[i];
    for (int i = 0; i < round.items.count; i++) {
        Value *stack = carried.items[stacks + i], *item = round.items.items[i];
        next[stacks + i] = plan->is_joined[i]
                               ? join_to_stack(b, stack, join_axis(plan, i), item)
                               : add_to_stack(b, stack, plan->is_preallocated[i], carried.items[0], item);
    }
    if (plan->has_condition)
        next[carried.count - 1] = round.condition ? round.condition : nn_scalar(b, ELEMENT_BOOL, 1);
    return true;
}

static bool build_test(Builder *b, void *user, Values carried, Value **condition)
{
    const Plan *plan = user;
    *condition = plan->has_condition ? carried.items[carried.count - 1] : NULL;
    if (plan->loop->count) {
        Value *has_rounds_left = nn_binary(b, NN_LESS, carried.items[0], plan->loop->count);
        *condition = *condition ? nn_binary(b, NN_AND, *condition, has_rounds_left) : has_rounds_left;
    }
    return true;
}

static Op *build_while(Builder *b, Plan *plan)
{
    const Loop *loop = plan->loop;
    int item_count = plan->first.items.count, count = 0;
    Value **initial = NEW_ARRAY(b->context->arena, Value *, loop->state.count + item_count + 2);
    plan->is_preallocated = NEW_ARRAY(b->context->arena, bool, item_count);
    if (!plan->needs_rebuilding)
        plan->is_joined = NEW_ARRAY(b->context->arena, bool, item_count);
    plan->needs_rebuilding = false;
    initial[count++] = nn_scalar(b, ELEMENT_I32, 0);
    for (int i = 0; i < loop->state.count; i++)
        initial[count++] = loop->state.items[i];
    for (int i = 0; i < item_count; i++)
        initial[count++] = first_stack(b, plan, i);
    if (plan->has_condition)
        initial[count++] = loop->condition ? loop->condition : nn_scalar(b, ELEMENT_BOOL, 1);
    return nn_while(b, (Values){initial, count}, &(LoopBuilder){build_test, build_step, plan});
}

static bool build_only_round(Builder *b, const Loop *loop, Values *results)
{
    Round round = {.index = nn_scalar(b, ELEMENT_I32, 0), .state = loop->state};
    if (!loop->build_round(b, &round, loop->user))
        return false;
    int count = round.state.count + round.items.count;
    Value **values = NEW_ARRAY(b->context->arena, Value *, count);
    for (int i = 0; i < round.state.count; i++)
        values[i] = round.state.items[i];
    for (int i = 0; i < round.items.count; i++)
        values[round.state.count + i] = nn_expand_dims(b, round.items.items[i], INTS(0));
    *results = (Values){values, count};
    return !failed(b->context);
}

bool nn_build_loop(Builder *b, const Loop *loop, Values *results)
{
    double count = 0;
    Plan plan = {.loop = loop, .has_condition = !loop->count || !is_always_true(b->context, loop->condition)};
    if (!plan.has_condition && nn_known_uniform(b->context, loop->count, &count) && count == 1)
        return build_only_round(b, loop, results);
    Op *op = try_first_round(b, &plan) ? build_while(b, &plan) : NULL;
    while (plan.needs_rebuilding)
        op = build_while(b, &plan);
    op_erase(b->context, plan.trial);
    if (op)
        *results = (Values){op->results + 1, loop->state.count + plan.first.items.count};
    return op != NULL;
}
