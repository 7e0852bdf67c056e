/* Transposes between regions: they merge, cross reshapes, and vanish into sizes and weights. */
#include "compiler/passes/layout/layout.h"

/* Above this, targets have to take elementwise ops apart again. */
enum { MAX_REGION_RANK = 5 };

static bool merge_transposes(Builder *b, Op *op)
{
    Shape permutation = permutation_of(op);
    return nn_producer(op->operands[0], NN_TRANSPOSE) &&
           rewrite_replace(b, op, transpose_merged(b, op->operands[0], &permutation));
}

static bool shape_of_transpose(Builder *b, Op *op)
{
    const Op *transpose = nn_producer(op->operands[0], NN_TRANSPOSE);
    if (!transpose)
        return false;
    Value *sizes = nn_op_like(b, op, op_operands(transpose));
    return rewrite_replace(
        b, op, nn_gather(b, sizes, nn_indices(b, ELEMENT_I32, op_ints(transpose, "permutation")), 0));
}

static bool reduce_all_of_transpose(Builder *b, Op *op)
{
    const Op *transpose = nn_producer(op->operands[0], NN_TRANSPOSE);
    return transpose && op_ints(op, "axes").count == value_rank(op->operands[0]) &&
           rewrite_replace(b, op, nn_op_like(b, op, op_operands(transpose)));
}

/* A view regroups runs of axes. For each axis on either side this gives its run, or -1 if its size is 1. An
 * unknown size must be a run of its own, on both sides. */
typedef struct {
    int from[MAX_RANK], to[MAX_RANK];
} Runs;

static int next_long_axis(const Value *value, int axis, int *runs)
{
    for (; axis < value_rank(value) && type_dim(value->type, axis) == 1; axis++)
        runs[axis] = -1;
    return axis;
}

static bool find_runs(Context *context, Value *from, Value *to, Runs *runs)
{
    int i = next_long_axis(from, 0, runs->from), j = next_long_axis(to, 0, runs->to);
    int64_t had = 1, taken = 1;
    for (int run = 0; i < value_rank(from) || j < value_rank(to); run += had == taken) {
        bool takes_from = had <= taken, takes_to = taken <= had;
        if ((takes_from && i == value_rank(from)) || (takes_to && j == value_rank(to)))
            return false;
        int64_t in = takes_from ? type_dim(from->type, i) : 1, out = takes_to ? type_dim(to->type, j) : 1;
        if (in > 0 && out > 0) {
            had *= in;
            taken *= out;
        } else if (in != DYNAMIC || out != DYNAMIC || !same_size(context, from, i, to, j)) {
            return false;
        }
        if (takes_from) {
            runs->from[i] = run;
            i = next_long_axis(from, i + 1, runs->from);
        }
        if (takes_to) {
            runs->to[j] = run;
            j = next_long_axis(to, j + 1, runs->to);
        }
    }
    return had == taken;
}

/* If `from` is stored with its axes in `order` and each run stays together there, the same bytes are `to`
 * with its axes in the order that this gives. Axes of size 1 keep their places. */
static bool carry_order(Context *context, Value *from, Value *to, const Shape *order, Shape *carried)
{
    Runs runs = {0};
    if (!find_runs(context, from, to, &runs))
        return false;
    Shape long_axes = SCALAR_SHAPE;
    bool seen[MAX_RANK] = {0};
    for (int64_t i = 0, previous = -1; i < order->rank; i++) {
        int64_t axis = order->dims[i];
        int run = runs.from[axis];
        if (run < 0)
            continue;
        if (seen[run] && (previous < 0 || runs.from[previous] != run || previous > axis))
            return false;
        for (int k = 0; !seen[run] && k < value_rank(to); k++)
            if (runs.to[k] == run)
                shape_append(&long_axes, k);
        seen[run] = true;
        previous = axis;
    }
    *carried = SCALAR_SHAPE;
    for (int axis = 0, next = 0; axis < value_rank(to); axis++)
        shape_append(carried, runs.to[axis] < 0 ? axis : long_axes.dims[next++]);
    return true;
}

Value *regroup(Builder *b, Value *x, const Shape *sizes)
{
    Value *parts[MAX_RANK];
    for (int i = 0, axis = 0; i < sizes->rank; i++) {
        while (sizes->dims[i] == DYNAMIC && type_dim(x->type, axis) != DYNAMIC)
            axis++;
        parts[i] = sizes->dims[i] == DYNAMIC ? nn_size(b, x, axis++)
                                             : nn_indices(b, ELEMENT_I32, INTS(sizes->dims[i]));
    }
    return nn_reshape_to(b, x, (Values){parts, sizes->rank});
}

static bool may_absorb_transpose(const Op *user)
{
    return nn_is(user, NN_TRANSPOSE) || (free_op_rank(user) && free_op_rank(user) <= MAX_REGION_RANK);
}

static bool sink_past_view(Builder *b, Op *op)
{
    Op *transpose = is_view(op) ? sole_producer(op->operands[0], NN_TRANSPOSE) : NULL;
    if (!transpose || !all_users(op->results[0], may_absorb_transpose) ||
        value_constant(transpose->operands[0]))
        return false;
    Shape permutation = permutation_of(transpose), order = permutation_inverse(&permutation), carried;
    if (!permutation_moves_data(&permutation, &transpose->operands[0]->type->shape) ||
        !carry_order(b->context, op->operands[0], op->results[0], &order, &carried))
        return rewrite_decline("it joins axes that the transpose has taken apart");
    Shape sizes = permutation_then(&op->results[0]->type->shape, &carried),
          back = permutation_inverse(&carried);
    return rewrite_replace(b, op,
                           nn_transpose(b, regroup(b, transpose->operands[0], &sizes), ints_of_shape(&back)));
}

static Shape channels_last(int rank)
{
    Shape permutation = SHAPE(0);
    for (int axis = 2; axis < rank; axis++)
        shape_append(&permutation, axis);
    shape_append(&permutation, 1);
    return permutation;
}

/* A reshape that keeps batch and channels regroups the other axes, whatever their sizes, and can do that with
 * the channels last. So an image of unknown size becomes a row of tokens, and back. */
static bool sink_past_spatial_reshape(Builder *b, Op *op)
{
    Value *from = op->operands[0], *to = op->results[0];
    const Op *transpose = sole_producer(from, NN_TRANSPOSE);
    if (!transpose || value_rank(from) < 3 || value_rank(to) < 3 || !all_users(to, may_absorb_transpose) ||
        value_constant(transpose->operands[0]))
        return false;
    Shape made = permutation_of(transpose), stored = permutation_inverse(&made),
          wanted = channels_last(value_rank(from));
    if (!shape_equal(&stored, &wanted) || !same_size(b->context, from, 0, to, 0) ||
        !same_size(b->context, from, 1, to, 1))
        return false;
    Shape order = channels_last(value_rank(to)), back = permutation_inverse(&order);
    Value *sizes = nn_gather(b, op->operands[1], nn_indices(b, ELEMENT_I32, ints_of_shape(&order)), 0);
    Value *reshaped = nn_binary(b, NN_RESHAPE, transpose->operands[0], sizes);
    return rewrite_replace(b, op, nn_transpose(b, reshaped, ints_of_shape(&back)));
}

static bool hoist_to_transpose(Builder *b, Op *op)
{
    Op *view = op->operands[0]->producer;
    if (!is_view(view) || !value_has_one_use(op->operands[0]) ||
        !sole_producer(view->operands[0], NN_TRANSPOSE))
        return false;
    Shape order = permutation_of(op), carried,
          sizes = permutation_then(&op->operands[0]->type->shape, &order);
    if (!carry_order(b->context, view->results[0], view->operands[0], &order, &carried))
        return rewrite_decline("it takes apart axes that the view has split");
    return rewrite_replace(b, op, regroup(b, transpose_merged(b, view->operands[0], &carried), &sizes));
}

/* Weights, or weights that are dequantized with scales that do not vary along the axis. */
static Value *stored_weights(Context *context, Value *weights, int axis)
{
    const Op *dequantize = nn_producer(weights, NN_DEQUANTIZE);
    for (int i = QUANTIZE_SCALE; dequantize && i <= QUANTIZE_ZERO_POINT; i++)
        if (value_rank(dequantize->operands[i]) >= 2 - axis &&
            type_dim(dequantize->operands[i]->type, axis - 2) != 1)
            return NULL;
    Value *stored = dequantize ? dequantize->operands[QUANTIZE_INPUT] : weights;
    return value_rank(stored) == 2 && type_is_static(stored->type) && is_constant(context, stored) ? stored
                                                                                                   : NULL;
}

/* A flattened image meets its weights in any order of its axes, if the weights are reordered to match. */
static bool transpose_into_weights(Builder *b, Op *op)
{
    Op *flatten = op->operands[0]->producer;
    Op *transpose = is_view(flatten) ? sole_producer(flatten->operands[0], NN_TRANSPOSE) : NULL;
    if (!transpose || !value_has_one_use(op->operands[0]) || value_rank(op->operands[0]) != 2 ||
        op_bool(op, "transpose_a"))
        return false;
    int axis = nn_is(op, NN_DENSE) || op_bool(op, "transpose_b");
    Value *weights = op->operands[1], *stored = stored_weights(b->context, weights, axis);
    Shape permutation = permutation_of(transpose), back = permutation_inverse(&permutation);
    const Shape *image = &transpose->results[0]->type->shape;
    int64_t features = shape_product(image, 1, image->rank);
    if (!stored || image->rank < 3 || permutation.dims[0] != 0 || features <= 0 ||
        features != type_dim(stored->type, axis))
        return false;

    Shape split = SCALAR_SHAPE, order = SCALAR_SHAPE;
    for (int i = 1 - axis; i < image->rank + 1 - axis; i++) {
        bool is_units = i % image->rank == 0;
        shape_append(&split, is_units ? type_dim(stored->type, 1 - axis) : image->dims[i]);
        shape_append(&order, (is_units ? i : back.dims[i]) - (1 - axis));
    }
    Value *reordered = nn_transpose(b, nn_reshape(b, stored, ints_of_shape(&split)), ints_of_shape(&order));
    reordered = nn_reshape(b, reordered, ints_of_shape(&stored->type->shape));
    if (stored != weights) {
        Value *const *parameters = weights->producer->operands;
        reordered =
            nn_op_like(b, weights->producer,
                       VALUES(reordered, parameters[QUANTIZE_SCALE], parameters[QUANTIZE_ZERO_POINT]));
    }
    Value *rows = nn_reshape(b, transpose->operands[0], INTS(image->dims[0], features));
    Value *operands[] = {rows, reordered, op->operands[op->operand_count - 1]};
    return rewrite_replace(b, op, nn_op_like(b, op, (Values){operands, op->operand_count}));
}

/* Quantization with one scale does not mind the shape, and so need not stand between a flatten and its layer.
 */
static bool sink_view_past_quantization(Builder *b, Op *op)
{
    Op *view = op->operands[0]->producer;
    if (!is_view(view) || !value_has_one_use(op->operands[0]) ||
        !sole_producer(view->operands[0], NN_TRANSPOSE) || value_rank(op->operands[QUANTIZE_SCALE]) ||
        value_rank(op->operands[QUANTIZE_ZERO_POINT]) || value_rank(op->results[0]) != 2)
        return false;
    const Op *transpose = view->operands[0]->producer;
    Value *x = nn_op_like(
        b, op,
        VALUES(transpose->operands[0], op->operands[QUANTIZE_SCALE], op->operands[QUANTIZE_ZERO_POINT]));
    Value *operands[] = {nn_op_like(b, transpose, VALUES(x)), view->operands[view->operand_count - 1]};
    return rewrite_replace(b, op, nn_op_like(b, view, (Values){operands, view->operand_count}));
}

/* What a shuffle leaves behind a convolution is just another order of its filters. */
static bool gather_into_filter(Builder *b, Op *op)
{
    const Op *conv = sole_producer(op->operands[0], NN_CONV);
    Value *indices = op->operands[1];
    if (!conv || !free_op_rank(op) || op_int(conv, "groups") != 1 ||
        op_int(op, "axis") != value_rank(op->results[0]) - 1 ||
        type_dim(indices->type, 0) != type_dim(conv->results[0]->type, -1) ||
        !is_constant(b->context, indices) || !is_constant(b->context, conv->operands[CONV_FILTER]) ||
        !is_constant(b->context, conv->operands[CONV_BIAS]))
        return false;
    Value *filter = nn_gather(b, conv->operands[CONV_FILTER], indices, 0);
    Value *bias = nn_gather(b, conv->operands[CONV_BIAS], indices, 0);
    return rewrite_replace(b, op, nn_op_like(b, conv, VALUES(conv->operands[CONV_INPUT], filter, bias)));
}

static const Pattern patterns[] = {
    {"gather-into-filter", ROOT(NN_GATHER), gather_into_filter},
    {"merge-transposes", ROOT(NN_TRANSPOSE), merge_transposes},
    {"shape-of-transpose", ROOT(NN_SHAPE), shape_of_transpose},
    {"min-of-transpose", ROOT(NN_REDUCE_MIN), reduce_all_of_transpose},
    {"max-of-transpose", ROOT(NN_REDUCE_MAX), reduce_all_of_transpose},
    {"transpose-into-dense", ROOT(NN_DENSE), transpose_into_weights},
    {"transpose-into-matmul", ROOT(NN_MATMUL), transpose_into_weights},
    {"flatten-past-quantize", ROOT(NN_QUANTIZE), sink_view_past_quantization},
    {"flatten-past-dequantize", ROOT(NN_DEQUANTIZE), sink_view_past_quantization},
    {"sink-transpose-past-view", NULL, sink_past_view},
    {"sink-transpose-past-spatial-reshape", ROOT(NN_RESHAPE), sink_past_spatial_reshape},
    {"hoist-transpose-above-view", ROOT(NN_TRANSPOSE), hoist_to_transpose},
};

const Patterns layout_patterns = PATTERNS(patterns);
