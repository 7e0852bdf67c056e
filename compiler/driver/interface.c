#include "compiler/driver/interface.h"

static void append_listed(Buffer *list, const char *name)
{
    buffer_format(list, "%s'%s'", list->size ? ", " : "", name);
}

void keep_signatures(Context *context, Op *module, Names keys)
{
    Buffer present = {.arena = context->arena};
    bool *found = NEW_ARRAY(context->arena, bool, keys.count);
    FOR_EACH_FUNCTION(function, module) {
        if (!keys.count || !symbol_is_public(function))
            continue;
        bool is_wanted = false;
        for (size_t i = 0; i < keys.count; i++)
            if (string_equal(keys.items[i], function_signature_key(function)) ||
                string_equal(keys.items[i], symbol_name(function)))
                is_wanted = found[i] = true;
        append_listed(&present, function_signature_key(function));
        symbol_set_public(context, function, is_wanted);
    }
    for (size_t i = 0; i < keys.count; i++)
        if (!found[i])
            report_error(context->diagnostics, NULL, "there is no signature '%s'; the model has %s",
                         keys.items[i], present.size ? present.data : "none");
}

static void apply_input_shape(Context *context, Op *module, const InputShape *input)
{
    Buffer present = {.arena = context->arena};
    bool found = false;
    FOR_EACH_FUNCTION(function, module) {
        for (int i = 0; symbol_is_public(function) && i < op_body(function)->argument_count; i++) {
            Value *argument = op_body(function)->arguments[i];
            const char *name = function_port_name(context, function, INPUTS, i);
            if (argument->type->element != ELEMENT_OPAQUE)
                append_listed(&present, name);
            if (!string_equal(name, input->name))
                continue;
            found = true;
            const Type *asked = type_with_shape(context, argument->type, input->shape);
            if (type_compatible(asked, argument->type))
                value_set_type(context, argument, type_meet(context, argument->type, asked));
            else
                report_error(context->diagnostics, name,
                             "--input-shape asks for %s, but the model's input is %s; only "
                             "unknown sizes can be set",
                             asked->text, argument->type->text);
        }
    }
    if (!found)
        report_error(context->diagnostics, NULL, "--input-shape names '%s', but the model's inputs are %s",
                     input->name, present.size ? present.data : "none");
}

void apply_input_shapes(Context *context, Op *module, const ModelSource *source)
{
    for (size_t i = 0; i < source->input_shape_count; i++)
        apply_input_shape(context, module, &source->input_shapes[i]);
}

/* An argument that stands for a variable is no input. */
static size_t describe_ports(Context *context, const Op *function, Side side, const DriverTensor **described)
{
    Values values = side == INPUTS ? block_arguments(op_body(function)) : function_results(function);
    DriverTensor *tensors = NEW_ARRAY(context->arena, DriverTensor, values.count);
    size_t count = 0;
    for (int i = 0; i < values.count; i++) {
        const Type *type = values.items[i]->type;
        if (!function_port_attr(function, side, i, "tf_saved_model.bound_input"))
            tensors[count++] = (DriverTensor){
                string_printable(context->arena, function_port_name(context, function, side, i)),
                element_info[type->element].numpy_name, type->shape.rank, type->shape.dims};
    }
    *described = tensors;
    return count;
}

void describe_signatures(Context *context, const Op *module, DriverResult *result)
{
    VECTOR(DriverSignature) signatures = {0};
    FOR_EACH_FUNCTION(function, module) {
        if (!symbol_is_public(function))
            continue;
        DriverSignature signature = {.key =
                                         string_printable(context->arena, function_signature_key(function))};
        signature.input_count = describe_ports(context, function, INPUTS, &signature.inputs);
        signature.output_count = describe_ports(context, function, OUTPUTS, &signature.outputs);
        PUSH(context->arena, signatures, signature);
    }
    result->signatures = signatures.items;
    result->signature_count = signatures.count;
}
