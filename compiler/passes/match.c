#include "compiler/passes/match.h"

#include <math.h>

enum { MAX_INSPECTED_USES = 16 };

Op *sole_producer(const Value *value, NnOp code)
{
    return value_has_one_use(value) ? nn_producer(value, code) : NULL;
}

Op *sole_user(const Value *value)
{
    return value_has_one_use(value) ? value->uses->user : NULL;
}

bool all_users(const Value *value, bool (*test)(const Op *user))
{
    int count = 0;
    FOR_EACH_USE(use, value)
        if (++count > MAX_INSPECTED_USES || !test(use->user))
            return false;
    return true;
}

bool is_elementwise(const Op *op)
{
    return nn_code(op) != NN_OP_COUNT && (op->info->traits & ELEMENTWISE);
}

bool is_view(const Op *op)
{
    return nn_is(op, NN_RESHAPE) || nn_is(op, NN_EXPAND_DIMS) || nn_is(op, NN_SQUEEZE);
}

bool is_wide_float(const Value *value)
{
    return value->type->element == ELEMENT_F32 || value->type->element == ELEMENT_F64;
}

bool is_constant(Context *context, Value *value)
{
    return nn_known_constant(context, value) != NULL;
}

bool is_filled_with(Context *context, Value *value, double number)
{
    double fill;
    return !value->type->quantization && nn_known_uniform(context, value, &fill) && fill == number;
}

bool match_scalar(Context *context, Value *value, double *number)
{
    return type_count(value->type) == 1 && !value->type->quantization &&
           nn_known_uniform(context, value, number);
}

static const Extremes anything = {-INFINITY, INFINITY, 0, INFINITY};

static void include_number(Extremes *extremes, double number)
{
    if (isnan(number)) {
        *extremes = anything;
        return;
    }
    double magnitude = fabs(number);
    if (number < extremes->lowest)
        extremes->lowest = number;
    if (number > extremes->highest)
        extremes->highest = number;
    if (magnitude < extremes->least_magnitude)
        extremes->least_magnitude = magnitude;
    if (magnitude > extremes->greatest_magnitude)
        extremes->greatest_magnitude = magnitude;
}

Extremes extremes_of(Context *context, Value *constant)
{
    Extremes extremes = {INFINITY, -INFINITY, INFINITY, 0};
    const Constant *known = nn_known_constant(context, constant);
    if (known->is_elided)
        return anything;
    OpenConstant open = constant_open(context, known);
    for (int64_t i = 0, count = type_count(open.tensor.type); i < count; i++)
        include_number(&extremes, tensor_get_float(&open.tensor, i));
    constant_close(context, &open);
    return extremes;
}

bool same_size(Context *context, Value *a, int a_axis, Value *b, int b_axis)
{
    int64_t size = type_dim(a->type, a_axis);
    if (size != type_dim(b->type, b_axis))
        return false;
    if (size != DYNAMIC || (a == b && a_axis == b_axis))
        return true;
    Entry first = nn_known_size(context, a, a_axis);
    return entry_same(first, nn_known_size(context, b, b_axis));
}

bool same_sizes(Context *context, Value *a, Value *b)
{
    if (value_rank(a) != value_rank(b))
        return false;
    for (int axis = 0; axis < value_rank(a); axis++)
        if (!same_size(context, a, axis, b, axis))
            return false;
    return true;
}

bool spans(Context *context, Value *x, Value *other)
{
    int shift = value_rank(x) - value_rank(other);
    if (shift < 0)
        return false;
    for (int axis = 0; axis < value_rank(other); axis++) {
        int64_t size = type_dim(x->type, axis + shift);
        bool could_grow = (size == 1 || size == DYNAMIC) && type_dim(other->type, axis) != 1;
        if (could_grow && !same_size(context, x, axis + shift, other, axis))
            return false;
    }
    return true;
}

bool is_per_channel(const Value *value)
{
    const Shape *shape = &value->type->shape;
    return type_count(value->type) > 0 && (shape->rank == 0 || shape_product(shape, 0, shape->rank - 1) == 1);
}

bool match_step(Context *context, Op *op, Step *step)
{
    NnOp code = nn_code(op);
    if (code != NN_ADD && code != NN_SUB && code != NN_MUL && code != NN_DIV)
        return false;
    const Type *type = op->results[0]->type;
    if (!is_wide_float(op->results[0]) && (!type_is_integer(type) || type->quantization || code == NN_DIV))
        return false;
    bool left = is_constant(context, op->operands[0]), right = is_constant(context, op->operands[1]);
    *step = (Step){.op = op,
                   .input = op->operands[left],
                   .constant = op->operands[!left],
                   .scales = code == NN_MUL || code == NN_DIV,
                   .inverse = code == NN_SUB || code == NN_DIV};
    return left != right && !(left && step->inverse) && spans(context, step->input, step->constant);
}

bool match_sole_step(Context *context, const Value *value, Step *step)
{
    return value_has_one_use(value) && match_step(context, value->producer, step);
}

double step_magnitude(Context *context, const Step *step)
{
    Extremes extremes = extremes_of(context, step->constant);
    if (!step->scales || !step->inverse || isinf(extremes.greatest_magnitude))
        return extremes.greatest_magnitude;
    return extremes.least_magnitude > 0 ? 1 / extremes.least_magnitude : INFINITY;
}

Value *step_apply(Builder *b, const Step *step, Value *x, Value *constant)
{
    return nn_binary(b, nn_code(step->op), x, constant);
}
