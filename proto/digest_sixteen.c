/* Sixteen hashes, one in each lane of AVX-512's vectors. */
#include "proto/digest_lanes.h"
#include "proto/processor.h"

#if PROCESSOR_IS_X86
#include <endian.h>
#include <immintrin.h>
#include <string.h>

#define WITH_AVX512 __attribute__((target("avx512f,avx512bw")))
#define ROTATE(x, bits) ((x) >> (bits) | (x) << (32 - (bits)))

enum { LANES = 16, PREFETCH_DISTANCE = 4 * BLOCK_SIZE };

typedef uint32_t Words __attribute__((vector_size(4 * LANES)));

/* Gives each vector one word of every lane's block. Four perfect shuffles transpose a square of 16. */
WITH_AVX512 static inline void load_blocks(Words words[16], const uint8_t *data, size_t stride)
{
    const __m512i big_endian = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    const __m512i low = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    __m512i rows[2][LANES];
#pragma GCC unroll 16
    for (size_t lane = 0; lane < LANES; lane++) {
        _mm_prefetch(data + lane * stride + PREFETCH_DISTANCE, _MM_HINT_T1);
        rows[0][lane] = _mm512_loadu_si512(data + lane * stride);
    }
#pragma GCC unroll 4
    for (size_t turn = 0; turn < 4; turn++) {
        const __m512i *from = rows[turn % 2];
        __m512i *to = rows[(turn + 1) % 2];
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++) {
            to[2 * i] = _mm512_permutex2var_epi32(from[i], low, from[i + 8]);
            to[2 * i + 1] = _mm512_permutex2var_epi32(from[i], high, from[i + 8]);
        }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; i++)
        words[i] = (Words)_mm512_shuffle_epi8(rows[0][i], big_endian);
}

/* FIPS 180-4, 6.2.2. `words` is a ring of the last 16 words of the message schedule. */
WITH_AVX512 static void compress(Words state[8], const uint8_t *data, size_t stride)
{
    Words words[16];
    load_blocks(words, data, stride);
    Words a = state[0], b = state[1], c = state[2], d = state[3];
    Words e = state[4], f = state[5], g = state[6], h = state[7];
#pragma GCC unroll 64
    for (size_t round = 0; round < 64; round++) {
        if (round >= 16) {
            Words early = words[(round - 15) % 16], late = words[(round - 2) % 16];
            words[round % 16] += (ROTATE(early, 7) ^ ROTATE(early, 18) ^ early >> 3) +
                                 words[(round - 7) % 16] + (ROTATE(late, 17) ^ ROTATE(late, 19) ^ late >> 10);
        }
        Words first = h + round_constants[round] + words[round % 16] + (g ^ (e & (f ^ g))) +
                      (ROTATE(e, 6) ^ ROTATE(e, 11) ^ ROTATE(e, 25));
        Words majority = (Words)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)c, 0xe8);
        Words second = (ROTATE(a, 2) ^ ROTATE(a, 13) ^ ROTATE(a, 22)) + majority;
        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

WITH_AVX512 static void hash_chunks(const uint8_t *data, Digest digests[LANES])
{
    Words state[8];
    for (size_t i = 0; i < 8; i++)
        state[i] = (Words){0} + initial_state[i];
    for (size_t at = 0; at < CHUNK_SIZE; at += BLOCK_SIZE)
        compress(state, data + at, CHUNK_SIZE);
    compress(state, chunk_padding, 0);
    for (size_t lane = 0; lane < LANES; lane++)
        for (size_t i = 0; i < 8; i++)
            memcpy(digests[lane].bytes + 4 * i, &(uint32_t){htobe32(state[i][lane])}, 4);
}

bool digest_sixteen(const uint8_t *data, Digest digests[16])
{
    if (!CPU_FEATURE_ACTIVE(AVX512F) || !CPU_FEATURE_ACTIVE(AVX512BW))
        return false;
    hash_chunks(data, digests);
    return true;
}
#else
bool digest_sixteen(const uint8_t *data, Digest digests[16])
{
    (void)data, (void)digests;
    return false;
}
#endif
