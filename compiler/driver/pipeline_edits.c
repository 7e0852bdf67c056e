#include "compiler/driver/pipeline_edits.h"

#include "compiler/passes/passes.h"

size_t pipeline_find(const Pipeline *pipeline, const Pass *pass)
{
    size_t index = 0;
    while (index < pipeline->count && pipeline->items[index].pass != pass)
        index++;
    return index;
}

static bool has_steps_at(const Pipeline *pipeline, size_t index, const Pipeline *steps)
{
    for (size_t i = 0; i < steps->count; i++)
        if (index + i >= pipeline->count || pipeline->items[index + i].pass != steps->items[i].pass)
            return false;
    return true;
}

size_t pipeline_end_of_nn(Job *job)
{
    Pipeline way = {0};
    const char *text = job->options.target->pipeline;
    pipeline_parse(&job->context, text, text, &way);
    for (size_t index = 0; way.count && index < job->pipeline.count; index++)
        if (has_steps_at(&job->pipeline, index, &way))
            return index;
    return job->pipeline.count;
}

void pipeline_insert(Job *job, size_t index, Step step)
{
    PUSH(&job->arena, job->pipeline, step);
    Step *steps = job->pipeline.items;
    memmove(steps + index + 1, steps + index, (job->pipeline.count - 1 - index) * sizeof *steps);
    steps[index] = step;
}

size_t pipeline_insert_text(Job *job, size_t index, const char *text)
{
    Pipeline steps = {0};
    pipeline_parse(&job->context, text, text, &steps);
    for (size_t i = 0; i < steps.count; i++)
        pipeline_insert(job, index++, steps.items[i]);
    return index;
}

/* Between two runs of the layout pass: the first shows which ports are channels-first, and the second cancels
 * the transposes that the change leaves. */
static void insert_io_layout(Job *job)
{
    if (!job->options.channels_last_io)
        return;
    size_t index = pipeline_find(&job->pipeline, &propagate_layout_pass);
    if (index < job->pipeline.count)
        pipeline_insert_text(job, index + 1, "convert-io-to-nhwc, propagate-layout");
    else
        report_failure(job->context.diagnostics, FAILURE_OPTION, NULL,
                       "--io-layout needs 'propagate-layout' in the pipeline");
}

static void insert_input_order(Job *job)
{
    if (!job->options.input_order)
        return;
    Step step = step_of(&order_inputs_pass);
    step.texts[0] = job->options.input_order;
    pipeline_insert(job, pipeline_end_of_nn(job), step);
}

/* Each does nothing unless its flag is given. */
static void (*const edits[])(Job *job) = {
    insert_input_order, prepare_custom_calls, insert_io_layout,
    insert_rules,       insert_quantization,  insert_layouts,
};

void edit_pipeline(Job *job)
{
    for (size_t i = 0; i < COUNT_OF(edits) && !failed(&job->context); i++)
        edits[i](job);
}
