#include "compiler/ir/defaults.h"

const Attr *op_attr_or_default(Context *context, const Op *op, const char *name)
{
    const AttrSpec *spec = op_attr_spec(op->info, name);
    if (!spec || op_attr(op, name))
        return op_attr(op, name);
    switch (spec->kind) {
    case ATTR_BOOL:
        return attr_bool(context, op_bool(op, name));
    case ATTR_INT:
        return attr_int(context, op_int(op, name));
    case ATTR_FLOAT:
        return attr_float(context, op_float(op, name));
    case ATTR_ELEMENT:
        return attr_element(context, op_element(op, name));
    case ATTR_STRING:
        return attr_bytes(context, (Text){spec->choices, spec->choices ? strcspn(spec->choices, "|") : 0});
    default:
        return NULL;
    }
}
