/* Graphs become blocks and nodes ops. A call of a local function is replaced by the function's nodes,
 * because each call may give them other attributes. */
#include "compiler/ir/builder.h"
#include "compiler/ir/limits.h"
#include "compiler/onnx/read/reader.h"

typedef struct Scope Scope;

/* The model, or one call of a function. */
typedef struct {
    Protobuf definition;
    uint32_t opsets_field;
    Protobuf call;
    const Scope *caller;
    const char *prefix; /* of its nodes' names */
} Frame;

struct Scope {
    const Scope *outer;
    const Frame *frame;
    Map values;
    int depth;
    Map declared;     /* for custom calls: the Protobuf type of each name that has one */
    bool keeps_types; /* of its inputs, being a custom call's subgraph */
};

/* An attribute, with the scope in which a graph in it is to be read. */
typedef struct {
    Protobuf message;
    const Scope *scope;
} Attribute;

static void read_nodes(Reader *reader, Builder *b, Scope *scope, Protobuf owner, uint32_t field);

static Op *build_op(Builder *b, const char *name, Values operands, Attrs attributes, const Type *type,
                    int result_count, int region_count)
{
    Context *context = b->context;
    const Type **types = NEW_ARRAY(context->arena, const Type *, result_count);
    for (int i = 0; i < result_count; i++)
        types[i] = type ? type : type_other(context, ONNX_VALUE_TYPE);
    Op *op = op_create(context, op_info_find(context, name), b->source, operands, attributes, types,
                       result_count, region_count);
    op_insert(context, op, b->block, b->before);
    return op;
}

static void define(Arena *arena, Scope *scope, Text name, Value *value)
{
    if (name.size)
        *map_slot(arena, &scope->values, name) = value;
}

static void declare_types(Reader *reader, Scope *scope, Protobuf owner, uint32_t field)
{
    Arena *arena = reader->context->arena;
    if (!reader->source->allow_custom_ops)
        return;
    FOR_EACH_REPEATED(value, owner, field) {
        Protobuf type = protobuf_message(value.content, VALUE_TYPE);
        if (protobuf_present(type))
            *map_slot(arena, &scope->declared, protobuf_string(value.content, VALUE_NAME)) =
                arena_copy(arena, &type, sizeof type);
    }
}

static void state_result_types(Reader *reader, const Scope *scope, Protobuf node, Op *op)
{
    int index = 0;
    FOR_EACH_REPEATED(output, node, NODE_OUTPUTS) {
        const Protobuf *type = map_get(&scope->declared, output.content.bytes);
        if (type)
            value_set_type(reader->context, op->results[index], onnx_read_type(reader, *type));
        index++;
    }
}

static Value *look_up(Builder *b, const Scope *scope, Text name)
{
    for (; scope && name.size; scope = scope->outer) {
        Value *value = map_get(&scope->values, name);
        if (value)
            return value;
    }
    if (name.size)
        report_error(b->context->diagnostics, b->source,
                     "the graph is corrupt: no node, input or initializer defines '%.*s'",
                     TEXT_ARGUMENTS(name));
    return build_op(b, ONNX_NO_VALUE, NO_VALUES, NO_ATTRS, type_other(b->context, "none"), 1, 0)->results[0];
}

/* The values that a repeated field names: by itself, or with `is_described` in a ValueInfoProto. */
static Values look_up_all(Builder *b, const Scope *scope, Protobuf owner, uint32_t field, bool is_described)
{
    Value **values = NEW_ARRAY(b->context->arena, Value *, protobuf_count(owner, field));
    int count = 0;
    FOR_EACH_REPEATED(item, owner, field)
        values[count++] =
            look_up(b, scope, is_described ? protobuf_string(item.content, VALUE_NAME) : item.content.bytes);
    return (Values){values, count};
}

static void read_initializers(Reader *reader, Builder *b, Scope *scope, Protobuf graph)
{
    Context *context = reader->context;
    FOR_EACH_FIELD(field, graph) {
        bool is_sparse = field.number == GRAPH_SPARSE;
        if (!is_sparse && field.number != GRAPH_INITIALIZERS)
            continue;
        Protobuf tensor = is_sparse ? protobuf_message(field.content, SPARSE_VALUES) : field.content;
        const Attr *value =
            is_sparse ? onnx_read_sparse_tensor(reader, field.content) : onnx_read_tensor(reader, tensor);
        if (failed(context))
            return;
        Text name = protobuf_string(tensor, TENSOR_NAME);
        b->source = text_to_string(context->arena, name);
        Op *op = build_op(b, "onnx.Constant", NO_VALUES,
                          ATTRS({"value", value}, {ONNX_BITS_ATTR, onnx_read_bits(reader, tensor)}),
                          value->kind == ATTR_CONSTANT ? value->constant->type : NULL, 1, 0);
        define(context->arena, scope, name, op->results[0]);
    }
}

static bool check_depth(Builder *b, int depth)
{
    return depth < MAX_REGION_DEPTH ||
           report_error(
               b->context->diagnostics, b->source,
               "subgraphs and functions nest more than %d deep, the limit, or a function calls itself",
               MAX_REGION_DEPTH - 1);
}

/* Gives the graph's outputs. An input that has an initializer is a constant. */
static Values read_block(Reader *reader, Builder *b, Scope *scope, Protobuf graph)
{
    Context *context = reader->context;
    Op *owner = b->block->parent;
    const char *source = b->source;
    read_initializers(reader, b, scope, graph);
    declare_types(reader, scope, graph, GRAPH_VALUES);
    declare_types(reader, scope, graph, GRAPH_OUTPUTS);
    FOR_EACH_REPEATED(input, graph, GRAPH_INPUTS) {
        Text name = protobuf_string(input.content, VALUE_NAME);
        if (map_get(&scope->values, name))
            continue;
        const Type *type = scope->depth && !scope->keeps_types
                               ? type_other(context, ONNX_VALUE_TYPE)
                               : onnx_read_type(reader, protobuf_message(input.content, VALUE_TYPE));
        Value *argument = block_add_argument(context, b->block, type);
        define(context->arena, scope, name, argument);
        if (!scope->depth)
            function_set_port_attr(context, owner, INPUTS, argument->index, INTERFACE_NAME_ATTR,
                                   attr_bytes(context, name));
    }
    read_nodes(reader, b, scope, graph, GRAPH_NODES);
    b->source = source;
    return look_up_all(b, scope, graph, GRAPH_OUTPUTS, true);
}

static Protobuf find_attribute(Protobuf owner, uint32_t field, Text name)
{
    FOR_EACH_REPEATED(attribute, owner, field)
        if (text_equal(protobuf_string(attribute.content, ATTRIBUTE_NAME), name))
            return attribute.content;
    return (Protobuf){.file = owner.file};
}

/* In a function, an attribute may stand for one of the call, else for the function's default, else for none.
 */
static Attribute resolve(const Scope *scope, Protobuf attribute)
{
    Text reference = protobuf_string(attribute, ATTRIBUTE_REFERENCE);
    const Frame *frame = scope->frame;
    if (!reference.size || !frame->caller)
        return (Attribute){attribute, scope};
    Attribute given = resolve(frame->caller, find_attribute(frame->call, NODE_ATTRIBUTES, reference));
    if (protobuf_present(given.message))
        return given;
    return (Attribute){find_attribute(frame->definition, FUNCTION_DEFAULTS, reference), scope};
}

static Text plain_domain(Text domain)
{
    return text_is(domain, "ai.onnx") ? text_of("") : domain;
}

static const Attr *read_opset(Builder *b, const Frame *frame, Text domain)
{
    enum { FIRST_IR_WITH_OPSETS = 3 };
    FOR_EACH_REPEATED(opset, frame->definition, frame->opsets_field)
        if (text_equal(plain_domain(protobuf_string(opset.content, OPSET_DOMAIN)), domain))
            return attr_int(b->context, protobuf_integer(opset.content, OPSET_VERSION));
    if (frame->caller)
        return read_opset(b, frame->caller->frame, domain);
    if (!domain.size && protobuf_integer(frame->definition, MODEL_IR_VERSION) >= FIRST_IR_WITH_OPSETS)
        protobuf_corrupt(frame->definition.file, "it does not say which opset it uses");
    return attr_int(b->context, 1);
}

static bool is_custom(const Reader *reader, const char *name)
{
    return reader->source->allow_custom_ops && onnx_may_be_custom(name);
}

static void read_subgraph(Reader *reader, Op *op, int region, Attribute graph, int depth)
{
    Builder b = builder_at_end(reader->context, op->regions[region], op->source);
    Scope scope = {.outer = graph.scope,
                   .frame = graph.scope->frame,
                   .depth = depth,
                   .keeps_types = is_custom(reader, op->info->name)};
    if (check_depth(&b, depth))
        build_op(&b, ONNX_YIELD, read_block(reader, &b, &scope, graph.message), NO_ATTRS, NULL, 0, 0);
}

static Values read_op(Reader *reader, Builder *b, const Scope *scope, Protobuf node, Values inputs)
{
    Arena *arena = b->context->arena;
    VECTOR(NamedAttr) attributes = {0};
    VECTOR(Attribute) graphs = {0};
    VECTOR(const char *) graph_names = {0};
    FOR_EACH_REPEATED(field, node, NODE_ATTRIBUTES) {
        const char *name = text_to_string(arena, protobuf_string(field.content, ATTRIBUTE_NAME));
        Attribute attribute = resolve(scope, field.content);
        Attribute graph = {protobuf_message(attribute.message, ATTRIBUTE_GRAPH), attribute.scope};
        if (name[0])
            PUSH(arena, attributes, (NamedAttr){name, onnx_read_attribute(reader, attribute.message)});
        const Attr *bits = onnx_read_bits(reader, protobuf_message(attribute.message, ATTRIBUTE_TENSOR));
        if (bits)
            PUSH(arena, attributes, (NamedAttr){ONNX_BITS_ATTR, bits});
        if (!protobuf_present(graph.message))
            continue;
        PUSH(arena, graphs, graph);
        PUSH(arena, graph_names, name);
        if (graphs.items && string_equal(name, "then_branch")) {
            graphs.items[graphs.count - 1] = graphs.items[0];
            graphs.items[0] = graph;
            graph_names.items[graphs.count - 1] = graph_names.items[0];
            graph_names.items[0] = name;
        }
    }
    Text domain = plain_domain(protobuf_string(node, NODE_DOMAIN)), type = protobuf_string(node, NODE_TYPE);
    /* QLinearSoftmax names the opset that it follows in an attribute of its own. */
    if (!domain.size || !attrs_find((Attrs){attributes.items, (int)attributes.count}, ONNX_OPSET_ATTR))
        PUSH(arena, attributes, (NamedAttr){ONNX_OPSET_ATTR, read_opset(b, scope->frame, domain)});
    const char *name = string_format(arena, "onnx.%.*s%s%.*s", TEXT_ARGUMENTS(domain), domain.size ? "." : "",
                                     TEXT_ARGUMENTS(type));
    if (!type.size || string_equal(name, ONNX_YIELD))
        protobuf_corrupt(reader->file, "a node has no valid op type");
    /* A custom call's attribute gives the place of its graph among the computations. */
    for (size_t i = 0; i < graphs.count && is_custom(reader, name); i++)
        if (graph_names.items[i][0])
            PUSH(arena, attributes, (NamedAttr){graph_names.items[i], attr_int(b->context, (int64_t)i)});
    Op *op = build_op(b, name, inputs, (Attrs){attributes.items, (int)attributes.count}, NULL,
                      (int)protobuf_count(node, NODE_OUTPUTS), (int)graphs.count);
    if (is_custom(reader, name))
        state_result_types(reader, scope, node, op);
    for (int i = 0; i < (int)graphs.count && !failed(b->context); i++)
        read_subgraph(reader, op, i, graphs.items[i], scope->depth + 1);
    return op_results(op);
}

static Values read_call(Reader *reader, Builder *b, const Scope *caller, Protobuf node, Protobuf function,
                        Values inputs)
{
    Arena *arena = b->context->arena;
    Frame frame = {function, FUNCTION_OPSETS, node, caller, string_format(arena, "%s/", b->source)};
    Scope scope = {.frame = &frame, .depth = caller->depth + 1};
    if (!check_depth(b, scope.depth))
        return NO_VALUES;
    int index = 0;
    FOR_EACH_REPEATED(input, function, FUNCTION_INPUTS)
        define(arena, &scope, input.content.bytes,
               index < inputs.count ? inputs.items[index++] : look_up(b, NULL, text_of("")));
    declare_types(reader, &scope, function, FUNCTION_VALUES);
    read_nodes(reader, b, &scope, function, FUNCTION_NODES);
    return look_up_all(b, &scope, function, FUNCTION_OUTPUTS, false);
}

static const Protobuf *find_function(Reader *reader, Protobuf node)
{
    if (!reader->functions.count)
        return NULL;
    return map_get(&reader->functions,
                   onnx_function_key(reader->context->arena, protobuf_string(node, NODE_DOMAIN),
                                     protobuf_string(node, NODE_TYPE), protobuf_string(node, NODE_OVERLOAD)));
}

static void read_nodes(Reader *reader, Builder *b, Scope *scope, Protobuf owner, uint32_t field)
{
    Context *context = reader->context;
    /* A function's nodes count for each call. */
    reader->node_count += protobuf_count(owner, field) + 1;
    if (!check_op_count(context, b->source, reader->node_count))
        return;
    Messages nodes = onnx_sort_nodes(reader, owner, field);
    for (size_t i = 0; i < nodes.count && keep_going(context); i++) {
        Protobuf node = nodes.items[i];
        Text name = onnx_node_name(node);
        b->source = string_format(context->arena, "%s%.*s", scope->frame->prefix, TEXT_ARGUMENTS(name));
        Values inputs = look_up_all(b, scope, node, NODE_INPUTS, false);
        const Protobuf *function = find_function(reader, node);
        Values results = function ? read_call(reader, b, scope, node, *function, inputs)
                                  : read_op(reader, b, scope, node, inputs);
        int index = 0;
        FOR_EACH_REPEATED(output, node, NODE_OUTPUTS)
            if (index < results.count)
                define(context->arena, scope, output.content.bytes, results.items[index++]);
    }
}

void onnx_read_graph(Reader *reader, Protobuf model, Op *function)
{
    Context *context = reader->context;
    Protobuf graph = protobuf_message(model, MODEL_GRAPH);
    Frame frame = {.definition = model, .opsets_field = MODEL_OPSETS, .prefix = ""};
    Scope scope = {.frame = &frame};
    Builder b = builder_at_end(context, op_body(function), "");
    Values outputs = read_block(reader, &b, &scope, graph);
    if (!outputs.count)
        report_error(context->diagnostics, NULL, "the graph has no outputs");
    build_return(&b, outputs);
    int index = 0;
    FOR_EACH_REPEATED(output, graph, GRAPH_OUTPUTS)
        if (!failed(context))
            function_set_port_attr(context, function, OUTPUTS, index++, INTERFACE_NAME_ATTR,
                                   attr_bytes(context, protobuf_string(output.content, VALUE_NAME)));
}
