#include "compiler/tf/to_nn/geometry.h"

static int first_spatial_axis(const Geometry *geometry)
{
    return geometry->channels_first ? 2 : 1;
}

static bool is_spatial(const Geometry *geometry, int axis)
{
    int first = first_spatial_axis(geometry);
    return axis >= first && axis < first + geometry->window.rank;
}

static bool read_explicit_pads(const Node *node, Geometry *geometry)
{
    Ints pads = op_ints(node->op, "explicit_paddings");
    if (pads.count != 2 * (geometry->window.rank + 2))
        return refuse(node->context, node->op, "it needs two explicit paddings for each axis");
    for (int i = 0; i < pads.count; i++) {
        if (pads.items[i] < 0 || pads.items[i] > (is_spatial(geometry, i / 2) ? INT32_MAX : 0))
            return refuse(node->context, node->op, "it cannot pad axis %d by %lld", i / 2,
                          (long long)pads.items[i]);
        if (is_spatial(geometry, i / 2)) {
            WindowAxis *axis = &geometry->window.axes[i / 2 - first_spatial_axis(geometry)];
            *(i % 2 ? &axis->after : &axis->before) = pads.items[i];
        }
    }
    return true;
}

bool geometry_read(const Node *node, int input, int spatial_rank, Geometry *geometry)
{
    *geometry = (Geometry){.window.rank = spatial_rank};
    for (int i = 0; i < spatial_rank; i++)
        geometry->window.axes[i] = (WindowAxis){.size = 1, .stride = 1, .dilation = 1};
    if (!node_needs_rank(node, input, "input", spatial_rank + 2, spatial_rank + 2) ||
        !node_channels_first(node, &geometry->channels_first))
        return false;
    const char *padding = op_string(node->op, "padding");
    if (string_equal(padding, "EXPLICIT"))
        return read_explicit_pads(node, geometry);
    if (string_equal(padding, "SAME"))
        geometry->window.padding = PADDING_SAME;
    else if (!string_equal(padding, "VALID"))
        return refuse(node->context, node->op, "its padding is '%s'", padding);
    return true;
}

bool geometry_set(const Node *node, Geometry *geometry, WindowList which, Ints list)
{
    static const char *const names[] = {"window size", "stride", "dilation"};
    if (which == WINDOW_DILATIONS && list.count == 0)
        return true;
    if (list.count != geometry->window.rank + 2)
        return refuse(node->context, node->op, "it needs a %s for each axis", names[which]);
    for (int i = 0; i < list.count; i++) {
        if (list.items[i] < 1 || list.items[i] > (is_spatial(geometry, i) ? INT32_MAX : 1))
            return refuse(node->context, node->op, "its %s on axis %d is %lld", names[which], i,
                          (long long)list.items[i]);
        if (is_spatial(geometry, i)) {
            WindowAxis *axis = &geometry->window.axes[i - first_spatial_axis(geometry)];
            int64_t *fields[] = {&axis->size, &axis->stride, &axis->dilation};
            *fields[which] = list.items[i];
        }
    }
    return true;
}

bool geometry_set_filter(const Node *node, Geometry *geometry, int input, int more)
{
    int rank = geometry->window.rank + more;
    if (!node_needs_rank(node, input, "filter", rank, rank))
        return false;
    const Type *filter = node->inputs[input]->type;
    if (type_count(filter) <= 0 || type_count(filter) > INT32_MAX)
        return refuse(node->context, node->op, "its filter needs known sizes above 0, but is %s",
                      filter->text);
    for (int i = 0; i < geometry->window.rank; i++)
        geometry->window.axes[i].size = filter->shape.dims[i];
    return true;
}
