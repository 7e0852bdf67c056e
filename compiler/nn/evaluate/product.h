/* The one kernel behind matmul, dense and the convolutions. */
#pragma once

#include "compiler/nn/evaluate/number.h"

/* Contiguous rows within a tensor. */
typedef struct {
    const Tensor *tensor;
    int64_t offset, stride;
} Rows;

/* result[i, j] = bias[j] + the sum over k < depth of left[i, k] * right[j, k] */
typedef struct {
    Rows result, left, right;
    Rows bias; /* one row; its tensor may be NULL */
    int64_t rows, columns, depth;
} Product;

/* `work` is the count for keep_working. False once the job has failed or is cancelled. */
bool product_compute(Context *context, const Product *product, int64_t *work);
