/* Pools, resizing, and moves between space, depth and batch. */
#include "compiler/nn/resize.h"
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/integer_pools.h"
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

static bool has_other_windows(Context *context, const Op *op)
{
    (void)context;
    return pool_needs_slices(op) || !pool_padding(op);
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
        ints_contain(axes, 0) || coordinates >= (int)COUNT_OF(nearest_rounding))
        return true;
    if (mode == RESIZE_NEAREST)
        return ints_contain(axes, 3) || op_choice(op, "rounding") != (int)nearest_rounding[coordinates];
    return mode != RESIZE_LINEAR || (ints_contain(axes, 1) && ints_contain(axes, 3));
}

static bool resizes_last_axis(Context *context, const Op *op)
{
    (void)context;
    return ints_contain(op_ints(op, "axes"), 3);
}

/* Spelt out, it would be products and sums that have no scales, and so stay float in an integer model. */
static Value *resize_channels_last(Builder *b, Op *op)
{
    Value *image = nn_move_axis(b, op->operands[RESIZE_INPUT], 1, -1);
    Attrs attributes =
        attrs_with(b->context, op->attributes, "axes",
                   attr_ints(b->context, op_ints(op, "axes").count == 1 ? INTS(2) : INTS(1, 2)));
    return nn_move_axis(b, nn_op(b, NN_RESIZE, VALUES(image, op->operands[RESIZE_SIZES]), attributes), -1, 1);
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

static const Limit pool_windows = {"it is dilated, or its padding is neither SAME nor VALID",
                                   has_other_windows, pad_and_pool};
static const Limit resize_form = {"TFLite does not resize in this way", is_other_resize, NULL};
static const Limit resize_layout = {"its image is channels-first", resizes_last_axis, resize_channels_last};
static const Limit resize_axes = {"it resizes only one axis", resizes_one_axis, resize_both_axes};
static const Limit batch_blocks = {"its blocks are not the spatial axes of a 1-D or 2-D image",
                                   has_other_blocks, NULL};

/* clang-format off */
const Kernel image_kernels[NN_OP_COUNT] = {
    [NN_MAX_POOL]       = {lower_pool, TFL_MAX_POOL_2D, F32, .emulated = I32 | I64, .emulate = pad_and_pool,
                           .limits = {&pool_axes, &pool_windows}},
    [NN_AVERAGE_POOL]   = {lower_pool, TFL_AVERAGE_POOL_2D, F32,
                           .limits = {&integer_pool_pads, &pool_axes, &pool_windows}},
    [NN_RESIZE]         = {lower_resize, .elements = F32, .sizes = OPERAND(RESIZE_SIZES),
                           .limits = {&resize_form, &resize_layout, &resize_axes}},
    [NN_DEPTH_TO_SPACE] = {lower_depth_move, TFL_DEPTH_TO_SPACE, WIDE | I8 | U8, .usage = USES_BITS},
    [NN_SPACE_TO_DEPTH] = {lower_depth_move, TFL_SPACE_TO_DEPTH, WIDE | I8 | U8, .usage = USES_BITS},
    [NN_SPACE_TO_BATCH] = {lower_batch_move, TFL_SPACE_TO_BATCH_ND, COMMON, .usage = USES_BITS, .sizes = OPERAND(1),
                           .limits = {&batch_blocks}},
    [NN_BATCH_TO_SPACE] = {lower_batch_move, TFL_BATCH_TO_SPACE_ND, COMMON, .usage = USES_BITS, .sizes = OPERAND(1),
                           .limits = {&batch_blocks}},
};
/* clang-format on */
