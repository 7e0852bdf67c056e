/* What TFLite's kernels can do of each nn op, for tfl-prepare and nn-to-tfl.
 *
 * The rows describe the runtime of TensorFlow 2.19, which aborts or miscomputes beyond some of these limits.
 */
#pragma once

#include "compiler/nn/fit/rewrites.h"
#include "compiler/tflite/dialect.h"

/* Each family fills in the rows of its own ops. */
extern const Kernel elementwise_kernels[NN_OP_COUNT], shape_kernels[NN_OP_COUNT], slice_kernels[NN_OP_COUNT],
    pad_kernels[NN_OP_COUNT], indexing_kernels[NN_OP_COUNT], reduction_kernels[NN_OP_COUNT],
    matrix_kernels[NN_OP_COUNT], convolution_kernels[NN_OP_COUNT], image_kernels[NN_OP_COUNT],
    quantization_kernels[NN_OP_COUNT];

const Kernel *kernel_of(const Op *op); /* NULL if it has none */
