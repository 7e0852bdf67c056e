/* The options tables of builtin operators, as attributes.
 *
 * Each list follows the order of its table's fields, and a default is the file format's. A bool is a byte,
 * an int has 32 bits, and a choice is a byte that holds its index. Any other string is one, an array holds
 * floats, and a symbol is the index of a subgraph. */
#pragma once

#include "compiler/ir/ir.h"

extern const AttrSpec activation_options[], conv_options[], conv_3d_options[], depthwise_options[],
    transpose_conv_options[], pool_options[], fully_connected_options[], batch_matmul_options[],
    softmax_options[], lrn_options[], leaky_relu_options[], gelu_options[], concatenation_options[],
    pack_options[], unpack_options[], split_options[], squeeze_options[], strided_slice_options[],
    mirror_pad_options[], block_options[], resize_options[], gather_options[], one_hot_options[],
    reducer_options[], cumsum_options[], if_options[], while_options[], call_once_options[],
    var_handle_options[], bucketize_options[], fake_quant_options[], reverse_sequence_options[],
    sparse_to_dense_options[], lstm_options[], sequence_lstm_options[], rnn_options[], sequence_rnn_options[],
    svdf_options[];
