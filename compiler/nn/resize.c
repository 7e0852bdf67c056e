/* nn.resize, one axis at a time: each result cell has a position in the input, and is the cell nearest to it
 * or a weighted sum of those around it. Positions and weights are f32, as in TensorFlow and onnxruntime,
 * and nn ops compute them, so they fold where the sizes are known. */
#include "compiler/nn/resize.h"

#include <float.h>

#include "compiler/nn/build.h"
#include "compiler/nn/known.h"
#include "compiler/nn/rules.h"

static const double PI = 3.14159265358979323846;

/* One axis. The values are f32 of shape [1], but `count`, which is i32. */
typedef struct {
    const Op *op;
    int axis;
    Value *count;
    Value *input, *output; /* the lengths */
    Value *scale, *shift;  /* NULL unless given */
    Value *step;           /* in input cells, from one result cell to the next */
} Sampling;

bool resize_is_plain(const Op *op)
{
    return op->operand_count == RESIZE_SCALES && !op_bool(op, "antialias") && !op_int(op, "fraction_steps") &&
           !op_bool(op, "exclude_outside");
}

static bool check_operands(Context *context, const Op *op, Ints axes)
{
    const Type *x = op->operands[RESIZE_INPUT]->type;
    for (int i = 0; i < axes.count; i++)
        if (axes.items[i] <= (i ? axes.items[i - 1] : -1) || axes.items[i] >= x->shape.rank)
            return op_error(context, op, "needs ascending axes of %s", x->text);
    if (op_choice(op, "mode") != RESIZE_NEAREST && !type_is_float(x))
        return op_error(context, op, "can blend only floats, not %s", x->text);
    if (op_int(op, "fraction_steps") < 0)
        return op_error(context, op, "needs 'fraction_steps' not to be negative");
    for (int i = RESIZE_SIZES; i < op->operand_count; i++) {
        const Type *list = op->operands[i]->type;
        bool is_index = list->element == ELEMENT_I32 || list->element == ELEMENT_I64;
        bool element_fits = i == RESIZE_SIZES ? is_index : list->element == ELEMENT_F32;
        if (!element_fits || list->shape.rank != 1 || list->shape.dims[0] != axes.count)
            return op_error(context, op, "needs operand %d to hold one %s for each of its %d axes, not %s", i,
                            i == RESIZE_SIZES ? "size" : "f32", axes.count, list->text);
    }
    return true;
}

void shape_resize(Context *context, Op *op, const Type **results)
{
    const Type *x = op->operands[RESIZE_INPUT]->type;
    Ints axes = op_ints(op, "axes");
    results[0] = x;
    if (!check_operands(context, op, axes))
        return;
    Entries sizes = nn_known_entries(context, op->operands[RESIZE_SIZES]);
    Shape shape = x->shape;
    for (int i = 0; i < axes.count; i++) {
        bool is_known = i < sizes.count && sizes.items[i].is_known;
        int64_t size = is_known ? sizes.items[i].number : DYNAMIC;
        if (is_known && (size < 0 || (size > 0 && shape.dims[axes.items[i]] == 0))) {
            op_error(context, op, "cannot give axis %d of %s the size %lld", (int)axes.items[i], x->text,
                     (long long)size);
            return;
        }
        shape.dims[axes.items[i]] = size;
    }
    results[0] = type_with_shape(context, x, shape);
}

/* Kernels give the weight of a cell at a distance, which is not negative. */

static Value *zero_unless(Builder *b, Value *condition, Value *x)
{
    return nn_select(b, condition, x, nn_scalar_like(b, x, 0));
}

static Value *zero_from(Builder *b, Value *distance, double radius, Value *weight)
{
    return zero_unless(b, nn_binary_number(b, NN_LESS, distance, radius), weight);
}

/* Two cubic polynomials, highest power first: one up to a distance of 1, the other up to 2. */
static Value *cubic_spline(Builder *b, Value *distance, const double pieces[2][4])
{
    Value *values[2];
    for (int piece = 0; piece < 2; piece++) {
        Value *sum = nn_scalar_like(b, distance, pieces[piece][0]);
        for (int i = 1; i < 4; i++)
            sum = nn_add_number(b, nn_mul(b, sum, distance), pieces[piece][i]);
        values[piece] = sum;
    }
    Value *is_near = nn_binary_number(b, NN_LESS, distance, 1);
    return zero_from(b, distance, 2, nn_select(b, is_near, values[0], values[1]));
}

static Value *weigh_linear(Builder *b, const Sampling *sampling, Value *distance, double radius)
{
    (void)sampling;
    return nn_unary(b, NN_RELU, nn_number_binary(b, NN_SUB, radius, distance));
}

static Value *weigh_cubic(Builder *b, const Sampling *sampling, Value *distance, double radius)
{
    (void)radius;
    double a = op_float(sampling->op, "cubic_coefficient");
    return cubic_spline(b, distance, (const double[2][4]){{a + 2, -a - 3, 0, 1}, {a, -5 * a, 8 * a, -4 * a}});
}

static Value *weigh_mitchell(Builder *b, const Sampling *sampling, Value *distance, double radius)
{
    (void)sampling, (void)radius;
    static const double pieces[2][4] = {{7.0 / 6, -2, 0, 8.0 / 9}, {-7.0 / 18, 2, -10.0 / 3, 16.0 / 9}};
    return cubic_spline(b, distance, pieces);
}

static Value *sinc(Builder *b, Value *angle)
{
    return nn_div(b, nn_unary(b, NN_SIN, angle), angle);
}

static Value *weigh_lanczos(Builder *b, const Sampling *sampling, Value *distance, double radius)
{
    (void)sampling;
    Value *above_zero = nn_binary_number(b, NN_MAX, distance, 1e-6);
    Value *wave = sinc(b, nn_mul_number(b, above_zero, PI));
    Value *window = sinc(b, nn_mul_number(b, above_zero, PI / radius));
    return zero_from(b, distance, radius, nn_mul(b, wave, window));
}

static Value *weigh_gaussian(Builder *b, const Sampling *sampling, Value *distance, double radius)
{
    (void)sampling;
    double sigma = radius / 3;
    Value *exponent = nn_mul_number(b, nn_mul(b, distance, distance), -0.5 / (sigma * sigma));
    return zero_from(b, distance, radius, nn_unary(b, NN_EXP, exponent));
}

/* 1 inside, and a half on the rim. */
static Value *weigh_box(Builder *b, const Sampling *sampling, Value *distance, double radius)
{
    (void)sampling;
    Value *side = nn_unary(b, NN_SIGN, nn_number_binary(b, NN_SUB, radius, distance));
    return nn_mul_number(b, nn_add_number(b, side, 1), 0.5);
}

/* How much of the input cell the result cell covers. */
static Value *weigh_area(Builder *b, const Sampling *sampling, Value *distance, double radius)
{
    Value *half = nn_mul_number(b, sampling->step, 0.5);
    Value *far = nn_binary(b, NN_MIN, nn_add_number(b, distance, radius), half);
    Value *cell_start = nn_add_number(b, distance, -radius);
    Value *near = nn_binary(b, NN_MAX, cell_start, nn_unary(b, NN_NEG, half));
    return nn_unary(b, NN_RELU, nn_sub(b, far, near));
}

typedef struct {
    Value *(*weigh)(Builder *b, const Sampling *sampling, Value *distance, double radius);
    double radius;
    bool blurs; /* also where the size stays the same */
} Kernel;

static const Kernel kernels[] = {
    [RESIZE_LINEAR] = {weigh_linear, 1, false},    [RESIZE_CUBIC] = {weigh_cubic, 2, false},
    [RESIZE_LANCZOS1] = {weigh_lanczos, 1, false}, [RESIZE_LANCZOS3] = {weigh_lanczos, 3, false},
    [RESIZE_LANCZOS5] = {weigh_lanczos, 5, false}, [RESIZE_GAUSSIAN] = {weigh_gaussian, 1.5, true},
    [RESIZE_MITCHELL] = {weigh_mitchell, 2, true}, [RESIZE_BOX] = {weigh_box, 0.5, false},
    [RESIZE_AREA] = {weigh_area, 0.5, false},
};

static Value *step_of(Builder *b, const Sampling *sampling)
{
    Value *ratio = sampling->scale ? nn_number_binary(b, NN_DIV, 1, sampling->scale)
                                   : nn_div(b, sampling->input, sampling->output);
    if (op_choice(sampling->op, "coordinates") != COORDINATES_ALIGN_CORNERS)
        return ratio;
    Value *input_gaps = nn_add_number(b, sampling->input, -1);
    Value *output_gaps = nn_binary_number(b, NN_MAX, nn_add_number(b, sampling->output, -1), 1);
    Value *has_gaps = nn_binary_number(b, NN_GREATER, sampling->output, 1);
    return nn_select(b, has_gaps, nn_div(b, input_gaps, output_gaps), ratio);
}

/* Where each result cell lies in the input, whose cell i has its centre at i. The order of the arithmetic
 * is that of the frameworks, because it decides ties. */
static Value *positions_of(Builder *b, const Sampling *sampling)
{
    ResizeCoordinates coordinates = op_choice(sampling->op, "coordinates");
    bool from_corner = (coordinates == COORDINATES_ASYMMETRIC || coordinates == COORDINATES_ALIGN_CORNERS) &&
                       op_choice(sampling->op, "mode") != RESIZE_AREA;
    bool divides = sampling->scale && !sampling->shift && coordinates != COORDINATES_ALIGN_CORNERS;
    Value *cells = nn_cast(b, nn_iota(b, sampling->count, ELEMENT_I32), ELEMENT_F32);
    if (!from_corner)
        cells = nn_add_number(b, cells, 0.5);
    Value *positions = divides ? nn_div(b, cells, sampling->scale) : nn_mul(b, cells, sampling->step);
    if (sampling->shift)
        positions = nn_sub(b, positions, nn_mul(b, sampling->shift, sampling->step));
    if (!from_corner)
        positions = nn_add_number(b, positions, -0.5);
    if (coordinates == COORDINATES_PYTORCH_HALF_PIXEL)
        return zero_unless(b, nn_binary_number(b, NN_GREATER, sampling->output, 1), positions);
    if (coordinates == COORDINATES_HALF_PIXEL_SYMMETRIC && sampling->scale) {
        Value *uncovered = nn_sub(b, sampling->input, nn_mul(b, sampling->output, sampling->step));
        return nn_add(b, positions, nn_mul_number(b, uncovered, 0.5));
    }
    return positions;
}

static Value *clamp_to_input(Builder *b, const Sampling *sampling, Value *cells)
{
    Value *last = nn_add_number(b, sampling->input, -1);
    return nn_binary(b, NN_MIN, nn_binary_number(b, NN_MAX, cells, 0), last);
}

static Value *pick_nearest(Builder *b, const Sampling *sampling, Value *x, Value *positions)
{
    ResizeRounding rounding = op_choice(sampling->op, "rounding");
    Value *cells = nn_unary(b, rounding == ROUNDING_CEIL ? NN_CEIL : NN_FLOOR, positions);
    if (rounding == ROUNDING_HALF_DOWN || rounding == ROUNDING_HALF_UP) {
        NnOp test = rounding == ROUNDING_HALF_UP ? NN_GREATER_EQUAL : NN_GREATER;
        Value *goes_up = nn_binary_number(b, test, nn_sub(b, positions, cells), 0.5);
        cells = nn_add(b, cells, nn_cast(b, goes_up, ELEMENT_F32));
    }
    return nn_gather(b, x, nn_cast(b, clamp_to_input(b, sampling, cells), ELEMENT_I32), sampling->axis);
}

/* The cells [result cells, taps] that lie within reach of each position in a column. */
static Value *cells_within(Builder *b, Value *column, Value *reach, bool with_rim)
{
    Value *span = nn_unary(b, NN_CEIL, nn_mul_number(b, reach, 2));
    Value *taps = nn_cast(b, nn_add_number(b, span, with_rim), ELEMENT_I32);
    Value *offsets = nn_cast(b, nn_iota(b, taps, ELEMENT_I32), ELEMENT_F32);
    Value *before = nn_unary(b, NN_FLOOR, nn_sub(b, column, reach));
    return nn_add(b, nn_add_number(b, before, !with_rim), offsets);
}

/* Makes each row sum to 1, unless it has no weight at all. */
static Value *normalise_rows(Builder *b, Value *weights)
{
    Value *total = nn_reduce(b, NN_REDUCE_SUM, weights, INTS(1), true);
    Value *has_weight = nn_binary_number(b, NN_GREATER, nn_unary(b, NN_ABS, total), 1000 * FLT_MIN);
    return zero_unless(b, has_weight, nn_div(b, weights, total));
}

static Value *zero_beyond_input(Builder *b, const Sampling *sampling, Value *column, Value *weights)
{
    Value *from_edge = nn_add_number(b, column, 0.5);
    weights = zero_unless(b, nn_binary_number(b, NN_GREATER_EQUAL, from_edge, 0), weights);
    return zero_unless(b, nn_binary(b, NN_LESS_EQUAL, from_edge, sampling->input), weights);
}

static Value *weighted_sum(Builder *b, Value *x, int axis, Value *cells, Value *weights)
{
    Shape trailing = {0};
    for (int i = axis + 1; i < value_rank(x); i++)
        shape_append(&trailing, trailing.rank + 2);
    weights = nn_expand_dims(b, nn_cast(b, weights, x->type->element), ints_of_shape(&trailing));
    Value *taps = nn_gather(b, x, nn_cast(b, cells, ELEMENT_I32), axis);
    return nn_reduce(b, NN_REDUCE_SUM, nn_mul(b, taps, weights), INTS(axis + 1), false);
}

static Value *blend(Builder *b, const Sampling *sampling, Value *x, Value *positions)
{
    const Op *op = sampling->op;
    ResizeMode mode = op_choice(op, "mode");
    const Kernel *kernel = &kernels[mode];
    double steps = (double)op_int(op, "fraction_steps");
    if (steps > 0) {
        Value *ticks = nn_unary(b, NN_ROUND, nn_mul_number(b, positions, steps));
        positions = nn_binary_number(b, NN_DIV, ticks, steps);
    }
    Value *column = nn_expand_dims(b, positions, INTS(1));

    bool widens = op_bool(op, "antialias") && mode != RESIZE_AREA;
    Value *width =
        widens ? nn_binary_number(b, NN_MAX, sampling->step, 1) : nn_filled(b, ELEMENT_F32, SHAPE(1), 1);
    Value *reach =
        nn_mul_number(b, mode == RESIZE_AREA ? nn_add_number(b, sampling->step, 1) : width, kernel->radius);
    Value *cells = cells_within(b, column, reach, mode == RESIZE_BOX);
    Value *distance = nn_div(b, nn_unary(b, NN_ABS, nn_sub(b, cells, column)), width);
    Value *weights = kernel->weigh(b, sampling, distance, kernel->radius);

    Value *inside = clamp_to_input(b, sampling, cells);
    if (op_bool(op, "exclude_outside"))
        weights = zero_unless(b, nn_binary(b, NN_EQUAL, cells, inside), weights);
    if (sampling->shift)
        weights = zero_beyond_input(b, sampling, column, weights);
    return weighted_sum(b, x, sampling->axis, inside, normalise_rows(b, weights));
}

static Value *entry_of(Builder *b, const Op *op, int operand, int index)
{
    return operand < op->operand_count ? nn_slice(b, op->operands[operand], 0, index, index + 1, 1) : NULL;
}

static bool leaves_alone(const Op *op, int axis)
{
    int64_t size = type_dim(op->operands[RESIZE_INPUT]->type, axis);
    return size != DYNAMIC && size == type_dim(op->results[0]->type, axis) &&
           op->operand_count == RESIZE_SCALES && !kernels[op_choice(op, "mode")].blurs;
}

bool decompose_resize(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[RESIZE_INPUT];
    Ints axes = op_ints(op, "axes");
    for (int i = 0; i < axes.count; i++) {
        Sampling sampling = {.op = op, .axis = (int)axes.items[i]};
        if (leaves_alone(op, sampling.axis))
            continue;
        sampling.count = nn_cast(b, entry_of(b, op, RESIZE_SIZES, i), ELEMENT_I32);
        sampling.input = nn_cast(b, nn_size(b, op->operands[RESIZE_INPUT], sampling.axis), ELEMENT_F32);
        sampling.output = nn_cast(b, sampling.count, ELEMENT_F32);
        sampling.scale = entry_of(b, op, RESIZE_SCALES, i);
        sampling.shift = entry_of(b, op, RESIZE_SHIFTS, i);
        sampling.step = step_of(b, &sampling);
        Value *positions = positions_of(b, &sampling);
        x = op_choice(op, "mode") == RESIZE_NEAREST ? pick_nearest(b, &sampling, x, positions)
                                                    : blend(b, &sampling, x, positions);
    }
    results[0] = x;
    return true;
}
