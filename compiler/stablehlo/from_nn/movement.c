/* Ops that move or pick elements. */
#include "compiler/ir/rewrite.h"
#include "compiler/nn/slice.h"
#include "compiler/stablehlo/from_nn/emit.h"

static Value *refuse_unprepared(Builder *b, const Op *op)
{
    refuse(b->context, op, "StableHLO lacks this form of it; the pass 'stablehlo-prepare' must come first");
    return NULL;
}

Value *emit_view(Builder *b, Op *op, int code)
{
    if (code == HLO_RESHAPE)
        return hlo_emit_reshape(b, op->operands[0], op->results[0]->type->shape);
    return hlo_emit(b, (HloOp)code, VALUES(op->operands[0]), NO_ATTRS, op->results[0]->type);
}

Value *emit_permutation(Builder *b, Op *op, int code)
{
    return hlo_emit(b, (HloOp)code, op_operands(op),
                    ATTRS({"permutation", hlo_list(b->context, op_ints(op, "permutation"))}),
                    op->results[0]->type);
}

Value *emit_repetition(Builder *b, Op *op, int code)
{
    (void)code;
    return hlo_emit_broadcast(b, op->operands[0], op->results[0]->type->shape);
}

/* An axis at a time, so that the rank grows by just one. */
Value *emit_tiling(Builder *b, Op *op, int code)
{
    (void)code;
    Value *x = op->operands[0];
    for (int axis = 0; axis < value_rank(x); axis++) {
        Shape tiled = x->type->shape, spread = {0}, axes = {0};
        int64_t repeats = type_dim(op->results[0]->type, axis) / tiled.dims[axis];
        if (repeats == 1)
            continue;
        for (int i = 0; i < tiled.rank; i++) {
            if (i == axis)
                shape_append(&spread, repeats);
            shape_append(&axes, spread.rank);
            shape_append(&spread, tiled.dims[i]);
        }
        tiled.dims[axis] *= repeats;
        x = hlo_emit_reshape(b, hlo_emit_spread(b, x, spread, ints_of_shape(&axes)), tiled);
    }
    return x;
}

Value *emit_concatenation(Builder *b, Op *op, int code)
{
    return hlo_emit(b, (HloOp)code, op_operands(op),
                    ATTRS({"dimension", attr_int(b->context, op_int(op, "axis"))}), op->results[0]->type);
}

Value *emit_reversal(Builder *b, Op *op, int code)
{
    (void)code;
    return hlo_emit_reverse(b, op->operands[0], op_ints(op, "axes"));
}

static Value *slice_of(Builder *b, Value *x, const Shape *starts, const Shape *limits, const Shape *strides,
                       Shape shape)
{
    Context *context = b->context;
    if (shape_equal(&x->type->shape, &shape))
        return x;
    return hlo_emit(b, HLO_SLICE, VALUES(x),
                    ATTRS({"start_indices", hlo_list(context, ints_of_shape(starts))},
                          {"limit_indices", hlo_list(context, ints_of_shape(limits))},
                          {"strides", hlo_list(context, ints_of_shape(strides))}),
                    type_with_shape(context, x->type, shape));
}

static Shape ones(int count)
{
    Shape list = {0};
    while (list.rank < count)
        shape_append(&list, 1);
    return list;
}

Value *hlo_emit_corner(Builder *b, Value *x, Shape shape)
{
    Shape strides = ones(shape.rank);
    return slice_of(b, x, &(Shape){.rank = shape.rank}, &shape, &strides, shape);
}

Value *emit_static_slice(Builder *b, Op *op, int code)
{
    (void)code;
    Value *x = op->operands[0];
    Ints axes = op_ints(op, "axes"), firsts, ends;
    if (!nn_known_ints(b->context, op->operands[1], &firsts) ||
        !nn_known_ints(b->context, op->operands[2], &ends))
        return refuse_unprepared(b, op);
    Shape starts = {.rank = value_rank(x)}, limits = x->type->shape, strides = ones(starts.rank),
          reversed = {0};
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.items[i];
        SliceRange range = slice_range(limits.dims[axis], firsts.items[i], ends.items[i],
                                       ints_at(op_ints(op, "steps"), i, 1));
        int64_t last = range.first + (range.count - 1) * range.step;
        bool is_backward = range.step < 0;
        starts.dims[axis] = is_backward ? last : range.first;
        limits.dims[axis] = (is_backward ? range.first : last) + 1;
        strides.dims[axis] = is_backward ? -range.step : range.step;
        if (is_backward)
            shape_append(&reversed, axis);
    }
    x = slice_of(b, x, &starts, &limits, &strides, op->results[0]->type->shape);
    return hlo_emit_reverse(b, x, ints_of_shape(&reversed));
}

Value *emit_slice_update(Builder *b, Op *op, int code)
{
    int rank = value_rank(op->operands[0]);
    Value *operands[2 + MAX_RANK] = {op->operands[0], op->operands[1]};
    for (int axis = 0; axis < rank; axis++) {
        Value *start = slice_of(b, op->operands[2], &SHAPE(axis), &SHAPE(axis + 1), &SHAPE(1), SHAPE(1));
        operands[2 + axis] = hlo_emit_reshape(b, start, SCALAR_SHAPE);
    }
    return hlo_emit(b, (HloOp)code, (Values){operands, 2 + rank}, NO_ATTRS, op->results[0]->type);
}

Value *emit_padding(Builder *b, Op *op, int code)
{
    Context *context = b->context;
    Ints pads;
    if (op_choice(op, "mode") != PAD_CONSTANT || !nn_known_ints(context, op->operands[1], &pads))
        return refuse_unprepared(b, op);
    Shape low = {0}, high = {0}, interior = {.rank = pads.count / 2};
    for (int i = 0; i < pads.count; i++)
        shape_append(i % 2 ? &high : &low, pads.items[i]);
    /* XLA 0.10 on the CPU can give wrong values where it fuses a pad of floats with the sums and convolutions
     * around it. It does not fuse across a slice, so the pad gets one cell more, which is cut off again. */
    Shape shape = op->results[0]->type->shape;
    int axis = shape.rank - 1;
    while (axis >= 0 && low.dims[axis] <= 0 && high.dims[axis] <= 0)
        axis--;
    if (axis >= 0 && type_is_float(op->results[0]->type)) {
        high.dims[axis]++;
        shape.dims[axis]++;
    }
    Value *padded = hlo_emit(b, (HloOp)code, VALUES(op->operands[0], op->operands[2]),
                             ATTRS({"edge_padding_low", hlo_list(context, ints_of_shape(&low))},
                                   {"edge_padding_high", hlo_list(context, ints_of_shape(&high))},
                                   {"interior_padding", hlo_list(context, ints_of_shape(&interior))}),
                             type_with_shape(context, op->results[0]->type, shape));
    return hlo_emit_corner(b, padded, op->results[0]->type->shape);
}

Value *emit_sequence(Builder *b, Op *op, int code)
{
    (void)code;
    const Type *type = op->results[0]->type;
    Value *counts = hlo_emit_iota(b, type, 0);
    Value *distances =
        hlo_emit_binary(b, HLO_MULTIPLY, counts, hlo_emit_broadcast(b, op->operands[2], type->shape));
    return hlo_emit_binary(b, HLO_ADD, hlo_emit_broadcast(b, op->operands[0], type->shape), distances);
}

/* The indices pick `depth` axes from `first` on, and their own axes up to `vector_axis` take that place. */
static Value *gather(Builder *b, const Op *op, int first, int depth, int vector_axis)
{
    const Type *type = op->results[0]->type;
    int64_t batch_rank = op_int(op, "batch_dims");
    Shape sizes = op->operands[0]->type->shape, batch = {0}, picked = {0}, offsets = {0};
    axes_append(&batch, 0, batch_rank);
    axes_append(&picked, first, first + depth);
    axes_append(&offsets, batch_rank, first);
    axes_append(&offsets, first + vector_axis - batch_rank, type->shape.rank);
    for (int axis = 0; axis < first + depth; axis++)
        if (axis < batch_rank || axis >= first)
            sizes.dims[axis] = 1;
    const HloField fields[] = {{"offset_dims", ints_of_shape(&offsets), false},
                               {"collapsed_slice_dims", ints_of_shape(&picked), false},
                               {"operand_batching_dims", ints_of_shape(&batch), false},
                               {"start_indices_batching_dims", ints_of_shape(&batch), false},
                               {"start_index_map", ints_of_shape(&picked), false},
                               {"index_vector_dim", INTS(vector_axis), true},
                               {0}};
    return hlo_emit(b, HLO_GATHER, op_operands(op),
                    ATTRS({"dimension_numbers", hlo_struct(b->context, "gather", fields)},
                          {"slice_sizes", hlo_list(b->context, ints_of_shape(&sizes))}),
                    type);
}

Value *emit_gather_slices(Builder *b, Op *op, int code)
{
    (void)code;
    return gather(b, op, (int)op_int(op, "axis"), 1, value_rank(op->operands[1]));
}

Value *emit_gather_points(Builder *b, Op *op, int code)
{
    (void)code;
    const Type *indices = op->operands[1]->type;
    return gather(b, op, (int)op_int(op, "batch_dims"), (int)type_dim(indices, -1), indices->shape.rank - 1);
}

Value *emit_scatter_points(Builder *b, Op *op, int code)
{
    static const HloOp combiners[] = {[SCATTER_REPLACE] = HLO_RETURN,
                                      [SCATTER_ADD] = HLO_ADD,
                                      [SCATTER_MUL] = HLO_MULTIPLY,
                                      [SCATTER_MAX] = HLO_MAXIMUM,
                                      [SCATTER_MIN] = HLO_MINIMUM};
    int vector_axis = value_rank(op->operands[1]) - 1;
    Shape picked = {0}, window = {0};
    axes_append(&picked, 0, type_dim(op->operands[1]->type, -1));
    axes_append(&window, vector_axis, value_rank(op->operands[2]));
    const HloField fields[] = {{"update_window_dims", ints_of_shape(&window), false},
                               {"inserted_window_dims", ints_of_shape(&picked), false},
                               {"scatter_dims_to_operand_dims", ints_of_shape(&picked), false},
                               {"index_vector_dim", INTS(vector_axis), true},
                               {0}};
    Value *result = hlo_emit(b, (HloOp)code, op_operands(op),
                             ATTRS({"scatter_dimension_numbers", hlo_struct(b->context, "scatter", fields)}),
                             op->results[0]->type);
    hlo_emit_combiner(b, result->producer, combiners[op_choice(op, "reduction")]);
    return result;
}
