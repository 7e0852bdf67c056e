/* Rounding floats as quantization would: with 8 bits and a constant range as a quantize and a dequantize, of
 * which the targets make integer ops, and otherwise as arithmetic on floats. */
#include <math.h>

#include "compiler/nn/lower/lower.h"

enum { UNSIGNED_OFFSET = 128 };

/* Steps count from 0, or from 1 in a narrow range. No kernel takes uint8 with a scale for each channel, and
 * int8 kernels take only symmetric weights. */
static bool choose_storage(Context *context, Value *scale, Value *zero_point, bool is_narrow,
                           Element *storage)
{
    const Constant *scales = nn_known_constant(context, scale);
    if (!scales || scales->is_elided || scales->type->element != ELEMENT_F32 ||
        !nn_known_constant(context, zero_point))
        return false;
    OpenConstant open = constant_open(context, scales);
    bool are_usable = type_count(scales->type) > 0;
    for (int64_t i = 0; are_usable && i < type_count(scales->type); i++)
        are_usable = isnormal(((const float *)open.tensor.data)[i]) && tensor_get_float(&open.tensor, i) > 0;
    constant_close(context, &open);
    double zero = 0;
    bool is_symmetric = is_narrow && nn_known_uniform(context, zero_point, &zero) && zero == UNSIGNED_OFFSET;
    *storage = is_symmetric || type_count(scales->type) > 1 ? ELEMENT_I8 : ELEMENT_U8;
    return are_usable;
}

static Value *stored_as(Builder *b, Value *steps, Element storage)
{
    return nn_cast(b, storage == ELEMENT_I8 ? nn_add_number(b, steps, -UNSIGNED_OFFSET) : steps, storage);
}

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
    Element storage;
    if (bits != 8 || failed(b->context) || !choose_storage(b->context, scale, zero_point, first, &storage))
        return nn_add(b, nn_mul(b, steps, scale), low);

    /* Weights keep TensorFlow's rounding of halves. */
    Value *zero = stored_as(b, zero_point, storage), *x = node->inputs[0];
    Value *integers =
        nn_known_constant(b->context, x)
            ? stored_as(b, nn_add_number(b, steps, first), storage)
            : nn_op(b, NN_QUANTIZE, VALUES(first ? nn_binary(b, NN_MAX, x, low) : x, scale, zero), NO_ATTRS);
    return nn_op(b, NN_DEQUANTIZE, VALUES(integers, scale, zero), NO_ATTRS);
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
