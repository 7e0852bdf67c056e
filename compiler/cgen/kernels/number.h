/* A definition whose name ends in _T is copied for each element type that it is used with, as _f32, _i8 and
 * so on. These names are replaced in the copy; here they stand for one type, so that the files compile. */
#pragma once

#include "compiler/cgen/kernels/base.h"

typedef int32_t Number;
typedef uint32_t Bits; /* unsigned, and as wide as both Number and int */
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX

/* is_nan_T: false of every integer. */
INLINE int is_nan_T(Number x)
{
    return x != x; /* NOLINT(misc-redundant-expression) */
}

/* max_T: the greater, or NaN if either is. */
INLINE Number max_T(Number a, Number b)
{
    return a < b || is_nan_T(b) ? b : a;
}

/* min_T: the lesser, or NaN if either is. */
INLINE Number min_T(Number a, Number b)
{
    return b < a || is_nan_T(b) ? b : a;
}

/* clamp_T: NaN stays. */
INLINE Number clamp_T(Number x, Number lowest, Number highest)
{
    x = x < lowest ? lowest : x;
    return x > highest ? highest : x;
}
