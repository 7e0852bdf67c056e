/* Windows on any element type. */
#include "compiler/cgen/kernels/number.h"
#include "compiler/cgen/kernels/window.h"

/* conv_T: for doubles, and for integers as unsigned ones, which wrap. */
STEP void conv_T(Number *y, const Number *x, const Number *filter, const Number *bias, const Window *window)
{
    ptrdiff_t inputs = window->inputs, depth = filter_depth(window);
    for (Cursor at = cursor_start(window); at.batch < window->batches; cursor_advance(&at, window)) {
        for (ptrdiff_t output = 0; output < window->groups * window->outputs; output++) {
            ptrdiff_t group = output / window->outputs;
            Number sum = bias[output];
            FOR_EACH_TAP(at, d, h, w) {
                const Number *cell = x + (tap_pixel(window, &at, d, h, w) * window->groups + group) * inputs;
                const Number *weights = filter + output * depth + tap_index(window, d, h, w) * inputs;
                for (ptrdiff_t i = 0; i < inputs; i++)
                    sum += cell[i] * weights[i];
            }
            *y++ = sum;
        }
    }
}

/* max_pool_T: padding never wins. */
STEP void max_pool_T(Number *RESTRICT y, const Number *RESTRICT x, const Window *window)
{
    const ptrdiff_t channels = window->groups;
    for (Cursor at = cursor_start(window); at.batch < window->batches; cursor_advance(&at, window)) {
        for (ptrdiff_t c = 0; c < channels; c++)
            y[c] = LOWEST;
        FOR_EACH_TAP(at, d, h, w) {
            const Number *cell = x + tap_pixel(window, &at, d, h, w) * channels;
            for (ptrdiff_t c = 0; c < channels; c++)
                y[c] = max_T(y[c], cell[c]);
        }
        y += channels;
    }
}

/* average_pool_T: of floats. Padding is not counted. */
STEP void average_pool_T(Number *RESTRICT y, const Number *RESTRICT x, const Window *window)
{
    const ptrdiff_t channels = window->groups;
    for (Cursor at = cursor_start(window); at.batch < window->batches; cursor_advance(&at, window)) {
        ptrdiff_t count = 0;
        for (ptrdiff_t c = 0; c < channels; c++)
            y[c] = 0;
        FOR_EACH_TAP(at, d, h, w) {
            const Number *cell = x + tap_pixel(window, &at, d, h, w) * channels;
            for (ptrdiff_t c = 0; c < channels; c++)
                y[c] += cell[c];
            count++;
        }
        for (ptrdiff_t c = 0; c < channels; c++)
            y[c] /= (Number)count; /* NOLINT(clang-analyzer-core.DivideZero): a float, and NaN is meant */
        y += channels;
    }
}
