/* What a pass that runs the model on data needs from the job's host. */
#pragma once

#include "compiler/ir/pass.h"

/* A file that is read piece by piece. `read` reports its own failure. */
typedef struct {
    uint64_t size;
    bool (*read)(void *user, uint64_t offset, void *data, size_t size);
    void *user;
} ByteSource;

typedef struct Services {
    void *user;
    /* False if the job has no file for that option, such as "calibration". */
    bool (*open_attachment)(void *user, const char *option, ByteSource *source);
    /* Calls the task with each index below `count`, which is at most thread_count, and waits for all. Tasks
     * run at once, so each needs a context of its own, and may only read the job's. */
    int thread_count;
    void (*run_parallel)(void *user, int count, void (*task)(void *data, int index), void *data);
    void (*report_work)(void *user, const Pass *pass, int64_t done, int64_t total);
    /* What the pass found in an earlier job that had the same inputs, `details` and passes up to it. */
    bool (*recall)(void *user, const Pass *pass, const char *details, Text *result);
    void (*remember)(void *user, const Pass *pass, const char *details, Text result);
} Services;
