#include "compiler/tflite/from_nn/windows.h"

static bool same_windows(const Window *own, const Window *builtin, int axis, int64_t size)
{
    int64_t before, after, builtin_before, builtin_after;
    if (!window_pads(own, axis, size, &before, &after) ||
        !window_pads(builtin, axis, size, &builtin_before, &builtin_after) || before != builtin_before)
        return false;
    return size == DYNAMIC ? after == builtin_after
                           : window_count(own, axis, size) == window_count(builtin, axis, size);
}

static bool pads_like(const Window *window, const Type *image, Padding padding)
{
    Window builtin = window_without_padding(*window);
    builtin.padding = padding;
    for (int axis = 0; axis < window->rank; axis++)
        if (!same_windows(window, &builtin, axis, type_dim(image, axis + 1)))
            return false;
    return true;
}

const char *builtin_padding(const Window *window, const Type *image)
{
    if (pads_like(window, image, PADDING_EXPLICIT))
        return "VALID";
    /* Older XNNPACK misplaces SAME windows that leave gaps between them. */
    for (int axis = 0; axis < window->rank; axis++)
        if (window->axes[axis].stride > window_span(&window->axes[axis]))
            return NULL;
    return window->padding == PADDING_SAME || pads_like(window, image, PADDING_SAME) ? "SAME" : NULL;
}
