#include <math.h>

#include "compiler/stablehlo/to_nn/node.h"

static int bit_count(const Value *x)
{
    return 8 * (int)element_info[x->type->element].size;
}

static Element integer_as_wide(const Value *x, bool is_signed)
{
    Element element = is_signed ? ELEMENT_I8 : ELEMENT_U8;
    while (element_info[element].size < element_info[x->type->element].size)
        element++;
    return element;
}

static Value *as_bits(Builder *b, Value *x, Element element)
{
    return x->type->element == element ? x : nn_bitcast(b, x, element);
}

static Value *bits_like(Builder *b, const Value *like, uint64_t bits)
{
    const Type *type = type_tensor(b->context, like->type->element, SCALAR_SHAPE);
    return nn_constant(b, constant_integers(b->context, type, &(int64_t){(int64_t)bits}));
}

/* JAX takes the maximum of its own maximum and -inf. */
Value *hlo_direct(Builder *b, const Node *node)
{
    static const NnOp on_bools[NN_OP_COUNT] = {
        [NN_ADD] = NN_OR, [NN_MAX] = NN_OR, [NN_MUL] = NN_AND, [NN_MIN] = NN_AND};
    NnOp code = (NnOp)node->variant;
    if (node->inputs[0]->type->element == ELEMENT_BOOL && on_bools[code])
        code = on_bools[code];
    for (int i = 0; i < 2 && code == NN_MAX; i++)
        if (value_rank(node->inputs[i]) == 0 && hlo_is_neutral(b->context, node->inputs[i], HLO_MAXIMUM))
            return node->inputs[1 - i];
    return nn_op(b, code, node_inputs(node, 0, node->input_count), NO_ATTRS);
}

Value *hlo_convert(Builder *b, const Node *node)
{
    return nn_cast(b, node->inputs[0], node->op->results[0]->type->element);
}

static Value *with_sign_of(Builder *b, Value *magnitude, Value *x)
{
    return nn_mul(b, magnitude, nn_unary(b, NN_SIGN, x));
}

Value *hlo_cube_root(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    return with_sign_of(b, nn_binary_number(b, NN_POW, nn_unary(b, NN_ABS, x), 1.0 / 3), x);
}

/* Adding a half first would round the float just below a half up. */
Value *hlo_round_away(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *magnitude = nn_unary(b, NN_ABS, x),
          *whole = nn_unary(b, NN_FLOOR, magnitude);
    Value *goes_up = nn_binary_number(b, NN_GREATER_EQUAL, nn_sub(b, magnitude, whole), 0.5);
    return with_sign_of(b, nn_add(b, whole, nn_cast(b, goes_up, x->type->element)), x);
}

Value *hlo_leading_zeros(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    for (int distance = 1; distance < bit_count(node->inputs[0]); distance *= 2)
        x = nn_binary(b, NN_OR, x, nn_binary_number(b, NN_SHIFT_RIGHT, x, distance));
    return nn_unary(b, NN_POPULATION_COUNT, nn_unary(b, NN_NOT, x));
}

static bool is_one(Context *context, Value *x)
{
    double number;
    return value_rank(x) == 0 && nn_known_uniform(context, x, &number) && number == 1;
}

/* JAX writes the logistic function as 1 / (1 + exp(-x)). Gives x, or NULL. */
static Value *match_logistic(Context *context, Value *dividend, const Value *divisor)
{
    const Op *sum = nn_producer(divisor, NN_ADD);
    const Op *power = sum ? nn_producer(sum->operands[1], NN_EXP) : NULL;
    const Op *negation = power ? nn_producer(power->operands[0], NN_NEG) : NULL;
    return negation && is_one(context, dividend) && is_one(context, sum->operands[0]) ? negation->operands[0]
                                                                                      : NULL;
}

/* In nn, dividing an integer by zero is an error. In XLA it gives all ones, and leaves the whole as the rest;
 * models count on that in the branch of a select that is not taken. */
Value *hlo_divide(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *y = node->inputs[1];
    NnOp code = (NnOp)node->variant;
    Value *logit = code == NN_DIV ? match_logistic(b->context, x, y) : NULL;
    if (logit)
        return nn_unary(b, NN_SIGMOID, logit);
    Ints divisors;
    if (!type_is_integer(y->type) || (nn_known_ints(b->context, y, &divisors) && !ints_contain(divisors, 0)))
        return nn_binary(b, code, x, y);
    Value *is_zero = nn_binary_number(b, NN_EQUAL, y, 0);
    Value *result = nn_binary(b, code, x, nn_select(b, is_zero, nn_scalar_like(b, y, 1), y));
    return nn_select(b, is_zero, code == NN_DIV ? bits_like(b, x, UINT64_MAX) : x, result);
}

/* The amount is unsigned, and one of all the bits or more shifts them all out. */
Value *hlo_shift(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *amount = node->inputs[1];
    Element own = x->type->element;
    if (!type_is_integer(x->type))
        return node_refuse(node, "it needs integers");
    double most = bit_count(x) - 1, known;
    Value *fits = NULL;
    if (!nn_known_uniform(b->context, amount, &known) || known < 0 || known > most) {
        fits = nn_binary_number(b, NN_LESS_EQUAL, amount, most);
        fits = nn_binary(b, NN_AND, fits, nn_binary_number(b, NN_GREATER_EQUAL, amount, 0));
        amount = nn_select(b, fits, amount, nn_scalar_like(b, amount, most));
    }
    Element working =
        node->variant == LEFT_SHIFT ? own : integer_as_wide(x, node->variant == ARITHMETIC_SHIFT);
    x = as_bits(b, x, working);
    x = nn_binary(b, node->variant == LEFT_SHIFT ? NN_SHIFT_LEFT : NN_SHIFT_RIGHT, x,
                  nn_cast(b, amount, working));
    x = as_bits(b, x, own);
    return fits && node->variant != ARITHMETIC_SHIFT ? nn_zero_unless(b, fits, x) : x;
}

Value *hlo_total_order_key(Builder *b, Value *x)
{
    if (!type_is_float(x->type))
        return x;
    Value *bits = nn_bitcast(b, x, integer_as_wide(x, true));
    Value *mirrored = nn_binary(b, NN_XOR, bits, nn_highest_like(b, bits));
    return nn_select(b, nn_binary_number(b, NN_LESS, bits, 0), mirrored, bits);
}

Value *hlo_compare(Builder *b, const Node *node)
{
    static const struct {
        const char *direction;
        NnOp code;
    } tests[] = {{"EQ", NN_EQUAL},      {"NE", NN_NOT_EQUAL}, {"LT", NN_LESS},
                 {"LE", NN_LESS_EQUAL}, {"GT", NN_GREATER},   {"GE", NN_GREATER_EQUAL}};
    Value *left = node->inputs[0], *right = node->inputs[1];
    if (hlo_enum_is(node->op, "compare_type", "TOTALORDER")) {
        left = hlo_total_order_key(b, left);
        right = hlo_total_order_key(b, right);
    }
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        if (hlo_enum_is(node->op, "comparison_direction", tests[i].direction))
            return nn_binary(b, tests[i].code, left, right);
    return node_refuse(node, "its `comparison_direction` must be EQ, NE, LT, LE, GT or GE");
}

Value *hlo_clamp(Builder *b, const Node *node)
{
    bool is_bool = node->inputs[1]->type->element == ELEMENT_BOOL;
    Value *raised = nn_binary(b, is_bool ? NN_OR : NN_MAX, node->inputs[1], node->inputs[0]);
    return nn_binary(b, is_bool ? NN_AND : NN_MIN, raised, node->inputs[2]);
}

/* Rounds to so many bits fewer, halves to even. */
static Value *round_mantissa(Builder *b, Value *x, int dropped)
{
    Value *bits = nn_bitcast(b, x, integer_as_wide(x, true));
    Value *is_odd = nn_binary_number(b, NN_AND, nn_binary_number(b, NN_SHIFT_RIGHT, bits, dropped), 1);
    bits = nn_add(b, bits, nn_add(b, is_odd, bits_like(b, bits, (UINT64_C(1) << (dropped - 1)) - 1)));
    bits = nn_binary(b, NN_AND, bits, bits_like(b, bits, UINT64_MAX << dropped));
    Value *is_nan = nn_unary(b, NN_IS_NAN, x);
    return nn_select(b, is_nan, x, nn_bitcast(b, bits, x->type->element));
}

Value *hlo_reduce_precision(Builder *b, const Node *node)
{
    static const int mantissas[ELEMENT_OPAQUE] = {
        [ELEMENT_F16] = 10, [ELEMENT_BF16] = 7, [ELEMENT_F32] = 23, [ELEMENT_F64] = 52};
    Value *x = node->inputs[0];
    int own_mantissa = mantissas[x->type->element], own_exponent = bit_count(x) - 1 - own_mantissa;
    int64_t mantissa = op_int(node->op, "mantissa_bits"), exponent = op_int(node->op, "exponent_bits");
    if (!own_mantissa || mantissa < 0 || exponent < 1)
        return node_refuse(node, "it needs floats, and at least one bit of exponent");
    if (mantissa < own_mantissa)
        x = round_mantissa(b, x, own_mantissa - (int)mantissa);
    if (exponent >= own_exponent)
        return x;
    int bias = (1 << (exponent - 1)) - 1;
    Value *magnitude = nn_unary(b, NN_ABS, x);
    Value *overflows = nn_binary_number(b, NN_GREATER_EQUAL, magnitude, ldexp(1, bias + 1));
    Value *underflows = nn_binary_number(b, NN_LESS, magnitude, ldexp(1, 1 - bias));
    x = nn_select(b, overflows, nn_mul_number(b, x, INFINITY), x);
    return nn_select(b, underflows, nn_scalar_like(b, x, 0), x);
}
