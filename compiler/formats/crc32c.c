#include "compiler/formats/crc32c.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#define HARDWARE_TARGET __attribute__((target("sse4.2")))
#define HARDWARE_PRESENT __builtin_cpu_supports("sse4.2")
#define HARDWARE_WORD _mm_crc32_u64
#define HARDWARE_BYTE _mm_crc32_u8
#elif defined(__ARM_FEATURE_CRC32) && defined(__AARCH64EL__)
#include <arm_acle.h>
#define HARDWARE_TARGET
#define HARDWARE_PRESENT true
#define HARDWARE_WORD __crc32cd
#define HARDWARE_BYTE __crc32cb
#endif

/* Polynomials are held reflected: the top bit is the constant term. */
#define POLYNOMIAL UINT32_C(0x82f63b78)
#define ONE UINT32_C(0x80000000)

static uint32_t times_x(uint32_t a)
{
    return a >> 1 ^ (POLYNOMIAL & -(a & 1));
}

uint32_t crc32c_portable(uint32_t crc, Text bytes)
{
    uint32_t table[256];
    for (uint32_t i = 0; i < COUNT_OF(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = times_x(table[i]);
    }
    crc = ~crc;
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ table[(uint8_t)crc ^ (uint8_t)bytes.data[i]];
    return ~crc;
}

#ifdef HARDWARE_WORD
/* Below this, joining the lanes costs more than they save. */
enum { SHORTEST_LANE = 4096 };

static uint32_t multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (; a != 0; a <<= 1, b = times_x(b))
        product ^= b & -(a >> 31);
    return product;
}

/* The factor by which that many further bytes move a state. */
static uint32_t shift_for(size_t size)
{
    uint32_t result = ONE;
    for (uint32_t power = ONE >> 8; size != 0; size >>= 1, power = multiply(power, power))
        if (size & 1)
            result = multiply(result, power);
    return result;
}

static uint64_t word_at(const char *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

/* The instruction takes three cycles but can start in each, so three lanes run side by side. */
HARDWARE_TARGET static uint32_t crc32c_hardware(uint32_t crc, Text bytes)
{
    const char *data = bytes.data;
    size_t lane = bytes.size / 24 * 8, at = 0;
    uint64_t first = ~crc, second = 0, third = 0;
    if (lane >= SHORTEST_LANE) {
        for (size_t i = 0; i < lane; i += 8) {
            first = HARDWARE_WORD(first, word_at(data + i));
            second = HARDWARE_WORD(second, word_at(data + lane + i));
            third = HARDWARE_WORD(third, word_at(data + 2 * lane + i));
        }
        uint32_t shift = shift_for(lane);
        first = multiply(multiply((uint32_t)first, shift) ^ (uint32_t)second, shift) ^ third;
        at = 3 * lane;
    }
    for (; at + 8 <= bytes.size; at += 8)
        first = HARDWARE_WORD(first, word_at(data + at));
    for (; at < bytes.size; at++)
        first = HARDWARE_BYTE((uint32_t)first, (uint8_t)data[at]);
    return ~(uint32_t)first;
}
#endif

uint32_t crc32c(uint32_t crc, Text bytes)
{
#ifdef HARDWARE_WORD
    if (HARDWARE_PRESENT)
        return crc32c_hardware(crc, bytes);
#endif
    return crc32c_portable(crc, bytes);
}
