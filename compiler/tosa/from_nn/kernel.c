#include "compiler/tosa/from_nn/kernel.h"

static const Kernel *const families[] = {
    tosa_elementwise_kernels, tosa_cast_kernels,   tosa_movement_kernels, tosa_indexing_kernels,
    tosa_reduction_kernels,   tosa_linear_kernels, tosa_image_kernels,
};

const Kernel *tosa_kernel_of(const Op *op)
{
    NnOp code = nn_code(op);
    for (size_t i = 0; code != NN_OP_COUNT && i < COUNT_OF(families); i++)
        if (families[i][code].lower || families[i][code].emulate)
            return &families[i][code];
    return NULL;
}

bool values_are_static(Values values)
{
    for (int i = 0; i < values.count; i++)
        if (!type_is_static(values.items[i]->type))
            return false;
    return true;
}

bool values_hold_empty(Values values)
{
    for (int i = 0; i < values.count; i++)
        if (type_count(values.items[i]->type) == 0)
            return true;
    return false;
}

/* An empty list of sizes is that of a scalar, and never becomes a tensor. */
static bool takes_empty_data(const Op *op)
{
    const Kernel *kernel = tosa_kernel_of(op);
    for (int i = 0; i < op->operand_count; i++)
        if (type_count(op->operands[i]->type) == 0 && !(kernel && !kernel_operand_is_data(kernel, i)))
            return true;
    return false;
}

bool op_has_tosa_shapes(const Op *op)
{
    return values_are_static(op_operands(op)) && values_are_static(op_results(op)) && !takes_empty_data(op) &&
           !values_hold_empty(op_results(op));
}
