/* The padding of convolutions and pools, of which TFLite knows two kinds. */
#pragma once

#include "compiler/nn/fit/windows.h"
#include "compiler/tflite/from_nn/kernel.h"

/* "VALID" or "SAME", if that puts the windows in their places at every size the image may have; else NULL. */
const char *builtin_padding(const Window *window, const Type *image);
