#include "compiler/nn/evaluate/number.h"

static double floor_mod(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double combine_floats(NnOp code, Element element, double a, double b)
{
    switch (code) {
    case NN_ADD:
        return a + b;
    case NN_SUB:
        return a - b;
    case NN_MUL:
        return a * b;
    case NN_DIV:
        return a / b;
    case NN_REM:
        return fmod(a, b);
    case NN_FLOOR_DIV: /* of the rounded quotient, as in TensorFlow: 1 / 0.1 gives 10 */
        return floor(element == ELEMENT_F64 ? a / b : (float)(a / b));
    case NN_FLOOR_MOD:
        return floor_mod(a, b);
    case NN_POW:
        return pow(a, b);
    case NN_MAX:
        return a < b || isnan(b) ? b : a;
    case NN_MIN:
        return b < a || isnan(b) ? b : a;
    case NN_ATAN2:
        return atan2(a, b);
    case NN_SQUARED_DIFFERENCE:
        return (a - b) * (a - b);
    case NN_PRELU:
        return a > 0 ? a : a * b;
    default:
        return NAN;
    }
}

static uint64_t divide(NnOp code, bool is_signed, int64_t a, int64_t b)
{
    bool wants_rest = code == NN_REM || code == NN_FLOOR_MOD;
    if (b == 0)
        return 0;
    if (!is_signed)
        return wants_rest ? (uint64_t)a % (uint64_t)b : (uint64_t)a / (uint64_t)b;
    if (b == -1) /* the one divisor that can overflow */
        return wants_rest ? 0 : -(uint64_t)a;
    int64_t quotient = a / b, rest = a % b;
    bool steps_down = (code == NN_FLOOR_DIV || code == NN_FLOOR_MOD) && rest != 0 && (rest < 0) != (b < 0);
    return (uint64_t)(wants_rest ? rest + (steps_down ? b : 0) : quotient - steps_down);
}

static uint64_t power(bool is_signed, int64_t base, int64_t exponent)
{
    if (is_signed && exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, factor = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, factor *= factor)
        result *= bits & 1 ? factor : 1;
    return result;
}

static uint64_t shift(NnOp code, const ElementInfo *info, int64_t a, int64_t b)
{
    uint64_t most = info->size * 8 - 1;
    uint64_t amount = info->is_signed && b < 0 ? 0 : (uint64_t)b > most ? most : (uint64_t)b;
    if (code == NN_SHIFT_LEFT)
        return (uint64_t)a << amount;
    return info->is_signed && a < 0 ? ~(~(uint64_t)a >> amount) : (uint64_t)a >> amount;
}

static uint64_t combine_integers(NnOp code, Element element, Number left, Number right)
{
    const ElementInfo *info = &element_info[element];
    uint64_t a = (uint64_t)left.integer, b = (uint64_t)right.integer;
    switch (code) {
    case NN_ADD:
        return a + b;
    case NN_SUB:
        return a - b;
    case NN_MUL:
        return a * b;
    case NN_DIV:
    case NN_REM:
    case NN_FLOOR_DIV:
    case NN_FLOOR_MOD:
        return divide(code, info->is_signed, left.integer, right.integer);
    case NN_POW:
        return power(info->is_signed, left.integer, right.integer);
    case NN_MAX:
        return number_less(element, left, right) ? b : a;
    case NN_MIN:
        return number_less(element, right, left) ? b : a;
    case NN_SQUARED_DIFFERENCE:
        return (a - b) * (a - b);
    case NN_AND:
        return a & b;
    case NN_OR:
        return a | b;
    case NN_XOR:
        return a ^ b;
    case NN_SHIFT_LEFT:
    case NN_SHIFT_RIGHT:
        return shift(code, info, left.integer, right.integer);
    default:
        return 0;
    }
}

Number number_combine(NnOp code, Element element, Number a, Number b)
{
    if (element_info[element].is_float)
        return (Number){.real = combine_floats(code, element, a.real, b.real)};
    return (Number){.integer = (int64_t)combine_integers(code, element, a, b)};
}

Number number_identity(NnOp code, Element element)
{
    const ElementInfo *info = &element_info[element];
    if (code == NN_ADD || code == NN_MUL)
        return number_of(element, code == NN_MUL);
    if (info->is_float)
        return (Number){.real = code == NN_MAX ? -INFINITY : INFINITY};
    if (element == ELEMENT_BOOL)
        return (Number){.integer = code == NN_MIN};
    return (Number){.integer = code == NN_MAX ? info->lowest : (int64_t)info->highest};
}

bool number_less(Element element, Number a, Number b)
{
    if (element_info[element].is_float)
        return a.real < b.real;
    return element == ELEMENT_U64 ? (uint64_t)a.integer < (uint64_t)b.integer : a.integer < b.integer;
}
