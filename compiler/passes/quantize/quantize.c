/* quantize: carries out the annotations. */
#include "compiler/passes/quantize/quantize.h"

#include <math.h>

#include "compiler/passes/layers.h"
#include "compiler/passes/quantize/annotation.h"

enum { UNSIGNED_OFFSET = 128, MAX_FUSING_RANK = 4 };

static bool same_steps(const Op *a, const Op *b)
{
    const Quantization *p = annotated_type(a)->quantization, *q = annotated_type(b)->quantization;
    return annotated_type(a)->element == ELEMENT_I8 && annotated_type(b)->element == ELEMENT_I8 &&
           p->axis < 0 && q->axis < 0 && p->scales[0] == q->scales[0] &&
           p->zero_points[0] == q->zero_points[0];
}

static bool takes_activation(const Op *op)
{
    bool is_arithmetic = nn_is(op, NN_ADD) || nn_is(op, NN_SUB) || nn_is(op, NN_MUL) || nn_is(op, NN_DENSE);
    return nn_is(op, NN_CONV) ? value_rank(op->results[0]) == MAX_FUSING_RANK
                              : is_arithmetic && value_rank(op->results[0]) <= MAX_FUSING_RANK;
}

/* Mostly the integers saturate where the activation would cut off, and it can go. Else it joins the op
 * before. */
static void merge_activation(Context *context, Op *activation)
{
    Op *before = annotation_of(activation->operands[0]), *after = annotation_after(activation->results[0]);
    if (!before || !after || !same_steps(before, after) || op_stays_float(activation))
        return;
    const Quantization *steps = annotated_type(after)->quantization;
    bool is_relu = nn_is(activation, NN_RELU);
    double lowest = is_relu ? 0 : op_float(activation, "min"),
           highest = is_relu ? INFINITY : op_float(activation, "max");
    if (round(lowest / steps->scales[0]) + (double)steps->zero_points[0] <= INT8_MIN &&
        round(highest / steps->scales[0]) + (double)steps->zero_points[0] >= INT8_MAX) {
        value_replace_uses(context, after->results[0], before->results[0]);
        op_erase(context, after);
        erase_if_dead(context, activation);
    } else if (lowest == 0 && (is_relu || highest == 6) && nn_sole_reader(before->results[0]) == activation &&
               takes_activation(before->operands[0]->producer)) {
        op_set_attr(context, before, "type", NULL);
    }
}

/* The annotation's parameters, for integers stored as `element`. They become the port's attributes. */
static Quantization label_port(Context *context, Op *function, Side side, int index, const Op *annotation,
                               Element element)
{
    Quantization parameters = *annotated_type(annotation)->quantization;
    int64_t *zero_point = NEW(context->arena, int64_t);
    *zero_point = parameters.zero_points[0] + (element == ELEMENT_U8 ? UNSIGNED_OFFSET : 0);
    function_set_port_attr(context, function, side, index, PORT_SCALE_ATTR,
                           attr_float(context, parameters.scales[0]));
    function_set_port_attr(context, function, side, index, PORT_ZERO_POINT_ATTR,
                           attr_int(context, *zero_point));
    return (Quantization){-1, 1, parameters.scales, zero_point};
}

static void make_ports_integers(Context *context, Op *function, const Element sides[2])
{
    Element element = sides[OUTPUTS];
    Block *body = op_body(function);
    for (int i = 0; element != ELEMENT_F32 && i < body->last->operand_count && !failed(context); i++) {
        Value *output = body->last->operands[i];
        if (!annotation_of(output))
            continue;
        Builder b = builder_before(context, body->last);
        b.source = value_source(output);
        Quantization parameters = label_port(context, function, OUTPUTS, i, output->producer, element);
        op_set_operand(context, body->last, i, nn_quantize(&b, output, element, &parameters));
    }
    element = sides[INPUTS];
    for (int i = 0; element != ELEMENT_F32 && i < body->argument_count && !failed(context); i++) {
        Value *input = body->arguments[i];
        Op *annotation = value_has_one_use(input) ? annotation_after(input) : NULL;
        if (!annotation)
            continue;
        Builder b = builder_before(context, annotation);
        Quantization parameters = label_port(context, function, INPUTS, i, annotation, element);
        value_set_type(context, input, type_with_element(context, input->type, element));
        context_forget(context);
        op_set_operand(context, annotation, 0, nn_dequantize(&b, input, &parameters));
    }
}

/* Weights that several layers share stay one constant. Each layer has its own dequantize, which in a loop
 * must stand beside it. */
static Value *round_once(Builder *b, const Op *annotation, Map *rounded)
{
    Value *x = annotation->operands[0];
    if (!value_constant(x))
        return round_as_annotated(b, annotation, x);
    const void *parts[] = {x, annotated_type(annotation), op_bool(annotation, "dynamic_range") ? x : NULL};
    Text key = {arena_copy(b->context->arena, (const void *)parts, sizeof parts), sizeof parts};
    void **slot = map_slot(b->context->arena, rounded, key);
    Builder early = builder_before(b->context, x->producer->next);
    early.source = b->source;
    Value *first = *slot = *slot ? *slot : round_as_annotated(&early, annotation, x);
    return nn_producer(first, NN_DEQUANTIZE) ? nn_op_like(b, first->producer, op_operands(first->producer))
                                             : first;
}

static void quantize_function(Context *context, Op *function, const Element sides[2])
{
    FOR_EACH_NESTED_OP(op, function)
        if (nn_is(op, NN_RELU) || nn_is(op, NN_CLAMP))
            merge_activation(context, op);
    if (symbol_is_public(function))
        make_ports_integers(context, function, sides);
    Map rounded = {0};
    FOR_EACH_NESTED_OP(op, function) {
        if (!nn_is(op, NN_ANNOTATE) || !keep_going(context))
            continue;
        const Type *type = annotated_type(op);
        if (type && type->element == ELEMENT_F16)
            op_set_attr(context, op_module(function), HALF_WEIGHTS_ATTR, attr_unit(context));
        Builder b = builder_before(context, op);
        Value *result = round_once(&b, op, &rounded);
        if (!failed(context))
            replace_op(&b, op, &result);
    }
    erase_dead_ops(context, function);
}

static Element port_element(Context *context, const char *name)
{
    Element element = string_equal(name, "int8")    ? ELEMENT_I8
                      : string_equal(name, "uint8") ? ELEMENT_U8
                                                    : ELEMENT_F32;
    if (*name && !string_equal(name, element_info[element].numpy_name))
        report_error(context->diagnostics, NULL,
                     "quantize: the io-type must be float32, int8 or uint8, not '%s'", name);
    return element;
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    const char *names = pass->texts[0], *comma = strchr(names, ',');
    Element sides[2];
    sides[INPUTS] = port_element(context, text_to_string(context->arena, (Text){names, strcspn(names, ",")}));
    sides[OUTPUTS] = comma ? port_element(context, comma + 1) : sides[INPUTS];
    op_set_attr(context, module, CALIBRATION_ATTR, NULL);
    op_set_attr(context, module, LAYER_ERRORS_ATTR, NULL);
    FOR_EACH_FUNCTION(function, module)
        if (!failed(context))
            quantize_function(context, function, sides);
}

const Pass quantize_pass = {
    .name = "quantize",
    .summary =
        "Store each annotated constant in its type, and put quantize and dequantize around the integer ops",
    .anchor = ANCHOR_MODULE,
    .options =
        (const PassOption[]){
            {.name = "io-type",
             .summary =
                 "float32 (the default), int8 or uint8, for the annotated inputs and outputs; or IN,OUT",
             .is_text = true},
            {0}},
    .changes_values = true,
    .run = run,
};
