/* Convolutions and transposed convolutions. */
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/windows.h"

/* A transposed convolution's windows lie on its result. */
static const char *conv_padding(const Op *op)
{
    Window window = conv_window(op);
    return builtin_padding(&window, (nn_is(op, NN_CONV) ? op->operands[CONV_INPUT] : op->results[0])->type);
}

static Attrs conv_options(Builder *b, const Op *op, bool with_dilations, const Attr *depth_multiplier)
{
    static const char *const strides[] = {"stride_w", "stride_h", "stride_d"};
    static const char *const dilations[] = {"dilation_w_factor", "dilation_h_factor", "dilation_d_factor"};
    Window window = conv_window(op);
    NamedAttr options[3 + 2 * MAX_SPATIAL_RANK] = {{"padding", string_option(b, conv_padding(op))},
                                                   {ACTIVATION_ATTR, string_option(b, "NONE")},
                                                   {"depth_multiplier", depth_multiplier}};
    int count = 3;
    for (int i = 0; i < window.rank && i < MAX_SPATIAL_RANK; i++) {
        const WindowAxis *along = &window.axes[window.rank - 1 - i];
        options[count++] = (NamedAttr){strides[i], int_option(b, along->stride)};
        options[count++] = (NamedAttr){dilations[i], with_dilations ? int_option(b, along->dilation) : NULL};
    }
    return attrs_normalize(b->context, (Attrs){options, count});
}

static bool lower_conv(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[CONV_INPUT], *filter = op->operands[CONV_FILTER], *bias = op->operands[CONV_BIAS];
    int64_t groups = op_int(op, "groups");
    if (value_rank(x) == 5) {
        Value *moved = emit_transpose(b, filter, INTS(1, 2, 3, 4, 0));
        return emit_as(b, op, TFL_CONV_3D, VALUES(x, moved, bias), conv_options(b, op, true, NULL), results);
    }
    if (groups == 1 || type_dim(filter->type, 3) != 1)
        return emit_as(b, op, TFL_CONV_2D, op_operands(op), conv_options(b, op, true, NULL), results);
    Attrs options = conv_options(b, op, true, int_option(b, type_dim(filter->type, 0) / groups));
    Value *moved = emit_transpose(b, filter, INTS(3, 1, 2, 0));
    return emit_as(b, op, TFL_DEPTHWISE_CONV_2D, VALUES(x, moved, bias), options, results);
}

static Value *emit_result_sizes(Builder *b, const Op *op)
{
    const Type *type = op->results[0]->type;
    if (type_is_static(type))
        return emit_shape_of(b, type);
    Value *batch = emit_size(b, op->operands[CONV_INPUT], 0);
    Value *channels = emit_size(b, op->operands[CONV_FILTER], 0);
    return emit(b, TFL_CONCATENATION, VALUES(batch, op->operands[CONV_SIZES], channels),
                ATTRS({"axis", int_option(b, 0)}),
                type_tensor(b->context, ELEMENT_I32, SHAPE(type->shape.rank)));
}

static bool lower_conv_transpose(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[CONV_INPUT], *filter = op->operands[CONV_FILTER];
    bool is_3d = value_rank(x) == 5;
    Value *sizes = emit_result_sizes(b, op);
    if (is_3d)
        filter = emit_transpose(b, filter, INTS(1, 2, 3, 0, 4));
    return emit_as(b, op, is_3d ? TFL_CONV_3D_TRANSPOSE : TFL_TRANSPOSE_CONV,
                   VALUES(sizes, filter, x, op->operands[CONV_BIAS]), conv_options(b, op, is_3d, NULL),
                   results);
}

static bool has_unknown_filter_shape(Context *context, const Op *op)
{
    (void)context;
    return !type_is_static(op->operands[CONV_FILTER]->type);
}

/* Older CONV_3D_TRANSPOSE kernels get SAME wrong. */
static bool has_other_padding(Context *context, const Op *op)
{
    (void)context;
    const char *padding = conv_padding(op);
    bool needs_valid = nn_is(op, NN_CONV_TRANSPOSE) && value_rank(op->operands[CONV_INPUT]) == 5;
    return !padding || (needs_valid && !string_equal(padding, "VALID"));
}

/* A transposed convolution's pads are cut off its result. */
static Value *crop_afterwards(Builder *b, Op *op)
{
    Window window = conv_window(op), unpadded = window_without_padding(window);
    Value *sizes = op->operands[CONV_SIZES], *befores[MAX_SPATIAL_RANK], *afters[MAX_SPATIAL_RANK];
    Shape axes = {0};
    for (int axis = 0; axis < window.rank; axis++) {
        AxisPads pads = needed_pads(b, &window, axis, nn_slice(b, sizes, 0, axis, axis + 1, 1));
        befores[axis] = pads.before;
        afters[axis] = pads.after;
        shape_append(&axes, axis + 1);
    }
    Value *starts = nn_concat(b, (Values){befores, window.rank}, 0);
    Value *ends = nn_add(b, starts, sizes);
    Value *whole_sizes = nn_add(b, ends, nn_concat(b, (Values){afters, window.rank}, 0));
    Value *whole = convolve(b, op, &unpadded, 1,
                            (Value *[4]){op->operands[CONV_INPUT], op->operands[CONV_FILTER],
                                         op->operands[CONV_BIAS], whole_sizes});
    return nn_op(b, NN_SLICE, VALUES(whole, starts, ends),
                 ATTRS({"axes", attr_ints(b->context, ints_of_shape(&axes))}));
}

/* Older CONV_3D kernels miscompute or crash with dilations. */
static bool is_dilated_3d(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[CONV_INPUT]) == 5 && !ints_all(op_ints(op, "dilations"), 1);
}

/* The filter with zeros between its cells along an axis, taken from a plane of them that is put at its end.
 */
static Value *spread_filter(Builder *b, Value *filter, int axis, const WindowAxis *along)
{
    int64_t pads[2 * (MAX_SPATIAL_RANK + 2)] = {0}, span = window_span(along);
    int64_t *cells = NEW_ARRAY(b->context->arena, int64_t, span);
    for (int64_t i = 0; i < span; i++)
        cells[i] = i % along->dilation ? along->size : i / along->dilation;
    pads[2 * axis + 1] = 1;
    Value *padded = nn_pad(b, filter, (Ints){pads, COUNT_OF(pads)}, 0);
    return nn_gather(b, padded, nn_indices(b, ELEMENT_I32, (Ints){cells, (int)span}), axis);
}

static Value *dilate_filter(Builder *b, Op *op)
{
    Window window = conv_window(op);
    for (int axis = 0; axis < window.rank; axis++)
        if (window_span(&window.axes[axis]) > MAX_UNROLLED_OPS)
            return NULL;
    Value *filter = op->operands[CONV_FILTER];
    for (int axis = 0; axis < window.rank; axis++) {
        if (window.axes[axis].dilation > 1)
            filter = spread_filter(b, filter, axis + 1, &window.axes[axis]);
        window.axes[axis].dilation = 1;
    }
    return convolve(b, op, &window, op_int(op, "groups"),
                    (Value *[4]){op->operands[CONV_INPUT], filter, op->operands[CONV_BIAS]});
}

static bool is_grouped_3d(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[CONV_INPUT]) == 5 && op_int(op, "groups") > 1;
}

static bool is_dilated_or_grouped(Context *context, const Op *op)
{
    (void)context;
    return op_int(op, "groups") > 1 || !ints_all(op_ints(op, "dilations"), 1);
}

static const Limit filter_shape = {"the shape of its filter is unknown", has_unknown_filter_shape, NULL};
static const Limit conv_pads = {"its padding is neither SAME nor VALID", has_other_padding, pad_first};
static const Limit conv_dilations = {"it has dilations and three spatial axes", is_dilated_3d, dilate_filter};
static const Limit conv_groups = {"it has groups and three spatial axes", is_grouped_3d, convolve_each_group};
static const Limit transpose_form = {"it has dilations or groups", is_dilated_or_grouped, NULL};
static const Limit transpose_pads = {"its padding is neither SAME nor VALID", has_other_padding,
                                     crop_afterwards};

const Kernel convolution_kernels[NN_OP_COUNT] = {
    [NN_CONV] = {lower_conv, .elements = F32,
                 .limits = {&filter_shape, &conv_axes, &conv_pads, &conv_dilations, &conv_groups}},
    [NN_CONV_TRANSPOSE] = {lower_conv_transpose, .elements = F32, .sizes = OPERAND(CONV_SIZES),
                           .limits = {&filter_shape, &transpose_form, &conv_axes, &transpose_pads}},
};
