/* tfl-to-nn: walks the operators, and spells out their quantization and fused activations. */
#include "compiler/ir/outline.h"
#include "compiler/nn/custom_call.h"
#include "compiler/nn/quantized.h"
#include "compiler/tflite/tflite.h"
#include "compiler/tflite/to_nn/lowerings.h"

enum { WEIGHTS = 1 };

static const Type *declared_type(const Converter *converter, const Value *value)
{
    const Type *type = map_get_pointer(&converter->input_types, value);
    return type ? type : value->type;
}

static int layer_input(const Op *op)
{
    return tfl_code(op) == TFL_TRANSPOSE_CONV || tfl_code(op) == TFL_CONV_3D_TRANSPOSE ? 2 : 0;
}

static bool fits(const Quantization *parameters, const Type *type)
{
    return parameters->axis < 0 || type_dim(type, parameters->axis) == (int64_t)parameters->count;
}

/* The weights of a kernel that takes floats. Older files call their signed bytes uint8. */
static Value *dequantize_hybrid(Builder *b, Value *weights, Quantization parameters)
{
    if (weights->type->element == ELEMENT_U8)
        weights = nn_bitcast(b, weights, ELEMENT_I8);
    parameters.zero_points = NEW_ARRAY(b->context->arena, int64_t, parameters.count);
    Value *real = nn_dequantize(b, weights, &parameters);
    op_set_attr(b->context, real->producer, "dynamic_range", attr_bool(b->context, true));
    return real;
}

static Value *real_input(Converter *converter, Builder *b, const Op *op, int index, Value *x)
{
    Reading reading = tfl_lowerings[tfl_code(op)].reading;
    const Quantization *own = declared_type(converter, op->operands[index])->quantization;
    if (reading == RAW || !type_is_integer(x->type))
        return x;
    if (reading == LAYER || reading == RECURRENT) {
        const Type *input = declared_type(converter, op->operands[layer_input(op)]);
        const Quantization *weights = declared_type(converter, op->operands[WEIGHTS])->quantization;
        if (own && type_is_float(input) && element_info[x->type->element].size == 1)
            return dequantize_hybrid(b, x, *own);
        if (reading == LAYER && index > WEIGHTS && index != layer_input(op) && input->quantization &&
            weights) {
            Quantization sums = quantization_of_sums(b->context, input->quantization->scales[0], weights);
            return nn_dequantize(b, nn_to_vector(b, x), &sums);
        }
    }
    return own ? nn_dequantize(b, x, own) : x;
}

static bool prepare_inputs(Converter *converter, Builder *b, const Op *op, Value **inputs)
{
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = inputs[i]->type;
        b->source = value_constant(inputs[i]) ? value_source(inputs[i]) : op->source;
        const Quantization *parameters = declared_type(converter, op->operands[i])->quantization;
        if (!type->is_tensor && i < 32 && (tfl_lowerings[tfl_code(op)].optional >> i & 1))
            inputs[i] = NULL;
        else if (!type->is_tensor)
            return refuse(b->context, op, "its operand %d is absent", i);
        else if (type->element == ELEMENT_OPAQUE)
            return refuse(b->context, op, "it works on %s", type->opaque);
        else if (type->shape.rank == UNRANKED)
            return refuse(b->context, op, "the rank of '%s' is unknown; give it with --input-shape",
                          value_source(inputs[i]));
        else if (parameters && !fits(parameters, type))
            return refuse(b->context, op, "its operand %d does not have a scale for each channel", i);
        else
            inputs[i] = real_input(converter, b, op, i, inputs[i]);
    }
    b->source = op->source;
    return !failed(b->context);
}

static const Quantization *result_parameters(const Converter *converter, const Op *op, int index)
{
    bool copies = tfl_lowerings[tfl_code(op)].reading == COPIES;
    for (int i = 0; copies && i < op->operand_count; i++) {
        const Type *data = declared_type(converter, op->operands[i]);
        if (data->quantization && data->quantization->axis < 0 &&
            data->element == op->results[index]->type->element)
            return data->quantization;
    }
    return op->results[index]->type->quantization;
}

/* A result in the element type that the file gives it, or NULL. */
static Value *stored_result(const Converter *converter, Builder *b, const Op *op, int index, Value *y)
{
    const Type *type = op->results[index]->type;
    const Quantization *parameters = result_parameters(converter, op, index);
    if (tfl_is_complex(type) && tfl_complex_lowering(op))
        return y;
    if (type_is_float(y->type) && parameters)
        return nn_quantize(b, nn_cast(b, y, ELEMENT_F32), type->element, parameters);
    if (y->type->element == type->element || (type_is_integer(y->type) && type_is_integer(type)))
        return nn_cast(b, y, type->element);
    refuse(b->context, op, "it is said to give %s, but it gives %s", type->text, y->type->text);
    return NULL;
}

static bool lower_builtin(Converter *converter, Builder *b, const Op *op, Value **inputs, Value **results)
{
    const TflLowering *complex_row = tfl_complex_lowering(op);
    const TflLowering *row = complex_row ? complex_row : &tfl_lowerings[tfl_code(op)];
    if (!row->lower || !op->result_count)
        return refuse(b->context, op, "not supported%s", complex_row ? " on complex numbers" : "");
    if (!prepare_inputs(converter, b, op, inputs))
        return false;
    Node node = {.op = op,
                 .context = b->context,
                 .inputs = inputs,
                 .input_count = op->operand_count,
                 .results = results,
                 .variant = row->variant};
    results[0] = row->lower(b, &node);
    if (!results[0] || failed(b->context))
        return false;
    if (row->reading != RECURRENT && op_attr(op, ACTIVATION_ATTR)) {
        int activation = op_choice(op, ACTIVATION_ATTR);
        if (activation >= ACTIVATION_TANH)
            return refuse(b->context, op, "no kernel applies its activation, %s",
                          op_string(op, ACTIVATION_ATTR));
        results[0] = tfl_activate(b, activation, results[0]);
    }
    for (int i = 0; i < op->result_count; i++)
        if (!(results[i] = stored_result(converter, b, op, i, results[i])))
            return false;
    if (tfl_code(op) == TFL_DEQUANTIZE && inputs[0]->type->element == ELEMENT_F16 &&
        value_constant(inputs[0]))
        op_set_attr(b->context, converter->module, HALF_WEIGHTS_ATTR, attr_unit(b->context));
    return true;
}

/* The file does not say whether the operator has side effects. */
static bool lower_custom(const Converter *converter, Builder *b, const Op *op, Value **inputs,
                         Value **results)
{
    Context *context = b->context;
    Values ports = values_join(context, op_operands(op), op_results(op));
    for (int i = 0; i < ports.count; i++) {
        const Type *type = declared_type(converter, ports.items[i]);
        if (type->quantization || type->element == ELEMENT_OPAQUE || type->shape.rank == UNRANKED)
            return refuse(context, op, "a custom call cannot take or give %s", type->text);
    }
    Op *call = build_typed(b, &nn_ops[NN_CUSTOM_CALL], (Values){inputs, op->operand_count},
                           ATTRS({"target", op_attr(op, "custom_code")}, {"config", op_attr(op, "config")},
                                 {"attributes", op_attr(op, "attributes")},
                                 {"computations", op_attr(op, "computations")},
                                 {"has_side_effect", attr_bool(context, true)}),
                           values_types(context, op_results(op)), op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = call->results[i];
    return true;
}

static bool lower(Converter *converter, Builder *b, const Op *op, Value **inputs, Value **results)
{
    ControlLowering *control = tfl_control_lowering(op);
    if (control)
        return control(converter, b, op, inputs, results);
    if (op->info == &tfl_custom_info)
        return lower_custom(converter, b, op, inputs, results);
    if (op->info == &tfl_no_value_info)
        return (results[0] = op->results[0]) != NULL;
    if (op->info == &tfl_constant_info)
        return (results[0] = nn_constant(b, op_constant(op, "value"))) != NULL;
    return lower_builtin(converter, b, op, inputs, results);
}

bool tfl_convert_op(Converter *converter, Builder *b, const Op *op, Map *values)
{
    Context *context = b->context;
    Value **inputs = NEW_ARRAY(context->arena, Value *, op->operand_count + op->result_count);
    Value **results = inputs + op->operand_count;
    for (int i = 0; i < op->operand_count; i++)
        if (!(inputs[i] = map_get_pointer(values, op->operands[i])))
            return false; /* it depends on an op that was refused */
    if (!op_in_dialect(op, "tfl")) {
        op_insert(context, op_clone(context, op, values), b->block, b->before);
        return true;
    }
    b->source = op->source;
    uint32_t first_value = context->next_value;
    if (!lower(converter, b, op, inputs, results) || failed(context))
        return false;
    for (int i = 0; i < op->result_count; i++) {
        if (converter->depth == 0 && results[i]->number >= first_value) {
            results[i]->number = op->results[i]->number;
            results[i]->name = op->results[i]->name;
        }
        *map_slot_pointer(context->arena, values, op->results[i]) = results[i];
    }
    return true;
}

static void note_parameters(Context *context, Op *function, Side side, int index, const Type *type)
{
    const Quantization *parameters = type->quantization;
    if (!parameters || parameters->axis >= 0)
        return;
    function_set_port_attr(context, function, side, index, PORT_SCALE_ATTR,
                           attr_float(context, parameters->scales[0]));
    function_set_port_attr(context, function, side, index, PORT_ZERO_POINT_ATTR,
                           attr_int(context, parameters->zero_points[0]));
}

static void convert_function(Converter *converter, Op *function)
{
    Context *context = converter->context;
    Block *body = op_body(function);
    Map values = {0};
    for (int i = 0; i < body->argument_count; i++) {
        Value *input = body->arguments[i];
        *map_slot_pointer(context->arena, &values, input) = input;
        if (!input->type->quantization)
            continue;
        note_parameters(context, function, INPUTS, i, input->type);
        *map_slot_pointer(context->arena, &converter->input_types, input) = (void *)input->type;
        value_set_type(context, input, type_with_element(context, input->type, input->type->element));
    }
    Op *first = body->first, *terminator = body->last;
    Builder b = builder_before(context, first);
    bool is_whole = true;
    for (const Op *op = first; op != terminator && keep_going(context); op = op->next)
        is_whole &= tfl_convert_op(converter, &b, op, &values);
    for (int i = 0; i < terminator->operand_count && is_whole && !failed(context); i++) {
        Value *old = terminator->operands[i], *output = map_get_pointer(&values, old);
        if (old->type->element == ELEMENT_OPAQUE && old->producer)
            is_whole = refuse(context, old->producer, "its result, a %s, is an output of the model",
                              old->type->text);
        note_parameters(context, function, OUTPUTS, i, declared_type(converter, old));
        op_set_operand(context, terminator, i, output);
    }
    while (is_whole && !failed(context) && first != terminator && !first->erased)
        op_erase(context, terminator->previous);
}

typedef struct {
    Arena *arena;
    Map names;
} Callees;

static void note_callee(void *user, const char *name)
{
    Callees *callees = user;
    *map_slot(callees->arena, &callees->names, text_of(name)) = callees;
}

/* The functions that operators name become regions, and are then of no more use, unless a custom one names
 * them. */
static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Converter converter = {.context = context, .module = module, .functions = symbol_table(context, module)};
    Callees subgraphs = {.arena = context->arena};
    FOR_EACH_NESTED_OP(op, module)
        if (op_in_dialect(op, "tfl"))
            op_visit_symbols(op, note_callee, &subgraphs);
    Map computations = called_computations(context, module, &tfl_custom_info);
    FOR_EACH_FUNCTION(function, module)
        if (map_get(&computations, text_of(symbol_name(function))))
            *map_slot(context->arena, &subgraphs.names, text_of(symbol_name(function))) = NULL;
    FOR_EACH_FUNCTION(function, module)
        if (symbol_is_public(function) || !map_get(&subgraphs.names, text_of(symbol_name(function))))
            convert_function(&converter, function);
    report_refusals(context, "converted");
    if (failed(context))
        return;
    FOR_EACH_FUNCTION(function, module)
        if (!symbol_is_public(function) && map_get(&subgraphs.names, text_of(symbol_name(function))))
            op_erase(context, function);
    erase_dead_ops(context, module);
}

const Pass tfl_to_nn_pass = {
    .name = "tfl-to-nn",
    .summary =
        "Convert TFLite's operators to nn, an integer one to a float op between dequantize and quantize",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
