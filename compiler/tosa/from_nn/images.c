/* Pools and resizing. */
#include "compiler/nn/resize.h"
#include "compiler/tosa/from_nn/emit.h"

enum { MAX_NUMERATOR = 2048, MAX_SHRINKING = 16, MAX_IMAGE_SIZE = 16383 };

Value *tosa_emit_pool(Builder *b, const Op *op, Offset image)
{
    Window window = window_of(op, NULL);
    ExactWindow exact = tosa_exact_window(b, &window, image.value);
    Element element = image.value->type->element;
    bool averages = nn_is(op, NN_AVERAGE_POOL);
    const Attr *sums = attr_element(b->context, element == ELEMENT_F32 ? element : ELEMENT_I32);
    Attrs attributes = ATTRS({"kernel", exact.kernel}, {"stride", exact.stride}, {"pad", exact.pad},
                             {"acc_type", averages ? sums : NULL});
    if (!averages)
        return tosa_emit(b, TOSA_MAX_POOL2D, VALUES(exact.image), attributes, element, exact.sizes);
    Value *zero = tosa_emit_zero_point(b, element, image.zero_point);
    return tosa_emit(b, TOSA_AVG_POOL2D, VALUES(exact.image, zero, zero), attributes, element, exact.sizes);
}

static bool lower_pool(Builder *b, Op *op, Value **results)
{
    results[0] = tosa_emit_pool(b, op, (Offset){op->operands[0], 0});
    return true;
}

static bool has_other_windows(Context *context, const Op *op)
{
    (void)context;
    Window window = window_of(op, NULL);
    return !ints_all(op_ints(op, "dilations"), 1) || tosa_pads_span_window(&window, op->operands[0]->type);
}

/* Result cell i lies at (i * step + offset) / unit, and the last one `border` / unit past the image's last.
 */
typedef struct {
    int64_t unit, step, offset, border;
} Grid;

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a < 0 ? -a : a;
}

/* Where cells are just repeated, no position is near a tie, so no rounding error can pick another cell. */
static bool repeats_cells(const Op *op, int64_t from, int64_t to)
{
    int coordinates = op_choice(op, "coordinates"), rounding = op_choice(op, "rounding");
    bool is_centred = coordinates == COORDINATES_HALF_PIXEL && rounding >= ROUNDING_HALF_DOWN;
    return to % from == 0 &&
           (is_centred || (coordinates == COORDINATES_ASYMMETRIC && rounding == ROUNDING_FLOOR));
}

static bool find_grid(const Op *op, int axis, Grid *grid)
{
    int64_t from = type_dim(op->operands[RESIZE_INPUT]->type, axis),
            to = type_dim(op->results[0]->type, axis);
    int mode = op_choice(op, "mode"), coordinates = op_choice(op, "coordinates");
    if (from < 2 || to < 2 || from > MAX_IMAGE_SIZE || to > MAX_IMAGE_SIZE ||
        (mode == RESIZE_NEAREST ? !repeats_cells(op, from, to) : mode != RESIZE_LINEAR))
        return false;
    if (mode == RESIZE_LINEAR && coordinates == COORDINATES_ASYMMETRIC)
        *grid = (Grid){to, from, 0, 0};
    else if (coordinates == COORDINATES_ALIGN_CORNERS)
        *grid = (Grid){to - 1, from - 1, 0, 0};
    else
        *grid = (Grid){2 * to, 2 * from, from - to, 0};
    int64_t divisor = common_divisor(common_divisor(grid->unit, grid->step), grid->offset);
    *grid = (Grid){grid->unit / divisor, grid->step / divisor, grid->offset / divisor, 0};
    grid->border = (to - 1) * grid->step + grid->offset - (from - 1) * grid->unit;
    return grid->unit <= MAX_NUMERATOR && grid->step < MAX_SHRINKING * grid->unit;
}

static bool is_other_resize(Context *context, const Op *op)
{
    (void)context;
    Ints axes = op_ints(op, "axes");
    Grid grid;
    return !resize_is_plain(op) || value_rank(op->results[0]) != 4 || ints_contain(axes, 0) ||
           ints_contain(axes, 3) || !find_grid(op, 1, &grid) || !find_grid(op, 2, &grid);
}

static bool lower_resize(Builder *b, Op *op, Value **results)
{
    Grid y = {0}, x = {0};
    find_grid(op, 1, &y);
    find_grid(op, 2, &x);
    Value *scale = tosa_emit_shape(b, INTS(y.unit, y.step, x.unit, x.step));
    Value *offset = tosa_emit_shape(b, INTS(y.offset, x.offset));
    Value *border = tosa_emit_shape(b, INTS(y.border, x.border));
    const char *mode = op_choice(op, "mode") == RESIZE_LINEAR ? "#tosa.resize_mode<BILINEAR>"
                                                              : "#tosa.resize_mode<NEAREST_NEIGHBOR>";
    return tosa_emit_as(b, op, TOSA_RESIZE, VALUES(op->operands[RESIZE_INPUT], scale, offset, border),
                        ATTRS({"mode", attr_opaque(b->context, mode)}), results);
}

static const Limit pool_windows = {"it is dilated, or a window lies within its padding", has_other_windows,
                                   pad_and_pool};
static const Limit resize_form = {"TOSA does not resize in this way", is_other_resize, NULL};

/* clang-format off */
const Kernel tosa_image_kernels[NN_OP_COUNT] = {
    [NN_MAX_POOL]     = {lower_pool, .elements = F32 | I8, .emulated = COMPUTED_INTEGERS, .emulate = pad_and_pool,
                         .limits = {&pool_axes, &pool_windows}},
    [NN_AVERAGE_POOL] = {lower_pool, .elements = F32, .limits = {&pool_axes, &pool_windows}},
    [NN_RESIZE]       = {lower_resize, .elements = F32, .indices = OPERAND(RESIZE_SIZES), .limits = {&resize_form}},
};
/* clang-format on */
