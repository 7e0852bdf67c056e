/* The fused float ops that onnxruntime's optimiser leaves in a model, taken apart again. */
#include "compiler/onnx/to_nn/node.h"

static Value *plus_optional(Builder *b, Value *x, Value *term)
{
    return term ? nn_add(b, x, term) : x;
}

Value *onnx_bias_gelu(Builder *b, const Node *node)
{
    return nn_op(b, NN_GELU, VALUES(plus_optional(b, node->inputs[0], node->inputs[1])),
                 ATTRS({"approximate", attr_bool(b->context, node->variant == GELU_TANH)}));
}

Value *onnx_quick_gelu(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    return nn_mul(b, x, nn_unary(b, NN_SIGMOID, nn_mul_number(b, x, node_float(node, "alpha", 1.702))));
}

/* The inputs are x, the skip, the scale, an offset unless it is the RMS form, and a bias. */
Value *onnx_skip_layer_normalization(Builder *b, const Node *node)
{
    bool centres = node->variant == NORMALIZE_LAYER;
    Value *sum = plus_optional(b, nn_add(b, node->inputs[0], node->inputs[1]), node->inputs[centres ? 4 : 3]);
    node->results[3] = sum;
    Value *y = nn_mul(b, onnx_standardise(b, sum, INTS(-1), node_float(node, "epsilon", 1e-12), centres),
                      node->inputs[2]);
    return plus_optional(b, y, centres ? node->inputs[3] : NULL);
}

Value *onnx_embed_layer_normalization(Builder *b, const Node *node)
{
    enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, SCALE, OFFSET, MASK, POSITION_IDS };
    Value *const *inputs = node->inputs;
    if (!inputs[WORDS] || !inputs[POSITIONS] || !inputs[SCALE] || !inputs[SEGMENT_IDS] != !inputs[SEGMENTS])
        return node_refuse(node, "it lacks an embedding, its ids or the scale");
    if (!node_needs_rank(node, IDS, "ids", 2, 2))
        return NULL;
    Value *positions = inputs[POSITION_IDS] ? inputs[POSITION_IDS] : nn_count_up(b, inputs[IDS], 1);
    Value *sum = nn_gather(b, inputs[WORDS], inputs[IDS], 0);
    sum = nn_add(b, sum, nn_gather(b, inputs[POSITIONS], positions, 0));
    if (inputs[SEGMENTS])
        sum = nn_add(b, sum, nn_gather(b, inputs[SEGMENTS], inputs[SEGMENT_IDS], 0));
    if (inputs[MASK]) {
        Value *is_token = nn_cast(b, nn_binary_number(b, NN_EQUAL, inputs[MASK], 1), ELEMENT_I32);
        node->results[1] = nn_reduce(b, NN_REDUCE_SUM, is_token, INTS(1), false);
    } else {
        node->results[1] = nn_fill(b, ELEMENT_I32, nn_size(b, inputs[IDS], 0), 0);
    }
    node->results[2] = sum;
    Value *y = onnx_standardise(b, sum, INTS(-1), node_float(node, "epsilon", 1e-12), true);
    return plus_optional(b, nn_mul(b, y, inputs[SCALE]), inputs[OFFSET]);
}

static Value *activate(Builder *b, const Node *node, Value *x, double alpha, double beta)
{
    enum { NONE, RELU, TANH, SIGMOID, LEAKY_RELU, CLIP, HARD_SIGMOID };
    switch (onnx_choice(node, "activation", "Identity|Relu|Tanh|Sigmoid|LeakyRelu|Clip|HardSigmoid")) {
    case NONE:
        return x;
    case RELU:
        return nn_unary(b, NN_RELU, x);
    case TANH:
        return nn_unary(b, NN_TANH, x);
    case SIGMOID:
        return nn_unary(b, NN_SIGMOID, x);
    case LEAKY_RELU:
        return nn_op(b, NN_LEAKY_RELU, VALUES(x), ATTRS({"alpha", attr_float(b->context, alpha)}));
    case CLIP:
        return nn_clamp(b, x, alpha, beta);
    case HARD_SIGMOID:
        return nn_clamp(b, nn_add_number(b, nn_mul_number(b, x, alpha), beta), 0, 1);
    default:
        return NULL;
    }
}

Value *onnx_fused_conv(Builder *b, const Node *node)
{
    Value *y = onnx_conv(b, node);
    return y ? activate(b, node, plus_optional(b, y, node->inputs[3]),
                        onnx_float_at(node, "activation_params", 0, 0),
                        onnx_float_at(node, "activation_params", 1, 0))
             : NULL;
}

Value *onnx_fused_gemm(Builder *b, const Node *node)
{
    Value *y = onnx_gemm(b, node);
    return y ? activate(b, node, y, node_float(node, "activation_alpha", 0),
                        node_float(node, "activation_beta", 0))
             : NULL;
}

static Value *turned(Builder *b, const Node *node, Value *x, const char *turns_batch, const char *turns)
{
    x = op_int(node->op, turns_batch) ? nn_move_axis(b, x, 0, -2) : x;
    return op_int(node->op, turns) && value_rank(x) > 1 ? nn_move_axis(b, x, -1, -2) : x;
}

Value *onnx_fused_matmul(Builder *b, const Node *node)
{
    Value *left = turned(b, node, node->inputs[0], "transBatchA", "transA");
    Value *product =
        onnx_multiply_matrices(b, left, turned(b, node, node->inputs[1], "transBatchB", "transB"));
    return nn_mul_number(b, product, node_float(node, "alpha", 1));
}
