/* A hot loop is INLINE, and is compiled again in a function for wider registers. Every form must give the
 * same bits, so none fuses a multiply and an add. */
#pragma once

#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#define WITH_AVX __attribute__((target("avx2")))
#define HAS_AVX __builtin_cpu_supports("avx2")
#define WITH_AVX512 __attribute__((target("avx512f")))
#define HAS_AVX512 __builtin_cpu_supports("avx512f")
#else
#define WITH_AVX
#define HAS_AVX false
#define WITH_AVX512
#define HAS_AVX512 false
#endif
