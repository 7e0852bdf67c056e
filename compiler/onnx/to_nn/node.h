/* What the lowerings of ONNX ops share; nn/node.h has their contract.
 *
 * An absent optional input is NULL, and `inputs` and `results` have room for as many as the op's row allows.
 * Inputs are ranked, computable tensors, unless the row says ANY_VALUES. */
#pragma once

#include "compiler/nn/node.h"
#include "compiler/nn/window.h"
#include "compiler/onnx/onnx.h"

/* Added to a row's variant, and taken off before the lowering sees it. */
enum { ANY_VALUES = 1 << 16 };

/* Variants. Others are an NnOp. */
enum { REDUCE_L1 = NN_OP_COUNT, REDUCE_L2, REDUCE_LOG_SUM, REDUCE_LOG_SUM_EXP, REDUCE_SUM_SQUARE };
enum { NORMALIZE_LAYER, NORMALIZE_RMS };
enum { CELL_RNN, CELL_GRU, CELL_LSTM, CELL_QUANTIZED_LSTM };
enum { RESIZE_OP, UPSAMPLE_OP };
enum { POOL_WINDOWS, POOL_GLOBAL };
enum { WINDOW_HANN, WINDOW_HAMMING, WINDOW_BLACKMAN };
enum { GELU_EXACT, GELU_TANH };

#define ONNX_OP(name, least, most, results, lowering, variant) Value *lowering(Builder *b, const Node *node);
#include "compiler/onnx/to_nn/ops.def"
#undef ONNX_OP

Value *onnx_custom_call(Builder *b, const Node *node);

/* The version of the op's domain; the latest if the op does not say. */
int64_t onnx_opset(const Node *node);

/* Lowers a copy of one of the node's regions on those arguments, and gives what it yields. */
bool onnx_lower_region(Builder *b, const Node *node, int region, Values arguments, Values *yielded);

/* What a value that the node's regions capture has become. */
Value *onnx_captured(const Node *node, Value *value);

/* The attribute `axis`, counted from the front. */
int onnx_axis(Builder *b, const Node *node, int64_t otherwise, int rank);
/* The index of a string attribute among "a|b|c", where an absent one is the first. Else it refuses: -1. */
int onnx_choice(const Node *node, const char *name, const char *choices);
/* The attribute that holds a data type. It refuses one that nn lacks. */
bool onnx_element(const Node *node, const char *name, Element otherwise, Element *element);
int onnx_float_count(const Node *node, const char *name);
double onnx_float_at(const Node *node, const char *name, int index, double otherwise);
Value *onnx_float_list(Builder *b, const Node *node, const char *name); /* as an f32 vector */
/* A list that is the attribute `name` in early opsets and a constant input later. Empty if absent. */
bool onnx_listed(const Node *node, const char *name, int input, Ints *ints);
/* The same for a list that may be computed, as a vector of known length. NULL, not refused, if absent. */
Value *onnx_list(Builder *b, const Node *node, const char *name, int input);
/* Counted from the front, in the order given. It refuses an axis that is listed twice. */
bool onnx_axes(Builder *b, const Node *node, Ints given, int rank, Shape *axes);
Shape onnx_axis_range(int first, int end);

/* Indices that may count from the end, made non-negative. `sizes` is an i32 that broadcasts with them. */
Value *onnx_wrap_indices(Builder *b, Value *indices, Value *sizes);
/* Whether the integers are computed from constants and tensors' sizes alone. */
bool onnx_comes_from_sizes(Context *context, Value *value);
/* The places [indices' sizes..., rank] that GatherElements' indices pick. */
Value *onnx_element_coordinates(Builder *b, Value *indices, int axis);

/* `kernel_shape` (or the sizes of a filter [O, I, window...]), `strides`, `dilations`, `pads`, `auto_pad` and
 * `ceil_mode`, for an image [N, C, spatial axes...] that is input 0. */
bool onnx_window(const Node *node, const Type *filter, Window *window);
/* Pads a channels-last image with zeros as the window says, and takes the pads off the window. */
Value *onnx_pad_window(Builder *b, Value *image, Window *window);
/* The mean of each window of a channels-last image, with its pads counted as zeros. */
Value *onnx_average_with_pads(Builder *b, Value *image, Window window);
/* The node's convolution of those channels-first operands; the bias may be NULL. */
Value *onnx_convolve(Builder *b, const Node *node, Value *x, Value *filter, Value *bias);
/* Where in input 0 each of a MaxPool's maxima first stands. */
Value *onnx_max_pool_indices(Builder *b, const Node *node, const Window *window, Value *maxima);
/* Pads one axis by i32 amounts of shape [1]; a negative one crops. */
Value *onnx_pad_axis(Builder *b, Value *x, int axis, Value *before, Value *after, double fill);
/* Whether 0 <= x < size. */
Value *onnx_is_within(Builder *b, Value *x, Value *size);
/* Reverses the order of numbers without overflow, and undoes itself. */
Value *onnx_mirror(Builder *b, Value *x);
/* x with a root mean square of 1 over the axes, after it is centred if that is asked for. */
Value *onnx_standardise(Builder *b, Value *x, Ints axes, double epsilon, bool centres);
/* x if x > 0, else alpha * (exp(x) - 1). */
Value *onnx_scaled_elu(Builder *b, Value *x, double alpha);
/* The axes before `axis` as rows, and the others as columns. */
Value *onnx_to_matrix(Builder *b, Value *x, int axis);
/* As numpy's matmul, so a vector is allowed on either side. */
Value *onnx_multiply_matrices(Builder *b, Value *left, Value *right);
/* The real values of integers. A scale or zero point that is a vector runs along `axis`; each may be NULL. */
Value *onnx_dequantize(Builder *b, Value *x, Value *scale, Value *zero_point, int axis);
/* x rounded to the 256 steps that DynamicQuantizeLinear would choose for it. */
Value *onnx_round_to_fit(Builder *b, Value *x);

/* Values that nn has no type for stand in ops of these names until their users are lowered. */
#define ONNX_NARROW "onnx.Narrow" /* (widened integers) */
#define ONNX_LIST "onnx.List"     /* (tensors...): a sequence of known length */
#define ONNX_STACK "onnx.Stack"   /* (x): a sequence of x's slices along its first axis */
Value *onnx_stand_in(Builder *b, const char *name, Values operands, Attrs attributes, const Type *type);
const Op *onnx_stands_in(const Value *value, const char *name); /* that op, or NULL */
Value *onnx_narrow(Builder *b, Value *x, int bits);             /* x itself for 0 bits */
/* Narrow integers widened, and any other value as it is. `bits` may be NULL. */
Value *onnx_widen(Value *x, int *bits);
Value *onnx_sequence_of(Builder *b, Values tensors);
bool onnx_is_sequence(const Value *value);
/* A sequence with x's slices along its first axis added to its end. NULL once it has refused. */
Value *onnx_sequence_extend(Builder *b, const Node *node, Value *sequence, Value *x);
/* Refuses the op unless the value is a ranked tensor that nn computes with. */
bool onnx_needs_tensor(const Node *node, const Value *value);
