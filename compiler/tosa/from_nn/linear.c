/* Matrix products and convolutions. A transposed convolution is decomposed, as MLIR's own lowering needs. */
#include "compiler/nn/fit/windows.h"
#include "compiler/tosa/from_nn/emit.h"

static Element sum_element(const Value *x)
{
    return type_is_float(x->type) ? ELEMENT_F32 : ELEMENT_I32;
}

/* x as [batch, rows, columns], for the batch of a product of that shape. */
static Value *flatten_batch(Builder *b, Value *x, Shape shape)
{
    int64_t rows = type_dim(x->type, -2), columns = type_dim(x->type, -1);
    shape.dims[shape.rank - 2] = rows;
    shape.dims[shape.rank - 1] = columns;
    if (shape_product(&shape, 0, shape.rank) != type_count(x->type))
        x = nn_broadcast(b, x, nn_indices(b, ELEMENT_I32, ints_of_shape(&shape)));
    return nn_reshape(b, x, INTS(-1, rows, columns));
}

Value *tosa_emit_matmul(Builder *b, const Op *op, Offset left, Offset right)
{
    const Shape *shape = &op->results[0]->type->shape;
    Value *x = op_bool(op, "transpose_a") ? nn_move_axis(b, left.value, -2, -1) : left.value;
    Value *y = op_bool(op, "transpose_b") ? nn_move_axis(b, right.value, -2, -1) : right.value;
    int64_t depth = type_dim(y->type, -2), columns = type_dim(y->type, -1);
    bool has_one_matrix = type_count(y->type) == depth * columns;
    x = has_one_matrix ? nn_reshape(b, x, INTS(1, -1, depth)) : flatten_batch(b, x, *shape);
    y = has_one_matrix ? nn_reshape(b, y, INTS(1, depth, columns)) : flatten_batch(b, y, *shape);
    Value *x_zero = tosa_emit_zero_point(b, x->type->element, left.zero_point);
    Value *y_zero = tosa_emit_zero_point(b, y->type->element, right.zero_point);
    Value *product = tosa_emit(b, TOSA_MATMUL, VALUES(x, y, x_zero, y_zero), NO_ATTRS, sum_element(x),
                               SHAPE(type_dim(x->type, 0), type_dim(x->type, 1), columns));
    return nn_reshape(b, product, ints_of_shape(shape));
}

static bool lower_matmul(Builder *b, Op *op, Value **results)
{
    results[0] = tosa_emit_matmul(b, op, (Offset){op->operands[0], 0}, (Offset){op->operands[1], 0});
    return true;
}

Value *tosa_emit_conv(Builder *b, const Window *window, int64_t groups, Offset image, Offset filter,
                      Value *bias)
{
    ExactWindow exact = tosa_exact_window(b, window, image.value);
    Value *weights = filter.value;
    Element sums = sum_element(weights);
    TosaOp code = groups > 1 ? TOSA_DEPTHWISE_CONV2D : window->rank == 2 ? TOSA_CONV2D : TOSA_CONV3D;
    exact.sizes.dims[window->rank + 1] = type_dim(weights->type, 0);
    if (code == TOSA_DEPTHWISE_CONV2D)
        weights = nn_reshape(b, nn_transpose(b, weights, INTS(1, 2, 0, 3)),
                             INTS(window->axes[0].size, window->axes[1].size, groups, -1));
    Value *image_zero = tosa_emit_zero_point(b, image.value->type->element, image.zero_point);
    Value *filter_zero = tosa_emit_zero_point(b, weights->type->element, filter.zero_point);
    Attrs attributes = ATTRS({"pad", exact.pad}, {"stride", exact.stride}, {"dilation", exact.dilation},
                             {"acc_type", attr_element(b->context, sums)});
    return tosa_emit(b, code, VALUES(exact.image, weights, bias, image_zero, filter_zero), attributes, sums,
                     exact.sizes);
}

static bool lower_conv(Builder *b, Op *op, Value **results)
{
    Window window = conv_window(op);
    results[0] = tosa_emit_conv(b, &window, op_int(op, "groups"), (Offset){op->operands[CONV_INPUT], 0},
                                (Offset){op->operands[CONV_FILTER], 0}, op->operands[CONV_BIAS]);
    return true;
}

static bool has_other_groups(Context *context, const Op *op)
{
    (void)context;
    const Value *filter = op->operands[CONV_FILTER];
    return op_int(op, "groups") > 1 && (value_rank(filter) > 4 || type_dim(filter->type, -1) != 1);
}

static bool has_wide_pads(Context *context, const Op *op)
{
    (void)context;
    Window window = conv_window(op);
    return tosa_pads_span_window(&window, op->operands[CONV_INPUT]->type);
}

static const Limit conv_groups = {"it has groups and is not depthwise", has_other_groups,
                                  convolve_each_group};
static const Limit conv_pads = {"a window lies within its padding", has_wide_pads, pad_first};

const Kernel tosa_linear_kernels[NN_OP_COUNT] = {
    [NN_MATMUL] = {lower_matmul, .elements = F32, .emulated = COMPUTED_INTEGERS, .emulate = emulate_matmul,
                   .usage = USES_INTEGER_BITS},
    [NN_CONV] = {lower_conv, .elements = F32, .limits = {&conv_axes, &conv_pads, &conv_groups}},
};
