#include "compiler/onnx/to_nn/taps.h"

Value *taps_real(Builder *b, Value *x)
{
    return nn_cast(b, x, x->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32);
}

Value *taps_size(Builder *b, Value *x, int axis, const Value *like)
{
    return nn_cast(b, nn_to_scalar(b, nn_size(b, x, axis)), like->type->element);
}

/* Keys' kernel, for distances up to 1 and for those from 1 to 2. */
static Value *cubic_weight(Builder *b, Value *distance, bool is_near)
{
    const double a = -0.75;
    const double near[] = {a + 2, -(a + 3), 0, 1}, far[] = {a, -5 * a, 8 * a, -4 * a};
    const double *terms = is_near ? near : far;
    Value *weight = nn_scalar_like(b, distance, terms[0]);
    for (size_t i = 1; i < COUNT_OF(near); i++)
        weight = nn_add_number(b, nn_mul(b, weight, distance), terms[i]);
    return weight;
}

Taps taps_at(Builder *b, Value *positions, Interpolation interpolation)
{
    if (interpolation == TAPS_NEAREST) {
        Value *nearest = nn_unary(b, NN_ROUND, positions);
        return (Taps){1, {nearest}, {nn_scalar_like(b, positions, 1)}};
    }
    Value *below = nn_unary(b, NN_FLOOR, positions), *above = nn_add_number(b, below, 1);
    Value *passed = nn_sub(b, positions, below), *left = nn_number_binary(b, NN_SUB, 1, passed);
    if (interpolation == TAPS_LINEAR)
        return (Taps){2, {below, above}, {left, passed}};
    Taps taps = {.count = 4, .cells = {below, above}};
    for (int side = 0; side < 2; side++) {
        Value *distance = side ? left : passed;
        taps.weights[side] = cubic_weight(b, distance, true);
        taps.cells[side + 2] = nn_add_number(b, taps.cells[side], side ? 1 : -1);
        taps.weights[side + 2] = cubic_weight(b, nn_add_number(b, distance, 1), false);
    }
    return taps;
}

/* Both pick with comparisons, so that a position that is NaN still gives a cell. */
void taps_drop_outside(Builder *b, Taps *taps, Value *size)
{
    for (int i = 0; i < taps->count; i++) {
        Value *is_inside = onnx_is_within(b, taps->cells[i], size);
        taps->cells[i] = nn_zero_unless(b, is_inside, taps->cells[i]);
        taps->weights[i] = nn_zero_unless(b, is_inside, taps->weights[i]);
    }
}

void taps_clamp(Builder *b, Taps *taps, Value *size)
{
    Value *last = nn_add_number(b, size, -1);
    for (int i = 0; i < taps->count; i++) {
        Value *capped = nn_binary(b, NN_MIN, taps->cells[i], last);
        taps->cells[i] = nn_zero_unless(b, nn_binary_number(b, NN_GREATER, taps->cells[i], 0), capped);
    }
}

void taps_scale(Builder *b, Taps *taps, Value *factors)
{
    for (int i = 0; i < taps->count; i++)
        taps->weights[i] = nn_mul(b, taps->weights[i], factors);
}

typedef struct {
    Value *image, *rows; /* the rows are the image as [cells, C] */
    const Taps *taps;
    NnOp combine;
} Reading;

/* `row` and `weight` account for the spatial axes before this one. */
static Value *read_from(Builder *b, const Reading *reading, int axis, Value *row, Value *weight)
{
    if (axis + 2 >= value_rank(reading->image)) {
        Value *cells = nn_gather(b, reading->rows, row, 0);
        return nn_mul(b, cells, nn_cast(b, nn_expand_dims(b, weight, INTS(-1)), cells->type->element));
    }
    const Taps *taps = &reading->taps[axis];
    Value *first = nn_mul(b, row, nn_size(b, reading->image, axis + 2)), *result = NULL;
    for (int i = 0; i < taps->count; i++) {
        Value *next = nn_add(b, first, nn_cast(b, taps->cells[i], ELEMENT_I32));
        Value *term = read_from(b, reading, axis + 1, next,
                                weight ? nn_mul(b, weight, taps->weights[i]) : taps->weights[i]);
        result = result ? nn_binary(b, reading->combine, result, term) : term;
    }
    return result;
}

Value *taps_read(Builder *b, Value *image, Value *batches, const Taps *taps, NnOp combine)
{
    Value *rows = onnx_to_matrix(b, nn_move_axis(b, image, 1, -1), value_rank(image) - 1);
    if (failed(b->context))
        return rows;
    return read_from(b, &(Reading){image, rows, taps, combine}, 0, batches, NULL);
}

/* For each cell of a block of those sizes, its coordinate along one axis, times the step. */
static Value *block_coordinates(Builder *b, Value *sizes, int rank, int axis, int64_t step)
{
    Value *steps = nn_mul_number(b, nn_iota(b, nn_pick(b, sizes, 0, axis), ELEMENT_I32), (double)step);
    return nn_reshape(b, nn_broadcast(b, nn_along_axis(b, steps, rank, axis), sizes), INTS(-1));
}

Value *window_cells(Builder *b, const Window *window, int axis, Value *counts)
{
    Shape sizes = SCALAR_SHAPE;
    for (int i = 0; i < window->rank; i++)
        shape_append(&sizes, window->axes[i].size);
    Value *within = block_coordinates(b, nn_indices(b, ELEMENT_I32, ints_of_shape(&sizes)), window->rank,
                                      axis, window->axes[axis].dilation);
    Value *starts = block_coordinates(b, counts, window->rank, axis, window->axes[axis].stride);
    return nn_add(b, nn_expand_dims(b, within, INTS(1)), starts);
}
