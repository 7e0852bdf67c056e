/* A node's attributes, and what they tell of its results. */
#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/import.h"
#include "compiler/tf/read/values.h"

/* These only repeat what the operands show, or speak to TensorFlow's runtime. */
static bool is_noise(Text name, Protobuf value)
{
    static const char *const names[] = {
        "T",      "N",      "Tin",          "Tcond",         "Tparams",          "Tindices",
        "Taxis",  "Tshape", "Tperm",        "Tpaddings",     "Tmultiples",       "Tdim",
        "Tlen",   "Index",  "SrcT",         "output_shapes", "use_cudnn_on_gpu", "use_locking",
        "config", "U",      "config_proto", "executor_type", "validate_shape",
    };
    if (name.size == 0 || name.data[0] == '_')
        return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i][0] == name.data[0] && text_is(name, names[i]))
            return true;
    return text_is(name, "Tout") && protobuf_present(protobuf_message(value, VALUE_LIST));
}

static const Attr *read_callee(Importer *importer, Protobuf callee)
{
    Function *function = library_find(importer->graph->library, protobuf_string(callee, CALLEE_NAME));
    return function ? attr_symbol(importer->context, import_function_symbol(importer, function)) : NULL;
}

/* NULL for what has no form of ours, such as a shape of unknown rank. */
static const Attr *read_item(Importer *importer, const ProtobufField *field, const char *source)
{
    Context *context = importer->context;
    switch (field->number) {
    case VALUE_STRING:
        return attr_bytes(context, protobuf_present(field->content) ? field->content.bytes : text_of(""));
    case VALUE_INT:
        return attr_int(context, (int64_t)field->value);
    case VALUE_FLOAT:
        return attr_float(context, protobuf_float(field->value));
    case VALUE_BOOL:
        return attr_bool(context, field->value != 0);
    case VALUE_TYPE:
        return tf_dtype_attr(context, (int64_t)field->value);
    case VALUE_SHAPE: {
        Shape shape = tf_read_shape(field->content);
        return shape.rank == UNRANKED || shape.rank > MAX_RANK ? NULL
                                                               : attr_ints(context, ints_of_shape(&shape));
    }
    case VALUE_TENSOR: {
        const Type *type;
        return tf_read_tensor(context, field->content, source, &type);
    }
    default:
        return NULL;
    }
}

static const Attr *read_list(Importer *importer, Protobuf list, const char *source)
{
    Context *context = importer->context;
    VECTOR(const Attr *) items = {0};
    ProtobufField first = protobuf_start(list);
    uint32_t kind = protobuf_next(&first) ? first.number : VALUE_INT;
    if (kind == VALUE_INT) {
        VECTOR(int64_t) values = {0};
        FOR_EACH_NUMBER(item, list, kind, PROTOBUF_VARINT)
            PUSH(context->arena, values, (int64_t)item.value);
        return attr_ints(context, (Ints){values.items, (int)values.count});
    }
    if (kind == VALUE_FLOAT || kind == VALUE_BOOL || kind == VALUE_TYPE) {
        FOR_EACH_NUMBER(item, list, kind, kind == VALUE_FLOAT ? PROTOBUF_FIXED32 : PROTOBUF_VARINT)
            PUSH(context->arena, items,
                 read_item(importer, &(ProtobufField){.number = kind, .value = item.value}, source));
    } else {
        FOR_EACH_REPEATED(field, list, kind) {
            const Attr *item = kind == LIST_FUNCTION ? read_callee(importer, field.content)
                                                     : read_item(importer, &field, source);
            PUSH(context->arena, items, item ? item : attr_unit(context));
        }
    }
    return attr_array(context, items.items, (int)items.count);
}

static const Attr *read_value(Importer *importer, Protobuf value, const char *source)
{
    ProtobufField field = protobuf_start(value);
    if (!protobuf_next(&field))
        return NULL;
    if (field.number == VALUE_LIST)
        return read_list(importer, field.content, source);
    if (field.number == VALUE_FUNCTION)
        return read_callee(importer, field.content);
    return read_item(importer, &field, source);
}

static void mark_computation(Importer *importer, Protobuf callee)
{
    Function *function = map_get(&importer->graph->library->functions, protobuf_string(callee, CALLEE_NAME));
    if (function)
        function->is_computation = true;
}

static void mark_computations(Importer *importer, Protobuf value)
{
    mark_computation(importer, protobuf_message(value, VALUE_FUNCTION));
    FOR_EACH_REPEATED(field, protobuf_message(value, VALUE_LIST), LIST_FUNCTION)
        mark_computation(importer, field.content);
}

Attrs import_attributes(Importer *importer, const Node *node, const char *source)
{
    Arena *arena = importer->context->arena;
    VECTOR(NamedAttr) attributes = {0};
    FOR_EACH_REPEATED(entry, node->message, NODE_ATTR) {
        Text name = protobuf_string(entry.content, PROTOBUF_KEY);
        Protobuf value = protobuf_message(entry.content, PROTOBUF_VALUE);
        if (node->type->is_custom ? !name.size || name.data[0] == '_' : is_noise(name, value))
            continue;
        if (node->type->is_custom)
            mark_computations(importer, value);
        const Attr *attr = read_value(importer, value, source);
        PUSH(arena, attributes, (NamedAttr){text_to_string(arena, name), attr});
    }
    return (Attrs){attributes.items, (int)attributes.count};
}

/* The attributes that may give the type of the results, the most telling first. Those before "T" do so
 * also for an op whose results have a type by default. */
static const char *const type_attributes[] = {"DstT",  "out_type", "output_type", "output_dtype", "Tout",
                                              "dtype", "T",        "Tparams",     "Tidx"};
enum { OVERRULING_ATTRIBUTES = 6 };

static size_t find_type_attribute(const Node *node, Protobuf *value)
{
    size_t best = COUNT_OF(type_attributes);
    FOR_EACH_REPEATED(entry, node->message, NODE_ATTR) {
        Text name = protobuf_string(entry.content, PROTOBUF_KEY);
        for (size_t i = 0; i < best && name.size > 0; i++)
            if (type_attributes[i][0] == name.data[0] && text_is(name, type_attributes[i])) {
                *value = protobuf_message(entry.content, PROTOBUF_VALUE);
                best = i;
            }
    }
    return best;
}

static int64_t default_dtype(const TfOp *row, int output)
{
    if (!row->result_types)
        return DT_INVALID;
    size_t last = strlen(row->result_types) - 1;
    char letter = row->result_types[(size_t)output < last ? (size_t)output : last];
    return letter == 'b' ? DT_BOOL : letter == 'i' ? DT_INT32 : letter == 'l' ? DT_INT64 : DT_INVALID;
}

const Type **node_result_types(Context *context, const Node *node, Values operands, int count)
{
    const Type **types = NEW_ARRAY(context->arena, const Type *, count);
    Protobuf value = {.file = node->message.file};
    bool overrules = find_type_attribute(node, &value) < OVERRULING_ATTRIBUTES;
    int64_t common = protobuf_integer(value, VALUE_TYPE);
    ProtobufNumbers listed =
        protobuf_numbers(protobuf_message(value, VALUE_LIST), VALUE_TYPE, PROTOBUF_VARINT);
    for (int i = 0; i < count; i++) {
        int64_t stated = protobuf_next_number(&listed) ? (int64_t)listed.value : common;
        int64_t usual = default_dtype(node->type->row, i);
        int64_t dtype = usual != DT_INVALID && !overrules ? usual : stated;
        if (dtype == DT_INVALID && operands.count > 0)
            types[i] = tf_unranked(context, operands.items[0]->type);
        else
            types[i] = tf_type(context, dtype == DT_INVALID ? DT_FLOAT : dtype, UNRANKED_SHAPE);
    }
    return types;
}
