#include "compiler/nn/evaluate/number.h"

static float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float widen_bf16(uint16_t bits)
{
    return float_of_bits((uint32_t)bits << 16);
}

/* Shifted into place, the bits are an f32 that is too small by the difference of the exponents' biases. */
static float widen_f16(uint16_t bits)
{
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16, magnitude = (uint32_t)(bits & 0x7fff) << 13;
    if ((bits & 0x7c00) == 0x7c00)
        return float_of_bits(sign | 0x7f800000 | magnitude);
    return float_of_bits(sign | magnitude) * 0x1p112F;
}

static uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Adding 0.5 rounds a subnormal to f16's last place; a normal number's bits round to even as an integer. */
static uint16_t narrow_to_f16(float value)
{
    float size = fabsf(value);
    uint32_t sign = bits_of_float(value) >> 16 & 0x8000, bits = bits_of_float(size);
    if (isnan(value))
        return 0x7e00;
    if (size >= 65520)
        return (uint16_t)(sign | 0x7c00);
    if (size < 0x1p-14F)
        return (uint16_t)(sign | (bits_of_float(size + 0.5F) - bits_of_float(0.5F)));
    return (uint16_t)(sign | (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13);
}

#define WIDEN(Source, convert)                            \
    for (int64_t i = 0; i < count; i++)                   \
        to[i] = convert(((const Source *)from->data)[i]); \
    return true

/* The types that weights are stored in have a loop of their own. */
static bool cast_to_f32(float *to, const Tensor *from, int64_t count)
{
    switch (from->type->element) {
    case ELEMENT_I8:
        WIDEN(int8_t, (float));
    case ELEMENT_U8:
        WIDEN(uint8_t, (float));
    case ELEMENT_I32:
        WIDEN(int32_t, (float));
    case ELEMENT_F16:
        WIDEN(uint16_t, widen_f16);
    case ELEMENT_BF16:
        WIDEN(uint16_t, widen_bf16);
    case ELEMENT_F64:
        WIDEN(double, (float));
    default:
        return false;
    }
}

void evaluate_cast(Evaluation *evaluation)
{
    const Tensor *from = evaluation->inputs, *to = evaluation->outputs;
    int64_t count = type_count(to->type), work = 0;
    if (from->type->element == to->type->element) {
        evaluate_copy(evaluation);
        return;
    }
    if (to->type->element == ELEMENT_F32 && cast_to_f32(to->data, from, count))
        return;
    if (to->type->element == ELEMENT_F16 && from->type->element == ELEMENT_F32) {
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)to->data)[i] = narrow_to_f16(((const float *)from->data)[i]);
        return;
    }
    bool through_float =
        type_is_float(from->type) || (from->type->element == ELEMENT_U64 && type_is_float(to->type));
    for (int64_t i = 0; i < count && keep_working(evaluation->context, &work, 1); i++) {
        if (through_float)
            tensor_set_float(to, i, tensor_get_float(from, i));
        else
            tensor_set_integer(to, i, tensor_get_integer(from, i));
    }
}
