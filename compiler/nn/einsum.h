/* The equation of an nn.einsum, with its ellipses spelt out. */
#pragma once

#include "compiler/nn/nn.h"

/* A letter's label is its code. The axes of an ellipsis have the labels below MAX_RANK, aligned at the end.
 */
enum { EINSUM_LABEL_COUNT = 'z' + 1 };

typedef struct {
    Shape *inputs, output;             /* a label for each axis */
    int64_t sizes[EINSUM_LABEL_COUNT]; /* after broadcasting */
} Einsum;

/* Reports an equation that is malformed or does not fit the operands. */
bool einsum_parse(Context *context, const Op *op, Einsum *einsum);
