#include <time.h>

#include "compiler/driver/interface.h"
#include "compiler/driver/job.h"
#include "compiler/driver/pipeline_edits.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verify.h"

/* A full dump says in these module attributes what its job still had to do. */
#define TARGET_ATTR "smelt.target"
#define PIPELINE_ATTR "smelt.pipeline"

static int64_t microseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* tf_saved_model and tf_executor count as tf. */
static bool is_of_dialect(const Op *op, const char *dialect)
{
    const char *name = op->info->name;
    size_t size = strlen(dialect);
    return strncmp(name, dialect, size) == 0 && (name[size] == '.' || name[size] == '_');
}

static bool holds_dialect(const Op *module, const char *dialect)
{
    FOR_EACH_NESTED_OP(op, module)
        if (is_of_dialect(op, dialect))
            return true;
    return false;
}

/* A bit for each front end whose dialect the module holds. */
static uint64_t front_ends_held(const Op *module)
{
    uint64_t held = 0;
    FOR_EACH_NESTED_OP(op, module)
        for (size_t i = 0; i < front_end_count; i++)
            if (!(held >> i & 1) && op->info->name[0] == front_ends[i].dialect[0])
                held |= (uint64_t)is_of_dialect(op, front_ends[i].dialect) << i;
    return held;
}

static void append_pipeline(Job *job, const char *text)
{
    pipeline_parse(&job->context, text, text, &job->pipeline);
}

bool append_front_ends(Context *context, const Op *module, const char *kept, Pipeline *pipeline)
{
    size_t before = pipeline->count;
    uint64_t held = front_ends_held(module);
    const char *last = ""; /* neighbours may share a pipeline */
    for (size_t i = 0; i < front_end_count; i++) {
        const FrontEnd *front = &front_ends[i];
        if (!string_equal(front->dialect, kept) && !string_equal(front->pipeline, last) && held >> i & 1) {
            pipeline_parse(context, front->pipeline, front->pipeline, pipeline);
            last = front->pipeline;
        }
    }
    return pipeline->count > before;
}

static void append_missing_conversions(Job *job)
{
    const Target *target = job->options.target;
    if (target->dialect && (append_front_ends(&job->context, job->module, target->dialect, &job->pipeline) ||
                            holds_dialect(job->module, "nn")))
        append_pipeline(job, target->pipeline);
}

static void choose_pipeline(Job *job)
{
    Context *context = &job->context;
    Op *module = job->module;
    const Target *target = job->options.target;
    if (job->options.pipeline) {
        pipeline_parse(context, "--pipeline", job->options.pipeline, &job->pipeline);
    } else if (op_attr(module, PIPELINE_ATTR) && string_equal(op_string(module, TARGET_ATTR), target->name)) {
        pipeline_parse(context, PIPELINE_ATTR, op_string(module, PIPELINE_ATTR), &job->pipeline);
    } else {
        if (target->needs_sizes)
            append_pipeline(job, "fix-input-sizes");
        append_front_ends(context, module, "nn", &job->pipeline);
        append_pipeline(job, "nn-optimize");
        append_pipeline(job, target->pipeline);
    }
    edit_pipeline(job);
    op_set_attr(context, module, PIPELINE_ATTR, NULL);
    op_set_attr(context, module, TARGET_ATTR, NULL);
}

static void report_progress(const Job *job, int index, const char *name)
{
    if (job->host->report_progress)
        job->host->report_progress(job->host->user, index, (int)job->pipeline.count + 2, name);
}

static void import(Job *job)
{
    Context *context = &job->context;
    ModelSource source = job_source(job);
    job->module = read_model(context, &source);
    if (!job->module)
        return;
    choose_pipeline(job);
    apply_input_shapes(context, job->module, &source);
    if (job_has_input(job, "@expect") && !job_has_input(job, "@inputs"))
        report_failure(context->diagnostics, FAILURE_OPTION, NULL,
                       "--expect needs the --inputs that give those outputs");
    job->given_inputs = job_arrays(job, "inputs");
    job->expected_outputs = job_arrays(job, "expect");
    if (!job->options.target->write)
        give_ranks_from_inputs(job);
}

void run_step(Context *context, Op *module, const Step *step)
{
    const Pass *pass = step->pass;
    PassContext pass_context = {.context = context, .pass = pass};
    memcpy(pass_context.options, step->options, sizeof step->options);
    memcpy((void *)pass_context.texts, (const void *)step->texts, sizeof step->texts);
    Op *anchor = pass->anchor == ANCHOR_MODULE ? module : function_at_or_after(op_body(module)->first);
    while (anchor && keep_going(context)) {
        if (pass->run)
            pass->run(&pass_context, anchor);
        else
            rewrite_until_stable(context, anchor, pass->patterns);
        anchor = anchor == module ? NULL : function_at_or_after(op_next_alive(anchor));
    }
}

static int64_t count_ops(const Op *module)
{
    int64_t count = 0;
    FOR_EACH_NESTED_OP(op, module)
        count += op->info != &function_info && !(op->info->traits & TERMINATOR);
    return count;
}

static void record(Job *job, DriverSnapshot snapshot)
{
    Context *context = &job->context;
    if (!job->host->record_snapshot || !job->module)
        return;
    snapshot.failed = failed(context);
    snapshot.changed &= !snapshot.failed;
    job->op_count = snapshot.changed ? count_ops(job->module) : job->op_count;
    snapshot.ops = snapshot.failed ? 0 : job->op_count;
    if (snapshot.changed && job->request->snapshots) {
        job->snapshot.size = 0;
        print_module(context, job->module, &job->snapshot);
        snapshot.text = job->snapshot.data;
        snapshot.text_size = job->snapshot.size;
    }
    if (!job->host->record_snapshot(job->host->user, &snapshot))
        report_failure(context->diagnostics, FAILURE_HOST, NULL, "a snapshot could not be stored");
}

/* Index 0 imports, and index i runs step i - 1. Says whether that changed the module. */
static bool run_stage(Job *job, int index)
{
    Context *context = &job->context;
    const char *name = index ? job->pipeline.items[index - 1].pass->name : "import";
    uint64_t changes = context->changes;
    report_progress(job, index, name);
    int64_t start = microseconds_now();
    if (index)
        run_step(context, job->module, &job->pipeline.items[index - 1]);
    else
        import(job);
    bool changed = !index || context->changes != changes;
    context_forget(context);
    if (changed && !failed(context)) {
        verify_module(context, job->module);
        context_forget(context);
    }
    record(job,
           (DriverSnapshot){
               .index = index, .pass = name, .changed = changed, .microseconds = microseconds_now() - start});
    return changed;
}

static void write_dump(Job *job, size_t steps_done)
{
    Context *context = &job->context;
    ArtifactSink sink = job_sink(job);
    op_set_attr(context, job->module, TARGET_ATTR, attr_string(context, job->options.target->name));
    op_set_attr(context, job->module, PIPELINE_ATTR,
                attr_string(context, pipeline_print(context, &job->pipeline, steps_done)));
    write_module(context, job->module, &sink, MLIR_FILE, CONSTANTS_AS_RESOURCES);
}

void job_run(Job *job)
{
    Context *context = &job->context;
    const DriverRequest *request = job->request;
    bool is_complete = false;
    job->snapshot = (Buffer){.arena = &job->arena};
    for (int index = 0; (size_t)index <= job->pipeline.count && keep_going(context); index++) {
        bool changed = run_stage(job, index);
        if (changed && job->options.check_each && !request->dump && !failed(context))
            check_stage(job, index);
        if (failed(context)) {
            explain_failed_pass(job, index);
            return;
        }
        if ((size_t)index == job->pipeline.count && !is_complete) {
            append_missing_conversions(job);
            is_complete = true;
        }
        if (request->dump && index == request->dump_index) {
            write_dump(job, (size_t)index);
            return;
        }
        /* Constants get their names as they are first printed, and a full dump is to use the same. */
        if (request->dump && !(request->snapshots && job->host->record_snapshot)) {
            job->snapshot.size = 0;
            print_module(context, job->module, &job->snapshot);
        }
    }
    if (request->dump)
        report_failure(context->diagnostics, FAILURE_OPTION, NULL, "the job has no pass %d",
                       request->dump_index);
    if (!failed(context))
        check_finish(job);
    if (failed(context))
        return;
    ArtifactSink sink = job_sink(job);
    report_progress(job, (int)job->pipeline.count + 1, "write");
    describe_signatures(context, job->module, &job->result);
    if (job->options.target->write)
        job->options.target->write(context, job->module, &sink);
    else
        write_outputs(job, &sink);
}
