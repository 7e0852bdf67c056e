#include "compiler/nn/quantized.h"

#include <math.h>

#include "compiler/ir/module.h"
#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

bool source_is_within(const char *source, Text name)
{
    return name.size && strncmp(source, name.data, name.size) == 0 && strlen(source) >= name.size &&
           (!source[name.size] || source[name.size] == '/' || name.data[name.size - 1] == '/');
}

bool op_stays_float(const Op *op)
{
    const Op *module = op_module(op);
    const Attr *names = module ? op_attr(module, KEEP_FLOAT_ATTR) : NULL;
    for (int i = 0; names && names->kind == ATTR_ARRAY && i < names->array.count; i++)
        if (names->array.items[i]->kind == ATTR_STRING &&
            source_is_within(op->source, names->array.items[i]->text))
            return true;
    return false;
}

/* A known scale or zero point as doubles. It may vary along `axis`, which it sets if that is still -1. */
static bool read_parameter(Context *context, Value *parameter, const Type *whole, int *axis, Tensor *numbers)
{
    const Constant *constant = nn_known_constant(context, parameter);
    if (!constant || constant->is_elided || type_count(constant->type) == 0)
        return false;
    const Shape *shape = &constant->type->shape;
    int shift = whole->shape.rank - shape->rank;
    bool varies = !constant_is_uniform(context, constant, NULL);
    for (int i = 0; i < shape->rank; i++) {
        if (shift < 0 || (shape->dims[i] != 1 && shape->dims[i] != type_dim(whole, i + shift)))
            return false;
        if (shape->dims[i] == 1 || !varies)
            continue;
        if (*axis >= 0 && *axis != i + shift)
            return false;
        *axis = i + shift;
    }
    OpenConstant open = constant_open(context, constant);
    Tensor part = {varies ? constant->type : type_with_shape(context, constant->type, SCALAR_SHAPE),
                   open.tensor.data};
    *numbers = tensor_convert(context, &part, ELEMENT_F64);
    constant_close(context, &open);
    return true;
}

static double number_for(const Tensor *numbers, size_t index)
{
    return tensor_get_float(numbers, numbers->type->shape.rank ? (int64_t)index : 0);
}

bool nn_match_conversion(Context *context, const Op *op, Quantized *quantized)
{
    if (!nn_is(op, NN_QUANTIZE) && !nn_is(op, NN_DEQUANTIZE))
        return false;
    Value *input = op->operands[QUANTIZE_INPUT];
    Tensor given_scales, given_zero_points;
    int axis = -1;
    if (op->operands[QUANTIZE_SCALE]->type->element != ELEMENT_F32 ||
        !read_parameter(context, op->operands[QUANTIZE_SCALE], input->type, &axis, &given_scales) ||
        !read_parameter(context, op->operands[QUANTIZE_ZERO_POINT], input->type, &axis, &given_zero_points))
        return false;
    size_t count = axis < 0 ? 1 : (size_t)type_dim(input->type, axis);
    double *scales = NEW_ARRAY(context->arena, double, count);
    int64_t *zero_points = NEW_ARRAY(context->arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        double zero_point = number_for(&given_zero_points, i);
        scales[i] = number_for(&given_scales, i);
        if (!isnormal((float)scales[i]) || scales[i] < 0 || fabs(zero_point) > UINT32_MAX)
            return false;
        zero_points[i] = (int64_t)zero_point;
    }
    *quantized = (Quantized){op->results[0]->producer, nn_is(op, NN_QUANTIZE) ? op->results[0] : input,
                             (Quantization){axis, count, scales, zero_points}};
    return true;
}

bool nn_match_dequantized(Context *context, const Value *real, Quantized *quantized)
{
    return nn_producer(real, NN_DEQUANTIZE) && nn_match_conversion(context, real->producer, quantized);
}

Op *nn_sole_reader(const Value *value)
{
    Op *reader = NULL;
    FOR_EACH_USE(use, value) {
        if (nn_is(use->user, NN_SHAPE))
            continue;
        if (reader && reader != use->user)
            return NULL;
        reader = use->user;
    }
    return reader;
}

bool nn_match_quantized(Context *context, const Value *real, Quantized *quantized)
{
    const Op *reader = nn_sole_reader(real);
    return nn_is(reader, NN_QUANTIZE) && reader->operands[QUANTIZE_INPUT] == real &&
           nn_match_conversion(context, reader, quantized);
}

bool quantized_alike(const Quantized *a, const Quantized *b)
{
    const Quantization *p = &a->parameters, *q = &b->parameters;
    bool alike = a->integers->type->element == b->integers->type->element && p->axis == q->axis &&
                 p->count == q->count;
    for (size_t i = 0; alike && i < p->count; i++)
        alike = p->scales[i] == q->scales[i] && p->zero_points[i] == q->zero_points[i];
    return alike;
}

bool nn_is_dequantized_constant(Context *context, const Value *real)
{
    Quantized quantized;
    return nn_match_dequantized(context, real, &quantized) && nn_known_constant(context, quantized.integers);
}

bool nn_match_group(Context *context, const Op *op, QuantizedGroup *group)
{
    if (op->result_count != 1 || op_stays_float(op))
        return false;
    Op *reader = nn_sole_reader(op->results[0]);
    group->activation = nn_is(reader, NN_RELU) || nn_is(reader, NN_CLAMP) ? reader : NULL;
    return nn_match_quantized(context, (group->activation ? reader : op)->results[0], &group->result);
}

bool nn_keeps_scale(const Op *op, int operand)
{
    enum { FIRST = 1, SECOND = 2, THIRD = 4, ALL = 8 };
    static const uint8_t operands[NN_OP_COUNT + 1] = {
        [NN_RESHAPE] = FIRST,
        [NN_EXPAND_DIMS] = FIRST,
        [NN_SQUEEZE] = FIRST,
        [NN_TRANSPOSE] = FIRST,
        [NN_BROADCAST] = FIRST,
        [NN_TILE] = FIRST,
        [NN_CONCAT] = ALL,
        [NN_STACK] = ALL,
        [NN_SPLIT] = FIRST,
        [NN_SLICE] = FIRST,
        [NN_REVERSE] = FIRST,
        [NN_PAD] = FIRST | THIRD,
        [NN_DEPTH_TO_SPACE] = FIRST,
        [NN_SPACE_TO_DEPTH] = FIRST,
        [NN_BATCH_TO_SPACE] = FIRST,
        [NN_GATHER] = FIRST,
        [NN_GATHER_ND] = FIRST,
        [NN_SELECT] = SECOND | THIRD,
        [NN_MAX] = ALL,
        [NN_MIN] = ALL,
        [NN_MAX_POOL] = FIRST,
        [NN_REDUCE_MAX] = FIRST,
        [NN_REDUCE_MIN] = FIRST,
    };
    unsigned set = operands[nn_code(op)];
    return set == ALL || (operand < 3 && (set >> operand & 1));
}

bool picks_from_one(Context *context, const Op *op)
{
    double fill = 0;
    if (nn_is(op, NN_PAD))
        return nn_known_uniform(context, op->operands[2], &fill) && fill == 0;
    /* A clamp to a range without 0 may give what its operand never holds. */
    if (nn_is(op, NN_CLAMP))
        return op_float(op, "min") <= 0 && op_float(op, "max") >= 0;
    return op->operand_count == 1 || !nn_keeps_scale(op, 1);
}

bool holds_lowest_int8(Context *context, const Constant *weights)
{
    if (weights->is_elided)
        return false;
    OpenConstant open = constant_open(context, weights);
    bool holds = memchr(open.tensor.data, INT8_MIN, type_bytes(weights->type)) != NULL;
    constant_close(context, &open);
    return holds;
}

static Value *convert(Builder *b, NnOp code, Value *x, Element storage, const Quantization *parameters)
{
    Context *context = b->context;
    Shape shape = SCALAR_SHAPE;
    for (int axis = parameters->axis; axis >= 0 && axis < value_rank(x); axis++)
        shape_append(&shape, axis == parameters->axis ? (int64_t)parameters->count : 1);
    Ints zero_points = {parameters->zero_points, (int)parameters->count};
    const Type *zero_type =
        type_tensor(context, storage, ints_all(zero_points, zero_points.items[0]) ? SCALAR_SHAPE : shape);
    Value *scale = nn_constant(
        b, constant_floats(context, type_tensor(context, ELEMENT_F32, shape), parameters->scales));
    Value *zero_point = nn_constant(b, constant_integers(context, zero_type, zero_points.items));
    return nn_op(b, code, VALUES(x, scale, zero_point), NO_ATTRS);
}

Value *nn_quantize(Builder *b, Value *x, Element storage, const Quantization *parameters)
{
    return convert(b, NN_QUANTIZE, x, storage, parameters);
}

Value *nn_dequantize(Builder *b, Value *integers, const Quantization *parameters)
{
    return convert(b, NN_DEQUANTIZE, integers, integers->type->element, parameters);
}

Quantization quantization_of_sums(Context *context, double input_scale, const Quantization *weights)
{
    double *scales = NEW_ARRAY(context->arena, double, weights->count);
    for (size_t i = 0; i < weights->count; i++)
        scales[i] = (float)(input_scale * weights->scales[i]);
    return (Quantization){weights->axis < 0 ? -1 : 0, weights->count, scales,
                          NEW_ARRAY(context->arena, int64_t, weights->count)};
}

const Constant *quantize_bias(Context *context, const Constant *bias, const Quantization *sums,
                              Element storage)
{
    /* An integer near the end of its range may come back from f32 a little beyond it. Kernels keep 64-bit
     * sums in 48. */
    const double slack = 1 + 1e-6, most = storage == ELEMENT_I32 ? INT32_MAX : 0x1p46;
    const Type *type = type_with_element(context, bias->type, storage);
    int64_t count = type_count(type);
    if (bias->is_elided)
        return constant_elided(context, type, NULL);
    bool fits = sums->count == 1 || sums->count == (size_t)count;
    int64_t *integers = NEW_ARRAY(context->arena, int64_t, count);
    OpenConstant open = constant_open(context, bias);
    for (int64_t i = 0; fits && i < count; i++) {
        double steps = round(tensor_get_float(&open.tensor, i) / sums->scales[sums->count == 1 ? 0 : i]);
        fits = fabs(steps) <= most * slack;
        integers[i] = fits ? (int64_t)fmax(-most, fmin(steps, most)) : 0;
    }
    constant_close(context, &open);
    return fits ? constant_integers(context, type, integers) : NULL;
}
