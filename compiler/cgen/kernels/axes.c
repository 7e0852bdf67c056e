/* Work along one axis of x[outer, size, inner]. */
#include "compiler/cgen/kernels/number.h"

/* sum_rows_T: of floats. Several partial sums are both quicker and more exact than one. */
STEP void sum_rows_T(Number *RESTRICT y, const Number *RESTRICT x, ptrdiff_t outer, ptrdiff_t size)
{
    for (ptrdiff_t row = 0; row < outer; row++, x += size) {
        Number parts[16] = {0}, sum = 0;
        ptrdiff_t whole = size - size % 16;
        for (ptrdiff_t i = 0; i < whole; i += 16)
            for (int part = 0; part < 16; part++)
                parts[part] += x[i + part];
        for (ptrdiff_t i = whole; i < size; i++)
            sum += x[i];
        for (int part = 0; part < 16; part++)
            sum += parts[part];
        y[row] = sum;
    }
}

/* arg_best_T: the first index of the greatest, or of the least. NaN never wins. */
STEP void arg_best_T(int64_t *y, const Number *x, ptrdiff_t outer, ptrdiff_t size, ptrdiff_t inner,
                     int greatest)
{
    for (ptrdiff_t block = 0; block < outer; block++) {
        for (ptrdiff_t line = 0; line < inner; line++, y++) {
            Number best = greatest ? LOWEST : HIGHEST;
            *y = 0;
            for (ptrdiff_t i = 0; i < size; i++) {
                Number number = x[(block * size + i) * inner + line];
                if (greatest ? best < number : number < best) {
                    best = number;
                    *y = i;
                }
            }
        }
    }
}

/* scan_T: running sums or products, of floats or unsigned integers. */
STEP void scan_T(Number *y, const Number *x, ptrdiff_t outer, ptrdiff_t size, ptrdiff_t inner, int multiplies,
                 int exclusive, int reverse)
{
    for (ptrdiff_t block = 0; block < outer; block++) {
        for (ptrdiff_t line = 0; line < inner; line++) {
            Number total = (Number)multiplies;
            for (ptrdiff_t i = 0; i < size; i++) {
                ptrdiff_t index = (block * size + (reverse ? size - 1 - i : i)) * inner + line;
                Number next = multiplies ? total * x[index] : total + x[index];
                y[index] = exclusive ? total : next;
                total = next;
            }
        }
    }
}

/* ranks_below_T: whether x[a] comes after x[b]. NaN is above all, and of equals the first comes first. */
INLINE int ranks_below_T(const Number *x, int32_t a, int32_t b)
{
    if (is_nan_T(x[b]))
        return !is_nan_T(x[a]) || a > b;
    return x[a] < x[b] || (x[a] == x[b] && a > b);
}

/* sift_down_T: puts an index into a heap that has the lowest in rank on top, from `place` down. */
static void sift_down_T(const Number *x, int32_t *heap, ptrdiff_t count, ptrdiff_t place, int32_t index)
{
    for (ptrdiff_t child = 2 * place + 1; child < count; place = child, child = 2 * child + 1) {
        child += child + 1 < count && ranks_below_T(x, heap[child + 1], heap[child]);
        if (!ranks_below_T(x, heap[child], index))
            break;
        heap[place] = heap[child];
    }
    heap[place] = index;
}

/* top_k_T: the k greatest of each row, in order. */
STEP void top_k_T(Number *y, int32_t *heap, const Number *x, ptrdiff_t outer, ptrdiff_t size, ptrdiff_t k)
{
    for (ptrdiff_t row = 0; row < outer; row++, x += size, y += k, heap += k) {
        for (ptrdiff_t i = k - 1; i >= 0; i--)
            sift_down_T(x, heap, k, i, (int32_t)i);
        for (ptrdiff_t i = k; i < size; i++)
            if (ranks_below_T(x, heap[0], (int32_t)i))
                sift_down_T(x, heap, k, 0, (int32_t)i);
        for (ptrdiff_t i = k - 1; i >= 0; i--) {
            int32_t lowest = heap[0];
            sift_down_T(x, heap, i, 0, heap[i]);
            heap[i] = lowest;
            y[i] = x[lowest];
        }
    }
}
