#include "compiler/nn/custom_call.h"

#include "compiler/nn/rules.h"

int custom_call_computation_count(const Op *call)
{
    const Attr *list = op_attr(call, "computations");
    return list && list->kind == ATTR_ARRAY ? list->array.count : 0;
}

Text custom_call_config(const Op *call)
{
    const Attr *config = op_attr(call, "config");
    return config && config->kind == ATTR_STRING ? config->text : text_of("");
}

Attrs custom_call_attributes(const Op *call)
{
    const Attr *attributes = op_attr(call, "attributes");
    return attributes && attributes->kind == ATTR_DICTIONARY ? attributes->dictionary : NO_ATTRS;
}

typedef struct {
    Arena *arena;
    Map names;
} NameSet;

static void add_name(void *user, const char *name)
{
    NameSet *set = user;
    *map_slot(set->arena, &set->names, text_of(name)) = (void *)name;
}

Map called_computations(Context *context, const Op *module, const OpInfo *kind)
{
    NameSet set = {.arena = context->arena};
    FOR_EACH_NESTED_OP(op, module)
        if (op->info == kind)
            op_visit_symbols(op, add_name, &set);
    return set.names;
}

bool custom_call_attribute_text(const Attr *attr, Text *text)
{
    if (attr->kind == ATTR_STRING || attr->kind == ATTR_SYMBOL || attr->kind == ATTR_OPAQUE)
        *text = attr->text;
    else if (attr->kind == ATTR_TYPE)
        *text = text_of(attr->type->text);
    else if (attr->kind == ATTR_ELEMENT && attr->element != ELEMENT_OPAQUE)
        *text = text_of(element_info[attr->element].numpy_name);
    else
        return false;
    return true;
}

bool allows_custom_ops(const Op *op)
{
    const Op *module = op_module(op);
    return module && op_attr(module, ALLOW_CUSTOM_OPS_ATTR);
}

static const Type *result_type(const Node *node, const ForeignOp *foreign, const Type *stated)
{
    Context *context = node->context;
    if (stated->is_tensor && stated->element == ELEMENT_OPAQUE) {
        node_refuse(node, "it gives %s", stated->text);
        return NULL;
    }
    if (stated->is_tensor && stated->shape.rank != UNRANKED)
        return stated;
    if (!foreign->inputs.count) {
        node_refuse(node, "the shape of its result is unknown; %s", foreign->advice);
        return NULL;
    }
    const Type *first = foreign->inputs.items[0]->type;
    report_warning_once(context->diagnostics, node->op->source,
                        string_format(context->arena,
                                      "the model does not say what '%s' gives, so that is taken to have the "
                                      "shape of its first input; if it has not, %s",
                                      foreign->target, foreign->advice));
    return stated->is_tensor ? type_with_shape(context, stated, first->shape) : first;
}

Value *lower_to_custom_call(Builder *b, const Node *node, const ForeignOp *foreign)
{
    Context *context = b->context;
    const Op *op = node->op;
    const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        if (!(types[i] = result_type(node, foreign, op->results[i]->type)))
            return NULL;
    int count = foreign->computation_count;
    Op *call =
        build_typed(b, &nn_ops[NN_CUSTOM_CALL], foreign->inputs,
                    ATTRS({"target", attr_string(context, foreign->target)},
                          {"attributes",
                           foreign->attributes.count ? attr_dictionary(context, foreign->attributes) : NULL},
                          {"computations", count ? attr_array(context, foreign->computations, count) : NULL},
                          {"has_side_effect", op->info->traits & PURE ? NULL : attr_bool(context, true)}),
                    types, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        node->results[i] = call->results[i];
    return op->result_count ? call->results[0] : build_poison(b);
}

void shape_custom_call(Context *context, Op *op, const Type **results)
{
    Text target = op_attr(op, "target")->text;
    if (!target.size || strlen(target.data) != target.size)
        op_error(context, op, "needs a name for 'target'");
    for (int i = 0; i < custom_call_computation_count(op); i++)
        if (op_attr(op, "computations")->array.items[i]->kind != ATTR_SYMBOL)
            op_error(context, op, "needs a list of functions, such as [@f, @g], for 'computations'");
    for (int i = 0; i < op->result_count; i++)
        if (!results[i]->is_tensor || results[i]->element == ELEMENT_OPAQUE ||
            results[i]->shape.rank == UNRANKED)
            op_error(context, op, "must give ranked tensors of numbers, not %s", results[i]->text);
}
