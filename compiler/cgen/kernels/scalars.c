/* What the formulas in scalars.def call. */
#include "compiler/cgen/kernels/number.h"

/* quotient_T: of signed integers, wrapping. The caller reports a divisor of 0. */
INLINE Number quotient_T(Number a, Number b)
{
    return (Number)(b == 0 ? 0 : b == -1 ? (Number)(0 - (Bits)a) : a / b);
}

/* rest_T: of signed integers, with the sign of a. */
INLINE Number rest_T(Number a, Number b)
{
    return (Number)(b == 0 || b == -1 ? 0 : a % b);
}

/* floor_quotient_T: of signed integers, rounded down. */
INLINE Number floor_quotient_T(Number a, Number b)
{
    Number rest = rest_T(a, b);
    return (Number)(quotient_T(a, b) - (rest != 0 && (rest < 0) != (b < 0)));
}

/* floor_rest_T: gives a remainder the divisor's sign. */
INLINE Number floor_rest_T(Number rest, Number b)
{
    return rest != 0 && (rest < 0) != (b < 0) ? (Number)(rest + b) : rest;
}

/* power_T: of integers, wrapping. */
INLINE Number power_T(Number base, Number exponent)
{
    Bits result = 1, factor = (Bits)base;
    for (Bits bits = (Bits)exponent; bits; bits >>= 1, factor *= factor)
        result *= bits & 1 ? factor : 1;
    return (Number)result;
}

/* shift_count_T: clamped to the type's width. */
INLINE int shift_count_T(Number count)
{
    return (int)clamp_T(count, 0, (Number)(8 * sizeof(Number) - 1));
}

/* shift_right_T: of a signed integer, keeping its sign. */
INLINE Number shift_right_T(Number x, int count)
{
    return (Number)(x < 0 ? ~(~x >> count) : x >> count);
}

/* saturate_T: a float as an integer, truncated; NaN gives 0. */
INLINE Number saturate_T(double x)
{
    return (Number)(x <= (double)LOWEST ? LOWEST : x >= (double)HIGHEST ? HIGHEST : isnan(x) ? 0 : (Number)x);
}

/* float_of_bits: the same bits. */
INLINE float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* bits_of_float: the same bits. */
INLINE uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* round_to_odd: a float that rounds to 16 bits as the double itself would. */
INLINE float round_to_odd(double value)
{
    float near = (float)value;
    if (isnan(value) || (double)near == value)
        return near;
    return float_of_bits((bits_of_float(near) - (fabs((double)near) > fabs(value))) | 1);
}

/* widen_half: IEEE's 16-bit float as a float. */
INLINE float widen_half(uint16_t bits)
{
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16, magnitude = (uint32_t)(bits & 0x7fff) << 13;
    if ((bits & 0x7c00) == 0x7c00)
        return float_of_bits(sign | 0x7f800000 | magnitude);
    return float_of_bits(sign | magnitude) * float_of_bits((uint32_t)(127 + 112) << 23);
}

/* narrow_to_half: rounds to the nearest even. Adding 0.5 does that for a subnormal. */
INLINE uint16_t narrow_to_half(float value)
{
    float size = fabsf(value);
    uint32_t sign = bits_of_float(value) >> 16 & 0x8000, bits = bits_of_float(size);
    if (isnan(value))
        return 0x7e00;
    if (size >= 65520)
        return (uint16_t)(sign | 0x7c00);
    if (size < 1.0F / 16384)
        return (uint16_t)(sign | (bits_of_float(size + 0.5F) - bits_of_float(0.5F)));
    return (uint16_t)(sign | (bits - ((uint32_t)112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13);
}

/* widen_bfloat: a bfloat16 as a float. */
INLINE float widen_bfloat(uint16_t bits)
{
    return float_of_bits((uint32_t)bits << 16);
}

/* narrow_to_bfloat: rounds to the nearest even. */
INLINE uint16_t narrow_to_bfloat(float value)
{
    uint32_t bits = bits_of_float(value);
    return (uint16_t)(isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
