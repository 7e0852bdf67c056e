/* --rewrite and --rules put apply-rules where the model has just become nn, and nothing is folded yet. */
#include "compiler/driver/pipeline_edits.h"
#include "compiler/driver/recognize.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rules/rules.h"

static bool converts_to_nn(const Pass *pass)
{
    return text_ends_with(text_of(pass->name), "-to-nn");
}

static bool only_prepares(const Pass *pass)
{
    return pass == &inline_pass || pass == &symbol_dce_pass || pass == &fix_input_sizes_pass ||
           pass == &infer_shapes_pass;
}

static size_t find_start_of_nn(Job *job)
{
    Pipeline *pipeline = &job->pipeline, way = {0};
    size_t index = 0, end = pipeline_find(pipeline, &constant_fold_pass);
    if (append_front_ends(&job->context, job->module, "nn", &way)) {
        for (size_t i = 0; i < pipeline->count && (!index || i < end); i++)
            index = converts_to_nn(pipeline->items[i].pass) ? i + 1 : index;
        if (!index) {
            for (size_t i = 0; i < way.count; i++)
                PUSH(&job->arena, *pipeline, way.items[i]);
            index = pipeline->count;
        }
    }
    /* Not into the way to the target, which later edits must find whole. */
    size_t way_out = pipeline_end_of_nn(job);
    while (index < pipeline->count && index != way_out && only_prepares(pipeline->items[index].pass))
        index++;
    return index;
}

void insert_rules(Job *job)
{
    Context *context = &job->context;
    Rules rules = {0};
    Text text;
    if (job->options.rewrites)
        rules_parse(context, "--rewrite", text_of(job->options.rewrites), &rules);
    if (job_has_input(job, "@rules") && job_source(job).read(job, "@rules", &text)) {
        size_t before = rules.count;
        if (rules_parse(context, "<rules>", decode_utf16(&job->arena, text), &rules) && rules.count == before)
            report_warning(context->diagnostics, "<rules>", "the file holds no rules");
    }
    if (!rules.count || failed(context))
        return;
    Step step = step_of(&apply_rules_pass);
    step.texts[0] = rules_print(context, &rules);
    pipeline_insert(job, find_start_of_nn(job), step);
}
