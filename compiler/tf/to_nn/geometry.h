/* TensorFlow's attributes for sliding windows, read into nn's form. */
#pragma once

#include "compiler/nn/window.h"
#include "compiler/tf/to_nn/node.h"

typedef struct {
    Window window;
    bool channels_first;
} Geometry;

/* Each refuses the op and returns false unless what it reads is valid. */

/* Reads `data_format`, `padding` and `explicit_paddings` for the image that is that input. The window starts
 * with sizes, strides and dilations of 1. */
bool geometry_read(const Node *node, int input, int spatial_rank, Geometry *geometry);

typedef enum { WINDOW_SIZES, WINDOW_STRIDES, WINDOW_DILATIONS } WindowList;

/* From a list with an entry for each axis of the image, 1 for batch and channels. Dilations may be empty. */
bool geometry_set(const Node *node, Geometry *geometry, WindowList which, Ints list);
/* From the leading axes of the filter that is that input, which has `more` axes and a known shape. */
bool geometry_set_filter(const Node *node, Geometry *geometry, int input, int more);
