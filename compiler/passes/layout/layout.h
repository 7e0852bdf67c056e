/* The parts of layout propagation. A permutation is a Shape, and reads as nn.transpose's attribute. */
#pragma once

#include "compiler/passes/match.h"

Shape permutation_of(const Op *transpose);
Shape permutation_inverse(const Shape *permutation);
/* The one transpose that does `first` and then `second`. */
Shape permutation_then(const Shape *first, const Shape *second);
/* False if it only moves axes of size 1, which costs nothing. */
bool permutation_moves_data(const Shape *permutation, const Shape *shape);
/* Builds on the transpose that made x, if one did. */
Value *transpose_merged(Builder *b, Value *x, const Shape *permutation);

/* permute_op.c. A free op is one that works in any layout. Its data operands, which come first, have at most
 * its rank; its results have its rank unless it removes axes. */
int free_op_rank(const Op *op); /* 0 if the op is not free */
int free_op_data_operands(const Op *op);
/* What puts a result back in order once the op works on permuted data. */
Shape free_op_restoring(const Op *op, const Shape *permutation);
/* Whether targets would have to transpose around the op in that layout. */
bool free_op_is_awkward(const Op *op, const Shape *permutation);
/* The op in another layout, on data that is in that layout already. */
Op *free_op_permuted(Builder *b, const Op *op, const Shape *permutation, Value **data);

/* regions.c: gives each region of the block its best layout, and says whether any changed. */
bool choose_layouts(Context *context, Block *block);

/* patterns.c */
extern const Patterns layout_patterns;
/* Reshapes x to sizes whose unknown ones are x's own, in their order. */
Value *regroup(Builder *b, Value *x, const Shape *sizes);

/* reshapes.c */
extern const Patterns reshape_patterns;
