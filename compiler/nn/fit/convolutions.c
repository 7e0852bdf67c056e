#include "compiler/nn/fit/rewrites.h"
#include "compiler/nn/fit/windows.h"

Window conv_window(const Op *op)
{
    return window_of(op, op->operands[CONV_FILTER]->type);
}

Value *convolve(Builder *b, const Op *op, const Window *window, int64_t groups, Value *const operands[4])
{
    return nn_op(b, nn_code(op), (Values){operands, op->operand_count},
                 window_attributes(b->context, window, false, groups));
}

static bool is_1d(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[CONV_INPUT]) == 3;
}

static Value *convolve_in_2d(Builder *b, Op *op)
{
    Window window = window_as_2d(conv_window(op));
    Value *operands[4] = {[CONV_BIAS] = op->operands[CONV_BIAS]};
    operands[CONV_INPUT] = nn_expand_dims(b, op->operands[CONV_INPUT], INTS(1));
    operands[CONV_FILTER] = nn_expand_dims(b, op->operands[CONV_FILTER], INTS(1));
    if (nn_is(op, NN_CONV_TRANSPOSE))
        operands[CONV_SIZES] =
            nn_concat(b, VALUES(nn_indices(b, ELEMENT_I32, INTS(1)), op->operands[CONV_SIZES]), 0);
    return nn_squeeze(b, convolve(b, op, &window, op_int(op, "groups"), operands), INTS(1));
}

Value *pad_first(Builder *b, Op *op)
{
    Window window = conv_window(op), unpadded = window_without_padding(window);
    Value *x = op->operands[CONV_INPUT];
    Value *padded = pad_image(b, &window, x, nn_scalar_like(b, x, 0));
    return convolve(b, op, &unpadded, op_int(op, "groups"),
                    (Value *[4]){padded, op->operands[CONV_FILTER], op->operands[CONV_BIAS]});
}

static Value *const *split_evenly(Builder *b, Value *x, int64_t axis, int count)
{
    return nn_op_with_results(b, NN_SPLIT, VALUES(x), ATTRS({"axis", attr_int(b->context, axis)}), count)
        ->results;
}

static Value *group_part(Builder *b, Value *weights, int group, int groups)
{
    int64_t size = type_dim(weights->type, 0) / groups;
    return nn_slice(b, weights, 0, group * size, (group + 1) * size, 1);
}

Value *convolve_each_group(Builder *b, Op *op)
{
    if (op_int(op, "groups") > MAX_UNROLLED_OPS || !type_is_static(op->operands[CONV_BIAS]->type))
        return NULL;
    int groups = (int)op_int(op, "groups");
    Window window = conv_window(op);
    Value *const *images = split_evenly(b, op->operands[CONV_INPUT], window.rank + 1, groups);
    Value **parts = NEW_ARRAY(b->context->arena, Value *, groups);
    for (int i = 0; i < groups; i++) {
        Value *filter = group_part(b, op->operands[CONV_FILTER], i, groups);
        Value *bias = group_part(b, op->operands[CONV_BIAS], i, groups);
        parts[i] = convolve(b, op, &window, 1, (Value *[4]){images[i], filter, bias});
    }
    return nn_concat(b, (Values){parts, groups}, -1);
}

const Limit conv_axes = {"it has one spatial axis", is_1d, convolve_in_2d};
