/* Ops that take or give indices. ONNX's may count from the end; nn's may not. */
#include "compiler/onnx/to_nn/node.h"

enum { MAX_STEPS_BACK = 256 }; /* keeps each question about a value's origin cheap */

/* How many of the op's first operands supply the elements of its result. */
static int moved_operand_count(const Op *op)
{
    static const bool moves_first[NN_OP_COUNT + 1] = {
        [NN_RESHAPE] = true,   [NN_EXPAND_DIMS] = true, [NN_SQUEEZE] = true,   [NN_TRANSPOSE] = true,
        [NN_BROADCAST] = true, [NN_TILE] = true,        [NN_SPLIT] = true,     [NN_SLICE] = true,
        [NN_REVERSE] = true,   [NN_GATHER] = true,      [NN_GATHER_ND] = true, [NN_REDUCE_MAX] = true,
        [NN_REDUCE_MIN] = true};
    return nn_is(op, NN_CONCAT) || nn_is(op, NN_STACK) ? op->operand_count : moves_first[nn_code(op)];
}

static bool is_from_sizes(Context *context, Value *value, int *steps)
{
    const Op *op = value->producer;
    if (nn_is(op, NN_SHAPE) || nn_known_constant(context, value))
        return true;
    if (nn_code(op) == NN_OP_COUNT || op->region_count || !op->operand_count || --*steps < 0)
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (!is_from_sizes(context, op->operands[i], steps))
            return false;
    return true;
}

bool onnx_comes_from_sizes(Context *context, Value *value)
{
    int steps = MAX_STEPS_BACK;
    return is_from_sizes(context, value, &steps);
}

static bool constant_is_never_negative(Context *context, const Constant *constant)
{
    OpenConstant open = constant_open(context, constant);
    int64_t count = type_count(constant->type), index = 0;
    while (index < count && tensor_get_float(&open.tensor, index) >= 0)
        index++;
    constant_close(context, &open);
    return index == count;
}

static bool is_never_negative(Context *context, Value *value, int *steps)
{
    const Constant *constant = nn_known_constant(context, value);
    const Op *op = value->producer;
    if (constant)
        return !constant->is_elided && constant_is_never_negative(context, constant);
    if (!element_info[value->type->element].is_signed && !type_is_float(value->type))
        return true;
    if (--*steps < 0)
        return false;
    int needed = moved_operand_count(op);
    switch (nn_code(op)) {
    case NN_SHAPE:
    case NN_ARG_MAX:
    case NN_ARG_MIN:
    case NN_NON_ZERO:
    case NN_ABS:
    case NN_RELU:
        return true;
    case NN_TOP_K:
        return value->index == 1;
    case NN_MAX:
        return is_never_negative(context, op->operands[1], steps) ||
               is_never_negative(context, op->operands[0], steps);
    case NN_CAST:
        needed = element_info[value->type->element].size >= sizeof(int32_t) &&
                 op->operands[0]->type->element != ELEMENT_U64;
        break;
    case NN_RANGE:
    case NN_ADD:
    case NN_MUL:
    case NN_DIV:
    case NN_MIN:
    case NN_FLOOR_DIV:
    case NN_FLOOR_MOD:
    case NN_CUMSUM:
    case NN_REDUCE_SUM:
        needed = op->operand_count;
        break;
    default:
        break;
    }
    for (int i = 0; i < needed; i++)
        if (!is_never_negative(context, op->operands[i], steps))
            return false;
    return needed > 0;
}

Value *onnx_wrap_indices(Builder *b, Value *indices, Value *sizes)
{
    int steps = MAX_STEPS_BACK;
    indices = nn_to_index(b, indices);
    if (is_never_negative(b->context, indices, &steps))
        return indices;
    if (type_count(sizes->type) == 1)
        sizes = nn_to_scalar(b, sizes);
    Value *from_end = nn_add(b, indices, nn_cast(b, sizes, indices->type->element));
    return nn_select(b, nn_binary_number(b, NN_LESS, indices, 0), from_end, indices);
}

/* Input 1, whose indices run along one axis of input 0. */
static Value *indices_along(Builder *b, const Node *node, int axis)
{
    return onnx_wrap_indices(b, node->inputs[1], nn_size(b, node->inputs[0], axis));
}

Value *onnx_gather(Builder *b, const Node *node)
{
    int axis = onnx_axis(b, node, 0, value_rank(node->inputs[0]));
    return nn_gather(b, node->inputs[0], indices_along(b, node, axis), axis);
}

Value *onnx_element_coordinates(Builder *b, Value *indices, int axis)
{
    int rank = value_rank(indices);
    Value *sizes = nn_shape(b, indices), *parts[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        parts[i] = i == axis ? nn_cast(b, indices, ELEMENT_I32)
                             : nn_broadcast(b, nn_along_axis(b, nn_count_up(b, indices, i), rank, i), sizes);
    }
    return nn_op(b, NN_STACK, (Values){parts, rank < 0 ? 0 : rank},
                 ATTRS({"axis", attr_int(b->context, rank)}));
}

static Value *picked_elements(Builder *b, const Node *node)
{
    int rank = value_rank(node->inputs[0]), axis = onnx_axis(b, node, 0, rank);
    if (!node_needs_rank(node, 1, "indices", rank, rank))
        return NULL;
    return onnx_element_coordinates(b, indices_along(b, node, axis), axis);
}

Value *onnx_gather_elements(Builder *b, const Node *node)
{
    Value *places = picked_elements(b, node);
    return places ? nn_binary(b, NN_GATHER_ND, node->inputs[0], places) : NULL;
}

/* Input 1, whose last axis holds coordinates in input 0 from axis `first` on. */
static Value *picked_slices(Builder *b, const Node *node, int64_t first)
{
    int64_t depth = type_dim(node->inputs[1]->type, -1), rank = value_rank(node->inputs[0]);
    if (depth == DYNAMIC || first < 0 || first > rank || depth > rank - first)
        return node_refuse(node, "the last size of its indices must be known, and at most its input's rank");
    return onnx_wrap_indices(b, node->inputs[1],
                             nn_sizes(b, node->inputs[0], (int)first, (int)(first + depth)));
}

Value *onnx_gather_nd(Builder *b, const Node *node)
{
    int64_t batch_dims = op_int(node->op, "batch_dims");
    Value *places = picked_slices(b, node, batch_dims);
    return places ? nn_op(b, NN_GATHER_ND, VALUES(node->inputs[0], places),
                          ATTRS({"batch_dims", attr_int(b->context, batch_dims)}))
                  : NULL;
}

static Value *scatter(Builder *b, const Node *node, Value *places)
{
    int reduction = places ? onnx_choice(node, "reduction", "none|add|mul|max|min") : -1;
    if (reduction < 0)
        return NULL;
    return nn_op(b, NN_SCATTER_ND, VALUES(node->inputs[0], places, node->inputs[2]),
                 ATTRS({"reduction", reduction ? op_attr(node->op, "reduction") : NULL}));
}

Value *onnx_scatter_elements(Builder *b, const Node *node)
{
    return scatter(b, node, picked_elements(b, node));
}

Value *onnx_scatter_nd(Builder *b, const Node *node)
{
    return scatter(b, node, picked_slices(b, node, 0));
}

Value *onnx_one_hot(Builder *b, const Node *node)
{
    Value *indices = node->inputs[0], *depth = nn_to_size(b, node->inputs[1]);
    int axis = onnx_axis(b, node, -1, value_rank(indices) + 1);
    indices = type_is_integer(indices->type) ? indices : nn_cast(b, indices, ELEMENT_I64);
    if (onnx_opset(node) >= 11)
        indices = onnx_wrap_indices(b, indices, depth);
    Value *off = nn_to_scalar(b, nn_slice(b, node->inputs[2], 0, 0, 1, 1));
    Value *on = nn_to_scalar(b, nn_slice(b, node->inputs[2], 0, 1, 2, 1));
    return nn_op(b, NN_ONE_HOT, VALUES(indices, nn_to_scalar(b, depth), on, off),
                 ATTRS({"axis", attr_int(b->context, axis)}));
}

Value *onnx_non_zero(Builder *b, const Node *node)
{
    return nn_move_axis(b, nn_unary(b, NN_NON_ZERO, node->inputs[0]), 0, 1);
}

Value *onnx_is_within(Builder *b, Value *x, Value *size)
{
    Value *is_below = nn_binary(b, NN_LESS, x, size);
    return nn_binary(b, NN_AND, is_below, nn_binary_number(b, NN_GREATER_EQUAL, x, 0));
}

Value *onnx_mirror(Builder *b, Value *x)
{
    if (type_is_float(x->type))
        return nn_unary(b, NN_NEG, x);
    return nn_sub(
        b, element_info[x->type->element].is_signed ? nn_scalar_like(b, x, -1) : nn_highest_like(b, x), x);
}

Value *onnx_top_k(Builder *b, const Node *node)
{
    int axis = onnx_axis(b, node, -1, value_rank(node->inputs[0]));
    bool largest = node_int(node, "largest", 1);
    Value *x = nn_move_axis(b, node->inputs[0], axis, -1), *k = onnx_list(b, node, "K", 1);
    k = nn_to_scalar(
        b, nn_cast(b, k ? k : nn_indices(b, ELEMENT_I32, INTS(op_int(node->op, "k"))), ELEMENT_I32));
    Op *top = nn_op_with_results(b, NN_TOP_K, VALUES(largest ? x : onnx_mirror(b, x), k), NO_ATTRS, 2);
    node->results[1] = nn_move_axis(b, nn_cast(b, top->results[1], ELEMENT_I64), -1, axis);
    return nn_move_axis(b, largest ? top->results[0] : onnx_mirror(b, top->results[0]), -1, axis);
}
