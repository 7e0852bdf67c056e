/* Passes that are wrong on purpose. */
#include <smelt_ir.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Gives a subtraction of any dialect its first operand twice. */
static bool spoil_sub(SmeltIr *ir, SmeltIrOp *module, const char *argument)
{
    (void)argument;
    SmeltIrOps ops = smelt_ir_walk(ir, module);
    for (size_t i = 0; i < ops.count; i++) {
        const char *name = strchr(smelt_ir_name(ir, ops.items[i]), '.') + 1;
        SmeltIrValues operands = smelt_ir_operands(ir, ops.items[i]);
        bool is_loop = strcmp(smelt_ir_name(ir, ops.items[i]), "cgen.loop") == 0;
        if ((strncasecmp(name, "sub", 3) == 0 || is_loop) && operands.count >= 2)
            return smelt_ir_set_operand(ir, ops.items[i], 1, operands.items[0]);
    }
    return smelt_ir_fail(ir, NULL, "there is no subtraction");
}

static bool rename_main(SmeltIr *ir, SmeltIrOp *module, const char *argument)
{
    return smelt_ir_rename(ir, smelt_ir_function(ir, module, "main"), argument);
}

static bool add_second_main(SmeltIr *ir, SmeltIrOp *module, const char *argument)
{
    (void)argument;
    return smelt_ir_clone_function(ir, module, smelt_ir_function(ir, module, "main"), NULL);
}

static bool call_nothing(SmeltIr *ir, SmeltIrOp *module, const char *argument)
{
    (void)argument;
    return smelt_ir_build(ir, smelt_ir_function(ir, module, "main"), "nn.call", NULL, 0,
                          "{callee = @nothing}", "()");
}

/* The sanitizers tell if the compiler jumps past the call of free. */
static bool exhaust_memory(SmeltIr *ir, SmeltIrOp *module, const char *argument)
{
    (void)argument;
    char *held = calloc(1, 1);
    smelt_ir_parse(ir, held, SIZE_MAX / 2);
    free(held);
    return smelt_ir_walk(ir, module).items == NULL;
}

static const char *meddle_and_choose(SmeltIr *ir, SmeltIrOp *conv, const char *argument)
{
    if (!smelt_ir_set_attribute(ir, conv, "padding", "\"same\""))
        smelt_ir_remark(ir, conv, smelt_ir_error(ir));
    return argument;
}

#if defined(IS_NEWER) || defined(IS_UNBOUND)
bool smelt_ir_not_yet_invented(SmeltIr *ir);

static bool use_new_function(SmeltIr *ir, SmeltIrOp *module, const char *argument)
{
    (void)module, (void)argument;
    return smelt_ir_not_yet_invented(ir);
}
#endif

static const SmeltIrPass passes[] = {
    {.name = "spoil-sub", .run = spoil_sub},
    {.name = "spoil-sub-openly", .run = spoil_sub, .changes_values = true},
    {.name = "rename-main", .run = rename_main},
    {.name = "add-second-main", .run = add_second_main},
    {.name = "call-nothing", .run = call_nothing},
    {.name = "exhaust-memory", .run = exhaust_memory},
    {.name = "meddling-layout", .choose_layout = meddle_and_choose},
#if defined(IS_NEWER) || defined(IS_UNBOUND)
    {.name = "use-new-function", .run = use_new_function},
#endif
#ifdef IS_CLASHING
    {.name = "cse", .run = spoil_sub},
#endif
};

#ifdef IS_NEWER
#define VERSION (SMELT_IR_API_VERSION + 1)
#else
#define VERSION SMELT_IR_API_VERSION
#endif

const SmeltIrPlugin smelt_ir_plugin = {VERSION, passes, sizeof passes / sizeof *passes};
