/* Between the protocol's types and the compiler's, which know nothing of each other. */
#pragma once

#include "cache/key.h"
#include "compiler/driver/driver.h"
#include "proto/stored.h"

/* Checks the request's options and files, and makes its key, which is to be freed in any case. */
Status translate_plan(const SubmitRequest *request, JobKey *key, Error *error);

/* The caller frees the array. NULL if memory ran out. */
DriverOption *translate_options(OptionList options);

/* Fills in the result's outcome, diagnostics, signatures, missing files and pipeline. It points into
 * the driver's result and into `storage`, which starts zeroed and is to be freed in any case. */
typedef struct {
    HeapBuffer diagnostics, signatures, tensors;
} ResultStorage;

bool translate_result(const DriverResult *from, JobResult *result, ResultStorage *storage);
void result_storage_free(ResultStorage *storage);
