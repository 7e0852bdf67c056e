#include "compiler/nn/attributes.h"
#include "compiler/nn/rules.h"

const OpInfo nn_ops[NN_OP_COUNT] = {
#define NN_OP(id, text, least, most, results, flags, attrs, shape, ...) \
    [NN_##id] = {.name = "nn." text,                                    \
                 .code = NN_##id,                                       \
                 .min_operands = (least),                               \
                 .max_operands = (most),                                \
                 .result_count = (results),                             \
                 .traits = (flags),                                     \
                 .attributes = (attrs),                                 \
                 .infer = (shape),                                      \
                 __VA_ARGS__},
#include "compiler/nn/ops.def"
#undef NN_OP
};

static const OpInfo *find_op(Context *context, const char *name)
{
    (void)context;
    for (int code = 0; code < NN_OP_COUNT; code++)
        if (string_equal(nn_ops[code].name, name))
            return &nn_ops[code];
    return NULL;
}

const Dialect nn_dialect = {.name = "nn", .find_op = find_op};
