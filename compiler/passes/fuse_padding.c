#include <math.h>

#include "compiler/passes/layers.h"
#include "compiler/passes/passes.h"

static bool fuse_into_conv(Builder *b, Op *conv)
{
    SpatialPad pad;
    if (!match_spatial_pad(b->context, conv->operands[CONV_INPUT], &pad) || pad.fill != 0)
        return false;
    Window window = window_of(conv, conv->operands[CONV_FILTER]->type);
    if (!window_make_explicit(&window, conv->operands[CONV_INPUT]))
        return rewrite_decline("the convolution's own pads depend on an unknown size");
    window_add_pad(&window, &pad);
    return rewrite_replace(b, conv, conv_with_window(b, conv, pad.input, &window));
}

static bool is_at_least(const Value *value, double bound)
{
    const Op *op = value->producer;
    return bound == -INFINITY || (nn_is(op, NN_RELU) && bound <= 0) ||
           (nn_is(op, NN_CLAMP) && bound <= fmin(op_float(op, "min"), op_float(op, "max")));
}

static bool every_window_has_a_real_cell(const Window *window)
{
    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[i];
        if (axis->dilation != 1 || axis->before >= axis->size || axis->after >= axis->size)
            return false;
    }
    return true;
}

static bool pads_as_same_does(const Window *window, const Value *image)
{
    Window same = *window;
    same.padding = PADDING_SAME;
    if (!window_make_explicit(&same, image))
        return false;
    for (int i = 0; i < window->rank; i++)
        if (same.axes[i].before != window->axes[i].before || same.axes[i].after != window->axes[i].after)
            return false;
    return true;
}

static bool fuse_into_max_pool(Builder *b, Op *pool)
{
    SpatialPad pad;
    if (!match_spatial_pad(b->context, pool->operands[0], &pad))
        return false;
    Window window = window_of(pool, NULL);
    if (window.ceil_mode || !window_make_explicit(&window, pool->operands[0]))
        return rewrite_decline("the pool's own pads depend on the size");
    window_add_pad(&window, &pad);
    if (!is_at_least(pad.input, pad.fill) || !every_window_has_a_real_cell(&window))
        return rewrite_decline("the fill could win");
    if (pad.fill != -INFINITY && !pads_as_same_does(&window, pad.input))
        return rewrite_decline("a target without explicit pads would trade a pad of zeros for a slower one");
    return rewrite_replace(
        b, pool, nn_op(b, NN_MAX_POOL, VALUES(pad.input), window_attributes(b->context, &window, true, 1)));
}

static const Pattern patterns[] = {
    {"pad-into-conv", ROOT(NN_CONV), fuse_into_conv},
    {"pad-into-max-pool", ROOT(NN_MAX_POOL), fuse_into_max_pool},
};

const Pass fuse_padding_pass = {
    .name = "fuse-padding",
    .summary = "Make a pad part of the convolution or pool that reads it",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
