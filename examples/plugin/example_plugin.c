/* A plugin for smeltd with a pass and a layout callback. docs/plugins.md builds and runs it. */
#include <smelt_ir.h>
#include <string.h>

/* relu(x) becomes max(x, 0), as for a device that has no relu. */
static bool expand_relu(SmeltIr *ir, SmeltIrOp *module, const char *argument)
{
    (void)argument;
    SmeltIrOps ops = smelt_ir_walk(ir, module);
    for (size_t i = 0; i < ops.count; i++) {
        SmeltIrOp *relu = ops.items[i];
        const char *name = smelt_ir_name(ir, relu);
        if (!name || strcmp(name, "nn.relu") != 0)
            continue;
        SmeltIrValue *x = smelt_ir_operand(ir, relu, 0);
        const char *dtype = smelt_ir_dtype(ir, x);
        if (!dtype || strcmp(dtype, "float32") != 0) {
            smelt_ir_remark(ir, relu, "this relu is not of float32, and stays");
            continue;
        }
        float zero = 0;
        SmeltIrValue *operands[] = {x, smelt_ir_build_constant(ir, relu, "tensor<f32>", &zero, sizeof zero)};
        SmeltIrOp *max = smelt_ir_build(ir, relu, "nn.max", operands, 2, NULL, NULL);
        SmeltIrValue *result = smelt_ir_result(ir, max, 0);
        if (!smelt_ir_replace(ir, smelt_ir_result(ir, relu, 0), result) || !smelt_ir_erase(ir, relu))
            return false;
    }
    return ops.items != NULL;
}

/* The wider of two blocks that divides both counts of channels. */
static const char *widest_blocks(SmeltIr *ir, SmeltIrOp *conv, const char *argument)
{
    (void)argument;
    size_t rank;
    const int64_t *filter = smelt_ir_shape(ir, smelt_ir_operand(ir, conv, 1), &rank); /* O, H, W, I */
    if (rank != 4)
        return NULL;
    if (filter[0] % 8 == 0 && filter[3] % 8 == 0)
        return "NCHW8c,OIHW8i8o";
    return filter[0] % 4 == 0 && filter[3] % 4 == 0 ? "NCHW4c,OIHW4i4o" : NULL;
}

static const SmeltIrPass passes[] = {
    {.name = "expand-relu", .summary = "Write relu(x) as max(x, 0)", .run = expand_relu},
    {.name = "widest-blocks",
     .summary = "Block convolutions by 8 or 4 channels",
     .choose_layout = widest_blocks},
};

const SmeltIrPlugin smelt_ir_plugin = {SMELT_IR_API_VERSION, passes, sizeof passes / sizeof *passes};
