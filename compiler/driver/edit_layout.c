/* --layout, --tuning-log, and the job of 'smelt tune'. */
#include "compiler/driver/pipeline_edits.h"
#include "compiler/passes/layout/tuning.h"
#include "compiler/passes/passes.h"

/* The records travel in the pipeline, so that a full dump has them. */
static const char *read_tuning_log(Job *job)
{
    Context *context = &job->context;
    ModelSource source = job_source(job);
    Text text;
    TuningLog log;
    if (!source.read(source.user, "@tuning-log", &text) ||
        !tuning_log_parse(context, "<tuning-log>", text, &log))
        return "";
    if (!log.records.count && !job->options.tuning_probes)
        report_warning(context->diagnostics, "<tuning-log>", "the tuning log has no records");
    return tuning_log_text(context, &log);
}

void insert_layouts(Job *job)
{
    const Options *options = &job->options;
    bool has_log = job_has_input(job, "@tuning-log");
    if (has_log && options->layouts) {
        report_failure(job->context.diagnostics, FAILURE_OPTION, NULL,
                       "give either --layout or --tuning-log, not both");
        return;
    }
    Step step = step_of(&alter_op_layout_pass);
    step.texts[ALTER_LAYOUTS] = options->layouts ? options->layouts : "";
    /* 'smelt tune' sends the log that it will append to, only to have it checked. */
    step.texts[ALTER_TUNING_LOG] = has_log ? read_tuning_log(job) : "";
    if (options->tuning_probes)
        step = step_of(&make_tuning_probes_pass);
    if (options->tuning_probes || options->layouts || step.texts[ALTER_TUNING_LOG][0])
        pipeline_insert(job, pipeline_end_of_nn(job), step);
}
