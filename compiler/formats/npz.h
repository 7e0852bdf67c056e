/* numpy's .npz files. */
#pragma once

#include "compiler/ir/format.h"

typedef struct {
    const char *name;
    Tensor tensor;
} NamedTensor;

typedef VECTOR(NamedTensor) NamedTensors;

/* Takes either byte order, and C or Fortran order. `file` names the archive in errors. */
bool npz_read(Context *context, const char *file, Text bytes, NamedTensors *tensors);
/* numpy has no bfloat16, so such a tensor is written as float32. */
void npz_write(Context *context, NamedTensors tensors, const ArtifactSink *sink, const char *file);
