/* The samples of --calibration for one signature, read one after another. */
#pragma once

#include "compiler/formats/npz.h"

typedef struct {
    const Op *function;
    int64_t count, next;
    struct SampleInput *inputs;
    size_t bytes; /* of one sample */
} Samples;

bool has_calibration(Context *context, const Op *module);
/* Checks the arrays' names, shapes and element types against the function's inputs. */
bool samples_open(Context *context, const Op *function, Samples *samples);
/* One tensor for each input, in scratch memory. A NaN or an infinity is an error. */
bool samples_read(Context *context, Samples *samples, Tensor *inputs);
