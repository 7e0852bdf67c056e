#include "compiler/ir/module.h"

static const AttrSpec function_attrs[] = {
    {.name = "sym_name", .kind = ATTR_STRING, .required = true},
    {.name = "sym_visibility", .kind = ATTR_STRING, .choices = "public|private|nested"},
    {.name = SIGNATURE_ATTR, .kind = ATTR_STRING},
    {0},
};

const OpInfo module_info = {.name = "builtin.module", .code = -1, .region_count = 1, .any_attributes = true};
const OpInfo function_info = {.name = "func.func",
                              .code = -1,
                              .traits = SYMBOL,
                              .region_count = 1,
                              .attributes = function_attrs,
                              .any_attributes = true};
const OpInfo return_info = {
    .name = "func.return", .code = -1, .traits = PURE | TERMINATOR, .max_operands = ANY_COUNT};

struct Ports {
    VECTOR(Attrs) sides[2];
};

Op *module_create(Context *context)
{
    return op_create(context, &module_info, "", NO_VALUES, NO_ATTRS, NULL, 0, 1);
}

static Op *enclosing(const Op *op, const OpInfo *info)
{
    while (op && op->info != info)
        op = op->block ? op->block->parent : NULL;
    return (Op *)op;
}

Op *op_module(const Op *op)
{
    return enclosing(op, &module_info);
}

Op *op_function(const Op *op)
{
    return enclosing(op, &function_info);
}

Op *function_at_or_after(Op *op)
{
    while (op && op->info != &function_info)
        op = op->next;
    return op;
}

Op *function_create(Context *context, Op *module, const char *name, bool is_public)
{
    Op *function = op_create(context, &function_info, "", NO_VALUES,
                             ATTRS({"sym_name", attr_string(context, name)}), NULL, 0, 1);
    symbol_set_public(context, function, is_public);
    op_insert(context, function, op_body(module), NULL);
    return function;
}

Values function_results(const Op *function)
{
    const Op *last = op_body(function)->last;
    return last && last->info == &return_info ? op_operands(last) : NO_VALUES;
}

const char *function_signature_key(const Op *function)
{
    if (op_attr(function, SIGNATURE_ATTR))
        return op_string(function, SIGNATURE_ATTR);
    return string_equal(symbol_name(function), "main") ? "serving_default" : symbol_name(function);
}

Attrs function_port_attrs(const Op *function, Side side, int index)
{
    const struct Ports *ports = function->ports;
    return ports && (size_t)index < ports->sides[side].count ? ports->sides[side].items[index] : NO_ATTRS;
}

const Attr *function_port_attr(const Op *function, Side side, int index, const char *name)
{
    return attrs_find(function_port_attrs(function, side, index), name);
}

void function_set_port_attr(Context *context, Op *function, Side side, int index, const char *name,
                            const Attr *value)
{
    Attrs old = function_port_attrs(function, side, index);
    if (attr_equal(attrs_find(old, name), value))
        return;
    if (!function->ports)
        function->ports = NEW(context->arena, struct Ports);
    while (function->ports->sides[side].count <= (size_t)index)
        PUSH(context->arena, function->ports->sides[side], NO_ATTRS);
    function->ports->sides[side].items[index] = attrs_with(context, old, name, value);
    context->changes++;
}

void function_copy_ports(Context *context, const Op *from, Op *to)
{
    to->ports = NEW(context->arena, struct Ports);
    for (Side side = INPUTS; from->ports && side <= OUTPUTS; side++)
        for (size_t i = 0; i < from->ports->sides[side].count; i++)
            PUSH(context->arena, to->ports->sides[side], from->ports->sides[side].items[i]);
}

const char *function_port_name(Context *context, const Op *function, Side side, int index)
{
    const Attr *name = function_port_attr(function, side, index, INTERFACE_NAME_ATTR);
    if (name && name->kind == ATTR_STRING)
        return name->text.data;
    return string_format(context->arena, "%s%d", side == INPUTS ? "arg" : "result", index);
}

void function_remove_argument(Context *context, Op *function, int index)
{
    if (function->ports && (size_t)index < function->ports->sides[INPUTS].count) {
        Attrs *items = function->ports->sides[INPUTS].items;
        size_t count = --function->ports->sides[INPUTS].count;
        memmove(&items[index], &items[index + 1], (count - (size_t)index) * sizeof *items);
    }
    block_remove_argument(context, op_body(function), index);
}

const char *symbol_name(const Op *op)
{
    return op_string(op, "sym_name");
}

bool symbol_is_public(const Op *op)
{
    return op->info == &function_info && op_choice(op, "sym_visibility") == 0;
}

void symbol_set_public(Context *context, Op *function, bool is_public)
{
    op_set_attr(context, function, "sym_visibility", is_public ? NULL : attr_string(context, "private"));
}

Op *symbol_find(const Op *module, const char *name)
{
    FOR_EACH_OP(op, op_body(module))
        if (op_attr(op, "sym_name") && string_equal(symbol_name(op), name))
            return op;
    return NULL;
}

Map symbol_table(Context *context, const Op *module)
{
    Map table = {0};
    FOR_EACH_OP(op, op_body(module))
        if (op_attr(op, "sym_name"))
            *map_slot(context->arena, &table, text_of(symbol_name(op))) = op;
    return table;
}

const char *symbol_unique_name(Context *context, const Op *module, const char *stem)
{
    if (!symbol_find(module, stem))
        return stem;
    Map taken = symbol_table(context, module);
    for (size_t number = taken.count;; number++) {
        const char *name = string_format(context->arena, "%s_%zu", stem, number);
        if (!map_get(&taken, text_of(name)))
            return name;
    }
}

static void visit_symbols(const Attr *attr, void (*visit)(void *user, const char *name), void *user)
{
    if (attr->kind == ATTR_SYMBOL)
        visit(user, attr->text.data);
    for (int i = 0; attr->kind == ATTR_ARRAY && i < attr->array.count; i++)
        visit_symbols(attr->array.items[i], visit, user);
    for (int i = 0; attr->kind == ATTR_DICTIONARY && i < attr->dictionary.count; i++)
        visit_symbols(attr->dictionary.items[i].value, visit, user);
}

void op_visit_symbols(const Op *op, void (*visit)(void *user, const char *name), void *user)
{
    for (int i = 0; i < op->attributes.count; i++)
        visit_symbols(op->attributes.items[i].value, visit, user);
    for (Side side = INPUTS; op->ports && side <= OUTPUTS; side++)
        for (size_t i = 0; i < op->ports->sides[side].count; i++)
            visit_symbols(&(Attr){ATTR_DICTIONARY, .dictionary = op->ports->sides[side].items[i]}, visit,
                          user);
}

bool op_has_decomposition(const Op *op)
{
    return op->info->traits & CUSTOM && op_attr(op, "decomposition");
}

const char *call_callee(const Op *call)
{
    if (op_has_decomposition(call))
        return op_string(call, "decomposition");
    for (int i = 0; i < call->attributes.count; i++)
        if (call->attributes.items[i].value->kind == ATTR_SYMBOL)
            return call->attributes.items[i].value->text.data;
    return "";
}
