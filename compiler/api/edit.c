/* Building, changing and erasing ops. An edit that leaves its op ill-formed is taken back. */
#include "compiler/api/api.h"
#include "compiler/ir/outline.h"
#include "compiler/ir/verify.h"
#include "compiler/nn/build.h"

static bool find_place(SmeltIr *ir, SmeltIrOp *handle, Builder *b)
{
    Op *place = api_writable(ir) ? api_op(ir, handle, "place") : NULL;
    if (!place)
        return false;
    if (!op_function(place)) {
        op_error(ir->context, place, "is no place for an op; give a function, or an op in one");
        return false;
    }
    *b = builder_before(ir->context, place->info == &function_info ? op_body(place)->last : place);
    return true;
}

static bool check_buildable(SmeltIr *ir, const OpInfo *info)
{
    return !(info->traits & (TERMINATOR | SYMBOL) || info == &module_info) ||
           api_error(ir,
                     "'%s' cannot be made this way; there are calls of their own for functions and outputs",
                     info->name);
}

/* With `infers`, the op's rule gives the types of its results; otherwise it must agree with them. */
static bool check_op(Context *context, Op *op, bool infers)
{
    const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
    for (int i = 0, is_inferred = infer_op(context, op, types); is_inferred && i < op->result_count; i++) {
        if (infers && types[i] == context->poison)
            op_error(context, op, "needs its result types to be given");
        else if (infers)
            value_set_type(context, op->results[i], types[i]);
        else if (!type_compatible(types[i], op->results[i]->type))
            op_error(context, op, "gives %s, not %s", types[i]->text, op->results[i]->type->text);
    }
    return !failed(context);
}

static SmeltIrOp *place_op(SmeltIr *ir, const Builder *b, Op *op, bool infers)
{
    Context *context = ir->context;
    uint64_t changes = context->changes;
    int depth = 0;
    for (const Op *outer = b->before; outer->block && op->region_count; outer = outer->block->parent)
        depth++;
    if (depth > MAX_REGION_DEPTH)
        op_error(context, op, "would lie within more than %d regions, the limit", MAX_REGION_DEPTH);
    for (const Op *inner = op; inner && !failed(context); inner = op_walk_next(op, inner))
        for (int i = 0; i < inner->operand_count; i++)
            if (!value_is_within(inner->operands[i], op))
                api_check_visible(ir, inner->operands[i], b->before);
    if (!failed(context)) {
        op_insert(context, op, b->block, b->before);
        if (check_op(context, op, infers))
            return api_op_handle(ir, op);
    }
    op_erase(context, op);
    context->changes = changes;
    return NULL;
}

static const OpInfo *find_op(SmeltIr *ir, const char *name)
{
    if (!api_given(ir, name, "op's name"))
        return NULL;
    const OpInfo *info = strchr(name, '.') ? op_info_find(ir->context, name) : NULL;
    if (!info) {
        const char *names[NN_OP_COUNT];
        for (int code = 0; code < NN_OP_COUNT; code++)
            names[code] = nn_ops[code].name;
        api_error(ir, "unknown op '%s'%s", name,
                  suggest_names(ir->context->arena, text_of(name), names, NN_OP_COUNT));
    }
    return info && check_buildable(ir, info) ? info : NULL;
}

/* People write `max = 6` where the op needs a float. */
static const Attr *fitted_attr(Context *context, const OpInfo *info, const char *name, const Attr *attr)
{
    const AttrSpec *spec = op_attr_spec(info, name);
    bool is_whole_float = spec && spec->kind == ATTR_FLOAT && attr && attr->kind == ATTR_INT;
    return is_whole_float ? attr_float(context, (double)attr->integer) : attr;
}

SmeltIrOp *smelt_ir_build(SmeltIr *ir, SmeltIrOp *place, const char *name, SmeltIrValue *const *operands,
                          size_t operand_count, const char *attributes, const char *types)
{
    API_ENTER(ir, NULL);
    Builder b;
    Values values;
    const OpInfo *info = find_place(ir, place, &b) ? find_op(ir, name) : NULL;
    if (!info || !api_values(ir, operands, operand_count, &values))
        return NULL;
    int count = info->result_count;
    Attrs attrs = attributes ? api_parse_attributes(ir, attributes) : NO_ATTRS;
    const Type *const *given = types ? api_parse_types(ir, types, &count) : NULL;
    if (!types && count && (count == ANY_COUNT || !info->infer))
        api_error(ir, "the result types of '%s' do not follow from its operands; give them", info->name);
    if (failed(ir->context))
        return NULL;
    Op *op = build_begin(&b, info, values, attrs, count, 0);
    for (int i = 0; i < attrs.count; i++) {
        NamedAttr attr = attrs.items[i];
        const Attr *fitted = fitted_attr(ir->context, info, attr.name, attr.value);
        if (fitted != attr.value)
            op_set_attr(ir->context, op, attr.name, fitted);
    }
    for (int i = 0; given && i < count; i++)
        op->results[i]->type = given[i];
    return place_op(ir, &b, op, !types);
}

SmeltIrValue *smelt_ir_build_constant(SmeltIr *ir, SmeltIrOp *place, const char *type, const void *data,
                                      size_t size)
{
    API_ENTER(ir, NULL);
    Builder b;
    const Type *own = find_place(ir, place, &b) ? api_parse_type(ir, type) : NULL;
    if (!own || (size && !api_given(ir, data, "data")))
        return NULL;
    if (!type_is_static(own) || own->quantization || own->element == ELEMENT_OPAQUE)
        api_error(ir, "a constant needs known sizes and plain elements, not %s", own->text);
    else if (size != type_bytes(own))
        api_error(ir, "%s needs %zu bytes of data, not %zu", own->text, type_bytes(own), size);
    if (failed(ir->context))
        return NULL;
    uint8_t *copy = arena_copy(ir->context->arena, data, size);
    for (size_t i = 0; own->element == ELEMENT_BOOL && i < size; i++)
        copy[i] = copy[i] != 0;
    return api_value_handle(ir, nn_constant(&b, constant_view(ir->context, own, copy)));
}

/* The users were checked against the old type, and need a rank where they had one. */
static bool check_substitute(SmeltIr *ir, const Value *old, const Value *new)
{
    return (type_compatible(old->type, new->type) &&
            (value_rank(new) != UNRANKED || value_rank(old) == UNRANKED)) ||
           api_error(ir, "%s cannot take the place of %s", new->type->text, old->type->text);
}

SmeltIrOp *smelt_ir_copy(SmeltIr *ir, SmeltIrOp *place, SmeltIrOp *op, SmeltIrValue *const *from,
                         SmeltIrValue *const *to, size_t count)
{
    API_ENTER(ir, NULL);
    Builder b;
    Values old, new;
    const Op *original = find_place(ir, place, &b) ? api_op(ir, op, "op") : NULL;
    if (!original || !check_buildable(ir, original->info) || !api_values(ir, from, count, &old) ||
        !api_values(ir, to, count, &new))
        return NULL;
    /* An op with a rule takes its types from its new operands. Any other keeps its own. */
    bool infers = false;
    Map values = {0};
    for (int i = 0; i < old.count; i++) {
        *map_slot_pointer(ir->context->arena, &values, old.items[i]) = new.items[i];
        if (original->info->infer && !original->region_count)
            infers |= old.items[i]->type != new.items[i]->type;
        else if (!check_substitute(ir, old.items[i], new.items[i]))
            return NULL;
    }
    return place_op(ir, &b, op_clone(ir->context, original, &values), infers);
}

bool smelt_ir_set_operand(SmeltIr *ir, SmeltIrOp *op, size_t index, SmeltIrValue *value)
{
    API_ENTER(ir, false);
    Op *own = api_writable(ir) ? api_op(ir, op, "op") : NULL;
    Value *new = own &&api_index(ir, own, "operand", index, own->operand_count) ? api_value(ir, value) : NULL;
    if (!new || !api_check_visible(ir, new, own))
        return false;
    Value *old = own->operands[index];
    /* A function gives whatever it returns, but a region must yield what its op gives. */
    if (own->info->traits & TERMINATOR && own->info != &return_info && !check_substitute(ir, old, new))
        return false;
    op_set_operand(ir->context, own, (int)index, new);
    context_forget(ir->context);
    if (!check_op(ir->context, own, false))
        op_set_operand(ir->context, own, (int)index, old);
    return !failed(ir->context);
}

bool smelt_ir_set_attribute(SmeltIr *ir, SmeltIrOp *op, const char *name, const char *text)
{
    API_ENTER(ir, false);
    Op *own = api_writable(ir) ? api_op(ir, op, "op") : NULL;
    if (!own || !api_given(ir, name, "attribute's name"))
        return false;
    if (string_equal(name, "sym_name"))
        return api_error(ir, "'sym_name' cannot be set; rename the function instead");
    const Attr *old = op_attr(own, name), *new = text ? api_parse_attribute(ir, text) : NULL;
    if (failed(ir->context))
        return false;
    name = text_to_string(ir->context->arena, text_of(name));
    op_set_attr(ir->context, own, name, fitted_attr(ir->context, own->info, name, new));
    context_forget(ir->context);
    if (!check_op(ir->context, own, false))
        op_set_attr(ir->context, own, name, old);
    return !failed(ir->context);
}

/* So that a dump shows the new op under the old one's name. */
static void exchange_names(Value *old, Value *new)
{
    if (old->uses || !old->producer || !new->producer || old->producer->block != new->producer->block ||
        new->name || new->number < old->number)
        return;
    uint32_t number = new->number;
    new->number = old->number;
    new->name = old->name;
    old->number = number;
    old->name = NULL;
}

bool smelt_ir_replace(SmeltIr *ir, SmeltIrValue *value, SmeltIrValue *replacement)
{
    API_ENTER(ir, false);
    Value *old = api_writable(ir) ? api_value(ir, value) : NULL,
          *new = old ? api_value(ir, replacement) : NULL;
    if (!new || !check_substitute(ir, old, new))
        return false;
    VECTOR(Use) uses = {0};
    FOR_EACH_USE(use, old)
        if (api_is_visible(ir, new, use->user))
            PUSH(ir->context->arena, uses, *use);
    if (old->uses && !uses.count)
        return api_check_visible(ir, new, old->uses->user);
    for (size_t i = 0; i < uses.count; i++)
        op_set_operand(ir->context, uses.items[i].user, uses.items[i].index, new);
    if (uses.count)
        exchange_names(old, new);
    context_forget(ir->context);
    return true;
}

bool smelt_ir_erase(SmeltIr *ir, SmeltIrOp *op)
{
    API_ENTER(ir, false);
    Op *own = api_writable(ir) ? api_op(ir, op, "op") : NULL;
    if (!own)
        return false;
    if (!own->block || own->info->traits & TERMINATOR)
        return op_error(ir->context, own, "cannot be erased by itself");
    for (int i = 0; i < own->result_count; i++)
        if (own->results[i]->uses)
            return op_error(ir->context, own,
                            "cannot be erased while its result %d is used; replace that first", i);
    op_erase(ir->context, own);
    context_forget(ir->context);
    return true;
}
