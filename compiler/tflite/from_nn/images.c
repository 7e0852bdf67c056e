/* Pools, resizing, and moves between space, depth and batch. */
#include <math.h>

#include "compiler/nn/resize.h"
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/windows.h"

static const char *pool_padding(const Op *op)
{
    Window window = window_of(op, NULL);
    return builtin_padding(&window, op->operands[0]->type);
}

static bool lower_pool(Builder *b, Op *op, Value **results)
{
    Window window = window_of(op, NULL);
    const WindowAxis *down = &window.axes[0], *across = &window.axes[1];
    Attrs options =
        ATTRS({"padding", string_option(b, pool_padding(op))}, {ACTIVATION_ATTR, string_option(b, "NONE")},
              {"filter_height", int_option(b, down->size)}, {"filter_width", int_option(b, across->size)},
              {"stride_h", int_option(b, down->stride)}, {"stride_w", int_option(b, across->stride)});
    return emit_as(b, op, kernel_of(op)->builtin, op_operands(op), options, results);
}

static Value *pool(Builder *b, const Op *op, Value *x, const Window *window)
{
    return nn_op(b, nn_code(op), VALUES(x), window_attributes(b->context, window, true, 1));
}

static bool is_not_2d(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[0]) != 4;
}

/* Maxima and means over a box can be taken one axis after another: first height and width, then depth. */
static Value *pool_3d_in_two_steps(Builder *b, const Op *op, const Window *window)
{
    Value *x = op->operands[0];
    Window plane = *window, depth = window_as_2d(*window);
    plane.rank = 2;
    plane.axes[0] = window->axes[1];
    plane.axes[1] = window->axes[2];
    depth.axes[1] = depth.axes[0];
    depth.axes[0] = window->axes[0];

    Value *image_count = nn_size_product(b, x, 0, 2);
    Value *images = nn_reshape_to(b, x, VALUES(image_count, nn_sizes(b, x, 2, 5)));
    Value *planes = pool(b, op, images, &plane);
    Value *leading = nn_sizes(b, x, 0, 2);
    Value *area = nn_size_product(b, planes, 1, 3);
    Value *columns = nn_reshape_to(b, planes, VALUES(leading, area, nn_size(b, x, 4)));
    Value *pooled = pool(b, op, columns, &depth);
    Value *pooled_leading = nn_sizes(b, pooled, 0, 2);
    return nn_reshape_to(b, pooled, VALUES(pooled_leading, nn_sizes(b, planes, 1, 4)));
}

static Value *pool_in_2d(Builder *b, Op *op)
{
    Window window = window_of(op, NULL);
    if (window.rank == 3)
        return pool_3d_in_two_steps(b, op, &window);
    Window flat = window_as_2d(window);
    return nn_squeeze(b, pool(b, op, nn_expand_dims(b, op->operands[0], INTS(1)), &flat), INTS(1));
}

static bool needs_slices(const Op *op)
{
    return !type_is_float(op->operands[0]->type) || !ints_all(op_ints(op, "dilations"), 1);
}

/* Of an image that needs no padding. For a mean it may give the sum instead. */
static Value *pool_padded(Builder *b, const Op *op, Value *x, const Window *window)
{
    if (!needs_slices(op)) {
        Window unpadded = window_without_padding(*window);
        return pool(b, op, x, &unpadded);
    }
    for (int axis = 0; axis < window->rank; axis++) {
        const WindowAxis *along = &window->axes[axis];
        Value *image = x;
        for (int64_t cell = 0; cell < along->size; cell++) {
            int64_t beyond = (along->size - 1 - cell) * along->dilation;
            Value *cells = nn_slice(b, image, axis + 1, cell * along->dilation, beyond ? -beyond : INT64_MAX,
                                    along->stride);
            x = cell ? nn_binary(b, nn_is(op, NN_MAX_POOL) ? NN_MAX : NN_ADD, x, cells) : cells;
        }
    }
    return x;
}

/* A mean is divided by that of an image of ones, which is the share of the cells that are real. */
static Value *pad_and_pool(Builder *b, Op *op)
{
    Window window = window_of(op, NULL);
    for (int axis = 0; axis < window.rank; axis++)
        if (needs_slices(op) && window.axes[axis].size > MAX_UNROLLED_OPS)
            return NULL;
    Value *x = op->operands[0];
    double lowest = type_is_float(x->type) ? -INFINITY : (double)element_info[x->type->element].lowest;
    Value *fill = nn_scalar_like(b, x, nn_is(op, NN_MAX_POOL) ? lowest : 0);
    Value *pooled = pool_padded(b, op, pad_image(b, &window, x, fill), &window);
    if (nn_is(op, NN_MAX_POOL))
        return pooled;

    Value *one = nn_indices(b, ELEMENT_I32, INTS(1));
    Value *sizes = nn_concat(b, VALUES(one, nn_sizes(b, x, 1, window.rank + 1), one), 0);
    Value *ones = nn_broadcast(b, nn_scalar_like(b, x, 1), sizes);
    return nn_div(b, pooled, pool_padded(b, op, pad_image(b, &window, ones, fill), &window));
}

static bool has_other_windows(Context *context, const Op *op)
{
    (void)context;
    return needs_slices(op) || !pool_padding(op);
}

/* The only rounding for which RESIZE_NEAREST_NEIGHBOR has each kind of coordinates. */
static const ResizeRounding nearest_rounding[] = {
    [COORDINATES_HALF_PIXEL] = ROUNDING_HALF_UP,
    [COORDINATES_ASYMMETRIC] = ROUNDING_FLOOR,
    [COORDINATES_ALIGN_CORNERS] = ROUNDING_HALF_UP,
};

static bool is_other_resize(Context *context, const Op *op)
{
    (void)context;
    Ints axes = op_ints(op, "axes");
    int mode = op_choice(op, "mode"), coordinates = op_choice(op, "coordinates");
    if (!resize_is_plain(op) || value_rank(op->operands[RESIZE_INPUT]) != 4 || axes.count == 0 ||
        ints_contain(axes, 0) || ints_contain(axes, 3) || coordinates >= (int)COUNT_OF(nearest_rounding))
        return true;
    return mode == RESIZE_NEAREST ? op_choice(op, "rounding") != (int)nearest_rounding[coordinates]
                                  : mode != RESIZE_LINEAR;
}

static bool resizes_one_axis(Context *context, const Op *op)
{
    (void)context;
    return op_ints(op, "axes").count == 1;
}

/* Resizing an axis to its own size changes nothing. */
static Value *resize_both_axes(Builder *b, Op *op)
{
    Value *x = op->operands[RESIZE_INPUT], *given = op->operands[RESIZE_SIZES];
    bool gives_height = op_ints(op, "axes").items[0] == 1;
    Value *other = nn_size(b, x, gives_height ? 2 : 1);
    Value *sizes = nn_concat(b, gives_height ? VALUES(given, other) : VALUES(other, given), 0);
    return nn_op(b, NN_RESIZE, VALUES(x, sizes),
                 ATTRS({"axes", attr_ints(b->context, INTS(1, 2))}, {"mode", op_attr(op, "mode")},
                       {"coordinates", op_attr(op, "coordinates")}, {"rounding", op_attr(op, "rounding")}));
}

static bool lower_resize(Builder *b, Op *op, Value **results)
{
    int coordinates = op_choice(op, "coordinates");
    TflOp code = op_choice(op, "mode") == RESIZE_LINEAR ? TFL_RESIZE_BILINEAR : TFL_RESIZE_NEAREST_NEIGHBOR;
    Attrs options = ATTRS({"align_corners", bool_option(b, coordinates == COORDINATES_ALIGN_CORNERS)},
                          {"half_pixel_centers", bool_option(b, coordinates == COORDINATES_HALF_PIXEL)});
    return emit_as(b, op, code, op_operands(op), options, results);
}

static bool lower_depth_move(Builder *b, Op *op, Value **results)
{
    Attrs options = ATTRS({"block_size", int_option(b, op_int(op, "block_size"))});
    return emit_as(b, op, kernel_of(op)->builtin, op_operands(op), options, results);
}

static bool lower_batch_move(Builder *b, Op *op, Value **results)
{
    Value *block = emit_ints(b, op_ints(op, "block"));
    return emit_as(b, op, kernel_of(op)->builtin, VALUES(op->operands[0], block, op->operands[1]), NO_ATTRS,
                   results);
}

static bool has_other_blocks(Context *context, const Op *op)
{
    (void)context;
    int count = op_ints(op, "block").count;
    return count < 1 || count > 2 || value_rank(op->operands[0]) != count + 2;
}

static const Limit pool_axes = {"it does not have two spatial axes", is_not_2d, pool_in_2d};
static const Limit pool_windows = {"it is dilated, or its padding is neither SAME nor VALID",
                                   has_other_windows, pad_and_pool};
static const Limit resize_form = {"TFLite does not resize in this way", is_other_resize, NULL};
static const Limit resize_axes = {"it resizes only one axis", resizes_one_axis, resize_both_axes};
static const Limit batch_blocks = {"its blocks are not the spatial axes of a 1-D or 2-D image",
                                   has_other_blocks, NULL};

/* clang-format off */
const Kernel image_kernels[NN_OP_COUNT] = {
    [NN_MAX_POOL]       = {lower_pool, TFL_MAX_POOL_2D, F32, .emulated = I32 | I64, .emulate = pad_and_pool,
                           .limits = {&pool_axes, &pool_windows}},
    [NN_AVERAGE_POOL]   = {lower_pool, TFL_AVERAGE_POOL_2D, F32, .limits = {&pool_axes, &pool_windows}},
    [NN_RESIZE]         = {lower_resize, .elements = F32, .sizes = OPERAND(RESIZE_SIZES), .limits = {&resize_form, &resize_axes}},
    [NN_DEPTH_TO_SPACE] = {lower_depth_move, TFL_DEPTH_TO_SPACE, WIDE | I8 | U8, .usage = USES_BITS},
    [NN_SPACE_TO_DEPTH] = {lower_depth_move, TFL_SPACE_TO_DEPTH, WIDE | I8 | U8, .usage = USES_BITS},
    [NN_SPACE_TO_BATCH] = {lower_batch_move, TFL_SPACE_TO_BATCH_ND, COMMON, .usage = USES_BITS, .sizes = OPERAND(1),
                           .limits = {&batch_blocks}},
    [NN_BATCH_TO_SPACE] = {lower_batch_move, TFL_BATCH_TO_SPACE_ND, COMMON, .usage = USES_BITS, .sizes = OPERAND(1),
                           .limits = {&batch_blocks}},
};
/* clang-format on */
