/* cgen-fuse-loops: a loop computes the elements that only it needs, instead of reading them from a tensor. */
#include "compiler/cgen/cgen.h"
#include "compiler/cgen/loop.h"
#include "compiler/ir/module.h"

/* Larger loops gain nothing, and these bounds keep the pass linear. */
enum { MAX_FUSED_READS = 8, MAX_FUSED_STEPS = 32 };

static int count_steps(const Op *loop)
{
    int count = 0;
    FOR_EACH_OP(op, op_body(loop))
        count++;
    return count;
}

/* The loop that makes an operand for this one use, or NULL. */
static Op *private_producer(const Op *user, const Value *operand)
{
    while (value_has_one_use(operand) && cgen_is(operand->producer, CGEN_VIEW))
        operand = operand->producer->operands[0];
    Op *producer = operand->producer;
    bool fits = value_has_one_use(operand) && cgen_is(producer, CGEN_LOOP) &&
                producer->block == user->block && !op_bool(producer, "updates") &&
                user->operand_count + producer->operand_count <= MAX_FUSED_READS &&
                count_steps(user) + count_steps(producer) <= MAX_FUSED_STEPS;
    return fits ? producer : NULL;
}

static bool same_sizes(const Loop *a, const Loop *b)
{
    return ints_equal((Ints){a->sizes, a->rank}, (Ints){b->sizes, b->rank});
}

/* Restates the producer's reads in the rounds of the user, which reads its result by `access`. False if that
 * cannot be done, or would compute an element more than once. */
static bool compose_reads(Loop *producer, const Type *result, const Loop *user, const Access *access)
{
    if (!loop_is_in_order(producer, &producer->write, result) || loop_rounds(user) > loop_rounds(producer))
        return false;
    if (same_sizes(producer, user) && loop_is_in_order(user, access, result))
        return true;
    for (size_t i = 0; i < producer->reads.count; i++) {
        Read *read = &producer->reads.items[i];
        if (type_count(read->tensor->type) == 1)
            continue;
        if (!loop_is_in_order(producer, &read->access, read->tensor->type))
            return false;
        read->access = *access;
    }
    return true;
}

/* The index of the read in the loop, which gains it unless it has an equal one. */
static int find_read(Context *context, Loop *loop, const Read *read)
{
    for (size_t i = loop->updates; i < loop->reads.count; i++)
        if (loop->reads.items[i].tensor == read->tensor &&
            loop_same_access(loop, &loop->reads.items[i].access, &read->access))
            return (int)i;
    loop_read(context, loop, read->tensor, read->access);
    return (int)loop->reads.count - 1;
}

/* Moves a loop's steps into the body, and gives what they yielded. A NULL argument is `given`. */
static Value *move_steps(Body *body, const Op *from, const int *reads, Value *given)
{
    Context *context = body->b.context;
    Block *block = op_body(from);
    for (int i = 0; i < block->argument_count; i++)
        value_replace_uses(context, block->arguments[i], reads[i] < 0 ? given : body->elements[reads[i]]);
    while (block->first != block->last)
        op_insert(context, block->first, body->b.block, NULL);
    return block->last->operands[0];
}

/* Gives the loop that replaces the user, or NULL. */
static Op *absorb(Context *context, Op *user, int operand)
{
    Op *producer = private_producer(user, user->operands[operand]);
    if (!producer)
        return NULL;
    Loop outer = loop_of(context, user), inner = loop_of(context, producer), fused = outer;
    if (!compose_reads(&inner, producer->results[0]->type, &outer, &outer.reads.items[operand].access))
        return NULL;
    int outer_reads[MAX_FUSED_READS] = {0}, inner_reads[MAX_FUSED_READS] = {0};
    Read reads[MAX_FUSED_READS];
    fused.reads = (__typeof__(fused.reads)){.items = reads, .capacity = MAX_FUSED_READS};
    for (int i = 0; i < user->operand_count; i++)
        outer_reads[i] = i == operand ? -1 : find_read(context, &fused, &outer.reads.items[i]);
    for (int i = 0; i < producer->operand_count; i++)
        inner_reads[i] = find_read(context, &fused, &inner.reads.items[i]);

    Builder b = builder_before(context, user);
    Body body = loop_begin(&b, &fused, user->results[0]->type);
    Value *element = move_steps(&body, producer, inner_reads, NULL);
    rewrite_replace(&b, user, loop_finish(&body, move_steps(&body, user, outer_reads, element)));
    return body.op;
}

/* From the last op to the first, so that a value with several users has one once those are fused. */
static void fuse_block(Context *context, Block *block)
{
    for (Op *op = block->last; op && keep_going(context); op = op->previous) {
        for (int i = 0; i < op->region_count && !cgen_is(op, CGEN_LOOP); i++)
            fuse_block(context, op->regions[i]);
        for (int i = op_bool(op, "updates"); cgen_is(op, CGEN_LOOP) && i < op->operand_count;) {
            Op *fused = absorb(context, op, i);
            if (failed(context))
                return;
            op = fused ? fused : op;
            i = fused ? op_bool(op, "updates") : i + 1;
        }
    }
}

static void run(const PassContext *pass, Op *function)
{
    fuse_block(pass->context, op_body(function));
}

const Pass cgen_fuse_loops_pass = {
    .name = "cgen-fuse-loops",
    .summary = "Join chains of elementwise ops and data movement into single loops",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
