/* A compiler whose every move a test dictates, behind the real daemon. Its pipeline is a list of steps:
 *
 *   same       changes nothing                  edit       appends a line to the IR
 *   reject     fails as a bad model does        oom        runs out of memory
 *   gate:PATH  waits until PATH exists          need:NAME  asks for the model's file NAME
 *   lines:N    appends N lines to the IR        header     adds a second file to the artifact
 *   crash:HOW  abort, trap, overflow or exit    hang       never returns, even if cancelled
 *   memory:N   needs a budget of N MiB         poison     alone: crashes before there is a job
 *   load       reads the first input, which otherwise comes last
 *
 * The artifact is the job's inputs laid end to end, and a full dump is the IR followed by them. */
#include "compiler/driver/driver.h"

#include "proto/heap_buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

const char driver_build_id[] = "5c21b7ed5c21b7ed5c21b7ed5c21b7ed5c21b7ed5c21b7ed5c21b7ed5c21b7ed";

typedef struct {
    DriverResult result; /* first, so that one pointer serves for both */
    DriverDiagnostic diagnostic;
    const char *missing_file;
    HeapBuffer steps, options, ir;
    bool has_header;
} Script;

static const DriverTensor tensors[] = {{"x", "float32", 2, (const int64_t[]){-1, 4}},
                                       {"y", "int8", -1, NULL}};
static const DriverSignature signature = {"serving_default", tensors, tensors + 1, 1, 1};

static bool end(Script *script, DriverStatus status, const char *message)
{
    script->result.status = status;
    script->diagnostic = (DriverDiagnostic){status ? "error" : "remark", message, ""};
    script->result.diagnostics = &script->diagnostic;
    script->result.diagnostic_count = 1;
    return false;
}

static void crash(const char *how);

const DriverResult *driver_plan(const DriverOption *options, size_t option_count)
{
    Script *script = calloc(1, sizeof *script);
    if (!script)
        abort();
    script->result.pipeline = "";
    for (size_t i = 0; i < option_count; i++) {
        if (strcmp(options[i].name, "pipeline") == 0)
            script->result.pipeline = options[i].value;
        else if (strcmp(options[i].name, "target") == 0)
            heap_printf(&script->options, "target=%s\n", options[i].value);
        else
            end(script, DRIVER_BAD_OPTION, "unknown option");
    }
    if (strcmp(script->result.pipeline, "poison") == 0)
        crash("abort");
    script->result.options = heap_text(&script->options);
    return &script->result;
}

static bool has_input(const DriverRequest *request, const char *name)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (strcmp(request->inputs[i], name) == 0)
            return true;
    return false;
}

static int recurse(const volatile int *depth)
{
    volatile int deeper = *depth + 1;
    return deeper < 0 ? 0 : recurse(&deeper) + deeper;
}

static void crash(const char *how)
{
    prctl(PR_SET_DUMPABLE, 0); /* no core file */
    if (strcmp(how, "trap") == 0)
        __builtin_trap();
    if (strcmp(how, "exit") == 0)
        exit(0);
    if (strcmp(how, "overflow") == 0)
        exit(recurse(&(int){0}));
    abort();
}

static bool run_step(Script *script, const DriverRequest *request, const DriverHost *host, const char *step,
                     const char *argument)
{
    if (strcmp(step, "reject") == 0)
        return end(script, DRIVER_REJECTED, "rejected as scripted");
    if (strcmp(step, "crash") == 0)
        crash(argument);
    while (strcmp(step, "hang") == 0)
        pause();
    if (strcmp(step, "oom") == 0 ||
        (strcmp(step, "memory") == 0 && strtoul(argument, NULL, 10) << 20 > request->memory_budget))
        return end(script, DRIVER_OUT_OF_MEMORY, "out of memory as scripted");
    if (strcmp(step, "need") == 0 && !has_input(request, argument)) {
        script->missing_file = argument;
        script->result.missing_files = &script->missing_file;
        script->result.missing_file_count = 1;
        return end(script, DRIVER_NEEDS_FILES, "a file is missing");
    }
    const uint8_t *data;
    if (strcmp(step, "load") == 0 && !host->read_input(host->user, request->inputs[0], &data, &(size_t){0}))
        return end(script, DRIVER_HOST_FAILED, "the host failed");
    while (strcmp(step, "gate") == 0 && access(argument, F_OK) != 0) {
        if (host->is_cancelled(host->user))
            return end(script, DRIVER_CANCELLED, "cancelled");
        usleep(2000);
    }
    if (strcmp(step, "import") == 0 || strcmp(step, "edit") == 0)
        heap_printf(&script->ir, "%s at %zu\n", step, script->ir.size);
    for (long i = strcmp(step, "lines") == 0 ? strtol(argument, NULL, 10) : 0; i > 0; i--)
        heap_printf(&script->ir, "line at %zu\n", script->ir.size);
    script->has_header |= strcmp(step, "header") == 0;
    return true;
}

static bool write_inputs(Script *script, const DriverRequest *request, const DriverHost *host)
{
    for (size_t i = 0; i < request->input_count; i++) {
        const uint8_t *data;
        size_t size;
        if (!host->read_input(host->user, request->inputs[i], &data, &size) ||
            !host->write_output(host->user, "main", data, size))
            return end(script, DRIVER_HOST_FAILED, "the host failed");
    }
    if (script->has_header && !request->dump && !host->write_output(host->user, "header", "header\n", 7))
        return end(script, DRIVER_HOST_FAILED, "the host failed");
    return true;
}

static bool run_steps(Script *script, const DriverRequest *request, const DriverHost *host)
{
    heap_printf(&script->steps, "import,%s", script->result.pipeline);
    char *rest = (char *)script->steps.data;
    int index = 0;
    for (char *step; (step = strsep(&rest, ",")) && *step; index++) {
        const char *name = strsep(&step, ":");
        size_t size_before = script->ir.size;
        host->report_progress(host->user, index, index + 1, name);
        bool succeeded = run_step(script, request, host, name, step ? step : "");
        DriverSnapshot snapshot = {
            .index = index, .pass = name, .changed = script->ir.size != size_before, .failed = !succeeded};
        if (snapshot.changed && request->snapshots) {
            snapshot.text = heap_text(&script->ir);
            snapshot.text_size = script->ir.size;
        }
        if (!host->record_snapshot(host->user, &snapshot))
            return end(script, DRIVER_HOST_FAILED, "the host failed");
        if (!succeeded)
            return false;
        if (request->dump && index == request->dump_index)
            return host->write_output(host->user, "main", script->ir.data, script->ir.size);
    }
    return true;
}

const DriverResult *driver_compile(const DriverRequest *request, const DriverHost *host)
{
    Script *script = (Script *)driver_plan(request->options, request->option_count);
    if (run_steps(script, request, host) && write_inputs(script, request, host)) {
        script->result.signatures = &signature;
        script->result.signature_count = 1;
        end(script, DRIVER_OK, "compiled as scripted");
    }
    return &script->result;
}

void driver_result_free(const DriverResult *result)
{
    Script *script = (Script *)result;
    heap_free(&script->steps);
    heap_free(&script->options);
    heap_free(&script->ir);
    free(script);
}

bool driver_add_plugin(const void *definition, const char *hash, char *error, size_t error_size)
{
    (void)definition, (void)hash;
    snprintf(error, error_size, "this compiler takes no plugins");
    return false;
}

bool driver_pass_info(size_t index, DriverPassInfo *info)
{
    *info = (DriverPassInfo){"edit", "module", "Appends a line", ""};
    return index == 0;
}

bool driver_op_info(size_t index, DriverOpInfo *info)
{
    *info = (DriverOpInfo){"scripted", "line", ""};
    return index == 0;
}
