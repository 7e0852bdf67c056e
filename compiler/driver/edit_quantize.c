/* What --quantize adds to a pipeline. */
#include "compiler/cgen/cgen.h"
#include "compiler/driver/pipeline_edits.h"
#include "compiler/passes/quantize/quantize.h"
#include "compiler/tflite/tflite.h"
#include "compiler/tosa/tosa.h"

#define CALIBRATION_INPUT "@calibration"

static bool has_pass(const Job *job, const Pass *pass)
{
    return pipeline_find(&job->pipeline, pass) < job->pipeline.count;
}

/* The values are those of the pass's options, in order: first the texts, then the numbers. 0 leaves the
 * default. */
static size_t insert_pass(Job *job, size_t index, const Pass *pass, Names texts, Ints numbers)
{
    Step step = step_of(pass);
    for (size_t i = 0; i < texts.count; i++)
        step.texts[i] = texts.items[i] ? texts.items[i] : "";
    for (int i = 0; i < numbers.count; i++)
        if (numbers.items[i])
            step.options[texts.count + (size_t)i] = numbers.items[i];
    pipeline_insert(job, index, step);
    return index + 1;
}

#define TEXTS(...) \
    ((Names){(const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__}))})

static const char *kept_nodes(Job *job)
{
    Buffer lines = {.arena = &job->arena};
    for (size_t i = 0; i < job->options.quantize.keep_float.count; i++)
        buffer_format(&lines, "%s%s", i ? "\n" : "", job->options.quantize.keep_float.items[i]);
    return buffer_string(&lines);
}

/* Straight after the pass that chooses the target's integer kernels. */
static void insert_float_report(Job *job)
{
    static const Pass *const choosers[] = {&tfl_fuse_quantization_pass, &cgen_lower_quantized_pass,
                                           &tosa_lower_quantized_pass};
    for (size_t i = 0; i < COUNT_OF(choosers); i++)
        if (has_pass(job, choosers[i]))
            insert_pass(job, pipeline_find(&job->pipeline, choosers[i]) + 1, &report_float_ops_pass,
                        (Names){0}, INTS(job->options.quantize.integer_only));
}

/* 1 for the inputs, 2 for the outputs. */
static int integer_sides(const char *io_type)
{
    return !io_type ? 0 : strstr(io_type, "float32,") ? 2 : strstr(io_type, ",float32") ? 1 : 3;
}

static void insert_passes(Job *job)
{
    const QuantizeOptions *options = &job->options.quantize;
    bool is_int8 = string_equal(options->mode, "int8");
    size_t index;
    if (!pipeline_reach_nn(job, "--quantize", &index))
        return;
    if (index == job->pipeline.count)
        pipeline_insert_text(job, index, job->options.target->pipeline);
    if (is_int8) {
        bool has_l2_kernel = has_pass(job, &tfl_fuse_quantization_pass);
        index = insert_pass(job, index, &prepare_quantization_pass, (Names){0},
                            INTS(options->integer_only && !has_l2_kernel));
        index = pipeline_insert_text(job, index, "constant-fold");
        index = insert_pass(job, index, &calibrate_pass, TEXTS(options->method), (Ints){0});
        index = insert_pass(job, index, &annotate_quantization_pass, TEXTS(kept_nodes(job)),
                            INTS(integer_sides(options->io_type), options->integer_only, has_l2_kernel));
        index = pipeline_insert_text(job, index, "propagate-quantization");
    } else {
        index =
            insert_pass(job, index, &annotate_weights_pass, TEXTS(options->mode, kept_nodes(job)), (Ints){0});
    }
    if (job_has_input(job, CALIBRATION_INPUT))
        index =
            insert_pass(job, index, &measure_quantization_pass, (Names){0}, INTS(0, options->layer_errors));
    index = insert_pass(job, index, &quantize_pass, TEXTS(options->io_type), (Ints){0});
    pipeline_insert_text(job, index, "group-quantized-ops, constant-fold, cse");
    if (is_int8)
        insert_float_report(job);
}

/* A full dump holds all that the job knew. */
static void embed_calibration(Job *job)
{
    Context *context = &job->context;
    ModelSource source = job_source(job);
    Text bytes;
    if (!source.read(source.user, CALIBRATION_INPUT, &bytes))
        return;
    Constant *samples = NEW(&job->arena, Constant);
    *samples =
        (Constant){.type = type_tensor(context, ELEMENT_U8, SHAPE((int64_t)bytes.size)), .data = bytes.data};
    op_set_attr(context, job->module, CALIBRATION_ATTR, attr_constant(context, samples));
}

void insert_quantization(Job *job)
{
    Diagnostics *diagnostics = job->context.diagnostics;
    const QuantizeOptions *options = &job->options.quantize;
    bool has_samples = job_has_input(job, CALIBRATION_INPUT);
    if (options->layer_errors && !has_samples)
        report_failure(diagnostics, FAILURE_OPTION, NULL,
                       "--layer-errors needs --calibration, for samples to measure on");
    else if (options->mode && has_pass(job, &quantize_pass))
        report_remark(diagnostics, NULL,
                      "--quantize adds nothing, as the pipeline already has the pass 'quantize'");
    else if (options->mode)
        insert_passes(job);
    bool uses_samples = has_pass(job, &calibrate_pass) || has_pass(job, &measure_quantization_pass);
    if (has_samples && !uses_samples && !options->mode)
        report_failure(diagnostics, FAILURE_OPTION, NULL, "--calibration needs --quantize");
    if (has_samples && uses_samples && job->request->dump &&
        (size_t)job->request->dump_index <= pipeline_find(&job->pipeline, &quantize_pass))
        embed_calibration(job);
}
