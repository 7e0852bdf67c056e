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
/* A copy in the arena. */
Tensor tensor_convert(Context *context, const Tensor *tensor, Element element);

/* Room for one element of any type, as a tensor: `Scalar s; Tensor t = scalar_tensor(&s, ELEMENT_F16);` */
typedef struct {
    Type type;
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } data;
} Scalar;

static inline Tensor scalar_tensor(Scalar *scalar, Element element)
{
    scalar->type.element = element;
    scalar->data.u64 = 0;
    return (Tensor){&scalar->type, &scalar->data};
}
