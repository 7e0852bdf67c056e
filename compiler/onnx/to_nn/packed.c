/* MatMulNBits and GatherBlockQuantized, whose weights are packed into bytes and scaled block by block. */
#include "compiler/onnx/to_nn/node.h"

/* The fields of the bytes along the last axis, the lowest first. */
static Value *unpack(Builder *b, Value *bytes, int64_t bits)
{
    Value *fields[4];
    int count = (int)(8 / bits);
    if (count == 1)
        return bytes;
    for (int i = 0; i < count; i++) {
        Value *shifted = nn_binary_number(b, NN_SHIFT_RIGHT, bytes, (double)(i * bits));
        fields[i] = nn_binary_number(b, NN_AND, shifted, (1 << bits) - 1);
    }
    Value *stacked = nn_stack(b, (Values){fields, count}, -1),
          *leading = nn_sizes(b, bytes, 0, value_rank(bytes) - 1);
    return nn_reshape_to(b, stacked, VALUES(leading, nn_mul_number(b, nn_size(b, bytes, -1), count)));
}

Value *onnx_matmul_n_bits(Builder *b, const Node *node)
{
    enum { INPUT, WEIGHTS, SCALES, ZERO_POINTS, GROUPS, BIAS };
    Value *const *inputs = node->inputs;
    int64_t depth = op_int(node->op, "K"), rows = op_int(node->op, "N"), bits = node_int(node, "bits", 4);
    int64_t block_size = op_int(node->op, "block_size");
    if (bits != 2 && bits != 4 && bits != 8)
        return node_refuse(node, "its bits are not 2, 4 or 8");
    if (depth < 1 || rows < 1 || block_size < 1 || inputs[WEIGHTS]->type->element != ELEMENT_U8)
        return node_refuse(node, "it needs weights of uint8, and a positive K, N and block_size");
    if (inputs[GROUPS] || op_int(node->op, "weight_prepacked"))
        return node_refuse(node, "g_idx and weight_prepacked are not supported");

    Element real = inputs[INPUT]->type->element;
    int64_t blocks = (depth - 1) / block_size + 1;
    Value *zero = inputs[ZERO_POINTS];
    if (zero && !type_is_float(zero->type))
        zero = nn_slice(b, unpack(b, nn_reshape(b, zero, INTS(rows, -1)), bits), 1, 0, blocks, 1);
    zero = zero ? nn_reshape(b, nn_cast(b, zero, real), INTS(rows, blocks, 1))
                : nn_scalar(b, real, 1 << (bits - 1));
    Value *steps = nn_reshape(b, unpack(b, nn_reshape(b, inputs[WEIGHTS], INTS(rows, -1)), bits),
                              INTS(rows, blocks, block_size));
    steps = nn_sub(b, nn_cast(b, steps, real), zero);
    Value *weights = nn_mul(b, steps, nn_reshape(b, inputs[SCALES], INTS(rows, blocks, 1)));
    weights = nn_slice(b, nn_reshape(b, weights, INTS(rows, -1)), 1, 0, depth, 1);
    Value *y = onnx_multiply_matrices(b, inputs[INPUT], nn_move_axis(b, weights, 0, 1));
    return inputs[BIAS] ? nn_add(b, y, inputs[BIAS]) : y;
}

/* The table is dequantized after the lookup, so it stays small. An index that is out of range gives zeros. */
Value *onnx_gather_block_quantized(Builder *b, const Node *node)
{
    enum { TABLE, INDICES, SCALES, ZERO_POINTS };
    int width = 0;
    Value *table = onnx_widen(node->inputs[TABLE], &width);
    Value *zero = node->inputs[ZERO_POINTS] ? onnx_widen(node->inputs[ZERO_POINTS], NULL) : NULL;
    Value *indices = node->inputs[INDICES], *scales = node->inputs[SCALES];
    if (!onnx_needs_tensor(node, table) || !onnx_needs_tensor(node, indices) ||
        !onnx_needs_tensor(node, scales) || (zero && !onnx_needs_tensor(node, zero)))
        return NULL;
    int rank = value_rank(table), axis = nn_axis(b, op_int(node->op, "gather_axis"), rank);
    int blocked = nn_axis(b, node_int(node, "quantize_axis", 1), rank);
    int64_t bits = node_int(node, "bits", 4), block_size = node_int(node, "block_size", 128);
    bool is_packed = !width;
    if (block_size < 1 || block_size > INT32_MAX || (bits != 2 && bits != 4 && bits != 8))
        return node_refuse(node, "it needs a positive block_size, and bits of 2, 4 or 8");
    if (is_packed && (table->type->element != ELEMENT_U8 || blocked != rank - 1 || axis == blocked))
        return node_refuse(
            node,
            "packed data must be uint8, with its blocks along the last axis and its lookup along another");

    Value *size = nn_to_scalar(b, nn_size(b, table, axis));
    indices = nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, indices, -INT32_MAX), INT32_MAX);
    indices = onnx_wrap_indices(b, nn_cast(b, indices, ELEMENT_I32), size);
    Value *is_within = onnx_is_within(b, indices, size);
    indices = nn_zero_unless(b, is_within, indices);
    Value *steps = nn_gather(b, table, indices, axis), *picks = indices;
    if (axis == blocked)
        picks = nn_binary_number(b, NN_DIV, indices, (double)block_size);
    scales = nn_gather(b, scales, picks, axis);
    zero = zero ? nn_gather(b, zero, picks, axis) : NULL;
    if (is_packed) {
        steps = unpack(b, steps, bits);
        zero = zero ? unpack(b, zero, bits) : NULL;
    }
    Element real = scales->type->element;
    zero = zero ? nn_cast(b, zero, real) : NULL;
    if (axis != blocked) {
        blocked += blocked > axis ? value_rank(indices) - 1 : 0;
        Value *blocks = nn_binary_number(b, NN_DIV, nn_count_up(b, steps, blocked), (double)block_size);
        scales = nn_gather(b, scales, blocks, blocked);
        zero = zero ? nn_gather(b, zero, blocks, blocked) : NULL;
    }
    zero = zero ? zero : nn_scalar(b, real, is_packed ? 1 << (bits - 1) : 0);
    Value *y = nn_mul(b, nn_sub(b, nn_cast(b, steps, real), zero), scales);
    for (int i = axis + 1; i < rank; i++)
        is_within = nn_expand_dims(b, is_within, INTS(-1));
    return nn_zero_unless(b, is_within, y);
}
