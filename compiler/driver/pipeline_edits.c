#include "compiler/driver/pipeline_edits.h"

#include "compiler/passes/passes.h"
#include "compiler/passes/quantize/quantize.h"

size_t pipeline_find(const Pipeline *pipeline, const Pass *pass)
{
    size_t index = 0;
    while (index < pipeline->count && pipeline->items[index].pass != pass)
        index++;
    return index;
}

/* --quantize puts its report among a target's passes. */
static bool has_steps_at(const Pipeline *pipeline, size_t index, const Pipeline *steps)
{
    for (size_t i = 0; i < steps->count; i++, index++) {
        index += i && index < pipeline->count && pipeline->items[index].pass == &report_float_ops_pass;
        if (index >= pipeline->count || pipeline->items[index].pass != steps->items[i].pass)
            return false;
    }
    return true;
}

static size_t find_way_to(Job *job, const Target *target)
{
    Pipeline way = {0};
    pipeline_parse(&job->context, target->pipeline, target->pipeline, &way);
    for (size_t index = 0; way.count && index < job->pipeline.count; index++)
        if (has_steps_at(&job->pipeline, index, &way))
            return index;
    return job->pipeline.count;
}

size_t pipeline_end_of_nn(Job *job)
{
    return find_way_to(job, job->options.target);
}

bool pipeline_reach_nn(Job *job, const char *flag, size_t *place)
{
    Diagnostics *diagnostics = job->context.diagnostics;
    Pipeline *pipeline = &job->pipeline;
    *place = pipeline_end_of_nn(job);
    if (*place == pipeline->count && !job->options.pipeline && job->options.target->pipeline[0]) {
        report_warning(diagnostics, NULL, "%s is ignored, as this dump is from too late a pass", flag);
        return false;
    }
    /* With the target mlir, --pipeline may take any target's way. */
    for (size_t i = 0; i < target_count && *place == pipeline->count; i++)
        *place = find_way_to(job, &targets[i]);
    const char *conversion = NULL; /* the last one before that place */
    for (size_t i = 0; i < *place; i++) {
        Text name = text_of(pipeline->items[i].pass->name);
        if (text_starts_with(name, "nn-to-") || text_ends_with(name, "-to-nn"))
            conversion = name.data;
    }
    if (conversion && text_starts_with(text_of(conversion), "nn-to-"))
        return report_failure(
            diagnostics, FAILURE_OPTION, NULL,
            "%s has no place before '%s'; end the pipeline in nn, or name '%s-pipeline' whole", flag,
            conversion, conversion);
    Pipeline way = {0};
    if (!conversion)
        append_front_ends(&job->context, job->module, "nn", &way);
    for (size_t i = 0; i < way.count; i++)
        pipeline_insert(job, (*place)++, way.items[i]);
    return true;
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
