/* Locations, of which only the name of the source node is kept, and aliases. */
#include "compiler/ir/parser.h"

typedef struct {
    const char *place; /* after "loc(" */
    const char *name;  /* once it is worked out */
} LocationAlias;

static const char *location_name(Parser *p);

static const char *alias_name(Parser *p)
{
    const char *start = p->next++;
    Text alias = scan_identifier(p);
    LocationAlias *location = map_get(&p->locations, alias);
    if (!location) {
        scan_error(p, start, "the location #%.*s is not defined", TEXT_ARGUMENTS(alias));
        return "";
    }
    if (!location->name) {
        const char *after = p->next;
        location->name = ""; /* so that one which names itself ends */
        p->next = location->place;
        location->name = location_name(p);
        p->next = after;
    }
    return location->name;
}

/* TensorFlow fuses the op's type, as "MatMul:", with the node's name. */
static const char *fused_name(Parser *p)
{
    if (scan_peek(p) == '<')
        scan_balanced(p);
    const char *name = scan_accept(p, "[") && scan_peek(p) != ']' ? location_name(p) : "";
    return text_ends_with(text_of(name), ":") && scan_accept(p, ",") ? location_name(p) : name;
}

/* It reads no further than it must. A file and line give no name. */
static const char *location_name(Parser *p)
{
    const char *name = "";
    if (p->depth >= MAX_NESTING)
        return name;
    p->depth++;
    if (scan_peek(p) == '"') {
        name = scan_string(p).data;
        name = scan_peek(p) == ':' ? "" : name;
    } else if (scan_peek(p) == '#') {
        name = alias_name(p);
    } else if (scan_keyword(p, "callsite") && scan_expect(p, "(")) {
        name = location_name(p);
    } else if (scan_keyword(p, "fused")) {
        name = fused_name(p);
    }
    p->depth--;
    return name;
}

const char *parse_location(Parser *p)
{
    if (!scan_keyword(p, "loc"))
        return "";
    scan_peek(p);
    const char *open = p->next, *name = scan_expect(p, "(") ? location_name(p) : "";
    p->next = open;
    scan_balanced(p);
    return name;
}

void find_location_aliases(Parser *p)
{
    const char *start = p->next;
    for (const char *line = start; line && line < p->end;
         line = memchr(line, '\n', (size_t)(p->end - line))) {
        while (line < p->end && ascii_is_space(*line))
            line++;
        if (line == p->end || *line != '#')
            continue;
        p->next = line + 1;
        Text name = scan_identifier(p);
        if (scan_accept(p, "=") && scan_keyword(p, "loc") && scan_accept(p, "("))
            *map_slot(p->context->arena, &p->locations, name) =
                arena_copy(p->context->arena, &(LocationAlias){p->next, NULL}, sizeof(LocationAlias));
    }
    p->next = start;
}

void parse_alias(Parser *p)
{
    p->next++;
    Text name = scan_identifier(p);
    scan_expect(p, "=");
    if (scan_keyword(p, "loc")) {
        if (scan_peek(p) == '(')
            scan_balanced(p);
        else
            scan_expect(p, "(");
        return;
    }
    p->in_alias = true;
    const Attr *value = parse_attribute(p);
    p->in_alias = false;
    *map_slot(p->context->arena, &p->aliases, name) = (void *)value;
}
