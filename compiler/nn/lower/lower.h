/* The lowerings that several front ends share. TFLite took these ops from TensorFlow, with the order of their
 * operands and the names of their attributes. */
#pragma once

#include "compiler/nn/node.h"

/* Variants. Others are an NnOp, a ScatterReduction, a ResizeMode or a number of spatial axes. */
enum { LEGACY = 1 }; /* an older form of the op, whose operands differ */
enum { SEGMENT_MEAN = SCATTER_MIN + 1, SEGMENT_SQRT_N, SCATTER_SUBTRACT };
enum { ALIGN_LEFT, ALIGN_BY_ATTRIBUTE };
enum { REAL_PART, IMAGINARY_PART };

typedef Value *NodeLowering(Builder *b, const Node *node);

/* slice.c */
NodeLowering lower_slice, lower_strided_slice, lower_strided_slice_update;

/* movement.c */
NodeLowering lower_pack, lower_unpack, lower_split, lower_split_v, lower_pad, lower_mirror_pad, lower_reverse,
    lower_reverse_flagged, lower_reverse_sequence, lower_batch_blocks;

/* shape.c */
NodeLowering lower_const, lower_rank, lower_reshape, lower_expand_dims, lower_squeeze, lower_transpose,
    lower_broadcast_args, lower_fill, lower_fill_like, lower_range;

/* index.c */
NodeLowering lower_gather_nd, lower_one_hot, lower_scatter_nd, lower_tensor_scatter, lower_sparse_to_dense,
    lower_invert_permutation, lower_unsorted_segment, lower_segment, lower_sparse_segment, lower_bincount;

/* reduce.c */
NodeLowering lower_reduce, lower_euclidean_norm, lower_scan, lower_top_k, lower_in_top_k, lower_bucketize,
    lower_search_sorted, lower_unique;

/* elementwise.c */
NodeLowering lower_direct, lower_add_n, lower_select_rows;

/* matrix.c */
NodeLowering lower_band_part, lower_matrix_diag, lower_matrix_set_diag, lower_matrix_diag_part;

/* fake_quant.c */
NodeLowering lower_fake_quant_args, lower_fake_quant_vars;

/* complex.c; the last two are of the node's first input */
NodeLowering lower_complex_part, lower_complex_abs;
bool split_complex(Builder *b, const Node *node, Value **parts);
Value *real_fourier(Builder *b, const Node *node, int64_t length); /* along the last axis */
