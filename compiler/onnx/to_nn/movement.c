/* Ops that join tensors, cut them and pad them. */
#include "compiler/nn/decompose/sizes.h"
#include "compiler/onnx/to_nn/node.h"

/* An empty operand counts for nothing, whatever its other sizes. */
Value *onnx_concat(Builder *b, const Node *node)
{
    Value **parts = NEW_ARRAY(b->context->arena, Value *, node->input_count);
    int count = 0;
    int64_t axis = node_int(node, "axis", 1);
    for (int i = 0; i < node->input_count; i++)
        if (type_dim(node->inputs[i]->type, axis) != 0)
            parts[count++] = node->inputs[i];
    return nn_concat(b, count ? (Values){parts, count} : node_inputs(node, 0, node->input_count), axis);
}

/* Parts of the sizes in a list, or without one, of one size that is rounded up. */
static Value *split_at_run_time(Builder *b, const Node *node, int axis, Value *sizes)
{
    Value *x = node->inputs[0], *start = nn_indices(b, ELEMENT_I32, INTS(0));
    int count = node->op->result_count;
    Value *share = nn_binary_number(b, NN_DIV, nn_add_number(b, nn_size(b, x, axis), count - 1), count);
    for (int i = 0; i < count; i++) {
        Value *end = nn_add(b, start, sizes ? nn_to_size(b, nn_slice(b, sizes, 0, i, i + 1, 1)) : share);
        node->results[i] = slice_between(b, x, INTS(axis), start, end);
        start = end;
    }
    return node->results[0];
}

Value *onnx_split(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *listed = node->inputs[1];
    int axis = onnx_axis(b, node, 0, value_rank(x)), count = node->op->result_count;
    int64_t whole = type_dim(x->type, axis);
    Ints sizes = op_ints(node->op, "split");
    if (listed && !nn_known_ints(b->context, nn_cast(b, listed, ELEMENT_I64), &sizes))
        return split_at_run_time(b, node, axis, listed);
    if (!sizes.count && op_attr(node->op, "num_outputs") && (whole == DYNAMIC || whole % count)) {
        if (whole == DYNAMIC)
            return split_at_run_time(b, node, axis, NULL);
        int64_t *uneven = NEW_ARRAY(b->context->arena, int64_t, count), share = whole / count + 1;
        for (int i = 0; i < count; whole -= uneven[i++])
            uneven[i] = share < whole ? share : whole;
        sizes = (Ints){uneven, count};
    }
    Op *split = nn_op_with_results(b, NN_SPLIT, VALUES(x),
                                   ATTRS({"axis", attr_int(b->context, axis)},
                                         {"sizes", sizes.count ? attr_ints(b->context, sizes) : NULL}),
                                   count);
    for (int i = 0; i < count; i++)
        node->results[i] = split->results[i];
    return node->results[0];
}

/* Going backwards, a start before the first element is that element, where Python's slice would be empty. */
static void add_start(Builder *b, MixedList *starts, Value *list, int index, int64_t size, int64_t step)
{
    Entry start = nn_entry(b->context, list, index);
    if (step < 0 && size != DYNAMIC && start.is_known && start.number < -size)
        mixed_add_number(starts, 0);
    else
        mixed_add_entry(b, starts, list, index);
}

/* Bounds that are all known are clamped to i32, unless the tensor is too large for that. */
static Element bound_element(Context *context, const Value *x, Value *starts, Value *ends)
{
    bool is_known = nn_known_constant(context, starts) && nn_known_constant(context, ends);
    return is_known && type_count(x->type) <= INT32_MAX ? ELEMENT_I32
           : nn_known_constant(context, starts)         ? ends->type->element
                                                        : starts->type->element;
}

/* Starts or ends of unknown length are as long as another of the node's lists. If none tells, they are
 * filled up to one for each axis, with bounds that cut nothing. */
static Value *bound_list(Builder *b, const Node *node, const char *name, int input, double open_bound)
{
    Value *list = node->inputs[input];
    if (!list || type_is_static(list->type))
        return onnx_list(b, node, name, input);
    for (int i = 1; i < node->input_count; i++) {
        const Value *other = node->inputs[i];
        if (other && type_is_static(other->type) && type_count(other->type) <= MAX_RANK)
            return nn_reshape(b, list, INTS(type_count(other->type)));
    }
    int rank = value_rank(node->inputs[0]);
    Value *filled = nn_pad(b, nn_to_vector(b, list), INTS(0, rank), open_bound);
    return nn_reshape(b, nn_slice(b, filled, 0, 0, rank, 1), INTS(rank));
}

Value *onnx_slice(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *start_list = bound_list(b, node, "starts", 1, 0),
          *end_list = bound_list(b, node, "ends", 2, INT32_MAX);
    if (!start_list || !end_list || type_count(start_list->type) != type_count(end_list->type))
        return node_refuse(node, "it needs as many starts as ends");
    int count = (int)type_count(start_list->type);
    Shape leading = onnx_axis_range(0, count), axes;
    Ints given, steps;
    if (!onnx_listed(node, "axes", 3, &given) || !onnx_listed(node, "steps", 4, &steps) ||
        !onnx_axes(b, node, given.count ? given : ints_of_shape(&leading), value_rank(x), &axes))
        return NULL;
    if (axes.rank != count || (steps.count && steps.count != count))
        return node_refuse(node, "it needs one axis and one step for each start");

    MixedList starts = {.element = bound_element(b->context, x, start_list, end_list)}, ends = starts;
    Shape sorted_axes = SCALAR_SHAPE, sorted_steps = SCALAR_SHAPE;
    for (int axis = 0; axis < value_rank(x); axis++) {
        for (int i = 0; i < count; i++) {
            if (axes.dims[i] != axis)
                continue;
            shape_append(&sorted_axes, axis);
            shape_append(&sorted_steps, ints_at(steps, i, 1));
            add_start(b, &starts, start_list, i, type_dim(x->type, axis), ints_at(steps, i, 1));
            mixed_add_entry(b, &ends, end_list, i);
        }
    }
    steps = ints_of_shape(&sorted_steps);
    Value *first = mixed_vector(b, &starts);
    return nn_op(b, NN_SLICE, VALUES(x, first, mixed_vector(b, &ends)),
                 ATTRS({"axes", attr_ints(b->context, ints_of_shape(&sorted_axes))},
                       {"steps", ints_all(steps, 1) ? NULL : attr_ints(b->context, steps)}));
}

/* From [befores..., afters...] of the listed axes to [rank, 2]. */
static Value *pad_pairs(Builder *b, Value *pads, const Shape *axes, int rank)
{
    int64_t places[2 * MAX_RANK];
    for (int i = 0; i < 2 * rank; i++)
        places[i] = 2 * (int64_t)axes->rank;
    for (int i = 0; i < axes->rank; i++) {
        places[2 * axes->dims[i]] = i;
        places[2 * axes->dims[i] + 1] = axes->rank + i;
    }
    pads = nn_cast(b, pads, ELEMENT_I32);
    if (axes->rank < rank)
        pads = nn_concat(b, VALUES(pads, nn_indices(b, ELEMENT_I32, INTS(0))), 0);
    const Type *type = type_tensor(b->context, ELEMENT_I32, SHAPE(rank, 2));
    return nn_gather(b, pads, nn_constant(b, constant_integers(b->context, type, places)), 0);
}

Value *onnx_pad(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *pads = onnx_list(b, node, onnx_opset(node) < 2 ? "paddings" : "pads", 1);
    Shape all = onnx_axis_range(0, value_rank(x)), axes;
    Ints given;
    if (onnx_choice(node, "mode", "constant|reflect|edge|wrap") < 0 ||
        !onnx_listed(node, "axes", 3, &given) ||
        !onnx_axes(b, node, node->inputs[3] ? given : ints_of_shape(&all), value_rank(x), &axes))
        return NULL;
    if (!pads || type_count(pads->type) != 2 * (int64_t)axes.rank)
        return node_refuse(node, "it needs two pads for each axis");
    Value *fill = node->inputs[2] && type_count(node->inputs[2]->type)
                      ? nn_to_scalar(b, node->inputs[2])
                      : nn_scalar_like(b, x, node_float(node, "value", 0));
    return nn_op(b, NN_PAD, VALUES(x, pad_pairs(b, pads, &axes, value_rank(x)), fill),
                 ATTRS({"mode", op_string(node->op, "mode")[0] ? op_attr(node->op, "mode") : NULL}));
}

Value *onnx_trilu(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "input", 2, MAX_RANK))
        return NULL;
    Value *x = node->inputs[0];
    Value *rows = nn_expand_dims(b, nn_count_up(b, x, -2), INTS(1));
    Value *diagonals = nn_sub(b, nn_count_up(b, x, -1), rows);
    Value *k = node->inputs[1] ? nn_to_scalar(b, node->inputs[1]) : nn_scalar_like(b, diagonals, 0);
    NnOp test = node_int(node, "upper", 1) ? NN_GREATER_EQUAL : NN_LESS_EQUAL;
    return nn_zero_unless(b, nn_binary(b, test, nn_cast(b, diagonals, k->type->element), k), x);
}

/* x[batch, time, ...] with the first lengths[batch] steps of each row reversed. */
static Value *reverse_within(Builder *b, Value *x, Value *lengths)
{
    Value *steps = nn_count_up(b, x, 1);
    Value *column = nn_expand_dims(b, nn_cast(b, lengths, ELEMENT_I32), INTS(1));
    Value *mirrored = nn_sub(b, nn_add_number(b, column, -1), steps);
    Value *picked = nn_select(b, nn_binary(b, NN_LESS, steps, column), mirrored, steps);
    return nn_op(b, NN_GATHER, VALUES(x, picked),
                 ATTRS({"axis", attr_int(b->context, 1)}, {"batch_dims", attr_int(b->context, 1)}));
}

Value *onnx_reverse_sequence(Builder *b, const Node *node)
{
    int64_t batch = node_int(node, "batch_axis", 1);
    if ((batch != 0 && batch != 1) || op_int(node->op, "time_axis") != 1 - batch)
        return node_refuse(node, "its batch and time axes must be 0 and 1");
    return nn_move_axis(b, reverse_within(b, nn_move_axis(b, node->inputs[0], batch, 0), node->inputs[1]), 0,
                        batch);
}
