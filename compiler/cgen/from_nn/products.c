/* Products of matrices, convolutions and pools. Those of f32 have tuned kernels, which take packed weights.
 */
#include <math.h>

#include "compiler/cgen/from_nn/lower.h"
#include "compiler/cgen/kernels/blocks.h"
#include "compiler/nn/build.h"
#include "compiler/nn/layout.h"
#include "compiler/nn/window.h"

/* Row-major matrices, one after another. A transposed one is [columns, depth]. */
typedef struct {
    int64_t batches, depth, columns;
    bool is_transposed;
} Matrices;

/* Takes [batches, columns, depth] or its transpose to [batches, panels, depth, width], padded with zeros. */
static void evaluate_pack(Evaluation *evaluation)
{
    const Shape *shape = &evaluation->outputs->type->shape;
    int64_t depth = shape->dims[2], width = shape->dims[3], columns = op_int(evaluation->op, "columns");
    bool is_transposed = op_bool(evaluation->op, "transposed");
    int64_t depth_stride = is_transposed ? 1 : columns, column_stride = is_transposed ? depth : 1;
    const uint32_t *from = evaluation->inputs->data;
    uint32_t *to = evaluation->outputs->data;
    for (int64_t batch = 0; batch < shape->dims[0]; batch++, from += depth * columns)
        for (int64_t column = 0; column < columns; column += width)
            for (int64_t k = 0; k < depth; k++)
                for (int64_t i = column; i < column + width; i++)
                    *to++ = i < columns ? from[k * depth_stride + i * column_stride] : 0;
}

static const Type *packed_type(Context *context, Matrices m, int64_t width)
{
    return type_tensor(context, ELEMENT_F32,
                       SHAPE(m.batches, (m.columns + width - 1) / width, m.depth, width));
}

/* NULL unless the weights are a constant. */
static Value *pack_constant(Builder *b, Value *weights, Matrices m, int64_t width)
{
    static const OpInfo packing = {.name = "cgen.pack", .code = -1, .evaluate = evaluate_pack};
    Context *context = b->context;
    const Constant *constant = value_constant(view_root(weights));
    const Type *type = packed_type(context, m, width);
    if (!constant || failed(context))
        return NULL;
    Op op = {.info = &packing,
             .source = b->source,
             .operand_count = 1,
             .result_count = 1,
             .attributes =
                 attrs_normalize(context, ATTRS({"columns", attr_int(context, m.columns)},
                                                {"transposed", attr_bool(context, m.is_transposed)}))};
    const Constant *packed = constant_recipe(context, &op, &constant, &type, 0);
    return packed ? cgen_constant(b, packed) : NULL;
}

static Value *pack(Builder *b, Value *weights, Matrices m)
{
    Context *context = b->context;
    Value *packed = pack_constant(b, weights, m, PANEL);
    Ints arguments =
        INTS(m.batches, m.depth, m.columns, m.is_transposed ? 1 : m.columns, m.is_transposed ? m.depth : 1);
    return packed ? packed
                  : cgen_emit(b, CGEN_CALL, VALUES(weights),
                              ATTRS({"kernel", attr_string(context, "pack_float")},
                                    {"arguments", attr_ints(context, arguments)}),
                              packed_type(context, m, PANEL));
}

/* With an epilogue that does nothing yet. */
static Attrs tuned_kernel(Context *context, const char *kernel, const char *key, const Attr *geometry)
{
    return attrs_normalize(context, ATTRS({"kernel", attr_string(context, kernel)}, {key, geometry},
                                          {"min", attr_float(context, -INFINITY)},
                                          {"max", attr_float(context, INFINITY)}));
}

/* x is [batches, rows, depth] and the result [batches, rows, columns], whatever their shapes say. */
static Value *multiply(Builder *b, Value *x, Value *weights, Value *bias, Matrices m, const Type *type)
{
    Context *context = b->context;
    int64_t rows = type_count(type) / m.batches / m.columns;
    if (type->element == ELEMENT_F32 && m.depth)
        return cgen_emit(b, CGEN_CALL, VALUES(x, pack(b, weights, m), bias),
                         tuned_kernel(context, "dense_float", "arguments",
                                      attr_ints(context, INTS(m.batches, rows, m.depth, m.columns))),
                         type);
    Value *sums = cgen_rearrange(b, bias, (Access){.strides = {0, 1}}, SHAPE(m.batches * rows, m.columns));
    if (m.depth) {
        Loop loop = loop_over(&SHAPE(m.batches, rows, m.columns, m.depth));
        loop.write = (Access){.strides = {rows * m.columns, m.columns, 1, 0}};
        loop_update(context, &loop, sums);
        loop_read(context, &loop, x, (Access){.strides = {rows * m.depth, m.depth, 0, 1}});
        loop_read(context, &loop, weights,
                  (Access){.strides = {m.depth * m.columns, 0, m.is_transposed ? m.depth : 1,
                                       m.is_transposed ? 1 : m.columns}});
        Body body = loop_begin(b, &loop, sums->type);
        Value *term = body_apply(&body, NN_MUL, (Values){body.elements + 1, 2}, type->element);
        sums = loop_finish(&body, body_apply(&body, NN_ADD, VALUES(body.elements[0], term), type->element));
    }
    return cgen_view(b, sums, type->shape);
}

/* With the result's leading axes, and with the last two swapped if asked. */
static Value *spread_matrices(Builder *b, Value *x, const Type *result, bool swaps)
{
    Shape shape = result->shape;
    int last = shape.rank - 1;
    if (!type_count(x->type))
        return x;
    shape.dims[last - 1] = type_dim(x->type, -2);
    shape.dims[last] = type_dim(x->type, -1);
    Access access = access_broadcast(&x->type->shape, &shape);
    if (swaps) {
        shape.dims[last - 1] = access.strides[last] = type_dim(x->type, -1);
        shape.dims[last] = type_dim(x->type, -2);
        access.strides[last - 1] = 1;
    }
    return cgen_rearrange(b, x, access, shape);
}

bool cgen_lower_matmul(Builder *b, Op *op, Value **results)
{
    const Type *type = op->results[0]->type;
    Value *left = spread_matrices(b, op->operands[0], type, op_bool(op, "transpose_a")),
          *right = op->operands[1];
    bool is_transposed = op_bool(op, "transpose_b");
    Matrices m = {1, type_dim(right->type, is_transposed ? -1 : -2), type_dim(type, -1), is_transposed};
    if (shape_product(&right->type->shape, 0, value_rank(right) - 2) != 1) {
        m.batches = shape_product(&type->shape, 0, type->shape.rank - 2);
        right = spread_matrices(b, right, type, false);
    }
    const Type *row = type_tensor(b->context, type->element, SHAPE(m.columns));
    results[0] = multiply(b, left, right, cgen_constant(b, constant_filled(b->context, row, 0)), m, type);
    return true;
}

bool cgen_lower_dense(Builder *b, Op *op, Value **results)
{
    Value *weights = op->operands[CONV_FILTER];
    int64_t columns = type_dim(weights->type, 0);
    results[0] =
        multiply(b, op->operands[CONV_INPUT], weights, op->operands[CONV_BIAS],
                 (Matrices){1, type_count(weights->type) / columns, columns, true}, op->results[0]->type);
    return true;
}

/* A depthwise filter as [taps, channels]. */
static Value *pack_by_tap(Builder *b, Value *filter, int64_t taps, int64_t channels)
{
    Value *packed = pack_constant(b, filter, (Matrices){1, taps, channels, true}, channels);
    return packed ? packed : cgen_rearrange(b, filter, (Access){.strides = {1, taps}}, SHAPE(taps, channels));
}

/* A channel that feeds several outputs is first repeated for each. */
static Value *depthwise(Builder *b, const Op *op, Matrices m)
{
    Context *context = b->context;
    Value *x = op->operands[CONV_INPUT], *filter = op->operands[CONV_FILTER];
    int64_t channels = m.batches * m.columns;
    if (m.columns > 1 && type_count(x->type))
        x = cgen_rearrange(b, x, (Access){.strides = {1, 0}}, SHAPE(type_count(x->type), m.columns));
    Value *by_tap = pack_by_tap(b, filter, m.depth, channels);
    return cgen_emit(
        b, CGEN_CALL, VALUES(x, by_tap, op->operands[CONV_BIAS]),
        tuned_kernel(context, "depthwise_float", "window", cgen_window(context, op, channels, 1, 1)),
        op->results[0]->type);
}

bool cgen_lower_conv(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    const Type *type = op->results[0]->type;
    Value *filter = op->operands[CONV_FILTER];
    int64_t groups = op_int(op, "groups"), outputs = type_dim(type, -1), inputs = type_dim(filter->type, -1);
    Matrices m = {groups, type_count(filter->type) / outputs, outputs / groups, true};
    if (cgen_is_pointwise(op) || !m.depth)
        return cgen_lower_dense(b, op, results);
    const Attr *window = cgen_window(context, op, groups, inputs, m.columns);
    if (type->element != ELEMENT_F32) {
        results[0] = cgen_emit(
            b, CGEN_CALL, op_operands(op),
            ATTRS({"kernel", cgen_kernel(context, "conv", type->element)}, {"window", window}), type);
    } else if (inputs == 1 && groups > 1) {
        results[0] = depthwise(b, op, m);
    } else {
        int64_t pixels = type_count(type) / outputs;
        Shape patches =
            SHAPE(pixels < BLOCK_ROWS ? pixels : BLOCK_ROWS, m.depth < BLOCK_DEPTH ? m.depth : BLOCK_DEPTH);
        const Type *types[] = {type, type_tensor(context, ELEMENT_F32, patches)};
        results[0] =
            build_typed(b, &cgen_ops[CGEN_CALL],
                        VALUES(op->operands[CONV_INPUT], pack(b, filter, m), op->operands[CONV_BIAS]),
                        tuned_kernel(context, "conv_float", "window", window), types, 2)
                ->results[0];
    }
    return true;
}

/* Whether each group's channels are whole blocks, or else each channel is a group. */
bool cgen_has_blocked_kernel(const Op *op)
{
    ConvLayouts layouts = conv_layouts_of(op);
    const Type *filter = op->operands[CONV_FILTER]->type;
    int64_t inputs = layout_size(&layouts.filter, &filter->shape, 'I'),
            block = layout_block(&layouts.image, 'C');
    int64_t outputs = layout_size(&layouts.filter, &filter->shape, 'O') / op_int(op, "groups");
    return filter->element == ELEMENT_F32 && type_count(filter) &&
           type_count(op->operands[CONV_INPUT]->type) &&
           ((inputs % block == 0 && outputs % block == 0) || (inputs == 1 && outputs == 1));
}

/* The kernels' weights are packed from rows, as those of a plain convolution are. */
bool cgen_unblock_filter(Builder *b, Op *op)
{
    Context *context = b->context;
    ConvLayouts layouts = conv_layouts_of(op);
    if (layout_equal(&layouts.filter, &layouts.plain_filter))
        return false;
    op_set_operand(context, op, CONV_FILTER,
                   nn_layout_transform(b, op->operands[CONV_FILTER], &layouts.filter, &layouts.plain_filter));
    op_set_attr(context, op, "filter_layout",
                attr_string(context, layout_text(context, &layouts.plain_filter)));
    return true;
}

/* The scratch memory of kernels/blocked.c: so many channels with their padding, or next to none. */
static Shape padded_planes(const Op *conv, int64_t channels)
{
    Window window = window_of(conv, conv->operands[CONV_FILTER]->type);
    Shape shape = SHAPE(channels);
    bool is_padded = false;
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t size = type_dim(conv->operands[CONV_INPUT]->type, axis + 1), before, after;
        window_pads(&window, axis, size, &before, &after);
        int64_t reached = (type_dim(conv->results[0]->type, axis + 1) - 1) * window.axes[axis].stride +
                          window_span(&window.axes[axis]);
        shape_append(&shape, reached > before + size ? reached : before + size);
        is_padded |= shape.dims[axis + 1] != size;
    }
    return is_padded ? shape : SHAPE(1);
}

bool cgen_lower_conv_blocked(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    ConvLayouts layouts = conv_layouts_of(op);
    if (!layout_equal(&layouts.filter, &layouts.plain_filter))
        return refuse(context, op, "its filter is still blocked; run cgen-prepare first");
    ConvView view;
    const Op *conv = conv_view(context, op, &view);
    Value *filter = op->operands[CONV_FILTER];
    int64_t groups = op_int(op, "groups"), block = layout_block(&layouts.image, 'C');
    int64_t outputs = type_dim(filter->type, 0), inputs = type_dim(filter->type, -1);
    Matrices m = {groups, type_count(filter->type) / outputs, outputs / groups, true};
    bool is_depthwise = inputs == 1 && m.columns == 1;
    Value *packed = is_depthwise ? pack_by_tap(b, filter, m.depth, groups) : pack(b, filter, m);
    Attrs attributes = tuned_kernel(context, is_depthwise ? "depthwise_blocked_float" : "conv_blocked_float",
                                    "window", cgen_window(context, conv, groups, inputs, m.columns));
    const Type *types[] = {
        op->results[0]->type,
        type_tensor(context, ELEMENT_F32, padded_planes(conv, is_depthwise ? block : inputs))};
    results[0] =
        build_typed(b, &cgen_ops[CGEN_CALL],
                    VALUES(op->operands[CONV_INPUT], packed, op->operands[CONV_BIAS]),
                    attrs_with(context, attributes, "arguments", attr_ints(context, INTS(block))), types, 2)
            ->results[0];
    return true;
}

bool cgen_lower_pool(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    const Type *type = op->results[0]->type;
    const char *kernel = nn_is(op, NN_MAX_POOL) ? "max_pool" : "average_pool";
    results[0] = cgen_emit(b, CGEN_CALL, op_operands(op),
                           ATTRS({"kernel", cgen_kernel(context, kernel, type->element)},
                                 {"window", cgen_window(context, op, type_dim(type, -1), 1, 1)}),
                           type);
    return true;
}
