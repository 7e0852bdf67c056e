#include "compiler/tf/read/custom.h"

#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/values.h"

void library_define_ops(Library *library, Protobuf op_list)
{
    Arena *arena = library->context->arena;
    FOR_EACH_REPEATED(op, op_list, OP_LIST_OP)
        *map_slot(arena, &library->definitions, protobuf_string(op.content, OP_DEF_NAME)) =
            arena_copy(arena, &op.content, sizeof op.content);
}

/* The value of the attribute that a field of an output's definition names. */
static Protobuf attribute_of(const Node *node, Protobuf output, uint32_t field)
{
    Text name = protobuf_string(output, field);
    return name.size ? protobuf_map_find(node->message, NODE_ATTR, name) : (Protobuf){.file = output.file};
}

static ProtobufNumbers listed_types(const Node *node, Protobuf output)
{
    return protobuf_numbers(protobuf_message(attribute_of(node, output, ARGUMENT_TYPE_LIST), VALUE_LIST),
                            VALUE_TYPE, PROTOBUF_VARINT);
}

static int length_of(const Node *node, Protobuf output)
{
    int64_t count = 1;
    if (protobuf_string(output, ARGUMENT_COUNT).size) {
        count = protobuf_integer(attribute_of(node, output, ARGUMENT_COUNT), VALUE_INT);
    } else if (protobuf_string(output, ARGUMENT_TYPE_LIST).size) {
        ProtobufNumbers types = listed_types(node, output);
        for (count = 0; protobuf_next_number(&types);)
            count++;
    }
    return count < 0 ? 0 : count > MAX_NODE_OUTPUTS ? MAX_NODE_OUTPUTS : (int)count;
}

static Protobuf output_shapes(const Node *node)
{
    return protobuf_message(node_attr(node, "_output_shapes"), VALUE_LIST);
}

int custom_output_count(const Node *node)
{
    size_t count = node->type->definition ? 0 : protobuf_count(output_shapes(node), VALUE_SHAPE);
    if (node->type->definition)
        FOR_EACH_REPEATED(output, *node->type->definition, OP_DEF_OUTPUT)
            count += (size_t)length_of(node, output.content);
    else if (!count)
        count = 1;
    return count < MAX_NODE_OUTPUTS ? (int)count : MAX_NODE_OUTPUTS;
}

int custom_output_position(Node *node, Text name)
{
    if (!node->type->definition) {
        if (node->output_count > 1 || (node->output_name.size && !text_equal(node->output_name, name)))
            report_error(node->message.file->diagnostics, NULL,
                         "the graph does not give the order of the outputs of '%.*s', a %s; compile the "
                         "SavedModel, which does",
                         TEXT_ARGUMENTS(node->name), node->type->name);
        node->output_name = name;
        return 0;
    }
    int position = 0;
    FOR_EACH_REPEATED(output, *node->type->definition, OP_DEF_OUTPUT) {
        if (position >= MAX_NODE_OUTPUTS)
            break;
        if (text_equal(protobuf_string(output.content, ARGUMENT_NAME), name))
            return position;
        position += length_of(node, output.content);
    }
    return -1;
}

static void apply_definition(Context *context, const Node *node, const Type **types, int count)
{
    int index = 0;
    FOR_EACH_REPEATED(output, *node->type->definition, OP_DEF_OUTPUT) {
        ProtobufNumbers listed = listed_types(node, output.content);
        int64_t dtype = protobuf_integer(output.content, ARGUMENT_TYPE);
        if (dtype == DT_INVALID)
            dtype = protobuf_integer(attribute_of(node, output.content, ARGUMENT_TYPE_NAME), VALUE_TYPE);
        for (int left = length_of(node, output.content); left > 0 && index < count; left--, index++) {
            int64_t own = protobuf_next_number(&listed) ? (int64_t)listed.value : dtype;
            if (own != DT_INVALID)
                types[index] = tf_type(context, own, UNRANKED_SHAPE);
        }
    }
}

void custom_result_types(Context *context, const Node *node, const Type **types, int count)
{
    if (node->type->definition)
        apply_definition(context, node, types, count);
    int index = 0;
    FOR_EACH_REPEATED(shape, output_shapes(node), VALUE_SHAPE) {
        if (index < count)
            types[index] = type_with_shape(context, types[index], tf_read_shape(shape.content));
        index++;
    }
}

static bool find_shape(Protobuf value, size_t index, Shape *shape)
{
    FOR_EACH_REPEATED(field, protobuf_message(value, VALUE_LIST), VALUE_SHAPE) {
        if (index-- == 0) {
            *shape = tf_read_shape(field.content);
            return true;
        }
    }
    return false;
}

Shape custom_argument_shape(const Function *function, size_t index)
{
    Shape shape = UNRANKED_SHAPE;
    if (find_shape(protobuf_map_find(function->message, FUNCTION_ATTR, text_of("_input_shapes")), index,
                   &shape))
        return shape;
    FOR_EACH_REPEATED(entry, function->message, FUNCTION_ARGUMENT_ATTRS)
        if ((size_t)protobuf_integer(entry.content, PROTOBUF_KEY) == index)
            find_shape(protobuf_map_find(protobuf_message(entry.content, PROTOBUF_VALUE), ARGUMENT_ATTRS_ATTR,
                                         text_of("_output_shapes")),
                       0, &shape);
    return shape;
}
