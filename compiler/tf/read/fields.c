#include "compiler/tf/read/fields.h"

#include "compiler/tf/read/values.h"

#define FIELD(text, field_number, field_kind) .name = text, .number = field_number, .kind = field_kind
#define STRING(name, number) FIELD(name, number, TEXT_FIELD_STRING)
#define INTEGER(name, number) FIELD(name, number, TEXT_FIELD_INTEGER)
#define BOOLEAN(name, number) FIELD(name, number, TEXT_FIELD_BOOL)
#define FLOAT(name, number) FIELD(name, number, TEXT_FIELD_FLOAT)
#define DTYPE(name, number) FIELD(name, number, TEXT_FIELD_ENUM), .find_enum = tf_dtype_from_name
#define MESSAGE(name, number, fields) FIELD(name, number, TEXT_FIELD_MESSAGE), .message = fields
#define IGNORED(name) FIELD(name, 0, TEXT_FIELD_IGNORED)

/* People write nodes by hand, so in those a field that we do not know is a slip, and an error. */
#define CLOSED(...) ((const TextField[]){__VA_ARGS__, {0}})
#define OPEN(...) CLOSED(__VA_ARGS__, OTHER_FIELDS_IGNORED)
#define MAP_TO(fields) CLOSED({STRING("key", PROTOBUF_KEY)}, {MESSAGE("value", PROTOBUF_VALUE, fields)})

static const TextField shape[] = {
    {MESSAGE("dim", SHAPE_DIM, CLOSED({INTEGER("size", DIM_SIZE)}, {IGNORED("name")}))},
    {BOOLEAN("unknown_rank", SHAPE_UNKNOWN_RANK)},
    {0},
};

static const TextField tensor[] = {
    {DTYPE("dtype", TENSOR_DTYPE)},
    {MESSAGE("tensor_shape", TENSOR_SHAPE, shape)},
    {STRING("tensor_content", TENSOR_CONTENT)},
    {FLOAT("float_val", TENSOR_FLOATS)},
    {FIELD("double_val", TENSOR_DOUBLES, TEXT_FIELD_DOUBLE)},
    {INTEGER("int_val", TENSOR_INTS)},
    {STRING("string_val", TENSOR_STRINGS)},
    {INTEGER("int64_val", TENSOR_INT64S)},
    {BOOLEAN("bool_val", TENSOR_BOOLS)},
    {INTEGER("half_val", TENSOR_HALVES)},
    {INTEGER("uint32_val", TENSOR_UINT32S)},
    {INTEGER("uint64_val", TENSOR_UINT64S)},
    {IGNORED("version_number")},
    {IGNORED("scomplex_val")},
    {IGNORED("dcomplex_val")},
    {IGNORED("resource_handle_val")},
    {IGNORED("variant_val")},
    {IGNORED("float8_val")},
    {0},
};

#define VALUE_FIELDS                                                                                     \
    {STRING("s", VALUE_STRING)}, {INTEGER("i", VALUE_INT)}, {FLOAT("f", VALUE_FLOAT)},                   \
        {BOOLEAN("b", VALUE_BOOL)}, {DTYPE("type", VALUE_TYPE)}, {MESSAGE("shape", VALUE_SHAPE, shape)}, \
        {MESSAGE("tensor", VALUE_TENSOR, tensor)},

static const TextField callee[] = {{STRING("name", CALLEE_NAME)}, {IGNORED("attr")}, {0}};
static const TextField list[] = {VALUE_FIELDS{MESSAGE("func", LIST_FUNCTION, callee)}, {0}};
static const TextField value[] = {
    VALUE_FIELDS{MESSAGE("func", VALUE_FUNCTION, callee)},
    {MESSAGE("list", VALUE_LIST, list)},
    {IGNORED("placeholder")},
    {0},
};

static const TextField node[] = {
    {STRING("name", NODE_NAME)},
    {STRING("op", NODE_OP)},
    {STRING("input", NODE_INPUT)},
    {MESSAGE("attr", NODE_ATTR, MAP_TO(value))},
    {IGNORED("device")},
    {IGNORED("experimental_debug_info")},
    {IGNORED("experimental_type")},
    {0},
};

static const TextField argument[] = {{STRING("name", ARGUMENT_NAME)},
                                     {DTYPE("type", ARGUMENT_TYPE)},
                                     {STRING("type_attr", ARGUMENT_TYPE_NAME)},
                                     {STRING("number_attr", ARGUMENT_COUNT)},
                                     {STRING("type_list_attr", ARGUMENT_TYPE_LIST)},
                                     OTHER_FIELDS_IGNORED,
                                     {0}};
static const TextField string_map[] = {{STRING("key", PROTOBUF_KEY)}, {STRING("value", PROTOBUF_VALUE)}, {0}};

static const TextField op_def[] = {
    {STRING("name", OP_DEF_NAME)},
    {MESSAGE("input_arg", OP_DEF_INPUT, argument)},
    {MESSAGE("output_arg", OP_DEF_OUTPUT, argument)},
    OTHER_FIELDS_IGNORED,
    {0},
};

static const TextField function[] = {
    {MESSAGE("signature", FUNCTION_SIGNATURE, op_def)},
    {MESSAGE("attr", FUNCTION_ATTR, MAP_TO(value))},
    {MESSAGE("arg_attr", FUNCTION_ARGUMENT_ATTRS,
             OPEN({INTEGER("key", PROTOBUF_KEY)},
                  {MESSAGE("value", PROTOBUF_VALUE,
                           OPEN({MESSAGE("attr", ARGUMENT_ATTRS_ATTR, MAP_TO(value))}))}))},
    {MESSAGE("node_def", FUNCTION_NODE, node)},
    {MESSAGE("ret", FUNCTION_RETURN, string_map)},
    {MESSAGE("control_ret", FUNCTION_CONTROL_RETURN, string_map)},
    OTHER_FIELDS_IGNORED,
    {0},
};

const TextField tf_graph_def_fields[] = {
    {MESSAGE("node", GRAPH_NODE, node)},
    {MESSAGE("library", GRAPH_LIBRARY, OPEN({MESSAGE("function", LIBRARY_FUNCTION, function)}))},
    {MESSAGE("versions", GRAPH_VERSIONS, OPEN({INTEGER("producer", VERSIONS_PRODUCER)}))},
    {IGNORED("version")},
    {IGNORED("debug_info")},
    {0},
};

static const TextField port[] = {
    {STRING("name", PORT_NAME)},
    {DTYPE("dtype", PORT_DTYPE)},
    {MESSAGE("tensor_shape", PORT_SHAPE, shape)},
    OTHER_FIELDS_IGNORED,
    {0},
};

static const TextField signature[] = {
    {MESSAGE("inputs", SIGNATURE_INPUT, MAP_TO(port))},
    {MESSAGE("outputs", SIGNATURE_OUTPUT, MAP_TO(port))},
    OTHER_FIELDS_IGNORED,
    {0},
};

static const TextField structure[] = {
    {MESSAGE("tensor_spec_value", STRUCTURE_TENSOR,
             OPEN({STRING("name", SPEC_NAME)}, {MESSAGE("shape", SPEC_SHAPE, shape)},
                  {DTYPE("dtype", SPEC_DTYPE)}))},
    {MESSAGE("list_value", STRUCTURE_LIST, OPEN({MESSAGE("values", COLLECTION_ITEM, structure)}))},
    {MESSAGE("tuple_value", STRUCTURE_TUPLE, OPEN({MESSAGE("values", COLLECTION_ITEM, structure)}))},
    {MESSAGE("dict_value", STRUCTURE_DICTIONARY,
             OPEN({MESSAGE("fields", COLLECTION_ITEM, MAP_TO(structure))}))},
    {MESSAGE("named_tuple_value", STRUCTURE_NAMED_TUPLE,
             OPEN({MESSAGE("values", NAMED_TUPLE_ITEM, MAP_TO(structure))}))},
    OTHER_FIELDS_IGNORED,
    {0},
};

static const TextField trace[] = {
    {INTEGER("bound_inputs", TRACE_BOUND_INPUT)},
    {MESSAGE("canonicalized_input_signature", TRACE_INPUTS, structure)},
    {MESSAGE("output_signature", TRACE_OUTPUTS, structure)},
    OTHER_FIELDS_IGNORED,
    {0},
};

static const TextField object[] = {
    {MESSAGE("children", OBJECT_CHILD,
             OPEN({INTEGER("node_id", CHILD_ID)}, {STRING("local_name", CHILD_NAME)}))},
    {MESSAGE("function", OBJECT_FUNCTION, OPEN({STRING("concrete_functions", SAVED_FUNCTION_TRACE)}))},
    {MESSAGE("bare_concrete_function", OBJECT_BARE_TRACE,
             OPEN({STRING("concrete_function_name", SAVED_FUNCTION_TRACE)}))},
    {MESSAGE("variable", OBJECT_VARIABLE,
             OPEN({DTYPE("dtype", SAVED_VARIABLE_DTYPE)}, {MESSAGE("shape", SAVED_VARIABLE_SHAPE, shape)},
                  {STRING("name", SAVED_VARIABLE_NAME)}))},
    {MESSAGE("constant", OBJECT_CONSTANT, OPEN({STRING("operation", SAVED_CONSTANT_NODE)}))},
    OTHER_FIELDS_IGNORED,
    {0},
};

static const TextField meta_graph[] = {
    {MESSAGE("meta_info_def", META_INFO,
             OPEN({STRING("tags", INFO_TAG)},
                  {MESSAGE("stripped_op_list", INFO_OPS, OPEN({MESSAGE("op", OP_LIST_OP, op_def)}))}))},
    {MESSAGE("graph_def", META_GRAPH, tf_graph_def_fields)},
    {MESSAGE("saver_def", META_SAVER, OPEN({STRING("restore_op_name", SAVER_RESTORE_OP)}))},
    {MESSAGE("signature_def", META_SIGNATURE, MAP_TO(signature))},
    {MESSAGE("object_graph_def", META_OBJECTS,
             OPEN({MESSAGE("nodes", OBJECTS_NODE, object)},
                  {MESSAGE("concrete_functions", OBJECTS_TRACE, MAP_TO(trace))}))},
    OTHER_FIELDS_IGNORED,
    {0},
};

const TextField tf_saved_model_fields[] = {
    {MESSAGE("meta_graphs", SAVED_MODEL_META_GRAPH, meta_graph)},
    {IGNORED("saved_model_schema_version")},
    {0},
};
