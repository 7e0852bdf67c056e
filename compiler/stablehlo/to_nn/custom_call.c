/* Custom calls and composites. */
#include "compiler/stablehlo/custom_call.h"

#include "compiler/ir/outline.h"
#include "compiler/nn/custom_call.h"
#include "compiler/stablehlo/to_nn/node.h"

/* Takes the attribute off the list. NULL if it is absent or says nothing. */
static const Attr *take(Context *context, Attrs *attrs, const char *name)
{
    const Attr *attr = attrs_find(*attrs, name);
    *attrs = attrs_with(context, *attrs, name, NULL);
    bool is_empty = !attr || (attr->kind == ATTR_STRING && !attr->text.size) ||
                    (attr->kind == ATTR_INTS && !attr->ints.count) ||
                    (attr->kind == ATTR_BOOL && !attr->integer) ||
                    (attr->kind == ATTR_DICTIONARY && !attr->dictionary.count);
    return is_empty ? NULL : attr;
}

static const Attr *dictionary_unless_empty(Context *context, Attrs attrs)
{
    return attrs.count ? attr_dictionary(context, attrs) : NULL;
}

static Value *build_call(Builder *b, const Node *node, NnOp code, Attrs attributes)
{
    int count = node->op->result_count;
    Op *call = build_typed(b, &nn_ops[code], node_inputs(node, 0, node->input_count), attributes,
                           values_types(b->context, op_results(node->op)), count);
    for (int i = 0; i < count; i++)
        node->results[i] = call->results[i];
    return count ? node->results[0] : build_poison(b);
}

/* `settings` is a config, a dictionary or NULL, and `rest` holds what is still to be taken. */
static Value *build_custom_call(Builder *b, const Node *node, const char *target, const Attr *settings,
                                Attrs rest)
{
    Context *context = b->context;
    bool is_dictionary = settings && settings->kind == ATTR_DICTIONARY;
    Attrs attributes = is_dictionary ? settings->dictionary : NO_ATTRS;
    const Attr *config = is_dictionary ? take(context, &attributes, COMPOSITE_CONFIG) : settings;
    const Attr *computations = hlo_is(node->op, HLO_COMPOSITE)
                                   ? take(context, &attributes, COMPOSITE_COMPUTATIONS)
                                   : take(context, &rest, "called_computations");
    const Attr *effect = take(context, &rest, "has_side_effect");
    const Attr *decomposition = take(context, &rest, "decomposition");
    return build_call(b, node, NN_CUSTOM_CALL,
                      ATTRS({"target", attr_string(context, target)}, {"config", config},
                            {"attributes", dictionary_unless_empty(context, attributes)},
                            {"computations", computations}, {"has_side_effect", effect},
                            {"decomposition", decomposition},
                            {"stablehlo", dictionary_unless_empty(context, rest)}));
}

/* JAX emits these by itself, for ops such as linalg.solve, and nothing but XLA has them. */
static bool is_kernel_of_xla(const char *target)
{
    static const char *const prefixes[] = {
        "lapack_",    "blas_",      "cusolver",        "cublas",         "cusparse",
        "cu_",        "hipsolver",  "ducc_",           "xla_",           "mhlo.",
        "stablehlo.", "ApproxTopK", "tpu_custom_call", "shape_assertion"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(text_of(target), prefixes[i]))
            return true;
    return false;
}

Value *hlo_custom_call(Builder *b, const Node *node)
{
    Context *context = b->context;
    const char *target = op_string(node->op, "call_target_name");
    /* These only say how a value is spread over devices. */
    if (string_equal(target, "Sharding") || string_equal(target, "annotate_device_placement"))
        return hlo_identity(b, node);
    if (is_kernel_of_xla(target) && !allows_custom_ops(node->op))
        return node_refuse(node, "it calls '%s', which is outside the model" ALLOW_CUSTOM_OPS_ADVICE,
                           string_printable(context->arena, target));
    Attrs rest = attrs_with(context, node->op->attributes, "call_target_name", NULL);
    const Attr *settings = take(context, &rest, "backend_config");
    return build_custom_call(b, node, target, settings, rest);
}

Value *hlo_composite(Builder *b, const Node *node)
{
    Context *context = b->context;
    const char *name = op_string(node->op, "name");
    const Attr *decomposition = op_attr(node->op, "decomposition");
    if (!decomposition)
        return node_refuse(node, "it lacks its `decomposition`");
    /* That is only how JAX writes an op that StableHLO lacks. */
    if (text_starts_with(text_of(name), "chlo."))
        return build_call(b, node, NN_CALL, ATTRS({"callee", decomposition}));
    if (text_starts_with(text_of(name), COMPOSITE_PREFIX) && !strchr(name + strlen(COMPOSITE_PREFIX), '.'))
        name += strlen(COMPOSITE_PREFIX);
    Attrs rest = attrs_with(context, node->op->attributes, "name", NULL);
    const Attr *settings = take(context, &rest, "composite_attributes");
    return build_custom_call(b, node, name, settings, rest);
}
