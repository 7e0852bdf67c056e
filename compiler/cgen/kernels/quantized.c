/* Kernels on 8-bit integers. They round as LiteRT's reference kernels do. */
#include "compiler/cgen/kernels/number.h"
#include "compiler/cgen/kernels/window.h"

/* saturate_sum: to 32 bits. */
INLINE int64_t saturate_sum(int64_t x)
{
    return x < -INT32_MAX ? -INT32_MAX : x > INT32_MAX ? INT32_MAX : x;
}

/* rescale_sum: x * multiplier / 2^31 * 2^shift, rounded after each of the two divisions. */
INLINE int32_t rescale_sum(int64_t x, int32_t multiplier, int32_t shift)
{
    x = saturate_sum(saturate_sum(x) * ((int64_t)1 << (shift > 0 ? shift : 0)));
    int64_t product = x * multiplier, half = (int64_t)1 << 30;
    int32_t high = (int32_t)((product + (product < 0 ? 1 - half : half)) / (2 * half));
    if (shift >= 0)
        return high;
    uint32_t size = high < 0 ? 0 - (uint32_t)high : (uint32_t)high;
    size = (size + ((uint32_t)1 << (-shift - 1))) >> -shift;
    return high < 0 ? -(int32_t)size : (int32_t)size;
}

/* Range: a result's zero point, and the values that it may take. */
typedef struct {
    int32_t zero, lowest, highest;
} Range;

/* quantize_sum_T: `factor` holds a multiplier and a shift. */
INLINE Number quantize_sum_T(int64_t sum, const int32_t *factor, Range range)
{
    int64_t steps = (int64_t)rescale_sum(sum, factor[0], factor[1]) + range.zero;
    return (Number)(steps < range.lowest ? range.lowest : steps > range.highest ? range.highest : steps);
}

/* quantized_conv_T: each output channel has a multiplier, a shift, a bias and its weights' zero point in
 * `channels`. */
STEP void quantized_conv_T(Number *RESTRICT y, const Number *x, const Number *filter, const int32_t *channels,
                           const Window *window, int32_t x_zero, int32_t y_zero, int32_t lowest,
                           int32_t highest)
{
    const Range range = {y_zero, lowest, highest};
    const ptrdiff_t inputs = window->inputs, depth = filter_depth(window);
    for (Cursor at = cursor_start(window); at.batch < window->batches; cursor_advance(&at, window)) {
        const ptrdiff_t taps = window->groups == 1 && window->dilation[2] == 1 ? at.end[2] - at.first[2] : 1;
        for (ptrdiff_t output = 0; output < window->groups * window->outputs; output++) {
            const int32_t *channel = channels + 4 * output;
            const ptrdiff_t group = window->groups == 1 ? 0 : output / window->outputs;
            int32_t sum = 0;
            FOR_EACH_TAP(at, d, h, w) {
                const Number *cell = x + (tap_pixel(window, &at, d, h, w) * window->groups + group) * inputs;
                const Number *weights = filter + output * depth + tap_index(window, d, h, w) * inputs;
                for (ptrdiff_t i = 0; i < taps * inputs; i++)
                    sum += (int32_t)(int16_t)(cell[i] - x_zero) * (int16_t)(weights[i] - channel[3]);
                w += taps - 1;
            }
            *y++ = quantize_sum_T((int64_t)sum + channel[2], channel, range);
        }
    }
}

/* quantized_dense_T: as a conv with a window of one cell, but it rounds just once, halves away from 0. */
STEP void quantized_dense_T(Number *RESTRICT y, const Number *x, const Number *weights,
                            const int32_t *channels, const Window *window, int32_t x_zero, int32_t y_zero,
                            int32_t lowest, int32_t highest)
{
    const ptrdiff_t inputs = window->inputs;
    for (ptrdiff_t row = 0; row < window->batches; row++, x += inputs) {
        for (ptrdiff_t output = 0; output < window->outputs; output++) {
            const int32_t *channel = channels + 4 * output;
            int32_t sum = 0;
            for (ptrdiff_t i = 0; i < inputs; i++)
                sum +=
                    (int32_t)(int16_t)(x[i] - x_zero) * (int16_t)(weights[output * inputs + i] - channel[3]);
            const int64_t product = saturate_sum((int64_t)sum + channel[2]) * channel[0];
            const int64_t size =
                ((product < 0 ? -product : product) + ((int64_t)1 << (31 - channel[1]) >> 1)) >>
                (31 - channel[1]);
            const int64_t steps = (product < 0 ? -size : size) + y_zero;
            *y++ = (Number)(steps < lowest ? lowest : steps > highest ? highest : steps);
        }
    }
}

/* quantized_depthwise_T: as a conv, but with filter[taps, channels], whose zero points are 0. */
STEP void quantized_depthwise_T(Number *RESTRICT y, const Number *x, const Number *filter,
                                const int32_t *channels, const Window *window, int32_t x_zero, int32_t y_zero,
                                int32_t lowest, int32_t highest)
{
    const Range range = {y_zero, lowest, highest};
    for (Cursor at = cursor_start(window); at.batch < window->batches; cursor_advance(&at, window)) {
        for (ptrdiff_t first = 0; first < window->groups; first += 32) {
            const ptrdiff_t count = least_of(window->groups - first, 32);
            int32_t sums[32] = {0};
            FOR_EACH_TAP(at, d, h, w) {
                const Number *cell = x + tap_pixel(window, &at, d, h, w) * window->groups + first;
                const Number *weights = filter + tap_index(window, d, h, w) * window->groups + first;
                for (ptrdiff_t c = 0; c < count; c++)
                    sums[c] += (int32_t)(int16_t)(cell[c] - x_zero) * weights[c];
            }
            for (ptrdiff_t c = 0; c < count; c++) {
                const int32_t *channel = channels + 4 * (first + c);
                *y++ = quantize_sum_T((int64_t)sums[c] + channel[2], channel, range);
            }
        }
    }
}

/* quantized_average_pool_T: the result has the input's scale and zero point. */
STEP void quantized_average_pool_T(Number *RESTRICT y, const Number *x, const Window *window, int32_t lowest,
                                   int32_t highest)
{
    for (Cursor at = cursor_start(window); at.batch < window->batches; cursor_advance(&at, window)) {
        for (ptrdiff_t c = 0; c < window->groups; c++) {
            int32_t sum = 0, count = 0;
            FOR_EACH_TAP(at, d, h, w) {
                sum += x[tap_pixel(window, &at, d, h, w) * window->groups + c];
                count++;
            }
            int32_t mean = count ? (sum > 0 ? sum + count / 2 : sum - count / 2) / count : 0;
            *y++ = (Number)(mean < lowest ? lowest : mean > highest ? highest : mean);
        }
    }
}

/* quantized_add_T: `factors` has those of a, of b, and of their sum, which has 20 more bits. */
STEP void quantized_add_T(Number *y, const Number *a, const Number *b, const int32_t *factors,
                          ptrdiff_t count, int32_t a_zero, int32_t b_zero, int32_t b_sign, int32_t y_zero,
                          int32_t lowest, int32_t highest)
{
    const Range range = {y_zero, lowest, highest};
    const int32_t one = (int32_t)1 << 20;
    for (ptrdiff_t i = 0; i < count; i++) {
        int32_t left = rescale_sum((int64_t)(a[i] - a_zero) * one, factors[0], factors[1]);
        int32_t right = rescale_sum((int64_t)(b[i] - b_zero) * one, factors[2], factors[3]);
        y[i] = quantize_sum_T(left + b_sign * right, factors + 4, range);
    }
}

/* quantized_rescale_T: `factor` holds a multiplier and a shift. */
STEP void quantized_rescale_T(Number *RESTRICT y, const int32_t *RESTRICT sums, const int32_t *factor,
                              ptrdiff_t count, int32_t y_zero, int32_t lowest, int32_t highest)
{
    const Range range = {y_zero, lowest, highest};
    for (ptrdiff_t i = 0; i < count; i++)
        y[i] = quantize_sum_T(sums[i], factor, range);
}

/* quantized_table_T: the table has an entry for each value, from the lowest on. */
STEP void quantized_table_T(Number *y, const Number *x, const Number *table, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        y[i] = table[x[i] - LOWEST];
}

/* transposed_cell: the input cell that a tap joins to the cursor's output cell along an axis, or -1. */
INLINE ptrdiff_t transposed_cell(const Window *window, const Cursor *at, int axis, ptrdiff_t tap)
{
    ptrdiff_t reach = at->cell[axis] + window->before[axis] - tap * window->dilation[axis],
              cell = reach / window->stride[axis];
    return reach >= 0 && reach % window->stride[axis] == 0 && cell < window->input[axis] ? cell : -1;
}

/* quantized_conv_transpose_T: as a conv, on one or two spatial axes. */
STEP void quantized_conv_transpose_T(Number *RESTRICT y, const Number *x, const Number *filter,
                                     const int32_t *channels, const Window *window, int32_t x_zero,
                                     int32_t y_zero, int32_t lowest, int32_t highest)
{
    const Range range = {y_zero, lowest, highest};
    const ptrdiff_t inputs = window->inputs, depth = filter_depth(window);
    for (Cursor at = cursor_start(window); at.batch < window->batches; cursor_advance(&at, window)) {
        for (ptrdiff_t output = 0; output < window->groups * window->outputs; output++) {
            const int32_t *channel = channels + 4 * output;
            int32_t sum = 0;
            for (ptrdiff_t h = 0; h < window->size[1]; h++) {
                const ptrdiff_t row = transposed_cell(window, &at, 1, h);
                for (ptrdiff_t w = 0; row >= 0 && w < window->size[2]; w++) {
                    const ptrdiff_t column = transposed_cell(window, &at, 2, w);
                    if (column < 0)
                        continue;
                    const ptrdiff_t pixel = (at.batch * window->input[1] + row) * window->input[2] + column;
                    const Number *cell = x + (pixel * window->groups + output / window->outputs) * inputs;
                    const Number *weights = filter + output * depth + tap_index(window, 0, h, w) * inputs;
                    for (ptrdiff_t i = 0; i < inputs; i++)
                        sum += (int32_t)(int16_t)(cell[i] - x_zero) * (int16_t)(weights[i] - channel[3]);
                }
            }
            *y++ = quantize_sum_T((int64_t)sum + channel[2], channel, range);
        }
    }
}
