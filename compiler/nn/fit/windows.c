#include "compiler/nn/fit/windows.h"

static Value *size_constant(Builder *b, int64_t size)
{
    return nn_indices(b, ELEMENT_I32, INTS(size));
}

/* The start of the last of the windows that start at multiples of the stride, below size + offset. */
static Value *last_start_below(Builder *b, Value *size, int64_t offset, int64_t stride)
{
    Value *last = nn_add_number(b, size, (double)(offset - 1));
    return nn_sub(b, last, nn_binary_number(b, NN_FLOOR_MOD, last, (double)stride));
}

static AxisPads computed_pads(Builder *b, const Window *window, int axis, Value *size)
{
    const WindowAxis *along = &window->axes[axis];
    /* A window starts before the image ends and, with ceil_mode, less than a stride after the last that fits.
     */
    int64_t overhang = window->ceil_mode ? along->after - window_span(along) + along->stride : 0;
    Value *start = last_start_below(b, size, along->before + (overhang < 0 ? overhang : 0), along->stride);
    Value *end = nn_add_number(b, start, (double)(window_span(along) - along->before));
    Value *lacking = nn_binary_number(b, NN_MAX, nn_sub(b, end, size), 0);
    if (window->padding == PADDING_EXPLICIT)
        return (AxisPads){size_constant(b, along->before), lacking};
    Value *half = nn_binary_number(b, NN_DIV, lacking, 2);
    Value *rest = nn_sub(b, lacking, half);
    return window->padding == PADDING_SAME ? (AxisPads){half, rest} : (AxisPads){rest, half};
}

AxisPads needed_pads(Builder *b, const Window *window, int axis, Value *size)
{
    Entries entries = nn_known_entries(b->context, size);
    int64_t known = entries.count == 1 && entries.items[0].is_known ? entries.items[0].number : DYNAMIC;
    int64_t before, after;
    if (!window_pads(window, axis, known, &before, &after))
        return computed_pads(b, window, axis, size);
    if (window->ceil_mode && known != DYNAMIC) {
        const WindowAxis *along = &window->axes[axis];
        after = (window_count(window, axis, known) - 1) * along->stride + window_span(along) - before - known;
    }
    Value *leading = size_constant(b, before);
    return (AxisPads){leading, size_constant(b, after > 0 ? after : 0)};
}

Value *pad_image(Builder *b, const Window *window, Value *image, Value *fill)
{
    Value *none = nn_indices(b, ELEMENT_I32, INTS(0, 0));
    Value *parts[2 * MAX_SPATIAL_RANK + 2] = {none};
    int count = 1;
    for (int axis = 0; axis < window->rank; axis++) {
        AxisPads pads = needed_pads(b, window, axis, nn_size(b, image, axis + 1));
        parts[count++] = pads.before;
        parts[count++] = pads.after;
    }
    parts[count++] = none;
    Value *pads = nn_reshape(b, nn_concat(b, (Values){parts, count}, 0), INTS(window->rank + 2, 2));
    /* The maximum shows nn.pad's kernel that nothing is cropped. */
    return nn_op(b, NN_PAD, VALUES(image, nn_binary_number(b, NN_MAX, pads, 0), fill), NO_ATTRS);
}

Window window_without_padding(Window window)
{
    window.padding = PADDING_EXPLICIT;
    window.ceil_mode = false;
    for (int axis = 0; axis < window.rank; axis++)
        window.axes[axis].before = window.axes[axis].after = 0;
    return window;
}

Window window_as_2d(Window window)
{
    window.rank = 2;
    window.axes[1] = window.axes[0];
    window.axes[0] = (WindowAxis){.size = 1, .stride = 1, .dilation = 1};
    return window;
}
