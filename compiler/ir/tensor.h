/* Dense data in row-major order, and access to it whatever its element type. */
#pragma once

#include "compiler/ir/type.h"

typedef struct {
    const Type *type; /* static */
    void *data;       /* aligned for its elements */
} Tensor;

/* Each converts like nn.cast: floats round to the nearest even; a float becomes an integer by truncation,
 * saturating, and NaN gives 0; integers wrap; anything but zero is true. */
double tensor_get_float(const Tensor *tensor, int64_t index);
int64_t tensor_get_integer(const Tensor *tensor, int64_t index);
void tensor_set_float(const Tensor *tensor, int64_t index, double value);
void tensor_set_integer(const Tensor *tensor, int64_t index, int64_t value);
