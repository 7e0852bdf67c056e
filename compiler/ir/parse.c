/* Modules, functions and ops. Any op may be written in MLIR's generic form. */
#include "compiler/ir/literal.h"
#include "compiler/ir/parser.h"
#include "compiler/ir/text.h"

enum { MAX_KEPT_NUMBER = 1 << 30, MAX_RESULTS = 1 << 16 };

typedef struct {
    Values values; /* none once its region has ended */
} Binding;

typedef struct {
    Parser *p;
    Map bindings; /* of the function being read, by name */
    VECTOR(Binding *) in_scope;
    VECTOR(Value *) unnumbered; /* values whose names cannot be kept */
    uint32_t first_free_number;
} Reader;

typedef VECTOR(Value *) ValueList;
typedef VECTOR(const Type *) TypeList;

static Text parse_value_name(Parser *p)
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
static void keep_name(Reader *r, Value *value, Text name, bool is_unique)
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

static void define(Reader *r, Text name, Values values)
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

static void parse_use(Reader *r, ValueList *list)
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

static ValueList parse_uses(Reader *r)
{
    ValueList list = {0};
    FOR_EACH_ITEM(r->p, "(", ")")
        parse_use(r, &list);
    return list;
}

static TypeList parse_types(Parser *p)
{
    TypeList list = {0};
    if (scan_peek(p) != '(')
        PUSH(p->context->arena, list, parse_type(p));
    else
        FOR_EACH_ITEM(p, "(", ")")
            PUSH(p->context->arena, list, parse_type(p));
    return list;
}

static void match_types(Parser *p, const char *place, Values values, TypeList types)
{
    if ((size_t)values.count != types.count)
        scan_error(p, place, "there are %zu types for %d values", types.count, values.count);
    for (int i = 0; i < values.count && !failed(p->context); i++)
        if (values.items[i]->type != types.items[i])
            scan_error(p, place, "value %d has the type %s, not %s", i, values.items[i]->type->text,
                       types.items[i]->text);
}

/* The name in loc("name") or loc("name"(...)); other forms give none. */
static const char *parse_location(Parser *p)
{
    if (!scan_keyword(p, "loc"))
        return "";
    scan_peek(p);
    const char *open = p->next, *name = "";
    if (scan_expect(p, "(") && scan_peek(p) == '"') {
        name = scan_string(p).data;
        name = scan_peek(p) == ':' ? "" : name;
    }
    p->next = open;
    scan_balanced(p);
    return name;
}

static void set_port_attrs(Parser *p, Op *function, Side side, int index, Attrs attrs)
{
    for (int i = 0; i < attrs.count; i++)
        function_set_port_attr(p->context, function, side, index, attrs.items[i].name, attrs.items[i].value);
}

static void parse_arguments(Reader *r, Block *block)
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

static void parse_op(Reader *r, Block *block);

static void parse_region(Reader *r, Block *block)
{
    Parser *p = r->p;
    size_t outer = r->in_scope.count;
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

static void add_attrs(Parser *p, Op *op, Attrs attrs)
{
    VECTOR(NamedAttr) all = {0};
    for (int i = 0; i < op->attributes.count + attrs.count; i++)
        PUSH(p->context->arena, all,
             i < op->attributes.count ? op->attributes.items[i] : attrs.items[i - op->attributes.count]);
    op->attributes = attrs_normalize(p->context, (Attrs){all.items, (int)all.count});
}

static Op *parse_module_op(Reader *r)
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

static Op *parse_function(Reader *r)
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

static Op *parse_return(Reader *r)
{
    Parser *p = r->p;
    ValueList operands = {0};
    TypeList types = {0};
    const char *place = p->next;
    if (scan_peek(p) == '%') {
        do
            parse_use(r, &operands);
        while (scan_accept(p, ","));
        scan_expect(p, ":");
        do
            PUSH(p->context->arena, types, parse_type(p));
        while (scan_accept(p, ","));
    }
    Values values = {operands.items, (int)operands.count};
    match_types(p, place, values, types);
    return op_create(p->context, &return_info, "", values, NO_ATTRS, NULL, 0, 0);
}

/* func.call becomes nn.call, which unlike it stays valid when either side's types are refined. */
static const OpInfo *find_op(Parser *p, const char *place, const char *name)
{
    const OpInfo *info = op_info_find(p->context, string_equal(name, "func.call") ? "nn.call" : name);
    if (!info)
        scan_error(p, place, "unknown op '%s'; 'smelt ops' lists those there are", name);
    return info ? info : &return_info;
}

/* From the attributes on. */
static Op *parse_op_tail(Reader *r, const OpInfo *info, ValueList operands, Attrs properties,
                         int region_count)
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

static Op *parse_call(Reader *r)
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

static Op *parse_generic(Reader *r)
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
    Op *(*parse)(Reader *r);
} custom_forms[] = {
    {"module", parse_module_op}, {"builtin.module", parse_module_op}, {"func.func", parse_function},
    {"return", parse_return},    {"func.return", parse_return},       {"call", parse_call},
    {"func.call", parse_call},
};

static Op *parse_any_form(Reader *r)
{
    Parser *p = r->p;
    if (scan_peek(p) == '"')
        return parse_generic(r);
    Text name = scan_identifier(p);
    for (size_t i = 0; i < COUNT_OF(custom_forms); i++)
        if (text_is(name, custom_forms[i].name))
            return custom_forms[i].parse(r);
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

static void parse_op(Reader *r, Block *block)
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

/* #name = loc(...). Only locations have aliases in the dialects that are read. */
static void skip_alias(Parser *p)
{
    const char *start = p->next++;
    scan_identifier(p);
    if (scan_expect(p, "=") && scan_keyword(p, "loc") && scan_peek(p) == '(')
        scan_balanced(p);
    else
        scan_error(p, start, "only locations may have aliases; write this attribute where it is used");
}

Op *parse_module(Context *context, const char *file, Text text)
{
    text = text_without_bom(text);
    Parser p = {
        .context = context, .file = file, .text = text, .next = text.data, .end = text.data + text.size};
    Reader r = {.p = &p, .first_free_number = context->next_value};
    parse_resources(&p);
    Op *module = module_create(context);
    while (scan_peek(&p) || p.next < p.end) {
        if (*p.next == '#')
            skip_alias(&p);
        else
            parse_op(&r, op_body(module));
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
