/* Sequences exist only during the conversion: as lists of values, or where their length is unknown, as one
 * tensor of equal slices. */
#include "compiler/nn/decompose/sizes.h"
#include "compiler/onnx/to_nn/node.h"

enum { MAX_SEQUENCE_LENGTH = 1 << 14 };

static Value *stand_in(Builder *b, const char *name, Values operands)
{
    return onnx_stand_in(b, name, operands, NO_ATTRS, type_other(b->context, "!onnx.sequence"));
}

Value *onnx_sequence_of(Builder *b, Values tensors)
{
    return stand_in(b, ONNX_LIST, tensors);
}

bool onnx_is_sequence(const Value *value)
{
    return onnx_stands_in(value, ONNX_LIST) || onnx_stands_in(value, ONNX_STACK);
}

static bool needs_sequence(const Node *node, const Value *value)
{
    return onnx_is_sequence(value) ||
           refuse(node->context, node->op, "it needs a sequence that the model itself builds");
}

static Value *stack(Builder *b, Values tensors, int axis)
{
    return nn_op(b, NN_STACK, tensors, ATTRS({"axis", attr_int(b->context, axis)}));
}

static Value *as_stack(Builder *b, const Value *sequence)
{
    const Op *op = sequence->producer;
    return onnx_stands_in(sequence, ONNX_STACK) ? op->operands[0] : stack(b, op_operands(op), 0);
}

Value *onnx_sequence_extend(Builder *b, const Node *node, Value *sequence, Value *x)
{
    if (!needs_sequence(node, sequence))
        return NULL;
    if (sequence->producer->operand_count)
        x = nn_concat(b, VALUES(as_stack(b, sequence), x), 0);
    return stand_in(b, ONNX_STACK, VALUES(x));
}

Value *onnx_sequence_construct(Builder *b, const Node *node)
{
    return onnx_sequence_of(b, node_inputs(node, 0, node->input_count));
}

Value *onnx_sequence_length(Builder *b, const Node *node)
{
    if (!needs_sequence(node, node->inputs[0]))
        return NULL;
    const Op *stacked = onnx_stands_in(node->inputs[0], ONNX_STACK);
    if (!stacked)
        return nn_scalar(b, ELEMENT_I64, node->inputs[0]->producer->operand_count);
    return nn_cast(b, nn_to_scalar(b, nn_size(b, stacked->operands[0], 0)), ELEMENT_I64);
}

/* A constant place in a list, below `end`; the last if the input is absent. */
static bool known_position(const Node *node, int input, int end, int *position)
{
    const Op *list = onnx_stands_in(node->inputs[0], ONNX_LIST);
    int64_t given = end - 1;
    if (!list)
        return refuse(node->context, node->op, "the length of its sequence is known only at run time");
    if (node->inputs[input] &&
        !(onnx_needs_tensor(node, node->inputs[input]) && node_known_int(node, input, "position", &given)))
        return false;
    given += given < 0 ? list->operand_count : 0;
    *position = (int)given;
    return (given >= 0 && given < end) ||
           refuse(node->context, node->op, "its position lies outside its sequence");
}

Value *onnx_sequence_at(Builder *b, const Node *node)
{
    Value *sequence = node->inputs[0], *index = node->inputs[1];
    if (!needs_sequence(node, sequence) || !onnx_needs_tensor(node, index))
        return NULL;
    const Op *list = onnx_stands_in(sequence, ONNX_LIST);
    int position = 0;
    if (list && nn_known_constant(b->context, index))
        return known_position(node, 1, list->operand_count, &position) ? list->operands[position] : NULL;
    Value *slices = as_stack(b, sequence);
    index = nn_to_scalar(b, index);
    return nn_gather(b, slices, onnx_wrap_indices(b, index, nn_size(b, slices, 0)), 0);
}

/* The list with a tensor inserted at the position, or without one, with the tensor there taken out. */
static Value *splice(Builder *b, Values old, int position, Value *inserted)
{
    Value **tensors = NEW_ARRAY(b->context->arena, Value *, old.count + 1);
    int count = 0;
    for (int i = 0; i <= old.count; i++) {
        if (i == position && inserted)
            tensors[count++] = inserted;
        if (i < old.count && (i != position || inserted))
            tensors[count++] = old.items[i];
    }
    return onnx_sequence_of(b, (Values){tensors, count});
}

Value *onnx_sequence_insert(Builder *b, const Node *node)
{
    Value *sequence = node->inputs[0], *tensor = node->inputs[1];
    if (!needs_sequence(node, sequence) || !onnx_needs_tensor(node, tensor))
        return NULL;
    if (onnx_stands_in(sequence, ONNX_STACK) && !node->inputs[2])
        return onnx_sequence_extend(b, node, sequence, nn_expand_dims(b, tensor, INTS(0)));
    Values old = op_operands(sequence->producer);
    int position = 0;
    return known_position(node, 2, old.count + 1, &position) ? splice(b, old, position, tensor) : NULL;
}

Value *onnx_sequence_erase(Builder *b, const Node *node)
{
    if (!needs_sequence(node, node->inputs[0]))
        return NULL;
    Values old = op_operands(node->inputs[0]->producer);
    int position = 0;
    return known_position(node, 1, old.count, &position) ? splice(b, old, position, NULL) : NULL;
}

/* Joins the slices of a stack along one of their own axes. */
static Value *join_slices(Builder *b, Value *slices, int axis)
{
    Value *x = nn_move_axis(b, slices, 0, axis);
    Sizes sizes = {0};
    sizes_add_axes(&sizes, x, 0, axis);
    sizes_add(&sizes, size_of_axes(x, INTS(axis, axis + 1)));
    sizes_add_axes(&sizes, x, axis + 2, value_rank(x));
    return reshape_to_sizes(b, x, &sizes);
}

Value *onnx_concat_from_sequence(Builder *b, const Node *node)
{
    if (!needs_sequence(node, node->inputs[0]))
        return NULL;
    Values tensors = op_operands(node->inputs[0]->producer);
    if (!tensors.count)
        return node_refuse(node, "its sequence is empty");
    bool is_stack = onnx_stands_in(node->inputs[0], ONNX_STACK), adds_axis = op_int(node->op, "new_axis");
    int axis = onnx_axis(b, node, 0, value_rank(tensors.items[0]) - is_stack + adds_axis);
    if (failed(b->context))
        return NULL;
    if (is_stack)
        return adds_axis ? nn_move_axis(b, tensors.items[0], 0, axis)
                         : join_slices(b, tensors.items[0], axis);
    return adds_axis ? stack(b, tensors, axis) : nn_concat(b, tensors, axis);
}

static Value *split_by_list(Builder *b, Value *x, int axis, Value *sizes)
{
    int count = (int)type_count(sizes->type);
    Value **parts = NEW_ARRAY(b->context->arena, Value *, count),
          *start = nn_indices(b, ELEMENT_I32, INTS(0));
    for (int i = 0; i < count; i++) {
        Value *end = nn_add(b, start, nn_to_size(b, nn_slice(b, sizes, 0, i, i + 1, 1)));
        parts[i] = slice_between(b, x, INTS(axis), start, end);
        start = end;
    }
    return onnx_sequence_of(b, (Values){parts, count});
}

static bool is_all_ones(Context *context, Value *sizes)
{
    double each = 0;
    if (sizes->producer && nn_is(sizes->producer, NN_BROADCAST))
        sizes = sizes->producer->operands[0];
    return nn_known_uniform(context, sizes, &each) && each == 1;
}

Value *onnx_split_to_sequence(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *split = node->inputs[1];
    int axis = onnx_axis(b, node, 0, value_rank(x));
    if (split && value_rank(split) == 1 && type_is_static(split->type) &&
        type_count(split->type) <= MAX_SEQUENCE_LENGTH)
        return split_by_list(b, x, axis, split);
    int64_t size = 1, whole = type_dim(x->type, axis);
    if (split && !is_all_ones(b->context, split) && !node_known_int(node, 1, "split", &size))
        return NULL;
    bool keeps_axis = split || node_int(node, "keepdims", 1);
    if (size == 1 && (whole == DYNAMIC || whole > MAX_SEQUENCE_LENGTH)) {
        Value *slices = nn_move_axis(b, x, axis, 0);
        return stand_in(b, ONNX_STACK,
                        VALUES(keeps_axis ? nn_expand_dims(b, slices, INTS(axis + 1)) : slices));
    }
    if (size < 1 || size > INT32_MAX || whole == DYNAMIC || whole / size > MAX_SEQUENCE_LENGTH)
        return node_refuse(node, "it needs a known number of parts, at most %d; --input-shape may settle it",
                           MAX_SEQUENCE_LENGTH);
    int count = (int)((whole + size - 1) / size);
    Value **parts = NEW_ARRAY(b->context->arena, Value *, count);
    for (int i = 0; i < count; i++) {
        Value *part = nn_slice(b, x, axis, i * size, (i + 1) * size, 1);
        parts[i] = keeps_axis ? part : nn_squeeze(b, part, INTS(axis));
    }
    return onnx_sequence_of(b, (Values){parts, count});
}

/* One item of each list among the inputs, and the tensors as they are. */
static bool map_item(Builder *b, const Node *node, int length, int index, Values *yielded)
{
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const Op *list = onnx_stands_in(node->inputs[i], ONNX_LIST);
        if (list && list->operand_count != length)
            return refuse(b->context, node->op, "its sequences differ in length");
        arguments[i] = list ? list->operands[index] : node->inputs[i];
        if (!onnx_needs_tensor(node, arguments[i]))
            return false;
    }
    return onnx_lower_region(b, node, 0, (Values){arguments, node->input_count}, yielded) &&
           (yielded->count == node->op->result_count ||
            refuse(b->context, node->op, "its subgraph has another number of outputs"));
}

Value *onnx_sequence_map(Builder *b, const Node *node)
{
    const Op *first = onnx_stands_in(node->inputs[0], ONNX_LIST);
    if (!first)
        return node_refuse(node, "the length of its sequence is known only at run time");
    int length = first->operand_count;
    Values *yielded = NEW_ARRAY(b->context->arena, Values, length);
    for (int i = 0; i < length; i++)
        if (!map_item(b, node, length, i, &yielded[i]))
            return NULL;
    Value **tensors = NEW_ARRAY(b->context->arena, Value *, length);
    for (int result = 0; result < node->op->result_count; result++) {
        for (int i = 0; i < length; i++)
            tensors[i] = yielded[i].items[result];
        node->results[result] = onnx_sequence_of(b, (Values){tensors, length});
    }
    return node->results[0];
}
