#include "server/translate.h"

#include <stdlib.h>
#include <string.h>

/* A result must fit in a reply. */
enum { MAX_OPTIONS = 10000, MAX_DIAGNOSTICS = 10000, MAX_DIAGNOSTIC_BYTES = 4 << 20 };

static const Status outcomes[] = {
    [DRIVER_OK] = STATUS_OK,
    [DRIVER_REJECTED] = STATUS_REJECTED,
    [DRIVER_BAD_OPTION] = STATUS_BAD_OPTION,
    [DRIVER_NEEDS_FILES] = STATUS_NEEDS_FILES,
    [DRIVER_CANCELLED] = STATUS_CANCELLED,
    [DRIVER_OUT_OF_MEMORY] = STATUS_OUT_OF_MEMORY,
    [DRIVER_HOST_FAILED] = STATUS_INTERNAL,
    [DRIVER_INTERNAL] = STATUS_INTERNAL,
};

DriverOption *translate_options(OptionList options)
{
    DriverOption *translated = calloc(options.count + 1, sizeof *translated);
    for (size_t i = 0; translated && i < options.count; i++)
        translated[i] = (DriverOption){options.items[i].name, options.items[i].value};
    return translated;
}

static Status refuse_plan(const DriverResult *plan, Error *error)
{
    HeapBuffer message = {0};
    for (size_t i = 0; i < plan->diagnostic_count; i++)
        if (strcmp(plan->diagnostics[i].severity, "error") == 0)
            heap_printf(&message, "%s%s", message.size ? "\n" : "", plan->diagnostics[i].message);
    Status status = outcomes[plan->status];
    error_set(error, status, "%s", message.size ? heap_text(&message) : status_names[status]);
    heap_free(&message);
    return status;
}

Status translate_plan(const SubmitRequest *request, JobKey *key, Error *error)
{
    if (request->options.count > MAX_OPTIONS)
        return error_set(error, STATUS_BAD_REQUEST, "a job takes %d options at most", MAX_OPTIONS);
    DriverOption *options = translate_options(request->options);
    if (!options)
        return error_no_memory(error);
    const DriverResult *plan = driver_plan(options, request->options.count);
    Status status =
        plan->status ? refuse_plan(plan, error)
                     : key_make(key, driver_build_id, request->files, plan->pipeline, plan->options, error);
    driver_result_free(plan);
    free(options);
    return status;
}

static void add_diagnostics(const DriverResult *from, HeapBuffer *out)
{
    size_t bytes = 0;
    bool is_cut = false, has_error = false;
    for (size_t i = 0; i < from->diagnostic_count; i++) {
        const DriverDiagnostic *next = &from->diagnostics[i];
        Diagnostic diagnostic = {next->severity, next->message, next->location};
        size_t size = strlen(next->message) + strlen(next->location);
        bool is_first_error = !has_error && strcmp(next->severity, "error") == 0;
        if (size > MAX_DIAGNOSTIC_BYTES ||
            (!is_first_error && (i >= MAX_DIAGNOSTICS || bytes + size > MAX_DIAGNOSTIC_BYTES))) {
            is_cut = true;
            continue;
        }
        has_error |= is_first_error;
        bytes += size;
        heap_append(out, &diagnostic, sizeof diagnostic);
    }
    if (is_cut || (from->status && !has_error)) {
        Diagnostic note = {from->status && !has_error ? "error" : "remark",
                           is_cut ? "more diagnostics were left out" : status_names[outcomes[from->status]],
                           ""};
        heap_append(out, &note, sizeof note);
    }
}

static TensorInfoList take_tensors(TensorInfo **next, const DriverTensor *tensors, size_t count)
{
    TensorInfoList list = {*next, count};
    for (const DriverTensor *tensor = tensors; count--; tensor++)
        *(*next)++ = (TensorInfo){tensor->name,
                                  tensor->dtype,
                                  tensor->rank < 0,
                                  {tensor->shape, tensor->rank < 0 ? 0 : (size_t)tensor->rank}};
    return list;
}

bool translate_result(const DriverResult *from, JobResult *result, ResultStorage *storage)
{
    size_t tensor_count = 0;
    for (size_t i = 0; i < from->signature_count; i++)
        tensor_count += from->signatures[i].input_count + from->signatures[i].output_count;
    TensorInfo *tensors = heap_extend(&storage->tensors, tensor_count * sizeof *tensors);
    SignatureInfo *signatures = heap_extend(&storage->signatures, from->signature_count * sizeof *signatures);
    add_diagnostics(from, &storage->diagnostics);
    if (!tensors || !signatures || storage->diagnostics.failed)
        return false;
    for (size_t i = 0; i < from->signature_count; i++) {
        const DriverSignature *signature = &from->signatures[i];
        signatures[i].key = signature->key;
        signatures[i].inputs = take_tensors(&tensors, signature->inputs, signature->input_count);
        signatures[i].outputs = take_tensors(&tensors, signature->outputs, signature->output_count);
    }
    result->outcome = outcomes[from->status];
    result->diagnostics = (DiagnosticList){(const Diagnostic *)storage->diagnostics.data,
                                           storage->diagnostics.size / sizeof(Diagnostic)};
    result->signatures = (SignatureInfoList){signatures, from->signature_count};
    result->missing_files = (TextList){from->missing_files, from->missing_file_count};
    result->pipeline = from->pipeline;
    return true;
}

void result_storage_free(ResultStorage *storage)
{
    heap_free(&storage->diagnostics);
    heap_free(&storage->signatures);
    heap_free(&storage->tensors);
}
