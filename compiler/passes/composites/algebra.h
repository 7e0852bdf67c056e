/* Reads small float expressions as mathematics, so that one pattern serves all the spellings of a formula. */
#pragma once

#include "compiler/passes/match.h"

enum { MAX_FACTORS = 2, MAX_DEGREE = 3 };

/* Whether two numbers differ by no more than a few roundings to f32. */
bool is_close(double a, double b);

typedef struct {
    double coefficient;
    Value *factors[MAX_FACTORS];
    int count;
} Product;

/* Takes apart multiplications, negations and divisions by numbers, as far as nothing else uses their results.
 */
bool match_product(Context *context, Value *value, Product *product);

typedef struct {
    double terms[MAX_DEGREE + 1]; /* by rising power */
} Polynomial;

bool match_polynomial(Context *context, Value *value, const Value *x, Polynomial *polynomial);
bool polynomial_is_close(const Polynomial *a, const Polynomial *b);

/* scale * core + offset */
typedef struct {
    Value *core;
    double scale, offset;
} Affine;

Affine peel_affine(Context *context, Value *value);
