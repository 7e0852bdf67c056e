/* Matches a rule's pattern term by term, going back to try a commutative op's operands the other way. */
#include <math.h>

#include "compiler/ir/defaults.h"
#include "compiler/nn/known.h"
#include "compiler/passes/rules/rules.h"

static double rounded_to(Element element, double number)
{
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, element);
    tensor_set_float(&tensor, 0, number);
    return element_info[element].is_float ? tensor_get_float(&tensor, 0) : number;
}

static bool element_equals(const Tensor *tensor, int64_t index, const Literal *literal, int64_t item)
{
    if (type_is_float(tensor->type))
        return tensor_get_float(tensor, index) == rounded_to(tensor->type->element, literal->reals[item]);
    return literal->integers && tensor_get_integer(tensor, index) == literal->integers[item];
}

/* A lone number matches a constant of any shape that it fills. */
static bool matches_literal(Context *context, const Literal *literal, Value *value)
{
    const Constant *constant = nn_known_constant(context, value);
    bool is_list = literal->shape.rank > 0;
    if (!constant || (is_list && !shape_equal(&literal->shape, &constant->type->shape)) ||
        (literal->element != ELEMENT_OPAQUE && literal->element != constant->type->element))
        return false;
    if (!is_list && !constant_is_uniform(context, constant, &(double){0}))
        return false;
    OpenConstant open = constant_open(context, constant);
    bool is_equal = true;
    for (int64_t i = 0; is_equal && i < (is_list ? type_count(constant->type) : 1); i++)
        is_equal = element_equals(&open.tensor, i, literal, i);
    constant_close(context, &open);
    return is_equal;
}

/* A model often has the same small constant twice. */
static bool is_same_value(const Value *a, const Value *b)
{
    return a == b || (value_constant(a) && value_constant(a) == value_constant(b));
}

/* By value, whatever the width in which they are written. */
static bool is_same_attr(const char *name, const Attr *a, const Attr *b)
{
    if (!a || !b) {
        /* An absent list stands for zeros if it holds pads, and for ones if strides, dilations or steps. */
        const Attr *given = a ? a : b;
        return !given || (given->kind == ATTR_INTS && ints_all(given->ints, !string_equal(name, "pads")));
    }
    if (a->kind != b->kind)
        return false;
    return a->kind == ATTR_FLOAT  ? (float)a->real == (float)b->real
           : a->kind == ATTR_INT  ? a->integer == b->integer
           : a->kind == ATTR_INTS ? ints_equal(a->ints, b->ints)
                                  : attr_equal(a, b);
}

/* Whether this is the first mention of an attribute's capture, in the order of matching. */
static bool binds_attr(const Rule *rule, const Term *term, size_t index)
{
    int capture = term->attributes.items[index].capture;
    for (int t = 0; t <= term->index; t++) {
        const Term *earlier = rule->pattern.items[t];
        for (size_t i = 0; i < (earlier == term ? index : earlier->attributes.count); i++)
            if (earlier->attributes.items[i].capture == capture)
                return false;
    }
    return true;
}

const Attr *with_axes_counted(Context *context, const OpInfo *info, Values operands, const char *name,
                              const Attr *attr)
{
    bool is_one = attr && attr->kind == ATTR_INT && string_equal(name, "axis");
    bool is_list = attr && attr->kind == ATTR_INTS && string_equal(name, "axes");
    if (!operands.count || !(is_one || is_list))
        return attr;
    Ints given = is_one ? (Ints){&attr->integer, 1} : attr->ints;
    bool adds_axes = info->code == NN_STACK || info->code == NN_ONE_HOT || info->code == NN_EXPAND_DIMS;
    int64_t rank = value_rank(operands.items[0]) + (adds_axes ? given.count : 0);
    int64_t *axes = NEW_ARRAY(context->arena, int64_t, given.count);
    for (int i = 0; i < given.count; i++)
        axes[i] = given.items[i] + (given.items[i] < 0 && given.items[i] >= -rank ? rank : 0);
    return is_one ? attr_int(context, axes[0]) : attr_ints(context, (Ints){axes, given.count});
}

static bool matches_attributes(Match *match, const Term *term, const Op *op)
{
    for (size_t i = 0; i < term->attributes.count; i++) {
        const TermAttr *wanted = &term->attributes.items[i];
        const Attr *actual = op_attr_or_default(match->context, op, wanted->name);
        if (!wanted->value && wanted->capture == NO_CAPTURE)
            continue;
        const Attr *given =
            with_axes_counted(match->context, op->info, op_operands(op), wanted->name, wanted->value);
        if (!given && binds_attr(match->rule, term, i))
            match->bound[wanted->capture].attr = actual;
        else if (!is_same_attr(wanted->name, actual, given ? given : match->bound[wanted->capture].attr))
            return false;
    }
    return true;
}

Attrs unmentioned_attributes(const Match *match, const Term *term)
{
    Attrs attrs = match->ops[term->index]->attributes;
    for (size_t i = 0; i < term->attributes.count; i++)
        attrs = attrs_with(match->context, attrs, term->attributes.items[i].name, NULL);
    return attrs;
}

/* NaN where there is no answer, which makes every comparison false. */
static double probe_capture(const Match *match, int capture, Element *precision)
{
    const Bound *bound = &match->bound[capture];
    double number;
    if (match->rule->captures.items[capture].kind == CAPTURES_VALUE) {
        *precision = bound->value->type->element;
        return nn_known_uniform(match->context, bound->value, &number) ? number : NAN;
    }
    if (bound->attr && bound->attr->kind == ATTR_FLOAT) {
        *precision = bound->attr->element;
        return bound->attr->real;
    }
    bool is_whole = bound->attr && (bound->attr->kind == ATTR_INT || bound->attr->kind == ATTR_BOOL);
    return is_whole ? (double)bound->attr->integer : NAN;
}

static double probe_value(const Match *match, Probe probe, Element *precision)
{
    if (probe.kind == PROBE_NUMBER || probe.kind == PROBE_ELEMENT)
        return probe.number;
    Value *value = match->bound[probe.capture].value;
    switch (probe.kind) {
    case PROBE_RANK:
        return value_rank(value);
    case PROBE_DIM: {
        int64_t size = type_dim(value->type, (int64_t)probe.number);
        return size == DYNAMIC ? NAN : (double)size;
    }
    case PROBE_TYPE:
        return value->type->element;
    case PROBE_CONSTANT:
        return nn_known_constant(match->context, value) != NULL;
    case PROBE_ONE_USE:
        return value_has_one_use(value);
    default:
        return probe_capture(match, probe.capture, precision);
    }
}

static bool guards_hold(const Match *match)
{
    for (size_t i = 0; i < match->rule->guards.count; i++) {
        const Guard *guard = &match->rule->guards.items[i];
        Element precision = ELEMENT_F64; /* so that 0.1 equals an f32 that was written 0.1 */
        double left = probe_value(match, guard->left, &precision);
        double right = probe_value(match, guard->right, &precision);
        left = guard->left.kind == PROBE_NUMBER ? rounded_to(precision, left) : left;
        right = guard->right.kind == PROBE_NUMBER ? rounded_to(precision, right) : right;
        unsigned order = left < right ? IF_LESS : left > right ? IF_GREATER : left == right ? IF_EQUAL : 0;
        if (((order & guard->holds_if) != 0) == guard->is_negated)
            return false;
    }
    return true;
}

static bool matches_from(Match *match, size_t index);

static bool matches_op_and_after(Match *match, const Term *term, Op *op)
{
    int count = (int)term->operands.count;
    bool is_open = count && term->operands.items[count - 1]->kind == TERM_REST;
    if (!op || op->info != term->info ||
        (is_open ? op->operand_count < count - 1 : op->operand_count != count) ||
        !matches_attributes(match, term, op))
        return false;
    match->ops[term->index] = op;
    if (term->other_attributes != NO_CAPTURE)
        match->bound[term->other_attributes].attrs = unmentioned_attributes(match, term);
    for (int swap = 0; swap <= (op->info->traits & COMMUTATIVE && !is_open); swap++) {
        match->is_swapped[term->index] = swap;
        if (matches_from(match, (size_t)term->index + 1))
            return true;
    }
    return false;
}

static bool capture_value(Match *match, const Term *term, Value *value)
{
    if (term->capture != NO_CAPTURE && term->binds)
        match->bound[term->capture].value = value;
    return term->capture == NO_CAPTURE || is_same_value(match->bound[term->capture].value, value);
}

static bool capture_rest(Match *match, const Term *term, const Op *user)
{
    Values rest = {user->operands + term->position, user->operand_count - term->position};
    if (term->capture == NO_CAPTURE)
        return true;
    Values *bound = &match->bound[term->capture].values;
    *bound = term->binds ? rest : *bound;
    bool are_same = bound->count == rest.count;
    for (int i = 0; are_same && i < rest.count; i++)
        are_same = is_same_value(bound->items[i], rest.items[i]);
    return are_same;
}

/* Matches the terms from that one on, and then the guards. */
static bool matches_from(Match *match, size_t index)
{
    for (; index < match->rule->pattern.count; index++) {
        const Term *term = match->rule->pattern.items[index];
        const Op *user = match->ops[term->parent->index];
        if (term->kind == TERM_REST) {
            if (!capture_rest(match, term, user))
                return false;
            continue;
        }
        Value *value = user->operands[term->position ^ match->is_swapped[term->parent->index]];
        if (!capture_value(match, term, value) ||
            (term->kind == TERM_LITERAL && !matches_literal(match->context, &term->literal, value)))
            return false;
        if (term->kind == TERM_OP)
            return value->index == (term->result < 0 ? 0 : term->result) &&
                   matches_op_and_after(match, term, value->producer);
    }
    return guards_hold(match);
}

bool rule_matches(Match *match, const Rule *rule, Op *root)
{
    const Term *term = rule->pattern.items[0];
    match->rule = rule;
    return root->info == term->info && root->result_count && capture_value(match, term, root->results[0]) &&
           matches_op_and_after(match, term, root);
}
