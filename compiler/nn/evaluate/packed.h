/* Products of f32 for large images and many rows, which calibration spends its time in. They take each sum in
 * the order of product_compute, whatever the width of the processor's vectors, and so give the same bits. */
#pragma once

#include "compiler/nn/evaluate/product.h"

/* With fewer rows, packing the weights takes longer than it saves. */
enum { FEWEST_PACKED_ROWS = 8 };
enum { FEWEST_DEPTHWISE_CHANNELS = 8 }; /* one vector */

/* The product's right operand, in scratch memory. */
float *pack_right(Context *context, const Product *product);
/* As product_compute, for f32 with a bias. */
bool packed_compute(Context *context, const Product *product, const float *packed, int64_t *work);

/* One pixel of a depthwise convolution. `filter` is [taps, channels]; `sources` has the image's pixel under
 * each tap, or a negative number. */
typedef struct {
    const float *image, *filter, *bias;
    int64_t taps, channels;
} Depthwise;

void depthwise_compute(const Depthwise *layer, const int64_t *sources, float *result);
