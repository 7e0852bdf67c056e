/* reduce. A body that nn has no op for is applied to whole tensors, halving them until one cell is left. */
#include <math.h>

#include "compiler/stablehlo/to_nn/node.h"

enum { MAX_DESCRIPTION = 200 };

bool hlo_is_neutral(Context *context, Value *initial, HloOp combiner)
{
    const ElementInfo *info = &element_info[initial->type->element];
    double number;
    Ints bits;
    if (!nn_known_uniform(context, initial, &number))
        return false;
    if (combiner == HLO_ADD || combiner == HLO_MULTIPLY)
        return number == (combiner == HLO_MULTIPLY);
    if (combiner != HLO_MAXIMUM && combiner != HLO_MINIMUM)
        return false;
    if (info->is_float)
        return number == (combiner == HLO_MAXIMUM ? -INFINITY : INFINITY);
    if (!info->is_integer)
        return number == (combiner == HLO_MINIMUM);
    return nn_known_ints(context, initial, &bits) &&
           bits.items[0] == (combiner == HLO_MAXIMUM ? info->lowest : (int64_t)info->highest);
}

bool hlo_check_reduction(const Node *node)
{
    int count = node->op->result_count;
    bool fits = node->input_count == 2 * count;
    for (int i = 0; fits && i < count; i++)
        fits = shape_equal(&node->inputs[i]->type->shape, &node->inputs[0]->type->shape) &&
               value_rank(node->inputs[count + i]) == 0;
    return fits ||
           refuse(node->context, node->op, "it needs a tensor of one shape and a scalar for each result");
}

/* How a body computes a value, as in "or(GT(0,2),NE(0,0))", where numbers are its arguments. */
static void describe(Buffer *out, const Block *body, const Value *value)
{
    static const char *const directions[] = {"EQ", "NE", "LT", "GT"};
    const Op *op = value->producer;
    if (!op || op->block != body || out->size > MAX_DESCRIPTION) {
        buffer_format(out, "%d", !op && value->block == body ? value->index : -1);
        return;
    }
    const char *name = op->info->name + strcspn(op->info->name, ".") + 1;
    for (size_t i = 0; i < COUNT_OF(directions) && !hlo_enum_is(op, "compare_type", "TOTALORDER"); i++)
        if (hlo_enum_is(op, "comparison_direction", directions[i]))
            name = directions[i];
    buffer_format(out, "%s(", name);
    for (int i = 0; i < op->operand_count; i++) {
        buffer_append_string(out, i ? "," : "");
        describe(out, body, op->operands[i]);
    }
    buffer_append_string(out, ")");
}

/* Whether the body is JAX's for argmax ("GT") or argmin ("LT"). */
static bool picks_extreme(Context *context, const Block *body, const char *direction)
{
    Buffer actual = {.arena = context->arena};
    for (int i = 0; hlo_is(body->last, HLO_RETURN) && i < body->last->operand_count; i++)
        describe(&actual, body, body->last->operands[i]);
    const char *wins = string_format(context->arena, "or(%s(0,2),NE(0,0))", direction);
    return string_equal(
        buffer_string(&actual),
        string_format(context->arena, "select(%s,0,2)select(or(%s,and(EQ(0,2),LT(1,3))),1,3)", wins, wins));
}

static Value *first_extreme(Builder *b, NnOp code, Value *x, int axis)
{
    x = x->type->element == ELEMENT_BOOL ? nn_cast(b, x, ELEMENT_I32) : x;
    return nn_op(
        b, code, VALUES(x),
        ATTRS({"axis", attr_int(b->context, axis)}, {"type", attr_element(b->context, ELEMENT_I32)}));
}

/* NULL, with nothing refused, unless this is JAX's argmax or argmin. There the first NaN wins; in nn none
 * does. */
static Value *lower_arg(Builder *b, const Node *node, int axis)
{
    Value *x = node->inputs[0];
    bool greatest = picks_extreme(b->context, node->op->regions[0], "GT");
    if ((!greatest && !picks_extreme(b->context, node->op->regions[0], "LT")) ||
        !hlo_counts_along(b, node->inputs[1], axis) ||
        !hlo_is_neutral(b->context, node->inputs[2], greatest ? HLO_MAXIMUM : HLO_MINIMUM) ||
        !hlo_is_neutral(b->context, node->inputs[3], HLO_ADD))
        return NULL;
    Value *index = first_extreme(b, greatest ? NN_ARG_MAX : NN_ARG_MIN, x, axis);
    if (type_is_float(x->type)) {
        Value *is_nan = nn_unary(b, NN_IS_NAN, x),
              *has_nan = nn_reduce(b, NN_REDUCE_MAX, is_nan, INTS(axis), false);
        index = nn_select(b, has_nan, first_extreme(b, NN_ARG_MAX, is_nan, axis), index);
    }
    node->results[1] = nn_cast(b, index, node->inputs[1]->type->element);
    return nn_reduce(b, greatest ? NN_REDUCE_MAX : NN_REDUCE_MIN, x, INTS(axis), false);
}

/* Combines neighbours along the last axis, which keeps their order. `pair` has room for two values a result.
 */
static bool halve(Builder *b, const Node *node, Value **lines, Value **pair)
{
    int count = node->op->result_count;
    int64_t size = type_dim(lines[0]->type, -1);
    for (int i = 0; i < 2 * count; i++)
        pair[i] = nn_slice(b, lines[i % count], -1, i / count, size - size % 2, 2);
    if (!hlo_apply_body(b, node, (Values){pair, 2 * count}, node->results, count))
        return false;
    for (int i = 0; i < count; i++) {
        Value *combined = hlo_broadcast_to(b, node->results[i], &pair[i]->type->shape);
        lines[i] = size % 2 ? nn_concat(b, VALUES(combined, nn_slice(b, lines[i], -1, size - 1, size, 1)), -1)
                            : combined;
    }
    return !failed(b->context);
}

static bool reduce_by_halves(Builder *b, const Node *node, Value **lines, const Shape *axes,
                             const Shape *result)
{
    Shape order = other_axes(axes, value_rank(lines[0])), flat = *result;
    shape_append(&flat, type_count(lines[0]->type) / shape_product(result, 0, result->rank));
    list_extend(&order, axes);
    int count = node->op->result_count;
    for (int i = 0; i < count; i++)
        lines[i] = nn_reshape(b, nn_transpose(b, lines[i], ints_of_shape(&order)), ints_of_shape(&flat));
    Value **pair = NEW_ARRAY(b->context->arena, Value *, 2 * count);
    while (type_dim(lines[0]->type, -1) > 1)
        if (!halve(b, node, lines, pair))
            return false;
    for (int i = 0; i < count; i++)
        lines[i] = nn_reshape(b, lines[i], ints_of_shape(result));
    return true;
}

Value *hlo_reduce(Builder *b, const Node *node)
{
    static const NnOp reductions[HLO_OP_COUNT + 1] = {[HLO_ADD] = NN_REDUCE_SUM,
                                                      [HLO_MULTIPLY] = NN_REDUCE_PROD,
                                                      [HLO_MAXIMUM] = NN_REDUCE_MAX,
                                                      [HLO_MINIMUM] = NN_REDUCE_MIN};
    const Type *type = node->inputs[0]->type;
    int count = node->op->result_count;
    Ints given = op_ints(node->op, "dimensions");
    if (!hlo_check_reduction(node) || !hlo_check_axes(node, "dimensions", given, type->shape.rank))
        return NULL;
    Shape axes = {0}, result = {0};
    for (int axis = 0; axis < type->shape.rank; axis++)
        shape_append(ints_contain(given, axis) ? &axes : &result,
                     ints_contain(given, axis) ? axis : type_dim(type, axis));
    Value *extreme =
        count == 2 && axes.rank == 1 && type_count(type) ? lower_arg(b, node, (int)axes.dims[0]) : NULL;
    if (extreme)
        return extreme;

    /* The initial values, then what the inputs come to. */
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, 2 * count), **totals = arguments + count;
    for (int i = 0; i < count; i++) {
        Element element = node->op->results[i]->type->element;
        node->results[i] = arguments[i] = nn_cast(b, node->inputs[count + i], element);
        totals[i] = nn_cast(b, node->inputs[i], element);
    }
    HloOp combiner = hlo_body_op(node->op);
    if (type_count(type) > 0) {
        if (reductions[combiner])
            totals[0] = nn_reduce(b, reductions[combiner], totals[0], ints_of_shape(&axes), false);
        else if (!reduce_by_halves(b, node, totals, &axes, &result))
            return NULL;
        if (count == 1 && hlo_is_neutral(b->context, arguments[0], combiner))
            return totals[0];
        if (!hlo_apply_body(b, node, (Values){arguments, 2 * count}, node->results, count))
            return NULL;
    }
    for (int i = 0; i < count; i++)
        node->results[i] = hlo_broadcast_to(b, node->results[i], &result);
    return node->results[0];
}
