#include "compiler/ir/builder.h"

#include "compiler/ir/module.h"
#include "compiler/ir/verify.h"

Builder builder_before(Context *context, Op *op)
{
    return (Builder){context, op->block, op, op->source, context->next_value};
}

Builder builder_at_end(Context *context, Block *block, const char *source)
{
    return (Builder){context, block, NULL, source, context->next_value};
}

static const Type **poison_types(Context *context, int count)
{
    const Type **types = NEW_ARRAY(context->arena, const Type *, count);
    if (!context->poison)
        context->poison = type_tensor(context, ELEMENT_F32, UNRANKED_SHAPE);
    for (int i = 0; i < count; i++)
        types[i] = context->poison;
    return types;
}

Value *build_poison(Builder *b)
{
    static const OpInfo poison = {.name = "smelt.poison", .code = -1, .result_count = 1};
    return op_create(b->context, &poison, b->source, NO_VALUES, NO_ATTRS, poison_types(b->context, 1), 1, 0)
        ->results[0];
}

static Op *place(Builder *b, Op *op)
{
    if (!failed(b->context))
        op_insert(b->context, op, b->block, b->before);
    return op;
}

Op *build_typed(Builder *b, const OpInfo *info, Values operands, Attrs attributes,
                const Type *const *result_types, int result_count)
{
    int region_count = info->region_count > 0 ? info->region_count : 0;
    return place(b, op_create(b->context, info, b->source, operands, attributes, result_types, result_count,
                              region_count));
}

Op *build_inferred(Builder *b, const OpInfo *info, Values operands, Attrs attributes, int result_count)
{
    return build_finish(b, build_begin(b, info, operands, attributes, result_count, 0));
}

/* So that equal ops have equal attributes, and dumps stay short. */
static bool is_default(const Op *op, const NamedAttr *attr)
{
    const AttrSpec *spec = op_attr_spec(op->info, attr->name);
    if (!spec || spec->required || spec->kind != attr->value->kind)
        return false;
    switch (spec->kind) {
    case ATTR_BOOL:
    case ATTR_INT:
        return (double)attr->value->integer == spec->otherwise;
    case ATTR_ELEMENT:
        return attr->value->element == spec->otherwise;
    case ATTR_STRING:
        return op_choice(op, attr->name) == 0;
    default:
        return false;
    }
}

Op *build_begin(Builder *b, const OpInfo *info, Values operands, Attrs attributes, int result_count,
                int region_count)
{
    Op *op = op_create(b->context, info, b->source, operands, attributes,
                       poison_types(b->context, result_count), result_count, region_count);
    for (int i = op->attributes.count - 1; i >= 0; i--)
        if (is_default(op, &op->attributes.items[i]))
            op->attributes = attrs_with(b->context, op->attributes, op->attributes.items[i].name, NULL);
    return op;
}

Op *build_finish(Builder *b, Op *op)
{
    const Type **types = poison_types(b->context, op->result_count);
    if (!failed(b->context) && infer_op(b->context, op, types))
        for (int i = 0; i < op->result_count; i++)
            value_set_type(b->context, op->results[i], types[i]);
    return place(b, op);
}

void build_return(Builder *b, Values results)
{
    build_typed(b, &return_info, results, NO_ATTRS, NULL, 0);
}

Values build_inline(Builder *b, const Block *block, Values arguments)
{
    Arena *arena = b->context->arena;
    Map values = {0};
    for (int i = 0; i < block->argument_count && i < arguments.count; i++)
        *map_slot_pointer(arena, &values, block->arguments[i]) = arguments.items[i];
    if (block->argument_count != arguments.count)
        report_error(b->context->diagnostics, b->source, "a function of %d arguments is called with %d",
                     block->argument_count, arguments.count);
    const Op *terminator = block->last;
    if (!terminator)
        return NO_VALUES;
    for (const Op *op = block->first; op != terminator && !failed(b->context); op = op->next)
        place(b, op_clone(b->context, op, &values));
    Value **results = NEW_ARRAY(arena, Value *, terminator->operand_count);
    for (int i = 0; i < terminator->operand_count; i++) {
        Value *mapped = map_get_pointer(&values, terminator->operands[i]);
        results[i] = mapped ? mapped : terminator->operands[i];
    }
    return (Values){results, terminator->operand_count};
}
