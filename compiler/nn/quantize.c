/* What nn.quantize, nn.dequantize and nn.annotate mean. */
#include "compiler/nn/build.h"
#include "compiler/nn/evaluate/number.h"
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

/* As tensor_set_float would store it. */
static double rounded_to(Element element, double number)
{
    Scalar scalar;
    Tensor one = scalar_tensor(&scalar, element);
    tensor_set_float(&one, 0, number);
    return tensor_get_float(&one, 0);
}

/* Whether a row has f32 and int8 elements, and one scale and zero point. Weights and calibration take this
 * path; its results are those of the general one. */
static bool is_common_row(const Tensor *inputs, const Walk *walk)
{
    return inputs[QUANTIZE_SCALE].type->element == ELEMENT_F32 &&
           inputs[QUANTIZE_ZERO_POINT].type->element == ELEMENT_I8 && walk->row.strides[0] == 1 &&
           walk->row.strides[1] == 1 && !walk->row.strides[2] && !walk->row.strides[3];
}

typedef int32_t Words __attribute__((vector_size(sizeof(Floats))));

static Floats choose(Words condition, Floats a, Floats b)
{
    return (Floats)(((Words)a & condition) | ((Words)b & ~condition));
}

/* Adding and taking away the rounder leaves a whole number, halves going to the even one. A NaN gives 0. */
static void quantize_row(int8_t *to, const float *from, int64_t count, float scale, int zero_point)
{
    const Floats zero = {0}, lowest = zero + (float)(INT8_MIN - zero_point),
                 highest = zero + (float)(INT8_MAX - zero_point);
    const float rounder = 0x1.8p23F;
    for (int64_t i = 0; i < count; i += LANES) {
        Floats steps = zero;
        if (count - i >= LANES)
            steps = *(const Floats *)(from + i);
        else
            memcpy(&steps, from + i, (size_t)(count - i) * sizeof(float));
        steps /= scale;
        steps = choose(steps < lowest, lowest, choose(steps > highest, highest, steps));
        steps = choose(steps <= highest, steps + rounder - rounder + (float)zero_point, zero);
        Words whole = __builtin_convertvector(steps, Words);
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane++)
            if (lane < count - i)
                to[i + lane] = (int8_t)whole[lane];
    }
}

void evaluate_quantize(Evaluation *evaluation)
{
    const Tensor *inputs = evaluation->inputs, *output = evaluation->outputs;
    Element real = inputs->type->element, working = real == ELEMENT_F64 ? real : ELEMENT_F32;
    Walk walk = walk_broadcast(output, inputs, 3);
    for (bool more = walk_begin(evaluation->context, &walk); more;
         more = walk_next(evaluation->context, &walk)) {
        if (is_common_row(inputs, &walk)) {
            quantize_row((int8_t *)output->data + walk.offsets[0],
                         (const float *)inputs->data + walk.offsets[1], walk.row.size,
                         ((const float *)inputs[QUANTIZE_SCALE].data)[walk.offsets[2]],
                         ((const int8_t *)inputs[QUANTIZE_ZERO_POINT].data)[walk.offsets[3]]);
            continue;
        }
        for (int64_t i = 0; i < walk.row.size; i++) {
            double steps = tensor_get_float(inputs, walk_at(&walk, 1, i)) /
                           tensor_get_float(&inputs[QUANTIZE_SCALE], walk_at(&walk, 2, i));
            double zero_point = tensor_get_float(&inputs[QUANTIZE_ZERO_POINT], walk_at(&walk, 3, i));
            steps = rounded_to(working, nearbyint(rounded_to(real, steps)) + rounded_to(working, zero_point));
            tensor_set_float(output, walk_at(&walk, 0, i), steps);
        }
    }
}

void evaluate_dequantize(Evaluation *evaluation)
{
    const Tensor *inputs = evaluation->inputs, *output = evaluation->outputs;
    Element working = output->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    Walk walk = walk_broadcast(output, inputs, 3);
    for (bool more = walk_begin(evaluation->context, &walk); more;
         more = walk_next(evaluation->context, &walk)) {
        if (is_common_row(inputs, &walk)) {
            float *to = (float *)output->data + walk.offsets[0];
            const int8_t *from = (const int8_t *)inputs->data + walk.offsets[1];
            float scale = ((const float *)inputs[QUANTIZE_SCALE].data)[walk.offsets[2]];
            int zero_point = (int)tensor_get_integer(&inputs[QUANTIZE_ZERO_POINT], walk.offsets[3]);
            for (int64_t i = 0, count = walk.row.size; i < count; i++) {
                float real = (float)(from[i] - zero_point) * scale;
                to[i] = isnan(real) ? NAN : real;
            }
            continue;
        }
        for (int64_t i = 0; i < walk.row.size; i++) {
            double steps =
                rounded_to(working, tensor_get_float(inputs, walk_at(&walk, 1, i))) -
                rounded_to(working, tensor_get_float(&inputs[QUANTIZE_ZERO_POINT], walk_at(&walk, 3, i)));
            double real =
                rounded_to(working, steps) * tensor_get_float(&inputs[QUANTIZE_SCALE], walk_at(&walk, 2, i));
            tensor_set_float(output, walk_at(&walk, 0, i), canonical(rounded_to(working, real)));
        }
    }
}

const AttrSpec annotate_attrs[] = {
    {.name = "min", .kind = ATTR_FLOAT},          {.name = "max", .kind = ATTR_FLOAT},
    {.name = "type", .kind = ATTR_TYPE},          {.name = "fixed", .kind = ATTR_BOOL},
    {.name = "dynamic_range", .kind = ATTR_BOOL}, {0},
};

bool decompose_annotate(Builder *b, Op *op, Value **results)
{
    (void)b;
    results[0] = op->operands[0];
    return true;
}
