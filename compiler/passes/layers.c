#include "compiler/passes/layers.h"

bool is_layer(const Op *op)
{
    return nn_is(op, NN_CONV) || nn_is(op, NN_CONV_TRANSPOSE) || nn_is(op, NN_DENSE);
}

Op *sole_layer(Context *context, const Value *value)
{
    Op *layer = value->producer;
    bool fits = is_layer(layer) && value_has_one_use(value) && is_wide_float(value) &&
                is_constant(context, layer->operands[CONV_BIAS]);
    return fits ? layer : NULL;
}

Value *layer_with(Builder *b, const Op *layer, Value *input, Value *weights, Value *bias)
{
    Value *operands[] = {input, weights, bias, layer->operands[layer->operand_count - 1]};
    b->source = layer->source;
    return nn_op_like(b, layer, (Values){operands, layer->operand_count});
}

Value *channel_vector(Builder *b, Value *constant)
{
    return nn_reshape(b, constant, INTS(type_count(constant->type)));
}

Value *scale_output_channels(Builder *b, NnOp code, Value *weights, Value *vector)
{
    return nn_binary(b, code, weights, nn_along_axis(b, vector, value_rank(weights), 0));
}

bool match_spatial_pad(Context *context, const Value *image, SpatialPad *pad)
{
    Op *op = nn_producer(image, NN_PAD);
    Ints pads;
    if (!op || op_choice(op, "mode") != PAD_CONSTANT || !nn_known_ints(context, op->operands[1], &pads) ||
        !match_scalar(context, op->operands[2], &pad->fill))
        return false;
    pad->input = op->operands[0];
    for (int axis = 0, rank = value_rank(image); axis < rank; axis++) {
        int64_t before = pads.items[2 * axis], after = pads.items[2 * axis + 1];
        bool is_spatial = axis > 0 && axis < rank - 1;
        int64_t most = is_spatial ? INT32_MAX : 0;
        if (before < 0 || after < 0 || before > most || after > most)
            return false;
        if (is_spatial) {
            pad->before[axis - 1] = before;
            pad->after[axis - 1] = after;
        }
    }
    return true;
}

bool window_make_explicit(Window *window, const Value *image)
{
    Window spelled = *window;
    spelled.padding = PADDING_EXPLICIT;
    for (int i = 0; i < window->rank; i++)
        if (!window_pads(window, i, type_dim(image->type, i + 1), &spelled.axes[i].before,
                         &spelled.axes[i].after))
            return false;
    *window = spelled;
    return true;
}

void window_add_pad(Window *window, const SpatialPad *pad)
{
    for (int i = 0; i < window->rank; i++) {
        window->axes[i].before += pad->before[i];
        window->axes[i].after += pad->after[i];
    }
}

Value *conv_with_window(Builder *b, const Op *conv, Value *image, const Window *window)
{
    b->source = conv->source;
    return nn_op(b, NN_CONV, VALUES(image, conv->operands[CONV_FILTER], conv->operands[CONV_BIAS]),
                 window_attributes(b->context, window, false, op_int(conv, "groups")));
}
