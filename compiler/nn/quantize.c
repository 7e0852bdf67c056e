/* The shape rules and decompositions of nn.quantize and nn.dequantize. */
#include "compiler/nn/build.h"
#include "compiler/nn/shape/check.h"

static void infer_conversion(Context *context, Op *op, int result_like, const Type **results)
{
    Shape shape = operand_shape(op, QUANTIZE_INPUT);
    for (int i = QUANTIZE_SCALE; i <= QUANTIZE_ZERO_POINT; i++)
        if (!shapes_broadcast(&shape, &operand_type(op, i)->shape))
            op_error(context, op, "cannot broadcast %s with %s", operand_type(op, QUANTIZE_INPUT)->text,
                     operand_type(op, i)->text);
    check_elements(context, op, QUANTIZE_SCALE, QUANTIZE_SCALE + 1, FLOATS);
    check_elements(context, op, QUANTIZE_ZERO_POINT, QUANTIZE_ZERO_POINT + 1, INTEGERS);
    results[0] = type_tensor(context, operand_type(op, result_like)->element, shape);
}

void shape_quantize(Context *context, Op *op, const Type **results)
{
    if (check_same_element(context, op, QUANTIZE_INPUT, QUANTIZE_SCALE))
        infer_conversion(context, op, QUANTIZE_ZERO_POINT, results);
}

void shape_dequantize(Context *context, Op *op, const Type **results)
{
    if (check_same_element(context, op, QUANTIZE_INPUT, QUANTIZE_ZERO_POINT))
        infer_conversion(context, op, QUANTIZE_SCALE, results);
}

/* Half floats cannot hold every 16-bit integer. */
static Element working_element(const Op *op)
{
    return operand_type(op, QUANTIZE_SCALE)->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
}

bool decompose_quantize(Builder *b, Op *op, Value **results)
{
    Element stored = op->results[0]->type->element, working = working_element(op);
    Value *steps = nn_div(b, op->operands[QUANTIZE_INPUT], op->operands[QUANTIZE_SCALE]);
    steps = nn_unary(b, NN_ROUND, nn_cast(b, steps, working));
    steps = nn_add(b, steps, nn_cast(b, op->operands[QUANTIZE_ZERO_POINT], working));
    steps = nn_clamp(b, steps, (double)element_info[stored].lowest, (double)element_info[stored].highest);
    results[0] = nn_cast(b, steps, stored);
    return true;
}

bool decompose_dequantize(Builder *b, Op *op, Value **results)
{
    Element working = working_element(op);
    Value *steps = nn_cast(b, op->operands[QUANTIZE_INPUT], working);
    steps = nn_sub(b, steps, nn_cast(b, op->operands[QUANTIZE_ZERO_POINT], working));
    Value *real = nn_mul(b, steps, nn_cast(b, op->operands[QUANTIZE_SCALE], working));
    results[0] = nn_cast(b, real, op->results[0]->type->element);
    return true;
}
