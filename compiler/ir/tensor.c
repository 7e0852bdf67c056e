#include "compiler/ir/tensor.h"

#include <math.h>

typedef struct {
    int fraction_bits, bias;
} HalfFormat;

static const HalfFormat float16 = {10, 15}, bfloat16 = {7, 127};

static double half_to_double(HalfFormat format, uint16_t bits)
{
    int one = 1 << format.fraction_bits, fraction = bits & (one - 1);
    int exponent = (bits & 0x7FFF) >> format.fraction_bits, shift = format.bias + format.fraction_bits;
    double magnitude;
    if (exponent == 2 * format.bias + 1)
        magnitude = fraction ? NAN : INFINITY;
    else
        magnitude = exponent ? ldexp(one + fraction, exponent - shift) : ldexp(fraction, 1 - shift);
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* Rounds once, straight from the double. A fraction that rounds up to 2 carries into the exponent. */
static uint16_t half_from_double(HalfFormat format, double value)
{
    int infinity = (2 * format.bias + 1) << format.fraction_bits, sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return (uint16_t)(infinity | 1 << (format.fraction_bits - 1));
    int exponent = ilogb(value) < 1 - format.bias ? 1 - format.bias : ilogb(value);
    if (exponent > format.bias)
        return (uint16_t)(sign | infinity);
    int steps = (int)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + format.bias - 1) << format.fraction_bits) + steps));
}

static int64_t saturate(const ElementInfo *info, double value)
{
    if (isnan(value))
        return 0;
    if (value <= (double)info->lowest)
        return info->lowest;
    if (value >= (double)info->highest)
        return (int64_t)info->highest;
    return value < 0 ? (int64_t)value : (int64_t)(uint64_t)value;
}

#define AT(T) (((T *)tensor->data)[index])

double tensor_get_float(const Tensor *tensor, int64_t index)
{
    switch (tensor->type->element) {
    case ELEMENT_F16:
        return half_to_double(float16, AT(uint16_t));
    case ELEMENT_BF16:
        return half_to_double(bfloat16, AT(uint16_t));
    case ELEMENT_F32:
        return AT(float);
    case ELEMENT_F64:
        return AT(double);
    case ELEMENT_U64:
        return (double)AT(uint64_t);
    default:
        return (double)tensor_get_integer(tensor, index);
    }
}

int64_t tensor_get_integer(const Tensor *tensor, int64_t index)
{
    const ElementInfo *info = &element_info[tensor->type->element];
    if (info->is_float)
        return saturate(&element_info[ELEMENT_I64], tensor_get_float(tensor, index));
    if (!info->is_integer)
        return AT(uint8_t) != 0;
    switch (info->size) {
    case 1:
        return info->is_signed ? (int64_t)AT(int8_t) : (int64_t)AT(uint8_t);
    case 2:
        return info->is_signed ? (int64_t)AT(int16_t) : (int64_t)AT(uint16_t);
    case 4:
        return info->is_signed ? (int64_t)AT(int32_t) : (int64_t)AT(uint32_t);
    default:
        return AT(int64_t);
    }
}

void tensor_set_float(const Tensor *tensor, int64_t index, double value)
{
    Element element = tensor->type->element;
    /* Processors differ in the sign of the NaN that they make. */
    value = isnan(value) ? NAN : value;
    if (element == ELEMENT_F32)
        AT(float) = (float)value;
    else if (element == ELEMENT_F64)
        AT(double) = value;
    else if (element_info[element].is_float)
        AT(uint16_t) = half_from_double(element == ELEMENT_F16 ? float16 : bfloat16, value);
    else
        tensor_set_integer(tensor, index,
                           element == ELEMENT_BOOL ? value != 0 : saturate(&element_info[element], value));
}

void tensor_set_integer(const Tensor *tensor, int64_t index, int64_t value)
{
    const ElementInfo *info = &element_info[tensor->type->element];
    if (tensor->type->element == ELEMENT_F32)
        AT(float) = (float)value;
    else if (info->is_float)
        tensor_set_float(tensor, index, (double)value);
    else if (info->size == 1)
        AT(uint8_t) = info->is_integer ? (uint8_t)value : value != 0;
    else if (info->size == 2)
        AT(uint16_t) = (uint16_t)value;
    else if (info->size == 4)
        AT(uint32_t) = (uint32_t)value;
    else
        AT(int64_t) = value;
}

Tensor tensor_convert(Context *context, const Tensor *tensor, Element element)
{
    const Type *type = type_with_element(context, tensor->type, element);
    Tensor converted = {type, arena_allocate(context->arena, type_bytes(type), 1)};
    for (int64_t i = 0, count = type_count(type); i < count; i++) {
        if (type_is_float(tensor->type) || type_is_float(type))
            tensor_set_float(&converted, i, tensor_get_float(tensor, i));
        else
            tensor_set_integer(&converted, i, tensor_get_integer(tensor, i));
    }
    return converted;
}
