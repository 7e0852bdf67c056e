/* Gives an input of unknown rank the shape that its uses need. */
#include "compiler/ir/module.h"
#include "compiler/tf/ops.h"
#include "compiler/tf/tf.h"

typedef struct {
    const char *name;
    int rank;
    int weights_axis; /* the one that counts the input's channels, or -1 */
} Need;

/* Of an op's first operand. */
static const Need needs[] = {
    {"tf.Conv2D", 4, 2},          {"tf.DepthwiseConv2dNative", 4, 2},
    {"tf.Conv3D", 5, 3},          {"tf.MatMul", 2, 0},
    {"tf.MaxPool", 4, -1},        {"tf.AvgPool", 4, -1},
    {"tf.MaxPool3D", 5, -1},      {"tf.AvgPool3D", 5, -1},
    {"tf.FusedBatchNorm", 4, -1}, {"tf.LRN", 4, -1},
    {"tf.ResizeBilinear", 4, -1}, {"tf.ResizeNearestNeighbor", 4, -1},
    {"tf.ResizeBicubic", 4, -1},  {"tf.DepthToSpace", 4, -1},
    {"tf.SpaceToDepth", 4, -1},
};

/* What is usually done to an input before its first layer. */
static const char *const shape_keepers[] = {"tf.Identity", "tf.Cast",   "tf.Add", "tf.AddV2",
                                            "tf.BiasAdd",  "tf.Sub",    "tf.Mul", "tf.RealDiv",
                                            "tf.Maximum",  "tf.Minimum"};

static const Constant *find_constant(const Value *value)
{
    while (value->producer && string_equal(value->producer->info->name, "tf.Identity") &&
           value->producer->operand_count == 1)
        value = value->producer->operands[0];
    return value_constant(value);
}

static bool keeps_shape(const Op *op, const Map *alike)
{
    bool is_listed = false, takes_input = false;
    for (size_t i = 0; i < COUNT_OF(shape_keepers); i++)
        is_listed |= string_equal(op->info->name, shape_keepers[i]);
    for (int i = 0; i < op->operand_count && is_listed; i++) {
        if (map_get_pointer(alike, op->operands[i]))
            takes_input = true;
        else if (!find_constant(op->operands[i]))
            return false;
    }
    return takes_input && op->result_count == 1;
}

static Shape needed_shape(const Op *op, const Need *need)
{
    Shape shape = {.rank = need->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = DYNAMIC;
    const Constant *weights =
        need->weights_axis >= 0 && op->operand_count > 1 ? find_constant(op->operands[1]) : NULL;
    int channels = op_bool(op, "transpose_a")                                      ? 0
                   : text_starts_with(text_of(op_string(op, "data_format")), "NC") ? 1
                                                                                   : shape.rank - 1;
    if (weights)
        shape.dims[channels] = type_dim(weights->type, need->weights_axis + op_bool(op, "transpose_b"));
    return shape;
}

static void infer_input(Context *context, Op *function, Value *input)
{
    Map alike = {0};
    *map_slot_pointer(context->arena, &alike, input) = input;
    FOR_EACH_OP(op, op_body(function)) {
        if (keeps_shape(op, &alike))
            *map_slot_pointer(context->arena, &alike, op->results[0]) = input;
        if (op->operand_count == 0 || !map_get_pointer(&alike, op->operands[0]))
            continue;
        for (size_t i = 0; i < COUNT_OF(needs); i++) {
            if (!string_equal(op->info->name, needs[i].name))
                continue;
            value_set_type(context, input,
                           type_with_shape(context, input->type, needed_shape(op, &needs[i])));
            report_remark(context->diagnostics, op->source,
                          "the input '%s' has no shape, so it is taken as the %s that this op needs; give "
                          "another with --input-shape",
                          function_port_name(context, function, INPUTS, input->index), input->type->text);
            return;
        }
    }
}

static void run(const PassContext *pass, Op *function)
{
    Values inputs = block_arguments(op_body(function));
    for (int i = 0; i < inputs.count && symbol_is_public(function); i++)
        if (value_rank(inputs.items[i]) == UNRANKED && inputs.items[i]->type->element != ELEMENT_OPAQUE)
            infer_input(pass->context, function, inputs.items[i]);
}

const Pass tf_infer_input_ranks_pass = {
    .name = "tf-infer-input-ranks",
    .summary = "Give an input of unknown rank the rank and channels that its first layer needs",
    .anchor = ANCHOR_FUNCTION,
    .changes_values = true,
    .run = run,
};
