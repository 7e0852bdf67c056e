/* Resize and Upsample. Axes that keep their size are left out, and so are scales that only repeat the ratio
 * of the sizes: what remains is often an op that targets have. */
#include "compiler/nn/resize.h"

#include <math.h>

#include "compiler/onnx/to_nn/node.h"

/* The two after those of nn.resize. */
enum { COORDINATES_CENTRES = COORDINATES_HALF_PIXEL_SYMMETRIC + 1, COORDINATES_CROP };
enum { FIT_STRETCH, FIT_NOT_LARGER, FIT_NOT_SMALLER };

static const char *const coordinate_names[] = {"half_pixel",         "asymmetric",           "align_corners",
                                               "pytorch_half_pixel", "half_pixel_symmetric", "half_pixel",
                                               "asymmetric"};

/* One axis. The values have shape [1] and are f32, but `size`, which is i32. */
typedef struct {
    int axis;
    Value *input, *size, *scale;
    bool scale_is_ratio; /* of the sizes, by the way it was made */
    Value *start, *end;  /* of a crop */
    Value *shift;
} Stretch;

typedef struct {
    int mode, coordinates, rounding;
    Stretch items[MAX_RANK];
    int count;
} Plan;

static Value *present(Value *input)
{
    return input && type_count(input->type) != 0 ? input : NULL;
}

static Value *item(Builder *b, Value *list, int index, Element element)
{
    return nn_cast(b, nn_slice(b, list, 0, index, index + 1, 1), element);
}

/* NaN if it is not known. */
static double known(Builder *b, Value *value)
{
    double number;
    return nn_known_uniform(b->context, value, &number) ? number : NAN;
}

static bool is_early(const Node *node)
{
    return node->variant == UPSAMPLE_OP || onnx_opset(node) < 11;
}

static Value *given_scales(Builder *b, const Node *node)
{
    if (!is_early(node))
        return present(node->inputs[2]);
    if (node->inputs[1])
        return node->inputs[1];
    double scales[MAX_RANK] = {1, 1, node_float(node, "height_scale", 1), node_float(node, "width_scale", 1)};
    int rank = value_rank(node->inputs[0]);
    for (int axis = 0; axis < rank; axis++)
        scales[axis] = onnx_float_at(node, "scales", axis, scales[axis]);
    return nn_constant(
        b, constant_floats(b->context, type_tensor(b->context, ELEMENT_F32, SHAPE(rank)), scales));
}

static bool read_modes(const Node *node, Plan *plan)
{
    enum { BILINEAR = 3 }; /* Upsample's first name for it */
    static const int modes[] = {RESIZE_NEAREST, RESIZE_LINEAR, RESIZE_CUBIC, [BILINEAR] = RESIZE_LINEAR};
    static const int roundings[] = {ROUNDING_HALF_DOWN, ROUNDING_HALF_UP, ROUNDING_FLOOR, ROUNDING_CEIL};
    int mode = onnx_choice(node, "mode", "nearest|linear|cubic|bilinear");
    int rounding = onnx_choice(node, "nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil");
    plan->coordinates = onnx_choice(node, "coordinate_transformation_mode",
                                    "half_pixel|asymmetric|align_corners|pytorch_half_pixel|half_pixel_"
                                    "symmetric|tf_half_pixel_for_nn|tf_crop_and_resize");
    if (mode < 0 || rounding < 0 || plan->coordinates < 0)
        return false;
    plan->mode = modes[mode];
    plan->rounding = is_early(node) ? ROUNDING_FLOOR : roundings[rounding];
    plan->coordinates = is_early(node) ? COORDINATES_ASYMMETRIC : plan->coordinates;
    if (plan->coordinates != COORDINATES_CENTRES)
        return true;
    /* These positions are half a cell beyond half_pixel's, which another rounding makes up for. */
    if (plan->mode != RESIZE_NEAREST ||
        (plan->rounding != ROUNDING_FLOOR && plan->rounding != ROUNDING_HALF_DOWN))
        return refuse(node->context, node->op,
                      "tf_half_pixel_for_nn needs mode nearest, with floor or round_prefer_floor");
    plan->rounding = plan->rounding == ROUNDING_FLOOR ? ROUNDING_HALF_UP : ROUNDING_CEIL;
    return true;
}

/* A whole scale is applied in integers, so that a scale of 1 is seen to keep an unknown size. */
static Value *scaled_size(Builder *b, Value *x, const Stretch *stretch)
{
    double scale = known(b, stretch->scale);
    if (scale == floor(scale) && scale >= 1 && scale <= INT16_MAX)
        return nn_mul_number(b, nn_size(b, x, stretch->axis), scale);
    return nn_cast(b, nn_unary(b, NN_FLOOR, nn_mul(b, stretch->input, stretch->scale)), ELEMENT_I32);
}

static void keep_aspect_ratio(Builder *b, Plan *plan, int fit)
{
    Value *scale = plan->items[0].scale;
    for (int i = 1; i < plan->count; i++)
        scale = nn_binary(b, fit == FIT_NOT_LARGER ? NN_MIN : NN_MAX, scale, plan->items[i].scale);
    for (int i = 0; i < plan->count; i++) {
        Stretch *stretch = &plan->items[i];
        Value *size = nn_add_number(b, nn_mul(b, stretch->input, scale), 0.5);
        stretch->size = nn_cast(b, nn_unary(b, NN_FLOOR, size), ELEMENT_I32);
        stretch->scale = scale;
        stretch->scale_is_ratio = false;
    }
}

static bool read_stretches(Builder *b, const Node *node, Plan *plan)
{
    Value *x = node->inputs[0], *sizes = present(node->inputs[3]),
          *scales = sizes ? NULL : given_scales(b, node);
    Value *crop = plan->coordinates == COORDINATES_CROP ? present(node->inputs[1]) : NULL;
    Shape axes = onnx_axis_range(0, value_rank(x));
    int fit = onnx_choice(node, "keep_aspect_ratio_policy", "stretch|not_larger|not_smaller");
    if (fit < 0 || (op_ints(node->op, "axes").count &&
                    !onnx_axes(b, node, op_ints(node->op, "axes"), value_rank(x), &axes)))
        return false;
    if ((!sizes && !scales) || type_count((sizes ? sizes : scales)->type) != axes.rank || !axes.rank)
        return refuse(b->context, node->op, "it needs one scale or one size for each axis");
    if (plan->coordinates == COORDINATES_CROP && (!crop || type_count(crop->type) != 2 * (int64_t)axes.rank))
        return refuse(b->context, node->op, "it needs a start and an end in its roi for each axis");
    plan->count = axes.rank;
    for (int i = 0; i < axes.rank; i++) {
        Stretch *stretch = &plan->items[i];
        *stretch = (Stretch){.axis = (int)axes.dims[i], .scale_is_ratio = sizes != NULL};
        stretch->input = nn_cast(b, nn_size(b, x, stretch->axis), ELEMENT_F32);
        if (sizes) {
            stretch->size = item(b, sizes, i, ELEMENT_I32);
            stretch->scale = nn_div(b, nn_cast(b, stretch->size, ELEMENT_F32), stretch->input);
        } else {
            stretch->scale = item(b, scales, i, ELEMENT_F32);
            stretch->size = scaled_size(b, x, stretch);
        }
        stretch->start = crop ? item(b, crop, i, ELEMENT_F32) : NULL;
        stretch->end = crop ? item(b, crop, axes.rank + i, ELEMENT_F32) : NULL;
    }
    if (sizes && fit != FIT_STRETCH)
        keep_aspect_ratio(b, plan, fit);
    return !failed(b->context);
}

static bool changes_nothing(Builder *b, Value *x, const Stretch *stretch)
{
    if (stretch->start && (known(b, stretch->start) != 0 || known(b, stretch->end) != 1))
        return false;
    bool keeps_size =
        entry_same(nn_entry(b->context, stretch->size, 0), nn_known_size(b->context, x, stretch->axis));
    return known(b, stretch->scale) == 1 || (stretch->scale_is_ratio && keeps_size);
}

/* Drops the axes that stay as they are, and sorts the others. */
static void keep_changes(Builder *b, Value *x, Plan *plan)
{
    Plan all = *plan;
    plan->count = 0;
    for (int axis = 0; axis < value_rank(x); axis++)
        for (int i = 0; i < all.count; i++)
            if (all.items[i].axis == axis && !changes_nothing(b, x, &all.items[i]))
                plan->items[plan->count++] = all.items[i];
}

/* ONNX divides by the scale and a plain nn.resize multiplies by its inverse, which may decide a tie the
 * other way. */
static bool picks_same_cells(const Plan *plan, double input, double output, double scale)
{
    float centre = plan->coordinates == COORDINATES_ASYMMETRIC ? 0 : 0.5F,
          step = (float)input / (float)output;
    if (scale == floor(scale) && scale <= 8)
        return true;
    if (!(output <= UINT16_MAX))
        return false;
    for (int cell = 0; cell < output; cell++) {
        float divided = 2 * (((float)cell + centre) / (float)scale - centre),
              multiplied = 2 * (((float)cell + centre) * step - centre);
        bool goes_up = plan->rounding == ROUNDING_CEIL || plan->rounding == ROUNDING_HALF_DOWN;
        if (goes_up ? ceilf(divided) != ceilf(multiplied) : floorf(divided) != floorf(multiplied))
            return false;
    }
    return true;
}

static bool is_ratio(Builder *b, const Stretch *stretch)
{
    double scale = known(b, stretch->scale);
    return stretch->scale_is_ratio || scale == floor(scale) ||
           (float)(known(b, stretch->size) / known(b, stretch->input)) == (float)scale;
}

static bool needs_scale(Builder *b, const Plan *plan, const Stretch *stretch)
{
    if (plan->coordinates == COORDINATES_ALIGN_CORNERS)
        return false;
    return stretch->start || !is_ratio(b, stretch) ||
           (plan->mode == RESIZE_NEAREST &&
            !picks_same_cells(plan, known(b, stretch->input), known(b, stretch->size),
                              known(b, stretch->scale)));
}

/* Turns a crop into a scale and a shift. Gives which of the result's cells lie within the input. */
static Value *plan_crop(Builder *b, Stretch *stretch)
{
    Value *last = nn_add_number(b, stretch->input, -1);
    Value *gaps = nn_add_number(b, nn_cast(b, stretch->size, ELEMENT_F32), -1);
    Value *extent = nn_mul(b, nn_sub(b, stretch->end, stretch->start), last);
    Value *first = nn_mul(b, stretch->start, last);
    Value *is_single = nn_binary_number(b, NN_LESS, gaps, 1);
    first = nn_add(b, first, nn_zero_unless(b, is_single, nn_mul_number(b, extent, 0.5)));
    gaps = nn_binary_number(b, NN_MAX, gaps, 1);
    Value *is_point = nn_binary_number(b, NN_EQUAL, extent, 0);
    stretch->scale = nn_div(b, gaps, nn_select(b, is_point, nn_scalar_like(b, extent, 0x1p-60), extent));
    stretch->shift = nn_unary(b, NN_NEG, nn_mul(b, first, stretch->scale));

    Value *cells = nn_cast(b, nn_iota(b, stretch->size, ELEMENT_I32), ELEMENT_F32);
    Value *positions = nn_add(b, first, nn_div(b, nn_mul(b, cells, extent), gaps));
    Value *has_begun = nn_binary_number(b, NN_GREATER_EQUAL, positions, 0);
    return nn_binary(b, NN_AND, has_begun, nn_binary(b, NN_LESS_EQUAL, positions, last));
}

/* The simplest name for the same positions. */
static const char *coordinates_name(Builder *b, const Plan *plan, bool has_scales)
{
    bool is_plain = plan->coordinates == COORDINATES_HALF_PIXEL_SYMMETRIC
                        ? !has_scales
                        : plan->coordinates == COORDINATES_PYTORCH_HALF_PIXEL;
    for (int i = 0; plan->coordinates == COORDINATES_PYTORCH_HALF_PIXEL && i < plan->count; i++)
        is_plain &= known(b, plan->items[i].size) > 1 || known(b, plan->items[i].scale) >= 2;
    return coordinate_names[is_plain ? COORDINATES_HALF_PIXEL : plan->coordinates];
}

static Attrs resize_attributes(Builder *b, const Node *node, const Plan *plan, Ints axes, bool has_scales)
{
    static const char *const modes[] = {"linear", "nearest", "cubic"}, *const roundings[] = {"floor", "ceil",
                                                                                             "half_down",
                                                                                             "half_up"};
    Context *context = b->context;
    bool blends = plan->mode != RESIZE_NEAREST, is_cubic = plan->mode == RESIZE_CUBIC;
    bool antialias = blends && op_int(node->op, "antialias");
    return attrs_normalize(
        context, ATTRS({"axes", attr_ints(context, axes)}, {"mode", attr_string(context, modes[plan->mode])},
                       {"coordinates", attr_string(context, coordinates_name(b, plan, has_scales))},
                       {"rounding", blends ? NULL : attr_string(context, roundings[plan->rounding])},
                       {"cubic_coefficient",
                        is_cubic ? attr_float(context, node_float(node, "cubic_coeff_a", -0.75)) : NULL},
                       {"antialias", attr_bool(context, antialias)},
                       {"exclude_outside",
                        attr_bool(context, (is_cubic || antialias) && op_int(node->op, "exclude_outside"))}));
}

static Value *resample(Builder *b, const Node *node, const Plan *plan, Value *x)
{
    Value *sizes[MAX_RANK], *scales[MAX_RANK], *shifts[MAX_RANK];
    Shape axes = SCALAR_SHAPE;
    bool has_scales = false;
    for (int i = 0; i < plan->count; i++) {
        shape_append(&axes, plan->items[i].axis);
        sizes[i] = plan->items[i].size;
        scales[i] = plan->items[i].scale;
        shifts[i] = plan->items[i].shift;
        has_scales |= needs_scale(b, plan, &plan->items[i]);
    }
    Value *operands[4] = {x, nn_concat(b, (Values){sizes, plan->count}, 0)};
    int count = RESIZE_SCALES;
    if (has_scales)
        operands[count++] = nn_concat(b, (Values){scales, plan->count}, 0);
    if (plan->coordinates == COORDINATES_CROP)
        operands[count++] = nn_concat(b, (Values){shifts, plan->count}, 0);
    return nn_op(b, NN_RESIZE, (Values){operands, count},
                 resize_attributes(b, node, plan, ints_of_shape(&axes), has_scales));
}

/* Refuses the forms that have no one meaning, and settles the rounding of the early ones. */
static bool settle_variants(Builder *b, const Node *node, Plan *plan)
{
    int shrinking = 0;
    for (int i = 0; i < plan->count; i++) {
        const Stretch *stretch = &plan->items[i];
        shrinking += known(b, stretch->scale) < 1;
        bool is_known = !isnan(known(b, stretch->size) + known(b, stretch->input));
        if (plan->coordinates == COORDINATES_ALIGN_CORNERS && is_known && !is_ratio(b, stretch))
            return refuse(b->context, node->op,
                          "with align_corners and a scale that gives no whole size, ONNX's own tests and "
                          "onnxruntime disagree; export it with sizes in place of scales");
    }
    if (!is_early(node) || plan->mode != RESIZE_NEAREST || !shrinking)
        return true;
    plan->rounding = ROUNDING_CEIL;
    return shrinking == plan->count ||
           refuse(b->context, node->op, "it both shrinks and grows; export it with opset 11 or later");
}

Value *onnx_resize(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *is_inside = NULL;
    Plan plan = {0};
    if (!read_modes(node, &plan) || !read_stretches(b, node, &plan))
        return NULL;
    keep_changes(b, x, &plan);
    if (!plan.count || !settle_variants(b, node, &plan))
        return plan.count ? NULL : x;
    for (int i = 0; plan.coordinates == COORDINATES_CROP && i < plan.count; i++) {
        Value *along = nn_along_axis(b, plan_crop(b, &plan.items[i]), value_rank(x), plan.items[i].axis);
        is_inside = is_inside ? nn_binary(b, NN_AND, is_inside, along) : along;
    }
    bool rounds = plan.mode != RESIZE_NEAREST && type_is_integer(x->type);
    Value *y = resample(b, node, &plan, rounds ? nn_cast(b, x, ELEMENT_F32) : x);
    if (rounds) {
        const ElementInfo *range = &element_info[x->type->element];
        y = nn_cast(b, nn_clamp(b, nn_unary(b, NN_ROUND, y), (double)range->lowest, (double)range->highest),
                    x->type->element);
    }
    return is_inside
               ? nn_select(b, is_inside, y, nn_scalar_like(b, y, node_float(node, "extrapolation_value", 0)))
               : y;
}
