/* The callbacks that calibration needs: an input in parts, more threads, and results kept from job to job. */
#pragma once

#include "compiler/driver/driver.h"
#include "server/run.h"

typedef struct {
    const Run *run;
    Error *input_error;
    HeapBuffer recalled;
    HeapBuffer window; /* whole chunks of `window_file`, from `window_offset` on */
    const InputFile *window_file;
    uint64_t window_offset;
} JobServices;

/* The callbacks' user pointer must be the address of `services`. */
void job_services_add(JobServices *services, const Run *run, Error *input_error, DriverHost *callbacks);
void job_services_free(JobServices *services);
