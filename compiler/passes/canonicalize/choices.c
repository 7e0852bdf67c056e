/* Choices that are already made. */
#include "compiler/passes/canonicalize/patterns.h"

static bool select_known(Builder *b, Op *op)
{
    double condition = 1;
    if (op->operands[1] != op->operands[2] && !nn_known_uniform(b->context, op->operands[0], &condition))
        return false;
    Value *chosen = op->operands[condition != 0 ? 1 : 2];
    for (int i = 0; i < op->operand_count; i++)
        if (!spans(b->context, chosen, op->operands[i]))
            return rewrite_decline("the select also broadcasts");
    return rewrite_replace(b, op, chosen);
}

static bool select_of_not(Builder *b, Op *op)
{
    Op *negation = nn_producer(op->operands[0], NN_NOT);
    return negation &&
           rewrite_replace(b, op, nn_select(b, negation->operands[0], op->operands[2], op->operands[1]));
}

static bool if_known(Builder *b, Op *op)
{
    double condition;
    return nn_known_uniform(b->context, op->operands[0], &condition) &&
           rewrite_replace_all(b, op, build_inline(b, op->regions[condition != 0 ? 0 : 1], NO_VALUES));
}

static const Pattern patterns[] = {
    {"select-known", ROOT(NN_SELECT), select_known},
    {"select-of-not", ROOT(NN_SELECT), select_of_not},
    {"if-known", ROOT(NN_IF), if_known},
};

const Patterns choice_patterns = PATTERNS(patterns);
