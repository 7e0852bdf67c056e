#include "compiler/tflite/dialect.h"
#include "compiler/tflite/tflite.h"

/* Some others have the option too, but their kernels ignore or reject it. */
static const bool applies_activation[TFL_OP_COUNT + 1] = {
    [TFL_ADD] = true,
    [TFL_SUB] = true,
    [TFL_MUL] = true,
    [TFL_DIV] = true,
    [TFL_CONV_2D] = true,
    [TFL_CONV_3D] = true,
    [TFL_DEPTHWISE_CONV_2D] = true,
    [TFL_TRANSPOSE_CONV] = true,
    [TFL_FULLY_CONNECTED] = true,
    [TFL_AVERAGE_POOL_2D] = true,
    [TFL_MAX_POOL_2D] = true,
};

static bool only_reshapes(const Op *op)
{
    TflOp code = tfl_code(op);
    return code == TFL_RESHAPE || code == TFL_SQUEEZE || code == TFL_EXPAND_DIMS;
}

static bool fuse_activation(Builder *b, Op *activation)
{
    Value *input = activation->operands[0], *origin = input;
    if (value_has_one_use(origin) && only_reshapes(origin->producer))
        origin = origin->producer->operands[0];
    Op *producer = origin->producer;
    if (!applies_activation[tfl_code(producer)] || op_choice(producer, ACTIVATION_ATTR) != 0)
        return false;
    if (!value_has_one_use(origin))
        return rewrite_decline("the value before the activation is also used elsewhere");
    if (origin->type->element != ELEMENT_F32 || !type_compatible(input->type, activation->results[0]->type))
        return rewrite_decline("integer activations also change the scale");

    const char *name = tfl_ops[tfl_code(activation)].builtin_name;
    op_set_attr(b->context, producer, ACTIVATION_ATTR, attr_string(b->context, name));
    return rewrite_replace(b, activation, input);
}

/* Whether `second` puts back the axis that `first` took away. */
static bool restores_axis(Context *context, const Op *first, const Op *second)
{
    const Constant *constant = value_constant(second->operands[1]);
    Ints squeezed = op_ints(first, "squeeze_dims");
    double axis;
    return constant && constant_is_uniform(context, constant, &axis) && squeezed.count == 1 &&
           axis == (double)squeezed.items[0];
}

/* 1-D convolutions in a row leave these pairs once the activations between them are gone. */
static bool cancel_reshapes(Builder *b, Op *second)
{
    Op *first = second->operands[0]->producer;
    Value *result = second->results[0];
    if (!only_reshapes(first) || first->operands[0]->type != result->type)
        return false;
    int unknown = 0;
    for (int i = 0; i < value_rank(result); i++)
        unknown += type_dim(result->type, i) == DYNAMIC;
    bool same_shape = tfl_code(second) == TFL_EXPAND_DIMS && tfl_code(first) == TFL_SQUEEZE
                          ? restores_axis(b->context, first, second)
                          : unknown <= 1 && value_rank(result) != UNRANKED;
    if (!same_shape)
        return rewrite_decline("the unknown dimensions may have changed");
    FOR_EACH_USE(use, result)
        if (use->user->info == &return_info)
            return rewrite_decline("an output keeps a tensor of its own");
    return rewrite_replace(b, second, first->operands[0]);
}

static const Pattern patterns[] = {
    {.name = "fuse-relu", .root = &tfl_ops[TFL_RELU].info, .apply = fuse_activation},
    {.name = "fuse-relu6", .root = &tfl_ops[TFL_RELU6].info, .apply = fuse_activation},
    {.name = "fuse-relu-n1-to-1", .root = &tfl_ops[TFL_RELU_N1_TO_1].info, .apply = fuse_activation},
    {.name = "cancel-reshapes", .root = &tfl_ops[TFL_RESHAPE].info, .apply = cancel_reshapes},
    {.name = "cancel-squeeze", .root = &tfl_ops[TFL_EXPAND_DIMS].info, .apply = cancel_reshapes},
};

const Pass tfl_fuse_activations_pass = {
    .name = "tfl-fuse-activations",
    .summary = "Make a ReLU part of the TFLite operator before it",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
