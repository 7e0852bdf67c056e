/* A region is a connected set of free ops of one rank. Transposes stand only at its edge, so it can change
 * its layout as a whole: those at the edge are then merged with the change, and other edges gain one. The
 * layouts worth trying are those that cancel one of them. */
#include "compiler/passes/layout/layout.h"

enum { MAX_CANDIDATES = 4, GUESSED_SIZE = 64 };

typedef struct Region {
    struct Region *merged; /* into this one */
    VECTOR(Op *) ops;
    VECTOR(Value *) inputs;
    Shape candidates[MAX_CANDIDATES];
    int candidate_count, rank;
    bool changes, is_held; /* in this round */
} Region;

typedef struct {
    Context *context;
    Map regions; /* by op */
} Partition;

/* In order of weight. */
typedef struct {
    int transposes;
    double elements;
    int at_inputs;
    int idle; /* transposes that only move axes of size 1 */
} Cost;

static Region *region_of(const Partition *partition, const Op *op)
{
    Region *region = map_get_pointer(&partition->regions, op);
    for (; region && region->merged; region = region->merged)
        if (region->merged->merged)
            region->merged = region->merged->merged;
    return region;
}

/* The region of the op that made one of an op's data operands, if the two belong together. */
static Region *feeding_region(const Partition *partition, const Op *op, int operand)
{
    const Value *value = op->operands[operand];
    Region *region = operand < free_op_data_operands(op) ? region_of(partition, value->producer) : NULL;
    return region && region->rank == free_op_rank(op) && value_rank(value) == region->rank ? region : NULL;
}

static void partition_block(Partition *partition, const Block *block)
{
    Arena *arena = partition->context->arena;
    FOR_EACH_OP(op, block) {
        if (!free_op_rank(op))
            continue;
        Region *own = NULL;
        for (int i = 0; i < op->operand_count; i++) {
            Region *other = feeding_region(partition, op, i);
            if (own && other && other != own)
                other->merged = own;
            own = own ? own : other;
        }
        own = own ? own : NEW(arena, Region);
        own->rank = free_op_rank(op);
        *map_slot_pointer(arena, &partition->regions, op) = own;
    }
}

static void add_candidate(Region *region, Shape permutation)
{
    for (int i = 0; i < region->candidate_count; i++)
        if (shape_equal(&region->candidates[i], &permutation))
            return;
    if (region->candidate_count < MAX_CANDIDATES && permutation.rank == region->rank)
        region->candidates[region->candidate_count++] = permutation;
}

/* In the order of the block, since the order of uses may not decide anything. */
static void describe_regions(Partition *partition, const Block *block)
{
    Arena *arena = partition->context->arena;
    Map last_reader = {0};
    FOR_EACH_OP(op, block) {
        Region *region = region_of(partition, nn_is(op, NN_TRANSPOSE) ? op->operands[0]->producer : op);
        if (region && nn_is(op, NN_TRANSPOSE))
            add_candidate(region, permutation_of(op));
        if (!region || nn_is(op, NN_TRANSPOSE))
            continue;
        PUSH(arena, region->ops, op);
        for (int i = 0; i < free_op_data_operands(op); i++) {
            Value *input = op->operands[i];
            if (feeding_region(partition, op, i) || value_constant(input) ||
                map_get_pointer(&last_reader, input) == region)
                continue;
            *map_slot_pointer(arena, &last_reader, input) = region;
            PUSH(arena, region->inputs, input);
            if (nn_producer(input, NN_TRANSPOSE)) {
                Shape permutation = permutation_of(input->producer);
                add_candidate(region, permutation_inverse(&permutation));
            }
        }
    }
}

static void add_transpose(Cost *cost, const Shape *shape)
{
    double elements = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        elements *= shape->dims[axis] != DYNAMIC ? (double)shape->dims[axis] : axis ? GUESSED_SIZE : 1;
    cost->transposes++;
    /* Capped, so that sums are exact in any order. */
    cost->elements += elements < 0x1p30 ? elements : 0x1p30;
}

/* For a tensor of that shape that goes from one layout to another. */
static void add_change(Cost *cost, const Shape *shape, const Shape *from, const Shape *to)
{
    Shape stored = permutation_then(shape, from), back = permutation_inverse(from),
          change = permutation_then(&back, to);
    if (permutation_moves_data(&change, &stored))
        add_transpose(cost, shape);
    else
        cost->idle += !shape_equal(from, to);
}

static Shape identity(int rank)
{
    Shape permutation = SCALAR_SHAPE;
    for (int axis = 0; axis < rank; axis++)
        shape_append(&permutation, axis);
    return permutation;
}

/* A transpose that others need too is there anyway. */
static void add_input(Cost *cost, const Partition *partition, const Region *region, Value *input,
                      const Shape *layout)
{
    enum { USES_SEEN = 64 };
    Shape shape = SCALAR_SHAPE, from = identity(region->rank);
    for (int axis = -region->rank; axis < 0; axis++)
        shape_append(&shape, axis < -value_rank(input) ? 1 : type_dim(input->type, axis));
    bool is_shared = false, is_there = false;
    int uses = 0;
    for (const Use *use = input->uses; use && ++uses <= USES_SEEN; use = use->next) {
        is_shared |= region_of(partition, use->user) != region;
        is_there |= nn_is(use->user, NN_TRANSPOSE) &&
                    ints_equal(op_ints(use->user, "permutation"), ints_of_shape(layout));
    }
    is_shared |= uses > USES_SEEN;
    if ((is_there && uses <= USES_SEEN) || (is_shared && shape_equal(layout, &from)) ||
        is_constant(partition->context, input))
        return;
    if (nn_producer(input, NN_TRANSPOSE) && value_rank(input) == region->rank) {
        Shape made = permutation_of(input->producer);
        from = permutation_inverse(&made);
    }
    int before = cost->transposes;
    add_change(cost, &shape, &from, layout);
    cost->at_inputs += cost->transposes - before;
}

static void add_result(Cost *cost, const Partition *partition, const Region *region, const Value *result,
                       const Shape *layout)
{
    Shape restoring = free_op_restoring(result->producer, layout), from = permutation_inverse(&restoring);
    Shape plain = identity(from.rank);
    bool leaves = false;
    FOR_EACH_USE(use, result) {
        if (nn_is(use->user, NN_TRANSPOSE)) {
            Shape to = permutation_of(use->user);
            add_change(cost, &result->type->shape, &from, &to);
        } else if (!nn_is(use->user, NN_SHAPE)) {
            leaves |= region_of(partition, use->user) != region ||
                      !feeding_region(partition, use->user, use->index);
        }
    }
    if (leaves)
        add_change(cost, &result->type->shape, &from, &plain);
}

static Cost cost_of(const Partition *partition, const Region *region, const Shape *layout)
{
    Cost cost = {0};
    for (size_t i = 0; i < region->inputs.count; i++)
        add_input(&cost, partition, region, region->inputs.items[i], layout);
    for (size_t i = 0; i < region->ops.count; i++) {
        const Op *op = region->ops.items[i];
        for (int k = 0; k < op->result_count; k++)
            add_result(&cost, partition, region, op->results[k], layout);
        for (int side = 0; side < 2 && free_op_is_awkward(op, layout); side++)
            add_transpose(&cost, &op->operands[0]->type->shape);
    }
    return cost;
}

/* Of equals, the layout that leaves its transposes at the outputs wins: further on they may meet another. */
static bool is_cheaper(Cost a, Cost b)
{
    if (a.transposes != b.transposes)
        return a.transposes < b.transposes;
    if (a.elements != b.elements)
        return a.elements < b.elements;
    return a.at_inputs != b.at_inputs ? a.at_inputs < b.at_inputs : a.idle < b.idle;
}

static Value *permuted_input(Builder *b, Value *input, const Shape *layout, Map *done)
{
    void **slot = map_slot_pointer(b->context->arena, done, input);
    if (!*slot && type_count(input->type) == 1 && value_rank(input) < layout->rank) {
        *slot = input;
    } else if (!*slot) {
        Shape added = identity(layout->rank - value_rank(input));
        *slot = transpose_merged(b, nn_expand_dims(b, input, ints_of_shape(&added)), layout);
    }
    return *slot;
}

static void change_layout(Context *context, const Region *region, const Shape *layout)
{
    Map done = {0};
    for (size_t i = 0; i < region->ops.count && !failed(context); i++) {
        Op *op = region->ops.items[i];
        Builder b = builder_before(context, op);
        Value **values = NEW_ARRAY(context->arena, Value *, op->operand_count + op->result_count);
        for (int k = 0; k < free_op_data_operands(op); k++)
            values[k] = permuted_input(&b, op->operands[k], layout, &done);
        Op *permuted = free_op_permuted(&b, op, layout, values);
        Shape restoring = free_op_restoring(op, layout);
        for (int k = 0; k < op->result_count && !failed(context); k++) {
            Shape forward = permutation_inverse(&restoring);
            const Type *known = op->results[k]->type, *inferred = permuted->results[k]->type;
            value_set_type(
                context, permuted->results[k],
                type_meet(context, inferred,
                          type_with_shape(context, known, permutation_then(&known->shape, &forward))));
            values[k] = nn_transpose(&b, permuted->results[k], ints_of_shape(&restoring));
        }
        if (!failed(context))
            replace_op(&b, op, values);
    }
}

/* The region that a transpose at one of this region's inputs comes from, if any. */
static Region *region_before(const Partition *partition, const Region *region, size_t input)
{
    const Op *transpose = nn_producer(region->inputs.items[input], NN_TRANSPOSE);
    return transpose ? region_of(partition, transpose->operands[0]->producer) : NULL;
}

/* Two regions that both changed to cancel the transpose between them would only turn it round. So of
 * neighbours, only the first to ask may change in one round. */
static bool claim_change(const Partition *partition, Region *region)
{
    if (region->is_held)
        return false;
    for (size_t i = 0; i < region->inputs.count; i++) {
        const Region *before = region_before(partition, region, i);
        if (before && before->changes)
            return false;
    }
    for (size_t i = 0; i < region->inputs.count; i++) {
        Region *before = region_before(partition, region, i);
        if (before)
            before->is_held = true;
    }
    region->changes = true;
    return true;
}

bool choose_layouts(Context *context, Block *block)
{
    Partition partition = {.context = context};
    partition_block(&partition, block);
    describe_regions(&partition, block);

    /* All are judged before any changes, as a change replaces the values that its neighbours know. */
    typedef struct {
        const Region *region;
        const Shape *layout;
    } Choice;
    VECTOR(Choice) choices = {0};
    FOR_EACH_OP(op, block) {
        Region *region = region_of(&partition, op);
        if (!region || region->ops.items[0] != op || !region->candidate_count)
            continue;
        Shape present = identity(region->rank);
        Cost least = cost_of(&partition, region, &present);
        const Shape *best = NULL;
        for (int i = 0; i < region->candidate_count; i++) {
            Cost cost = cost_of(&partition, region, &region->candidates[i]);
            if (is_cheaper(cost, least)) {
                least = cost;
                best = &region->candidates[i];
            }
        }
        if (best && claim_change(&partition, region))
            PUSH(context->arena, choices, (Choice){region, best});
    }
    for (size_t i = 0; i < choices.count; i++)
        change_layout(context, choices.items[i].region, choices.items[i].layout);
    return choices.count > 0;
}
