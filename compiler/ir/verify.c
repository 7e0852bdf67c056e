#include "compiler/ir/verify.h"

#include "compiler/ir/limits.h"
#include "compiler/ir/module.h"

static const char *const kind_names[] = {
    [ATTR_UNIT] = "a name alone",
    [ATTR_BOOL] = "true or false",
    [ATTR_INT] = "an integer",
    [ATTR_FLOAT] = "a float",
    [ATTR_STRING] = "a string",
    [ATTR_INTS] = "a list of integers",
    [ATTR_ARRAY] = "a list",
    [ATTR_DICTIONARY] = "a dictionary",
    [ATTR_TYPE] = "a type",
    [ATTR_ELEMENT] = "an element type",
    [ATTR_SYMBOL] = "a symbol",
    [ATTR_CONSTANT] = "a dense tensor",
    [ATTR_OPAQUE] = "a dialect's attribute",
};

static bool check_count(Context *context, const Op *op, const char *what, int count, int least, int most)
{
    if (count >= least && (most == ANY_COUNT || count <= most))
        return true;
    const char *bound = least == most ? "" : count < least ? "at least " : "at most ";
    int limit = count < least ? least : most;
    return op_error(context, op, "must have %s%d %s%s, not %d", bound, limit, what, limit == 1 ? "" : "s",
                    count);
}

static bool check_attributes(Context *context, const Op *op)
{
    for (int i = 0; i < op->attributes.count; i++) {
        const NamedAttr *attr = &op->attributes.items[i];
        const AttrSpec *spec = op_attr_spec(op->info, attr->name);
        if (!spec && !op->info->any_attributes)
            return op_error(context, op, "has no attribute '%s'", attr->name);
        if (!spec)
            continue;
        bool is_empty_list = attr->value->kind == ATTR_INTS && attr->value->ints.count == 0;
        if (attr->value->kind != spec->kind && !(spec->kind == ATTR_ARRAY && is_empty_list))
            return op_error(context, op, "needs %s for '%s'", kind_names[spec->kind], attr->name);
        if (spec->choices && op_choice(op, attr->name) < 0)
            return op_error(context, op, "needs one of %s for '%s'", spec->choices, attr->name);
    }
    for (const AttrSpec *spec = op->info->attributes; spec && spec->name; spec++)
        if (spec->required && !op_attr(op, spec->name))
            return op_error(context, op, "needs the attribute '%s'", spec->name);
    return true;
}

bool infer_op(Context *context, Op *op, const Type **results)
{
    const OpInfo *info = op->info;
    if (!check_count(context, op, "operand", op->operand_count, info->min_operands, info->max_operands) ||
        !check_count(context, op, "result", op->result_count, info->result_count, info->result_count) ||
        !check_count(context, op, "region", op->region_count, info->region_count, info->region_count) ||
        !check_attributes(context, op))
        return false;
    for (int i = 0; i < op->result_count; i++)
        results[i] = op->results[i]->type;
    if (!info->infer)
        return true;
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = op->operands[i]->type;
        if (type->element == ELEMENT_OPAQUE)
            return op_error(context, op, "cannot compute with %s", type->text);
        if (type->shape.rank == UNRANKED)
            return op_error(context, op,
                            "needs the rank of operand %d; give the inputs' shapes with --input-shape", i);
    }
    info->infer(context, op, results);
    return !failed(context);
}

typedef struct {
    Context *context;
    Map symbols;
    size_t op_count;
    const Op *op; /* whose symbols are being looked up */
    VECTOR(const Type *) types;
} Verifier;

static void check_symbol(void *user, const char *name)
{
    Verifier *verifier = user;
    const Op *symbol = map_get(&verifier->symbols, text_of(name));
    if (!symbol)
        op_error(verifier->context, verifier->op, "refers to @%s, which the module does not define", name);
    else if (verifier->op->info->traits & CUSTOM && symbol->info != &function_info)
        op_error(verifier->context, verifier->op, "refers to @%s, which is not a function", name);
}

static bool types_fit(Values given, Values wanted)
{
    for (int i = 0; i < given.count; i++)
        if (!type_compatible(given.items[i]->type, wanted.items[i]->type))
            return false;
    return true;
}

static void check_call(Verifier *verifier, const Op *call)
{
    const Op *callee = map_get(&verifier->symbols, text_of(call_callee(call)));
    if (!callee || callee->info != &function_info)
        op_error(verifier->context, call, "must name a function");
    else if (op_body(callee)->argument_count != call->operand_count ||
             function_results(callee).count != call->result_count)
        op_error(verifier->context, call, "has %d operands and %d results, but @%s has %d and %d",
                 call->operand_count, call->result_count, symbol_name(callee),
                 op_body(callee)->argument_count, function_results(callee).count);
    else if (op_has_decomposition(call) && (!types_fit(op_operands(call), block_arguments(op_body(callee))) ||
                                            !types_fit(op_results(call), function_results(callee))))
        op_error(verifier->context, call, "does not have the type of its decomposition, @%s",
                 symbol_name(callee));
}

static void check_place(Context *context, const Op *op)
{
    const Op *parent = op->block->parent;
    bool in_module = parent->info == &module_info;
    if (op->info == &module_info)
        op_error(context, op, "cannot stand in another op");
    else if (in_module && (op->result_count || op->operand_count || op->info->traits & TERMINATOR))
        op_error(context, op, "must stand in a function");
    else if (!in_module && op->info->traits & SYMBOL)
        op_error(context, op, "must stand directly in the module");
    else if (op->info->traits & TERMINATOR && op->next)
        op_error(context, op, "must be the last op of its block");
    else if (op->info == &return_info && parent->info != &function_info)
        op_error(context, op, "must stand directly in a function");
    else if (op->info == &function_info && op->region_count == 1 &&
             (!op_body(op)->last || op_body(op)->last->info != &return_info))
        op_error(context, op, "@%s must end with a return", symbol_name(op));
    else if (op->info->traits & CONSTANT && op->result_count != 1)
        op_error(context, op, "must have one result");
}

static void check_types(Verifier *verifier, Op *op)
{
    while (verifier->types.count < (size_t)op->result_count)
        PUSH(verifier->context->arena, verifier->types, NULL);
    const Type **inferred = verifier->types.items;
    if (!infer_op(verifier->context, op, inferred))
        return;
    for (int i = 0; i < op->result_count; i++)
        if (!type_compatible(inferred[i], op->results[i]->type))
            op_error(verifier->context, op, "gives %s, not %s", inferred[i]->text,
                     op->results[i]->type->text);
}

static void set_in_scope(Values values, bool in_scope)
{
    for (int i = 0; i < values.count; i++)
        values.items[i]->in_scope = in_scope;
}

static void verify_block(Verifier *verifier, const Block *block, int depth)
{
    Context *context = verifier->context;
    if (depth > MAX_REGION_DEPTH)
        op_error(context, block->parent, "lies within more than %d regions, the limit", MAX_REGION_DEPTH);
    set_in_scope(block_arguments(block), true);
    for (Op *op = block->first; op && !failed(context); op = op->next) {
        for (int i = 0; i < op->operand_count; i++)
            if (!op->operands[i]->in_scope)
                op_error(context, op, "uses as operand %d a value that is not defined before it", i);
        check_op_count(context, op->source, ++verifier->op_count);
        check_place(context, op);
        verifier->op = op;
        op_visit_symbols(op, check_symbol, verifier);
        if (op->info->traits & CALL || op_has_decomposition(op))
            check_call(verifier, op);
        for (int i = 0; i < op->region_count && !failed(context); i++)
            verify_block(verifier, op->regions[i], depth + 1);
        if (!failed(context))
            check_types(verifier, op);
        set_in_scope(op_results(op), true);
    }
    set_in_scope(block_arguments(block), false);
    FOR_EACH_OP(op, block)
        set_in_scope(op_results(op), false);
}

bool verify_module(Context *context, Op *module)
{
    Verifier verifier = {.context = context, .symbols = symbol_table(context, module)};
    FOR_EACH_OP(op, op_body(module)) {
        if (op_attr(op, "sym_name") && map_get(&verifier.symbols, text_of(symbol_name(op))) != op)
            return op_error(context, op, "defines @%s, but that name is taken; rename one of them",
                            symbol_name(op));
        if (op->info == &function_info && !check_count(context, op, "region", op->region_count, 1, 1))
            return false;
    }
    verify_block(&verifier, op_body(module), 0);
    return !failed(context);
}
