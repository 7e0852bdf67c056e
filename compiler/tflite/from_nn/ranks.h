/* Ways to do an op at a lower rank than its operands have. */
#pragma once

#include "compiler/tflite/from_nn/kernel.h"

/* x as [all before the axis, the axis, all after it], and the way back for a tensor that differs from that
 * only in its middle size. */
Value *fold_around(Builder *b, Value *x, int axis);
Value *unfold_around(Builder *b, Value *folded, Value *x, int axis);

/* The size, of shape [1], that broadcasting gives along an axis counted from the end. */
Value *broadcast_size(Builder *b, Values operands, int axis);

/* For elementwise ops whose kernels broadcast at up to that rank. */
extern const Limit broadcast_rank_4, broadcast_rank_5, broadcast_rank_6;
extern const Limit transpose_rank_6;
/* XNNPACK takes some float ops above rank 6, and then fails. These are for ops on each row of their first
 * operand, for reductions, and for concat. */
extern const Limit rows_rank_6, reduction_rank_6, concat_rank_6;
