#include "compiler/nn/loop.h"

#include "compiler/nn/known.h"

/* Each guess at a loop's sizes builds all the loops within it anew, so guessing stops at this depth. */
enum { MAX_GUESSED_LOOP_DEPTH = 6 };

static Op *begin(Builder *b, NnOp code, Values operands, int result_count)
{
    Op *op = build_begin(b, &nn_ops[code], operands, NO_ATTRS, result_count, 2);
    op_insert(b->context, op, b->block, b->before);
    return op;
}

static Op *abandon(Context *context, Op *op)
{
    op_erase(context, op);
    return NULL;
}

static Op *finish(Builder *b, Op *op)
{
    build_finish(b, op);
    return failed(b->context) ? abandon(b->context, op) : op;
}

static void yield(Builder *b, Value **values, int count)
{
    build_typed(b, &nn_ops[NN_YIELD], (Values){values, count}, NO_ATTRS, NULL, 0);
}

/* A size that both branches take from the same tensor outside them is the result's too. */
static void keep_common_sizes(Context *context, const Op *op, int result)
{
    Entry sizes[MAX_RANK] = {0};
    for (int axis = 0; axis < value_rank(op->results[result]); axis++) {
        Entry first = nn_known_size(context, op->regions[0]->last->operands[result], axis);
        if (entry_same(first, nn_known_size(context, op->regions[1]->last->operands[result], axis)))
            sizes[axis] = first;
    }
    nn_assume_sizes(context, op->results[result], sizes);
}

Op *nn_if(Builder *b, Value *condition, int result_count, BranchBuilder build, void *user)
{
    Context *context = b->context;
    if (failed(context))
        return NULL;
    Op *op = begin(b, NN_IF, VALUES(condition), result_count);
    Value **results = NEW_ARRAY(context->arena, Value *, result_count);
    for (int branch = 0; branch < 2; branch++) {
        Builder inner = builder_at_end(context, op->regions[branch], b->source);
        if (!build(&inner, user, branch, results) || failed(context))
            return abandon(context, op);
        yield(&inner, results, result_count);
    }
    if (!finish(b, op))
        return NULL;
    for (int i = 0; i < result_count; i++)
        keep_common_sizes(context, op, i);
    return op;
}

/* The sizes of a carried value in every round. An empty entry is one that may change. */
typedef struct {
    Entry sizes[MAX_RANK];
} Guess;

static int loop_depth(const Block *block)
{
    int depth = 0;
    for (; block; block = block->parent->block)
        depth += nn_is(block->parent, NN_WHILE);
    return depth;
}

static Values add_carried(Context *context, Block *region, Values initial, const Guess *guesses)
{
    for (int i = 0; i < initial.count; i++) {
        const Type *type = initial.items[i]->type;
        Shape shape = type->shape;
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = guesses[i].sizes[axis].is_known ? guesses[i].sizes[axis].number : DYNAMIC;
        Value *carried = block_add_argument(context, region, type_with_shape(context, type, shape));
        nn_assume_sizes(context, carried, guesses[i].sizes);
    }
    return block_arguments(region);
}

/* Drops the sizes that the next value does not keep. Returns whether there were any. */
static bool weaken(Context *context, Guess *guess, Value *next)
{
    bool weakened = false;
    for (int axis = 0; axis < value_rank(next); axis++) {
        Entry *size = &guess->sizes[axis];
        if ((size->is_known || size->tensor) && !entry_same(*size, nn_known_size(context, next, axis))) {
            *size = (Entry){0};
            weakened = true;
        }
    }
    return weakened;
}

static Op *finish_while(Builder *b, Op *op, const LoopBuilder *loop, const Guess *guesses)
{
    Context *context = b->context;
    Builder test = builder_at_end(context, op->regions[0], b->source);
    Value *condition = NULL;
    Values carried = add_carried(context, test.block, op_operands(op), guesses);
    if (!loop->test(&test, loop->user, carried, &condition) || failed(context))
        return abandon(context, op);
    yield(&test, &condition, 1);
    if (!finish(b, op))
        return NULL;
    for (int i = 0; i < op->result_count; i++)
        nn_assume_sizes(context, op->results[i], guesses[i].sizes);
    return op;
}

Op *nn_while(Builder *b, Values initial, const LoopBuilder *loop)
{
    Context *context = b->context;
    Guess *guesses = NEW_ARRAY(context->arena, Guess, initial.count);
    Value **next = NEW_ARRAY(context->arena, Value *, initial.count);
    if (loop_depth(b->block) < MAX_GUESSED_LOOP_DEPTH)
        for (int i = 0; i < initial.count; i++)
            for (int axis = 0; axis < value_rank(initial.items[i]); axis++)
                guesses[i].sizes[axis] = nn_known_size(context, initial.items[i], axis);

    while (keep_going(context)) {
        Op *op = begin(b, NN_WHILE, initial, initial.count);
        Builder step = builder_at_end(context, op->regions[1], b->source);
        Values carried = add_carried(context, step.block, initial, guesses);
        if (!loop->step(&step, loop->user, carried, next) || failed(context))
            return abandon(context, op);
        bool weakened = false;
        for (int i = 0; i < initial.count; i++)
            weakened |= weaken(context, &guesses[i], next[i]);
        if (!weakened) {
            yield(&step, next, initial.count);
            return finish_while(b, op, loop, guesses);
        }
        abandon(context, op);
    }
    return NULL;
}
