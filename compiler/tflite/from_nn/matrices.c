/* Matrix products. */
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/ranks.h"

enum { MAX_MATMUL_RANK = 5 };

static bool lower_dense(Builder *b, Op *op, Value **results)
{
    bool is_hybrid = op->operands[CONV_FILTER]->type->quantization;
    Attrs options = ATTRS({ACTIVATION_ATTR, string_option(b, "NONE")},
                          {"keep_num_dims", bool_option(b, value_rank(op->operands[CONV_INPUT]) != 2)},
                          {"asymmetric_quantize_inputs", is_hybrid ? bool_option(b, true) : NULL});
    return emit_as(b, op, TFL_FULLY_CONNECTED, op_operands(op), options, results);
}

static bool lower_matmul(Builder *b, Op *op, Value **results)
{
    Attrs options = ATTRS({"adj_x", bool_option(b, op_bool(op, "transpose_a"))},
                          {"adj_y", bool_option(b, op_bool(op, "transpose_b"))});
    return emit_as(b, op, TFL_BATCH_MATMUL, op_operands(op), options, results);
}

static bool multiplies_above_rank_5(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->results[0]) > MAX_MATMUL_RANK;
}

/* x as a list of matrices, one for each place in the batch. */
static Value *flatten_batch(Builder *b, Value *x, Value *batch)
{
    int rank = value_rank(x);
    if (rank == 2)
        return x;
    Value *matrix = nn_sizes(b, x, rank - 2, rank);
    Value *full = nn_broadcast(b, x, nn_concat(b, VALUES(batch, matrix), 0));
    return nn_reshape_to(b, full, VALUES(nn_size_product(b, full, 0, value_rank(full) - 2), matrix));
}

static Value *matmul_at_rank_3(Builder *b, Op *op)
{
    int rank = value_rank(op->results[0]);
    Value *sizes[MAX_RANK];
    for (int axis = 0; axis < rank - 2; axis++)
        sizes[axis] = broadcast_size(b, op_operands(op), axis - rank);
    Value *batch = nn_concat(b, (Values){sizes, rank - 2}, 0);
    Value *left = flatten_batch(b, op->operands[0], batch);
    Value *product = nn_op_like(b, op, VALUES(left, flatten_batch(b, op->operands[1], batch)));
    return nn_reshape_to(b, product, VALUES(batch, nn_sizes(b, product, 1, 3)));
}

static const Limit matmul_rank = {"its rank is above 5", multiplies_above_rank_5, matmul_at_rank_3};

const Kernel matrix_kernels[NN_OP_COUNT] = {
    [NN_DENSE] = {lower_dense, .elements = F32, .limits = {&rows_rank_6}},
    [NN_MATMUL] = {lower_matmul, .elements = F32, .emulated = I32 | I64, .emulate = emulate_matmul,
                   .usage = USES_INTEGER_BITS, .limits = {&matmul_rank}},
};
