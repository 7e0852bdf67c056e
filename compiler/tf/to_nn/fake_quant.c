/* The ops that round floats as quantization would, as arithmetic on floats. */
#include "compiler/tf/to_nn/node.h"

static Value *fake_quantize(Builder *b, const Node *node, Value *min, Value *max)
{
    int64_t bits = node_int(node, "num_bits", 8);
    if (bits < 2 || bits > 16)
        return node_refuse(node, "its 'num_bits' is not between 2 and 16");
    double first = op_bool(node->op, "narrow_range"), last = (double)((1 << bits) - 1);

    /* The range moves a little, so that 0 falls on a step. */
    Value *width = nn_sub(b, max, min);
    Value *scale = nn_binary_number(b, NN_DIV, width, last - first);
    Value *zero_point = nn_clamp(b, nn_number_binary(b, NN_SUB, first, nn_div(b, min, scale)), first, last);
    zero_point = nn_unary(b, NN_FLOOR, nn_add_number(b, zero_point, 0.5));
    Value *low = nn_mul(b, nn_number_binary(b, NN_SUB, first, zero_point), scale);
    Value *high = nn_mul(b, nn_number_binary(b, NN_SUB, last, zero_point), scale);
    Value *inverse = nn_number_binary(b, NN_DIV, last - first, width);

    /* The range from 0 to 0, in which variables start, gives zeros. */
    Value *has_width = nn_binary_number(b, NN_NOT_EQUAL, width, 0);
    low = nn_zero_unless(b, has_width, low);
    high = nn_zero_unless(b, has_width, high);
    inverse = nn_zero_unless(b, has_width, inverse);

    Value *clamped = nn_binary(b, NN_MAX, nn_binary(b, NN_MIN, node->inputs[0], high), low);
    Value *steps = nn_unary(b, NN_FLOOR, nn_add_number(b, nn_mul(b, nn_sub(b, clamped, low), inverse), 0.5));
    return nn_add(b, nn_mul(b, steps, scale), low);
}

Value *lower_fake_quant_args(Builder *b, const Node *node)
{
    Value *min = nn_scalar(b, ELEMENT_F32, node_float(node, "min", -6));
    return fake_quantize(b, node, min, nn_scalar(b, ELEMENT_F32, node_float(node, "max", 6)));
}

Value *lower_fake_quant_vars(Builder *b, const Node *node)
{
    return fake_quantize(b, node, node->inputs[1], node->inputs[2]);
}

/* One end of the range: given by that input or found in the data, for the whole tensor or along `axis`. */
static Value *range_end(Builder *b, const Node *node, int input, NnOp search, bool is_given)
{
    Value *x = node->inputs[0];
    int64_t axis = node_int(node, "axis", -1); /* -1 is none */
    if (is_given)
        return axis == -1 ? node->inputs[input] : nn_along_axis(b, node->inputs[input], value_rank(x), axis);
    Shape others = {0};
    for (int i = 0; i < value_rank(x); i++)
        if (i != axis)
            shape_append(&others, i);
    return nn_reduce(b, search, x, ints_of_shape(&others), true);
}

/* The scale that takes an end of the range to that step, or the greatest there is if none does. */
static Value *scale_onto(Builder *b, Value *end, double step)
{
    Value *scale = nn_number_binary(b, NN_DIV, step, end);
    Value *same_sign = nn_binary_number(b, NN_GREATER, nn_mul_number(b, end, step), 0);
    return nn_select(b, same_sign, scale, nn_highest_like(b, end));
}

/* Version 3 has the number of bits as a fourth input, and another default. */
Value *lower_quantize_and_dequantize(Builder *b, const Node *node)
{
    int64_t bits = node_int(node, "num_bits", 8);
    if (node->input_count == 4 && !node_known_int(node, 3, "number of bits", &bits))
        return NULL;
    if (bits < 2 || bits > 32)
        return node_refuse(node, "its number of bits is not between 2 and 32");
    bool is_signed = node_bool(node, "signed_input", true),
         is_given = node_bool(node, "range_given", node->input_count == 4);
    double last = (double)((INT64_C(1) << (bits - is_signed)) - 1);
    double first = is_signed ? -last - !op_bool(node->op, "narrow_range") : 0;

    Value *from_min = scale_onto(b, range_end(b, node, 1, NN_REDUCE_MIN, is_given), first);
    Value *from_max = scale_onto(b, range_end(b, node, 2, NN_REDUCE_MAX, is_given), last);
    Value *scale = nn_binary(b, NN_MIN, from_min, from_max);
    Value *steps = nn_clamp(b, nn_mul(b, node->inputs[0], scale), first, last);
    bool halves_go_up = string_equal(op_string(node->op, "round_mode"), "HALF_UP");
    steps = halves_go_up ? nn_unary(b, NN_FLOOR, nn_add_number(b, steps, 0.5)) : nn_unary(b, NN_ROUND, steps);
    return nn_div(b, steps, scale);
}
