/* Builds a rule's replacement from what its pattern captured. */
#include <math.h>

#include "compiler/ir/text.h"
#include "compiler/nn/build.h"
#include "compiler/nn/known.h"
#include "compiler/passes/rules/rules.h"

/* By op, a bit for each operand that holds sizes or indices. A number written there is an i32. */
static const uint8_t index_operands[NN_OP_COUNT] = {
    [NN_RESHAPE] = 1 << 1,          [NN_BROADCAST] = 1 << 1,      [NN_TILE] = 1 << 1,
    [NN_SLICE] = 1 << 1 | 1 << 2,   [NN_UPDATE_SLICE] = 1 << 2,   [NN_PAD] = 1 << 1,
    [NN_SPACE_TO_BATCH] = 1 << 1,   [NN_BATCH_TO_SPACE] = 1 << 1, [NN_GATHER] = 1 << 1,
    [NN_GATHER_ND] = 1 << 1,        [NN_SCATTER_ND] = 1 << 1,     [NN_TOP_K] = 1 << 1,
    [NN_ONE_HOT] = 1 << 0 | 1 << 1, [NN_CONV_TRANSPOSE] = 1 << 3, [NN_RESIZE] = 1 << 1,
};

typedef struct {
    const Match *match;
    Context *context;
    Builder builder;
    Op *root;
} Replacer;

static const Capture *capture_of(const Replacer *r, int capture)
{
    return &r->match->rule->captures.items[capture];
}

static bool is_number(const Replacer *r, const Term *term)
{
    return term->kind == TERM_LITERAL ||
           (term->kind == TERM_CAPTURE && capture_of(r, term->capture)->kind == CAPTURES_ATTR);
}

/* The numbers that a term stands for: its own, or a captured attribute's. */
static Literal literal_of(Replacer *r, const Term *term)
{
    if (term->kind == TERM_LITERAL)
        return term->literal;
    const Attr *attr = r->match->bound[term->capture].attr;
    AttrKind kind = attr ? attr->kind : ATTR_UNIT;
    int count = kind == ATTR_INTS ? attr->ints.count : 1;
    double *reals = NEW_ARRAY(r->context->arena, double, count);
    int64_t *integers = NEW_ARRAY(r->context->arena, int64_t, count);
    Literal literal = {kind == ATTR_INTS ? SHAPE(count) : SCALAR_SHAPE, reals, integers, ELEMENT_OPAQUE};
    if (kind == ATTR_FLOAT) {
        bool is_whole = fabs(attr->real) < 0x1p63 && attr->real == trunc(attr->real);
        reals[0] = attr->real;
        integers[0] = is_whole ? (int64_t)attr->real : 0;
        literal.integers = is_whole ? integers : NULL;
    } else if (kind == ATTR_INTS || kind == ATTR_INT || kind == ATTR_BOOL) {
        for (int i = 0; i < count; i++) {
            integers[i] = kind == ATTR_INTS ? attr->ints.items[i] : attr->integer;
            reals[i] = (double)integers[i];
        }
    } else {
        report_error(r->context->diagnostics, NULL, "the attribute '%.*s' holds no numbers",
                     TEXT_ARGUMENTS(capture_of(r, term->capture)->name));
    }
    return literal;
}

static Value *build_literal(Replacer *r, Literal literal, Element otherwise)
{
    Element element = literal.element == ELEMENT_OPAQUE ? otherwise : literal.element;
    const ElementInfo *info = &element_info[element];
    const Type *type =
        type_tensor(r->context, element == ELEMENT_OPAQUE ? ELEMENT_F32 : element, literal.shape);
    for (int64_t i = 0; !info->is_float && i < type_count(type); i++) {
        int64_t number = literal.integers ? literal.integers[i] : 0;
        bool fits = element == ELEMENT_BOOL
                        ? number == 0 || number == 1
                        : number >= info->lowest && (number < 0 || (uint64_t)number <= info->highest);
        bool is_whole = literal.integers ||
                        (literal.reals[i] == trunc(literal.reals[i]) && fabs(literal.reals[i]) < 0x1p63);
        if (!fits || !is_whole)
            report_error(r->context->diagnostics, NULL, "%.15g is no number of type %s", literal.reals[i],
                         info->name);
    }
    if (failed(r->context))
        return build_poison(&r->builder);
    return nn_constant(&r->builder, type_is_float(type)
                                        ? constant_floats(r->context, type, literal.reals)
                                        : constant_integers(r->context, type, literal.integers));
}

/* NULL if the constant is not of that kind. */
static const Attr *attr_of_constant(Context *context, Value *value, AttrKind kind)
{
    Ints ints;
    double number;
    if (kind == ATTR_INTS)
        return nn_known_ints(context, value, &ints) ? attr_ints(context, ints) : NULL;
    if (kind == ATTR_CONSTANT)
        return nn_known_constant(context, value) ? attr_constant(context, nn_known_constant(context, value))
                                                 : NULL;
    if (!nn_known_uniform(context, value, &number))
        return NULL;
    if (kind == ATTR_INT)
        return fabs(number) < 0x1p53 && number == trunc(number) ? attr_int(context, (int64_t)number) : NULL;
    return kind == ATTR_FLOAT    ? attr_float(context, number)
           : kind == ATTR_BOOL   ? attr_bool(context, number != 0)
           : kind == ATTR_STRING ? attr_string(context, string_format(context->arena, "%.9g", number))
                                 : NULL;
}

static const Attr *captured_attr(Replacer *r, int capture, const AttrSpec *spec)
{
    Context *context = r->context;
    const Bound *bound = &r->match->bound[capture];
    if (capture_of(r, capture)->kind == CAPTURES_VALUE) {
        const Attr *attr = attr_of_constant(context, bound->value, spec->kind);
        if (!attr)
            report_error(context->diagnostics, NULL, "'%.*s' is not a constant that '%s' can hold",
                         TEXT_ARGUMENTS(capture_of(r, capture)->name), spec->name);
        return attr;
    }
    const Attr *attr = bound->attr;
    if (attr && attr->kind == ATTR_INT && spec->kind == ATTR_FLOAT)
        return attr_float(context, (double)attr->integer);
    if (attr && attr->kind == ATTR_INT && spec->kind == ATTR_INTS)
        return attr_ints(context, INTS(attr->integer));
    if (attr && attr->kind == ATTR_FLOAT && spec->kind == ATTR_STRING)
        return attr_string(context, string_format(context->arena, "%.9g", attr->real));
    if (attr && attr->kind != ATTR_STRING && spec->kind == ATTR_STRING)
        return attr_string(context, attr_text(context, attr));
    return attr;
}

/* With no **name, those that the pattern's first op of the same kind had and did not mention. */
static Attrs inherited_attributes(const Replacer *r, const Term *term)
{
    const Match *match = r->match;
    if (term->other_attributes != NO_CAPTURE) {
        Attrs attrs = match->bound[term->other_attributes].attrs;
        if (term->info != &nn_ops[NN_CUSTOM_CALL] || attrs_find(attrs, "target"))
            return attrs;
        /* A custom call carries another op's attributes as data. */
        return attrs_with(r->context, NO_ATTRS, "attributes",
                          attrs.count ? attr_dictionary(r->context, attrs) : NULL);
    }
    /* Two custom calls have nothing in common but their op. */
    for (size_t i = 0; i < match->rule->pattern.count && term->info != &nn_ops[NN_CUSTOM_CALL]; i++)
        if (match->rule->pattern.items[i]->info == term->info)
            return unmentioned_attributes(match, match->rule->pattern.items[i]);
    return NO_ATTRS;
}

static Attrs build_attributes(Replacer *r, const Term *term, Values operands)
{
    Attrs attrs = inherited_attributes(r, term);
    for (size_t i = 0; i < term->attributes.count; i++) {
        const TermAttr *attr = &term->attributes.items[i];
        const Attr *value =
            attr->value ? attr->value : captured_attr(r, attr->capture, op_attr_spec(term->info, attr->name));
        value = with_axes_counted(r->context, term->info, operands, attr->name, value);
        attrs = attrs_with(r->context, attrs, attr->name, value);
    }
    return attrs;
}

static Value *build_value(Replacer *r, const Term *term, Element otherwise);

/* Numbers come last, and take their element type from the first operand that is computed with. */
static Values build_operands(Replacer *r, const Term *term, Element otherwise)
{
    Arena *arena = r->context->arena;
    VECTOR(Value *) operands = {0};
    int *places = NEW_ARRAY(arena, int, term->operands.count);
    for (size_t i = 0; i < term->operands.count; i++) {
        const Term *operand = term->operands.items[i];
        places[i] = (int)operands.count;
        Values rest = operand->kind == TERM_REST ? r->match->bound[operand->capture].values : NO_VALUES;
        for (int k = 0; k < rest.count; k++)
            PUSH(arena, operands, rest.items[k]);
        if (operand->kind != TERM_REST)
            PUSH(arena, operands, is_number(r, operand) ? NULL : build_value(r, operand, otherwise));
    }
    unsigned indices = index_operands[term->info->code];
    bool is_select = term->info == &nn_ops[NN_SELECT];
    for (int i = (int)operands.count - 1; i >= is_select; i--)
        if (operands.items[i] && !(i < 8 && indices >> i & 1))
            otherwise = operands.items[i]->type->element;
    for (size_t i = 0; i < term->operands.count; i++) {
        int place = places[i];
        Element element = place < 8 && indices >> place & 1 ? ELEMENT_I32
                          : is_select && !place             ? ELEMENT_BOOL
                                                            : otherwise;
        if (is_number(r, term->operands.items[i]))
            operands.items[place] = build_value(r, term->operands.items[i], element);
    }
    return (Values){operands.items, (int)operands.count};
}

/* An op without a shape rule gives the types of what it replaces, and within a replacement that of its first
 * operand. */
static Op *build_op(Replacer *r, const Term *term, Element otherwise)
{
    Values operands = build_operands(r, term, otherwise);
    Attrs attrs = build_attributes(r, term, operands);
    bool is_whole = term == r->match->rule->replacement;
    int count = term->info->result_count != ANY_COUNT ? term->info->result_count
                : is_whole                            ? r->root->result_count
                                                      : 1;
    Op *op = build_begin(&r->builder, term->info, operands, attrs, count, 0);
    for (int i = 0; i < count && term->info->result_count == ANY_COUNT; i++) {
        const Value *like = is_whole         ? r->root->results[i]
                            : operands.count ? operands.items[0]
                                             : r->root->results[0];
        value_set_type(r->context, op->results[i], term->type ? term->type : like->type);
    }
    return build_finish(&r->builder, op);
}

static Value *build_value(Replacer *r, const Term *term, Element otherwise)
{
    if (is_number(r, term))
        return build_literal(r, literal_of(r, term), otherwise);
    if (term->kind == TERM_CAPTURE)
        return r->match->bound[term->capture].value;
    return build_op(r, term, otherwise)->results[term->result < 0 ? 0 : term->result];
}

static Values build_results(Replacer *r)
{
    const Term *term = r->match->rule->replacement;
    Value *old = r->root->results[0], **result = NEW(r->context->arena, Value *);
    if (term->kind == TERM_OP && term->result < 0 && r->root->result_count > 1)
        return op_results(build_op(r, term, old->type->element));
    *result = build_value(r, term, old->type->element);
    /* A lone number fills the result. */
    if (is_number(r, term) && !value_rank(*result) && value_rank(old) > 0 && !failed(r->context))
        *result = nn_broadcast(&r->builder, *result, nn_shape(&r->builder, old));
    return (Values){result, 1};
}

void rule_replace(const Match *match)
{
    Context *context = match->context;
    Op *root = match->ops[0];
    /* Behind the root, whose result the replacement may use. */
    Replacer r = {match, context, builder_before(context, root->next), root};
    r.builder.source = root->source;
    VECTOR(Use) uses = {0};
    for (int i = 0; i < root->result_count; i++)
        FOR_EACH_USE(use, root->results[i])
            PUSH(context->arena, uses, *use);

    Values results = build_results(&r);
    if (results.count != root->result_count)
        report_error(context->diagnostics, NULL, "it gives %d result%s in place of %d", results.count,
                     results.count == 1 ? "" : "s", root->result_count);
    for (int i = 0; i < results.count && !failed(context); i++) {
        Value *old = root->results[i], *new = results.items[i];
        if (!type_compatible(old->type, new->type))
            report_error(context->diagnostics, NULL, "it gives %s in place of %s", new->type->text,
                         old->type->text);
    }
    if (failed(context))
        return;
    for (size_t i = 0; i < uses.count; i++) {
        Use use = uses.items[i];
        op_set_operand(context, use.user, use.index, results.items[use.user->operands[use.index]->index]);
    }
    bool is_used = false;
    for (int i = 0; i < root->result_count; i++)
        is_used |= root->results[i]->uses != NULL;
    if (!is_used)
        rewrite_replace_all(&r.builder, root, results);
}
