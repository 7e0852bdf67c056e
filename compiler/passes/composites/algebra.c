#include "compiler/passes/composites/algebra.h"

#include <math.h>

enum { MAX_DEPTH = 6 };

bool is_close(double a, double b)
{
    return isfinite(a) && isfinite(b) && fabs(a - b) <= 2e-6 * fmax(fabs(a), fabs(b));
}

static bool collect_factors(Context *context, Value *value, int depth, Product *product)
{
    double number;
    if (match_scalar(context, value, &number)) {
        product->coefficient *= number;
        return true;
    }
    bool opens =
        depth < MAX_DEPTH && (depth == 0 || value_has_one_use(value)) && !is_constant(context, value);
    Op *op = opens ? value->producer : NULL;
    if (op && nn_is(op, NN_MUL))
        return collect_factors(context, op->operands[0], depth + 1, product) &&
               collect_factors(context, op->operands[1], depth + 1, product);
    number = -1;
    if (op && (nn_is(op, NN_NEG) ||
               (nn_is(op, NN_DIV) && match_scalar(context, op->operands[1], &number) && number != 0))) {
        product->coefficient /= number;
        return collect_factors(context, op->operands[0], depth + 1, product);
    }
    if (product->count == MAX_FACTORS)
        return false;
    product->factors[product->count++] = value;
    return true;
}

bool match_product(Context *context, Value *value, Product *product)
{
    *product = (Product){.coefficient = 1};
    return is_wide_float(value) && collect_factors(context, value, 0, product) &&
           isfinite(product->coefficient);
}

static bool multiply(Polynomial a, Polynomial b, Polynomial *result)
{
    *result = (Polynomial){0};
    for (int i = 0; i <= MAX_DEGREE; i++)
        for (int j = 0; j <= MAX_DEGREE; j++)
            if (i + j <= MAX_DEGREE)
                result->terms[i + j] += a.terms[i] * b.terms[j];
            else if (a.terms[i] != 0 && b.terms[j] != 0)
                return false;
    return true;
}

static bool combine(NnOp code, Polynomial a, Polynomial b, Polynomial *result)
{
    double number = b.terms[0];
    bool by_number = b.terms[1] == 0 && b.terms[2] == 0 && b.terms[3] == 0;
    switch (code) {
    case NN_ADD:
    case NN_SUB:
        for (int i = 0; i <= MAX_DEGREE; i++)
            result->terms[i] = code == NN_ADD ? a.terms[i] + b.terms[i] : a.terms[i] - b.terms[i];
        return true;
    case NN_MUL:
        return multiply(a, b, result);
    case NN_SQUARE:
        return multiply(a, a, result);
    case NN_NEG:
        return multiply(a, (Polynomial){{-1}}, result);
    case NN_DIV:
        return by_number && number != 0 && multiply(a, (Polynomial){{1 / number}}, result);
    case NN_POW:
        return by_number && number == 3 && multiply(a, a, result) && multiply(*result, a, result);
    default:
        return false;
    }
}

static bool read_polynomial(Context *context, Value *value, const Value *x, int depth, Polynomial *result)
{
    *result = (Polynomial){{0, value == x}};
    if (value == x || match_scalar(context, value, &result->terms[0]))
        return true;
    Op *op = value->producer;
    if (depth == MAX_DEPTH || !is_elementwise(op) || op->operand_count > 2)
        return false;
    Polynomial operands[2] = {0};
    for (int i = 0; i < op->operand_count; i++)
        if (!read_polynomial(context, op->operands[i], x, depth + 1, &operands[i]))
            return false;
    return combine(nn_code(op), operands[0], operands[1], result);
}

bool match_polynomial(Context *context, Value *value, const Value *x, Polynomial *polynomial)
{
    return read_polynomial(context, value, x, 0, polynomial);
}

bool polynomial_is_close(const Polynomial *a, const Polynomial *b)
{
    for (int i = 0; i <= MAX_DEGREE; i++)
        if (!is_close(a->terms[i], b->terms[i]))
            return false;
    return true;
}

Affine peel_affine(Context *context, Value *value)
{
    Affine affine = {value, 1, 0};
    Step step;
    double number;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        if (!match_step(context, affine.core->producer, &step) ||
            !match_scalar(context, step.constant, &number) || (step.scales && number == 0))
            break;
        if (step.scales)
            affine.scale *= step.inverse ? 1 / number : number;
        else
            affine.offset += affine.scale * (step.inverse ? -number : number);
        affine.core = step.input;
    }
    return affine;
}
