#include "compiler/nn/fit/rewrites.h"

int coordinate_count(const Op *op)
{
    return (int)type_dim(op->operands[INDICES]->type, -1);
}

/* One index into the axes from `first` on, taken as one axis, for each list of coordinates. */
static Value *linear_indices(Builder *b, const Op *op, int first)
{
    Value *indices = nn_cast(b, op->operands[INDICES], ELEMENT_I32), *strides[MAX_RANK];
    int count = coordinate_count(op);
    if (count == 1)
        return nn_squeeze(b, indices, INTS(-1));
    for (int i = 0; i < count; i++)
        strides[i] = nn_size_product(b, op->operands[INDEXED], first + i + 1, first + count);
    Value *offsets = count ? nn_mul(b, indices, nn_concat(b, (Values){strides, count}, 0)) : indices;
    return nn_reduce(b, NN_REDUCE_SUM, offsets, INTS(-1), false);
}

Value *gather_nd_by_gather(Builder *b, Op *op)
{
    Value *x = op->operands[INDEXED];
    int first = (int)op_int(op, "batch_dims"), end = first + coordinate_count(op);
    Value *batch = nn_sizes(b, x, 0, first);
    Value *choices = nn_size_product(b, x, first, end);
    Value *merged = nn_reshape_to(b, x, VALUES(batch, choices, nn_sizes(b, x, end, value_rank(x))));
    const Attr *axis = attr_int(b->context, first);
    return nn_op(b, NN_GATHER, VALUES(merged, linear_indices(b, op, first)),
                 ATTRS({"axis", axis}, {"batch_dims", axis}));
}

Value *scatter_rows(Builder *b, Op *op)
{
    Value *x = op->operands[INDEXED];
    int count = coordinate_count(op);
    Value *width = nn_size_product(b, x, count, value_rank(x));
    Value *matrix = nn_reshape_to(b, x, VALUES(nn_size_product(b, x, 0, count), width));
    Value *rows = nn_reshape(b, linear_indices(b, op, 0), INTS(-1, 1));
    Value *updates = nn_reshape_to(b, op->operands[UPDATES], VALUES(nn_size(b, rows, 0), width));
    Value *scattered = nn_op_like(b, op, VALUES(matrix, rows, updates));
    return nn_reshape_to(b, scattered, VALUES(nn_shape(b, x)));
}

static bool replaces(Context *context, const Op *op)
{
    (void)context;
    return op_choice(op, "reduction") == SCATTER_REPLACE;
}

/* With the updates numbered after x's own rows, each row takes the highest number that was sent to it. */
static Value *replace_by_gather(Builder *b, Op *op)
{
    Value *x = op->operands[INDEXED], *updates = op->operands[UPDATES];
    Value *row_count = nn_size(b, x, 0);
    Value *own = nn_iota(b, row_count, ELEMENT_I32);
    Value *sent = nn_add(b, nn_iota(b, nn_size(b, updates, 0), ELEMENT_I32), row_count);
    Value *latest = nn_op(b, NN_SCATTER_ND, VALUES(own, op->operands[INDICES], sent),
                          ATTRS({"reduction", attr_string(b->context, "max")}));
    return nn_gather(b, nn_concat(b, VALUES(x, updates), 0), latest, 0);
}

const Limit scatter_replace = {"there is no scatter that replaces", replaces, replace_by_gather};
