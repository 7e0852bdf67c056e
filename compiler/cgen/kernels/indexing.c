/* Moving elements by indices that are known only at run time. */
#include "compiler/cgen/kernels/number.h"

/* slice_number: which of the slices of a tensor of those sizes the indices pick, or -1. */
INLINE ptrdiff_t slice_number(const int64_t *indices, const int64_t *sizes, ptrdiff_t depth)
{
    int64_t slice = 0;
    for (ptrdiff_t i = 0; i < depth; i++) {
        if (indices[i] < 0 || indices[i] >= sizes[i])
            return -1;
        slice = slice * sizes[i] + indices[i];
    }
    return (ptrdiff_t)slice;
}

/* gather_T: y[batches, outer, picks, inner] from x[batches, outer, slices, inner], by
 * indices[batches, picks, depth]. */
STEP int gather_T(Number *RESTRICT y, const Number *RESTRICT x, const int64_t *indices, const int64_t *sizes,
                  ptrdiff_t batches, ptrdiff_t outer, ptrdiff_t slices, ptrdiff_t inner, ptrdiff_t picks,
                  ptrdiff_t depth)
{
    for (ptrdiff_t block = 0; block < batches * outer; block++) {
        const int64_t *own = indices + block / outer * picks * depth;
        for (ptrdiff_t pick = 0; pick < picks; pick++, y += inner) {
            ptrdiff_t slice = slice_number(own + pick * depth, sizes, depth);
            if (slice < 0)
                return BAD_INDEX;
            for (ptrdiff_t i = 0; i < inner; i++)
                y[i] = x[(block * slices + slice) * inner + i];
        }
    }
    return 0;
}

/* scatter_T: the reductions are replace, add, multiply, max and min, from 0. Integers that are added or
 * multiplied are unsigned. */
STEP int scatter_T(Number *y, const int64_t *indices, const int64_t *sizes, const Number *updates,
                   ptrdiff_t inner, ptrdiff_t picks, ptrdiff_t depth, int reduction)
{
    for (ptrdiff_t pick = 0; pick < picks; pick++, updates += inner) {
        ptrdiff_t slice = slice_number(indices + pick * depth, sizes, depth);
        if (slice < 0)
            return BAD_INDEX;
        for (ptrdiff_t i = 0; i < inner; i++) {
            Number *cell = y + slice * inner + i, update = updates[i];
            *cell = (Number)(reduction == 0   ? update
                             : reduction == 1 ? *cell + update
                             : reduction == 2 ? *cell * update
                             : reduction == 3 ? max_T(*cell, update)
                                              : min_T(*cell, update));
        }
    }
    return 0;
}

/* update_slice_T: `sizes` holds y's and then the update's. Each run of `inner` elements is written whole. */
STEP void update_slice_T(Number *RESTRICT y, const Number *RESTRICT update, const int64_t *starts,
                         const int64_t *sizes, ptrdiff_t rank, ptrdiff_t count, ptrdiff_t inner)
{
    for (ptrdiff_t first = 0; first < count; first += inner) {
        ptrdiff_t offset = 0, stride = 1, rest = first;
        for (ptrdiff_t axis = rank - 1; axis >= 0; axis--) {
            ptrdiff_t size = (ptrdiff_t)sizes[rank + axis], last = (ptrdiff_t)sizes[axis] - size;
            ptrdiff_t start = starts[axis] < 0 ? 0 : starts[axis] > last ? last : (ptrdiff_t)starts[axis];
            offset += (start + rest % size) * stride;
            rest /= size;
            stride *= (ptrdiff_t)sizes[axis];
        }
        for (ptrdiff_t i = 0; i < inner; i++)
            y[offset + i] = update[first + i];
    }
}
