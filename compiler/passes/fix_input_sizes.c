/* For targets that know no unknown dimensions. */
#include "compiler/ir/module.h"
#include "compiler/nn/nn.h"
#include "compiler/passes/passes.h"

/* The shape as --input-shape takes it, with N for each size that the user has to choose. */
static const char *example_shape(Context *context, const Shape *shape)
{
    Buffer text = {.arena = context->arena};
    for (int axis = 0; axis < shape->rank; axis++) {
        buffer_append_string(&text, axis ? "," : "");
        if (shape->dims[axis] == DYNAMIC)
            buffer_append_string(&text, "N");
        else
            buffer_append_integer(&text, shape->dims[axis]);
    }
    return buffer_string(&text);
}

/* An input of unknown rank is left, since it may yet take its rank from its uses. */
static void fix_input(Context *context, Value *input, const char *name, Buffer *missing)
{
    Shape shape = input->type->shape;
    if (input->type->element == ELEMENT_OPAQUE || shape.rank == UNRANKED || type_is_static(input->type))
        return;
    const char *example = example_shape(context, &shape);
    for (int axis = 1; axis < shape.rank; axis++) {
        if (shape.dims[axis] == DYNAMIC) {
            buffer_format(missing, " --input-shape %s=%s", name, example);
            return;
        }
    }
    report_warning(context->diagnostics, name,
                   "the unknown first dimension of '%s' becomes 1; for another size give --input-shape %s=%s",
                   name, name, example);
    shape.dims[0] = 1;
    value_set_type(context, input, type_with_shape(context, input->type, shape));
}

/* Nothing can infer these, and the other way is to refuse the model. */
static void fix_custom_results(Context *context, const Op *function)
{
    Values inputs = block_arguments(op_body(function));
    int64_t batch = inputs.count ? type_dim(inputs.items[0]->type, 0) : DYNAMIC;
    FOR_EACH_NESTED_OP(op, function) {
        for (int i = 0; batch != DYNAMIC && nn_is(op, NN_CUSTOM_CALL) && i < op->result_count; i++) {
            Shape shape = op->results[i]->type->shape;
            if (shape.rank < 1 || shape.dims[0] != DYNAMIC || op_has_decomposition(op))
                continue;
            report_warning_once(context->diagnostics, op->source,
                                string_format(context->arena,
                                              "the unknown first dimension of what '%s' gives becomes %lld, "
                                              "like that of the first input",
                                              op_string(op, "target"), (long long)batch));
            shape.dims[0] = batch;
            value_set_type(context, op->results[i], type_with_shape(context, op->results[i]->type, shape));
        }
    }
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Buffer missing = {.arena = context->arena};
    FOR_EACH_FUNCTION(function, module)
        for (int i = 0; symbol_is_public(function) && i < op_body(function)->argument_count; i++)
            fix_input(context, op_body(function)->arguments[i],
                      function_port_name(context, function, INPUTS, i), &missing);
    FOR_EACH_FUNCTION(function, module)
        if (symbol_is_public(function))
            fix_custom_results(context, function);
    if (missing.size)
        report_error(context->diagnostics, NULL,
                     "this target needs every size of every input; give a number for each N in%s",
                     missing.data);
}

const Pass fix_input_sizes_pass = {
    .name = "fix-input-sizes",
    .summary = "Make an input's unknown first dimension 1, and ask for any other unknown one",
    .anchor = ANCHOR_MODULE,
    .changes_values = true,
    .run = run,
};
