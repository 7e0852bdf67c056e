/* The short forms in which MLIR prints tosa ops. */
#include "compiler/ir/op_parser.h"
#include "compiler/tosa/dialect.h"

typedef VECTOR(Text) NameList;

/* The case of an enumeration is printed bare, and kept as the generic form has it. */
static const Attr *parse_value(Parser *p, const char *name)
{
    char first = scan_peek(p);
    if (first < 'A' || first > 'Z')
        return parse_attribute(p);
    Text word = scan_identifier(p);
    const char *kind = string_equal(name, "mode") ? "resize_mode" : name;
    return attr_opaque(p->context,
                       string_format(p->context->arena, "#tosa.%s<%.*s>", kind, TEXT_ARGUMENTS(word)));
}

static Attrs parse_attributes(Parser *p)
{
    VECTOR(NamedAttr) entries = {0};
    if (scan_peek(p) != '{')
        return NO_ATTRS;
    FOR_EACH_ITEM(p, "{", "}") {
        const char *name = scan_name(p);
        const Attr *value = scan_accept(p, "=") ? parse_value(p, name) : attr_unit(p->context);
        PUSH(p->context->arena, entries, (NamedAttr){name, value});
    }
    return (Attrs){entries.items, (int)entries.count};
}

/* (%name = %value, ...), if it is there. */
static NameList parse_bindings(OpParser *r, ValueList *operands)
{
    NameList names = {0};
    if (scan_peek(r->p) != '(')
        return names;
    FOR_EACH_ITEM(r->p, "(", ")") {
        PUSH(r->p->context->arena, names, parse_value_name(r->p));
        scan_expect(r->p, "=");
        parse_use(r, operands);
    }
    return names;
}

static void expect_keyword(Parser *p, const char *word)
{
    if (!scan_keyword(p, word))
        scan_error(p, p->next, "expected '%s'", word);
}

/* %condition (bindings) : type (types) -> types {...} else {...} */
static Op *parse_cond_if(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    ValueList operands = {0};
    parse_use(r, &operands);
    parse_bindings(r, &operands);
    scan_expect(p, ":");
    const char *place = p->next;
    TypeList types = parse_types(p), passed = scan_peek(p) == '(' ? parse_types(p) : (TypeList){0};
    for (size_t i = 0; i < passed.count; i++)
        PUSH(p->context->arena, types, passed.items[i]);
    Values values = {operands.items, (int)operands.count};
    match_types(p, place, values, types);
    TypeList results = scan_accept(p, "->") ? parse_types(p) : (TypeList){0};
    Op *op = op_create(p->context, info, "", values, NO_ATTRS, results.items, (int)results.count, 2);
    parse_region(r, op->regions[0]);
    expect_keyword(p, "else");
    parse_region(r, op->regions[1]);
    return op;
}

/* (bindings) : (types) -> types {...} do {...} */
static Op *parse_while_loop(OpParser *r, const OpInfo *info)
{
    ValueList operands = {0};
    NameList names = parse_bindings(r, &operands);
    Op *op = parse_op_tail(r, info, operands, NO_ATTRS, 2);
    for (size_t i = 0; i < operands.count && i < names.count; i++)
        block_add_argument(r->p->context, op->regions[0], operands.items[i]->type);
    parse_region_with_names(r, op->regions[0], names.items);
    expect_keyword(r->p, "do");
    parse_region(r, op->regions[1]);
    return op;
}

Op *tosa_parse_op(OpParser *r, const OpInfo *info)
{
    if (info->code == TOSA_YIELD)
        return parse_terminator(r, info);
    if (info->region_count)
        return info->code == TOSA_COND_IF ? parse_cond_if(r, info) : parse_while_loop(r, info);
    ValueList operands = parse_bare_uses(r);
    return parse_op_tail(r, info, operands, parse_attributes(r->p), 0);
}
