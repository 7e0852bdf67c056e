/* nn-to-tfl: gives each nn op to its kernel's lowering. */
#include "compiler/nn/custom_call.h"
#include "compiler/tflite/from_nn/control.h"
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/tflite.h"

#define GOAL "converted to TFLite"

static bool check_fit(Context *context, const Op *op)
{
    const Kernel *kernel = kernel_of(op);
    if (!kernel)
        return refuse(context, op, "not supported");
    if (op_is_quantized(op))
        return refuse(context, op, "its operands are quantized");
    Element element = kernel_element(kernel, op);
    if (!element_in(element, kernel->elements))
        return refuse(context, op, "TFLite has no kernel for %s%s", element_info[element].numpy_name,
                      element == ELEMENT_U64 ? "; have the model compute in int64" : "");
    for (int i = 0; i < op->operand_count; i++)
        if (operand_in(kernel->sizes, i) && op->operands[i]->type->element != ELEMENT_I32)
            return refuse(context, op, "its sizes are not int32; run tfl-prepare first");
    const Limit *limit = kernel_exceeded_limit(context, kernel, op);
    if (limit)
        return refuse(context, op, "%s", limit->reason);
    return kernel_takes_ranks(kernel, op) || refuse(context, op, "its rank is above %d", kernel->max_rank);
}

/* The limits look at the ops around an op, so all are checked before any is converted. */
static void check_module(Context *context, Op *module)
{
    FOR_EACH_NESTED_OP(op, module)
        if (nn_code(op) != NN_OP_COUNT && !nn_is(op, NN_YIELD) && !nn_is(op, NN_GLOBAL) &&
            !control_lowering(op))
            check_fit(context, op);
    report_refusals(context, GOAL);
}

static Lowering find_lowering(const Op *op)
{
    const Kernel *kernel = kernel_of(op);
    return kernel ? kernel->lower : control_lowering(op);
}

const Conversion nn_to_tfl_conversion = {.dialect = "nn", .goal = GOAL, .find = find_lowering};

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    erase_dead_ops(context, module);
    check_module(context, module);
    if (failed(context))
        return;
    Map computations = called_computations(context, module, &nn_ops[NN_CUSTOM_CALL]);
    initialise_variables(context, module);
    convert_module(context, module, &nn_to_tfl_conversion);
    FOR_EACH_FUNCTION(function, module)
        if (!failed(context) &&
            (symbol_is_public(function) || map_get(&computations, text_of(symbol_name(function)))))
            separate_outputs(context, function, false);
    erase_dead_ops(context, module);
}

const Pass nn_to_tfl_pass = {
    .name = "nn-to-tfl",
    .summary = "Convert prepared nn ops to TFLite's builtin operators",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
