#include "proto/digest_pair.h"

#include "proto/processor.h"

#if PROCESSOR_IS_X86
#include <endian.h>
#include <immintrin.h>
#include <string.h>

#define WITH_SHA __attribute__((target("sha,ssse3")))

enum { BLOCK_SIZE = 64, LANES = 2 };

/* FIPS 180-4, 4.2.2 and 5.3.3. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
static const uint32_t initial_state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                          0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

/* The instructions keep the words a to h in two registers. This is each word's place in them. */
static const int word_places[8] = {3, 2, 7, 6, 1, 0, 5, 4};

typedef struct {
    __m128i abef, cdgh;
} State;

static __m128i load(const void *memory)
{
    return _mm_loadu_si128(memory);
}

/* Rounds 4 * step to 4 * step + 3. `words` is a ring of the last 16 words of the message schedule. */
WITH_SHA static inline void four_rounds(State *state, __m128i words[4], const uint8_t *block, size_t step)
{
    __m128i *next = &words[step % 4];
    if (step < 4) {
        __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
        *next = _mm_shuffle_epi8(load(block + 16 * step), big_endian);
    } else {
        __m128i last = words[(step + 3) % 4];
        __m128i sum = _mm_add_epi32(_mm_sha256msg1_epu32(*next, words[(step + 1) % 4]),
                                    _mm_alignr_epi8(last, words[(step + 2) % 4], 4));
        *next = _mm_sha256msg2_epu32(sum, last);
    }
    __m128i input = _mm_add_epi32(*next, load(round_constants + 4 * step));
    state->cdgh = _mm_sha256rnds2_epu32(state->cdgh, state->abef, input);
    state->abef = _mm_sha256rnds2_epu32(state->abef, state->cdgh, _mm_shuffle_epi32(input, 0x0e));
}

static State add_states(State a, State b)
{
    return (State){_mm_add_epi32(a.abef, b.abef), _mm_add_epi32(a.cdgh, b.cdgh)};
}

WITH_SHA static void compress(State states[LANES], const uint8_t *first, const uint8_t *second, size_t size)
{
    for (size_t at = 0; at < size; at += BLOCK_SIZE) {
        State a = states[0], b = states[1];
        __m128i a_words[4], b_words[4];
#pragma GCC unroll 16
        for (size_t step = 0; step < 16; step++) {
            four_rounds(&a, a_words, first + at, step);
            four_rounds(&b, b_words, second + at, step);
        }
        states[0] = add_states(states[0], a);
        states[1] = add_states(states[1], b);
    }
}

bool digest_pair(const uint8_t *data, Digest digests[2])
{
    if (!CPU_FEATURE_ACTIVE(SHA) || !CPU_FEATURE_ACTIVE(SSSE3))
        return false;
    uint32_t words[8];
    for (int i = 0; i < 8; i++)
        words[word_places[i]] = initial_state[i];
    State start = {load(words), load(words + 4)}, states[LANES] = {start, start};
    compress(states, data, data + CHUNK_SIZE, CHUNK_SIZE);

    uint8_t padding[BLOCK_SIZE] = {0x80};
    uint64_t bits = htobe64((uint64_t)CHUNK_SIZE * 8);
    memcpy(padding + BLOCK_SIZE - sizeof bits, &bits, sizeof bits);
    compress(states, padding, padding, BLOCK_SIZE);

    for (int lane = 0; lane < LANES; lane++) {
        memcpy(words, &states[lane], sizeof words);
        for (size_t i = 0; i < 8; i++)
            memcpy(digests[lane].bytes + 4 * i, &(uint32_t){htobe32(words[word_places[i]])}, 4);
    }
    return true;
}
#else
bool digest_pair(const uint8_t *data, Digest digests[2])
{
    (void)data, (void)digests;
    return false;
}
#endif
