/* Leaves ReadVariableOp and AssignVariableOp as the only ops that touch a variable. */
#include "compiler/tf/resources.h"
#include "compiler/tf/tf.h"

typedef struct Decomposition Decomposition;

struct Decomposition {
    const char *name;
    int operand_count;
    /* Gives the op's result or, if it has none, the variable's new value. */
    Value *(*build)(Builder *b, const Op *op, const Decomposition *row);
    const char *plain;
};

static Value *integer(Builder *b, int64_t value)
{
    const Type *type = type_tensor(b->context, ELEMENT_I32, SCALAR_SHAPE);
    return tf_build_constant(b, constant_integers(b->context, type, &value));
}

/* The type of the variable's elements shows in what is read from it or written to it. */
static Value *read_variable(Builder *b, const Op *op)
{
    const Value *like = op->result_count ? op->results[0] : op->operands[op->operand_count - 1];
    const Constant *frozen = value_constant(op->operands[0]);
    return tf_build(b, "tf.ReadVariableOp", VALUES(op->operands[0]), NO_ATTRS,
                    tf_unranked(b->context, frozen ? frozen->type : like->type));
}

/* The same operands and attributes, with the value in place of the handle. */
static Value *build_alike(Builder *b, const Op *op, const Decomposition *row)
{
    Value **operands =
        arena_copy(b->context->arena, op->operands, (size_t)op->operand_count * sizeof(Value *));
    operands[0] = read_variable(b, op);
    return tf_build(b, row->plain, (Values){operands, op->operand_count},
                    attrs_with(b->context, op->attributes, "dtype", NULL),
                    op->result_count ? op->results[0]->type : operands[0]->type);
}

static Value *build_gather(Builder *b, const Op *op, const Decomposition *row)
{
    Value *value = read_variable(b, op);
    int64_t batch_dims = op_int(op, "batch_dims");
    Value *axis = integer(b, batch_dims);
    return tf_build(b, row->plain, VALUES(value, op->operands[1], axis),
                    ATTRS({"batch_dims", batch_dims ? attr_int(b->context, batch_dims) : NULL}),
                    op->results[0]->type);
}

/* The indices pick rows, and a scalar update stands for whole ones. */
static Value *build_scatter(Builder *b, const Op *op, const Decomposition *row)
{
    Value *value = read_variable(b, op), *indices = op->operands[1], *updates = op->operands[2];
    if (value_rank(updates) <= 0) {
        Value *rows =
            tf_build(b, "tf.GatherV2", VALUES(value, indices, integer(b, 0)), NO_ATTRS, value->type);
        Value *shape = tf_build(b, "tf.Shape", VALUES(rows), NO_ATTRS,
                                type_tensor(b->context, ELEMENT_I32, UNRANKED_SHAPE));
        updates = tf_build(b, "tf.BroadcastTo", VALUES(updates, shape), NO_ATTRS, value->type);
    }
    indices = tf_build(b, "tf.ExpandDims", VALUES(indices, integer(b, -1)), NO_ATTRS,
                       tf_unranked(b->context, indices->type));
    return tf_build(b, row->plain, VALUES(value, indices, updates), NO_ATTRS, value->type);
}

/* Every variable has its value from the checkpoint. */
static Value *build_true(Builder *b, const Op *op, const Decomposition *row)
{
    (void)op;
    (void)row;
    return tf_build_constant(
        b, constant_filled(b->context, type_tensor(b->context, ELEMENT_BOOL, SCALAR_SHAPE), 1));
}

static const Decomposition decompositions[] = {
    {"tf.ResourceGather", 2, build_gather, "tf.GatherV2"},
    {"tf.ResourceGatherNd", 2, build_alike, "tf.GatherNd"},
    {"tf.VariableShape", 1, build_alike, "tf.Shape"},
    {"tf.VarIsInitializedOp", 1, build_true, NULL},
    {"tf.AssignAddVariableOp", 2, build_alike, "tf.AddV2"},
    {"tf.AssignSubVariableOp", 2, build_alike, "tf.Sub"},
    {"tf.ResourceScatterUpdate", 3, build_scatter, "tf.TensorScatterUpdate"},
    {"tf.ResourceScatterAdd", 3, build_scatter, "tf.TensorScatterAdd"},
    {"tf.ResourceScatterSub", 3, build_scatter, "tf.TensorScatterSub"},
    {"tf.ResourceScatterMin", 3, build_scatter, "tf.TensorScatterMin"},
    {"tf.ResourceScatterMax", 3, build_scatter, "tf.TensorScatterMax"},
    {"tf.ResourceScatterNdUpdate", 3, build_alike, "tf.TensorScatterUpdate"},
    {"tf.ResourceScatterNdAdd", 3, build_alike, "tf.TensorScatterAdd"},
    {"tf.ResourceScatterNdSub", 3, build_alike, "tf.TensorScatterSub"},
    {"tf.ResourceScatterNdMin", 3, build_alike, "tf.TensorScatterMin"},
    {"tf.ResourceScatterNdMax", 3, build_alike, "tf.TensorScatterMax"},
    {"tf.ResourceStridedSliceAssign", 5, build_alike, "tf.TensorStridedSliceUpdate"},
};

static const Decomposition *find_decomposition(const Op *op)
{
    const TfOp *row = tf_op_row(op);
    if ((row->role != TF_READER && !tf_op_has_effects(row)) || op->result_count != (row->role == TF_READER))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(decompositions); i++)
        if (op->operand_count == decompositions[i].operand_count &&
            string_equal(op->info->name, decompositions[i].name))
            return &decompositions[i];
    return NULL;
}

bool decompose_resource_op(Builder *b, Op *op)
{
    const Decomposition *row = find_decomposition(op);
    if (!row)
        return false;
    Value *value = row->build(b, op, row);
    if (op->result_count == 1)
        return rewrite_replace(b, op, value);
    tf_build(b, "tf.AssignVariableOp", VALUES(op->operands[0], value), NO_ATTRS, NULL);
    op_erase(b->context, op);
    return true;
}

static void run(const PassContext *pass, Op *function)
{
    FOR_EACH_NESTED_OP(op, function) {
        Builder b = builder_before(pass->context, op);
        decompose_resource_op(&b, op);
    }
}

const Pass tf_decompose_resource_ops_pass = {
    .name = "tf-device-decompose-resource-ops",
    .summary = "Rewrite gathers, scatters and updates of variables as reads, plain ops and assignments",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
