/* Gathers, and the ops that write at computed places. TOSA's scatter forbids repeated indices, so those are
 * gathers and reductions too. */
#include "compiler/nn/idioms.h"
#include "compiler/tosa/from_nn/emit.h"

enum { UPDATE_INPUT, UPDATE_PART, UPDATE_STARTS };

/* Every update is compared with every row. */
#define MAX_SCATTER_CELLS 0x1p28

/* TOSA gathers the rows of [batch, rows, width], so the axes before the gathered one join the width. */
static bool lower_gather(Builder *b, Op *op, Value **results)
{
    const Type *type = op->operands[INDEXED]->type;
    int axis = (int)op_int(op, "axis"), batch_dims = (int)op_int(op, "batch_dims");
    int64_t batch = shape_product(&type->shape, 0, batch_dims),
            outer = shape_product(&type->shape, batch_dims, axis), rows = type->shape.dims[axis],
            inner = shape_product(&type->shape, axis + 1, type->shape.rank),
            count = type_count(op->operands[INDICES]->type) / batch;
    Value *x = nn_reshape(b, op->operands[INDEXED], INTS(batch, outer, rows, inner));
    x = nn_reshape(b, nn_transpose(b, x, INTS(0, 2, 1, 3)), INTS(batch, rows, outer * inner));
    Value *indices = nn_reshape(b, op->operands[INDICES], INTS(batch, count));
    x = tosa_emit(b, TOSA_GATHER, VALUES(x, indices), NO_ATTRS, type->element,
                  SHAPE(batch, count, outer * inner));
    x = nn_transpose(b, nn_reshape(b, x, INTS(batch, count, outer, inner)), INTS(0, 2, 1, 3));
    results[0] = nn_reshape(b, x, ints_of_shape(&op->results[0]->type->shape));
    return true;
}

static Value *gather_int32(Builder *b, const Op *op, Value *x)
{
    return nn_cast(b, nn_op_like(b, op, VALUES(nn_cast(b, x, ELEMENT_I32), op->operands[INDICES])),
                   ELEMENT_I64);
}

static Value *gather_halves(Builder *b, Op *op)
{
    Value *x = op->operands[INDEXED];
    Value *low = nn_binary_number(b, NN_AND, gather_int32(b, op, x), UINT32_MAX);
    Value *high = gather_int32(b, op, nn_binary_number(b, NN_SHIFT_RIGHT, x, 32));
    return nn_binary(b, NN_OR, low, nn_binary_number(b, NN_SHIFT_LEFT, high, 32));
}

static Value *within(Builder *b, Value *x, int64_t highest)
{
    return nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, x, 0), (double)highest);
}

/* The update is stretched to x's sizes, and picked where it really lies. */
static Value *update_by_select(Builder *b, Op *op)
{
    Value *x = op->operands[UPDATE_INPUT], *update = op->operands[UPDATE_PART], *is_inside = NULL;
    for (int axis = 0, rank = value_rank(x); axis < rank; axis++) {
        int64_t size = type_dim(op->operands[UPDATE_PART]->type, axis), room = type_dim(x->type, axis) - size;
        if (room == 0)
            continue;
        Value *start = within(b, nn_slice(b, op->operands[UPDATE_STARTS], 0, axis, axis + 1, 1), room);
        start = nn_cast(b, start, ELEMENT_I32);
        Value *cells = nn_sub(b, nn_count_up(b, x, axis), start);
        Value *sources = size == 1 ? nn_scalar_like(b, cells, 0) : within(b, cells, size - 1);
        update = size == 1 ? update : nn_gather(b, update, sources, axis);
        Value *along = nn_along_axis(b, nn_binary(b, NN_EQUAL, cells, sources), rank, axis);
        is_inside = is_inside ? nn_binary(b, NN_AND, is_inside, along) : along;
    }
    return is_inside ? nn_select(b, is_inside, update, x) : update;
}

static Value *combine_rows(Builder *b, Op *op)
{
    static const struct {
        NnOp reduce, combine;
    } ops[] = {
        [SCATTER_ADD] = {NN_REDUCE_SUM, NN_ADD},
        [SCATTER_MUL] = {NN_REDUCE_PROD, NN_MUL},
        [SCATTER_MAX] = {NN_REDUCE_MAX, NN_MAX},
        [SCATTER_MIN] = {NN_REDUCE_MIN, NN_MIN},
    };
    Value *x = op->operands[INDEXED], *indices = op->operands[INDICES];
    int reduction = op_choice(op, "reduction"), rank = value_rank(x);
    if ((double)type_count(x->type) * (double)type_count(indices->type) > MAX_SCATTER_CELLS)
        return NULL;
    Value *is_sent = nn_binary(b, NN_EQUAL, indices, nn_count_up(b, x, 0)); /* [updates, rows] */
    is_sent = nn_expand_dims(b, is_sent, rank == 2 ? INTS(2) : (Ints){0});
    bool is_extreme = reduction == SCATTER_MAX || reduction == SCATTER_MIN;
    Value *neutral = is_extreme ? x : nn_scalar_like(b, x, reduction == SCATTER_MUL);
    Value *sent = nn_select(b, is_sent, nn_expand_dims(b, op->operands[UPDATES], INTS(1)), neutral);
    return nn_binary(b, ops[reduction].combine, x, nn_reduce(b, ops[reduction].reduce, sent, INTS(0), false));
}

static Value *scatter_by_comparing(Builder *b, Op *op)
{
    if (value_rank(op->operands[INDICES]) != 2 || coordinate_count(op) != 1 ||
        value_rank(op->operands[INDEXED]) > 2)
        return scatter_rows(b, op);
    return scatter_replace.is_exceeded(b->context, op) ? scatter_replace.avoid(b, op) : combine_rows(b, op);
}

/* clang-format off */
const Kernel tosa_indexing_kernels[NN_OP_COUNT] = {
    [NN_GATHER]       = {lower_gather, .elements = F32 | F16 | I8 | I16 | I32, .emulated = I64, .emulate = gather_halves,
                         .usage = USES_BITS, .sizes = OPERAND(INDICES)},
    [NN_GATHER_ND]    = {.emulated = STORED, .emulate = gather_nd_by_gather, .usage = USES_BITS, .sizes = OPERAND(INDICES)},
    [NN_UPDATE_SLICE] = {.emulated = STORED, .emulate = update_by_select, .usage = USES_BITS, .indices = OPERAND(UPDATE_STARTS)},
    [NN_SCATTER_ND]   = {.emulated = COMPUTED, .emulate = scatter_by_comparing, .sizes = OPERAND(INDICES)},
};
/* clang-format on */
