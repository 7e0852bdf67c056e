/* The numbers of the fields that we read in TensorFlow's messages. */
#pragma once

#include "compiler/formats/protobuf_text.h"

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, GRAPH_VERSIONS = 4 };
enum { VERSIONS_PRODUCER = 1 };
enum { LIBRARY_FUNCTION = 1 };
enum { NODE_NAME = 1, NODE_OP = 2, NODE_INPUT = 3, NODE_ATTR = 5 };
enum {
    FUNCTION_SIGNATURE = 1,
    FUNCTION_NODE = 3,
    FUNCTION_RETURN = 4,
    FUNCTION_ATTR = 5,
    FUNCTION_CONTROL_RETURN = 6,
    FUNCTION_ARGUMENT_ATTRS = 7
};
enum { ARGUMENT_ATTRS_ATTR = 1 };
enum { OP_LIST_OP = 1 };
enum { OP_DEF_NAME = 1, OP_DEF_INPUT = 2, OP_DEF_OUTPUT = 3 };
enum { ARGUMENT_NAME = 1, ARGUMENT_TYPE = 3, ARGUMENT_TYPE_NAME, ARGUMENT_COUNT, ARGUMENT_TYPE_LIST };

/* An attribute's value and a list of them agree in all but the last. */
enum {
    VALUE_LIST = 1,
    VALUE_STRING = 2,
    VALUE_INT = 3,
    VALUE_FLOAT = 4,
    VALUE_BOOL = 5,
    VALUE_TYPE = 6,
    VALUE_SHAPE = 7,
    VALUE_TENSOR = 8,
    VALUE_FUNCTION = 10,
    LIST_FUNCTION = 9,
};
enum { CALLEE_NAME = 1 };

enum { SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3 };
enum { DIM_SIZE = 1 };
enum {
    TENSOR_DTYPE = 1,
    TENSOR_SHAPE = 2,
    TENSOR_CONTENT = 4,
    TENSOR_FLOATS = 5,
    TENSOR_DOUBLES = 6,
    TENSOR_INTS = 7,
    TENSOR_STRINGS = 8,
    TENSOR_INT64S = 10,
    TENSOR_BOOLS = 11,
    TENSOR_HALVES = 13,
    TENSOR_UINT32S = 16,
    TENSOR_UINT64S = 17,
};

enum { SAVED_MODEL_META_GRAPH = 2 };
enum { META_INFO = 1, META_GRAPH = 2, META_SAVER = 3, META_SIGNATURE = 5, META_OBJECTS = 7 };
enum { INFO_OPS = 2, INFO_TAG = 4 };
enum { SAVER_RESTORE_OP = 3 };
enum { SIGNATURE_INPUT = 1, SIGNATURE_OUTPUT = 2 };
/* Both a signature's tensor and a tensor's spec. */
enum { PORT_NAME = 1, PORT_DTYPE = 2, PORT_SHAPE = 3, SPEC_NAME = 1, SPEC_SHAPE = 2, SPEC_DTYPE = 3 };

enum { OBJECTS_NODE = 1, OBJECTS_TRACE = 2 };
enum {
    OBJECT_CHILD = 1,
    OBJECT_FUNCTION = 6,
    OBJECT_VARIABLE = 7,
    OBJECT_BARE_TRACE = 8,
    OBJECT_CONSTANT = 9
};
enum { CHILD_ID = 1, CHILD_NAME = 2 };
enum { SAVED_FUNCTION_TRACE = 1 }; /* also of a bare trace */
enum { SAVED_VARIABLE_DTYPE = 1, SAVED_VARIABLE_SHAPE = 2, SAVED_VARIABLE_NAME = 6 };
enum { SAVED_CONSTANT_NODE = 1 };
enum { TRACE_BOUND_INPUT = 2, TRACE_INPUTS = 3, TRACE_OUTPUTS = 4 };
enum {
    STRUCTURE_TENSOR = 33,
    STRUCTURE_LIST = 51,
    STRUCTURE_TUPLE = 52,
    STRUCTURE_DICTIONARY = 53,
    STRUCTURE_NAMED_TUPLE = 54,
};
enum { COLLECTION_ITEM = 1, NAMED_TUPLE_ITEM = 2 };

/* In a checkpoint. */
enum { HEADER_SHARDS = 1, HEADER_BIG_ENDIAN = 2 };
enum { ENTRY_DTYPE = 1, ENTRY_SHAPE, ENTRY_SHARD, ENTRY_OFFSET, ENTRY_SIZE, ENTRY_CRC, ENTRY_SLICE };
enum { SLICE_EXTENT = 1 };
enum { EXTENT_START = 1, EXTENT_SIZE = 2 };
enum { TRACKED_ATTRIBUTE = 2 };
enum { TRACKED_ATTRIBUTE_NAME = 1, TRACKED_ATTRIBUTE_KEY = 3 };

/* The same fields by name, for the text format. */
extern const TextField tf_graph_def_fields[], tf_saved_model_fields[];
