/* What the modes of nn.pad repeat. */
#pragma once

#include "compiler/nn/nn.h"

/* The real cell that any cell of a padded axis shows. */
static inline int64_t padded_cell(PadMode mode, int64_t cell, int64_t size)
{
    if (cell >= 0 && cell < size)
        return cell;
    switch (mode) {
    case PAD_REFLECT:
        return cell < 0 ? -cell : 2 * size - 2 - cell;
    case PAD_SYMMETRIC:
        return cell < 0 ? -cell - 1 : 2 * size - 1 - cell;
    case PAD_EDGE:
        return cell < 0 ? 0 : size - 1;
    default:
        return (cell % size + size) % size;
    }
}
