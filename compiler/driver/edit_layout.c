/* --layout, --tuning-log, and the job of 'smelt tune'. */
#include "compiler/driver/pipeline_edits.h"
#include "compiler/passes/layout/tuning.h"
#include "compiler/passes/passes.h"

/* False if it is bad or has no records. */
static bool read_tuning_log(Job *job, TuningLog *log)
{
    ModelSource source = job_source(job);
    Text text;
    if (!source.read(source.user, "@tuning-log", &text) ||
        !tuning_log_parse(&job->context, "<tuning-log>", text, log))
        return false;
    if (!log->records.count && !job->options.tuning_probes)
        report_warning(job->context.diagnostics, "<tuning-log>", "the tuning log has no records");
    return log->records.count > 0;
}

static bool has_blocked_conv(const Op *module)
{
    FOR_EACH_NESTED_OP(op, module)
        if (nn_is(op, NN_CONV_BLOCKED))
            return true;
    return false;
}

/* One that --pipeline names without options is where the user wants it. */
static void insert_alter(Job *job, const char *layouts)
{
    size_t index = pipeline_find(&job->pipeline, &alter_op_layout_pass);
    if (index == job->pipeline.count || job->pipeline.items[index].texts[ALTER_LAYOUTS][0]) {
        if (!pipeline_reach_nn(job, layouts[0] ? "--layout" : "--tuning-log", &index))
            return;
        pipeline_insert(job, index, step_of(&alter_op_layout_pass));
    }
    job->pipeline.items[index].texts[ALTER_LAYOUTS] = layouts;
}

void insert_layouts(Job *job)
{
    const Options *options = &job->options;
    TuningLog log;
    bool has_log = job_has_input(job, "@tuning-log");
    if (has_log && options->layouts) {
        report_failure(job->context.diagnostics, FAILURE_OPTION, NULL,
                       "give either --layout or --tuning-log, not both");
        return;
    }
    /* All of these work on plain convolutions. */
    if ((has_log || options->layouts || options->tuning_probes || options->quantize.mode) &&
        has_blocked_conv(job->module))
        pipeline_insert(job, 0, step_of(&undo_op_layout_pass));
    /* 'smelt tune' sends the log that it will append to, only to have it checked. */
    bool has_records = has_log && read_tuning_log(job, &log);
    if (options->tuning_probes) {
        pipeline_insert(job, pipeline_end_of_nn(job), step_of(&make_tuning_probes_pass));
    } else if (has_records) {
        tuning_log_attach(&job->context, job->module, &log);
        insert_alter(job, "");
    } else if (options->layouts) {
        insert_alter(job, options->layouts);
    }
}
