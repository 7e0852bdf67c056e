/* What the parts of the ONNX reader share. */
#pragma once

#include "compiler/formats/protobuf.h"
#include "compiler/onnx/onnx.h"

/* The numbers of the fields that are read, by message. */
enum { MODEL_IR_VERSION = 1, MODEL_GRAPH = 7, MODEL_OPSETS = 8, MODEL_FUNCTIONS = 25 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum {
    GRAPH_NODES = 1,
    GRAPH_INITIALIZERS = 5,
    GRAPH_INPUTS = 11,
    GRAPH_OUTPUTS = 12,
    GRAPH_VALUES = 13,
    GRAPH_SPARSE = 15
};
enum { NODE_INPUTS = 1, NODE_OUTPUTS, NODE_NAME, NODE_TYPE, NODE_ATTRIBUTES, NODE_DOMAIN = 7, NODE_OVERLOAD };
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUTS = 4,
    FUNCTION_OUTPUTS = 5,
    FUNCTION_NODES = 7,
    FUNCTION_OPSETS = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULTS = 11,
    FUNCTION_VALUES = 12,
    FUNCTION_OVERLOAD = 13,
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT,
    ATTRIBUTE_INT,
    ATTRIBUTE_STRING,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_FLOATS,
    ATTRIBUTE_INTS,
    ATTRIBUTE_STRINGS,
    ATTRIBUTE_TYPE_PROTO = 14,
    ATTRIBUTE_KIND = 20,
    ATTRIBUTE_REFERENCE,
    ATTRIBUTE_SPARSE,
};
enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_LOCATION = 14,
};
enum { SPARSE_VALUES = 1, SPARSE_INDICES, SPARSE_DIMS };
enum { VALUE_NAME = 1, VALUE_TYPE };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_MAP = 5, TYPE_OPTIONAL = 9 };
enum { TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE };
enum { SHAPE_DIMS = 1, DIM_VALUE = 1 };

typedef struct {
    Context *context;
    const ModelSource *source;
    ProtobufFile *file;
    Map functions; /* by domain, name and overload */
    Map files;     /* the names of those that were sent, and of the missing */
    VECTOR(const char *) missing_files;
    size_t node_count;
} Reader;

typedef struct {
    const Protobuf *items;
    size_t count;
} Messages;

/* A constant, or the type of a tensor that cannot be computed with. NULL after a failure. */
const Attr *onnx_read_tensor(Reader *reader, Protobuf tensor);
const Attr *onnx_read_sparse_tensor(Reader *reader, Protobuf sparse);
const Type *onnx_read_type(Reader *reader, Protobuf type);
/* NULL for a graph and for the kinds that no op has. */
const Attr *onnx_read_attribute(Reader *reader, Protobuf attribute);
/* The value of ONNX_BITS_ATTR for a tensor, or NULL. */
const Attr *onnx_read_bits(Reader *reader, Protobuf tensor);

/* The `size` bytes of a tensor that lie in another file. NULL after a failure, or if the file is missing. */
const char *onnx_read_external(Reader *reader, Protobuf tensor, size_t size);

/* The nodes in that field of a graph or function, each after those whose outputs it uses. */
Messages onnx_sort_nodes(Reader *reader, Protobuf owner, uint32_t field);
/* Its own name, else that of its first output. */
Text onnx_node_name(Protobuf node);

/* Fills a function from the model's graph. */
void onnx_read_graph(Reader *reader, Protobuf model, Op *function);
Text onnx_function_key(Arena *arena, Text domain, Text name, Text overload);
