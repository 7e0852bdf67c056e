/* Rounding floats as quantization would, as arithmetic on floats. */
#include "compiler/nn/lower/lower.h"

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
