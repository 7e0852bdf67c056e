/* TensorFlow's data types, shapes and tensors, as ours. */
#pragma once

#include "compiler/formats/protobuf.h"
#include "compiler/ir/attribute.h"

enum {
    DT_INVALID = 0,
    DT_FLOAT = 1,
    DT_INT32 = 3,
    DT_STRING = 7,
    DT_INT64 = 9,
    DT_BOOL = 10,
    DT_RESOURCE = 20
};

typedef VECTOR(Text) Texts;

bool tf_dtype_from_name(Text name, int64_t *dtype); /* "DT_FLOAT" */
const Type *tf_type(Context *context, int64_t dtype, Shape shape);
const Attr *tf_dtype_attr(Context *context, int64_t dtype);

Shape tf_read_shape(Protobuf message);
/* ATTR_CONSTANT, or ATTR_OPAQUE if its elements cannot be computed with. NULL after an error. */
const Attr *tf_read_tensor(Context *context, Protobuf tensor, const char *source, const Type **type);
Texts tf_read_strings(Context *context, Protobuf tensor);
/* A view of raw data. NULL if that is not the data of such a tensor. */
const Constant *tf_view_data(Context *context, const Type *type, Text data);
