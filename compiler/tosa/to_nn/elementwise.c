/* Elementwise ops, with the integer arithmetic of TOSA's specification. */
#include "compiler/tosa/dialect.h"
#include "compiler/tosa/to_nn/lowerings.h"

enum { RESCALE_INPUT, RESCALE_MULTIPLIER, RESCALE_SHIFT, RESCALE_INPUT_ZERO, RESCALE_OUTPUT_ZERO };
enum { TABLE_FRACTION_BITS = 7, MAX_SHIFT = 63 };

static Value *shift_right(Builder *b, Value *x, double count)
{
    return nn_binary_number(b, NN_SHIFT_RIGHT, x, count);
}

static Element unsigned_twin(Element element)
{
    return element_info[element].is_signed && element_info[element].is_integer ? twin_element(element)
                                                                               : element;
}

static Value *as_unsigned(Builder *b, Value *x)
{
    return nn_cast(b, x, unsigned_twin(x->type->element));
}

Value *tosa_centred(Builder *b, Value *x, Value *zero_point, Element element)
{
    double number;
    x = nn_cast(b, x, element);
    if (nn_known_uniform(b->context, zero_point, &number) && number == 0)
        return x;
    return nn_sub(b, x, nn_cast(b, nn_to_scalar(b, zero_point), element));
}

Value *tosa_saturated(Builder *b, Value *x, Value *zero_point, Element element)
{
    x = nn_add(b, x, nn_cast(b, nn_to_scalar(b, zero_point), x->type->element));
    x = nn_binary_number(b, NN_MAX, x, (double)element_info[element].lowest);
    return nn_cast(b, nn_binary_number(b, NN_MIN, x, (double)element_info[element].highest), element);
}

Value *tosa_reciprocal(Builder *b, const Node *node)
{
    return nn_number_binary(b, NN_DIV, 1, node->inputs[0]);
}

Value *tosa_negate(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    if (x->type->element != ELEMENT_I8 && x->type->element != ELEMENT_I16)
        return nn_unary(b, NN_NEG, x);
    Value *opposite = nn_unary(b, NN_NEG, tosa_centred(b, x, node->inputs[1], ELEMENT_I32));
    return tosa_saturated(b, opposite, node->inputs[2], x->type->element);
}

Value *tosa_cast(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Element element = tosa_result_element(node);
    return nn_cast(b,
                   type_is_float(x->type) && element_info[element].is_integer ? nn_unary(b, NN_ROUND, x) : x,
                   element);
}

Value *tosa_clamp(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    const Attr *lowest = op_attr(node->op, "min_val"), *highest = op_attr(node->op, "max_val");
    AttrKind kind = type_is_float(x->type) ? ATTR_FLOAT : ATTR_INT;
    if (!lowest || !highest || lowest->kind != kind || highest->kind != kind)
        return node_refuse(node, "it needs a min_val and a max_val of its element type");
    if (kind == ATTR_FLOAT)
        return nn_clamp(b, x, lowest->real, highest->real);
    return nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, x, (double)lowest->integer),
                            (double)highest->integer);
}

Value *tosa_mul(Builder *b, const Node *node)
{
    int64_t shift;
    if (!node_known_int(node, 2, "shift", &shift))
        return NULL;
    if (shift < 0 || shift > MAX_SHIFT)
        return node_refuse(node, "its shift is not from 0 to %d", MAX_SHIFT);
    Element element = tosa_result_element(node), working = shift ? ELEMENT_I64 : element;
    Value *left = nn_cast(b, node->inputs[0], working);
    Value *product = nn_mul(b, left, nn_cast(b, node->inputs[1], working));
    if (shift)
        product = shift_right(b, nn_add_number(b, shift_right(b, product, (double)shift - 1), 1), 1);
    return nn_cast(b, product, element);
}

/* Rounding adds the last bit that was shifted out. */
Value *tosa_arithmetic_right_shift(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *count = node->inputs[1], *shifted = nn_binary(b, NN_SHIFT_RIGHT, x, count);
    if (!op_bool(node->op, "round"))
        return shifted;
    Value *bit = nn_binary_number(b, NN_AND, nn_binary(b, NN_SHIFT_RIGHT, x, nn_add_number(b, count, -1)), 1);
    return nn_add(b, shifted, nn_zero_unless(b, nn_binary_number(b, NN_GREATER, count, 0), bit));
}

Value *tosa_logical_right_shift(Builder *b, const Node *node)
{
    Value *x = as_unsigned(b, node->inputs[0]);
    return nn_cast(b, nn_binary(b, NN_SHIFT_RIGHT, x, as_unsigned(b, node->inputs[1])),
                   tosa_result_element(node));
}

/* Once the highest set bit is copied to all below it, the leading zeros are the only ones left. */
Value *tosa_clz(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    for (size_t count = 1; count < 8 * element_info[node->inputs[0]->type->element].size; count *= 2)
        x = nn_binary(b, NN_OR, x, shift_right(b, x, (double)count));
    return nn_unary(b, NN_POPULATION_COUNT, nn_unary(b, NN_NOT, x));
}

/* An i16 table has an entry for every 128th value, and interpolates between them. */
Value *tosa_table(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *table = node->inputs[1];
    bool is_direct = x->type->element == ELEMENT_I8;
    if (!is_direct && x->type->element != ELEMENT_I16)
        return node_refuse(node, "its input is neither int8 nor int16");
    if (!node_needs_list(node, 1, "table", is_direct ? 256 : 513))
        return NULL;
    Value *place =
        nn_add_number(b, nn_cast(b, x, ELEMENT_I32), -(double)element_info[x->type->element].lowest);
    if (is_direct)
        return nn_gather(b, table, place, 0);
    table = nn_cast(b, table, ELEMENT_I32);
    Value *index = shift_right(b, place, TABLE_FRACTION_BITS), *base = nn_gather(b, table, index, 0);
    Value *slope = nn_sub(b, nn_gather(b, table, nn_add_number(b, index, 1), 0), base);
    Value *rise = nn_mul(b, slope, nn_binary_number(b, NN_AND, place, (1 << TABLE_FRACTION_BITS) - 1));
    return nn_add(b, nn_mul_number(b, base, 1 << TABLE_FRACTION_BITS), rise);
}

static Value *rescale_parameter(Builder *b, const Node *node, int input)
{
    Value *list = nn_cast(b, node->inputs[input], ELEMENT_I64);
    return op_bool(node->op, "per_channel") ? list : nn_to_scalar(b, list);
}

/* Half a step, and for DOUBLE_ROUND what rounding at bit 31 first would have added. */
static Value *rounding_term(Builder *b, const Node *node, Value *x, Value *shift)
{
    Value *half = nn_number_binary(b, NN_SHIFT_LEFT, 1, nn_add_number(b, shift, -1));
    if (!tosa_attr_is(node->op, "rounding_mode", "DOUBLE_ROUND"))
        return half;
    Value *down = nn_scalar_like(b, x, -0x1p30), *up = nn_scalar_like(b, x, 0x1p30);
    Value *nudge = nn_select(b, nn_binary_number(b, NN_LESS, x, 0), down, up);
    return nn_add(b, half, nn_zero_unless(b, nn_binary_number(b, NN_GREATER, shift, 31), nudge));
}

Value *tosa_rescale(Builder *b, const Node *node)
{
    Value *x = node->inputs[RESCALE_INPUT], *before = node->inputs[RESCALE_INPUT_ZERO],
          *after = node->inputs[RESCALE_OUTPUT_ZERO];
    Element element = tosa_result_element(node);
    if (!type_is_integer(x->type) || !element_info[element].is_integer)
        return node_refuse(node, "it takes and gives integers only");
    if (op_bool(node->op, "input_unsigned")) {
        x = as_unsigned(b, x);
        before = as_unsigned(b, before);
    }
    if (op_bool(node->op, "output_unsigned")) {
        element = unsigned_twin(element);
        after = as_unsigned(b, after);
    }
    x = tosa_centred(b, x, before, ELEMENT_I64);
    Value *shift = rescale_parameter(b, node, RESCALE_SHIFT);
    Value *product = nn_mul(b, x, rescale_parameter(b, node, RESCALE_MULTIPLIER));
    Value *scaled = nn_binary(b, NN_SHIFT_RIGHT, nn_add(b, product, rounding_term(b, node, x, shift)), shift);
    return nn_cast(b, tosa_saturated(b, scaled, after, element), tosa_result_element(node));
}
