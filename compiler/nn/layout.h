/* Layouts such as NHWC, NCHW4c and OIHW4o4i. A capital letter is an axis. A number and a small letter split
 * that axis: index i lies at i / number on the capital's axis, and at i % number on the small one's. */
#pragma once

#include "compiler/nn/nn.h"

typedef struct {
    int rank;
    char letters[MAX_RANK];
    int64_t blocks[MAX_RANK]; /* the size of a small letter's axis; 0 for a capital */
} Layout;

/* NULL, or what is wrong with the text. */
const char *layout_parse(Text text, Layout *layout);
/* An attribute of a verified op. */
Layout layout_of(const Op *op, const char *attribute);
const char *layout_text(Context *context, const Layout *layout);
bool layout_equal(const Layout *a, const Layout *b);
/* Whether both have the same capitals. */
bool layout_same_axes(const Layout *a, const Layout *b);

/* These take a capital. The axes are -1 if there is none, and the block is 1. */
int layout_axis(const Layout *layout, char letter);
int layout_inner_axis(const Layout *layout, char letter);
int64_t layout_block(const Layout *layout, char letter);
/* The whole size, of both axes together; DYNAMIC if it is unknown. */
int64_t layout_size(const Layout *layout, const Shape *shape, char letter);

char layout_capital(const Layout *layout, int axis);
void layout_append(Layout *layout, char letter, int64_t block);
Layout layout_without(const Layout *layout, int axis); /* -1 removes nothing */
/* The shape in another layout of the same axes, whose blocks divide the sizes. */
Shape layout_shape(const Layout *from, const Shape *shape, const Layout *to);

/* What nn.conv takes, for 1 to 3 spatial axes: NHWC and OHWI for 2. */
Layout layout_plain_image(int spatial_rank);
Layout layout_plain_filter(int spatial_rank);
/* The count of spatial axes if nn.conv_blocked takes an image in this layout, as NCHW or NCHW4c; else 0. */
int layout_blocked_image_rank(const Layout *layout);

/* Gives x itself if the layouts are equal. */
Value *nn_layout_transform(Builder *b, Value *x, const Layout *from, const Layout *to);

/* A nn.conv_blocked's layouts, and those of the nn.conv that it stands for. */
typedef struct {
    Layout image, filter, plain_image, plain_filter;
} ConvLayouts;

ConvLayouts conv_layouts_of(const Op *blocked);
/* Builds that nn.conv, on operands in the plain layouts. */
Value *nn_conv_unblocked(Builder *b, const Op *blocked, Value *image, Value *filter);

/* That nn.conv outside the IR, for code that reads only an op's attributes and types. */
typedef struct {
    Op op;
    Value values[4], *pointers[4];
} ConvView;

Op *conv_view(Context *context, const Op *blocked, ConvView *view);
