/* Ops that bend an image: GridSample, AffineGrid and DeformConv. */
#include "compiler/onnx/to_nn/taps.h"

enum { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION };

/* The mirrors stand on the outer cells' centres if the corners are aligned, else on their edges. */
static void reflect(Builder *b, Taps *taps, Value *size, bool aligns_corners)
{
    Value *period =
        nn_binary_number(b, NN_MAX, nn_mul_number(b, nn_add_number(b, size, -aligns_corners), 2), 1);
    Value *far_end = nn_add_number(b, period, aligns_corners ? 0 : -1);
    for (int i = 0; i < taps->count; i++) {
        Value *phase = nn_binary(b, NN_FLOOR_MOD, taps->cells[i], period);
        taps->cells[i] = nn_binary(b, NN_MIN, phase, nn_sub(b, far_end, phase));
    }
}

/* `coordinates` run from -1 to 1 across the image. */
static Taps grid_taps(Builder *b, const Node *node, Value *coordinates, Value *size,
                      Interpolation interpolation, int outside)
{
    bool aligns_corners = op_int(node->op, "align_corners");
    Value *extent = nn_add_number(b, size, -aligns_corners);
    Value *positions = nn_mul_number(b, nn_mul(b, nn_add_number(b, coordinates, 1), extent), 0.5);
    Taps taps = taps_at(b, aligns_corners ? positions : nn_add_number(b, positions, -0.5), interpolation);
    if (outside == OUTSIDE_REFLECTION)
        reflect(b, &taps, size, aligns_corners);
    (outside == OUTSIDE_ZEROS ? taps_drop_outside : taps_clamp)(b, &taps, size);
    return taps;
}

Value *onnx_grid_sample(Builder *b, const Node *node)
{
    static const Interpolation modes[] = {TAPS_LINEAR, TAPS_NEAREST, TAPS_CUBIC, TAPS_LINEAR, TAPS_CUBIC};
    Value *image = node->inputs[0];
    int rank = value_rank(image), mode = onnx_choice(node, "mode", "linear|nearest|cubic|bilinear|bicubic");
    int outside = onnx_choice(node, "padding_mode", "zeros|border|reflection");
    if (mode < 0 || outside < 0 || !node_needs_rank(node, 0, "input", 3, MAX_SPATIAL_RANK + 2) ||
        !node_needs_rank(node, 1, "grid", rank, rank))
        return NULL;
    Value *grid = taps_real(b, node->inputs[1]);
    Taps taps[MAX_SPATIAL_RANK];
    for (int axis = 2; axis < rank; axis++) {
        Value *coordinates = nn_pick(b, grid, -1, rank - 1 - axis);
        taps[axis - 2] =
            grid_taps(b, node, coordinates, taps_size(b, image, axis, grid), modes[mode], outside);
    }
    Value *batches = nn_along_axis(b, nn_count_up(b, image, 0), rank - 1, 0);
    bool blends_integers = !type_is_float(image->type) && modes[mode] != TAPS_NEAREST;
    Value *y = taps_read(b, blends_integers ? taps_real(b, image) : image, batches, taps, NN_ADD);
    return nn_move_axis(b, nn_cast(b, y, image->type->element), -1, 1);
}

/* The centres of so many cells that span -1 to 1. */
static Value *cell_centres(Builder *b, Value *count, Element element, bool aligns_corners)
{
    Value *size = nn_cast(b, count, element);
    Value *doubled = nn_sub(b, nn_add_number(b, nn_mul_number(b, nn_iota(b, count, element), 2), 1), size);
    return nn_div(b, doubled, nn_binary_number(b, NN_MAX, nn_add_number(b, size, -aligns_corners), 1));
}

Value *onnx_affine_grid(Builder *b, const Node *node)
{
    Value *theta = node->inputs[0];
    int rank = type_dim(node->inputs[1]->type, 0) == 5 ? 3 : 2;
    if (!node_needs_rank(node, 0, "theta", 3, 3) || !node_needs_list(node, 1, "size", rank + 2))
        return NULL;
    Value *sizes = nn_slice(b, nn_cast(b, node->inputs[1], ELEMENT_I32), 0, 2, rank + 2, 1);
    Value *columns[MAX_SPATIAL_RANK + 1];
    for (int axis = 0; axis < rank; axis++) {
        Value *centres = cell_centres(b, nn_pick(b, sizes, 0, axis), theta->type->element,
                                      op_int(node->op, "align_corners"));
        columns[rank - 1 - axis] = nn_broadcast(b, nn_along_axis(b, centres, rank, axis), sizes);
    }
    columns[rank] = nn_fill(b, theta->type->element, sizes, 1);
    Value *points = nn_reshape(b, nn_stack(b, (Values){columns, rank + 1}, -1), INTS(1, -1, rank + 1));
    Value *moved = nn_matmul(b, points, theta, true), *batch = nn_size(b, theta, 0);
    return nn_reshape_to(b, moved, VALUES(batch, sizes, nn_indices(b, ELEMENT_I32, INTS(rank))));
}

enum { DEFORM_INPUT, DEFORM_FILTER, DEFORM_OFFSETS, DEFORM_BIAS, DEFORM_MASK };

/* What each cell of each window reads, as [N * groups, cells, windows, C / groups]. */
static Value *deformed_cells(Builder *b, const Node *node, const Window *window, Value *groups)
{
    Value *x = node->inputs[DEFORM_INPUT], *offsets = taps_real(b, node->inputs[DEFORM_OFFSETS]);
    int end = window->rank + 2;
    Value *batch = nn_mul(b, nn_size(b, x, 0), groups), *channels = nn_div(b, nn_size(b, x, 1), groups);
    Value *image = nn_reshape_to(b, x, VALUES(batch, channels, nn_sizes(b, x, 2, end)));
    Value *counts = nn_sizes(b, offsets, 2, end), *windows = nn_size_product(b, offsets, 2, end);
    Value *cells = nn_size_product(b, node->inputs[DEFORM_FILTER], 2, end);
    offsets = nn_reshape_to(b, offsets,
                            VALUES(batch, cells, nn_indices(b, ELEMENT_I32, INTS(window->rank)), windows));
    Taps taps[MAX_SPATIAL_RANK];
    for (int axis = 0; axis < window->rank; axis++) {
        Value *unbent =
            nn_add_number(b, window_cells(b, window, axis, counts), (double)-window->axes[axis].before);
        unbent = nn_cast(b, unbent, offsets->type->element);
        taps[axis] = taps_at(b, nn_add(b, nn_pick(b, offsets, 2, axis), unbent), TAPS_LINEAR);
        taps_drop_outside(b, &taps[axis], taps_size(b, x, axis + 2, offsets));
    }
    if (node->inputs[DEFORM_MASK]) {
        Value *mask = nn_cast(b, node->inputs[DEFORM_MASK], offsets->type->element);
        taps_scale(b, taps, nn_reshape_to(b, mask, VALUES(batch, cells, windows)));
    }
    return taps_read(b, image, nn_along_axis(b, nn_iota(b, batch, ELEMENT_I32), 3, 0), taps, NN_ADD);
}

/* With each window's cells laid out as one row, a plain convolution does the rest. */
Value *onnx_deform_conv(Builder *b, const Node *node)
{
    Value *x = node->inputs[DEFORM_INPUT], *filter = node->inputs[DEFORM_FILTER],
          *bias = node->inputs[DEFORM_BIAS];
    int rank = value_rank(x);
    Window window;
    if (!onnx_window(node, filter->type, &window) ||
        !node_needs_rank(node, DEFORM_OFFSETS, "offset", rank, rank))
        return NULL;
    if (node_int(node, "offset_group", 1) < 1)
        return node_refuse(node, "its offset_group is not positive");
    Value *groups = nn_indices(b, ELEMENT_I32, INTS(node_int(node, "offset_group", 1)));
    Value *rows = deformed_cells(b, node, &window, groups), *batch = nn_size(b, x, 0);
    rows = nn_transpose(b, nn_reshape_to(b, rows, VALUES(batch, groups, nn_sizes(b, rows, 1, 4))),
                        INTS(0, 3, 2, 1, 4));
    Value *leading = nn_sizes(b, rows, 0, 3);
    rows = nn_reshape_to(b, rows, VALUES(leading, nn_size(b, x, 1)));
    Value *channels = nn_sizes(b, filter, 0, 2);
    filter = nn_reshape_to(b, filter, VALUES(channels, nn_size_product(b, filter, 2, rank)));
    filter = nn_expand_dims(b, nn_move_axis(b, filter, 1, -1), INTS(1));
    bias = bias ? bias : nn_fill(b, x->type->element, nn_size(b, filter, 0), 0);
    Value *y = nn_op(b, NN_CONV, VALUES(rows, filter, bias),
                     ATTRS({"groups", attr_int(b->context, node_int(node, "group", 1))}));
    Value *counts = nn_sizes(b, node->inputs[DEFORM_OFFSETS], 2, rank);
    return nn_move_axis(b, nn_reshape_to(b, y, VALUES(batch, counts, nn_size(b, filter, 0))), -1, 1);
}
