/* Reductions, which TOSA does one axis at a time. */
#include "compiler/tosa/from_nn/emit.h"

static bool lower_reduction(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    TosaOp code = (TosaOp)tosa_kernel_of(op)->builtin;
    if (x->type->element == ELEMENT_BOOL)
        code = code == TOSA_REDUCE_MAX ? TOSA_REDUCE_ANY : TOSA_REDUCE_ALL;
    Value *reduced = tosa_emit_reduction(b, code, x, op_ints(op, "axes"));
    results[0] = nn_reshape(b, reduced, ints_of_shape(&op->results[0]->type->shape));
    return true;
}

static Value *multiply_by_scan(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    Ints axes = op_ints(op, "axes");
    for (int i = 0; i < axes.count; i++) {
        x = nn_op(b, NN_CUMPROD, VALUES(x), ATTRS({"axis", attr_int(b->context, axes.items[i])}));
        x = nn_slice(b, x, axes.items[i], -1, INT64_MAX, 1);
    }
    return nn_reshape(b, x, ints_of_shape(&op->results[0]->type->shape));
}

static bool lower_arg_max(Builder *b, Op *op, Value **results)
{
    return tosa_emit_as(b, op, TOSA_ARGMAX, op_operands(op),
                        ATTRS({"axis", tosa_axis_attr(b, op_int(op, "axis"))}), results);
}

/* Unlike negation, flipping an integer's bits cannot overflow. */
static Value *arg_max_of_opposite(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    return nn_op(b, NN_ARG_MAX, VALUES(nn_unary(b, type_is_float(x->type) ? NN_NEG : NN_NOT, x)),
                 op->attributes);
}

static bool gives_other_than_int32(Context *context, const Op *op)
{
    (void)context;
    return op->results[0]->type->element != ELEMENT_I32;
}

static Value *widen_afterwards(Builder *b, Op *op)
{
    Attrs attributes = attrs_with(b->context, op->attributes, "type", attr_element(b->context, ELEMENT_I32));
    return nn_cast(b, nn_op(b, NN_ARG_MAX, op_operands(op), attributes), op->results[0]->type->element);
}

static const Limit index_type = {"its result is not int32", gives_other_than_int32, widen_afterwards};

/* clang-format off */
const Kernel tosa_reduction_kernels[NN_OP_COUNT] = {
    [NN_REDUCE_SUM]  = {lower_reduction, TOSA_REDUCE_SUM, COMPUTED, .usage = USES_INTEGER_BITS},
    [NN_REDUCE_PROD] = {lower_reduction, TOSA_REDUCE_PRODUCT, F32, .emulated = COMPUTED_INTEGERS, .emulate = multiply_by_scan,
                        .usage = USES_INTEGER_BITS},
    [NN_REDUCE_MAX]  = {lower_reduction, TOSA_REDUCE_MAX, COMPUTED | BOOL | I8 | I16},
    [NN_REDUCE_MIN]  = {lower_reduction, TOSA_REDUCE_MIN, COMPUTED | BOOL | I8 | I16},
    [NN_ARG_MAX]     = {lower_arg_max, .elements = F32 | I8, .emulated = COMPUTED_INTEGERS, .emulate = emulate_arg,
                        .limits = {&index_type}},
    [NN_ARG_MIN]     = {.emulated = COMPUTED | I8, .emulate = arg_max_of_opposite},
};
/* clang-format on */
