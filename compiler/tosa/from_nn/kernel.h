/* What TOSA can do of each nn op, for tosa-prepare and nn-to-tosa. Rows see only static, non-empty types.
 * Half floats are computed as f32. A row with `emulate` and no `lower` is an op that TOSA lacks. */
#pragma once

#include "compiler/nn/fit/rewrites.h"
#include "compiler/tosa/dialect.h"

enum {
    COMPUTED_INTEGERS = I32 | I64,
    COMPUTED = F32 | COMPUTED_INTEGERS,
    STORED = COMPUTED | BOOL | I8 | I16 | F16 | BF16,
};

/* Each family fills in the rows of its own ops. */
extern const Kernel tosa_elementwise_kernels[NN_OP_COUNT], tosa_cast_kernels[NN_OP_COUNT],
    tosa_movement_kernels[NN_OP_COUNT], tosa_indexing_kernels[NN_OP_COUNT],
    tosa_reduction_kernels[NN_OP_COUNT], tosa_linear_kernels[NN_OP_COUNT], tosa_image_kernels[NN_OP_COUNT];

const Kernel *tosa_kernel_of(const Op *op); /* NULL if it has none */

bool values_are_static(Values values);
bool values_hold_empty(Values values);
bool op_has_tosa_shapes(const Op *op); /* all static, and none empty */

/* narrow.c: patterns that take out the element types that TOSA lacks */
bool cancel_casts(Builder *b, Op *op);
bool cancel_xors(Builder *b, Op *op);
bool narrow_int64(Builder *b, Op *op);

/* sort.c */
bool sort_for_top_k(Builder *b, Op *op);
