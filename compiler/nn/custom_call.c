#include "compiler/nn/custom_call.h"

#include "compiler/nn/rules.h"

int custom_call_computation_count(const Op *call)
{
    const Attr *list = op_attr(call, "computations");
    return list && list->kind == ATTR_ARRAY ? list->array.count : 0;
}

const char *custom_call_computation(const Op *call, int index)
{
    return op_attr(call, "computations")->array.items[index]->text.data;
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
