/* The attributes of nn ops. */
#pragma once

#include "compiler/ir/ir.h"

extern const AttrSpec constant_attrs[], call_attrs[], custom_call_attrs[], global_attrs[], access_attrs[],
    cast_attrs[], clamp_attrs[], alpha_attrs[], gelu_attrs[], dequantize_attrs[], index_type_attrs[],
    axis_attrs[], axes_attrs[], transpose_attrs[], split_attrs[], slice_attrs[], pad_attrs[],
    block_size_attrs[], block_attrs[], gather_attrs[], gather_nd_attrs[], scatter_attrs[], reduce_attrs[],
    arg_attrs[], scan_attrs[], norm_attrs[], lrn_attrs[], matmul_attrs[], einsum_attrs[], conv_attrs[],
    pool_attrs[], resize_attrs[], conv_blocked_attrs[], layout_transform_attrs[];
