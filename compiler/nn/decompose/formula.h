/* What the decompositions of functions on floats share. */
#pragma once

#include <math.h>

#include "compiler/nn/build.h"
#include "compiler/nn/rules.h"

/* Polynomials as precise as f32, whatever type they are applied to. */
typedef enum {
#define FIT(name, ...) FIT_##name,
#include "compiler/nn/decompose/fits.def"
#undef FIT
} Fit;

Value *fitted(Builder *b, Fit fit, Value *variable);
/* The coefficients start with the constant; there are at least two. */
Value *polynomial(Builder *b, Value *x, const double *coefficients, size_t count);

Value *reciprocal(Builder *b, Value *x);
Value *one_minus(Builder *b, Value *x);
/* scale / (scale + x), which takes all x from 0 on to between 1 and 0. */
Value *squash(Builder *b, Value *x, double scale);
/* factor * exp(x), which is finite even where exp(x) alone just overflows. */
Value *times_exp(Builder *b, Value *factor, Value *x);
Value *with_sign_of(Builder *b, Value *x, Value *magnitude);
/* `below` where x < bound, else `otherwise`. */
Value *select_below(Builder *b, Value *x, double bound, Value *below, Value *otherwise);
/* `number` where the condition holds, else `otherwise`. */
Value *number_where(Builder *b, Value *condition, double number, Value *otherwise);

/* Floats of 16 bits have too little range and precision for the steps of a formula. */
Value *widen(Builder *b, Value *x);

/* Defines decompose_NAME by an expression in the builder `b` and the widened operands `x`, `y`, `z`. */
#define FORMULA(name, expression)                                                           \
    bool decompose_##name(Builder *b, Op *op, Value **results)                              \
    {                                                                                       \
        Value *operands[3] = {0};                                                           \
        for (int i = 0; i < op->operand_count; i++)                                         \
            operands[i] = widen(b, op->operands[i]);                                        \
        __attribute__((unused)) Value *x = operands[0], *y = operands[1], *z = operands[2]; \
        results[0] = nn_cast(b, (expression), op->results[0]->type->element);               \
        return true;                                                                        \
    }
/* The same for an expression that is exact enough in the operands' own type. */
#define IDENTITY(name, expression)                                                                    \
    bool decompose_##name(Builder *b, Op *op, Value **results)                                        \
    {                                                                                                 \
        __attribute__((unused)) Value *x = op->operands[0], *y = op->operands[op->operand_count - 1]; \
        results[0] = (expression);                                                                    \
        return true;                                                                                  \
    }
