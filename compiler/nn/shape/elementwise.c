#include "compiler/nn/shape/check.h"

/* The result has the shape that all operands broadcast to. */
static void infer_broadcast(Context *context, Op *op, const Type *like, const Type **results)
{
    Shape shape = operand_shape(op, 0);
    for (int i = 1; i < op->operand_count; i++) {
        const Type *type = operand_type(op, i);
        if (!shapes_broadcast(&shape, &type->shape)) {
            op_error(context, op, "cannot broadcast %s with %s",
                     type_tensor(context, type->element, shape)->text, type->text);
            return;
        }
    }
    results[0] = shape_equal(&shape, &like->shape) ? like : type_with_shape(context, like, shape);
}

static void infer_arithmetic(Context *context, Op *op, ElementKinds kinds, const Type **results)
{
    if (check_elements(context, op, 0, op->operand_count, kinds))
        infer_broadcast(context, op, operand_type(op, 0), results);
}

static void infer_test(Context *context, Op *op, ElementKinds kinds, const Type **results)
{
    if (check_elements(context, op, 0, op->operand_count, kinds))
        infer_broadcast(context, op, type_tensor(context, ELEMENT_BOOL, operand_shape(op, 0)), results);
}

void shape_numeric(Context *context, Op *op, const Type **results)
{
    infer_arithmetic(context, op, NUMBERS, results);
}

void shape_float(Context *context, Op *op, const Type **results)
{
    infer_arithmetic(context, op, FLOATS, results);
}

void shape_integer(Context *context, Op *op, const Type **results)
{
    infer_arithmetic(context, op, INTEGERS, results);
}

void shape_bits(Context *context, Op *op, const Type **results)
{
    infer_arithmetic(context, op, BITS, results);
}

void shape_float_test(Context *context, Op *op, const Type **results)
{
    infer_test(context, op, FLOATS, results);
}

void shape_compare(Context *context, Op *op, const Type **results)
{
    infer_test(context, op, ANY_ELEMENTS, results);
}

void shape_cast(Context *context, Op *op, const Type **results)
{
    Element element = op_element(op, "type");
    if (element == ELEMENT_OPAQUE)
        op_error(context, op, "needs `type` to be a bool, integer or float type");
    else
        results[0] = type_tensor(context, element, operand_shape(op, 0));
}

void shape_select(Context *context, Op *op, const Type **results)
{
    if (check_elements(context, op, 0, 1, BOOLS) && check_same_element(context, op, 1, 2))
        infer_broadcast(context, op, operand_type(op, 1), results);
}
