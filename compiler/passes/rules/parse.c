/* The rules' grammar. Each line is scanned by itself, so that an error is never blamed on the next one. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "compiler/ir/literal.h"
#include "compiler/ir/parser.h"
#include "compiler/passes/rules/rules.h"

typedef struct {
    Parser *p;
    Arena *arena;
    Rule rule;
    bool in_pattern;
    int term_count, commutative_count;
} Reader;

static bool word_is(Text word, const char *string)
{
    return word.size == strlen(string) && strncasecmp(word.data, string, word.size) == 0;
}

/* An identifier of MLIR's may hold dots, but these end before an ellipsis. */
static Text scan_word(Parser *p)
{
    Text word = scan_identifier(p);
    const char *dots = memmem(word.data, word.size, "..", 2);
    if (dots)
        p->next = dots;
    return (Text){word.data, (size_t)(p->next - word.data)};
}

static bool accept_word(Parser *p, const char *string)
{
    Text word = scan_word(p);
    if (!word_is(word, string))
        p->next = word.data;
    return word_is(word, string);
}

static bool expect(Parser *p, const char *punctuation)
{
    return scan_accept(p, punctuation) || scan_error(p, p->next, "expected '%s'", punctuation);
}

static Element element_named(Text name)
{
    Element element = 0;
    while (element < ELEMENT_OPAQUE && !word_is(name, element_info[element].name) &&
           !word_is(name, element_info[element].numpy_name))
        element++;
    return element;
}

static Element parse_element(Parser *p)
{
    Text name = scan_word(p);
    if (element_named(name) == ELEMENT_OPAQUE)
        scan_error(p, name.data, "expected an element type, such as f32 or i32");
    return element_named(name);
}

/* ---- Numbers */

static bool at_literal(Parser *p)
{
    char first = scan_peek(p);
    Text word = scan_word(p);
    p->next = word.data;
    return (first && strchr("0123456789+-.[", first)) || word_is(word, "inf") || word_is(word, "true") ||
           word_is(word, "false");
}

typedef struct {
    double real;
    int64_t integer;
    bool is_whole;
} Number;

static Number parse_number(Reader *r)
{
    Text text = scan_number(r->p);
    Number number = {.integer = word_is(text, "true"), .is_whole = true};
    if (number.integer || word_is(text, "false") || text_to_integer(text, &number.integer)) {
        number.real = (double)number.integer;
        return number;
    }
    char *end;
    number.real = strtod(text_to_string(r->arena, text), &end);
    if (!text.size || *end || isnan(number.real))
        scan_error(r->p, text.data, "expected a number");
    number.is_whole = fabs(number.real) < 0x1p63 && number.real == trunc(number.real);
    number.integer = number.is_whole ? (int64_t)number.real : 0;
    return number;
}

typedef struct {
    Shape shape; /* with DYNAMIC for a size that is not seen yet */
    VECTOR(double) reals;
    VECTOR(int64_t) integers;
    bool has_fraction;
} Numbers;

static void parse_numbers(Reader *r, Numbers *numbers, int axis)
{
    if (axis == numbers->shape.rank) {
        Number number = parse_number(r);
        PUSH(r->arena, numbers->reals, number.real);
        PUSH(r->arena, numbers->integers, number.integer);
        numbers->has_fraction |= !number.is_whole;
        return;
    }
    int64_t count = 0, *size = &numbers->shape.dims[axis];
    scan_peek(r->p);
    const char *start = r->p->next;
    FOR_EACH_ITEM(r->p, "[", "]") {
        parse_numbers(r, numbers, axis + 1);
        count++;
    }
    if (*size != DYNAMIC && *size != count)
        scan_error(r->p, start, "this list must have %lld items, like the one before it", (long long)*size);
    *size = count;
}

static Literal parse_literal(Reader *r)
{
    Numbers numbers = {0};
    scan_peek(r->p);
    const char *start = r->p->next;
    while (numbers.shape.rank < MAX_RANK && scan_accept(r->p, "["))
        shape_append(&numbers.shape, DYNAMIC);
    r->p->next = start;
    parse_numbers(r, &numbers, 0);
    PUSH(r->arena, numbers.integers, 0); /* so that an empty list has some */
    return (Literal){numbers.shape, numbers.reals.items, numbers.has_fraction ? NULL : numbers.integers.items,
                     scan_accept(r->p, ":") ? parse_element(r->p) : ELEMENT_OPAQUE};
}

/* ---- Captures */

static int find_capture(const Reader *r, Text name)
{
    for (size_t i = 0; i < r->rule.captures.count; i++)
        if (text_equal(r->rule.captures.items[i].name, name))
            return (int)i;
    return NO_CAPTURE;
}

static void count_term(Reader *r, const char *place)
{
    if (++r->term_count > MAX_RULE_TERMS)
        scan_error(r->p, place, "the rule has more than %d ops, operands and attributes, the limit",
                   MAX_RULE_TERMS);
}

/* Outside the pattern, a constant may serve as an attribute and the other way round. */
static int mention(Reader *r, Text name, CaptureKind kind)
{
    static const char *const kinds[] = {[CAPTURES_VALUE] = "an operand",
                                        [CAPTURES_VALUES] = "a list of operands, written name...",
                                        [CAPTURES_ATTR] = "an attribute",
                                        [CAPTURES_ATTRS] = "a set of attributes, written **name"};
    int capture = find_capture(r, name);
    if (!name.size) {
        scan_error(r->p, name.data, "expected a name");
    } else if (capture != NO_CAPTURE) {
        CaptureKind known = r->rule.captures.items[capture].kind;
        bool are_single = (known == CAPTURES_VALUE || known == CAPTURES_ATTR) &&
                          (kind == CAPTURES_VALUE || kind == CAPTURES_ATTR);
        if (known != kind && (r->in_pattern || !are_single))
            scan_error(r->p, name.data, "'%.*s' is %s", TEXT_ARGUMENTS(name), kinds[known]);
    } else if (!r->in_pattern) {
        scan_error(r->p, name.data, "the pattern does not capture '%.*s'", TEXT_ARGUMENTS(name));
    } else if (!text_is(name, "_")) {
        capture = (int)r->rule.captures.count;
        PUSH(r->arena, r->rule.captures, (Capture){name, kind});
    }
    return capture;
}

static void capture_term(Reader *r, Term *term, Text name, CaptureKind kind)
{
    term->binds = find_capture(r, name) == NO_CAPTURE;
    term->capture = mention(r, name, kind);
}

/* ---- Attributes */

static bool is_custom_call(const Term *term)
{
    return term->info == &nn_ops[NN_CUSTOM_CALL];
}

static const AttrSpec *find_spec(Reader *r, const Term *term, Text name)
{
    Buffer known = {.arena = r->arena};
    for (const AttrSpec *spec = term->info->attributes; spec && spec->name; spec++) {
        if (word_is(name, spec->name))
            return spec;
        buffer_format(&known, "%s'%s'", known.size ? ", " : "", spec->name);
    }
    scan_error(r->p, name.data, "'%s' has no attribute '%.*s'; it has %s", term->info->name,
               TEXT_ARGUMENTS(name), known.size ? known.data : "none");
    return NULL;
}

static const Attr *parse_numeric_attr(Reader *r, const AttrSpec *spec)
{
    Context *context = r->p->context;
    const char *start = r->p->next;
    Literal literal = parse_literal(r);
    int rank = spec->kind == ATTR_INTS;
    if (literal.shape.rank != rank || (spec->kind != ATTR_FLOAT && !literal.integers))
        scan_error(r->p, start, "'%s' takes %s", spec->name,
                   rank                       ? "a list of whole numbers, such as [1, 2]"
                   : spec->kind == ATTR_FLOAT ? "a number"
                   : spec->kind == ATTR_BOOL  ? "true or false"
                                              : "a whole number");
    if (failed(context))
        return NULL;
    if (spec->kind == ATTR_FLOAT)
        return attr_float(context, literal.reals[0]);
    if (rank)
        return attr_ints(context, (Ints){literal.integers, (int)literal.shape.dims[0]});
    return spec->kind == ATTR_BOOL ? attr_bool(context, literal.integers[0])
                                   : attr_int(context, literal.integers[0]);
}

static bool is_choice(const AttrSpec *spec, Text word)
{
    Text rest = text_of(spec->choices ? spec->choices : ""), choice;
    while (word.size && text_split(&rest, '|', &choice))
        if (text_equal(choice, word))
            return true;
    return false;
}

/* NULL, and nothing is read, where a capture's name stands. */
static const Attr *parse_attr_value(Reader *r, const AttrSpec *spec)
{
    Parser *p = r->p;
    bool is_number = at_literal(p);
    Text word = scan_word(p);
    if (spec->kind == ATTR_ELEMENT && element_named(word) != ELEMENT_OPAQUE)
        return attr_element(p->context, element_named(word));
    if (is_choice(spec, word))
        return attr_bytes(p->context, word);
    bool is_name = word.size && !is_number && scan_peek(p) != '<';
    p->next = word.data;
    if (is_name)
        return NULL;
    if (spec->kind == ATTR_BOOL || spec->kind == ATTR_INT || spec->kind == ATTR_FLOAT ||
        spec->kind == ATTR_INTS)
        return parse_numeric_attr(r, spec);
    const Attr *attr = parse_attribute(p);
    if (spec->choices && (attr->kind != ATTR_STRING || !is_choice(spec, attr->text)))
        scan_error(p, word.data, "'%s' takes one of %s", spec->name, spec->choices);
    else if (attr->kind != spec->kind && (spec->kind == ATTR_STRING || spec->kind == ATTR_ELEMENT))
        scan_error(p, word.data, "'%s' takes %s", spec->name,
                   spec->kind == ATTR_STRING ? "a string in double quotes" : "an element type, such as f32");
    return attr;
}

static void parse_attr(Reader *r, Term *term, const AttrSpec *spec, const char *place)
{
    count_term(r, place);
    if (!spec)
        return;
    for (size_t i = 0; i < term->attributes.count; i++)
        if (string_equal(term->attributes.items[i].name, spec->name))
            scan_error(r->p, place, "'%s' is given twice", spec->name);
    TermAttr attr = {spec->name, parse_attr_value(r, spec), NO_CAPTURE};
    if (!attr.value)
        attr.capture = mention(r, scan_word(r->p), CAPTURES_ATTR);
    PUSH(r->arena, term->attributes, attr);
}

/* ---- Terms */

static Term *parse_term(Reader *r, const Term *parent);

static const OpInfo *find_op(Reader *r, Text name)
{
    const char *names[NN_OP_COUNT];
    size_t prefix = strlen("nn.");
    size_t skip = name.size > prefix && word_is((Text){name.data, prefix}, "nn.") ? prefix : 0;
    Text bare = {name.data + skip, name.size - skip};
    for (int code = 0; code < NN_OP_COUNT; code++) {
        const OpInfo *info = &nn_ops[code];
        names[code] = info->name + prefix;
        if (!word_is(bare, names[code]))
            continue;
        if (info->region_count || !info->result_count)
            scan_error(r->p, name.data, "a rule cannot name '%s', which has %s", info->name,
                       info->region_count ? "regions" : "no result");
        return info;
    }
    const char *hint = suggest_names(r->arena, bare, names, NN_OP_COUNT);
    /* Other libraries spell many names out: multiply, subtract, maximum. */
    for (int code = 0; code < NN_OP_COUNT && !hint[0]; code++)
        if (bare.size > strlen(names[code]) && word_is((Text){bare.data, strlen(names[code])}, names[code]))
            hint = string_format(r->arena, "; did you mean '%s'?", names[code]);
    scan_error(r->p, name.data, "unknown op '%.*s'%s", TEXT_ARGUMENTS(name),
               hint[0] ? hint : "; 'smelt ops' lists those of nn");
    return &nn_ops[NN_ADD];
}

static bool ends_with_rest(const Term *term)
{
    return term->operands.count && term->operands.items[term->operands.count - 1]->kind == TERM_REST;
}

static void parse_argument(Reader *r, Term *term)
{
    Parser *p = r->p;
    char first = scan_peek(p);
    const char *start = p->next;
    if (scan_accept(p, "**")) {
        count_term(r, start);
        Text name = scan_word(p);
        if (term->other_attributes != NO_CAPTURE || (r->in_pattern && find_capture(r, name) != NO_CAPTURE))
            scan_error(p, start, "an op takes one **name, and in a pattern a new name");
        term->other_attributes = mention(r, name, CAPTURES_ATTRS);
        return;
    }
    if (first == '"' && is_custom_call(term)) {
        parse_attr(r, term, op_attr_spec(term->info, "target"), start);
        return;
    }
    Text name = scan_word(p);
    if (name.size && scan_accept(p, "=")) {
        parse_attr(r, term, find_spec(r, term, name), start);
        return;
    }
    p->next = start;
    if (r->in_pattern && ends_with_rest(term))
        scan_error(p, start, "in a pattern, no operand can follow a name with '...'");
    Term *operand = parse_term(r, term);
    PUSH(r->arena, term->operands, operand);
}

static void check_operand_count(Reader *r, const Term *term, Text name)
{
    int count = 0, least = term->info->min_operands, most = term->info->max_operands;
    for (size_t i = 0; i < term->operands.count; i++)
        count += term->operands.items[i]->kind != TERM_REST;
    bool is_open = (size_t)count < term->operands.count, are_few = count < least && !is_open;
    int limit = are_few ? least : most;
    if (are_few || (most != ANY_COUNT && count > most))
        scan_error(r->p, name.data, "'%.*s' takes %s%d operand%s, not %d", TEXT_ARGUMENTS(name),
                   least == most ? ""
                   : are_few     ? "at least "
                                 : "at most ",
                   limit, limit == 1 ? "" : "s", count);
}

static void parse_op(Reader *r, Term *term, Text name)
{
    Parser *p = r->p;
    term->kind = TERM_OP;
    term->info = find_op(r, name);
    if (r->in_pattern && term->info->traits & COMMUTATIVE && ++r->commutative_count > MAX_COMMUTATIVE_OPS)
        scan_error(p, name.data, "the pattern has more than %d commutative ops, the limit",
                   MAX_COMMUTATIVE_OPS);
    FOR_EACH_ITEM(p, "(", ")")
        parse_argument(r, term);
    check_operand_count(r, term, name);
    if (scan_accept(p, "[")) {
        const char *start = p->next;
        int64_t result = scan_integer(p);
        int count = term->info->result_count;
        if (!r->in_pattern && count == ANY_COUNT)
            scan_error(p, start, "a replacement cannot pick one of the results of '%s'", term->info->name);
        if (result < 0 || result >= (count == ANY_COUNT ? INT32_MAX : count))
            scan_error(p, start, "'%s' has no such result", term->info->name);
        term->result = (int)result;
        expect(p, "]");
    }
    if (!r->in_pattern && is_custom_call(term) && scan_accept(p, ":"))
        term->type = parse_type(p);
}

static Term *parse_term(Reader *r, const Term *parent)
{
    Parser *p = r->p;
    Term *term = NEW(r->arena, Term);
    *term = (Term){.capture = NO_CAPTURE,
                   .other_attributes = NO_CAPTURE,
                   .result = -1,
                   .index = (int)r->rule.pattern.count,
                   .position = parent ? (int)parent->operands.count : 0,
                   .parent = parent};
    if (r->in_pattern)
        PUSH(r->arena, r->rule.pattern, term);
    count_term(r, p->next);
    if (at_literal(p)) {
        term->kind = TERM_LITERAL;
        term->literal = parse_literal(r);
        return term;
    }
    Text name = scan_word(p);
    if (!name.size) {
        scan_error(p, name.data, "expected an op, a name or a number");
    } else if (r->in_pattern && scan_accept(p, "@")) {
        capture_term(r, term, name, CAPTURES_VALUE);
        parse_op(r, term, scan_word(p));
    } else if (scan_peek(p) == '(') {
        parse_op(r, term, name);
    } else {
        term->kind = parent && scan_accept(p, "...") ? TERM_REST : TERM_CAPTURE;
        capture_term(r, term, name, term->kind == TERM_REST ? CAPTURES_VALUES : CAPTURES_VALUE);
    }
    return term;
}

/* ---- Guards */

static Probe parse_probe(Reader *r)
{
    static const struct {
        const char *name;
        ProbeKind kind;
    } probes[] = {{"rank", PROBE_RANK},  {"dim", PROBE_DIM},           {"type", PROBE_TYPE},
                  {"dtype", PROBE_TYPE}, {"constant", PROBE_CONSTANT}, {"one_use", PROBE_ONE_USE}};
    Parser *p = r->p;
    if (at_literal(p))
        return (Probe){PROBE_NUMBER, NO_CAPTURE, parse_number(r).real};
    Text name = scan_word(p);
    if (!scan_accept(p, "(")) {
        if (find_capture(r, name) == NO_CAPTURE && element_named(name) != ELEMENT_OPAQUE)
            return (Probe){PROBE_ELEMENT, NO_CAPTURE, element_named(name)};
        return (Probe){PROBE_CAPTURE, mention(r, name, CAPTURES_VALUE), 0};
    }
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        if (!word_is(name, probes[i].name))
            continue;
        Text operand = scan_word(p);
        Probe probe = {probes[i].kind, mention(r, operand, CAPTURES_VALUE), 0};
        if (probe.capture != NO_CAPTURE && r->rule.captures.items[probe.capture].kind != CAPTURES_VALUE)
            scan_error(p, operand.data, "'%s' needs an operand, not an attribute", probes[i].name);
        if (probe.kind == PROBE_DIM && expect(p, ","))
            probe.number = (int32_t)scan_integer(p);
        expect(p, ")");
        return probe;
    }
    scan_error(p, name.data, "unknown guard '%.*s'; there are rank, dim, type, constant and one_use",
               TEXT_ARGUMENTS(name));
    return (Probe){0};
}

static bool gives_element(Probe probe)
{
    return probe.kind == PROBE_TYPE || probe.kind == PROBE_ELEMENT;
}

static Guard parse_guard(Reader *r)
{
    static const struct {
        const char *sign;
        unsigned holds_if;
    } comparisons[] = {{"==", IF_EQUAL},
                       {"!=", IF_LESS | IF_GREATER},
                       {"<=", IF_LESS | IF_EQUAL},
                       {">=", IF_GREATER | IF_EQUAL},
                       {"<", IF_LESS},
                       {">", IF_GREATER}};
    Parser *p = r->p;
    Guard guard = {.is_negated = accept_word(p, "not")};
    guard.left = parse_probe(r);
    if (guard.left.kind == PROBE_CONSTANT || guard.left.kind == PROBE_ONE_USE) {
        guard.holds_if = IF_GREATER; /* than 0 */
        return guard;
    }
    scan_peek(p);
    const char *place = p->next;
    for (size_t i = 0; i < COUNT_OF(comparisons) && !guard.holds_if; i++)
        guard.holds_if = scan_accept(p, comparisons[i].sign) ? comparisons[i].holds_if : 0;
    if (!guard.holds_if)
        scan_error(p, place, "expected ==, !=, <, <=, > or >=");
    guard.right = parse_probe(r);
    bool is_ordering = guard.holds_if != IF_EQUAL && guard.holds_if != (IF_LESS | IF_GREATER);
    if (gives_element(guard.left) != gives_element(guard.right) || (gives_element(guard.left) && is_ordering))
        scan_error(p, place, "an element type is compared with another, by == or !=");
    return guard;
}

/* ---- Rules */

/* Where the string that opens at `c` closes, or else the last byte of its line. */
static const char *string_end(const char *c, const char *end)
{
    for (c++; c < end && *c != '"' && *c != '\n'; c++)
        c += *c == '\\' && c + 1 < end && c[1] != '\n';
    return c < end && *c == '"' ? c : c - 1;
}

static const char *squeeze_spaces(Arena *arena, Text text)
{
    Buffer out = {.arena = arena};
    for (const char *c = text.data, *end = c + text.size; c < end; c++) {
        const char *last = *c == '"' ? string_end(c, end) : c;
        if (!ascii_is_space(*c) || c + 1 == end || !ascii_is_space(c[1]))
            buffer_append(&out, ascii_is_space(*c) ? " " : c, (size_t)(last - c) + 1);
        c = last;
    }
    return buffer_string(&out);
}

static void parse_rule(Parser *p, Rules *rules)
{
    Reader r = {.p = p, .arena = p->context->arena, .in_pattern = true};
    Text text = text_trim((Text){p->next, (size_t)(p->end - p->next)});
    const Term *root = parse_term(&r, NULL);
    if (root->kind != TERM_OP || root->result >= 0)
        scan_error(p, text.data, "a rule starts with an op, as in: add(x, y) -> mul(x, y)");
    r.in_pattern = false;
    expect(p, "->");
    r.rule.replacement = parse_term(&r, NULL);
    for (bool more = accept_word(p, "if"); more; more = accept_word(p, "and")) {
        if (r.rule.guards.count == MAX_RULE_GUARDS)
            scan_error(p, p->next, "the rule has more than %d guards, the limit", MAX_RULE_GUARDS);
        PUSH(r.arena, r.rule.guards, parse_guard(&r));
    }
    if (scan_peek(p) || p->next < p->end)
        scan_error(p, p->next, "expected '%s' or the end of the rule", r.rule.guards.count ? "and" : "if");
    if (rules->count == MAX_RULES)
        scan_error(p, text.data, "there are more than %d rules, the limit", MAX_RULES);
    r.rule.text = squeeze_spaces(r.arena, text);
    PUSH(r.arena, *rules, r.rule);
}

/* Finds where a rule ends, and blanks its comments and the backslashes that join its lines. */
static char *blank_to_rule_end(char *c, const char *end)
{
    bool is_joined = false;
    for (; c < end && *c != ';' && (*c != '\n' || is_joined); c++) {
        if (*c == '#' || (*c == '/' && c + 1 < end && c[1] == '/'))
            memset(c, ' ', strcspn(c, "\n"));
        is_joined = *c == '\\' || (is_joined && *c != '\n' && ascii_is_space(*c));
        if (*c == '\\')
            *c = ' ';
        else if (*c == '"')
            c += string_end(c, end) - c;
    }
    return c;
}

bool rules_parse(Context *context, const char *file, Text text, Rules *rules)
{
    text = text_without_bom(text);
    char *copy = text_to_string(context->arena, text), *end = copy + text.size;
    for (char *c = copy; c < end; c++)
        if (*c == '\r' && c[1] != '\n')
            *c = '\n';
    for (char *next = copy; next < end && !failed(context);) {
        char *rule_end = blank_to_rule_end(next, end);
        Parser p = {
            .context = context, .file = file, .text = {copy, text.size}, .next = next, .end = rule_end};
        if (scan_peek(&p) || p.next < p.end)
            parse_rule(&p, rules);
        next = rule_end + (rule_end < end);
    }
    return !failed(context);
}

const char *rules_print(Context *context, const Rules *rules)
{
    Buffer out = {.arena = context->arena};
    for (size_t i = 0; i < rules->count; i++)
        buffer_format(&out, "%s%s", i ? "; " : "", rules->items[i].text);
    return buffer_string(&out);
}
