/* Average pools between a dequantize and a quantize. Padding and dividing, as for floats, would leave values
 * that have no scale. */
#pragma once

#include "compiler/nn/fit/kernel.h"

extern const Limit integer_pool_pads;
