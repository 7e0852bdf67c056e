/* Reductions, scans, pools and top_k. */
#include <math.h>

#include "compiler/nn/window.h"
#include "compiler/stablehlo/from_nn/emit.h"

/* Converting an infinity gives an integer type's own extreme, but any bool true. */
static Value *neutral_element(Builder *b, const Value *x, HloOp combiner)
{
    double lowest = x->type->element == ELEMENT_BOOL ? 0 : -INFINITY;
    return hlo_emit_scalar_like(b, x,
                                combiner == HLO_MAXIMUM   ? lowest
                                : combiner == HLO_MINIMUM ? INFINITY
                                                          : combiner == HLO_MULTIPLY);
}

Value *emit_reduction(Builder *b, Op *op, int combiner)
{
    Value *x = op->operands[0];
    Ints axes = op_ints(op, "axes");
    Shape kept = {0};
    for (int axis = 0; axis < value_rank(x); axis++)
        if (!ints_contain(axes, axis))
            shape_append(&kept, type_dim(x->type, axis));
    Value *reduced = hlo_emit(b, HLO_REDUCE, VALUES(x, neutral_element(b, x, (HloOp)combiner)),
                              ATTRS({"dimensions", hlo_list(b->context, axes)}),
                              type_with_shape(b->context, x->type, kept));
    hlo_emit_combiner(b, reduced->producer, (HloOp)combiner);
    return hlo_emit_reshape(b, reduced, op->results[0]->type->shape);
}

/* `axes` has the windows of the axes from `first` on; those of all others are one cell. */
static Value *reduce_windows(Builder *b, const Op *op, HloOp combiner, int first, const WindowAxis *axes,
                             int count)
{
    Context *context = b->context;
    Value *x = op->operands[0];
    Shape sizes = {0}, strides = {0}, dilations = {0};
    int64_t pads[2 * MAX_RANK] = {0};
    for (int axis = 0; axis < value_rank(x); axis++) {
        WindowAxis along =
            axis >= first && axis < first + count ? axes[axis - first] : (WindowAxis){1, 1, 1, 0, 0};
        shape_append(&sizes, along.size);
        shape_append(&strides, along.stride);
        shape_append(&dilations, along.dilation);
        pads[2 * axis] = along.before;
        pads[2 * axis + 1] = along.after;
    }
    Value *reduced = hlo_emit(b, HLO_REDUCE_WINDOW, VALUES(x, neutral_element(b, x, combiner)),
                              ATTRS({"window_dimensions", hlo_list(context, ints_of_shape(&sizes))},
                                    {"window_strides", hlo_list(context, ints_of_shape(&strides))},
                                    {"window_dilations", hlo_list(context, ints_of_shape(&dilations))},
                                    {"padding", hlo_padding(context, (Ints){pads, 2 * sizes.rank})}),
                              op->results[0]->type);
    hlo_emit_combiner(b, reduced->producer, combiner);
    return reduced;
}

Value *emit_running(Builder *b, Op *op, int combiner)
{
    int axis = (int)op_int(op, "axis");
    int64_t size = type_dim(op->operands[0]->type, axis), shift = op_bool(op, "exclusive");
    WindowAxis window = {size, 1, 1, size - 1 + shift, -shift};
    if (op_bool(op, "reverse"))
        window = (WindowAxis){size, 1, 1, window.after, window.before};
    return reduce_windows(b, op, (HloOp)combiner, axis, &window, 1);
}

/* How many real cells each window along an axis has. */
static Value *count_cells(Builder *b, const WindowAxis *along, int64_t size, const Type *result, int axis)
{
    Context *context = b->context;
    int64_t windows = type_dim(result, axis);
    double *counts = NEW_ARRAY(context->arena, double, windows);
    for (int64_t i = 0; i < windows; i++) {
        int64_t start = i * along->stride - along->before;
        int64_t first = start < 0 ? (along->dilation - 1 - start) / along->dilation : 0;
        int64_t end = start < size ? (size - start + along->dilation - 1) / along->dilation : 0;
        counts[i] = fmax(0, (double)((end < along->size ? end : along->size) - first));
    }
    const Constant *constant =
        constant_floats(context, type_with_shape(context, result, SHAPE(windows)), counts);
    return hlo_emit_spread(b, hlo_emit_constant(b, constant), result->shape, INTS(axis));
}

Value *emit_pooling(Builder *b, Op *op, int combiner)
{
    const Type *type = op->operands[0]->type;
    const Window window = window_of(op, NULL);
    WindowAxis axes[MAX_SPATIAL_RANK] = {0};
    bool is_padded = false;
    double cells = 1;
    for (int i = 0; i < window.rank; i++) {
        axes[i] = window.axes[i];
        window_pads(&window, i, type_dim(type, i + 1), &axes[i].before, &axes[i].after);
        is_padded |= axes[i].before || axes[i].after;
        cells *= (double)axes[i].size;
    }
    Value *reduced = reduce_windows(b, op, (HloOp)combiner, 1, axes, window.rank);
    if (combiner != HLO_ADD)
        return reduced;
    Value *counts = is_padded ? NULL : hlo_emit_filled(b, reduced->type, cells);
    for (int i = 0; is_padded && i < window.rank; i++) {
        Value *along = count_cells(b, &axes[i], type_dim(type, i + 1), reduced->type, i + 1);
        counts = counts ? hlo_emit_binary(b, HLO_MULTIPLY, counts, along) : along;
    }
    return hlo_emit_binary(b, HLO_DIVIDE, reduced, counts);
}

/* In the total order of these, the zeros are equal and NaN is the greatest. */
static Value *sort_keys(Builder *b, Value *x)
{
    if (!type_is_float(x->type))
        return x;
    Value *zero = hlo_emit_filled(b, x->type, 0);
    Value *keys = hlo_emit_select(b, hlo_emit_compare(b, "EQ", x, zero), zero, x);
    Value *is_nan = hlo_emit_compare(b, "NE", x, x);
    return hlo_emit_select(b, is_nan, hlo_emit_filled(b, x->type, NAN), keys);
}

static void order_by_first_descending(Context *context, Op *sort)
{
    Block *block = sort->regions[0];
    for (int i = 0; i < 2 * sort->operand_count; i++)
        block_add_argument(context, block,
                           type_with_shape(context, sort->operands[i / 2]->type, SCALAR_SHAPE));
    Builder body = builder_at_end(context, block, "");
    Value *is_before = hlo_emit_compare(&body, "GT", block->arguments[0], block->arguments[1]);
    if (type_is_float(sort->operands[0]->type))
        op_set_attr(context, is_before->producer, "compare_type",
                    hlo_enum(context, "comparison_type", "TOTALORDER"));
    hlo_emit_return(&body, VALUES(is_before));
}

bool emit_greatest(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    Value *x = op->operands[0], *keys = sort_keys(b, x);
    int axis = value_rank(x) - 1;
    Value *indices = hlo_emit_iota(b, type_with_element(context, x->type, ELEMENT_I32), axis);
    Op *sort =
        build_typed(b, &hlo_ops[HLO_SORT], VALUES(keys, x, indices),
                    ATTRS({"dimension", attr_int(context, axis)}, {"is_stable", attr_bool(context, true)}),
                    (const Type *[]){x->type, x->type, indices->type}, 3);
    order_by_first_descending(context, sort);
    for (int i = 0; i < 2; i++)
        results[i] = hlo_emit_corner(b, sort->results[i + 1], op->results[i]->type->shape);
    return true;
}
