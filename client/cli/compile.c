/* The commands that write an artifact: compile, run and fetch. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"
#include "client/cli/terminal.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { LONGEST_TARGET = 32 };

static bool is_standard_stream(const char *path)
{
    return path && !strcmp(path, "-");
}

static bool prints_ir(const Invocation *invocation)
{
    return arguments_value(invocation, FLAG_PRINT_IR_AFTER_ALL) ||
           arguments_value(invocation, FLAG_PRINT_IR_AFTER);
}

bool compile_prints(const Invocation *invocation)
{
    return prints_ir(invocation) || arguments_value(invocation, FLAG_PRINT_PIPELINE);
}

/* Finds what would go wrong with OUT before any time is spent on compiling. */
static SmeltStatus check_output(const Invocation *invocation, const char *output)
{
    if (is_standard_stream(output) && !invocation->json)
        return SMELT_OK;
    if (invocation->json && is_standard_output(output))
        return fail(invocation, SMELT_USAGE, "--json and '-o %s' both need standard output", output);
    if (!*output)
        return fail(invocation, SMELT_USAGE, "-o needs a file's name");
    struct stat info;
    if (output[strlen(output) - 1] == '/' || (stat(output, &info) == 0 && S_ISDIR(info.st_mode)))
        return fail(invocation, SMELT_USAGE,
                    "cannot write '%s': it is a folder; -o takes a file, and compile's --output-dir a folder",
                    output);

    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", output);
    const char *folder = dirname(copy);
    if (stat(folder, &info) != 0)
        return fail(invocation, SMELT_USAGE, "cannot write '%s': folder '%s': %s", output, folder,
                    strerror(errno));
    return SMELT_OK;
}

static SmeltStatus check_compile_flags(const Invocation *invocation)
{
    const char *output = invocation->output;
    bool detach = arguments_value(invocation, FLAG_DETACH);
    bool prints = compile_prints(invocation);
    if (!output && !detach && !prints)
        return fail(invocation, SMELT_USAGE, "-o OUT is missing; see 'smelt %s --help'",
                    invocation->command->name);
    if (detach && prints)
        return fail(
            invocation, SMELT_USAGE,
            "--detach does not wait for the IR or the pipeline; use 'smelt ir' or 'smelt trace' later");
    if (prints_ir(invocation) && arguments_value(invocation, FLAG_NO_SNAPSHOTS))
        return fail(invocation, SMELT_USAGE, "with --no-snapshots there is no IR to print");
    if (output && is_same_file(output, invocation->operands[0]))
        return fail(invocation, SMELT_USAGE, "'%s' is the model itself; write to another file", output);
    const char *weights = arguments_value(invocation, FLAG_WEIGHTS);
    if (weights && (is_same_file(weights, invocation->operands[0]) || (output && is_standard_output(output))))
        return fail(invocation, SMELT_USAGE,
                    "--weights needs a file other than the model, and -o a file too");
    const char *depfile = arguments_value(invocation, FLAG_DEPFILE);
    if (depfile && (!output || detach || is_standard_output(output) || !strcmp(depfile, output) ||
                    is_same_file(depfile, invocation->operands[0])))
        return fail(invocation, SMELT_USAGE,
                    "--depfile needs a file of its own, -o a file too, and no --detach");
    return output && !detach ? check_output(invocation, output) : SMELT_OK;
}

/* An extension that is not known here may still name a target of the daemon's. */
static bool target_of_output(const char *output, char target[LONGEST_TARGET])
{
    if (!output || is_standard_stream(output)) {
        snprintf(target, LONGEST_TARGET, "%s", output ? "mlir" : "tflite");
        return true;
    }
    const char *dot = strrchr(output, '.');
    if (!dot || !dot[1] || strchr(dot, '/'))
        return false;
    snprintf(target, LONGEST_TARGET, "%s", dot + 1);
    for (char *c = target; *c; c++) {
        if (!isalnum((unsigned char)*c))
            return false;
        *c = (char)tolower((unsigned char)*c);
    }
    if (!strcmp(target, "lite"))
        snprintf(target, LONGEST_TARGET, "tflite");
    return true;
}

/* The stem of a C file names its header and starts its symbols. */
static void set_name(SmeltJob *job, const char *output)
{
    const char *slash = strrchr(output, '/'), *name = slash ? slash + 1 : output;
    name += strspn(name, ".");
    const char *dot = strrchr(name, '.');
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    if (*stem)
        smelt_job_set_option(job, "name", stem);
}

static SmeltStatus describe_job(const Invocation *invocation, const char *target)
{
    const char *output = invocation->output;
    char guess[LONGEST_TARGET];
    if (!target && !target_of_output(output, guess))
        return fail(invocation, SMELT_USAGE,
                    "cannot tell the target from '%s'; end it in .tflite or .mlir, or give --target", output);

    const char *model = invocation->operands[0];
    smelt_job_set_model(invocation->job, is_standard_stream(model) ? "/dev/stdin" : model);
    smelt_job_set_option(invocation->job, "target", target ? target : guess);
    if (output && !is_standard_output(output) && !strcasecmp(target ? target : guess, "c"))
        set_name(invocation->job, output);
    for (size_t i = 0; i < invocation->use_count; i++) {
        const FlagUse *use = &invocation->uses[i];
        if (flags[use->flag].traits & JOB_OPTION)
            smelt_job_set_option(invocation->job, flags[use->flag].name, use->value);
        if (flags[use->flag].traits & JOB_FILE)
            smelt_job_attach(invocation->job, flags[use->flag].name, use->value);
    }
    return SMELT_OK;
}

static bool has_error(const SmeltValue *report)
{
    const SmeltValue *diagnostics = smelt_value_get(report, "diagnostics");
    for (size_t i = 0; i < smelt_value_count(diagnostics); i++)
        if (!strcmp(text_of(smelt_value_at(diagnostics, i), "severity"), "error"))
            return true;
    return false;
}

/* A job that the daemon judged has its own diagnostics, which say more than the library's message. */
static SmeltStatus report_failure(const Invocation *invocation, SmeltStatus status)
{
    const SmeltValue *report = smelt_job_report(invocation->job);
    if (!has_error(report))
        return check(invocation, status);
    print_diagnostics(report);
    if (invocation->json)
        print_json(invocation, report);
    return status;
}

static bool is_selected(const Invocation *invocation, const char *pass)
{
    for (size_t i = 0; i < invocation->use_count; i++) {
        const FlagUse *use = &invocation->uses[i];
        if (use->flag == FLAG_PRINT_IR_AFTER_ALL ||
            (use->flag == FLAG_PRINT_IR_AFTER && !strcmp(use->value, pass)))
            return true;
    }
    return false;
}

/* A mistyped pass must not pass in silence. */
static SmeltStatus check_pass_ran(const Invocation *invocation, const SmeltValue *passes, const char *name)
{
    Nearest nearest = {.word = name};
    for (size_t i = 0; i < smelt_value_count(passes); i++) {
        const char *pass = text_of(smelt_value_at(passes, i), "name");
        if (!strcmp(pass, name))
            return SMELT_OK;
        nearest_offer(&nearest, pass);
    }
    if (nearest.name)
        return fail(invocation, SMELT_USAGE, "--print-ir-after: the job has no pass '%s'; did you mean '%s'?",
                    name, nearest.name);
    return fail(invocation, SMELT_USAGE,
                "--print-ir-after: the job has no pass '%s'; --print-pipeline lists its passes", name);
}

static SmeltStatus print_dumps(const Invocation *invocation, const SmeltValue *passes)
{
    for (size_t i = 0; i < smelt_value_count(passes); i++) {
        const SmeltValue *pass = smelt_value_at(passes, i);
        if (integer_of(pass, "failed") || !is_selected(invocation, text_of(pass, "name")))
            continue;
        char index[24];
        char *text = NULL;
        snprintf(index, sizeof index, "%" PRId64, integer_of(pass, "index"));
        SmeltStatus status = smelt_job_ir(invocation->job, index, false, &text);
        if (status)
            return status;
        terminal_clear_progress();
        fprintf(stderr, "// -----// IR Dump After %s //----- //\n%s\n", text_of(pass, "name"), text);
        fflush(stderr);
        smelt_free(text);
    }
    return SMELT_OK;
}

static SmeltStatus print_ir(const Invocation *invocation)
{
    SmeltValue *trace = NULL;
    SmeltStatus status = check(invocation, smelt_job_trace(invocation->job, &trace));
    const SmeltValue *passes = smelt_value_get(trace, "passes");
    for (size_t i = 0; !status && i < invocation->use_count; i++)
        if (invocation->uses[i].flag == FLAG_PRINT_IR_AFTER)
            status = check_pass_ran(invocation, passes, invocation->uses[i].value);
    if (!status)
        status = check(invocation, print_dumps(invocation, passes));
    smelt_value_free(trace);
    return status;
}

/* The job's own error is what matters, so a dump that cannot be had is passed over. */
static void print_ir_up_to_failure(const Invocation *invocation)
{
    SmeltValue *trace = NULL;
    if (smelt_job_trace(invocation->job, &trace) == SMELT_OK)
        print_dumps(invocation, smelt_value_get(trace, "passes"));
    smelt_value_free(trace);
}

static void print_pipeline(const Invocation *invocation, const SmeltValue *report)
{
    const char *pipeline = text_of(report, "pipeline");
    bool taken = invocation->json || is_standard_output(invocation->output);
    terminal_clear_progress();
    fprintf(taken ? stderr : stdout, "%s\n", pipeline);
}

static SmeltStatus print_artifact(const Invocation *invocation)
{
    void *data = NULL;
    size_t size = 0;
    SmeltStatus status = check(invocation, smelt_job_read(invocation->job, NULL, &data, &size));
    terminal_clear_progress();
    if (!status)
        fwrite(data, 1, size, stdout);
    smelt_free(data);
    return status;
}

static void print_summary(const SmeltValue *report, const char *output)
{
    const char *reason = text_of(report, "miss_reason");
    terminal_print(stdout, BOLD, output);
    printf(": %s, job %.*s, cache %s%s",
           format_bytes(integer_of(smelt_value_get(report, "artifact"), "bytes")).text, SHORT_KEY,
           text_of(report, "job"), text_of(report, "cache"), *reason ? ": " : "");
    terminal_print(stdout, PLAIN, reason);
    putchar('\n');
}

static SmeltStatus deliver(const Invocation *invocation)
{
    const char *output = invocation->output;
    if (is_standard_output(output))
        return print_artifact(invocation);
    /* The rule comes first, or a failure to write it would leave an artifact that looks up to date. */
    SmeltStatus status = SMELT_OK;
    if (output && ((status = clashes_check(invocation)) || (status = depfile_write(invocation)) ||
                   (status = check(invocation, smelt_job_save(invocation->job, output)))))
        return status;
    const SmeltValue *report = smelt_job_report(invocation->job);
    if (invocation->json)
        return print_json(invocation, report);
    if (output && !arguments_value(invocation, FLAG_PRINT_PIPELINE))
        print_summary(report, output);
    return SMELT_OK;
}

static SmeltStatus report_detached(const Invocation *invocation)
{
    const SmeltValue *report = smelt_job_report(invocation->job);
    if (invocation->json)
        return print_json(invocation, report);
    terminal_clear_progress();
    puts(text_of(report, "job"));
    return SMELT_OK;
}

static SmeltStatus compile(Invocation *invocation, const char *target)
{
    SmeltStatus status = check_compile_flags(invocation);
    if (status || (status = describe_job(invocation, target)))
        return status;
    if ((status = smelt_job_submit(invocation->job)))
        return report_failure(invocation, status);

    bool detach = arguments_value(invocation, FLAG_DETACH);
    status = smelt_job_wait(invocation->job, detach ? 0 : -1);
    if (detach && (status == SMELT_OK || status == SMELT_PENDING))
        return report_detached(invocation);

    const SmeltValue *report = smelt_job_report(invocation->job);
    if (arguments_value(invocation, FLAG_PRINT_PIPELINE) && (!status || *text_of(report, "pipeline")))
        print_pipeline(invocation, report);
    if (status) {
        if (prints_ir(invocation) && has_error(report))
            print_ir_up_to_failure(invocation);
        return report_failure(invocation, status);
    }
    print_diagnostics(report);
    if (prints_ir(invocation) && (status = print_ir(invocation)))
        return status;
    return deliver(invocation);
}

SmeltStatus compile_one(Invocation *invocation)
{
    return compile(invocation, arguments_value(invocation, FLAG_TARGET));
}

SmeltStatus command_compile(Invocation *invocation)
{
    bool many = invocation->model_count > 1 || arguments_value(invocation, FLAG_OUTPUT_DIR);
    return many ? compile_many(invocation) : compile_one(invocation);
}

SmeltStatus command_run(Invocation *invocation)
{
    return compile(invocation, "run");
}

SmeltStatus command_fetch(Invocation *invocation)
{
    SmeltStatus status = check_output(invocation, invocation->output);
    if (status || (status = check(invocation, smelt_job_find(invocation->job, invocation->operands[0]))))
        return status;
    if ((status = smelt_job_wait(invocation->job, -1)))
        return report_failure(invocation, status);
    print_diagnostics(smelt_job_report(invocation->job));
    return deliver(invocation);
}
