#pragma once

#include "compiler/cgen/kernels/base.h"

/* LANES: the floats in a register. The registers hold the sums of a tile that is TILE_ROWS high. */
#if !defined(__GNUC__) || defined(SMELT_PLAIN_C) || !(defined(__SSE2__) || defined(__ARM_NEON))
#define LANES 1
#define TILE_ROWS 1
#elif defined(__AVX512F__)
#define LANES 16
#define TILE_ROWS 6
#elif defined(__AVX__)
#define LANES 8
#define TILE_ROWS 6
#elif defined(__aarch64__)
#define LANES 4
#define TILE_ROWS 4
#else
#define LANES 4
#define TILE_ROWS 2
#endif

/* TILE_PANELS: a tile's width. Where a panel is one vector, one panel would take a load for each product. */
#define TILE_PANELS (LANES == 16 ? 4 : 1)

/* Vector: as many floats as a register holds. */
#if LANES == 1
typedef float Vector;
#else
typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef int32_t Mask __attribute__((vector_size(4 * LANES)));
#endif

#if LANES > 1 && defined(__clang__)
/* A bare "unroll" acts before inlining has made the count a constant, and leaves the sums in memory. */
#define UNROLLED _Pragma("clang loop unroll(full)")
#elif LANES > 1 && __GNUC__ >= 8
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif

/* vector_load: from any address. */
INLINE Vector vector_load(const float *from)
{
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

/* vector_store: clamps, and stores at any address. NaN stays. */
INLINE void vector_store(float *to, Vector x, float lowest, float highest)
{
#if LANES == 1
    x = x < lowest ? lowest : x;
    x = x > highest ? highest : x;
#else
    Vector zero = {0}, low = lowest - zero, high = highest - zero;
    Mask below = x < low;
    x = (Vector)(((Mask)x & ~below) | ((Mask)low & below));
    Mask above = x > high;
    x = (Vector)(((Mask)x & ~above) | ((Mask)high & above));
#endif
    memcpy(to, &x, sizeof x);
}
