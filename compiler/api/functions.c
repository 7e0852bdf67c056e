/* Functions: their interfaces, their names, and copies of them. */
#include "compiler/api/api.h"
#include "compiler/ir/outline.h"

SmeltIrOp *smelt_ir_function(SmeltIr *ir, SmeltIrOp *module, const char *name)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op_of_kind(ir, module, &module_info);
    if (!own || !api_given(ir, name, "name"))
        return NULL;
    Op *function = symbol_find(own, name);
    if (function && function->info == &function_info)
        return api_op_handle(ir, function);
    api_error(ir, "the module has no function named '%s'", name);
    return NULL;
}

static Values ports_of(const Op *function, Side side)
{
    return side == INPUTS ? block_arguments(op_body(function)) : function_results(function);
}

static SmeltIrValues port_handles(SmeltIr *ir, SmeltIrOp *function, Side side)
{
    API_ENTER(ir, (SmeltIrValues){0});
    const Op *own = api_op_of_kind(ir, function, &function_info);
    return own ? api_value_handles(ir, ports_of(own, side)) : (SmeltIrValues){0};
}

SmeltIrValues smelt_ir_inputs(SmeltIr *ir, SmeltIrOp *function)
{
    return port_handles(ir, function, INPUTS);
}

SmeltIrValues smelt_ir_outputs(SmeltIr *ir, SmeltIrOp *function)
{
    return port_handles(ir, function, OUTPUTS);
}

static const char *port_name(SmeltIr *ir, SmeltIrOp *function, Side side, size_t index)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op_of_kind(ir, function, &function_info);
    return own && api_index(ir, own, side == INPUTS ? "input" : "output", index, ports_of(own, side).count)
               ? function_port_name(ir->context, own, side, (int)index)
               : NULL;
}

const char *smelt_ir_input_name(SmeltIr *ir, SmeltIrOp *function, size_t index)
{
    return port_name(ir, function, INPUTS, index);
}

const char *smelt_ir_output_name(SmeltIr *ir, SmeltIrOp *function, size_t index)
{
    return port_name(ir, function, OUTPUTS, index);
}

static bool check_name_free(SmeltIr *ir, const Op *module, const char *name)
{
    if (!api_given(ir, name, "name"))
        return false;
    if (!name[0])
        return api_error(ir, "a function's name cannot be empty");
    return !symbol_find(module, name) ||
           api_error(
               ir,
               "the name '%s' is taken in that module; give this one another name, rename the old one, or "
               "erase the old one first to replace it",
               name);
}

SmeltIrOp *smelt_ir_add_function(SmeltIr *ir, SmeltIrOp *module, const char *name, bool is_public)
{
    API_ENTER(ir, NULL);
    Op *own = api_writable(ir) ? api_op_of_kind(ir, module, &module_info) : NULL;
    if (!own || !check_name_free(ir, own, name))
        return NULL;
    Op *function = function_create(ir->context, own, name, is_public);
    Builder b = builder_at_end(ir->context, op_body(function), "");
    build_return(&b, NO_VALUES);
    return api_op_handle(ir, function);
}

/* Of the port that is about to be added. */
static bool name_port(SmeltIr *ir, Op *function, Side side, const char *name)
{
    int count = ports_of(function, side).count;
    for (int i = 0; name && i < count; i++)
        if (string_equal(function_port_name(ir->context, function, side, i), name))
            return api_error(ir, "the function has an %s named '%s' already",
                             side == INPUTS ? "input" : "output", name);
    if (name)
        function_set_port_attr(ir->context, function, side, count, INTERFACE_NAME_ATTR,
                               attr_string(ir->context, name));
    return true;
}

SmeltIrValue *smelt_ir_add_input(SmeltIr *ir, SmeltIrOp *function, const char *type, const char *name)
{
    API_ENTER(ir, NULL);
    Op *own = api_writable(ir) ? api_op_of_kind(ir, function, &function_info) : NULL;
    const Type *parsed = own ? api_parse_type(ir, type) : NULL;
    return parsed && name_port(ir, own, INPUTS, name)
               ? api_value_handle(ir, block_add_argument(ir->context, op_body(own), parsed))
               : NULL;
}

bool smelt_ir_add_output(SmeltIr *ir, SmeltIrOp *function, SmeltIrValue *value, const char *name)
{
    API_ENTER(ir, false);
    Op *own = api_writable(ir) ? api_op_of_kind(ir, function, &function_info) : NULL;
    Value *output = own ? api_value(ir, value) : NULL;
    if (!output || !api_check_visible(ir, output, op_body(own)->last) || !name_port(ir, own, OUTPUTS, name))
        return false;
    op_set_operands(ir->context, op_body(own)->last,
                    values_join(ir->context, function_results(own), VALUES(output)));
    return true;
}

/* The symbols that a function needs, itself first. */
typedef struct {
    SmeltIr *ir;
    Map from, to; /* the two modules' symbols */
    Map seen;
    VECTOR(Op *) needed;
} Needs;

static void note_symbol(void *user, const char *name)
{
    Needs *needs = user;
    Arena *arena = needs->ir->context->arena;
    Op *symbol = map_get(&needs->from, text_of(name));
    const Op *present = map_get(&needs->to, text_of(name));
    if (!symbol || symbol == present || map_get_pointer(&needs->seen, symbol))
        return;
    *map_slot_pointer(arena, &needs->seen, symbol) = symbol;
    if (!present)
        PUSH(arena, needs->needed, symbol);
    else if (map_get_pointer(&needs->ir->origins, present) != symbol)
        api_error(needs->ir,
                  "the function needs @%s, but that name is taken in that module; rename one of the two",
                  name);
}

SmeltIrOp *smelt_ir_clone_function(SmeltIr *ir, SmeltIrOp *module, SmeltIrOp *function, const char *name)
{
    API_ENTER(ir, NULL);
    Context *context = ir->context;
    Op *target = api_writable(ir) ? api_op_of_kind(ir, module, &module_info) : NULL;
    Op *original = target ? api_op_of_kind(ir, function, &function_info) : NULL;
    if (!original || !check_name_free(ir, target, name = name ? name : symbol_name(original)))
        return NULL;
    bool is_renamed = !string_equal(name, symbol_name(original));
    Needs needs = {ir, symbol_table(context, op_module(original)), symbol_table(context, target), {0}, {0}};
    *map_slot(context->arena, &needs.to, text_of(text_to_string(context->arena, text_of(name)))) = original;
    PUSH(context->arena, needs.needed, original);
    for (size_t i = 0; i < needs.needed.count; i++)
        for (const Op *root = needs.needed.items[i], *op = root; op; op = op_walk_next(root, op))
            op_visit_symbols(op, note_symbol, &needs);
    Op *first = NULL;
    for (size_t i = 0; i < needs.needed.count && !failed(context); i++) {
        Op *copy = op_clone(context, needs.needed.items[i], &(Map){0});
        *map_slot_pointer(context->arena, &ir->origins, copy) = needs.needed.items[i];
        if (!i && is_renamed) {
            op_set_attr(context, copy, "sym_name", attr_string(context, name));
            op_set_attr(context, copy, SIGNATURE_ATTR, NULL);
        } else if (i && copy->info == &function_info) {
            symbol_set_public(context, copy, false);
        }
        op_insert(context, copy, op_body(target), NULL);
        first = i ? first : copy;
    }
    return failed(context) ? NULL : api_op_handle(ir, first);
}

typedef struct {
    Context *context;
    const char *old, *new;
    bool is_found;
} Renaming;

static void find_old_name(void *user, const char *name)
{
    Renaming *renaming = user;
    renaming->is_found |= string_equal(name, renaming->old);
}

static Attrs renamed_attrs(const Renaming *renaming, Attrs attrs);

static const Attr *renamed_attr(const Renaming *renaming, const Attr *attr)
{
    Context *context = renaming->context;
    if (attr->kind == ATTR_SYMBOL && text_is(attr->text, renaming->old))
        return attr_symbol(context, renaming->new);
    if (attr->kind == ATTR_DICTIONARY)
        return attr_dictionary(context, renamed_attrs(renaming, attr->dictionary));
    if (attr->kind != ATTR_ARRAY)
        return attr;
    const Attr **items = NEW_ARRAY(context->arena, const Attr *, attr->array.count);
    for (int i = 0; i < attr->array.count; i++)
        items[i] = renamed_attr(renaming, attr->array.items[i]);
    return attr_array(context, items, attr->array.count);
}

static Attrs renamed_attrs(const Renaming *renaming, Attrs attrs)
{
    NamedAttr *items = NEW_ARRAY(renaming->context->arena, NamedAttr, attrs.count);
    for (int i = 0; i < attrs.count; i++)
        items[i] = (NamedAttr){attrs.items[i].name, renamed_attr(renaming, attrs.items[i].value)};
    return (Attrs){items, attrs.count};
}

bool smelt_ir_rename(SmeltIr *ir, SmeltIrOp *function, const char *name)
{
    API_ENTER(ir, false);
    Op *own = api_writable(ir) ? api_op_of_kind(ir, function, &function_info) : NULL;
    if (own && name && string_equal(name, symbol_name(own)))
        return true;
    if (!own || !check_name_free(ir, op_module(own), name))
        return false;
    const Op *module = op_module(own);
    FOR_EACH_NESTED_OP(op, module) {
        Renaming renaming = {ir->context, symbol_name(own), name, false};
        op_visit_symbols(op, find_old_name, &renaming);
        if (renaming.is_found)
            op->attributes = renamed_attrs(&renaming, op->attributes);
    }
    op_set_attr(ir->context, own, "sym_name", attr_string(ir->context, name));
    return true;
}
