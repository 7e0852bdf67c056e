/* Shortens chains of arithmetic with constants, to one scale and one shift at most. */
#include "compiler/passes/canonicalize/patterns.h"

/* Combining a row with a column would make a constant far larger than both. */
static bool combine_in_place(Context *context, const Step *a, const Step *b)
{
    return spans(context, a->constant, b->constant) || spans(context, b->constant, a->constant);
}

static bool can_move(Context *context, const Step *step)
{
    if (!is_wide_float(step->input))
        return true;
    if (!step->scales)
        return step_magnitude(context, step) <= MAX_MOVED_OFFSET;
    Extremes extremes = extremes_of(context, step->constant);
    return extremes.greatest_magnitude <= MAX_MOVED_FACTOR &&
           extremes.least_magnitude >= 1 / MAX_MOVED_FACTOR;
}

/* Builds x with two steps of one kind as a single step. */
static Value *apply_both(Builder *b, Value *x, Step first, Step second)
{
    NnOp forward = first.scales ? NN_MUL : NN_ADD;
    if (first.inverse && second.inverse)
        return step_apply(b, &first, x, nn_binary(b, forward, first.constant, second.constant));
    const Step *plain = first.inverse ? &second : &first, *other = first.inverse ? &first : &second;
    return nn_binary(b, forward, x, step_apply(b, other, plain->constant, other->constant));
}

/* (x * a + s) * c = x * (a * c) + s * c */
static bool merge_scales_around_shift(Builder *b, const Step *first, const Step *shift, const Step *last)
{
    if (!can_move(b->context, first) || !can_move(b->context, last) ||
        step_magnitude(b->context, shift) > MAX_MOVED_FACTOR)
        return false;
    Value *scaled = apply_both(b, first->input, *first, *last);
    return rewrite_replace(
        b, last->op, step_apply(b, shift, scaled, step_apply(b, last, shift->constant, last->constant)));
}

/* (x + a) * k + c = x * k + (a * k + c) */
static bool merge_shifts_around_scale(Builder *b, Step first, const Step *scale, const Step *last)
{
    if (!can_move(b->context, scale) || !can_move(b->context, last) ||
        step_magnitude(b->context, &first) * step_magnitude(b->context, scale) > MAX_MOVED_OFFSET)
        return false;
    first.constant = step_apply(b, scale, first.constant, scale->constant);
    Value *scaled = step_apply(b, scale, first.input, scale->constant);
    return rewrite_replace(b, last->op, apply_both(b, scaled, first, *last));
}

static bool shorten_chain(Builder *b, Op *op)
{
    Context *context = b->context;
    Step first, middle, last;
    if (!match_step(context, op, &last) || !match_sole_step(context, last.input, &middle) ||
        !combine_in_place(context, &middle, &last))
        return false;
    if (middle.scales == last.scales)
        return can_move(context, &middle) && can_move(context, &last) &&
               rewrite_replace(b, op, apply_both(b, middle.input, middle, last));

    if (!match_sole_step(context, middle.input, &first) || first.scales != last.scales ||
        !combine_in_place(context, &first, &middle) || !combine_in_place(context, &first, &last))
        return false;
    return last.scales ? merge_scales_around_shift(b, &first, &middle, &last)
                       : merge_shifts_around_scale(b, first, &middle, &last);
}

static const Pattern patterns[] = {
    {"chain-to-add", ROOT(NN_ADD), shorten_chain},
    {"chain-to-sub", ROOT(NN_SUB), shorten_chain},
    {"chain-to-mul", ROOT(NN_MUL), shorten_chain},
    {"chain-to-div", ROOT(NN_DIV), shorten_chain},
};

const Patterns chain_patterns = PATTERNS(patterns);
