#include "compiler/tflite/from_nn/kernel.h"

static const Kernel *const families[] = {
    elementwise_kernels, shape_kernels,  slice_kernels,       pad_kernels,   indexing_kernels,
    reduction_kernels,   matrix_kernels, convolution_kernels, image_kernels, quantization_kernels,
};

const Kernel *kernel_of(const Op *op)
{
    NnOp code = nn_code(op);
    for (size_t i = 0; code != NN_OP_COUNT && i < COUNT_OF(families); i++)
        if (families[i][code].lower)
            return &families[i][code];
    return NULL;
}
