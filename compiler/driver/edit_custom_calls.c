#include "compiler/driver/pipeline_edits.h"
#include "compiler/passes/passes.h"

static bool holds_decomposition(const Op *module)
{
    FOR_EACH_NESTED_OP(op, module)
        if (op_has_decomposition(op))
            return true;
    return false;
}

void prepare_custom_calls(Job *job)
{
    Context *context = &job->context;
    if (job->options.source.allow_custom_ops)
        op_set_attr(context, job->module, ALLOW_CUSTOM_OPS_ATTR, attr_unit(context));

    /* A target that is going to inline decompositions does so first, to optimise them with their callers. */
    size_t first = pipeline_find(&job->pipeline, &inline_pass), last = pipeline_end_of_nn(job);
    if (!job->options.pipeline && last < job->pipeline.count &&
        job->pipeline.items[last].pass == &inline_pass && holds_decomposition(job->module))
        job->pipeline.items[first] = job->pipeline.items[last];
}
