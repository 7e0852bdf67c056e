#include "compiler/nn/decompose/sizes.h"
#include "compiler/nn/known.h"

bool decompose_stack(Builder *b, Op *op, Value **results)
{
    int axis = (int)op_int(op, "axis"), rank = value_rank(op->operands[0]);
    if (axis < rank && op->operand_count > 1) {
        Sizes sizes = {0};
        sizes_add_axes(&sizes, op->operands[0], 0, axis);
        sizes_add(&sizes, size_fixed(op->operand_count));
        sizes_add_axes(&sizes, op->operands[0], axis, rank);
        results[0] = reshape_to_sizes(b, nn_concat(b, op_operands(op), axis), &sizes);
        return true;
    }
    Value **parts = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        parts[i] = nn_expand_dims(b, op->operands[i], INTS(axis));
    results[0] = nn_concat(b, (Values){parts, op->operand_count}, axis);
    return true;
}

static void split_evenly(Builder *b, Value *x, int axis, int count, Value **results)
{
    int64_t whole = type_dim(x->type, axis);
    if (whole != DYNAMIC) {
        for (int i = 0; i < count; i++)
            results[i] = nn_slice(b, x, axis, whole / count * i, whole / count * (i + 1), 1);
        return;
    }
    Value *part = size_build(b, size_scaled(size_of_axis(x, axis), 1, count));
    Value *start = size_build(b, size_fixed(0));
    for (int i = 0; i < count; i++) {
        Value *end = i == 0 ? part : nn_add(b, start, part);
        results[i] = slice_between(b, x, INTS(axis), start, end);
        start = end;
    }
}

/* From the open part on, bounds count from the end, so the whole size is not needed. */
static void split_by_sizes(Builder *b, Value *x, int axis, Ints sizes, Value **results)
{
    int64_t start = 0, left = 0;
    for (int i = 0; i < sizes.count; i++)
        left += sizes.items[i] < 0 ? 0 : sizes.items[i];
    bool from_end = false;
    for (int i = 0; i < sizes.count; i++) {
        from_end |= sizes.items[i] < 0;
        left -= sizes.items[i] < 0 ? 0 : sizes.items[i];
        int64_t end = !from_end ? start + sizes.items[i] : left > 0 ? -left : INT64_MAX;
        results[i] = nn_slice(b, x, axis, start, end, 1);
        start = end;
    }
}

bool decompose_split(Builder *b, Op *op, Value **results)
{
    Ints sizes = op_ints(op, "sizes");
    if (sizes.count > 0)
        split_by_sizes(b, op->operands[0], (int)op_int(op, "axis"), sizes, results);
    else
        split_evenly(b, op->operands[0], (int)op_int(op, "axis"), op->result_count, results);
    return true;
}

static Value *rearrange(Builder *b, Value *x, const Sizes *parted, Ints permutation, const Sizes *joined)
{
    return reshape_to_sizes(b, nn_transpose(b, reshape_to_sizes(b, x, parted), permutation), joined);
}

/* A row of a block lies contiguous both in depth and in space, so five axes are enough. */
bool decompose_depth_to_space(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    int64_t block = op_int(op, "block_size");
    Size batch = size_of_axis(x, 0), height = size_of_axis(x, 1), width = size_of_axis(x, 2),
         depth = size_of_axis(x, 3);
    Sizes parted = {{batch, height, width, size_fixed(block), size_scaled(depth, 1, block)}, 5};
    Sizes joined = {{batch, size_scaled(height, block, 1), size_scaled(width, block, 1),
                     size_scaled(depth, 1, block * block)},
                    4};
    results[0] = rearrange(b, x, &parted, INTS(0, 1, 3, 2, 4), &joined);
    return true;
}

bool decompose_space_to_depth(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    int64_t block = op_int(op, "block_size");
    Size batch = size_of_axis(x, 0), depth = size_of_axis(x, 3);
    Size height = size_scaled(size_of_axis(x, 1), 1, block),
         width = size_scaled(size_of_axis(x, 2), 1, block);
    Sizes parted = {{batch, height, size_fixed(block), width, size_scaled(depth, block, 1)}, 5};
    Sizes joined = {{batch, height, width, size_scaled(depth, block * block, 1)}, 4};
    results[0] = rearrange(b, x, &parted, INTS(0, 1, 3, 2, 4), &joined);
    return true;
}

static Value *pad_block_axes(Builder *b, Value *x, Value *pads, int block_count)
{
    int rank = value_rank(x);
    Ints known;
    if (nn_known_ints(b->context, pads, &known)) {
        int64_t all[2 * MAX_RANK] = {0};
        for (int i = 0; i < known.count; i++)
            all[2 + i] = known.items[i];
        return nn_pad(b, x, (Ints){all, 2 * rank}, 0);
    }
    pads = nn_pad(b, pads, INTS(1, rank - 1 - block_count, 0, 0), 0);
    return nn_op(b, NN_PAD, VALUES(x, pads, nn_scalar_like(b, x, 0)), NO_ATTRS);
}

static Value *crop_block_axes(Builder *b, Value *x, Value *crops, int block_count)
{
    Ints known;
    if (nn_known_ints(b->context, crops, &known)) {
        for (int i = 0; i < block_count; i++) {
            int64_t before = known.items[2 * i], after = known.items[2 * i + 1];
            if (before > 0 || after > 0)
                x = nn_slice(b, x, i + 1, before, after > 0 ? -after : INT64_MAX, 1);
        }
        return x;
    }
    Shape axes = {0};
    for (int i = 0; i < block_count; i++)
        shape_append(&axes, i + 1);
    crops = nn_reshape(b, nn_cast(b, crops, ELEMENT_I32), INTS(2 * block_count));
    Value *starts = nn_slice(b, crops, 0, 0, INT64_MAX, 2), *after = nn_slice(b, crops, 0, 1, INT64_MAX, 2);
    return slice_between(b, x, ints_of_shape(&axes), starts,
                         nn_sub(b, nn_sizes(b, x, 1, block_count + 1), after));
}

/* In space the axes are [batch, cell 0, offset 0, cell 1, offset 1, ..., rest], and as batches they are
 * [offsets..., batch, cells..., rest]. This is the place in the second of an axis of the first. */
static int64_t place_in_batches(int axis, int block_count)
{
    if (axis > 2 * block_count)
        return axis;
    return axis > 0 && axis % 2 == 0 ? axis / 2 - 1 : block_count + (axis + 1) / 2;
}

static int64_t block_cells(Ints block)
{
    Shape shape = shape_of_ints(block);
    return shape_product(&shape, 0, shape.rank);
}

bool decompose_space_to_batch(Builder *b, Op *op, Value **results)
{
    Ints block = op_ints(op, "block");
    int rank = value_rank(op->operands[0]);
    if (rank + block.count > MAX_RANK)
        return false;
    Value *x = pad_block_axes(b, op->operands[0], op->operands[1], block.count);
    Sizes parted = {{size_of_axis(x, 0)}, 1},
          joined = {{size_scaled(size_of_axis(x, 0), block_cells(block), 1)}, 1};
    for (int i = 0; i < block.count; i++) {
        Size cells = size_scaled(size_of_axis(x, i + 1), 1, block.items[i]);
        sizes_add(&parted, cells);
        sizes_add(&parted, size_fixed(block.items[i]));
        sizes_add(&joined, cells);
    }
    sizes_add_axes(&parted, x, block.count + 1, rank);
    sizes_add_axes(&joined, x, block.count + 1, rank);
    Shape permutation = {.rank = parted.count};
    for (int axis = 0; axis < parted.count; axis++)
        permutation.dims[place_in_batches(axis, block.count)] = axis;
    results[0] = rearrange(b, x, &parted, ints_of_shape(&permutation), &joined);
    return true;
}

bool decompose_batch_to_space(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    Ints block = op_ints(op, "block");
    int rank = value_rank(x);
    if (rank + block.count > MAX_RANK)
        return false;
    Size batch = size_scaled(size_of_axis(x, 0), 1, block_cells(block));
    Sizes parted = {0}, joined = {{batch}, 1};
    for (int i = 0; i < block.count; i++) {
        sizes_add(&parted, size_fixed(block.items[i]));
        sizes_add(&joined, size_scaled(size_of_axis(x, i + 1), block.items[i], 1));
    }
    sizes_add(&parted, batch);
    sizes_add_axes(&parted, x, 1, rank);
    sizes_add_axes(&joined, x, block.count + 1, rank);
    Shape permutation = {0};
    for (int axis = 0; axis < parted.count; axis++)
        shape_append(&permutation, place_in_batches(axis, block.count));
    x = rearrange(b, x, &parted, ints_of_shape(&permutation), &joined);
    results[0] = crop_block_axes(b, x, op->operands[1], block.count);
    return true;
}

bool decompose_one_hot(Builder *b, Op *op, Value **results)
{
    Value *indices = op->operands[0];
    int64_t axis = op_int(op, "axis");
    int rank = value_rank(indices) + 1;
    Element element = element_info[indices->type->element].highest > INT32_MAX ? ELEMENT_I64 : ELEMENT_I32;
    Value *places = nn_along_axis(b, nn_iota(b, op->operands[1], element), rank, axis);
    Value *is_hot =
        nn_binary(b, NN_EQUAL, nn_expand_dims(b, nn_cast(b, indices, element), INTS(axis)), places);
    results[0] = nn_select(b, is_hot, op->operands[2], op->operands[3]);
    return true;
}
