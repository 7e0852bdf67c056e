/* Matrix products and convolutions. */
#include "compiler/nn/window.h"
#include "compiler/stablehlo/from_nn/emit.h"

static Value *add_bias(Builder *b, Value *x, Value *bias)
{
    double number;
    if (nn_known_uniform(b->context, bias, &number) && number == 0)
        return x;
    return hlo_emit_binary(b, HLO_ADD, x, hlo_emit_broadcast(b, bias, x->type->shape));
}

static Value *contract(Builder *b, Values factors, int batch_rank, int left_axis, int right_axis,
                       const Type *type)
{
    Shape batch = {0};
    axes_append(&batch, 0, batch_rank);
    const HloField fields[] = {{"lhs_batching_dimensions", ints_of_shape(&batch), false},
                               {"rhs_batching_dimensions", ints_of_shape(&batch), false},
                               {"lhs_contracting_dimensions", INTS(left_axis), false},
                               {"rhs_contracting_dimensions", INTS(right_axis), false},
                               {0}};
    return hlo_emit(b, HLO_DOT_GENERAL, factors,
                    ATTRS({"dot_dimension_numbers", hlo_struct(b->context, "dot", fields)}), type);
}

static Value *with_batch_of(Builder *b, Value *matrices, const Type *result)
{
    Shape shape = result->shape;
    shape.dims[shape.rank - 2] = type_dim(matrices->type, -2);
    shape.dims[shape.rank - 1] = type_dim(matrices->type, -1);
    return hlo_emit_broadcast(b, matrices, shape);
}

/* A single matrix on the right serves every batch as it is. */
Value *emit_matrix_product(Builder *b, Op *op, int code)
{
    (void)code;
    const Type *type = op->results[0]->type;
    Value *left = with_batch_of(b, op->operands[0], type);
    Value *right =
        value_rank(op->operands[1]) == 2 ? op->operands[1] : with_batch_of(b, op->operands[1], type);
    return contract(b, VALUES(left, right), value_rank(right) - 2,
                    value_rank(left) - 1 - op_bool(op, "transpose_a"),
                    value_rank(right) - 2 + op_bool(op, "transpose_b"), type);
}

Value *emit_dense_product(Builder *b, Op *op, int code)
{
    (void)code;
    Value *x = op->operands[CONV_INPUT];
    Value *product =
        contract(b, VALUES(x, op->operands[CONV_FILTER]), 0, value_rank(x) - 1, 1, op->results[0]->type);
    return add_bias(b, product, op->operands[CONV_BIAS]);
}

static const Attr *channels_last(Context *context, int spatial_rank)
{
    static const char *const axes[] = {"", "0", "0, 1", "0, 1, 2"};
    const char *spatial = axes[spatial_rank];
    return attr_opaque(context,
                       string_format(context->arena, "#stablehlo.conv<[b, %s, f]x[o, %s, i]->[b, %s, f]>",
                                     spatial, spatial, spatial));
}

/* A transposed convolution is a plain one of the image, with its cells spread, by the flipped filter. */
Value *emit_convolution(Builder *b, Op *op, int is_transposed)
{
    Context *context = b->context;
    Value *x = op->operands[CONV_INPUT], *filter = op->operands[CONV_FILTER];
    const Type *type = op->results[0]->type;
    const Window window = window_of(op, filter->type);
    Shape strides = {0}, dilations = {0}, pads = {0}, flipped = {0};
    for (int i = 0; i < window.rank; i++) {
        const WindowAxis *along = &window.axes[i];
        int64_t size = type_dim(is_transposed ? type : x->type, i + 1), before, after;
        window_pads(&window, i, size, &before, &after);
        if (is_transposed) {
            after = size + before - (type_dim(x->type, i + 1) - 1) * along->stride - 1;
            before = window_span(along) - 1 - before;
            shape_append(&flipped, i + 1);
        }
        shape_append(&strides, along->stride);
        shape_append(&dilations, along->dilation);
        shape_append(&pads, before);
        shape_append(&pads, after);
    }
    filter = hlo_emit_reverse(b, filter, ints_of_shape(&flipped));
    Value *sums = hlo_emit(
        b, HLO_CONVOLUTION, VALUES(x, filter),
        ATTRS({"dimension_numbers", channels_last(context, window.rank)},
              {is_transposed ? "lhs_dilation" : "window_strides", hlo_list(context, ints_of_shape(&strides))},
              {"rhs_dilation", hlo_list(context, ints_of_shape(&dilations))},
              {"padding", hlo_padding(context, ints_of_shape(&pads))},
              {"feature_group_count", attr_int(context, op_int(op, "groups"))},
              {"batch_group_count", attr_int(context, 1)}),
        type);
    return add_bias(b, sums, op->operands[CONV_BIAS]);
}
