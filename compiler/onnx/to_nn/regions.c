/* Pools over regions of interest. Along each axis, every bin takes as many samples as the largest needs. */
#include "compiler/onnx/to_nn/taps.h"

enum { MAX_BINS = 1 << 16 };

static bool check_regions(const Node *node, Ints bins)
{
    if (!node_needs_rank(node, 0, "input", 4, 4) || !node_needs_rank(node, 1, "regions", 2, 2))
        return false;
    bool fits = bins.count == 2;
    for (int i = 0; i < bins.count; i++)
        fits &= bins.items[i] >= 1 && bins.items[i] <= MAX_BINS;
    return fits || refuse(node->context, node->op, "its output's height and width are not between 1 and %d",
                          MAX_BINS);
}

/* One coordinate of every region, in the image's cells: [regions, 1, 1]. */
static Value *region_edge(Builder *b, const Node *node, int column)
{
    Value *edges = nn_slice(b, taps_real(b, node->inputs[1]), 1, column, column + 1, 1);
    return nn_expand_dims(b, nn_mul_number(b, edges, node_float(node, "spatial_scale", 1)), INTS(2));
}

/* 0, 1, ... as a column [bins, 1]. */
static Value *bin_numbers(Builder *b, int64_t bins, Element element)
{
    return nn_expand_dims(b, nn_iota(b, nn_scalar(b, ELEMENT_I32, (double)bins), element), INTS(1));
}

/* 0, 1, ... for the greatest of the counts; at least one, even with no regions. */
static Value *sample_numbers(Builder *b, Value *counts)
{
    Value *all = nn_pad(b, nn_reshape(b, counts, INTS(-1)), INTS(0, 1), 1);
    Value *most = nn_cast(b, nn_reduce(b, NN_REDUCE_MAX, all, INTS(0), false), ELEMENT_I32);
    return nn_iota(b, most, counts->type->element);
}

/* The taps are [regions, bins, samples] on each axis. */
static Value *pool_regions(Builder *b, Value *image, Value *batches, Taps *taps, bool takes_max)
{
    for (int axis = 0; axis < 2; axis++) {
        Ints other = axis ? INTS(1, 2) : INTS(3, 4);
        for (int i = 0; i < taps[axis].count; i++) {
            taps[axis].cells[i] = nn_expand_dims(b, taps[axis].cells[i], other);
            taps[axis].weights[i] = nn_expand_dims(b, taps[axis].weights[i], other);
        }
    }
    batches = nn_along_axis(b, nn_cast(b, batches, ELEMENT_I32), 5, 0);
    Value *samples = taps_read(b, image, batches, taps, takes_max ? NN_MAX : NN_ADD);
    return nn_move_axis(
        b, nn_reduce(b, takes_max ? NN_REDUCE_MAX : NN_REDUCE_SUM, samples, INTS(2, 4), false), -1, 1);
}

/* A region's spare samples repeat its last one, and weigh nothing in a mean. */
static Taps aligned_taps(Builder *b, const Node *node, int axis, int64_t bins, bool is_half_pixel,
                         bool takes_max)
{
    Value *start = region_edge(b, node, 1 - axis), *length = nn_sub(b, region_edge(b, node, 3 - axis), start);
    Element real = start->type->element;
    start = is_half_pixel ? nn_add_number(b, start, -0.5) : start;
    Value *bin = nn_binary_number(b, NN_DIV, is_half_pixel ? length : nn_binary_number(b, NN_MAX, length, 1),
                                  (double)bins);
    int64_t ratio = op_int(node->op, "sampling_ratio");
    Value *count = ratio > 0 ? nn_scalar(b, real, (double)ratio) : nn_unary(b, NN_CEIL, bin);
    Value *numbers = sample_numbers(b, count), *divisor = nn_binary_number(b, NN_MAX, count, 1);
    Value *steps = nn_binary(b, NN_MIN, numbers, nn_add_number(b, divisor, -1));
    Value *within = nn_div(b, nn_mul(b, nn_add_number(b, steps, 0.5), bin), divisor);
    Value *positions = nn_add(b, nn_add(b, start, nn_mul(b, bin_numbers(b, bins, real), bin)), within);

    Value *size = taps_size(b, node->inputs[0], axis + 2, positions);
    Value *counts = nn_binary(b, NN_LESS, takes_max ? steps : numbers, count);
    counts = nn_binary(b, NN_AND, counts, nn_binary_number(b, NN_GREATER_EQUAL, positions, -1));
    counts = nn_cast(b, nn_binary(b, NN_AND, counts, nn_binary(b, NN_LESS_EQUAL, positions, size)), real);
    Value *last = nn_add_number(b, size, -1);
    Taps taps = taps_at(b, nn_binary(b, NN_MIN, nn_unary(b, NN_RELU, positions), last), TAPS_LINEAR);
    taps_clamp(b, &taps, size);
    taps_scale(b, &taps, takes_max ? counts : nn_div(b, counts, divisor));
    return taps;
}

Value *onnx_roi_align(Builder *b, const Node *node)
{
    Ints bins = INTS(node_int(node, "output_height", 1), node_int(node, "output_width", 1));
    int takes_max = onnx_choice(node, "mode", "avg|max");
    int coordinates = onnx_choice(node, "coordinate_transformation_mode", "half_pixel|output_half_pixel");
    if (takes_max < 0 || coordinates < 0 || !check_regions(node, bins))
        return NULL;
    Taps taps[2];
    for (int axis = 0; axis < 2; axis++)
        taps[axis] =
            aligned_taps(b, node, axis, bins.items[axis], onnx_opset(node) >= 16 && !coordinates, takes_max);
    return pool_regions(b, node->inputs[0], node->inputs[2], taps, takes_max);
}

static Value *round_half_away(Builder *b, Value *x)
{
    Value *magnitude = nn_unary(b, NN_FLOOR, nn_add_number(b, nn_unary(b, NN_ABS, x), 0.5));
    return nn_mul(b, magnitude, nn_unary(b, NN_SIGN, x));
}

/* Spare samples repeat a bin's last cell, and an empty bin gives 0. */
static Taps whole_cell_taps(Builder *b, const Node *node, int axis, int64_t bins)
{
    Value *start = round_half_away(b, region_edge(b, node, 2 - axis));
    Value *length = nn_add_number(b, nn_sub(b, round_half_away(b, region_edge(b, node, 4 - axis)), start), 1);
    Value *bin = nn_binary_number(b, NN_DIV, nn_binary_number(b, NN_MAX, length, 1), (double)bins);
    Value *size = taps_size(b, node->inputs[0], axis + 2, start),
          *numbers = bin_numbers(b, bins, start->type->element);
    Value *first = nn_unary(b, NN_RELU, nn_add(b, start, nn_unary(b, NN_FLOOR, nn_mul(b, numbers, bin))));
    Value *reach = nn_unary(b, NN_CEIL, nn_mul(b, nn_add_number(b, numbers, 1), bin));
    Value *end = nn_binary(b, NN_MIN, nn_add(b, start, reach), size);
    Value *cells = nn_add(b, first, sample_numbers(b, nn_sub(b, end, first)));
    Taps taps = {.count = 1};
    taps.cells[0] = nn_binary(b, NN_MIN, cells, nn_add_number(b, end, -1));
    taps.weights[0] = nn_cast(b, nn_binary(b, NN_LESS, first, end), start->type->element);
    taps_clamp(b, &taps, size);
    return taps;
}

Value *onnx_max_roi_pool(Builder *b, const Node *node)
{
    Ints bins = op_ints(node->op, "pooled_shape");
    if (!check_regions(node, bins))
        return NULL;
    Taps taps[2];
    for (int axis = 0; axis < 2; axis++)
        taps[axis] = whole_cell_taps(b, node, axis, bins.items[axis]);
    return pool_regions(b, node->inputs[0], nn_pick(b, node->inputs[1], 1, 0), taps, true);
}
