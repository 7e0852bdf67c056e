/* The families of canonicalize's patterns, a file each. */
#pragma once

#include "compiler/passes/match.h"

extern const Patterns arithmetic_patterns, chain_patterns, choice_patterns, matmul_patterns,
    movement_patterns, region_patterns, size_patterns, sinking_patterns, view_patterns;

/* Whether the number of elements decides every size that the type leaves open. */
bool count_decides_sizes(const Value *value);
/* The same view of another tensor with the same sizes; for a reshape, with as many elements. */
Value *view_again(Builder *b, const Op *view, Value *x);
