/* How each operator becomes nn, and the short lowerings that TensorFlow's ops do not share. */
#include "compiler/tflite/to_nn/lowerings.h"

Value *tfl_input(const Node *node, int index)
{
    return index < node->input_count ? node->inputs[index] : NULL;
}

static Value *bound(Builder *b, Value *x, double lowest, double highest)
{
    return type_is_float(x->type)
               ? nn_clamp(b, x, lowest, highest)
               : nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, x, lowest), highest);
}

Value *tfl_activate(Builder *b, int activation, Value *x)
{
    switch (activation) {
    case ACTIVATION_RELU:
        return nn_unary(b, NN_RELU, x);
    case ACTIVATION_RELU_N1_TO_1:
        return bound(b, x, -1, 1);
    case ACTIVATION_RELU6:
        return bound(b, x, 0, 6);
    case RELU_0_TO_1:
        return bound(b, x, 0, 1);
    case ACTIVATION_TANH:
        return nn_unary(b, NN_TANH, x);
    default:
        return x;
    }
}

static Value *activation(Builder *b, const Node *node)
{
    return tfl_activate(b, node->variant, node->inputs[0]);
}

/* For the ops whose attributes have the names of the options. */
static Value *with_options(Builder *b, const Node *node)
{
    return nn_op(b, node->variant, node_inputs(node, 0, node->input_count), node->op->attributes);
}

static Value *to_result_type(Builder *b, const Node *node)
{
    const Type *type = node->op->results[0]->type;
    if (type->element == ELEMENT_OPAQUE)
        return node_refuse(node, "it gives %s", type->text);
    if (node->variant == NN_CAST)
        return nn_cast(b, node->inputs[0], type->element);
    return nn_op(b, node->variant, VALUES(node->inputs[0]),
                 ATTRS({"type", attr_element(b->context, type->element)}));
}

/* Of QUANTIZE and DEQUANTIZE, whose work is done around every operator. */
static Value *real_numbers(Builder *b, const Node *node)
{
    if (!type_is_float(node->inputs[0]->type))
        return node_refuse(node, "its integers have no scale");
    return nn_cast(b, node->inputs[0], ELEMENT_F32);
}

static const Attr *axis_attr(Builder *b, int64_t axis, const Value *x)
{
    return attr_int(b->context, nn_axis(b, axis, value_rank(x)));
}

static Value *softmax(Builder *b, const Node *node)
{
    double beta = node_float(node, "beta", 1);
    Value *x = beta == 1 ? node->inputs[0] : nn_mul_number(b, node->inputs[0], beta);
    return nn_op(b, node->variant, VALUES(x), ATTRS({"axis", axis_attr(b, -1, x)}));
}

static Value *l2_normalization(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    return nn_op(b, NN_L2_NORMALIZE, VALUES(x),
                 ATTRS({"axis", axis_attr(b, -1, x)}, {"epsilon", attr_float(b->context, 1e-12)}));
}

static Value *lrn(Builder *b, const Node *node)
{
    const Op *op = node->op;
    const Attr *radius = attr_int(b->context, op_int(op, "radius"));
    return nn_op(b, NN_LRN, VALUES(node->inputs[0]),
                 ATTRS({"before", radius}, {"after", radius}, {"bias", op_attr(op, "bias")},
                       {"alpha", op_attr(op, "alpha")}, {"beta", op_attr(op, "beta")}));
}

static Value *concatenation(Builder *b, const Node *node)
{
    return nn_concat(b, node_inputs(node, 0, node->input_count), op_int(node->op, "axis"));
}

static Value *depth_blocks(Builder *b, const Node *node)
{
    return nn_op(b, node->variant, VALUES(node->inputs[0]),
                 ATTRS({"block_size", attr_int(b->context, op_int(node->op, "block_size"))}));
}

/* With `offset`, the ends count from the starts. */
static Value *strided_slice(Builder *b, const Node *node)
{
    Value *const *in = node->inputs;
    Node plain = *node;
    plain.inputs =
        (Value *[]){in[0], in[1], op_bool(node->op, "offset") ? nn_add(b, in[1], in[2]) : in[2], in[3]};
    return failed(b->context) ? NULL : lower_strided_slice(b, &plain);
}

static Value *gather(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *indices = nn_to_index(b, node->inputs[1]);
    int64_t batch_dims = op_int(node->op, "batch_dims");
    return nn_op(b, NN_GATHER, VALUES(x, indices),
                 ATTRS({"axis", axis_attr(b, op_int(node->op, "axis"), x)},
                       {"batch_dims", attr_int(b->context, batch_dims < 0 ? batch_dims + value_rank(indices)
                                                                          : batch_dims)}));
}

static Value *embedding_lookup(Builder *b, const Node *node)
{
    return nn_gather(b, node->inputs[1], node->inputs[0], 0);
}

static Value *arg(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    int axis;
    if (!node_known_axis(b, node, 1, value_rank(x), &axis))
        return NULL;
    if (x->type->element == ELEMENT_BOOL)
        x = nn_cast(b, x, ELEMENT_I32);
    return nn_op(b, node->variant, VALUES(x),
                 ATTRS({"axis", attr_int(b->context, axis)},
                       {"type", attr_element(b->context, node->op->results[0]->type->element)}));
}

/* The variant tells whether it takes the nearest cell. */
static Value *resize(Builder *b, const Node *node)
{
    Context *context = b->context;
    bool corners = op_bool(node->op, "align_corners"), centres = op_bool(node->op, "half_pixel_centers");
    if (!node_needs_rank(node, 0, "image", 4, 4) || !node_needs_list(node, 1, "size", 2))
        return NULL;
    if (corners && centres)
        return node_refuse(node, "it has both 'align_corners' and 'half_pixel_centers'");
    return nn_op(
        b, NN_RESIZE, node_inputs(node, 0, 2),
        ATTRS({"axes", attr_ints(context, INTS(1, 2))},
              {"mode", attr_string(context, node->variant ? "nearest" : "linear")},
              {"coordinates", attr_string(context, corners   ? "align_corners"
                                                   : centres ? "half_pixel"
                                                             : "asymmetric")},
              {"rounding", node->variant && (corners || centres) ? attr_string(context, "half_up") : NULL}));
}

#define OPERAND(index) (1U << (index))
/* The input gate, peepholes, the projection and the scales of layer normalisation. */
#define LSTM_OPTIONAL (OPERAND(1) | OPERAND(5) | 0xFU << 9 | 0x3U << 16 | 0xFU << 20)
#define DIRECT(id, code) [TFL_##id] = {lower_direct, NN_##code}

/* clang-format off */
const TflLowering tfl_lowerings[TFL_OP_COUNT + 1] = {
    DIRECT(ABS, ABS), DIRECT(CEIL, CEIL), DIRECT(COS, COS), DIRECT(ELU, ELU), DIRECT(EXP, EXP),
    DIRECT(FLOOR, FLOOR), DIRECT(HARD_SWISH, HARD_SWISH), DIRECT(LOG, LOG), DIRECT(LOGICAL_NOT, NOT),
    DIRECT(LOGISTIC, SIGMOID), DIRECT(NEG, NEG), DIRECT(RELU, RELU), DIRECT(ROUND, ROUND), DIRECT(RSQRT, RSQRT),
    DIRECT(SIGN, SIGN), DIRECT(SIN, SIN), DIRECT(SQRT, SQRT), DIRECT(SQUARE, SQUARE), DIRECT(TANH, TANH),
    [TFL_RELU6]        = {activation, ACTIVATION_RELU6},
    [TFL_RELU_N1_TO_1] = {activation, ACTIVATION_RELU_N1_TO_1},
    [TFL_RELU_0_TO_1]  = {activation, RELU_0_TO_1},
    [TFL_GELU]         = {with_options, NN_GELU},
    [TFL_LEAKY_RELU]   = {with_options, NN_LEAKY_RELU},
    [TFL_CAST]         = {to_result_type, NN_CAST, RAW},
    [TFL_QUANTIZE]     = {real_numbers},
    [TFL_DEQUANTIZE]   = {real_numbers},
    [TFL_FAKE_QUANT]   = {lower_fake_quant_args},

    DIRECT(ADD, ADD), DIRECT(SUB, SUB), DIRECT(MUL, MUL), DIRECT(DIV, DIV), DIRECT(FLOOR_DIV, FLOOR_DIV),
    DIRECT(FLOOR_MOD, FLOOR_MOD), DIRECT(POW, POW), DIRECT(ATAN2, ATAN2), DIRECT(MAXIMUM, MAX),
    DIRECT(MINIMUM, MIN), DIRECT(PRELU, PRELU), DIRECT(SQUARED_DIFFERENCE, SQUARED_DIFFERENCE),
    DIRECT(EQUAL, EQUAL), DIRECT(NOT_EQUAL, NOT_EQUAL), DIRECT(GREATER, GREATER),
    DIRECT(GREATER_EQUAL, GREATER_EQUAL), DIRECT(LESS, LESS), DIRECT(LESS_EQUAL, LESS_EQUAL),
    DIRECT(LOGICAL_AND, AND), DIRECT(LOGICAL_OR, OR), DIRECT(BITWISE_XOR, XOR), DIRECT(RIGHT_SHIFT, SHIFT_RIGHT),
    [TFL_ADD_N]     = {lower_add_n},
    [TFL_SELECT]    = {lower_select_rows, 0, COPIES},
    [TFL_SELECT_V2] = {lower_direct, NN_SELECT, COPIES},

    [TFL_BATCH_TO_SPACE_ND]    = {lower_batch_blocks, NN_BATCH_TO_SPACE, COPIES},
    [TFL_BITCAST]              = {to_result_type, NN_BITCAST, RAW},
    [TFL_BROADCAST_ARGS]       = {lower_broadcast_args},
    [TFL_BROADCAST_TO]         = {lower_direct, NN_BROADCAST, COPIES},
    [TFL_CONCATENATION]        = {concatenation},
    [TFL_DEPTH_TO_SPACE]       = {depth_blocks, NN_DEPTH_TO_SPACE, COPIES},
    [TFL_DYNAMIC_UPDATE_SLICE] = {lower_direct, NN_UPDATE_SLICE, RAW},
    [TFL_EXPAND_DIMS]          = {lower_expand_dims, 0, COPIES},
    [TFL_FILL]                 = {lower_fill, 0, COPIES},
    [TFL_MATRIX_DIAG]          = {lower_matrix_diag, ALIGN_LEFT, RAW},
    [TFL_MATRIX_SET_DIAG]      = {lower_matrix_set_diag, ALIGN_LEFT, RAW},
    [TFL_MIRROR_PAD]           = {lower_mirror_pad, 0, COPIES},
    [TFL_PACK]                 = {lower_pack},
    [TFL_PAD]                  = {lower_pad, 0, COPIES},
    [TFL_PADV2]                = {lower_pad, 0, COPIES},
    [TFL_RANK]                 = {lower_rank, 0, RAW},
    [TFL_RESHAPE]              = {lower_reshape, 0, COPIES},
    [TFL_REVERSE_SEQUENCE]     = {lower_reverse_sequence, 0, RAW},
    [TFL_REVERSE_V2]           = {lower_reverse, 0, COPIES},
    [TFL_SHAPE]                = {to_result_type, NN_SHAPE, RAW},
    [TFL_SLICE]                = {lower_slice, 0, COPIES},
    [TFL_SPACE_TO_BATCH_ND]    = {lower_batch_blocks, NN_SPACE_TO_BATCH, COPIES},
    [TFL_SPACE_TO_DEPTH]       = {depth_blocks, NN_SPACE_TO_DEPTH, COPIES},
    [TFL_SPLIT]                = {lower_split, 0, COPIES},
    [TFL_SPLIT_V]              = {lower_split_v, 0, COPIES},
    [TFL_SQUEEZE]              = {lower_squeeze, 0, COPIES},
    [TFL_STRIDED_SLICE]        = {strided_slice, 0, COPIES},
    [TFL_TILE]                 = {lower_direct, NN_TILE, COPIES},
    [TFL_TRANSPOSE]            = {lower_transpose, 0, COPIES},
    [TFL_UNPACK]               = {lower_unpack, 0, COPIES},
    [TFL_ZEROS_LIKE]           = {lower_fill_like, 0, RAW},

    [TFL_BUCKETIZE]             = {lower_bucketize},
    [TFL_EMBEDDING_LOOKUP]      = {embedding_lookup, 0, COPIES},
    [TFL_GATHER]                = {gather, 0, COPIES},
    [TFL_GATHER_ND]             = {lower_gather_nd, 0, COPIES},
    [TFL_ONE_HOT]               = {lower_one_hot, 0, RAW},
    [TFL_RANGE]                 = {lower_range},
    [TFL_SCATTER_ND]            = {lower_scatter_nd, 0, RAW},
    [TFL_SEGMENT_SUM]           = {lower_segment, SCATTER_ADD},
    [TFL_SPARSE_TO_DENSE]       = {lower_sparse_to_dense, 0, RAW},
    [TFL_TOPK_V2]               = {lower_top_k, 0, COPIES},
    [TFL_UNIQUE]                = {lower_unique, 0, RAW},
    [TFL_UNSORTED_SEGMENT_MAX]  = {lower_unsorted_segment, SCATTER_MAX},
    [TFL_UNSORTED_SEGMENT_MIN]  = {lower_unsorted_segment, SCATTER_MIN},
    [TFL_UNSORTED_SEGMENT_PROD] = {lower_unsorted_segment, SCATTER_MUL},
    [TFL_UNSORTED_SEGMENT_SUM]  = {lower_unsorted_segment, SCATTER_ADD},
    [TFL_WHERE]                 = {lower_direct, NN_NON_ZERO, RAW},

    [TFL_ARG_MAX]          = {arg, NN_ARG_MAX, RAW},
    [TFL_ARG_MIN]          = {arg, NN_ARG_MIN, RAW},
    [TFL_CUMSUM]           = {lower_scan, NN_CUMSUM},
    [TFL_L2_NORMALIZATION] = {l2_normalization},
    [TFL_LOCAL_RESPONSE_NORMALIZATION] = {lrn},
    [TFL_LOG_SOFTMAX]      = {softmax, NN_LOG_SOFTMAX},
    [TFL_MEAN]             = {lower_reduce, NN_REDUCE_MEAN},
    [TFL_REDUCE_ALL]       = {lower_reduce, NN_REDUCE_MIN},
    [TFL_REDUCE_ANY]       = {lower_reduce, NN_REDUCE_MAX},
    [TFL_REDUCE_MAX]       = {lower_reduce, NN_REDUCE_MAX},
    [TFL_REDUCE_MIN]       = {lower_reduce, NN_REDUCE_MIN},
    [TFL_REDUCE_PROD]      = {lower_reduce, NN_REDUCE_PROD},
    [TFL_SOFTMAX]          = {softmax, NN_SOFTMAX},
    [TFL_SUM]              = {lower_reduce, NN_REDUCE_SUM},

    [TFL_AVERAGE_POOL_2D]         = {tfl_lower_pool, NN_AVERAGE_POOL, COPIES},
    [TFL_BATCH_MATMUL]            = {tfl_lower_batch_matmul, 0, LAYER},
    [TFL_CONV_2D]                 = {tfl_lower_conv, 2, LAYER, OPERAND(2)},
    [TFL_CONV_3D]                 = {tfl_lower_conv, 3, LAYER, OPERAND(2)},
    [TFL_CONV_3D_TRANSPOSE]       = {tfl_lower_conv_transpose, 3, LAYER, OPERAND(3)},
    [TFL_DEPTHWISE_CONV_2D]       = {tfl_lower_depthwise_conv, 2, LAYER, OPERAND(2)},
    [TFL_FULLY_CONNECTED]         = {tfl_lower_fully_connected, 0, LAYER, OPERAND(2)},
    [TFL_L2_POOL_2D]              = {tfl_lower_l2_pool},
    [TFL_MAX_POOL_2D]             = {tfl_lower_pool, NN_MAX_POOL, COPIES},
    [TFL_RESIZE_BILINEAR]         = {resize, false, COPIES},
    [TFL_RESIZE_NEAREST_NEIGHBOR] = {resize, true, COPIES},
    [TFL_TRANSPOSE_CONV]          = {tfl_lower_conv_transpose, 2, LAYER, OPERAND(3)},

    [TFL_LSTM]                         = {tfl_lower_lstm, ONE_STEP, RECURRENT, LSTM_OPTIONAL},
    [TFL_RNN]                          = {tfl_lower_rnn, ONE_STEP, RECURRENT},
    [TFL_SVDF]                         = {tfl_lower_svdf, ONE_STEP, RECURRENT, OPERAND(3)},
    [TFL_UNIDIRECTIONAL_SEQUENCE_LSTM] = {tfl_lower_lstm, SEQUENCE, RECURRENT, LSTM_OPTIONAL},
    [TFL_UNIDIRECTIONAL_SEQUENCE_RNN]  = {tfl_lower_rnn, SEQUENCE, RECURRENT},
};
/* clang-format on */
