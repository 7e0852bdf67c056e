/* Shapes, broadcasts, slices and pads. */
#include "compiler/stablehlo/to_nn/node.h"

Value *hlo_unbroadcast(Builder *b, Value *x)
{
    const Op *broadcast = nn_producer(x, NN_BROADCAST);
    const Constant *constant = value_constant(x);
    if (!constant || value_rank(x) == 0 || !constant_is_uniform(b->context, constant, NULL))
        return broadcast ? broadcast->operands[0] : x;
    OpenConstant open = constant_open(b->context, constant);
    const Constant *scalar =
        constant_copy(b->context, type_with_shape(b->context, x->type, SCALAR_SHAPE), open.tensor.data);
    constant_close(b->context, &open);
    return nn_constant(b, scalar);
}

Value *hlo_broadcast_to(Builder *b, Value *x, const Shape *shape)
{
    if (shape_equal(&x->type->shape, shape))
        return x;
    return nn_broadcast(b, x, nn_indices(b, ELEMENT_I64, ints_of_shape(shape)));
}

Value *hlo_count_up(Builder *b, int64_t count, Element element)
{
    return nn_iota(b, nn_scalar(b, ELEMENT_I32, (double)count), element);
}

bool hlo_counts_along(Builder *b, Value *x, int axis)
{
    Value *least = hlo_unbroadcast(b, x);
    Ints numbers;
    int64_t size = type_dim(x->type, axis);
    if (type_count(least->type) != size ||
        (size != 1 && type_dim(least->type, axis - value_rank(x)) != size) ||
        !nn_known_ints(b->context, least, &numbers))
        return false;
    for (int i = 0; i < numbers.count; i++)
        if (numbers.items[i] != i)
            return false;
    return true;
}

Value *hlo_clamp_index(Builder *b, Value *index, int64_t highest)
{
    const ElementInfo *info = &element_info[index->type->element];
    if (info->size < 4)
        index = nn_cast(b, index, ELEMENT_I32);
    index = nn_binary_number(b, NN_MIN, index, (double)highest);
    return nn_to_index(b, info->is_signed ? nn_binary_number(b, NN_MAX, index, 0) : index);
}

static const Shape *declared_shape(const Node *node)
{
    const Type *type = node->op->results[0]->type;
    if (!type_is_static(type))
        node_refuse(node, "the sizes of its result must be known");
    return type_is_static(type) ? &type->shape : NULL;
}

Value *hlo_bitcast(Builder *b, const Node *node)
{
    return nn_bitcast(b, node->inputs[0], node->op->results[0]->type->element);
}

Value *hlo_reshape(Builder *b, const Node *node)
{
    const Shape *shape = declared_shape(node);
    return shape ? nn_reshape(b, node->inputs[0], ints_of_shape(shape)) : NULL;
}

Value *hlo_transpose(Builder *b, const Node *node)
{
    return nn_transpose(b, node->inputs[0], op_ints(node->op, "permutation"));
}

Value *hlo_broadcast(Builder *b, const Node *node)
{
    const Shape *shape = declared_shape(node);
    return shape ? hlo_broadcast_to(b, hlo_unbroadcast(b, node->inputs[0]), shape) : NULL;
}

Value *hlo_broadcast_in_dim(Builder *b, const Node *node)
{
    const Shape *shape = declared_shape(node);
    Shape places, order = {0}, sizes = {0};
    if (!shape || !hlo_read_list(node, "broadcast_dimensions", value_rank(node->inputs[0]), -1, &places) ||
        !hlo_check_axes(node, "broadcast_dimensions", ints_of_shape(&places), shape->rank))
        return NULL;
    Value *x = hlo_unbroadcast(b, node->inputs[0]);
    int missing = places.rank - value_rank(x);
    for (int axis = 0; axis < shape->rank; axis++) {
        int own = list_find(&places, axis) - missing;
        if (own >= 0)
            shape_append(&order, own);
        if (own >= 0 || sizes.rank)
            shape_append(&sizes, own >= 0 ? type_dim(x->type, own) : 1);
    }
    x = nn_transpose(b, x, ints_of_shape(&order));
    /* Where nothing repeats this is a view, but a constant is more use in its least rank. */
    if (type_count(x->type) == shape_product(shape, 0, shape->rank) && !value_constant(x))
        return nn_reshape(b, x, ints_of_shape(shape));
    return hlo_broadcast_to(b, nn_reshape(b, x, ints_of_shape(&sizes)), shape);
}

Value *hlo_iota(Builder *b, const Node *node)
{
    const Shape *shape = declared_shape(node);
    int axis;
    if (!shape || !hlo_read_axis(node, "iota_dimension", shape->rank, &axis))
        return NULL;
    Value *counts = hlo_count_up(b, shape->dims[axis], node->op->results[0]->type->element);
    return hlo_broadcast_to(b, nn_along_axis(b, counts, shape->rank, axis), shape);
}

Value *hlo_concatenate(Builder *b, const Node *node)
{
    return nn_concat(b, node_inputs(node, 0, node->input_count), op_int(node->op, "dimension"));
}

Value *hlo_reverse(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Ints given = op_ints(node->op, "dimensions");
    Shape axes = {0};
    if (!hlo_check_axes(node, "dimensions", given, value_rank(x)))
        return NULL;
    for (int axis = 0; axis < value_rank(x); axis++)
        if (ints_contain(given, axis))
            shape_append(&axes, axis);
    return axes.rank
               ? nn_op(b, NN_REVERSE, VALUES(x), ATTRS({"axes", attr_ints(b->context, ints_of_shape(&axes))}))
               : x;
}

static Value *pad_edges(Builder *b, Value *x, Value *fill, const int64_t *pads)
{
    Ints list = {pads, 2 * value_rank(x)};
    if (failed(b->context) || ints_all(list, 0))
        return x;
    const Type *type = type_tensor(b->context, ELEMENT_I32, SHAPE(value_rank(x), 2));
    return nn_op(b, NN_PAD, VALUES(x, nn_constant(b, constant_integers(b->context, type, pads)), fill),
                 NO_ATTRS);
}

static Value *pad_between(Builder *b, Value *x, Value *fill, int axis, int64_t gap)
{
    Shape shape = x->type->shape;
    if (failed(b->context) || gap == 0 || shape.dims[axis] < 2)
        return x;
    int64_t pads[2 * MAX_RANK + 2] = {0}, size = (shape.dims[axis] - 1) * (gap + 1) + 1;
    pads[2 * axis + 3] = gap;
    shape.dims[axis] = size + gap;
    x = nn_reshape(b, pad_edges(b, nn_expand_dims(b, x, INTS(axis + 1)), fill, pads), ints_of_shape(&shape));
    return nn_slice(b, x, axis, 0, size, 1);
}

/* A negative pad may crop the other side's, so cropping comes last. */
Value *hlo_pad_with(Builder *b, Value *x, Value *fill, const Shape *low, const Shape *high,
                    const Shape *interior)
{
    int64_t pads[2 * MAX_RANK] = {0};
    for (int axis = 0; axis < low->rank; axis++) {
        x = pad_between(b, x, fill, axis, interior->dims[axis]);
        pads[2 * axis] = low->dims[axis] > 0 ? low->dims[axis] : 0;
        pads[2 * axis + 1] = high->dims[axis] > 0 ? high->dims[axis] : 0;
    }
    x = pad_edges(b, x, fill, pads);
    for (int axis = 0; axis < low->rank; axis++)
        x = nn_slice(b, x, axis, pads[2 * axis] - low->dims[axis],
                     high->dims[axis] < 0 ? high->dims[axis] : INT64_MAX, 1);
    return x;
}

Value *hlo_pad(Builder *b, const Node *node)
{
    int rank = value_rank(node->inputs[0]);
    Shape low, high, interior;
    if (!hlo_read_list(node, "edge_padding_low", rank, 0, &low) ||
        !hlo_read_list(node, "edge_padding_high", rank, 0, &high) ||
        !hlo_read_list(node, "interior_padding", rank, 0, &interior))
        return NULL;
    return hlo_pad_with(b, node->inputs[0], node->inputs[1], &low, &high, &interior);
}

Value *hlo_slice(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    int rank = value_rank(x);
    Shape starts, limits, strides;
    if (!hlo_read_list(node, "start_indices", rank, 0, &starts) ||
        !hlo_read_list(node, "limit_indices", rank, 0, &limits) ||
        !hlo_read_counts(node, "strides", rank, &strides))
        return NULL;
    for (int axis = 0; axis < rank; axis++)
        x = nn_slice(b, x, axis, starts.dims[axis], limits.dims[axis], strides.dims[axis]);
    return x;
}

static bool check_starts(const Node *node, int first)
{
    bool fit = node->input_count - first == value_rank(node->inputs[0]);
    for (int i = first; i < node->input_count; i++)
        fit &= value_rank(node->inputs[i]) == 0 && type_is_integer(node->inputs[i]->type);
    return fit || refuse(node->context, node->op, "it needs one integer start for each axis");
}

/* As a gather, since the sizes of a slice from a computed start would not be known. */
Value *hlo_dynamic_slice(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Shape sizes;
    if (!check_starts(node, 1) || !hlo_read_list(node, "slice_sizes", value_rank(x), 0, &sizes))
        return NULL;
    for (int axis = 0; axis < sizes.rank && !failed(b->context); axis++) {
        int64_t size = sizes.dims[axis], room = type_dim(x->type, axis) - size;
        if (size < 0 || room < 0)
            return node_refuse(node, "its `slice_sizes` do not fit %s", node->inputs[0]->type->text);
        if (room == 0)
            continue;
        Value *start = hlo_clamp_index(b, node->inputs[1 + axis], room);
        Ints known;
        if (nn_known_ints(b->context, start, &known))
            x = nn_slice(b, x, axis, known.items[0], known.items[0] + size, 1);
        else if (size == 1)
            x = nn_expand_dims(b, nn_gather(b, x, start, axis), INTS(axis));
        else
            x = nn_gather(b, x, nn_add(b, start, hlo_count_up(b, size, start->type->element)), axis);
    }
    return x;
}

Value *hlo_dynamic_update_slice(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *starts[MAX_RANK];
    if (!check_starts(node, 2))
        return NULL;
    if (value_rank(x) == 0)
        return node->inputs[1];
    for (int axis = 0; axis < value_rank(x); axis++) {
        Value *start = node->inputs[2 + axis];
        if (!element_info[start->type->element].is_signed)
            start = hlo_clamp_index(b, start, type_dim(x->type, axis));
        starts[axis] = nn_reshape(b, nn_to_index(b, start), INTS(1));
    }
    return nn_op(b, NN_UPDATE_SLICE,
                 VALUES(x, node->inputs[1], nn_concat(b, (Values){starts, value_rank(x)}, 0)), NO_ATTRS);
}

Value *hlo_dimension_size(Builder *b, const Node *node)
{
    int axis;
    if (!hlo_read_axis(node, "dimension", value_rank(node->inputs[0]), &axis))
        return NULL;
    return nn_scalar(b, ELEMENT_I32, (double)type_dim(node->inputs[0]->type, axis));
}
