#include "compiler/nn/window.h"

Window window_of(const Op *op, const Type *filter)
{
    Ints sizes = filter ? (Ints){filter->shape.dims + 1, filter->shape.rank - 2} : op_ints(op, "window");
    Ints strides = op_ints(op, "strides"), dilations = op_ints(op, "dilations");
    Window window = {.rank = sizes.count, .padding = (Padding)op_choice(op, "padding")};
    Ints pads = window.padding == PADDING_EXPLICIT ? op_ints(op, "pads") : (Ints){0};
    window.ceil_mode = window.padding == PADDING_EXPLICIT && op_bool(op, "ceil_mode");
    for (int i = 0; i < window.rank; i++)
        window.axes[i] = (WindowAxis){.size = sizes.items[i],
                                      .stride = ints_at(strides, i, 1),
                                      .dilation = ints_at(dilations, i, 1),
                                      .before = ints_at(pads, 2 * i, 0),
                                      .after = ints_at(pads, 2 * i + 1, 0)};
    return window;
}

static const Attr *list_unless_all(Context *context, const Shape *list, int64_t usual)
{
    return ints_all(ints_of_shape(list), usual) ? NULL : attr_ints(context, ints_of_shape(list));
}

Attrs window_attributes(Context *context, const Window *window, bool with_sizes, int64_t groups)
{
    Shape sizes = {0}, strides = {0}, dilations = {0}, pads = {0};
    for (int i = 0; i < window->rank; i++) {
        shape_append(&sizes, window->axes[i].size);
        shape_append(&strides, window->axes[i].stride);
        shape_append(&dilations, window->axes[i].dilation);
        shape_append(&pads, window->axes[i].before);
        shape_append(&pads, window->axes[i].after);
    }
    bool is_explicit = window->padding == PADDING_EXPLICIT;
    const char *padding = window->padding == PADDING_SAME ? "same" : "same_lower";
    return attrs_normalize(context,
                           ATTRS({"window", with_sizes ? attr_ints(context, ints_of_shape(&sizes)) : NULL},
                                 {"strides", list_unless_all(context, &strides, 1)},
                                 {"dilations", list_unless_all(context, &dilations, 1)},
                                 {"padding", is_explicit ? NULL : attr_string(context, padding)},
                                 {"pads", is_explicit ? list_unless_all(context, &pads, 0) : NULL},
                                 {"ceil_mode", window->ceil_mode ? attr_bool(context, true) : NULL},
                                 {"groups", groups == 1 ? NULL : attr_int(context, groups)}));
}

int64_t window_count(const Window *window, int axis, int64_t size)
{
    const WindowAxis *along = &window->axes[axis];
    if (size == DYNAMIC)
        return DYNAMIC;
    if (window->padding != PADDING_EXPLICIT)
        return (size + along->stride - 1) / along->stride;
    int64_t room = size + along->before + along->after - window_span(along) + along->stride;
    if (window->ceil_mode)
        room += along->stride - 1;
    int64_t count = room < 0 ? 0 : room / along->stride;
    bool starts_beyond = count > 0 && (count - 1) * along->stride >= size + along->before;
    return window->ceil_mode && starts_beyond ? count - 1 : count;
}

bool window_pads(const Window *window, int axis, int64_t size, int64_t *before, int64_t *after)
{
    const WindowAxis *along = &window->axes[axis];
    bool is_explicit = window->padding == PADDING_EXPLICIT;
    *before = is_explicit ? along->before : 0;
    *after = is_explicit ? along->after : 0;
    if (is_explicit ? !window->ceil_mode || along->stride == 1 : along->size == 1)
        return true;
    if (size == DYNAMIC && along->stride > 1)
        return false;

    int64_t last_start = size == DYNAMIC ? -1 : (window_count(window, axis, size) - 1) * along->stride - size;
    int64_t lacking = last_start + window_span(along) - *before - *after;
    if (lacking <= 0)
        return true;
    int64_t leading = is_explicit ? 0 : window->padding == PADDING_SAME ? lacking / 2 : lacking - lacking / 2;
    *before += leading;
    *after += lacking - leading;
    return true;
}
