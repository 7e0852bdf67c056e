/* --check-each and --expect: each stage is copied, converted to nn, run, and compared. */
#include "compiler/api/plugin_pass.h"
#include "compiler/driver/job.h"
#include "compiler/interp/compare.h"
#include "compiler/interp/inputs.h"
#include "compiler/interp/interpreter.h"
#include "compiler/ir/verify.h"
#include "compiler/nn/nn.h"

/* One signature's inputs, and its last stage that could be run. */
typedef struct {
    const Tensor *inputs;
    int input_count;
    Op *function;
    Tensor *outputs;
    double tolerance;
} Baseline;

static void copy_names(Values from, Values to)
{
    for (int i = 0; i < from.count; i++) {
        to.items[i]->number = from.items[i]->number;
        to.items[i]->name = from.items[i]->name;
    }
}

static Op *copy_as_nn(Context *context, const Op *module)
{
    Op *copy = op_clone(context, module, &(Map){0});
    for (const Op *from = module, *to = copy; from && to;
         from = op_walk_next(module, from), to = op_walk_next(copy, to))
        copy_names(op_results(from), op_results(to));
    Pipeline pipeline = {0};
    append_front_ends(context, copy, "nn", &pipeline);
    for (size_t i = 0; i < pipeline.count; i++) {
        run_step(context, copy, &pipeline.items[i]);
        context_forget(context);
    }
    if (pipeline.count && !failed(context))
        verify_module(context, copy);
    FOR_EACH_NESTED_OP(op, copy)
        if (nn_code(op) == NN_OP_COUNT && !op_in_dialect(op, "func"))
            op_error(context, op, "cannot be interpreted");
    return copy;
}

static bool fits_inputs(const Op *function, const Baseline *baseline)
{
    Values arguments = block_arguments(op_body(function));
    bool fits = baseline->inputs && arguments.count == baseline->input_count;
    for (int i = 0; fits && i < arguments.count; i++)
        fits = type_compatible(arguments.items[i]->type, baseline->inputs[i].type);
    return fits;
}

/* NULL, or why the function could not be run. */
static const char *try_run(Context *context, Op *function, const Tensor *inputs, Tensor *outputs)
{
    Diagnostics *outer = trial_begin(context);
    if (inputs)
        interpret(context, function, inputs, outputs, NULL);
    else
        report_error(context->diagnostics, NULL, "an input's rank is unknown");
    return trial_end(context, outer);
}

/* --io-layout and --io-type change the inputs on purpose, and those given are for the model as it came. */
static bool has_outgrown_inputs(Job *job, const Op *function)
{
    Context *context = &job->context;
    if (!job->values_changed || !job->stages_checked)
        return false;
    Diagnostics *outer = trial_begin(context);
    match_inputs(context, function, job->given_inputs, "--inputs");
    const char *misfit = trial_end(context, outer);
    if (misfit)
        report_remark(context->diagnostics, NULL, "made-up inputs serve from here on, as now %s", misfit);
    return misfit != NULL;
}

/* Nothing says which sizes a model takes for its unknown ones, so a few are tried. */
static const char *first_run(Job *job, Op *function, Baseline *baseline, Tensor *outputs)
{
    static const int64_t sizes[][2] = {{2, 32}, {1, 64}, {1, 224}, {1, 1}};
    Context *context = &job->context;
    const char *obstacle = NULL;
    *baseline = (Baseline){.input_count = op_body(function)->argument_count};
    if (job_has_input(job, "@inputs") && !has_outgrown_inputs(job, function)) {
        baseline->inputs = match_inputs(context, function, job->given_inputs, "--inputs");
        return try_run(context, function, baseline->inputs, outputs);
    }
    for (size_t i = 0; i < COUNT_OF(sizes) && (!i || obstacle); i++) {
        baseline->inputs = seeded_inputs(context, function, sizes[i][0], sizes[i][1]);
        obstacle = try_run(context, function, baseline->inputs, outputs);
    }
    return obstacle ? string_format(context->arena, "%s, on made-up inputs; give real ones with --inputs",
                                    obstacle)
                    : NULL;
}

static void compare_with_baseline(Context *context, const char *stage, Op *function, const Tensor *outputs,
                                  const Baseline *baseline)
{
    Values results = function_results(function);
    if (results.count != function_results(baseline->function).count) {
        report_error(context->diagnostics, NULL, "%s changed the number of outputs", stage);
        return;
    }
    for (int i = 0; i < results.count && !failed(context); i++) {
        const char *difference =
                       tensor_difference(context, &outputs[i], &baseline->outputs[i], baseline->tolerance),
                   *first_difference = NULL;
        if (!difference)
            continue;
        const Value *first = first_differing_value(context, baseline->function, function, baseline->inputs,
                                                   baseline->tolerance, &first_difference);
        const char *origin = "";
        if (first)
            origin =
                string_format(context->arena, "\n  the first value to differ is %%%s, from '%s'; it %s",
                              first->name ? first->name : string_format(context->arena, "%u", first->number),
                              first->producer->info->name, first_difference);
        report_error(context->diagnostics, value_source(first ? first : results.items[i]),
                     "%s changed the results: the output '%s' %s%s", stage,
                     function_port_name(context, function, OUTPUTS, i), difference, origin);
    }
}

static void compare_run(Context *context, const char *stage, Op *function, Tensor *outputs,
                        const Baseline *baseline)
{
    const char *obstacle = try_run(context, function, baseline->inputs, outputs);
    if (obstacle)
        report_error(context->diagnostics, NULL, "%s broke the model, which no longer runs: %s", stage,
                     obstacle);
    if (!failed(context))
        compare_with_baseline(context, stage, function, outputs, baseline);
}

static void release_outputs(Context *context, const Op *function, const Tensor *outputs)
{
    for (int i = 0; i < function_results(function).count; i++)
        scratch_release(context->arena, outputs[i].data);
}

/* The first made-up inputs are timid, so that any model runs on them, and a wrong pass may slip through.
 * These reach further; where the model itself cannot take them, they prove nothing. */
static void compare_on_wider_inputs(Context *context, const char *stage, Op *function, Baseline baseline)
{
    static const struct {
        double lowest, highest;
    } ranges[] = {{0, 8}, {-10, 10}};
    const Tensor *usual = baseline.inputs;
    Tensor *inputs = NEW_ARRAY(context->arena, Tensor, baseline.input_count);
    for (int i = 0; i < baseline.input_count; i++)
        inputs[i] = (Tensor){usual[i].type, arena_allocate(context->arena, type_bytes(usual[i].type), 1)};
    baseline.inputs = inputs;
    for (size_t round = 0; round < COUNT_OF(ranges) && !failed(context); round++) {
        for (int i = 0; i < baseline.input_count; i++) {
            for (int64_t k = 0, count = type_count(inputs[i].type); k < count; k++) {
                const int64_t place[] = {(int64_t)round, i, k};
                double share = (double)(hash_bytes(0, place, sizeof place) >> 11) * 0x1p-53;
                double number = ranges[round].lowest + share * (ranges[round].highest - ranges[round].lowest);
                tensor_set_float(&inputs[i], k,
                                 inputs[i].type->element == ELEMENT_BOOL ? share < 0.5 : number);
            }
        }
        baseline.outputs = NEW_ARRAY(context->arena, Tensor, function_results(baseline.function).count);
        Tensor *outputs = NEW_ARRAY(context->arena, Tensor, function_results(function).count);
        if (try_run(context, baseline.function, inputs, baseline.outputs) || failed(context))
            continue;
        compare_run(context, stage, function, outputs, &baseline);
        if (failed(context))
            return;
        release_outputs(context, baseline.function, baseline.outputs);
        release_outputs(context, function, outputs);
    }
}

static void compare_with_expected(Job *job, const char *stage, const Op *function, const Tensor *outputs,
                                  double tolerance)
{
    Context *context = &job->context;
    Values results = function_results(function);
    int compared = 0;
    for (int i = 0; i < results.count; i++) {
        const Tensor *expected = find_port_tensor(context, function, OUTPUTS, i, job->expected_outputs);
        if (!expected)
            continue;
        compared++;
        Tensor reference = *expected;
        if (type_is_float(reference.type) == type_is_float(outputs[i].type))
            reference = tensor_convert(context, expected, outputs[i].type->element);
        const char *difference = tensor_difference(context, &outputs[i], &reference, tolerance);
        if (difference)
            report_error(context->diagnostics, value_source(results.items[i]),
                         "after %s the output '%s' is not as --expect has it: it %s", stage,
                         function_port_name(context, function, OUTPUTS, i), difference);
    }
    if (!compared && results.count)
        report_error(context->diagnostics, "--expect", "no array is named like an output, such as '%s'",
                     function_port_name(context, function, OUTPUTS, 0));
}

static const char *check_function(Job *job, const char *stage, Op *function, bool resets, bool is_suspect)
{
    Context *context = &job->context;
    void **slot = map_slot(context->arena, &job->baselines, text_of(function_signature_key(function)));
    Baseline *baseline = *slot = *slot ? *slot : NEW(context->arena, Baseline);
    Tensor *outputs = NEW_ARRAY(context->arena, Tensor, function_results(function).count);
    double tolerance = tolerance_of(op_module(function));
    if (!baseline->function || resets) {
        const char *obstacle = first_run(job, function, baseline, outputs);
        if (obstacle || failed(context))
            return obstacle;
    } else if (!fits_inputs(function, baseline)) {
        report_error(context->diagnostics, NULL, "%s changed the inputs' types", stage);
    } else {
        baseline->tolerance = tolerance > baseline->tolerance ? tolerance : baseline->tolerance;
        compare_run(context, stage, function, outputs, baseline);
        if (is_suspect && !job_has_input(job, "@inputs") && !failed(context))
            compare_on_wider_inputs(context, stage, function, *baseline);
    }
    if (failed(context))
        return NULL;
    if (job_has_input(job, "@expect") && !job->values_changed)
        compare_with_expected(job, stage, function, outputs,
                              tolerance > baseline->tolerance ? tolerance : baseline->tolerance);
    if (baseline->function)
        release_outputs(context, baseline->function, baseline->outputs);
    *baseline = (Baseline){baseline->inputs, baseline->input_count, function, outputs, tolerance};
    job->stages_checked++;
    return NULL;
}

static void check_signatures_kept(Job *job, const char *stage)
{
    size_t count = 0;
    FOR_EACH_FUNCTION(function, job->module)
        count += symbol_is_public(function);
    /* Each signature that was ever checked has a baseline. */
    if (count != job->baselines.count)
        report_error(job->context.diagnostics, NULL, "%s removed or renamed a signature", stage);
}

void check_stage(Job *job, int index)
{
    Context *context = &job->context;
    const Pass *pass = index ? job->pipeline.items[index - 1].pass : NULL;
    const char *stage =
        pass ? string_format(context->arena, "the pass '%s' (%d)", pass->name, index) : "the import";
    bool resets = pass && pass->changes_values && job->options.check_each;
    if (resets) {
        report_remark(context->diagnostics, NULL,
                      "%s changes values on purpose; later passes are compared with its results", stage);
        job->values_changed = true;
        if (pass_is_from_plugin(pass))
            job->baselines = (Map){0}; /* it may have changed the signatures too */
    }
    /* Our own passes have their tests. A plugin's is tried harder, and may not leave what cannot be run. */
    bool is_suspect = pass && pass_is_from_plugin(pass) && job->options.check_each && !resets;
    /* Checking leaves no trace in the job's own IR. */
    uint32_t next_value = context->next_value;
    Diagnostics *outer = trial_begin(context);
    Op *module = copy_as_nn(context, job->module);
    const char *obstacle = trial_end(context, outer);
    FOR_EACH_FUNCTION(function, module)
        if (symbol_is_public(function) && !obstacle && keep_going(context))
            obstacle = check_function(job, stage, function, resets, is_suspect);
    if (is_suspect && !obstacle)
        check_signatures_kept(job, stage);
    if (is_suspect && obstacle && job->stages_checked)
        report_error(
            context->diagnostics, NULL,
            "%s changed the module, and the result cannot be checked: %s; place the pass earlier, or "
            "leave out --check-each",
            stage, obstacle);
    if (obstacle)
        report_remark(context->diagnostics, NULL,
                      "the module after %s cannot be interpreted, and is not checked: %s", stage, obstacle);
    if (obstacle && resets)
        job->baselines = (Map){0};
    context->next_value = next_value;
    context_forget(context);
}

void check_finish(Job *job)
{
    if (!job->options.check_each && job_has_input(job, "@expect"))
        check_stage(job, (int)job->pipeline.count);
    if (job_has_input(job, "@expect") && !job->stages_checked)
        report_error(job->context.diagnostics, "--expect",
                     "nothing could be compared, as the model could not be interpreted");
}
