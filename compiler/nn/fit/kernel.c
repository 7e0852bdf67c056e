#include "compiler/nn/fit/kernel.h"

#include <limits.h>

bool operand_in(unsigned operands, int index)
{
    return index < (int)sizeof operands * CHAR_BIT && (operands & OPERAND(index));
}

bool kernel_operand_is_data(const Kernel *kernel, int index)
{
    return !operand_in(kernel->sizes | kernel->indices, index);
}

Element kernel_element(const Kernel *kernel, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (kernel_operand_is_data(kernel, i))
            return op->operands[i]->type->element;
    return op->results[0]->type->element;
}

static bool ranks_within(Values values, int max_rank)
{
    for (int i = 0; i < values.count; i++)
        if (value_rank(values.items[i]) > max_rank)
            return false;
    return true;
}

bool kernel_takes_ranks(const Kernel *kernel, const Op *op)
{
    return !kernel->max_rank || (ranks_within(op_operands(op), kernel->max_rank) &&
                                 ranks_within(op_results(op), kernel->max_rank));
}

const Limit *kernel_exceeded_limit(Context *context, const Kernel *kernel, const Op *op)
{
    for (int i = 0; i < MAX_LIMITS && kernel->limits[i]; i++)
        if (kernel->limits[i]->is_exceeded(context, op))
            return kernel->limits[i];
    return NULL;
}

bool op_is_quantized(const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->quantization)
            return true;
    return false;
}
