/* Each round of one hash waits for the round before, so a processor with SHA extensions has time for a second
 * hash in between. */
#include "proto/digest_lanes.h"

#include "proto/processor.h"

#if PROCESSOR_IS_X86
#include <endian.h>
#include <immintrin.h>
#include <string.h>

#define WITH_SHA __attribute__((target("sha,ssse3")))

enum { LANES = 2 };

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
    compress(states, chunk_padding, chunk_padding, BLOCK_SIZE);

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
