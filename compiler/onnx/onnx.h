/* ONNX: its dialect, its reader and its conversion to nn.
 *
 * A node is the op "onnx.Type", or "onnx.domain.Type" outside the standard domain, with the node's own
 * attributes and the version of its domain. Its subgraphs are regions, `then_branch` first, which end in
 * onnx.Yield. Only the graph's inputs have tensor types: what a file declares of other values is often
 * wrong, and the conversion infers it. An op that is to be a custom call has the declared types. */
#pragma once

#include "compiler/ir/format.h"
#include "compiler/ir/pass.h"

#define ONNX_OPSET_ATTR "opset"
/* On a constant of integers narrower than a byte, which holds them widened. */
#define ONNX_BITS_ATTR "bits"
#define ONNX_VALUE_TYPE "!onnx.value"
#define ONNX_NO_VALUE "onnx.NoValue" /* gives an absent optional input, of type none */
#define ONNX_YIELD "onnx.Yield"

extern const Dialect onnx_dialect;
extern const Pass onnx_to_nn_pass;

/* A value of TensorProto.DataType. */
typedef struct {
    const char *name;
    Element element;
    int bits; /* of an integer narrower than its element, else 0 */
} OnnxDataType;

/* An unknown code gives an opaque type. */
OnnxDataType onnx_data_type(int64_t code);
/* Opaque unless the data type is one of nn's. */
const Type *onnx_tensor_type(Context *context, OnnxDataType type, Shape shape);

bool onnx_is_model(Text bytes);
Op *onnx_read(Context *context, const ModelSource *source);

/* The ops that convert, by index; NULL past the last. */
const char *onnx_supported_op(size_t index);
/* Whether --allow-custom-ops makes a custom call of the op of that full name. */
bool onnx_may_be_custom(const char *name);
