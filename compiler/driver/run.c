/* The target "run", whose artifact is the model's outputs. */
#include "compiler/driver/job.h"
#include "compiler/interp/inputs.h"
#include "compiler/interp/interpreter.h"

NamedTensors job_arrays(Job *job, const char *option)
{
    const char *name = string_format(&job->arena, "@%s", option);
    ModelSource source = job_source(job);
    NamedTensors arrays = {0};
    Text bytes;
    if (job_has_input(job, name) && source.read(source.user, name, &bytes))
        npz_read(&job->context, string_format(&job->arena, "--%s", option), bytes, &arrays);
    return arrays;
}

void give_ranks_from_inputs(Job *job)
{
    FOR_EACH_FUNCTION(function, job->module) {
        for (int i = 0; symbol_is_public(function) && i < op_body(function)->argument_count; i++) {
            Value *argument = op_body(function)->arguments[i];
            const Tensor *given = find_port_tensor(&job->context, function, INPUTS, i, job->given_inputs);
            if (given && value_rank(argument) == UNRANKED)
                value_set_type(&job->context, argument,
                               type_with_shape(&job->context, argument->type, given->type->shape));
        }
    }
}

static Op *sole_signature(Context *context, const Op *module)
{
    Op *sole = NULL;
    int count = 0;
    FOR_EACH_FUNCTION(function, module) {
        if (symbol_is_public(function) && count++ == 0)
            sole = function;
    }
    if (count != 1)
        report_error(context->diagnostics, NULL,
                     "a run needs one signature, but there are %d; choose with --signature", count);
    return failed(context) ? NULL : sole;
}

void write_outputs(Job *job, const ArtifactSink *sink)
{
    Context *context = &job->context;
    Op *function = sole_signature(context, job->module);
    const Tensor *inputs = function ? match_inputs(context, function, job->given_inputs, "--inputs") : NULL;
    if (!inputs)
        return;
    int count = function_results(function).count;
    Tensor *outputs = NEW_ARRAY(context->arena, Tensor, count);
    if (!interpret(context, function, inputs, outputs, NULL))
        return;
    NamedTensors named = {0};
    for (int i = 0; i < count; i++)
        PUSH(context->arena, named,
             (NamedTensor){function_port_name(context, function, OUTPUTS, i), outputs[i]});
    npz_write(context, named, sink, "outputs.npz");
}
