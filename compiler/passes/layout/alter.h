/* Puts convolutions in blocked layouts. */
#pragma once

#include "compiler/ir/pass.h"
#include "compiler/nn/layout.h"
#include "compiler/nn/window.h"

enum { ALTER_LAYOUTS }; /* the option of alter-op-layout */

/* Gives "NCHW8c,OIHW8i8o" or "NCHW8c" for an nn.conv, or NULL to leave it alone. It must not change the IR.
 */
typedef const char *LayoutChooser(void *user, const Op *conv);
/* Carries the layouts through the ops that follow. A convolution that cannot take its layout gets a remark.
 */
void alter_op_layout(Context *context, Op *function, LayoutChooser *choose, void *user);

/* Reads "DATA,KERNEL" or "DATA" for a convolution of so many spatial axes. NULL, or what is wrong. */
const char *conv_layouts_parse(Context *context, Text text, int spatial_rank, ConvLayouts *layouts);
const char *conv_layouts_text(Context *context, const ConvLayouts *layouts);
/* The count of spatial axes of "conv2d" and the like, else 0. */
int conv_spatial_rank(Text name);

/* "conv1d=NCW4c; conv2d=NCHW4c,OIHW4o4i", as "DATA,KERNEL" or NULL for each count of spatial axes. */
typedef struct {
    const char *by_rank[MAX_SPATIAL_RANK + 1];
} LayoutRequest;

/* Adds to the request. NULL, or what is wrong. */
const char *layout_request_parse(Context *context, const char *text, LayoutRequest *request);
const char *layout_request_text(Context *context, const LayoutRequest *request);
