/* Runs a function on samples, in as many lanes as the host has threads. Which lane gets which sample depends
 * on their number, so what the lanes gather must add up the same in any grouping. */
#pragma once

#include "compiler/passes/quantize/samples.h"

/* Is shown every value of every run in one lane, on that lane's thread. */
typedef struct Watcher {
    void (*see)(struct Watcher *watcher, const Value *value, const Tensor *tensor);
    const void *plan; /* shared, and so only read */
    void *tally;      /* the lane's own */
    Arena *arena;     /* for scratch memory that lasts while one sample runs */
    int64_t sample;
} Watcher;

int lane_count(const Context *context);

typedef struct {
    Op *function; /* in a module that is the caller's own copy */
    Samples *samples;
    int64_t count;     /* of the samples to run */
    Watcher *watchers; /* one for each lane */
    const Pass *pass;  /* for the progress, with the next two */
    int64_t work_before, work_after;
} SampleRun;

/* Variables keep their values from one sample to the next. The copy cannot be run again afterwards. */
bool run_samples(Context *context, const SampleRun *run);
