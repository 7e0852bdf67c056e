/* The kernels are the source text of generated programs. Each definition starts with a comment of the form
 * "name: summary", and is copied into a program that mentions the name; what stands before a file's first
 * such comment is not. They are C99 and C++ at once. */
#pragma once

/* preamble: define SMELT_PLAIN_C to do without any extension to C99. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the weights are little-endian"
#endif

#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#endif

/* A step that is not inlined cannot be reordered with another that uses its memory for another type. */
#if defined(__GNUC__) && !defined(SMELT_PLAIN_C)
#define STEP static __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define ALIGNED __attribute__((aligned(64)))
#define RESTRICT __restrict__
#else
#define STEP static
#define INLINE static inline
#define ALIGNED
#define RESTRICT
#endif

/* Sums of products use fused multiply-adds, whatever the compiler's flags say; nothing else does. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(SMELT_PLAIN_C)
#pragma GCC optimize("fp-contract=off")
#define FUSED __attribute__((optimize("fp-contract=fast")))
#else
#define FUSED
#endif

enum { BAD_INDEX = 1, ZERO_DIVISOR = 2 };

/* least_of: the lesser of two sizes. */
INLINE ptrdiff_t least_of(ptrdiff_t a, ptrdiff_t b)
{
    return a < b ? a : b;
}
