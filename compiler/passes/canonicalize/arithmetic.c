/* Identities of elementwise ops. */
#include <math.h>

#include "compiler/passes/canonicalize/patterns.h"

static bool constant_to_the_right(Builder *b, Op *op)
{
    if (!is_elementwise(op) || !(op->info->traits & COMMUTATIVE))
        return false;
    Value *left = op->operands[0], *right = op->operands[1];
    if (!is_constant(b->context, left) || is_constant(b->context, right))
        return false;
    op_set_operands(b->context, op, VALUES(right, left));
    return true;
}

/* Whether the op is x with that number on the right, and has x's shape. */
static bool has_right_operand(Context *context, const Op *op, double number)
{
    return !is_constant(context, op->operands[0]) && is_filled_with(context, op->operands[1], number) &&
           spans(context, op->operands[0], op->operands[1]);
}

/* The sizes to which the operand broadcasts the other one, if it is filled with that number; else NULL. */
static Value *sizes_of_fill(Builder *b, Value *operand, Value *other, double number)
{
    Op *broadcast = nn_producer(operand, NN_BROADCAST);
    if (is_constant(b->context, other) ||
        !is_filled_with(b->context, broadcast ? broadcast->operands[0] : operand, number) ||
        !spans(b->context, operand, other))
        return NULL;
    return broadcast ? broadcast->operands[1] : nn_shape(b, operand);
}

static bool drop_neutral(Builder *b, Op *op, double neutral)
{
    if (has_right_operand(b->context, op, neutral))
        return rewrite_replace(b, op, op->operands[0]);
    /* One that only broadcasts leaves that to the next op. */
    if (!is_elementwise(sole_user(op->results[0])))
        return false;
    for (int i = op->info->traits & COMMUTATIVE ? 0 : 1; i < 2; i++) {
        Value *sizes = sizes_of_fill(b, op->operands[i], op->operands[1 - i], neutral);
        if (sizes)
            return rewrite_replace(b, op, nn_broadcast(b, op->operands[1 - i], sizes));
    }
    return false;
}

static bool drop_zero(Builder *b, Op *op)
{
    return drop_neutral(b, op, 0);
}

static bool drop_one(Builder *b, Op *op)
{
    return drop_neutral(b, op, 1);
}

static bool drop_true(Builder *b, Op *op)
{
    return op->results[0]->type->element == ELEMENT_BOOL && drop_one(b, op);
}

static bool cancel_pair(Builder *b, Op *op)
{
    Op *inner = nn_producer(op->operands[0], nn_code(op));
    return inner && rewrite_replace(b, op, inner->operands[0]);
}

static bool mul_to_square(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    return x == op->operands[1] && type_is_float(x->type) &&
           rewrite_replace(b, op, nn_unary(b, NN_SQUARE, x));
}

static bool pow_to_unary(Builder *b, Op *op)
{
    static const struct {
        double exponent;
        NnOp code;
    } powers[] = {{2, NN_SQUARE}, {0.5, NN_SQRT}, {-0.5, NN_RSQRT}};

    for (size_t i = 0; i < COUNT_OF(powers); i++)
        if (has_right_operand(b->context, op, powers[i].exponent))
            return rewrite_replace(b, op, nn_unary(b, powers[i].code, op->operands[0]));
    return false;
}

static bool div_to_rsqrt(Builder *b, Op *op)
{
    Op *root = sole_producer(op->operands[1], NN_SQRT);
    return root && is_filled_with(b->context, op->operands[0], 1) &&
           spans(b->context, op->operands[1], op->operands[0]) &&
           rewrite_replace(b, op, nn_unary(b, NN_RSQRT, root->operands[0]));
}

static Op *computed_negation(Context *context, Value *value)
{
    Op *neg = sole_producer(value, NN_NEG);
    return neg && !is_constant(context, value) ? neg : NULL;
}

/* -x * c = x * -c */
static bool negate_constant_instead(Builder *b, Op *op)
{
    Op *neg = computed_negation(b->context, op->operands[0]);
    if (!neg || !type_is_float(op->results[0]->type) || !is_constant(b->context, op->operands[1]))
        return false;
    return rewrite_replace(b, op,
                           nn_binary(b, nn_code(op), neg->operands[0], nn_unary(b, NN_NEG, op->operands[1])));
}

/* For -x or -x * y, builds the same without the negation. NULL for anything else. */
static Value *without_negation(Builder *b, Value *value)
{
    Op *neg = computed_negation(b->context, value);
    if (neg)
        return neg->operands[0];
    Op *mul = sole_producer(value, NN_MUL);
    for (int i = 0; mul && i < 2; i++)
        if ((neg = computed_negation(b->context, mul->operands[i])))
            return nn_mul(b, neg->operands[0], mul->operands[1 - i]);
    return NULL;
}

/* a + -b = a - b, and a - -b = a + b */
static bool absorb_negation(Builder *b, Op *op)
{
    bool adds = nn_is(op, NN_ADD);
    for (int i = 1; i >= (adds ? 0 : 1); i--) {
        Value *positive = without_negation(b, op->operands[i]);
        if (positive)
            return rewrite_replace(b, op,
                                   nn_binary(b, adds ? NN_SUB : NN_ADD, op->operands[1 - i], positive));
    }
    return false;
}

/* min(max(input, lowest), highest) */
typedef struct {
    Value *input;
    double lowest, highest;
} Bounds;

static bool match_bounds(Context *context, const Op *op, Bounds *bounds)
{
    NnOp code = nn_code(op);
    if (code != NN_RELU && code != NN_CLAMP && code != NN_MAX && code != NN_MIN)
        return false;
    *bounds = (Bounds){op->operands[0], code == NN_RELU ? 0 : -INFINITY, INFINITY};
    if (code == NN_CLAMP) {
        bounds->lowest = op_float(op, "min");
        bounds->highest = op_float(op, "max");
    } else if (code != NN_RELU) {
        double *bound = code == NN_MAX ? &bounds->lowest : &bounds->highest;
        if (!match_scalar(context, op->operands[1], bound) ||
            !spans(context, op->operands[0], op->operands[1]))
            return false;
    }
    /* A clamp's bounds are f32. */
    const Type *type = op->results[0]->type;
    return type_is_float(type) && type->element != ELEMENT_F64 && bounds->lowest <= bounds->highest;
}

static bool merge_bounds(Builder *b, Op *op)
{
    Bounds outer, inner;
    if (!match_bounds(b->context, op, &outer))
        return false;
    bool merges = value_has_one_use(outer.input) && match_bounds(b->context, outer.input->producer, &inner) &&
                  inner.lowest <= outer.highest && outer.lowest <= inner.highest;
    if (merges)
        outer = (Bounds){inner.input, fmax(inner.lowest, outer.lowest), fmin(inner.highest, outer.highest)};
    if (outer.lowest == -INFINITY && outer.highest == INFINITY)
        return rewrite_replace(b, op, outer.input);
    if (outer.lowest == 0 && outer.highest == INFINITY && (merges || !nn_is(op, NN_RELU)))
        return rewrite_replace(b, op, nn_unary(b, NN_RELU, outer.input));
    return merges && rewrite_replace(b, op, nn_clamp(b, outer.input, outer.lowest, outer.highest));
}

/* The bits of a value's magnitude that an element type holds exactly. */
static int precision_of(Element element)
{
    static const int of_floats[ELEMENT_OPAQUE + 1] = {
        [ELEMENT_F16] = 11, [ELEMENT_BF16] = 8, [ELEMENT_F32] = 24, [ELEMENT_F64] = 53};
    const ElementInfo *info = &element_info[element];
    return info->is_float ? of_floats[element] : info->is_integer ? 8 * (int)info->size - info->is_signed : 1;
}

static bool cast_keeps_values(Element from, Element to)
{
    const ElementInfo *source = &element_info[from], *target = &element_info[to];
    if (source->is_float)
        return from == to || (target->is_float && target->size > source->size);
    return precision_of(to) >= precision_of(from) &&
           (target->is_float || target->is_signed || !source->is_signed);
}

static bool merge_casts(Builder *b, Op *op)
{
    Value *middle = op->operands[0];
    const Type *result = op->results[0]->type;
    if (middle->type->quantization)
        return false;
    if (middle->type->element == result->element)
        return rewrite_replace(b, op, middle);
    Op *inner = nn_producer(middle, NN_CAST);
    if (!inner || inner->operands[0]->type->quantization)
        return false;
    Value *x = inner->operands[0];
    if (!cast_keeps_values(x->type->element, middle->type->element))
        return rewrite_decline("the first cast changes values");
    if (type_is_float(middle->type) && type_is_integer(x->type) && type_is_integer(result) &&
        !cast_keeps_values(x->type->element, result->element))
        return rewrite_decline("a float saturates where an integer wraps");
    return rewrite_replace(b, op, nn_cast(b, x, result->element));
}

/* Whether an operand but the one at `index` gives the result the size that that one has on an axis. */
static bool others_have_size(Context *context, const Op *op, int index, int axis)
{
    Value *operand = op->operands[index];
    for (int i = 0; i < op->operand_count; i++) {
        int other_axis = axis + value_rank(op->operands[i]) - value_rank(operand);
        if (i != index && other_axis >= 0 && same_size(context, op->operands[i], other_axis, operand, axis))
            return true;
    }
    return false;
}

/* Whether the op's result keeps its shape if an operand is replaced by `source` (NULL for a scalar), which
 * broadcasts to it. */
static bool can_broadcast_itself(Context *context, const Op *op, int index, Value *source)
{
    Value *operand = op->operands[index];
    int shift = value_rank(operand) - (source ? value_rank(source) : 0);
    for (int axis = 0; axis < value_rank(operand); axis++)
        if (!(axis >= shift && same_size(context, source, axis - shift, operand, axis)) &&
            !others_have_size(context, op, index, axis))
            return false;
    return true;
}

static bool absorb_broadcast(Builder *b, Op *op)
{
    if (!is_elementwise(op) || op->operand_count < 2)
        return false;
    for (int i = nn_is(op, NN_PRELU) ? 1 : 0; i < op->operand_count; i++) {
        Op *producer = op->operands[i]->producer;
        const Constant *constant = value_constant(op->operands[i]);
        Value *source = nn_is(producer, NN_BROADCAST) ? producer->operands[0] : NULL;
        if (!(source || (constant && constant->is_splat)) || !can_broadcast_itself(b->context, op, i, source))
            continue;
        if (!source) {
            const Type *scalar = type_with_shape(b->context, constant->type, SCALAR_SHAPE);
            source = nn_constant(b, constant_copy(b->context, scalar, constant->data));
        }
        op_set_operand(b->context, op, i, source);
        erase_if_dead(b->context, producer);
        return true;
    }
    return false;
}

/* min(max(x, c), c) is c. Keras bounds the length of a bincount so, which then is known. */
static bool fold_closed_bounds(Builder *b, Op *op)
{
    Op *raised = nn_producer(op->operands[0], NN_MAX);
    const Type *type = op->results[0]->type;
    const Constant *bound = value_constant(op->operands[1]);
    if (!raised || !bound || !type_is_integer(type) || bound->type != type || bound->is_elided ||
        type_count(type) != 1 || value_constant(raised->operands[1]) != bound)
        return false;
    return rewrite_replace(b, op, op->operands[1]);
}

static const Pattern patterns[] = {
    {"closed-bounds", ROOT(NN_MIN), fold_closed_bounds},
    {"constant-to-the-right", NULL, constant_to_the_right},
    {"absorb-broadcast", NULL, absorb_broadcast},
    {"add-zero", ROOT(NN_ADD), drop_zero},
    {"sub-zero", ROOT(NN_SUB), drop_zero},
    {"or-zero", ROOT(NN_OR), drop_zero},
    {"xor-zero", ROOT(NN_XOR), drop_zero},
    {"mul-one", ROOT(NN_MUL), drop_one},
    {"div-one", ROOT(NN_DIV), drop_one},
    {"pow-one", ROOT(NN_POW), drop_one},
    {"and-true", ROOT(NN_AND), drop_true},
    {"neg-neg", ROOT(NN_NEG), cancel_pair},
    {"not-not", ROOT(NN_NOT), cancel_pair},
    {"mul-to-square", ROOT(NN_MUL), mul_to_square},
    {"pow-to-unary", ROOT(NN_POW), pow_to_unary},
    {"div-to-rsqrt", ROOT(NN_DIV), div_to_rsqrt},
    {"mul-of-neg", ROOT(NN_MUL), negate_constant_instead},
    {"div-of-neg", ROOT(NN_DIV), negate_constant_instead},
    {"add-of-neg", ROOT(NN_ADD), absorb_negation},
    {"sub-of-neg", ROOT(NN_SUB), absorb_negation},
    {"max-to-clamp", ROOT(NN_MAX), merge_bounds},
    {"min-to-clamp", ROOT(NN_MIN), merge_bounds},
    {"relu-to-clamp", ROOT(NN_RELU), merge_bounds},
    {"merge-clamps", ROOT(NN_CLAMP), merge_bounds},
    {"merge-casts", ROOT(NN_CAST), merge_casts},
};

const Patterns arithmetic_patterns = PATTERNS(patterns);
