/* The functions that ops.def names. OpInfo says what each kind is given and must do. */
#pragma once

#include "compiler/nn/nn.h"

/* A rule checks all that evaluators and back ends rely on. With static operands, and constants wherever an
 * operand holds sizes, its result is static too; non_zero is the exception. */
typedef void ShapeRule(Context *context, Op *op, const Type **results);
typedef void Evaluator(Evaluation *evaluation);
/* It uses only ops that are simpler than its own, so that repeated decomposition ends. */
typedef bool Decomposition(Builder *b, Op *op, Value **results);

/* Structure */
ShapeRule shape_constant, shape_if, shape_while, shape_global, shape_access, shape_custom_call;

/* Elementwise */
ShapeRule shape_numeric, shape_float, shape_integer, shape_bits, shape_float_test, shape_compare, shape_cast,
    shape_select;
Evaluator evaluate_unary, evaluate_cast, evaluate_binary, evaluate_select;
Decomposition decompose_square, decompose_expm1, decompose_log1p, decompose_tan, decompose_asin,
    decompose_acos, decompose_atan, decompose_sinh, decompose_cosh, decompose_asinh, decompose_acosh,
    decompose_atanh, decompose_erf, decompose_erfc, decompose_is_nan, decompose_is_inf, decompose_is_finite,
    decompose_rem, decompose_squared_difference, decompose_next_after, decompose_population_count;
Decomposition decompose_relu, decompose_clamp, decompose_leaky_relu, decompose_elu, decompose_gelu,
    decompose_hard_swish, decompose_softplus, decompose_prelu;

/* Special functions */
Decomposition decompose_lgamma, decompose_digamma, decompose_erfinv, decompose_ndtri, decompose_bessel_i0,
    decompose_bessel_i0e, decompose_bessel_i1, decompose_bessel_i1e, decompose_bessel_j0, decompose_bessel_j1,
    decompose_bessel_k0, decompose_bessel_k0e, decompose_bessel_k1, decompose_bessel_k1e, decompose_bessel_y0,
    decompose_bessel_y1, decompose_dawson, decompose_expint, decompose_fresnel_cos, decompose_fresnel_sin,
    decompose_spence, decompose_zeta, decompose_polygamma, decompose_igamma, decompose_igammac,
    decompose_betainc;

/* Quantization */
ShapeRule shape_quantize, shape_dequantize;
Evaluator evaluate_quantize, evaluate_dequantize;
Decomposition decompose_quantize, decompose_dequantize, decompose_annotate;
extern const AttrSpec annotate_attrs[];

/* Shapes and movement */
ShapeRule shape_shape, shape_reshape, shape_expand_dims, shape_squeeze, shape_bitcast, shape_transpose,
    shape_broadcast, shape_tile, shape_concat, shape_stack, shape_split, shape_slice, shape_update_slice,
    shape_reverse, shape_pad, shape_depth_to_space, shape_space_to_depth, shape_space_to_batch,
    shape_batch_to_space;
Evaluator evaluate_shape, evaluate_copy, evaluate_transpose, evaluate_broadcast, evaluate_tile,
    evaluate_concat, evaluate_split, evaluate_slice, evaluate_update_slice, evaluate_reverse, evaluate_pad;
Decomposition decompose_stack, decompose_split, decompose_depth_to_space, decompose_space_to_depth,
    decompose_space_to_batch, decompose_batch_to_space;

/* Blocked layouts */
ShapeRule shape_layout_transform, shape_conv_blocked;
Evaluator evaluate_conv_blocked;
Decomposition decompose_layout_transform, decompose_conv_blocked;

/* Indexing */
ShapeRule shape_range, shape_gather, shape_gather_nd, shape_scatter_nd, shape_one_hot, shape_non_zero,
    shape_top_k;
Evaluator evaluate_range, evaluate_gather, evaluate_gather_nd, evaluate_scatter_nd, evaluate_non_zero,
    evaluate_top_k;
Decomposition decompose_one_hot;

/* Reductions and normalisation */
ShapeRule shape_reduce, shape_arg, shape_scan, shape_along_axis, shape_batch_norm, shape_lrn;
Evaluator evaluate_reduce, evaluate_arg, evaluate_scan;
Decomposition decompose_reduce_mean, decompose_scan, decompose_softmax, decompose_log_softmax,
    decompose_l2_normalize, decompose_batch_norm, decompose_lrn;

/* Linear algebra and images */
ShapeRule shape_matmul, shape_dense, shape_einsum, shape_conv, shape_conv_transpose, shape_pool, shape_resize;
Evaluator evaluate_matmul, evaluate_dense, evaluate_conv, evaluate_pool;
Decomposition decompose_dense, decompose_einsum, decompose_conv_transpose, decompose_resize;
