/* The parts of the op parser from which a dialect builds its custom forms. */
#pragma once

#include "compiler/ir/parser.h"

typedef VECTOR(Value *) ValueList;
typedef VECTOR(const Type *) TypeList;

struct OpParser {
    Parser *p;
    Map bindings; /* of the function being read, by name */
    VECTOR(struct Binding *) in_scope;
    VECTOR(Value *) unnumbered; /* values whose names cannot be kept */
    uint32_t first_free_number;
};

Text parse_value_name(Parser *p);
void parse_use(OpParser *r, ValueList *list);
ValueList parse_uses(OpParser *r);      /* (%a, %b) */
ValueList parse_bare_uses(OpParser *r); /* %a, %b; a comma before anything else is taken too */
TypeList parse_types(Parser *p);        /* one, or a list in brackets */
TypeList parse_bare_types(Parser *p);
void match_types(Parser *p, const char *place, Values values, TypeList types);
void parse_region(OpParser *r, Block *block);
/* Of a block that has its arguments already, which get these names. */
void parse_region_with_names(OpParser *r, Block *block, const Text *names);
void add_attrs(Parser *p, Op *op, Attrs attrs);

/* These give an op in no block. */
Op *parse_generic(OpParser *r);
/* {attributes} : (types) -> types */
Op *parse_op_tail(OpParser *r, const OpInfo *info, ValueList operands, Attrs properties, int region_count);
/* %a, %b : types */
Op *parse_terminator(OpParser *r, const OpInfo *info);
/* {attributes} dense<...> : type */
Op *parse_constant_op(OpParser *r, const OpInfo *info);
