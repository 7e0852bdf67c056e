/* A subgraph as a function: its operators and their options. */
#include "compiler/ir/limits.h"
#include "compiler/ir/rewrite.h"
#include "compiler/nn/custom_call.h"
#include "compiler/tflite/custom_options.h"
#include "compiler/tflite/dialect.h"
#include "compiler/tflite/read/reader.h"

enum { BUILTIN_DENSIFY = 124, FIRST_STABLEHLO = 162, RESHAPE_OPTIONS = 17 };

/* The builtins without a row in ops.def. */
static const char *const other_builtins[] = {
    [10] = "HASHTABLE_LOOKUP",
    [15] = "LSH_PROJECTION",
    [29] = "CONCAT_EMBEDDINGS",
    [30] = "SKIP_GRAM",
    [31] = "CALL",
    [33] = "EMBEDDING_LOOKUP_SPARSE",
    [46] = "BIDIRECTIONAL_SEQUENCE_RNN",
    [51] = "DELEGATE",
    [52] = "BIDIRECTIONAL_SEQUENCE_LSTM",
    [120] = "NON_MAX_SUPPRESSION_V4",
    [121] = "NON_MAX_SUPPRESSION_V5",
    [136] = "HASHTABLE",
    [137] = "HASHTABLE_FIND",
    [138] = "HASHTABLE_IMPORT",
    [139] = "HASHTABLE_SIZE",
    [146] = "RANDOM_STANDARD_NORMAL",
    [148] = "RANDOM_UNIFORM",
    [149] = "MULTINOMIAL",
    [203] = "DILATE",
    [205] = "REDUCE_WINDOW",
    [206] = "STABLEHLO_COMPOSITE",
};

typedef struct {
    Reader *reader;
    Context *context;
    Builder builder;
    FlatVector tensors;
    Value **values;    /* by tensor */
    bool states_ranks; /* else a tensor without sizes is a scalar */
    Value *no_value;
} Subgraph;

static FlatVector indices_of(FlatTable table, int field)
{
    return flat_get_vector(table, field, sizeof(int32_t));
}

static FlatTable tensor_at(const Subgraph *graph, int64_t index)
{
    return flat_table_at(graph->tensors, (size_t)index);
}

/* Of a tensor whose data comes at run time. */
static const Type *computed_type(Subgraph *graph, FlatTable tensor)
{
    const Type *type = read_tensor_type(graph->reader, tensor);
    if (!type || type->shape.rank > 0 || !graph->states_ranks ||
        flat_get_byte(tensor, TENSOR_HAS_RANK, false))
        return type;
    return type_with_shape(graph->context, type, UNRANKED_SHAPE);
}

static Value *build_source(Subgraph *graph, const OpInfo *info, const Attr *value, const Type *type)
{
    return build_typed(&graph->builder, info, NO_VALUES, ATTRS({"value", value}), &type, 1)->results[0];
}

static Op *refuse_operator(Subgraph *graph, const char *name, const char *reason, const Type *const *types,
                           int count)
{
    OpInfo *info = NEW(graph->context->arena, OpInfo);
    *info = (OpInfo){.name = name, .code = -1};
    Op *op = build_typed(&graph->builder, info, NO_VALUES, NO_ATTRS, types, count);
    refuse(graph->context, op, "%s", reason);
    return op;
}

/* A tensor that no operator has written is a constant or a variable. NULL after an error. */
static Value *first_use(Subgraph *graph, FlatTable tensor)
{
    Context *context = graph->context;
    const Type *type = read_tensor_type(graph->reader, tensor);
    if (!type)
        return NULL;
    graph->builder.source = flat_get_string(context->arena, tensor, TENSOR_NAME);
    if (type->element == ELEMENT_OPAQUE)
        return refuse_operator(graph, tfl_constant_info.name,
                               string_format(context->arena, "it holds %s", type->opaque), &type, 1)
            ->results[0];
    if (flat_get_byte(tensor, TENSOR_IS_VARIABLE, false))
        return build_source(graph, &tfl_variable_info, NULL, type);
    const Constant *constant = read_tensor_data(graph->reader, tensor, type);
    if (constant)
        return build_source(graph, &tfl_constant_info, attr_constant(context, constant), type);
    reader_corrupt(graph->reader, "'%s' has no data, and is read before any operator writes it",
                   graph->builder.source);
    return NULL;
}

static Value *value_of(Subgraph *graph, int64_t index)
{
    FlatTable tensor = tensor_at(graph, index);
    if (!reader_is_sound(graph->reader))
        return NULL;
    if (!graph->values[index])
        graph->values[index] = first_use(graph, tensor);
    return graph->values[index];
}

static Value *no_value(Subgraph *graph)
{
    graph->builder.source = "";
    if (!graph->no_value)
        graph->no_value = build_source(graph, &tfl_no_value_info, attr_unit(graph->context),
                                       type_other(graph->context, "none"));
    return graph->no_value;
}

static Ints read_ints(Arena *arena, FlatVector vector)
{
    int64_t *numbers = NEW_ARRAY(arena, int64_t, vector.count);
    for (size_t i = 0; i < vector.count; i++)
        numbers[i] = flat_integer_at(vector, i);
    return (Ints){numbers, (int)vector.count};
}

static const Attr *read_floats(Context *context, FlatVector vector)
{
    const Attr **items = NEW_ARRAY(context->arena, const Attr *, vector.count);
    for (size_t i = 0; i < vector.count; i++)
        items[i] = attr_float(context, flat_float_at(vector, i));
    return attr_array(context, items, (int)vector.count);
}

static const Attr *read_choice(Reader *reader, const AttrSpec *spec, int index)
{
    Text rest = text_of(spec->choices), choice;
    for (int i = 0; text_split(&rest, '|', &choice); i++)
        if (i == index)
            return attr_bytes(reader->context, choice);
    reader_corrupt(reader, "an operator has %d for its '%s'", index, spec->name);
    return NULL;
}

static const Attr *read_callee(Reader *reader, size_t index)
{
    FlatTable subgraph = flat_table_at(reader->subgraphs, index);
    if (!reader_is_sound(reader))
        return NULL;
    if (!reader->functions[index]) {
        const char *name = flat_get_string(reader->context->arena, subgraph, SUBGRAPH_NAME);
        reader->functions[index] = reader_add_function(reader, *name ? name : "subgraph", false);
        PUSH(reader->context->arena, reader->pending, index);
    }
    return attr_symbol(reader->context, symbol_name(reader->functions[index]));
}

static const Attr *read_option(Reader *reader, FlatTable table, int field, const AttrSpec *spec)
{
    Context *context = reader->context;
    switch (spec->kind) {
    case ATTR_BOOL:
        return attr_bool(context, flat_get_byte(table, field, spec->otherwise != 0));
    case ATTR_INT:
        return attr_typed_int(context, ELEMENT_I32, flat_get_int(table, field, (int32_t)spec->otherwise));
    case ATTR_FLOAT:
        return attr_float(context, flat_get_float(table, field));
    case ATTR_INTS:
        return attr_ints(context, read_ints(context->arena, indices_of(table, field)));
    case ATTR_ARRAY:
        return read_floats(context, flat_get_vector(table, field, sizeof(float)));
    case ATTR_SYMBOL:
        return read_callee(reader, (uint32_t)flat_get_int(table, field, 0));
    default:
        return spec->choices ? read_choice(reader, spec, flat_get_byte(table, field, 0))
                             : attr_string(context, flat_get_string(context->arena, table, field));
    }
}

/* Like the runtime, it takes a table of another type for none. */
static FlatTable options_of(FlatTable operator, int type)
{
    bool is_present = flat_get_byte(operator, OPERATOR_OPTIONS_TYPE, 0) == type;
    return is_present ? flat_get_table(operator, OPERATOR_OPTIONS) : (FlatTable){operator.file, 0};
}

static Attrs read_options(Reader *reader, FlatTable operator, const TflOpInfo * row)
{
    FlatTable table = options_of(operator, row->options_type);
    VECTOR(NamedAttr) options = {0};
    for (const AttrSpec *spec = row->info.attributes; spec && spec->name; spec++)
        PUSH(
            reader->context->arena, options,
            (NamedAttr){spec->name, read_option(reader, table, row->first_field + (int)options.count, spec)});
    return (Attrs){options.items, (int)options.count};
}

/* Older files have the sizes in the options, where [0] stands for a scalar. */
static Value *reshape_sizes(Subgraph *graph, FlatTable operator, Value * given)
{
    Context *context = graph->context;
    if (given && given->type->is_tensor && given->type->element == ELEMENT_I32 &&
        (value_rank(given) == 1 || value_rank(given) == UNRANKED))
        return given;
    Ints sizes = read_ints(context->arena, indices_of(options_of(operator, RESHAPE_OPTIONS), 0));
    if (ints_equal(sizes, INTS(0)))
        sizes.count = 0;
    const Type *type = type_tensor(context, ELEMENT_I32, SHAPE(sizes.count));
    return build_source(graph, &tfl_constant_info,
                        attr_constant(context, constant_integers(context, type, sizes.items)), type);
}

static Values read_operands(Subgraph *graph, FlatTable operator, const TflOpInfo * row)
{
    FlatVector inputs = indices_of(operator, OPERATOR_INPUTS);
    int count = (int)inputs.count;
    Value **operands = NEW_ARRAY(graph->context->arena, Value *, inputs.count + 2);
    for (int i = 0; i < count && !failed(graph->context); i++) {
        int64_t index = flat_integer_at(inputs, (size_t)i);
        operands[i] = index == ABSENT_TENSOR ? no_value(graph) : value_of(graph, index);
    }
    if (row == &tfl_ops[TFL_RESHAPE] && count > 0) {
        operands[1] = reshape_sizes(graph, operator, operands[1]);
        count = 2;
    }
    return (Values){operands, count};
}

static Attrs read_custom_options(Reader *reader, FlatTable operator, FlatTable code)
{
    Context *context = reader->context;
    const char *name = flat_get_string(context->arena, code, CODE_CUSTOM);
    uint64_t position = flat_get_long(operator, OPERATOR_LARGE_OPTIONS);
    FlatVector small = flat_get_vector(operator, OPERATOR_CUSTOM_OPTIONS, 1);
    Text bytes = position > 1 ? flat_span(&reader->file, position,
                                          flat_get_long(operator, OPERATOR_LARGE_OPTIONS_SIZE))
                              : flat_span(&reader->file, small.position, small.count);
    CustomOptions options = custom_options_decode(context, name, bytes);
    int count = options.subgraphs.count;
    const Attr **callees = NEW_ARRAY(context->arena, const Attr *, count);
    for (int i = 0; i < count; i++)
        callees[i] = read_callee(reader, (size_t)options.subgraphs.items[i]);
    if (!reader_is_sound(reader))
        return NO_ATTRS;
    return attrs_normalize(
        context,
        ATTRS({"custom_code", attr_string(context, name)},
              {"config", options.config.size ? attr_bytes(context, options.config) : NULL},
              {"attributes", options.attributes.count ? attr_dictionary(context, options.attributes) : NULL},
              {"computations", count ? attr_array(context, callees, count) : NULL}));
}

static const TflOpInfo *find_row(int builtin)
{
    for (int i = 0; i < TFL_OP_COUNT; i++)
        if (tfl_ops[i].builtin == builtin)
            return &tfl_ops[i];
    return NULL;
}

static Op *refuse_code(Subgraph *graph, FlatTable code, int builtin, const Type *const *types, int count)
{
    Arena *arena = graph->context->arena;
    const char *name = builtin < (int)COUNT_OF(other_builtins) ? other_builtins[builtin] : NULL;
    const char *reason = "this builtin is not supported";
    if (builtin == BUILTIN_CUSTOM) {
        name = string_printable(arena, flat_get_string(arena, code, CODE_CUSTOM));
        reason = text_starts_with(text_of(name), "Flex")
                     ? "it runs in TensorFlow; compile the SavedModel that the file was made from"
                     : "it is a custom operator, whose meaning is not in the file" ALLOW_CUSTOM_OPS_ADVICE;
    } else if (!name && builtin >= FIRST_STABLEHLO) {
        reason = "the StableHLO builtins, and newer ones, are not supported";
    }
    return refuse_operator(graph, name ? name : string_format(arena, "builtin %d", builtin), reason, types,
                           count);
}

static void read_operator(Subgraph *graph, FlatTable operator)
{
    Reader *reader = graph->reader;
    Arena *arena = graph->context->arena;
    FlatTable code = flat_table_at(reader->codes, (uint32_t)flat_get_int(operator, OPERATOR_CODE, 0));
    int narrow = flat_get_byte(code, CODE_BYTE, 0), wide = flat_get_int(code, CODE_BUILTIN, 0);
    int builtin = narrow > wide ? narrow : wide;
    const TflOpInfo *row = find_row(builtin);
    bool is_custom = builtin == BUILTIN_CUSTOM && reader->allows_custom_ops;
    const OpInfo *info = row ? &row->info : is_custom ? &tfl_custom_info : NULL;
    Values operands = info || builtin == BUILTIN_DENSIFY ? read_operands(graph, operator, row) : NO_VALUES;
    Attrs options = row         ? read_options(reader, operator, row)
                    : is_custom ? read_custom_options(reader, operator, code)
                                : NO_ATTRS;

    FlatVector outputs = indices_of(operator, OPERATOR_OUTPUTS);
    int count = (int)outputs.count;
    const Type **types = NEW_ARRAY(arena, const Type *, count);
    for (int i = 0; i < count; i++)
        types[i] = computed_type(graph, tensor_at(graph, flat_integer_at(outputs, (size_t)i)));
    graph->builder.source =
        count ? flat_get_string(arena, tensor_at(graph, flat_integer_at(outputs, 0)), TENSOR_NAME) : "";
    if (!reader_is_sound(reader))
        return;
    /* Sparse constants are dense once they are read. */
    bool does_nothing = builtin == BUILTIN_DENSIFY && operands.count == 1 && count == 1;
    Value *const *results = does_nothing ? operands.items
                            : info
                                ? build_typed(&graph->builder, info, operands, options, types, count)->results
                                : refuse_code(graph, code, builtin, types, count)->results;
    for (int i = 0; i < count; i++)
        graph->values[flat_integer_at(outputs, (size_t)i)] = results[i];
}

void read_subgraph(Reader *reader, FlatTable subgraph, Op *function)
{
    Context *context = reader->context;
    Subgraph graph = {.reader = reader,
                      .context = context,
                      .builder = builder_at_end(context, op_body(function), ""),
                      .tensors = flat_get_tables(subgraph, SUBGRAPH_TENSORS)};
    graph.values = NEW_ARRAY(context->arena, Value *, graph.tensors.count);
    for (size_t i = 0; i < graph.tensors.count && !graph.states_ranks; i++)
        graph.states_ranks = flat_get_byte(flat_table_at(graph.tensors, i), TENSOR_HAS_RANK, false);

    FlatVector inputs = indices_of(subgraph, SUBGRAPH_INPUTS),
               outputs = indices_of(subgraph, SUBGRAPH_OUTPUTS);
    for (size_t i = 0; i < inputs.count; i++) {
        int64_t index = flat_integer_at(inputs, i);
        const Type *type = computed_type(&graph, tensor_at(&graph, index));
        if (!reader_is_sound(reader))
            return;
        graph.values[index] = block_add_argument(context, op_body(function), type);
    }
    FlatVector operators = flat_get_tables(subgraph, SUBGRAPH_OPERATORS);
    check_op_count(context, NULL, operators.count);
    for (size_t i = 0; i < operators.count && keep_going(context); i++)
        read_operator(&graph, flat_table_at(operators, i));
    Value **results = NEW_ARRAY(context->arena, Value *, outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        results[i] = value_of(&graph, flat_integer_at(outputs, i));
    graph.builder.source = "";
    if (reader_is_sound(reader))
        build_return(&graph.builder, (Values){results, (int)outputs.count});
}
