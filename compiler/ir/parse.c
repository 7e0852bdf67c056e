/* Modules, functions and ops. Any op may be written in MLIR's generic form. */
#include "compiler/ir/literal.h"
#include "compiler/ir/op_parser.h"
#include "compiler/ir/text.h"

enum { MAX_KEPT_NUMBER = 1 << 30, MAX_RESULTS = 1 << 16 };

typedef struct Binding {
    Values values; /* none once its region has ended */
} Binding;

Text parse_value_name(Parser *p)
{
    if (!scan_expect(p, "%"))
        return text_of("");
    const char *start = p->next;
    while (p->next < p->end && (is_identifier_part(*p->next) || *p->next == '-'))
        p->next++;
    if (p->next == start)
        scan_error(p, start, "expected a value's name");
    return (Text){start, failed(p->context) ? 0 : (size_t)(p->next - start)};
}

/* A value keeps its name unless that could clash with another, now or after a pass. */
static void keep_name(OpParser *r, Value *value, Text name, bool is_unique)
{
    int64_t number;
    bool is_positional = text_starts_with(name, "arg") && name.size > 3 && ascii_is_digit(name.data[3]);
    bool is_canonical = name.size == 1 || name.data[0] != '0';
    if (is_unique && is_canonical && ascii_is_digit(name.data[0]) && text_to_integer(name, &number) &&
        number < MAX_KEPT_NUMBER) {
        value->number = (uint32_t)number;
        r->first_free_number =
            value->number < r->first_free_number ? r->first_free_number : value->number + 1;
        return;
    }
    if (is_unique && !is_positional && is_identifier_start(name.data[0]))
        value->name = text_to_string(r->p->context->arena, name);
    PUSH(r->p->context->arena, r->unnumbered, value);
}

static void define(OpParser *r, Text name, Values values)
{
    Arena *arena = r->p->context->arena;
    if (failed(r->p->context))
        return;
    void **slot = map_slot(arena, &r->bindings, name);
    Binding *earlier = *slot, *binding = NEW(arena, Binding);
    if (earlier && earlier->values.count) {
        scan_error(r->p, name.data - 1, "%%%.*s is defined twice", TEXT_ARGUMENTS(name));
        return;
    }
    binding->values =
        (Values){arena_copy(arena, values.items, (size_t)values.count * sizeof(Value *)), values.count};
    *slot = binding;
    PUSH(arena, r->in_scope, binding);
    for (int i = 0; i < values.count; i++)
        keep_name(r, values.items[i], name, !earlier && values.count == 1);
}

void parse_use(OpParser *r, ValueList *list)
{
    Parser *p = r->p;
    Text name = parse_value_name(p);
    int64_t index = scan_accept(p, "#") ? scan_integer(p) : 0;
    const Binding *binding = map_get(&r->bindings, name);
    if (binding && index >= 0 && index < binding->values.count)
        PUSH(p->context->arena, *list, binding->values.items[index]);
    else if (!failed(p->context))
        scan_error(p, name.data - 1, "%%%.*s is not defined here", TEXT_ARGUMENTS(name));
}

ValueList parse_uses(OpParser *r)
{
    ValueList list = {0};
    FOR_EACH_ITEM(r->p, "(", ")")
        parse_use(r, &list);
    return list;
}

ValueList parse_bare_uses(OpParser *r)
{
    ValueList list = {0};
    for (bool more = true; more && scan_peek(r->p) == '%'; more = scan_accept(r->p, ","))
        parse_use(r, &list);
    return list;
}

TypeList parse_bare_types(Parser *p)
{
    TypeList list = {0};
    do
        PUSH(p->context->arena, list, parse_type(p));
    while (scan_accept(p, ","));
    return list;
}

TypeList parse_types(Parser *p)
{
    TypeList list = {0};
    if (scan_peek(p) != '(')
        PUSH(p->context->arena, list, parse_type(p));
    else
        FOR_EACH_ITEM(p, "(", ")")
            PUSH(p->context->arena, list, parse_type(p));
    return list;
}

void match_types(Parser *p, const char *place, Values values, TypeList types)
{
    if ((size_t)values.count != types.count)
        scan_error(p, place, "there are %zu types for %d values", types.count, values.count);
    for (int i = 0; i < values.count && !failed(p->context); i++)
        if (values.items[i]->type != types.items[i])
            scan_error(p, place, "value %d has the type %s, not %s", i, values.items[i]->type->text,
                       types.items[i]->text);
}

static void set_port_attrs(Parser *p, Op *function, Side side, int index, Attrs attrs)
{
    for (int i = 0; i < attrs.count; i++)
        function_set_port_attr(p->context, function, side, index, attrs.items[i].name, attrs.items[i].value);
}

static void parse_arguments(OpParser *r, Block *block)
{
    Parser *p = r->p;
    FOR_EACH_ITEM(p, "(", ")") {
        Text name = parse_value_name(p);
        scan_expect(p, ":");
        Value *argument = block_add_argument(p->context, block, parse_type(p));
        define(r, name, VALUES(argument));
        if (scan_peek(p) == '{' && block->parent)
            set_port_attrs(p, block->parent, INPUTS, argument->index, parse_dictionary(p));
        parse_location(p);
    }
}

static void parse_op(OpParser *r, Block *block);

void parse_region_with_names(OpParser *r, Block *block, const Text *names)
{
    Parser *p = r->p;
    size_t outer = r->in_scope.count;
    for (int i = 0; names && i < block->argument_count; i++)
        define(r, names[i], VALUES(block->arguments[i]));
    scan_descend(p);
    scan_expect(p, "{");
    if (scan_accept(p, "^")) {
        scan_number(p);
        if (scan_peek(p) == '(')
            parse_arguments(r, block);
        scan_expect(p, ":");
    }
    while (scan_peek(p) && scan_peek(p) != '}')
        parse_op(r, block);
    scan_expect(p, "}");
    while (r->in_scope.count > outer)
        r->in_scope.items[--r->in_scope.count]->values = NO_VALUES;
    p->depth--;
}

void parse_region(OpParser *r, Block *block)
{
    parse_region_with_names(r, block, NULL);
}

void add_attrs(Parser *p, Op *op, Attrs attrs)
{
    VECTOR(NamedAttr) all = {0};
    for (int i = 0; i < op->attributes.count + attrs.count; i++)
        PUSH(p->context->arena, all,
             i < op->attributes.count ? op->attributes.items[i] : attrs.items[i - op->attributes.count]);
    op->attributes = attrs_normalize(p->context, (Attrs){all.items, (int)all.count});
}

static Op *parse_module_op(OpParser *r)
{
    Parser *p = r->p;
    Op *module = module_create(p->context);
    if (scan_accept(p, "@"))
        op_set_attr(p->context, module, "sym_name", attr_string(p->context, scan_name(p)));
    if (scan_keyword(p, "attributes"))
        add_attrs(p, module, parse_dictionary(p));
    parse_region(r, op_body(module));
    return module;
}

static TypeList parse_function_results(Parser *p, Op *function)
{
    TypeList types = {0};
    if (!scan_accept(p, "->"))
        return types;
    if (scan_peek(p) != '(')
        return parse_types(p);
    FOR_EACH_ITEM(p, "(", ")") {
        PUSH(p->context->arena, types, parse_type(p));
        if (scan_peek(p) == '{')
            set_port_attrs(p, function, OUTPUTS, (int)types.count - 1, parse_dictionary(p));
    }
    return types;
}

static Op *parse_function(OpParser *r)
{
    Parser *p = r->p;
    Op *function = op_create(p->context, &function_info, "", NO_VALUES, NO_ATTRS, NULL, 0, 1);
    symbol_set_public(p->context, function,
                      scan_keyword(p, "public") ||
                          !(scan_keyword(p, "private") || scan_keyword(p, "nested")));
    scan_expect(p, "@");
    op_set_attr(p->context, function, "sym_name", attr_string(p->context, scan_name(p)));
    parse_arguments(r, op_body(function));
    scan_peek(p);
    const char *place = p->next;
    TypeList results = parse_function_results(p, function);
    if (scan_keyword(p, "attributes"))
        add_attrs(p, function, parse_dictionary(p));
    parse_region(r, op_body(function));
    const Op *last = op_body(function)->last;
    if (last && last->info == &return_info)
        match_types(p, place, function_results(function), results);
    return function;
}

Op *parse_terminator(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    const char *place = p->next;
    ValueList operands = parse_bare_uses(r);
    Values values = {operands.items, (int)operands.count};
    if (values.count && scan_expect(p, ":"))
        match_types(p, place, values, parse_bare_types(p));
    return op_create(p->context, info, "", values, NO_ATTRS, NULL, 0, 0);
}

static Op *parse_return(OpParser *r)
{
    return parse_terminator(r, &return_info);
}

Op *parse_constant_op(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    Attrs attrs = scan_peek(p) == '{' ? parse_dictionary(p) : NO_ATTRS;
    const char *start = p->next;
    const Attr *value = parse_attribute(p);
    const Type *type = value->kind == ATTR_CONSTANT ? value->constant->type : NULL;
    if (!type) {
        /* Elements that cannot be computed with stay text, which ends in their type. */
        p->next = start;
        if (!text_starts_with(scan_identifier(p), "dense"))
            scan_error(p, start, "expected dense<...> and a tensor type");
        scan_balanced(p);
        scan_expect(p, ":");
        type = parse_type(p);
    }
    return op_create(p->context, info, "", NO_VALUES, attrs_with(p->context, attrs, "value", value), &type, 1,
                     0);
}

/* func.call becomes nn.call, which unlike it stays valid when either side's types are refined. */
static const OpInfo *find_op(Parser *p, const char *place, const char *name)
{
    const OpInfo *info = op_info_find(p->context, string_equal(name, "func.call") ? "nn.call" : name);
    if (!info)
        scan_error(p, place, "unknown op '%s'; 'smelt ops' lists those there are", name);
    return info ? info : &return_info;
}

Op *parse_op_tail(OpParser *r, const OpInfo *info, ValueList operands, Attrs properties, int region_count)
{
    Parser *p = r->p;
    Attrs attrs = scan_peek(p) == '{' ? parse_dictionary(p) : NO_ATTRS;
    scan_expect(p, ":");
    scan_peek(p);
    const char *place = p->next;
    Values values = {operands.items, (int)operands.count};
    match_types(p, place, values, parse_types(p));
    scan_expect(p, "->");
    TypeList results = parse_types(p);
    Op *op =
        op_create(p->context, info, "", values, properties, results.items, (int)results.count, region_count);
    add_attrs(p, op, attrs);
    return op;
}

static Op *parse_arith_constant(OpParser *r)
{
    return parse_constant_op(r, find_op(r->p, r->p->next, "nn.constant"));
}

static Op *parse_call(OpParser *r)
{
    Parser *p = r->p;
    const OpInfo *info = find_op(p, p->next, "func.call");
    scan_expect(p, "@");
    const Attr *callee = attr_symbol(p->context, scan_name(p));
    return parse_op_tail(r, info, parse_uses(r), ATTRS({"callee", callee}), 0);
}

/* The generic form keeps a function's type and ports in attributes. */
static void adopt_generic_function(Parser *p, Op *function)
{
    static const char *const lists[] = {[INPUTS] = "arg_attrs", [OUTPUTS] = "res_attrs"};
    for (Side side = INPUTS; side <= OUTPUTS; side++) {
        const Attr *ports = op_attr(function, lists[side]);
        for (int i = 0; ports && ports->kind == ATTR_ARRAY && i < ports->array.count; i++)
            if (ports->array.items[i]->kind == ATTR_DICTIONARY)
                set_port_attrs(p, function, side, i, ports->array.items[i]->dictionary);
        op_set_attr(p->context, function, lists[side], NULL);
    }
    op_set_attr(p->context, function, "function_type", NULL);
}

Op *parse_generic(OpParser *r)
{
    Parser *p = r->p;
    const char *place = p->next;
    const OpInfo *info = find_op(p, place, scan_string(p).data);
    ValueList operands = parse_uses(r);
    Attrs properties = NO_ATTRS;
    if (scan_accept(p, "<")) {
        properties = parse_dictionary(p);
        scan_expect(p, ">");
    }
    VECTOR(Block *) regions = {0};
    if (scan_peek(p) == '(') {
        FOR_EACH_ITEM(p, "(", ")") {
            PUSH(p->context->arena, regions, NEW(p->context->arena, Block));
            parse_region(r, regions.items[regions.count - 1]);
        }
    }
    Op *op = parse_op_tail(r, info, operands, properties, (int)regions.count);
    for (size_t i = 0; i < regions.count; i++) {
        op->regions[i] = regions.items[i];
        op->regions[i]->parent = op;
    }
    if (info == &function_info)
        adopt_generic_function(p, op);
    return op;
}

static const struct {
    const char *name;
    Op *(*parse)(OpParser *r);
} custom_forms[] = {
    {"module", parse_module_op},   {"builtin.module", parse_module_op},
    {"func.func", parse_function}, {"return", parse_return},
    {"func.return", parse_return}, {"call", parse_call},
    {"func.call", parse_call},     {"arith.constant", parse_arith_constant},
};

static Op *parse_any_form(OpParser *r)
{
    Parser *p = r->p;
    if (scan_peek(p) == '"')
        return parse_generic(r);
    Text name = scan_identifier(p);
    for (size_t i = 0; i < COUNT_OF(custom_forms); i++)
        if (text_is(name, custom_forms[i].name))
            return custom_forms[i].parse(r);
    const char *whole = text_to_string(p->context->arena, name);
    const Dialect *dialect = dialect_of_name(p->context, whole);
    Op *op = dialect && dialect->parse_op ? dialect->parse_op(r, find_op(p, name.data, whole)) : NULL;
    if (op)
        return op;
    if (memchr(name.data, '.', name.size))
        scan_error(p, name.data,
                   "'%.*s' can be read in the generic form only, as \"%.*s\"(...) : (...) -> ...",
                   TEXT_ARGUMENTS(name), TEXT_ARGUMENTS(name));
    else
        scan_error(p, name.data, scan_peek(p) == '^' ? "a region can have only one block" : "expected an op");
    return NULL;
}

typedef struct {
    Text name;
    int count;
} ResultGroup;

static void parse_op(OpParser *r, Block *block)
{
    Parser *p = r->p;
    VECTOR(ResultGroup) groups = {0};
    int64_t named = 0;
    scan_peek(p);
    const char *start = p->next;
    while (scan_peek(p) == '%') {
        Text name = parse_value_name(p);
        int64_t count = scan_accept(p, ":") ? scan_integer(p) : 1;
        if (count < 1 || count > MAX_RESULTS)
            scan_error(p, start, "expected a number of results from 1 to %d", MAX_RESULTS);
        else
            named += count;
        PUSH(p->context->arena, groups, (ResultGroup){name, (int)count});
        if (!scan_list_next(p, "="))
            break;
    }
    Op *op = parse_any_form(r);
    if (!op || failed(p->context))
        return;
    op->source = parse_location(p);
    op_insert(p->context, op, block, NULL);
    if (groups.count && named != op->result_count)
        scan_error(p, start, "the op has %d results, but %lld are named", op->result_count, (long long)named);
    Value **results = op->results;
    for (size_t i = 0; i < groups.count && !failed(p->context); results += groups.items[i++].count)
        define(r, groups.items[i].name, (Values){results, groups.items[i].count});
    for (int i = 0; !groups.count && i < op->result_count; i++)
        PUSH(p->context->arena, r->unnumbered, op->results[i]);
    if (op->info == &function_info)
        r->bindings = (Map){0};
}

Op *parse_module(Context *context, const char *file, Text text)
{
    text = text_without_bom(text);
    Parser p = {
        .context = context, .file = file, .text = text, .next = text.data, .end = text.data + text.size};
    OpParser r = {.p = &p, .first_free_number = context->next_value};
    parse_resources(&p);
    find_location_aliases(&p);
    Op *module = module_create(context);
    while (scan_peek(&p) || p.next < p.end) {
        const char *start = p.next;
        const Op *earlier = op_body(module)->last;
        if (*p.next == '#')
            parse_alias(&p);
        else
            parse_op(&r, op_body(module));
        if (earlier && earlier->info == &module_info && earlier->next && earlier->next->info == &module_info)
            scan_error(&p, start, "a second module starts here; put each in a file of its own");
    }
    if (failed(context))
        return NULL;
    context->next_value = r.first_free_number;
    for (size_t i = 0; i < r.unnumbered.count; i++)
        r.unnumbered.items[i]->number = context->next_value++;

    Op *only = op_body(module)->first;
    if (!only || only->next || only->info != &module_info || only->region_count != 1)
        return module;
    only->block = NULL;
    return only;
}
