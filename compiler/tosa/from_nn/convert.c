/* nn-to-tosa: gives each nn op to its row's lowering.
 *
 * It goes from the last op to the first. So a lowering still sees nn operands, whose values it can ask for,
 * and the nn ops that it builds are converted next. */
#include "compiler/ir/outline.h"
#include "compiler/tosa/from_nn/emit.h"
#include "compiler/tosa/tosa.h"

static bool is_control(const Op *op)
{
    return nn_is(op, NN_IF) || nn_is(op, NN_WHILE);
}

static bool check_elements(Context *context, const Op *op, Values values)
{
    for (int i = 0; i < values.count; i++) {
        const Type *type = values.items[i]->type;
        if (type->quantization || !element_in(type->element, STORED))
            return refuse(context, op, "TOSA has no values of type %s", type->text);
    }
    return true;
}

/* Of the ops on sizes that depend on the data, only the one that gives rise to them is named. */
static bool check_fit(Context *context, const Op *op)
{
    if (nn_is(op, NN_CONSTANT) || nn_is(op, NN_YIELD) || !values_are_static(op_operands(op)))
        return true;
    if (nn_is(op, NN_GLOBAL) || nn_is(op, NN_LOAD) || nn_is(op, NN_STORE))
        return refuse(context, op, "the TOSA target keeps no state; make it an input and an output");
    if (!values_are_static(op_results(op)))
        return refuse(context, op, "the sizes of its result depend on the data, and TOSA's are static");
    if (!op_has_tosa_shapes(op))
        return refuse(context, op, "TOSA has no empty tensors");
    if (is_control(op))
        return check_elements(context, op, op_results(op));
    const Kernel *kernel = tosa_kernel_of(op);
    if (!kernel || !kernel->lower || op_is_quantized(op))
        return refuse(context, op, "TOSA has no such op");
    Element element = kernel_element(kernel, op);
    if (!element_in(element, kernel->elements))
        return refuse(context, op, "TOSA has no such op for %s", element_info[element].numpy_name);
    for (int i = 0; i < op->operand_count; i++)
        if (operand_in(kernel->sizes, i) && op->operands[i]->type->element != ELEMENT_I32)
            return refuse(context, op, "its indices are not int32; run tosa-prepare first");
    const Limit *limit = kernel_exceeded_limit(context, kernel, op);
    return !limit || refuse(context, op, "%s", limit->reason);
}

static void check_ports(Context *context, const Op *function)
{
    Values inputs = block_arguments(op_body(function));
    if (!values_are_static(inputs))
        refuse(context, function, "TOSA needs every size of every input; give them with --input-shape");
    else if (values_hold_empty(inputs) || values_hold_empty(function_results(function)))
        refuse(context, function, "an input or output is empty, and TOSA has no empty tensors");
}

static void convert_backwards(Context *context, Block *block);

static bool lower_control(Builder *b, Op *op, Value **results)
{
    Op *control =
        build_typed(b, &tosa_ops[nn_is(op, NN_IF) ? TOSA_COND_IF : TOSA_WHILE_LOOP], op_operands(op),
                    NO_ATTRS, values_types(b->context, op_results(op)), op->result_count);
    take_regions(control, op);
    for (int i = 0; i < control->region_count; i++) {
        replace_terminator(b->context, control->regions[i], &tosa_ops[TOSA_YIELD]);
        convert_backwards(b->context, control->regions[i]);
    }
    for (int i = 0; i < op->result_count; i++)
        results[i] = control->results[i];
    return true;
}

/* What is left of the ops that check_fit passed over has no row, or no static types. */
static void convert_op(Context *context, Op *op)
{
    const Kernel *kernel = tosa_kernel_of(op);
    Lowering lower = is_control(op) ? lower_control : kernel ? kernel->lower : NULL;
    if (!lower || !op_has_tosa_shapes(op)) {
        op_error(context, op, "cannot be converted to TOSA, which has static, non-empty tensors only");
        return;
    }
    Builder b = builder_before(context, op);
    Value **results = NEW_ARRAY(context->arena, Value *, op->result_count);
    if (lower(&b, op, results) && !failed(context))
        replace_op(&b, op, results);
}

static void convert_backwards(Context *context, Block *block)
{
    for (Op *done = block->last; done && done->previous && !failed(context);) {
        Op *op = done->previous;
        if (op_is_dead(op))
            op_erase(context, op);
        else if (nn_code(op) != NN_OP_COUNT)
            convert_op(context, op);
        else
            done = op;
    }
}

static void warn_of_int64(Context *context, Op *module)
{
    FOR_EACH_NESTED_OP(op, module) {
        Values values = values_join(context, op_operands(op), op_results(op));
        for (int i = 0; i < values.count && tosa_code(op) != TOSA_OP_COUNT; i++) {
            if (values.items[i]->type->element == ELEMENT_I64) {
                report_warning_once(context->diagnostics, op->source,
                                    "int64 values remain, which MLIR accepts but TOSA 1.0 does not define; "
                                    "for other back ends have the model use int32");
                return;
            }
        }
    }
}

static void name_main(Context *context, Op *module)
{
    if (symbol_find(module, "main"))
        return;
    FOR_EACH_FUNCTION(function, module) {
        if (!symbol_is_public(function))
            continue;
        const char *key = function_signature_key(function);
        op_set_attr(context, function, "sym_name", attr_string(context, "main"));
        if (!string_equal(function_signature_key(function), key))
            op_set_attr(context, function, SIGNATURE_ATTR, attr_string(context, key));
        return;
    }
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    erase_dead_ops(context, module);
    FOR_EACH_NESTED_OP(op, module) {
        if (op->info == &function_info)
            check_ports(context, op);
        else if (nn_code(op) != NN_OP_COUNT)
            check_fit(context, op);
    }
    report_refusals(context, "converted to TOSA");
    FOR_EACH_FUNCTION(function, module)
        convert_backwards(context, op_body(function));
    if (failed(context))
        return;
    warn_of_int64(context, module);
    name_main(context, module);
}

const Pass nn_to_tosa_pass = {
    .name = "nn-to-tosa",
    .summary = "Convert prepared nn ops to TOSA's",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
