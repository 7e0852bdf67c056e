/* The ops that round floats as quantization would. With 8 bits and a given range they are quantization. */
#include "compiler/tf/to_nn/node.h"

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
    if (bits == 8 && is_given && !halves_go_up && steps->type->element == ELEMENT_F32 &&
        nn_known_constant(b->context, scale)) {
        Value *step = nn_number_binary(b, NN_DIV, 1, scale), *x = node->inputs[0];
        Value *zero = nn_scalar(b, is_signed ? ELEMENT_I8 : ELEMENT_U8, 0);
        x = first == -last ? nn_binary(b, NN_MAX, x, nn_mul_number(b, step, first)) : x;
        return nn_op(b, NN_DEQUANTIZE,
                     VALUES(nn_op(b, NN_QUANTIZE, VALUES(x, step, zero), NO_ATTRS), step, zero), NO_ATTRS);
    }
    steps = halves_go_up ? nn_unary(b, NN_FLOOR, nn_add_number(b, steps, 0.5)) : nn_unary(b, NN_ROUND, steps);
    return nn_div(b, steps, scale);
}
