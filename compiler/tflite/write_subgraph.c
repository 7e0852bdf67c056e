/* A function as a subgraph: its tensors, its operators and their options. */
#include "compiler/ir/limits.h"
#include "compiler/nn/custom_call.h"
#include "compiler/tflite/custom_options.h"
#include "compiler/tflite/dialect.h"
#include "compiler/tflite/schema.h"
#include "compiler/tflite/writer.h"

typedef struct {
    Writer *writer;
    Context *context;
    FlatBuilder *flat;
    FlatRefs tensors, operators;
    Map indices;    /* value -> its tensor's index + 1 */
    Map port_names; /* value -> the name of the first input or output that it is */
    Map names;      /* tensor name -> how often it was asked for */
} Subgraph;

static void *as_pointer(size_t number)
{
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr): a map's value, never followed */
}

static bool fits_int(int64_t number)
{
    return number >= INT32_MIN && number <= INT32_MAX;
}

static const char *unique_name(Subgraph *graph, const char *stem)
{
    Arena *arena = graph->context->arena;
    const char *name = stem;
    size_t asked = (uintptr_t)map_get(&graph->names, text_of(stem));
    for (; map_get(&graph->names, text_of(name)); asked++)
        name = string_format(arena, "%s_%zu", stem, asked);
    *map_slot(arena, &graph->names, text_of(name)) = as_pointer(1);
    if (name != stem)
        *map_slot(arena, &graph->names, text_of(stem)) = as_pointer(asked);
    return name;
}

static const char *tensor_name(Subgraph *graph, const Value *value)
{
    const char *name = map_get_pointer(&graph->port_names, value);
    if (name)
        return name;
    const char *source = value_source(value);
    return unique_name(graph, *source ? source : value->producer->info->name);
}

int32_t buffer_of(Writer *writer, const Constant *constant)
{
    void **slot = map_slot_pointer(writer->context->arena, &writer->buffers, constant);
    if (!*slot) {
        PUSH(writer->context->arena, writer->constants, constant);
        *slot = as_pointer(writer->constants.count);
    }
    return (int32_t)(uintptr_t)*slot;
}

static FlatRef write_shape(FlatBuilder *flat, const Shape *shape, int32_t unknown)
{
    int32_t dims[MAX_RANK];
    Ints sizes = ints_of_shape(shape);
    for (int i = 0; i < sizes.count; i++)
        dims[i] = sizes.items[i] == DYNAMIC ? unknown : (int32_t)sizes.items[i];
    return flat_shared_vector(flat, dims, (size_t)sizes.count, sizeof *dims);
}

static FlatRef write_quantization(FlatBuilder *flat, const Quantization *quantization)
{
    if (!quantization)
        return (FlatRef){0};
    float *narrow = NEW_ARRAY(flat->arena, float, quantization->count);
    for (size_t i = 0; i < quantization->count; i++)
        narrow[i] = (float)quantization->scales[i];
    FlatRef scales = flat_vector(flat, narrow, quantization->count, sizeof *narrow);
    FlatRef zero_points =
        flat_shared_vector(flat, quantization->zero_points, quantization->count, sizeof(int64_t));
    flat_begin_table(flat);
    flat_add_ref(flat, QUANTIZATION_SCALES, scales);
    flat_add_ref(flat, QUANTIZATION_ZERO_POINTS, zero_points);
    flat_add_int(flat, QUANTIZATION_AXIS, quantization->axis < 0 ? 0 : quantization->axis, 0);
    return flat_end_table(flat);
}

static bool is_resource(const Type *type)
{
    return type->opaque && string_equal(type->opaque, TFL_RESOURCE);
}

/* Why no tensor can hold the value, or NULL. */
static const char *tensor_obstacle(const Value *value)
{
    const Type *type = value->type;
    if (!type->is_tensor || (type->element == ELEMENT_OPAQUE && !is_resource(type)))
        return "only tensors of numbers and bools can be written";
    for (int i = 0; i < type->shape.rank; i++)
        if (!fits_int(type->shape.dims[i]))
            return "a dimension there is at most 2147483647";
    const Constant *constant = value_constant(value);
    if (constant &&
        (constant->type->element != type->element || !shape_equal(&constant->type->shape, &type->shape)))
        return "its constant's data has another type";
    return NULL;
}

/* LiteRT's Python binding refuses to read an output that has an address but no elements. */
static bool is_empty_output(const Value *value)
{
    FOR_EACH_USE(use, value)
        if (use->user->info->traits & TERMINATOR)
            return type_count(value->type) == 0;
    return false;
}

static FlatRef write_tensor(Subgraph *graph, const Value *value)
{
    const Type *type = value->type;
    const char *obstacle = tensor_obstacle(value);
    if (obstacle) {
        report_error(graph->context->diagnostics, value_source(value),
                     "a %s cannot go into a TFLite file: %s", type->text, obstacle);
        return (FlatRef){0};
    }
    FlatBuilder *flat = graph->flat;
    const Constant *constant = value_constant(value);
    if (constant)
        check_constant_size(graph->context, value_source(value), constant);
    bool has_rank = type->shape.rank != UNRANKED;
    FlatRef name = flat_string(flat, tensor_name(graph, value));
    FlatRef shape = write_shape(flat, &type->shape, 1);
    FlatRef signature =
        has_rank && !type_is_static(type) ? write_shape(flat, &type->shape, -1) : (FlatRef){0};
    FlatRef quantization = write_quantization(flat, type->quantization);
    flat_begin_table(flat);
    flat_add_ref(flat, TENSOR_SHAPE, shape);
    flat_add_int(flat, TENSOR_BUFFER,
                 constant && !is_empty_output(value) ? buffer_of(graph->writer, constant) : 0, 0);
    flat_add_ref(flat, TENSOR_NAME, name);
    flat_add_ref(flat, TENSOR_QUANTIZATION, quantization);
    flat_add_ref(flat, TENSOR_SHAPE_SIGNATURE, signature);
    flat_add_byte(flat, TENSOR_TYPE,
                  is_resource(type) ? RESOURCE_TENSOR_TYPE : tflite_tensor_types[type->element], 0);
    flat_add_byte(flat, TENSOR_IS_VARIABLE, value->producer && value->producer->info == &tfl_variable_info,
                  false);
    flat_add_byte(flat, TENSOR_HAS_RANK, has_rank, false);
    return flat_end_table(flat);
}

/* A value gets its tensor when it is first mentioned. */
static int32_t tensor_of(Subgraph *graph, const Value *value)
{
    size_t number = (uintptr_t)map_get_pointer(&graph->indices, value);
    if (!number) {
        PUSH(graph->context->arena, graph->tensors, write_tensor(graph, value));
        number = graph->tensors.count;
        *map_slot_pointer(graph->context->arena, &graph->indices, value) = as_pointer(number);
    }
    return (int32_t)number - 1;
}

static FlatRef write_indices(Subgraph *graph, Values values, bool may_be_absent)
{
    int32_t *indices = NEW_ARRAY(graph->context->arena, int32_t, values.count);
    for (int i = 0; i < values.count; i++) {
        const Op *producer = values.items[i]->producer;
        bool is_absent = may_be_absent && producer && producer->info == &tfl_no_value_info;
        indices[i] = is_absent ? ABSENT_TENSOR : tensor_of(graph, values.items[i]);
    }
    return flat_vector(graph->flat, indices, (size_t)values.count, sizeof *indices);
}

static int32_t narrow_option(Context *context, const Op *op, const char *name, int64_t number)
{
    if (!fits_int(number))
        op_error(context, op, "has a '%s' that does not fit in the 32 bits that TFLite has for it", name);
    return (int32_t)number;
}

static FlatRef write_list_option(Subgraph *graph, const Op *op, const char *name)
{
    Ints numbers = op_ints(op, name);
    int32_t *narrow = NEW_ARRAY(graph->context->arena, int32_t, numbers.count);
    for (int i = 0; i < numbers.count; i++)
        narrow[i] = narrow_option(graph->context, op, name, numbers.items[i]);
    return flat_vector(graph->flat, narrow, (size_t)numbers.count, sizeof *narrow);
}

static FlatRef write_floats_option(Subgraph *graph, const Op *op, const char *name)
{
    const Attr *list = op_attr(op, name);
    int count = list && list->kind == ATTR_ARRAY ? list->array.count : 0;
    float *numbers = NEW_ARRAY(graph->context->arena, float, count);
    for (int i = 0; i < count; i++) {
        if (list->array.items[i]->kind == ATTR_FLOAT)
            numbers[i] = (float)list->array.items[i]->real;
        else
            op_error(graph->context, op, "needs floats for '%s'", name);
    }
    return flat_vector(graph->flat, numbers, (size_t)count, sizeof *numbers);
}

int32_t subgraph_of(Writer *writer, Op *function)
{
    void **slot = map_slot_pointer(writer->context->arena, &writer->numbers, function);
    if (!*slot) {
        PUSH(writer->context->arena, writer->functions, function);
        *slot = as_pointer(writer->functions.count);
    }
    return (int32_t)(uintptr_t)*slot - 1;
}

static int32_t subgraph_option(Writer *writer, const Op *op, const char *name)
{
    Op *function = map_get(&writer->symbols, text_of(op_string(op, name)));
    if (function && function->info == &function_info && !symbol_is_public(function))
        return subgraph_of(writer, function);
    op_error(writer->context, op, "needs a private function for '%s'", name);
    return 0;
}

static FlatRef write_options(Subgraph *graph, const Op *op, const TflOpInfo *row)
{
    FlatBuilder *flat = graph->flat;
    const AttrSpec *specs = row->info.attributes;
    FlatRef lists[FLAT_MAX_FIELDS] = {0};
    for (int i = 0; specs && specs[i].name; i++)
        if (specs[i].kind == ATTR_INTS)
            lists[i] = write_list_option(graph, op, specs[i].name);
        else if (specs[i].kind == ATTR_ARRAY)
            lists[i] = write_floats_option(graph, op, specs[i].name);
        else if (specs[i].kind == ATTR_STRING && !specs[i].choices)
            lists[i] = flat_string(flat, op_string(op, specs[i].name));

    flat_begin_table(flat);
    if (row->options_hold_result_type)
        flat_add_byte(flat, 0, tflite_tensor_types[op->results[op->result_count - 1]->type->element], 0);
    for (int i = 0; specs && specs[i].name; i++) {
        const char *name = specs[i].name;
        int field = row->first_field + i;
        if (specs[i].kind == ATTR_INT)
            flat_add_int(flat, field, narrow_option(graph->context, op, name, op_int(op, name)),
                         (int32_t)specs[i].otherwise);
        else if (specs[i].kind == ATTR_BOOL)
            flat_add_byte(flat, field, op_bool(op, name), specs[i].otherwise != 0);
        else if (specs[i].kind == ATTR_FLOAT)
            flat_add_float(flat, field, (float)op_float(op, name));
        else if (specs[i].kind == ATTR_SYMBOL)
            flat_add_int(flat, field, subgraph_option(graph->writer, op, name), 0);
        else if (specs[i].choices)
            flat_add_byte(flat, field, (uint8_t)op_choice(op, name), 0);
        else
            flat_add_ref(flat, field, lists[i]);
    }
    return flat_end_table(flat);
}

static int32_t code_of(Writer *writer, OperatorCode code)
{
    for (size_t i = 0; i < writer->codes.count; i++)
        if (writer->codes.items[i].builtin == code.builtin &&
            writer->codes.items[i].version == code.version &&
            writer->codes.items[i].custom.distance == code.custom.distance)
            return (int32_t)i;
    PUSH(writer->context->arena, writer->codes, code);
    return (int32_t)writer->codes.count - 1;
}

static FlatRef custom_name(Writer *writer, const char *name)
{
    Arena *arena = writer->context->arena;
    void **slot = map_slot(arena, &writer->custom_names, text_of(name));
    if (!*slot) {
        FlatRef string = flat_string(&writer->flat, name);
        *slot = arena_copy(arena, &string, sizeof string);
    }
    return *(FlatRef *)*slot;
}

static Ints called_subgraphs(Writer *writer, const Op *op)
{
    int count = custom_call_computation_count(op);
    int64_t *indices = NEW_ARRAY(writer->context->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        const Attr *name = op_attr(op, "computations")->array.items[i];
        Op *function = name->kind == ATTR_SYMBOL ? map_get(&writer->symbols, name->text) : NULL;
        if (function && function->info == &function_info)
            indices[i] = subgraph_of(writer, function);
        else
            op_error(writer->context, op, "needs a list of functions for 'computations'");
    }
    return (Ints){indices, count};
}

static void write_custom_operator(Subgraph *graph, const Op *op)
{
    FlatBuilder *flat = graph->flat;
    FlatRef inputs = write_indices(graph, op_operands(op), true);
    FlatRef outputs = write_indices(graph, op_results(op), false);
    Text bytes = custom_options_encode(graph->context, op->source,
                                       (CustomOptions){custom_call_config(op), custom_call_attributes(op),
                                                       called_subgraphs(graph->writer, op)});
    FlatRef options = bytes.size ? flat_aligned_bytes(flat, bytes) : (FlatRef){0};
    FlatRef name = custom_name(graph->writer, op_string(op, "custom_code"));
    flat_begin_table(flat);
    flat_add_int(flat, OPERATOR_CODE, code_of(graph->writer, (OperatorCode){BUILTIN_CUSTOM, 1, name}), 0);
    flat_add_ref(flat, OPERATOR_INPUTS, inputs);
    flat_add_ref(flat, OPERATOR_OUTPUTS, outputs);
    flat_add_ref(flat, OPERATOR_CUSTOM_OPTIONS, options);
    PUSH(graph->context->arena, graph->operators, flat_end_table(flat));
}

static void write_operator(Subgraph *graph, const Op *op)
{
    if (op->info == &tfl_constant_info || op->info == &tfl_no_value_info || op->info == &tfl_variable_info ||
        op->info == &return_info)
        return;
    if (op->info == &tfl_custom_info) {
        write_custom_operator(graph, op);
        return;
    }
    if (tfl_code(op) == TFL_OP_COUNT) {
        op_error(graph->context, op, "is not a TFLite operator; end the pipeline with nn-to-tfl-pipeline");
        return;
    }
    const TflOpInfo *row = &tfl_ops[tfl_code(op)];
    FlatBuilder *flat = graph->flat;
    FlatRef inputs = write_indices(graph, op_operands(op), true);
    FlatRef outputs = write_indices(graph, op_results(op), false);
    if (failed(graph->context))
        return;
    FlatRef options = row->options_type ? write_options(graph, op, row) : (FlatRef){0};
    flat_begin_table(flat);
    flat_add_int(flat, OPERATOR_CODE,
                 code_of(graph->writer, (OperatorCode){row->builtin, tfl_version(op), {0}}), 0);
    flat_add_ref(flat, OPERATOR_INPUTS, inputs);
    flat_add_ref(flat, OPERATOR_OUTPUTS, outputs);
    flat_add_ref(flat, OPERATOR_OPTIONS, options);
    flat_add_byte(flat, OPERATOR_OPTIONS_TYPE, (uint8_t)row->options_type, 0);
    PUSH(graph->context->arena, graph->operators, flat_end_table(flat));
}

static Values ports(const Op *function, Side side)
{
    return side == INPUTS ? block_arguments(op_body(function)) : function_results(function);
}

/* Inputs and outputs have the first pick of names. */
static void name_ports(Subgraph *graph, const Op *function, Side side)
{
    Values values = ports(function, side);
    for (int i = 0; i < values.count; i++) {
        if (map_get_pointer(&graph->port_names, values.items[i]))
            continue;
        const char *name = unique_name(graph, function_port_name(graph->context, function, side, i));
        *map_slot_pointer(graph->context->arena, &graph->port_names, values.items[i]) = (void *)name;
    }
}

static FlatRef write_ports(Subgraph *graph, const Op *function, Side side)
{
    Values values = ports(function, side);
    FlatRef *tables = NEW_ARRAY(graph->context->arena, FlatRef, values.count);
    for (int i = 0; i < values.count; i++) {
        int32_t tensor = tensor_of(graph, values.items[i]);
        FlatRef name = flat_string(graph->flat, function_port_name(graph->context, function, side, i));
        flat_begin_table(graph->flat);
        flat_add_ref(graph->flat, PORT_NAME, name);
        flat_add_int(graph->flat, PORT_TENSOR, tensor, 0);
        tables[i] = flat_end_table(graph->flat);
    }
    return flat_ref_vector(graph->flat, tables, (size_t)values.count);
}

static FlatRef write_signature(Subgraph *graph, const Op *function, size_t subgraph)
{
    FlatBuilder *flat = graph->flat;
    FlatRef inputs = write_ports(graph, function, INPUTS);
    FlatRef outputs = write_ports(graph, function, OUTPUTS);
    FlatRef key = flat_string(flat, function_signature_key(function));
    flat_begin_table(flat);
    flat_add_ref(flat, SIGNATURE_INPUTS, inputs);
    flat_add_ref(flat, SIGNATURE_OUTPUTS, outputs);
    flat_add_ref(flat, SIGNATURE_KEY, key);
    flat_add_int(flat, SIGNATURE_SUBGRAPH, (int32_t)subgraph, 0);
    return flat_end_table(flat);
}

void write_subgraph(Writer *writer, const Op *function)
{
    Context *context = writer->context;
    FlatBuilder *flat = &writer->flat;
    Subgraph graph = {.writer = writer, .context = context, .flat = flat};
    name_ports(&graph, function, INPUTS);
    name_ports(&graph, function, OUTPUTS);

    FlatRef inputs = write_indices(&graph, ports(function, INPUTS), false);
    for (const Op *op = op_body(function)->first; op && !failed(context); op = op->next)
        write_operator(&graph, op);
    FlatRef outputs = write_indices(&graph, ports(function, OUTPUTS), false);
    if (failed(context))
        return;
    if (symbol_is_public(function))
        PUSH(context->arena, writer->signatures, write_signature(&graph, function, writer->subgraphs.count));

    FlatRef tensors = flat_ref_vector(flat, graph.tensors.items, graph.tensors.count);
    FlatRef operators = flat_ref_vector(flat, graph.operators.items, graph.operators.count);
    FlatRef name = flat_string(flat, symbol_name(function));
    flat_begin_table(flat);
    flat_add_ref(flat, SUBGRAPH_TENSORS, tensors);
    flat_add_ref(flat, SUBGRAPH_INPUTS, inputs);
    flat_add_ref(flat, SUBGRAPH_OUTPUTS, outputs);
    flat_add_ref(flat, SUBGRAPH_OPERATORS, operators);
    flat_add_ref(flat, SUBGRAPH_NAME, name);
    PUSH(context->arena, writer->subgraphs, flat_end_table(flat));
}
