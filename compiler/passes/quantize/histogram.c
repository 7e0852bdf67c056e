#include "compiler/passes/quantize/histogram.h"

#include <math.h>

void histogram_add(Histogram *histogram, Range range, const float *numbers, int64_t count)
{
    double density = BINS / (range.highest - range.lowest);
    for (int64_t i = 0; i < count; i++) {
        double place = (numbers[i] - range.lowest) * density;
        if (numbers[i] != 0 && place >= 0)
            histogram->counts[place < BINS ? (int)place : BINS - 1]++;
    }
}

/* The range of the bins from `first` up to but not including `end`. */
static Range part_of(Range range, int first, int end)
{
    double width = (range.highest - range.lowest) / BINS;
    return (Range){range.lowest + first * width, range.highest - (BINS - end) * width};
}

static double total_of(const Histogram *histogram)
{
    uint64_t total = 0;
    for (int bin = 0; bin < BINS; bin++)
        total += histogram->counts[bin];
    return (double)total;
}

Range range_by_percentile(const Histogram *histogram, Range range, double share)
{
    uint64_t most = (uint64_t)(total_of(histogram) * share), below = 0, above = 0;
    int first = 0, end = BINS;
    while (end - first > 1 && (above += histogram->counts[end - 1]) <= most)
        end--;
    while (end - first > 1 && (below += histogram->counts[first]) <= most)
        first++;
    return part_of(range, first, end);
}

/* For each number of bins cut off at one end, the squared error of that, in bins. */
static void sum_clipping(const uint64_t *counts, ptrdiff_t step, double *errors)
{
    double count = 0, distance = 0;
    errors[0] = 0;
    for (int cut = 1; cut < BINS; cut++) {
        double added = (double)counts[(cut - 1) * step];
        errors[cut] = errors[cut - 1] + 2 * distance + count + added / 4;
        distance += count + added / 2;
        count += added;
    }
}

Range range_by_error(const Histogram *histogram, Range range)
{
    enum { ROUNDS = 3, STEPS = 255 };
    double errors[2][BINS], total = total_of(histogram), width = (range.highest - range.lowest) / BINS;
    sum_clipping(histogram->counts, 1, errors[0]);
    sum_clipping(histogram->counts + BINS - 1, -1, errors[1]);
    int cuts[2] = {0, 0};
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        int side = turn % 2, best = 0;
        double least = INFINITY;
        for (cuts[side] = 0; cuts[0] + cuts[1] < BINS; cuts[side]++) {
            Range part = part_of(range, cuts[0], BINS - cuts[1]);
            double step = (fmax(part.highest, 0) - fmin(part.lowest, 0)) / STEPS / width;
            double error = errors[side][cuts[side]] + total * step * step / 12;
            best = error < least ? cuts[side] : best;
            least = fmin(error, least);
        }
        cuts[side] = best;
    }
    return part_of(range, cuts[0], BINS - cuts[1]);
}
