/* A custom call with a decomposition becomes a composite. */
#include "compiler/stablehlo/custom_call.h"

#include "compiler/ir/outline.h"
#include "compiler/nn/custom_call.h"
#include "compiler/stablehlo/from_nn/emit.h"

enum { TYPED_FFI = 4 }; /* the API version that takes a dictionary for a config */

static const Attr *computations_of(const Op *call)
{
    return custom_call_computation_count(call) ? op_attr(call, "computations") : NULL;
}

static Attrs as_composite(Context *context, const Op *call, Attrs attrs)
{
    const char *target = op_string(call, "target");
    Attrs own = attrs_with(context, custom_call_attributes(call), COMPOSITE_CONFIG, op_attr(call, "config"));
    own = attrs_with(context, own, COMPOSITE_COMPUTATIONS, computations_of(call));
    if (!strchr(target, '.'))
        target = string_format(context->arena, COMPOSITE_PREFIX "%s", target);
    attrs = attrs_with(context, attrs, "name", attr_string(context, target));
    attrs = attrs_with(context, attrs, "decomposition", op_attr(call, "decomposition"));
    return attrs_with(context, attrs, "composite_attributes",
                      own.count ? attr_dictionary(context, own) : NULL);
}

static Attrs as_custom_call(Context *context, const Op *call, Attrs attrs)
{
    const Attr *config = op_attr(call, "config");
    Attrs own = custom_call_attributes(call);
    if (own.count) {
        config = attr_dictionary(context, attrs_with(context, own, COMPOSITE_CONFIG, config));
        attrs = attrs_with(context, attrs, "api_version", attr_typed_int(context, ELEMENT_I32, TYPED_FFI));
    }
    attrs = attrs_with(context, attrs, "call_target_name", op_attr(call, "target"));
    attrs = attrs_with(context, attrs, "backend_config", config);
    return attrs_with(context, attrs, "called_computations", computations_of(call));
}

bool emit_custom_call(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    const Attr *kept = op_attr(op, "stablehlo");
    Attrs attrs = attrs_with(context, kept ? kept->dictionary : NO_ATTRS, "has_side_effect",
                             op_attr(op, "has_side_effect"));
    bool is_composite = op_has_decomposition(op);
    Op *twin =
        build_typed(b, &hlo_ops[is_composite ? HLO_COMPOSITE : HLO_CUSTOM_CALL], op_operands(op),
                    is_composite ? as_composite(context, op, attrs) : as_custom_call(context, op, attrs),
                    values_types(context, op_results(op)), op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = twin->results[i];
    return true;
}

static const Attr *renamed(Context *context, const Attr *symbol, const char *old, const char *name)
{
    return symbol && text_is(symbol->text, old) ? attr_symbol(context, name) : symbol;
}

void rename_in_custom_calls(Context *context, Op *module, const char *old, const char *name)
{
    FOR_EACH_NESTED_OP(op, module) {
        if (!nn_is(op, NN_CUSTOM_CALL))
            continue;
        int count = custom_call_computation_count(op);
        const Attr **items = NEW_ARRAY(context->arena, const Attr *, count);
        for (int i = 0; i < count; i++)
            items[i] = renamed(context, op_attr(op, "computations")->array.items[i], old, name);
        op_set_attr(context, op, "computations", count ? attr_array(context, items, count) : NULL);
        op_set_attr(context, op, "decomposition", renamed(context, op_attr(op, "decomposition"), old, name));
    }
}
