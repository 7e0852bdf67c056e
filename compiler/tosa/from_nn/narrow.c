/* Takes values out of the element types that TOSA lacks, where that changes no result. */
#include "compiler/tosa/from_nn/emit.h"

static bool holds_all_of(Element wide, Element narrow)
{
    const ElementInfo *outer = &element_info[wide], *inner = &element_info[narrow];
    if (outer->is_float)
        return inner->is_float && outer->size > inner->size;
    return outer->is_integer && !inner->is_float && outer->size >= inner->size;
}

/* Integers keep their bits in any type that is as wide. An f64 holds a cast's source as well as f32 could. */
bool cancel_casts(Builder *b, Op *op)
{
    const Op *first = nn_producer(op->operands[0], NN_CAST);
    if (!first)
        return false;
    Value *x = first->operands[0];
    Element from = x->type->element, middle = op->operands[0]->type->element,
            to = op->results[0]->type->element;
    bool returns = from == to && holds_all_of(middle, from);
    return (returns || middle == ELEMENT_F64) && rewrite_replace(b, op, nn_cast(b, x, to));
}

/* Integers go from unsigned to signed and back by flipping their top bit. */
bool cancel_xors(Builder *b, Op *op)
{
    const Op *first = nn_producer(op->operands[0], NN_XOR);
    return first && value_constant(op->operands[1]) &&
           value_constant(op->operands[1]) == value_constant(first->operands[1]) &&
           first->operands[0]->type == op->results[0]->type && rewrite_replace(b, op, first->operands[0]);
}

static bool fits_int32(Context *context, Value *x)
{
    const Op *cast = nn_producer(x, NN_CAST);
    if (cast)
        return element_in(cast->operands[0]->type->element, BOOL | I8 | U8 | I16 | U16 | I32);
    const Constant *constant = value_constant(x);
    Ints numbers;
    if (!constant || constant->is_elided || !nn_known_ints(context, x, &numbers))
        return false;
    for (int i = 0; i < numbers.count; i++)
        if (numbers.items[i] < INT32_MIN || numbers.items[i] > INT32_MAX)
            return false;
    return true;
}

/* Whether the op only compares, picks or moves values that fit. */
static bool stays_within_int32(Context *context, const Op *op, const Kernel *kernel)
{
    static const bool compares[NN_OP_COUNT + 1] = {
        [NN_EQUAL] = true,      [NN_NOT_EQUAL] = true,     [NN_LESS] = true,    [NN_LESS_EQUAL] = true,
        [NN_GREATER] = true,    [NN_GREATER_EQUAL] = true, [NN_MAX] = true,     [NN_MIN] = true,
        [NN_REDUCE_MAX] = true, [NN_REDUCE_MIN] = true,    [NN_ARG_MAX] = true, [NN_ARG_MIN] = true,
        [NN_FLOOR_MOD] = true,  [NN_CAST] = true,
    };
    if (kernel->usage != USES_BITS && !compares[nn_code(op)])
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (kernel_operand_is_data(kernel, i) && !fits_int32(context, op->operands[i]))
            return false;
    return true;
}

/* The low bits of a sum or a product depend on no others. */
static bool only_low_bits_count(const Op *op, const Kernel *kernel)
{
    FOR_EACH_USE(use, op->results[0])
        if (!nn_is(use->user, NN_CAST) || use->user->results[0]->type->element != ELEMENT_I32)
            return false;
    return kernel->usage != USES_VALUES;
}

static Value *as_int32(Builder *b, Value *x)
{
    const Op *cast = nn_producer(x, NN_CAST);
    return nn_cast(b, cast && !type_is_float(cast->operands[0]->type) ? cast->operands[0] : x, ELEMENT_I32);
}

bool narrow_int64(Builder *b, Op *op)
{
    const Kernel *kernel = tosa_kernel_of(op);
    if (!kernel || !op->operand_count || op->result_count != 1 || kernel_element(kernel, op) != ELEMENT_I64)
        return false;
    if (nn_is(op, NN_CAST) && !nn_producer(op->operands[0], NN_CAST))
        return false;
    if (!stays_within_int32(b->context, op, kernel) && !only_low_bits_count(op, kernel))
        return false;
    Value **operands = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = kernel_operand_is_data(kernel, i) ? as_int32(b, op->operands[i]) : op->operands[i];
    Value *narrow =
        nn_is(op, NN_CAST) ? operands[0] : nn_op_like(b, op, (Values){operands, op->operand_count});
    return rewrite_replace(b, op, nn_cast(b, narrow, op->results[0]->type->element));
}
