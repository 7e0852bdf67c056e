/* Slices. Their bounds may be computed at run time; what is known of them stays known. */
#include "compiler/nn/lower/lower.h"

/* The operands and attributes of one nn.slice, gathered axis by axis. */
typedef struct {
    Shape axes, steps;
    MixedList starts, ends;
} Bounds;

static Bounds bounds_like(const Value *begin)
{
    Element element = begin->type->element == ELEMENT_I64 ? ELEMENT_I64 : ELEMENT_I32;
    return (Bounds){.starts.element = element, .ends.element = element};
}

static void bounds_add_axis(Bounds *bounds, int axis, int64_t step)
{
    shape_append(&bounds->axes, axis);
    shape_append(&bounds->steps, step);
}

static Value *slice_by(Builder *b, Value *x, const Bounds *bounds)
{
    if (bounds->axes.rank == 0)
        return x;
    Value *starts = mixed_vector(b, &bounds->starts);
    Value *ends = mixed_vector(b, &bounds->ends);
    Ints steps = ints_of_shape(&bounds->steps);
    return nn_op(b, NN_SLICE, VALUES(x, starts, ends),
                 ATTRS({"axes", attr_ints(b->context, ints_of_shape(&bounds->axes))},
                       {"steps", ints_all(steps, 1) ? NULL : attr_ints(b->context, steps)}));
}

static Value *entry_value(Builder *b, Value *vector, int index)
{
    return nn_to_index(b, nn_slice(b, vector, 0, index, index + 1, 1));
}

static void add_computed_end(Builder *b, const Node *node, Bounds *bounds, int axis)
{
    Value *size = entry_value(b, node->inputs[2], axis);
    Value *end = nn_add(b, entry_value(b, node->inputs[1], axis), size);
    bool may_be_open = !nn_entry(b->context, node->inputs[2], axis).tensor;
    if (may_be_open) {
        Value *is_open = nn_binary_number(b, NN_LESS, size, 0);
        end = nn_select(b, is_open, nn_scalar_like(b, end, INT32_MAX), end);
    }
    mixed_add_value(b, &bounds->ends, end);
}

static bool lies_within(int64_t start, int64_t size, int64_t length)
{
    int64_t limit = length == DYNAMIC ? INT64_MAX : length;
    return start >= 0 && start <= limit && size >= -1 && size <= limit - start;
}

Value *lower_slice(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *begin = node->inputs[1];
    int rank = value_rank(x);
    if (!node_needs_list(node, 1, "begin", rank) || !node_needs_list(node, 2, "size", rank))
        return NULL;
    Bounds bounds = bounds_like(begin);
    for (int axis = 0; axis < rank; axis++) {
        Entry start = nn_entry(b->context, begin, axis), size = nn_entry(b->context, node->inputs[2], axis);
        if (!lies_within(start.is_known ? start.number : 0, size.is_known ? size.number : 0,
                         type_dim(x->type, axis)))
            return node_refuse(node, "it reaches beyond axis %d of %s", axis, node->inputs[0]->type->text);
        bool is_open = size.is_known && size.number == -1;
        if (entry_same(size, nn_known_size(b->context, node->inputs[0], axis)) ||
            (is_open && start.is_known && start.number == 0))
            continue;
        if (!start.is_known && size.is_known && !is_open) { /* a slice would forget that its size is known */
            Value *offsets = nn_iota(b, nn_indices(b, ELEMENT_I32, INTS(size.number)), bounds.starts.element);
            x = nn_gather(b, x, nn_add(b, offsets, entry_value(b, begin, axis)), axis);
            continue;
        }
        bounds_add_axis(&bounds, axis, 1);
        mixed_add_entry(b, &bounds.starts, begin, axis);
        if (size.is_known)
            mixed_add_number(&bounds.ends, is_open ? INT64_MAX : start.number + size.number);
        else
            add_computed_end(b, node, &bounds, axis);
    }
    return slice_by(b, x, &bounds);
}

enum { STRIDED_BEGIN = 1, STRIDED_END, STRIDED_STRIDES, STRIDED_UPDATE };
enum { MAX_SUBSCRIPTS = 32 }; /* the masks are 32-bit */

/* A StridedSlice, read subscript by subscript. */
typedef struct {
    Value *x;
    int axis, result_axis; /* the next of each */
    Bounds bounds;
    Shape dropped, added; /* axes of the input, and of the result */
} Strided;

static bool is_masked(const Node *node, const char *mask, int subscript)
{
    return (uint64_t)op_int(node->op, mask) >> subscript & 1;
}

static bool read_index(Builder *b, const Node *node, Strided *strided, int subscript)
{
    int axis = strided->axis++;
    shape_append(&strided->dropped, axis);
    Entry index = nn_entry(b->context, node->inputs[STRIDED_BEGIN], subscript);
    if (!index.is_known) {
        Value *given = entry_value(b, node->inputs[STRIDED_BEGIN], subscript);
        Value *from_end = nn_add(b, given, nn_cast(b, nn_size(b, strided->x, axis), given->type->element));
        Value *wrapped = nn_select(b, nn_binary_number(b, NN_LESS, given, 0), from_end, given);
        strided->x = nn_gather(b, strided->x, wrapped, axis);
        return true;
    }
    int64_t length = type_dim(strided->x->type, axis), limit = length == DYNAMIC ? INT32_MAX : length;
    if (index.number < -limit || index.number >= limit)
        return refuse(b->context, node->op, "its index %lld lies beyond axis %d of %s",
                      (long long)index.number, axis, node->inputs[0]->type->text);
    bounds_add_axis(&strided->bounds, axis, 1);
    mixed_add_number(&strided->bounds.starts, index.number);
    mixed_add_number(&strided->bounds.ends, index.number == -1 ? INT64_MAX : index.number + 1);
    return true;
}

static void read_range(Builder *b, const Node *node, Strided *strided, int subscript, int64_t step)
{
    int axis = strided->axis++;
    strided->result_axis++;
    bool open_start = is_masked(node, "begin_mask", subscript),
         open_end = is_masked(node, "end_mask", subscript);
    if (open_start && open_end && step == 1)
        return;
    Bounds *bounds = &strided->bounds;
    bounds_add_axis(bounds, axis, step);
    if (open_start)
        mixed_add_number(&bounds->starts, step > 0 ? 0 : -1);
    else
        mixed_add_entry(b, &bounds->starts, node->inputs[STRIDED_BEGIN], subscript);
    if (open_end)
        mixed_add_number(&bounds->ends, step > 0 ? INT64_MAX : INT64_MIN);
    else
        mixed_add_entry(b, &bounds->ends, node->inputs[STRIDED_END], subscript);
}

/* The number of axes that no subscript names, and that an ellipsis stands for. Negative after a refusal. */
static int count_unnamed_axes(const Node *node, int subscript_count)
{
    int unnamed = value_rank(node->inputs[0]), ellipses = 0;
    for (int i = 0; i < subscript_count; i++) {
        if (is_masked(node, "ellipsis_mask", i))
            ellipses++;
        else if (!is_masked(node, "new_axis_mask", i))
            unnamed--;
    }
    if (unnamed >= 0 && ellipses <= 1)
        return unnamed;
    refuse(node->context, node->op, "its subscripts do not fit %s", node->inputs[0]->type->text);
    return -1;
}

/* Slices x, which has the shape of the node's first input. */
static Value *strided_slice(Builder *b, const Node *node, Value *x)
{
    Ints steps;
    if (!node_known_ints(node, STRIDED_STRIDES, "list of strides", &steps) ||
        !node_needs_list(node, STRIDED_BEGIN, "begin", steps.count) ||
        !node_needs_list(node, STRIDED_END, "end", steps.count))
        return NULL;
    if (steps.count > MAX_SUBSCRIPTS)
        return node_refuse(node, "it has more than %d subscripts", MAX_SUBSCRIPTS);
    int unnamed = count_unnamed_axes(node, steps.count);
    if (unnamed < 0)
        return NULL;

    Strided strided = {.x = x, .bounds = bounds_like(node->inputs[STRIDED_BEGIN])};
    for (int i = 0; i < steps.count; i++) {
        if (is_masked(node, "ellipsis_mask", i)) {
            strided.axis += unnamed;
            strided.result_axis += unnamed;
        } else if (is_masked(node, "new_axis_mask", i)) {
            shape_append(&strided.added, strided.result_axis++);
        } else if (!is_masked(node, "shrink_axis_mask", i)) {
            read_range(b, node, &strided, i, steps.items[i]);
        } else if (!read_index(b, node, &strided, i)) {
            return NULL;
        }
    }
    if (strided.result_axis > MAX_RANK)
        return node_refuse(node, "its result's rank is above %d", MAX_RANK);
    Value *sliced = nn_squeeze(b, slice_by(b, strided.x, &strided.bounds), ints_of_shape(&strided.dropped));
    return nn_expand_dims(b, sliced, ints_of_shape(&strided.added));
}

Value *lower_strided_slice(Builder *b, const Node *node)
{
    return strided_slice(b, node, node->inputs[0]);
}

/* Slicing a tensor of the elements' own numbers tells which of them the update replaces. */
Value *lower_strided_slice_update(Builder *b, const Node *node)
{
    Value *sizes = nn_shape(b, node->inputs[0]);
    Value *flat = nn_to_vector(b, node->inputs[0]);
    Value *chosen = strided_slice(b, node, nn_reshape_to(b, nn_count_up(b, flat, 0), VALUES(sizes)));
    if (!chosen)
        return NULL;
    Value *update = nn_to_vector(b, nn_broadcast(b, node->inputs[STRIDED_UPDATE], nn_shape(b, chosen)));
    Value *indices = nn_expand_dims(b, nn_to_vector(b, chosen), INTS(1));
    return nn_reshape_to(b, nn_op(b, NN_SCATTER_ND, VALUES(flat, indices, update), NO_ATTRS), VALUES(sizes));
}
