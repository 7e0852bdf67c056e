/* Choosing a range that leaves a value's rare extremes out. */
#pragma once

#include "compiler/passes/quantize/annotation.h"

enum { BINS = 2048 };

/* How many elements fell into each of the equal parts of a range. Zeros, which every scale holds exactly,
 * are not counted. */
typedef struct {
    uint64_t counts[BINS];
} Histogram;

void histogram_add(Histogram *histogram, Range range, const float *numbers, int64_t count);
/* What is left without that share of the elements at each end. */
Range range_by_percentile(const Histogram *histogram, Range range, double share);
/* The range in whose 256 steps the elements have the least squared error. */
Range range_by_error(const Histogram *histogram, Range range);
