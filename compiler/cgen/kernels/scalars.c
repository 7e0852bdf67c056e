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

/* exp_of_sum: e^(large + small), without rounding the sum. A call of libm keeps a loop from being vectorized,
 * so where vectors are wide this stands in. It picks by masks, which a compiler does not turn into branches.
 */
#if defined(__AVX2__) && !defined(__OPTIMIZE_SIZE__) && !defined(SMELT_PLAIN_C)
#define OWN_EXPONENTIALS
INLINE float pick_float(int condition, float a, float b)
{
    uint32_t mask = 0 - (uint32_t)condition;
    return float_of_bits((bits_of_float(a) & mask) | (bits_of_float(b) & ~mask));
}

INLINE float exp_of_sum(float large, float small)
{
    const float rounder = 12582912; /* adding 1.5 * 2^23 leaves the nearest integer in the low bits */
    const int vanishes = large < -104;
    large = pick_float(vanishes, 0, pick_float(large > 100, 100, large));
    float shifted = (large + small) * 1.44269504F + rounder, n = shifted - rounder;
    float r = large - n * 0.693359375F + small + n * 2.12194440e-4F;
    /* (e^r - 1 - r) / r^2, interpolated at the Chebyshev points of [-0.35, 0.35]. */
    float series = 1.98919704e-4F * r + 1.39345322e-3F;
    series = (series * r + 8.33331048e-3F) * r + 4.16664556e-2F;
    series = (series * r + 0.166666672F) * r + 0.5F;
    /* 2^n is two factors, since it may be beyond a float's range. */
    uint32_t exponents = bits_of_float(shifted) - bits_of_float(rounder) + 2 * 127, half = exponents / 2;
    float power =
        (series * (r * r) + r + 1) * float_of_bits(half << 23) * float_of_bits((exponents - half) << 23);
    return pick_float(vanishes, 0, power);
}
#endif

/* exp_f32: within an ulp or two. */
INLINE float exp_f32(float x)
{
#ifdef OWN_EXPONENTIALS
    return exp_of_sum(x, 0);
#else
    return expf(x);
#endif
}

/* erfc_f32: within a millionth of the result, with log(erfc(z) / t) + z^2 interpolated at the Chebyshev
 * points of t in [2/13, 1]. */
INLINE float erfc_f32(float x)
{
#ifdef OWN_EXPONENTIALS
    float z = pick_float(fabsf(x) > 11, 11, fabsf(x)), t = 2 / (2 + z);
    float head = float_of_bits(bits_of_float(z) & 0xfffff000); /* whose square is exact */
    float fit = ((0.156007707F * t - 0.740447462F) * t + 1.29511845F) * t - 0.877499819F;
    fit = ((fit * t + 0.0668377802F) * t - 0.075198926F) * t + 0.059956342F;
    fit = ((fit * t + 0.381488562F) * t + 0.99921304F) * t - 1.26547551F;
    float tail = t * exp_of_sum(-head * head, (head - z) * (head + z) + fit);
    return pick_float(x < 0, 2 - tail, tail);
#else
    return erfcf(x);
#endif
}

/* exp_f64: libm's. */
INLINE double exp_f64(double x)
{
    return exp(x);
}

/* erfc_f64: libm's. */
INLINE double erfc_f64(double x)
{
    return erfc(x);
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
