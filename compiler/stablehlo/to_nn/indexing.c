/* gather and scatter. Both pair a window of the operand with each vector of indices, and hold all these
 * windows in one tensor, the "pieces": gather's result and scatter's updates. */
#include "compiler/stablehlo/to_nn/node.h"

typedef struct {
    const char *attribute, *window, *dropped, *operand_batch, *index_batch, *starts;
} FieldNames;

typedef struct {
    Value *indices;                   /* with the vectors along the last axis */
    int index_rank;                   /* without that axis */
    Shape started;                    /* the operand's axis for each entry of a vector */
    Shape operand_batch, index_batch; /* axes that go together */
    Shape window_places;              /* for each axis of the operand, its axis among the pieces', or -1 */
    Shape index_places;               /* likewise for each axis of the indices */
    Shape sizes;                      /* of a window, along each axis of the operand */
} Indexing;

static bool read_indices(Builder *b, const Node *node, const FieldNames *names, Indexing *indexing)
{
    Value *indices = node->inputs[1];
    int rank = value_rank(indices);
    Shape vector;
    if (!hlo_read_field(node, names->attribute, "index_vector_dim", rank + 1, &vector) ||
        !hlo_read_field(node, names->attribute, names->index_batch, rank, &indexing->index_batch))
        return false;
    int64_t axis = vector.dims[0];
    if (!type_is_integer(indices->type) || list_find(&indexing->index_batch, axis) >= 0)
        return refuse(b->context, node->op, "it needs vectors of integer indices");
    for (int i = 0; i < indexing->index_batch.rank; i++)
        indexing->index_batch.dims[i] -= indexing->index_batch.dims[i] > axis;
    indexing->indices =
        axis == rank ? nn_expand_dims(b, indices, INTS(rank)) : nn_move_axis(b, indices, axis, -1);
    indexing->index_rank = value_rank(indexing->indices) - 1;
    return !failed(b->context);
}

static bool read_indexing(Builder *b, const Node *node, const FieldNames *names, const Type *pieces,
                          Indexing *indexing)
{
    int rank = value_rank(node->inputs[0]);
    Shape window, dropped;
    if (!read_indices(b, node, names, indexing) ||
        !hlo_read_field(node, names->attribute, names->window, pieces->shape.rank, &window) ||
        !hlo_read_field(node, names->attribute, names->dropped, rank, &dropped) ||
        !hlo_read_field(node, names->attribute, names->operand_batch, rank, &indexing->operand_batch) ||
        !hlo_read_field(node, names->attribute, names->starts, rank, &indexing->started))
        return false;
    list_extend(&dropped, &indexing->operand_batch);
    Shape kept = other_axes(&dropped, rank), picked = indexing->operand_batch;
    list_extend(&picked, &indexing->started);
    indexing->index_places = other_axes(&window, pieces->shape.rank);
    bool fits = type_is_static(pieces) && kept.rank == window.rank &&
                indexing->index_places.rank == indexing->index_rank &&
                indexing->operand_batch.rank == indexing->index_batch.rank && picked.rank <= rank &&
                indexing->started.rank == type_dim(indexing->indices->type, -1);
    indexing->window_places = indexing->sizes = SCALAR_SHAPE;
    for (int axis = 0; fits && axis < rank; axis++) {
        int place = list_find(&kept, axis);
        shape_append(&indexing->window_places, place < 0 ? -1 : window.dims[place]);
        shape_append(&indexing->sizes, place < 0 ? 1 : type_dim(pieces, window.dims[place]));
        fits = indexing->sizes.dims[axis] <= type_dim(node->inputs[0]->type, axis) || type_count(pieces) == 0;
    }
    if (!fits)
        return refuse(b->context, node->op, "its `%s` do not fit its operands", names->attribute);
    return hlo_check_axes(node, names->starts, ints_of_shape(&picked), rank);
}

static Value *entry_of(Builder *b, Value *vectors, int entry)
{
    return nn_squeeze(b, nn_slice(b, vectors, -1, entry, entry + 1, 1), INTS(-1));
}

/* Gives x the axes that follow its own in a tensor of that rank. */
static Value *extend_to_rank(Builder *b, Value *x, int rank)
{
    Shape shape = x->type->shape;
    while (shape.rank < rank && shape.rank <= MAX_RANK && !failed(b->context))
        shape_append(&shape, 1);
    return nn_reshape(b, x, ints_of_shape(&shape));
}

/* Puts x's axes in the order of their places; those with none have one element. */
static Value *sort_axes(Builder *b, Value *x, const Shape *places)
{
    Shape order = {0};
    for (int64_t place = -1; place < MAX_RANK; place++)
        for (int axis = 0; axis < ints_of_shape(places).count; axis++)
            if (places->dims[axis] == place)
                shape_append(&order, axis);
    return nn_transpose(b, x, ints_of_shape(&order));
}

static Shape entries_at(const Shape *list, const Shape *places)
{
    Shape entries = {0};
    for (int i = 0; i < ints_of_shape(places).count; i++)
        shape_append(&entries, list->dims[places->dims[i]]);
    return entries;
}

/* The coordinates of every cell along the picked axes: for the axes of the indices, batch axes first, and
 * then those axes of a window that have several cells. `places` gets their places among the pieces. */
static Value *gather_coordinates(Builder *b, const Type *operand, const Indexing *indexing,
                                 const Shape *picked, Shape *places)
{
    Shape order = indexing->index_batch, others = other_axes(&order, indexing->index_rank + 1);
    list_extend(&order, &others);
    Value *vectors = nn_transpose(b, indexing->indices, ints_of_shape(&order)), *parts[MAX_RANK];
    order.rank--;
    *places = entries_at(&indexing->index_places, &order);
    Shape full = entries_at(&indexing->indices->type->shape, &order);
    for (int i = 0; i < picked->rank; i++) {
        if (indexing->sizes.dims[picked->dims[i]] > 1) {
            shape_append(&full, indexing->sizes.dims[picked->dims[i]]);
            shape_append(places, indexing->window_places.dims[picked->dims[i]]);
        }
    }
    for (int i = 0, window_axis = order.rank; i < picked->rank; i++) {
        int64_t axis = picked->dims[i], size = indexing->sizes.dims[axis];
        Value *start = entry_of(b, vectors, list_find(&indexing->started, axis));
        start = extend_to_rank(b, hlo_clamp_index(b, start, type_dim(operand, axis) - size), full.rank);
        if (size > 1)
            start = nn_add(
                b, start,
                nn_along_axis(b, hlo_count_up(b, size, start->type->element), full.rank, window_axis++));
        parts[i] = picked->rank == 1 ? start : hlo_broadcast_to(b, start, &full);
    }
    if (picked->rank == 1)
        return parts[0];
    return nn_op(b, NN_STACK, (Values){parts, picked->rank},
                 ATTRS({"axis", attr_int(b->context, full.rank)}));
}

Value *hlo_gather(Builder *b, const Node *node)
{
    static const FieldNames names = {"dimension_numbers",           "offset_dims",
                                     "collapsed_slice_dims",        "operand_batching_dims",
                                     "start_indices_batching_dims", "start_index_map"};
    Value *x = node->inputs[0];
    const Type *type = node->op->results[0]->type, *operand = x->type;
    Indexing indexing;
    if (!read_indexing(b, node, &names, type, &indexing))
        return NULL;
    if (type_count(type) == 0)
        return nn_filled(b, type->element, type->shape, 0);
    if (!indexing.started.rank)
        return node_refuse(node, "its indices pick no axis");

    /* A window that spans an axis can start nowhere but at 0. */
    Shape picked = {0}, places, order = indexing.operand_batch;
    for (int axis = 0; axis < operand->shape.rank; axis++) {
        bool is_started = list_find(&indexing.started, axis) >= 0;
        if (is_started && indexing.sizes.dims[axis] < type_dim(operand, axis))
            shape_append(&picked, axis);
        else if (!is_started && list_find(&order, axis) < 0)
            x = nn_slice(b, x, axis, 0, indexing.sizes.dims[axis], 1);
    }
    if (!picked.rank)
        picked = SHAPE(indexing.started.dims[0]);
    Value *coordinates = gather_coordinates(b, operand, &indexing, &picked, &places);
    const Attr *batch_dims = attr_int(b->context, order.rank);
    list_extend(&order, &picked);
    Shape rest = other_axes(&order, operand->shape.rank),
          rest_places = entries_at(&indexing.window_places, &rest);
    if (order.rank == 1) {
        /* In place, so that the axes before the picked one stay before it. */
        int before = (int)picked.dims[0];
        Shape all = rest_places;
        all.rank = before;
        list_extend(&all, &places);
        for (int i = before; i < rest.rank; i++)
            shape_append(&all, rest_places.dims[i]);
        places = all;
        x = nn_gather(b, x, coordinates, before);
    } else {
        list_extend(&order, &rest);
        list_extend(&places, &rest_places);
        x = nn_op(b, picked.rank == 1 ? NN_GATHER : NN_GATHER_ND,
                  VALUES(nn_transpose(b, x, ints_of_shape(&order)), coordinates),
                  ATTRS({"batch_dims", batch_dims}, {"axis", picked.rank == 1 ? batch_dims : NULL}));
    }
    return nn_reshape(b, sort_axes(b, x, &places), ints_of_shape(&type->shape));
}

/* For each vector of indices, and then each cell of a window along the picked axes, its row in the operand
 * once those axes are merged. As in XLA, a window that does not fit is dropped whole: it goes to the row
 * `spare`. */
static Value *scatter_rows(Builder *b, const Type *operand, const Indexing *indexing, const Shape *picked,
                           int64_t spare)
{
    Shape full = indexing->indices->type->shape;
    full.rank--;
    Value *rows = nn_scalar(b, ELEMENT_I32, 0), *cells = nn_indices(b, ELEMENT_I32, INTS(0));
    Value *fits = nn_scalar(b, ELEMENT_BOOL, 1);
    for (int axis = 0; axis < operand->shape.rank; axis++) {
        int entry = list_find(&indexing->started, axis), batch = list_find(&indexing->operand_batch, axis);
        int64_t size = type_dim(operand, axis), length = indexing->sizes.dims[axis];
        Value *start = NULL;
        if (entry >= 0) {
            Value *given = entry_of(b, indexing->indices, entry);
            start = hlo_clamp_index(b, given, size - length);
            fits = nn_binary(b, NN_AND, fits,
                             nn_binary(b, NN_EQUAL, nn_cast(b, start, given->type->element), given));
        } else if (batch >= 0) {
            start = nn_along_axis(b, hlo_count_up(b, size, ELEMENT_I32), full.rank,
                                  indexing->index_batch.dims[batch]);
        }
        if (list_find(picked, axis) < 0)
            continue;
        rows = nn_mul_number(b, rows, (double)size);
        rows = start ? nn_add(b, rows, nn_cast(b, start, ELEMENT_I32)) : rows;
        cells = nn_expand_dims(b, nn_mul_number(b, cells, (double)size), INTS(1));
        cells = nn_to_vector(b, nn_add(b, cells, hlo_count_up(b, length, ELEMENT_I32)));
    }
    rows = nn_add(b, nn_expand_dims(b, hlo_broadcast_to(b, rows, &full), INTS(-1)), cells);
    fits = nn_expand_dims(b, fits, INTS(-1));
    rows = nn_select(b, fits, rows, nn_scalar(b, ELEMENT_I32, (double)spare));
    return nn_reshape(b, rows, INTS(type_count(rows->type), 1));
}

static Value *combine_rows(Builder *b, const Node *node, Value *table, Value *rows, Value *updates)
{
    static const char *const reductions[HLO_OP_COUNT + 1] = {[HLO_ADD] = "add",
                                                             [HLO_SUBTRACT] = "add",
                                                             [HLO_MULTIPLY] = "mul",
                                                             [HLO_MAXIMUM] = "max",
                                                             [HLO_MINIMUM] = "min"};
    const Block *body = node->op->regions[0];
    HloOp combiner = hlo_body_op(node->op);
    const char *reduction = reductions[combiner];
    Element element = table->type->element;
    bool replaces = body->argument_count == 2 && body->last && body->last->operand_count == 1 &&
                    body->last->operands[0] == body->arguments[1];
    if (combiner == HLO_SUBTRACT)
        updates = nn_unary(b, NN_NEG, updates);
    if (!reduction && !replaces) {
        if (!op_bool(node->op, "unique_indices"))
            return node_refuse(node, "its body must replace, add, multiply, or take a maximum or minimum, "
                                     "unless its indices are unique");
        const Shape *shape = &updates->type->shape;
        if (!hlo_apply_body(b, node, VALUES(nn_binary(b, NN_GATHER_ND, table, rows), updates), &updates, 1))
            return NULL;
        updates = hlo_broadcast_to(b, updates, shape);
    }
    Element working = reduction && element == ELEMENT_BOOL ? ELEMENT_I32 : element;
    table = nn_cast(b, table, working);
    return nn_cast(b,
                   nn_op(b, NN_SCATTER_ND, VALUES(table, rows, nn_cast(b, updates, working)),
                         ATTRS({"reduction", reduction ? attr_string(b->context, reduction) : NULL})),
                   element);
}

Value *hlo_scatter(Builder *b, const Node *node)
{
    static const FieldNames names = {"scatter_dimension_numbers",     "update_window_dims",
                                     "inserted_window_dims",          "input_batching_dims",
                                     "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"};
    if (node->input_count != 3 || node->op->result_count != 1)
        return node_refuse(node, "it updates several tensors at once");
    Value *x = nn_cast(b, node->inputs[0], node->op->results[0]->type->element), *updates = node->inputs[2];
    const Shape *shape = &node->inputs[0]->type->shape;
    Indexing indexing;
    if (type_count(x->type) == 0 || type_count(updates->type) == 0)
        return x;
    if (!read_indexing(b, node, &names, updates->type, &indexing))
        return NULL;

    Shape picked = {0}, update_order = indexing.index_places;
    for (int axis = 0; axis < shape->rank; axis++)
        if (indexing.sizes.dims[axis] < shape->dims[axis])
            shape_append(&picked, axis);
    Shape order = picked, rest = other_axes(&picked, shape->rank);
    list_extend(&order, &rest);
    for (int i = 0; i < order.rank; i++)
        if (indexing.window_places.dims[order.dims[i]] >= 0)
            shape_append(&update_order, indexing.window_places.dims[order.dims[i]]);
    Shape moved = entries_at(shape, &order);
    int64_t count = shape_product(&moved, 0, picked.rank),
            width = shape_product(&moved, picked.rank, moved.rank);
    if (count >= INT32_MAX)
        return node_refuse(node, "its indices reach beyond 32 bits");

    Value *rows = scatter_rows(b, node->inputs[0]->type, &indexing, &picked, count);
    updates = nn_reshape(b, nn_transpose(b, updates, ints_of_shape(&update_order)),
                         INTS(type_dim(rows->type, 0), width));
    x = nn_reshape(b, nn_transpose(b, x, ints_of_shape(&order)), INTS(count, width));
    x = combine_rows(b, node, nn_pad(b, x, INTS(0, 1, 0, 0), 0), rows, updates);
    return x ? sort_axes(b, nn_reshape(b, nn_slice(b, x, 0, 0, count, 1), ints_of_shape(&moved)), &order)
             : NULL;
}
