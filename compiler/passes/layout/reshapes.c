/* Idioms that tie a model to its layout by reshaping, said again with ops that do not. */
#include "compiler/passes/layout/layout.h"

#include "compiler/nn/idioms.h"

/* Takes an axis of x as a tensor of those sizes, and transposes that. */
static Value *shuffle(Builder *b, Value *x, int axis, Ints sizes, Ints permutation)
{
    Value *indices = nn_reshape(b, nn_count_up(b, x, axis), sizes);
    return nn_gather(b, x, nn_to_vector(b, nn_transpose(b, indices, permutation)), axis);
}

/* Splitting one axis, permuting its parts and joining them again is a gather along it, which is a free op. */
static bool shuffle_to_gather(Builder *b, Op *op)
{
    Op *transpose = sole_producer(op->operands[0], NN_TRANSPOSE);
    Op *split = transpose ? sole_producer(transpose->operands[0], NN_RESHAPE) : NULL;
    if (!split || value_rank(split->operands[0]) < 3 ||
        !same_sizes(b->context, split->operands[0], op->results[0]))
        return false;
    Value *x = split->operands[0], *parts = split->results[0];
    Shape permutation = permutation_of(transpose);
    int first = 0, end = permutation.rank;
    while (first < end && permutation.dims[first] == first)
        first++;
    while (first < end && permutation.dims[end - 1] == end - 1)
        end--;
    int64_t size = shape_product(&parts->type->shape, first, end);
    if (first == end || value_rank(x) != permutation.rank - (end - first) + 1 || size <= 0 ||
        size > UINT16_MAX || type_dim(x->type, first) != size)
        return false;
    for (int axis = 0; axis < first; axis++)
        if (!same_size(b->context, x, axis, parts, axis))
            return false;
    Shape order = SCALAR_SHAPE;
    for (int axis = first; axis < end; axis++)
        shape_append(&order, permutation.dims[axis] - first);
    Ints sizes = {parts->type->shape.dims + first, end - first};
    return rewrite_replace(b, op, shuffle(b, x, first, sizes, ints_of_shape(&order)));
}

/* Whether the batch and the channels of an image are those of the 6-D tensor that it is reshaped to or from.
 */
static bool has_parts(Context *context, Value *image, Value *parts, int64_t channels)
{
    return value_rank(image) == 4 && same_size(context, image, 0, parts, 0) &&
           type_dim(image->type, 1) == channels;
}

/* A side of the image is blocks of `block` cells, as many as that axis of the parts says. */
static bool has_blocks(const Value *image, int side, const Value *parts, int axis, int64_t block)
{
    int64_t count = type_dim(parts->type, axis);
    return count > 0 && type_dim(image->type, side) == count * block;
}

/* PyTorch's pixel shuffle and unshuffle, which keep a block's cells last within the channels. */
static bool recognize_pixel_shuffle(Builder *b, Op *op)
{
    Context *context = b->context;
    Op *transpose = sole_producer(op->operands[0], NN_TRANSPOSE);
    Op *split = transpose ? sole_producer(transpose->operands[0], NN_RESHAPE) : NULL;
    Ints permutation = split ? op_ints(transpose, "permutation") : (Ints){0};
    bool spreads = ints_equal(permutation, INTS(0, 1, 4, 2, 5, 3));
    if (!split || (!spreads && !ints_equal(permutation, INTS(0, 1, 3, 5, 2, 4))))
        return false;
    /* [N, C, b, b, H, W], the deep image that it flattens to, and the wide one. */
    Value *parts = spreads ? split->results[0] : transpose->results[0], *x = split->operands[0];
    Value *deep = spreads ? x : op->results[0], *wide = spreads ? op->results[0] : x;
    int64_t channels = type_dim(parts->type, 1), block = type_dim(parts->type, 2);
    if (channels < 1 || block < 2 || type_dim(parts->type, 3) != block ||
        channels * block * block > UINT16_MAX || !has_parts(context, deep, parts, channels * block * block) ||
        !has_parts(context, wide, parts, channels) || !has_blocks(deep, 2, parts, 4, 1) ||
        !has_blocks(wide, 2, parts, 4, block))
        return false;

    Attrs size = ATTRS({"block_size", attr_int(context, block)});
    x = nn_transpose(b, x, INTS(0, 2, 3, 1));
    if (spreads)
        x = nn_op(b, NN_DEPTH_TO_SPACE, VALUES(shuffle(b, x, 3, INTS(channels, block * block), INTS(1, 0))),
                  size);
    else
        x = shuffle(b, nn_op(b, NN_SPACE_TO_DEPTH, VALUES(x), size), 3, INTS(block * block, channels),
                    INTS(1, 0));
    return rewrite_replace(b, op, nn_transpose(b, x, INTS(0, 3, 1, 2)));
}

enum { MAX_GROUP_OPS = 32 };

/* What is computed from an image that was flattened to [batch, groups, the rest], users first. */
typedef struct {
    Op *flatten;
    Op *ops[MAX_GROUP_OPS];
    Value *rebuilt[MAX_GROUP_OPS];
    int count;
} GroupWork;

static int place_in(const GroupWork *work, const Op *op)
{
    int place = 0;
    while (place < work->count && work->ops[place] != op)
        place++;
    return place;
}

/* Elementwise ops, and reductions over all of the rest, do not mind how the rest is shaped. */
static bool collect_group_work(Context *context, GroupWork *work, Value *value)
{
    Op *op = value->producer;
    if (place_in(work, op) < work->count)
        return true;
    if (is_constant(context, value))
        return value_rank(value) == 0 || type_dim(value->type, -1) == 1;
    if (value_rank(value) != 3 || work->count == MAX_GROUP_OPS || !op)
        return false;
    work->ops[work->count++] = op;
    if (nn_is(op, NN_RESHAPE) && !work->flatten) {
        work->flatten = op;
        return true;
    }
    bool reduces = (nn_is(op, NN_REDUCE_MEAN) || nn_is(op, NN_REDUCE_SUM)) && op_bool(op, "keep_dims") &&
                   ints_equal(op_ints(op, "axes"), INTS(2));
    bool fits = reduces || is_elementwise(op);
    for (int i = 0; fits && i < op->operand_count; i++)
        fits = collect_group_work(context, work, op->operands[i]);
    return fits;
}

static Value *rebuild_group_work(Builder *b, GroupWork *work, Value *value, const Shape *sizes)
{
    Shape rest = SCALAR_SHAPE;
    for (int axis = 2; axis < sizes->rank; axis++)
        shape_append(&rest, axis - sizes->rank);
    int place = place_in(work, value->producer);
    if (place == work->count)
        return value_rank(value) ? nn_expand_dims(b, value, (Ints){rest.dims + 1, rest.rank - 1}) : value;
    const Op *op = work->ops[place];
    if (work->rebuilt[place])
        return work->rebuilt[place];
    if (op == work->flatten)
        return work->rebuilt[place] = regroup(b, op->operands[0], sizes);
    Value **operands = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = rebuild_group_work(b, work, op->operands[i], sizes);
    return work->rebuilt[place] = is_elementwise(op)
                                      ? nn_op_like(b, op, (Values){operands, op->operand_count})
                                      : nn_reduce(b, nn_code(op), operands[0], ints_of_shape(&rest), true);
}

/* Group normalisation flattens each group's channels with the spatial axes. Kept apart, they can be permuted.
 */
static bool unflatten_groups(Builder *b, Op *op)
{
    Context *context = b->context;
    GroupWork work = {0};
    if (value_rank(op->results[0]) != 4 || !collect_group_work(context, &work, op->operands[0]) ||
        !work.flatten || work.count < 2)
        return false;
    Value *image = work.flatten->operands[0], *flat = work.flatten->results[0];
    int64_t channels = type_dim(image->type, 1), groups = type_dim(flat->type, 1);
    if (!same_sizes(context, image, op->results[0]) || !same_size(context, image, 0, flat, 0) ||
        !same_sizes(context, flat, op->operands[0]) || groups < 1 || channels < 1 || channels % groups)
        return false;
    for (int i = 0; i < work.count; i++)
        FOR_EACH_USE(use, work.ops[i]->results[0])
            if (use->user != op && place_in(&work, use->user) == work.count)
                return rewrite_decline("part of the work is used elsewhere");
    const int64_t *dims = image->type->shape.dims;
    Value *result = rebuild_group_work(b, &work, op->operands[0],
                                       &SHAPE(dims[0], groups, channels / groups, dims[2], dims[3]));
    return rewrite_replace(b, op, nn_binary(b, NN_RESHAPE, result, op->operands[1]));
}

static const Pattern patterns[] = {
    {"shuffle-to-gather", ROOT(NN_RESHAPE), shuffle_to_gather},
    {"pixel-shuffle", ROOT(NN_RESHAPE), recognize_pixel_shuffle},
    {"unflatten-groups", ROOT(NN_RESHAPE), unflatten_groups},
};

const Patterns reshape_patterns = PATTERNS(patterns);
