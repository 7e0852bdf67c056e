/* Ops that reshape, join, repeat and reorder. */
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/ranks.h"

static bool lower_reshape(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    const Type *type = op->results[0]->type;
    if (!has_constant_shape(type))
        return emit_as(b, op, TFL_RESHAPE, op_operands(op), NO_ATTRS, results);
    results[0] = x;
    return x->type == type ||
           emit_as(b, op, TFL_RESHAPE, VALUES(x, emit_shape_of(b, type)), NO_ATTRS, results);
}

static bool lower_expand_dims(Builder *b, Op *op, Value **results)
{
    if (has_constant_shape(op->results[0]->type))
        return lower_reshape(b, op, results);
    Ints axes = op_ints(op, "axes");
    results[0] = op->operands[0];
    for (int i = 0; i < axes.count; i++) {
        Shape shape = {0};
        for (int axis = 0; axis < value_rank(op->results[0]); axis++)
            if (axis <= axes.items[i] || !ints_contain(axes, axis))
                shape_append(&shape, type_dim(op->results[0]->type, axis));
        results[0] = emit(b, TFL_EXPAND_DIMS, VALUES(results[0], emit_int(b, axes.items[i])), NO_ATTRS,
                          type_with_shape(b->context, results[0]->type, shape));
    }
    return true;
}

/* The slice or split before it may have dropped the axes already. */
static bool lower_squeeze(Builder *b, Op *op, Value **results)
{
    results[0] = op->operands[0];
    if (value_rank(op->operands[0]) == value_rank(op->results[0]))
        return true;
    if (has_constant_shape(op->results[0]->type))
        return lower_reshape(b, op, results);
    return emit_as(b, op, TFL_SQUEEZE, op_operands(op), ATTRS({"squeeze_dims", op_attr(op, "axes")}),
                   results);
}

static bool lower_transpose(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    results[0] = x;
    return value_rank(x) < 2 ||
           emit_as(b, op, TFL_TRANSPOSE, VALUES(x, emit_ints(b, op_ints(op, "permutation"))), NO_ATTRS,
                   results);
}

/* Of broadcast and tile. */
static bool lower_repetition(Builder *b, Op *op, Value **results)
{
    results[0] = op->operands[0];
    return value_rank(op->results[0]) == 0 || lower_directly(b, op, results);
}

static bool lower_broadcast(Builder *b, Op *op, Value **results)
{
    if (value_rank(op->operands[0]) == 0 && element_in(op->operands[0]->type->element, WIDE | BOOL))
        return emit_as(b, op, TFL_FILL, VALUES(op->operands[1], op->operands[0]), NO_ATTRS, results);
    return lower_repetition(b, op, results);
}

static bool lower_concat(Builder *b, Op *op, Value **results)
{
    int64_t axis = op_int(op, "axis");
    Value **parts = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    int count = 0;
    for (int i = 0; i < op->operand_count; i++)
        if (type_dim(op->operands[i]->type, axis) != 0)
            parts[count++] = op->operands[i];
    results[0] = count ? parts[0] : op->operands[0];
    Attrs options = ATTRS({"axis", int_option(b, axis)}, {ACTIVATION_ATTR, string_option(b, "NONE")});
    return count < 2 || emit_as(b, op, TFL_CONCATENATION, (Values){parts, count}, options, results);
}

static bool lower_stack(Builder *b, Op *op, Value **results)
{
    Attrs options = ATTRS({"axis", int_option(b, op_int(op, "axis"))},
                          {"values_count", int_option(b, op->operand_count)});
    return emit_as(b, op, TFL_PACK, op_operands(op), options, results);
}

/* Older runtimes reverse one axis at a time. */
static bool lower_reverse(Builder *b, Op *op, Value **results)
{
    Ints axes = op_ints(op, "axes");
    results[0] = op->operands[0];
    for (int i = 0; i < axes.count; i++)
        emit_as(b, op, TFL_REVERSE_V2, VALUES(results[0], emit_ints(b, INTS(axes.items[i]))), NO_ATTRS,
                results);
    return true;
}

static bool squeezes_above_rank_8(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[0]) > 8 && !has_constant_shape(op->results[0]->type);
}

static Value *squeeze_by_reshape(Builder *b, Op *op)
{
    Value *x = op->operands[0], *sizes[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < value_rank(x); axis++)
        if (!ints_contain(op_ints(op, "axes"), axis))
            sizes[count++] = nn_size(b, x, axis);
    return nn_reshape_to(b, x, (Values){sizes, count});
}

static const Limit squeeze_rank = {"its rank is above 8", squeezes_above_rank_8, squeeze_by_reshape};

/* clang-format off */
const Kernel shape_kernels[NN_OP_COUNT] = {
    [NN_SHAPE]       = {lower_directly, TFL_SHAPE, .elements = ANY_ELEMENT & ~BF16},
    [NN_BITCAST]     = {lower_directly, TFL_BITCAST, .elements = ANY_ELEMENT},
    [NN_RESHAPE]     = {lower_reshape, .elements = ANY_ELEMENT & ~BF16, .sizes = OPERAND(1)},
    [NN_EXPAND_DIMS] = {lower_expand_dims, .elements = ANY_ELEMENT & ~BF16},
    [NN_SQUEEZE]     = {lower_squeeze, .elements = ANY_ELEMENT & ~BF16, .limits = {&squeeze_rank}},
    [NN_TRANSPOSE]   = {lower_transpose, .elements = COMMON | BOOL, .usage = USES_BITS, .limits = {&transpose_rank_6}},
    [NN_BROADCAST]   = {lower_broadcast, TFL_BROADCAST_TO, COMMON | BOOL, .usage = USES_BITS, .sizes = OPERAND(1), .max_rank = 8},
    [NN_TILE]        = {lower_repetition, TFL_TILE, WIDE | BOOL | I8 | U8, .usage = USES_BITS, .sizes = OPERAND(1)},
    [NN_CONCAT]      = {lower_concat, .elements = COMMON | BOOL | U32, .usage = USES_BITS, .limits = {&concat_rank_6}},
    [NN_STACK]       = {lower_stack, .elements = COMMON | U32, .usage = USES_BITS},
    [NN_REVERSE]     = {lower_reverse, .elements = COMMON | BOOL, .usage = USES_BITS, .max_rank = 8},
};
/* clang-format on */
