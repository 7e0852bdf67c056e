/* What op_choice gives for the attributes of nn.resize, and the places of its operands. */
#pragma once

#include "compiler/nn/nn.h"

enum { RESIZE_INPUT, RESIZE_SIZES, RESIZE_SCALES, RESIZE_SHIFTS };

typedef enum {
    RESIZE_LINEAR,
    RESIZE_NEAREST,
    RESIZE_CUBIC,
    RESIZE_LANCZOS1,
    RESIZE_LANCZOS3,
    RESIZE_LANCZOS5,
    RESIZE_GAUSSIAN,
    RESIZE_MITCHELL,
    RESIZE_BOX,
    RESIZE_AREA,
} ResizeMode;

typedef enum {
    COORDINATES_HALF_PIXEL,
    COORDINATES_ASYMMETRIC,
    COORDINATES_ALIGN_CORNERS,
    COORDINATES_PYTORCH_HALF_PIXEL,
    COORDINATES_HALF_PIXEL_SYMMETRIC,
} ResizeCoordinates;

typedef enum { ROUNDING_FLOOR, ROUNDING_CEIL, ROUNDING_HALF_DOWN, ROUNDING_HALF_UP } ResizeRounding;

/* Whether `axes`, `mode`, `coordinates` and `rounding` say all there is to say about the op. */
bool resize_is_plain(const Op *op);
