/* numpy's .npz files. */
#pragma once

#include "compiler/formats/zip.h"

typedef struct {
    const char *name;
    Tensor tensor;
} NamedTensor;

typedef VECTOR(NamedTensor) NamedTensors;

/* Takes either byte order, and C or Fortran order. `file` names the archive in errors. */
bool npz_read(Context *context, const char *file, Text bytes, NamedTensors *tensors);

/* An array whose elements are read in row-major order, some at a time. One in Fortran order is held whole. */
typedef struct {
    const char *name;
    const Type *type;
    ZipStream stream;
    bool is_swapped, is_fortran;
    const char *rest; /* of one in Fortran order, once it is read */
} NpzArray;

typedef VECTOR(NpzArray) NpzArrays;

bool npz_open(Context *context, const char *file, ByteSource source, NpzArrays *arrays);
/* Fills a tensor of the array's element type with its next elements. */
bool npz_read_part(Context *context, NpzArray *array, const Tensor *part);

/* numpy has no bfloat16, so such a tensor is written as float32. */
void npz_write(Context *context, NamedTensors tensors, const ArtifactSink *sink, const char *file);
