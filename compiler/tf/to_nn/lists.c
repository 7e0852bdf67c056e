#include "compiler/tf/to_nn/lists.h"

#include "compiler/ir/outline.h"
#include "compiler/tf/ops.h"

static const OpInfo marker = {
    .name = "smelt.list", .code = -1, .traits = PURE, .max_operands = 1, .result_count = 1};
/* Stands for the handle of a TensorArray, whose contents travel in its flow. */
static const OpInfo array_handle = {.name = "smelt.array", .code = -1, .traits = PURE, .result_count = 1};

typedef struct {
    ListState state;
    Value *tensor;
} List;

ListState list_state(const Value *value)
{
    const Op *op = value->producer;
    return op && op->info == &marker ? (ListState)op_int(op, "state") : NO_LIST;
}

static List list_of(Value *value)
{
    ListState state = list_state(value);
    return (List){state, state == NO_LIST ? value : value->producer->operands[0]};
}

static Value *mark(Builder *b, List list)
{
    const Type *type = type_opaque_tensor(b->context, "!tf_type.variant", SCALAR_SHAPE);
    return build_typed(b, &marker, VALUES(list.tensor), ATTRS({"state", attr_int(b->context, list.state)}),
                       &type, 1)
        ->results[0];
}

static Value *length_of(Builder *b, List list)
{
    return nn_size(b, list.tensor, 0);
}

static ListForm form_of_elements(Context *context, Value *tensor)
{
    ListForm form = {LIST_EVEN, tensor->type->element, .rank = value_rank(tensor) - 1};
    for (int axis = 0; axis < form.rank; axis++)
        form.sizes[axis] = nn_known_size(context, tensor, axis + 1);
    return form;
}

/* Zeros, with 0 for each size that the form lacks. */
static List allocate(Builder *b, Value *length, const ListForm *form)
{
    MixedList sizes = {.element = ELEMENT_I32};
    mixed_add_value(b, &sizes, length);
    for (int axis = 0; axis < form->rank; axis++) {
        Entry size = form->sizes[axis];
        if (!size.is_known && size.tensor)
            mixed_add_value(b, &sizes, nn_size(b, size.tensor, size.axis));
        else
            mixed_add_number(&sizes, size.is_known ? size.number : 0);
    }
    return (List){LIST_EVEN, nn_fill(b, form->element, mixed_vector(b, &sizes), 0)};
}

bool list_form_widen(Context *context, ListForm *form, Value *value, const Op *op)
{
    List list = list_of(value);
    if (list.state <= form->state)
        return false;
    if (form->state <= LIST_UNWRITTEN) {
        *form = form_of_elements(context, list.tensor);
        for (int axis = 0; axis < form->rank; axis++)
            if (op && form->sizes[axis].tensor && value_is_within(form->sizes[axis].tensor, op))
                form->sizes[axis] = (Entry){0};
    }
    form->state = list.state;
    return true;
}

Value *list_to_form(Builder *b, Value *value, const ListForm *form)
{
    List list = list_of(value);
    bool is_behind = list.state == LIST_UNWRITTEN && form->state > LIST_UNWRITTEN;
    return is_behind ? allocate(b, length_of(b, list), form).tensor : list.tensor;
}

Value *list_from_form(Builder *b, Value *tensor, const ListForm *form)
{
    return form->state == NO_LIST ? tensor : mark(b, (List){form->state, tensor});
}

/* Appends zeros along an axis that is shorter than `size`. */
static Value *grow(Builder *b, Value *x, int axis, Value *size)
{
    Entry have = nn_known_size(b->context, x, axis), want = nn_entry(b->context, size, 0);
    if (entry_same(have, want) || (have.is_known && want.is_known && have.number > want.number))
        return x;
    Value *lack = nn_binary_number(b, NN_MAX, nn_sub(b, size, nn_size(b, x, axis)), 0);
    int rank = value_rank(x);
    Value *before = nn_filled(b, ELEMENT_I32, SHAPE(2 * (int64_t)axis + 1), 0);
    Value *after = nn_filled(b, ELEMENT_I32, SHAPE(2 * (int64_t)(rank - axis - 1)), 0);
    Value *pads = nn_concat(b, axis + 1 < rank ? VALUES(before, lack, after) : VALUES(before, lack), 0);
    pads = nn_reshape(b, pads, INTS(rank, 2));
    return nn_op(b, NN_PAD, VALUES(x, pads, nn_scalar_like(b, x, 0)), NO_ATTRS);
}

static Value *resize(Builder *b, Value *x, int axis, Value *size)
{
    x = grow(b, x, axis, size);
    return nn_op(b, NN_SLICE, VALUES(x, nn_indices(b, ELEMENT_I32, INTS(0)), size),
                 ATTRS({"axes", attr_ints(b->context, INTS(axis))}));
}

/* Gives the list's elements the sizes of those in `items`. If they had others, a model can stack them only
 * once it has overwritten them all, so it does not matter what becomes of them. */
static List fit(Builder *b, List list, Value *items)
{
    ListForm form = form_of_elements(b->context, items);
    if (list.state == LIST_UNWRITTEN)
        return allocate(b, length_of(b, list), &form);
    for (int axis = 0; axis < form.rank && form.rank + 1 == value_rank(list.tensor); axis++)
        if (!entry_same(form.sizes[axis], nn_known_size(b->context, list.tensor, axis + 1)))
            list = (List){LIST_UNEVEN, resize(b, list.tensor, axis + 1, nn_size(b, items, axis + 1))};
    return list;
}

/* The list is a TensorList op's first operand, and a TensorArray op's last. */
static bool take_list(const Node *node, List *list)
{
    *list = list_of(node->inputs[node->variant == OF_ARRAY ? node->input_count - 1 : 0]);
    return list->state != NO_LIST || refuse(node->context, node->op, "its list is not made in the model");
}

/* The sizes that the op states for elements. False unless it states them all; the rank is -1 without one. */
static bool find_stated_form(const Node *node, int shape_input, ListForm *form)
{
    bool is_array = node->variant == OF_ARRAY, is_whole = true;
    Element element = node_element(node, is_array ? "dtype" : "element_dtype", ELEMENT_OPAQUE);
    *form = (ListForm){LIST_EVEN, element, .rank = -1};
    Ints listed = op_ints(node->op, "element_shape");
    Value *shape = is_array || shape_input >= node->input_count ? NULL : node->inputs[shape_input];
    int64_t rank = shape ? (value_rank(shape) == 1 ? type_dim(shape->type, 0) : -1)
                   : op_attr(node->op, "element_shape") ? listed.count
                                                        : -1;
    if (rank < 0 || rank >= MAX_RANK || element == ELEMENT_OPAQUE)
        return false;
    form->rank = (int)rank;
    for (int axis = 0; axis < form->rank; axis++) {
        Entry size = shape ? nn_entry(node->context, shape, axis)
                           : (Entry){.is_known = true, .number = listed.items[axis]};
        if (size.is_known ? size.number >= 0 : size.tensor != NULL)
            form->sizes[axis] = size;
        else
            is_whole = false;
    }
    return is_whole;
}

static List create(Builder *b, const Node *node, int shape_input, Value *length)
{
    ListForm form;
    if (find_stated_form(node, shape_input, &form))
        return allocate(b, length, &form);
    return (List){LIST_UNWRITTEN, nn_fill(b, ELEMENT_I32, length, 0)};
}

/* The elements as one tensor, or NULL after refusing. */
static Value *take_elements(Builder *b, const Node *node, int shape_input, bool may_be_uneven)
{
    List list;
    ListForm form;
    if (!take_list(node, &list))
        return NULL;
    if (list.state == LIST_UNEVEN && !may_be_uneven)
        return node_refuse(node,
                           "the elements of its list may differ in size; give them one size, or stack them");
    if (list.state != LIST_UNWRITTEN)
        return list.tensor;
    if (!find_stated_form(node, shape_input, &form))
        return node_refuse(node,
                           "nothing is written to its list before, and the elements' shape is not given");
    return allocate(b, length_of(b, list), &form).tensor;
}

static bool array_grows(const Node *node)
{
    const Op *handle = node->inputs[0]->producer;
    return !handle || handle->info != &array_handle || op_bool(handle, "dynamic_size");
}

Value *lower_array(Builder *b, const Node *node)
{
    const Type *type = type_opaque_tensor(b->context, "!tf_type.resource", SCALAR_SHAPE);
    node->results[1] = mark(b, create(b, node, 0, nn_to_size(b, node->inputs[0])));
    Attrs attributes = ATTRS({"dynamic_size", op_attr(node->op, "dynamic_size")});
    return build_typed(b, &array_handle, NO_VALUES, attributes, &type, 1)->results[0];
}

Value *lower_list_reserve(Builder *b, const Node *node)
{
    return mark(b, create(b, node, 0, nn_to_size(b, node->inputs[1])));
}

Value *lower_list_empty(Builder *b, const Node *node)
{
    return mark(b, create(b, node, 0, nn_indices(b, ELEMENT_I32, INTS(0))));
}

Value *lower_list_from_tensor(Builder *b, const Node *node)
{
    return node_needs_rank(node, 0, "tensor", 1, MAX_RANK) ? mark(b, (List){LIST_EVEN, node->inputs[0]})
                                                           : NULL;
}

Value *lower_list_stack(Builder *b, const Node *node)
{
    return take_elements(b, node, 1, true);
}

Value *lower_list_length(Builder *b, const Node *node)
{
    List list;
    return take_list(node, &list) ? nn_to_scalar(b, length_of(b, list)) : NULL;
}

Value *lower_list_element_shape(Builder *b, const Node *node)
{
    List list;
    if (!take_list(node, &list))
        return NULL;
    if (list.state != LIST_EVEN)
        return node_refuse(node, "the elements of its list have no one shape");
    return nn_cast(b, nn_sizes(b, list.tensor, 1, value_rank(list.tensor)),
                   node_element(node, "shape_type", ELEMENT_I32));
}

Value *lower_list_get(Builder *b, const Node *node)
{
    Value *elements = take_elements(b, node, 2, false);
    return elements ? nn_gather(b, elements, nn_to_scalar(b, node->inputs[1]), 0) : NULL;
}

/* Whether the indices are 0, 1, 2 and so on. */
static bool counts_up(Context *context, const Value *indices)
{
    const Op *range = nn_producer(indices, NN_RANGE);
    double start = 0, step = 0;
    return range && nn_known_uniform(context, range->operands[0], &start) && start == 0 &&
           nn_known_uniform(context, range->operands[2], &step) && step == 1;
}

Value *lower_list_gather(Builder *b, const Node *node)
{
    Value *indices = node->inputs[1];
    bool is_prefix = counts_up(b->context, indices);
    bool is_whole =
        is_prefix &&
        entry_same(
            nn_known_size(b->context, indices, 0),
            nn_known_size(b->context, list_of(node->inputs[node->variant == OF_ARRAY ? 2 : 0]).tensor, 0));
    Value *elements = take_elements(b, node, 2, is_whole);
    return !elements || is_whole ? elements : nn_gather(b, elements, indices, 0);
}

static Value *write_item(Builder *b, List list, Value *index, Value *item, bool grows)
{
    list = fit(b, list, item);
    if (grows)
        list.tensor = grow(b, list.tensor, 0, nn_add_number(b, index, 1));
    MixedList starts = {.element = ELEMENT_I32};
    mixed_add_value(b, &starts, index);
    for (int axis = 1; axis < value_rank(item); axis++)
        mixed_add_number(&starts, 0);
    list.tensor = nn_op(b, NN_UPDATE_SLICE, VALUES(list.tensor, item, mixed_vector(b, &starts)), NO_ATTRS);
    return mark(b, list);
}

Value *lower_list_set(Builder *b, const Node *node)
{
    List list;
    if (!take_list(node, &list))
        return NULL;
    Value *item = nn_expand_dims(b, node->inputs[2], INTS(0));
    bool grows =
        node->variant == OF_ARRAY ? array_grows(node) : op_bool(node->op, "resize_if_index_out_of_bounds");
    if (!grows && type_dim(list.tensor->type, 0) == 1)
        return mark(b, (List){LIST_EVEN, item});
    return write_item(b, list, nn_to_size(b, node->inputs[1]), item, grows);
}

Value *lower_list_push(Builder *b, const Node *node)
{
    List list;
    if (!take_list(node, &list))
        return NULL;
    Value *item = nn_expand_dims(b, node->inputs[1], INTS(0));
    return write_item(b, list, length_of(b, list), item, true);
}

Value *lower_list_pop(Builder *b, const Node *node)
{
    Value *elements = take_elements(b, node, 1, false);
    if (!elements)
        return NULL;
    node->results[1] = nn_squeeze(b, nn_slice(b, elements, 0, -1, INT64_MAX, 1), INTS(0));
    return mark(b, (List){LIST_EVEN, nn_slice(b, elements, 0, 0, -1, 1)});
}

Value *lower_list_resize(Builder *b, const Node *node)
{
    List list;
    return take_list(node, &list)
               ? mark(b, (List){list.state, resize(b, list.tensor, 0, nn_to_size(b, node->inputs[1]))})
               : NULL;
}

/* The list grows to hold the greatest index. */
static Value *scatter(Builder *b, const Node *node, List list, int items_input, int indices_input)
{
    if (!node_needs_rank(node, items_input, "tensor", 1, MAX_RANK) ||
        !node_needs_rank(node, indices_input, "indices", 1, 1))
        return NULL;
    Value *items = node->inputs[items_input], *indices = node->inputs[indices_input];
    if (list.state == LIST_UNWRITTEN && counts_up(b->context, indices))
        return mark(b, (List){LIST_EVEN, grow(b, items, 0, length_of(b, list))});
    list = fit(b, list, items);
    Value *all = nn_concat(b, VALUES(indices, nn_indices(b, indices->type->element, INTS(-1))), 0);
    Value *last = nn_to_size(b, nn_reduce(b, NN_REDUCE_MAX, all, INTS(0), true));
    list.tensor = grow(b, list.tensor, 0, nn_add_number(b, last, 1));
    list.tensor =
        nn_op(b, NN_SCATTER_ND, VALUES(list.tensor, nn_expand_dims(b, indices, INTS(1)), items), NO_ATTRS);
    return mark(b, list);
}

Value *lower_list_scatter(Builder *b, const Node *node)
{
    Value *length = node->input_count > 3 ? nn_binary_number(b, NN_MAX, nn_to_size(b, node->inputs[3]), 0)
                                          : nn_indices(b, ELEMENT_I32, INTS(0));
    return scatter(b, node, (List){LIST_UNWRITTEN, nn_fill(b, ELEMENT_I32, length, 0)}, 0, 1);
}

Value *lower_list_scatter_into(Builder *b, const Node *node)
{
    List list;
    if (!take_list(node, &list))
        return NULL;
    return node->variant == OF_ARRAY ? scatter(b, node, list, 2, 1) : scatter(b, node, list, 1, 2);
}

Value *lower_list_concat(Builder *b, const Node *node)
{
    Value *elements = take_elements(b, node, 1, false);
    if (!elements)
        return NULL;
    if (value_rank(elements) < 2)
        return node_refuse(node, "the elements of its list are scalars");
    Value *length = nn_size(b, elements, 0);
    node->results[1] = nn_broadcast(b, nn_cast(b, nn_size(b, elements, 1), ELEMENT_I64), length);
    Value *rows = nn_size_product(b, elements, 0, 2);
    return nn_reshape_to(b, elements, VALUES(rows, nn_sizes(b, elements, 2, value_rank(elements))));
}

Value *lower_list_split(Builder *b, const Node *node)
{
    int input = node->variant == OF_ARRAY;
    Value *x = node->inputs[input];
    Ints lengths;
    if (!node_needs_rank(node, input, "tensor", 1, MAX_RANK) ||
        !node_known_ints(node, 2, "lengths", &lengths))
        return NULL;
    int64_t each = ints_at(lengths, 0, 0);
    if (!ints_all(lengths, each))
        return node_refuse(node, "its parts differ in size");
    Value *leading = nn_indices(b, ELEMENT_I32, INTS(lengths.count, each));
    return mark(b, (List){LIST_EVEN, nn_reshape_to(b, x, VALUES(leading, nn_sizes(b, x, 1, value_rank(x))))});
}
