/* Elementwise ops that broadcast. */
#include "compiler/nn/evaluate/number.h"

typedef int32_t Mask __attribute__((vector_size(16)));

static inline Floats load_lanes(const float *data, int64_t stride, int64_t i)
{
    return stride ? *(const Floats *)(data + i) : (Floats){*data, *data, *data, *data};
}

static inline Floats canonical_lanes(Floats x)
{
    Mask is_number = x <= (Floats){INFINITY, INFINITY, INFINITY, INFINITY};
    return (Floats)(((Mask)x & is_number) | ((Mask)(Floats){NAN, NAN, NAN, NAN} & ~is_number));
}

/* Weights are scaled and shifted through here. Returns how many elements of the row it did. */
static int64_t combine_lanes(NnOp code, const Evaluation *evaluation, const Walk *walk)
{
    float *result = (float *)evaluation->outputs->data + walk->offsets[0];
    const float *left = (const float *)evaluation->inputs[0].data + walk->offsets[1];
    const float *right = (const float *)evaluation->inputs[1].data + walk->offsets[2];
    int64_t count = walk->row.size - walk->row.size % LANES;
    int64_t left_stride = walk->row.strides[1], right_stride = walk->row.strides[2];
    for (int64_t i = 0; i < count; i += LANES) {
        Floats a = load_lanes(left, left_stride, i), b = load_lanes(right, right_stride, i);
        *(Floats *)(result + i) = canonical_lanes(code == NN_MUL   ? a * b
                                                  : code == NN_ADD ? a + b
                                                  : code == NN_SUB ? a - b
                                                                   : a / b);
    }
    return count;
}

static bool compare(NnOp code, Element element, Number a, Number b)
{
    bool equal = element_info[element].is_float ? a.real == b.real : a.integer == b.integer;
    switch (code) {
    case NN_EQUAL:
        return equal;
    case NN_NOT_EQUAL:
        return !equal;
    case NN_LESS:
        return number_less(element, a, b);
    case NN_LESS_EQUAL:
        return equal || number_less(element, a, b);
    case NN_GREATER:
        return number_less(element, b, a);
    default:
        return equal || number_less(element, b, a);
    }
}

static bool divides_by_zero(NnOp code, Element element, Number a, Number b)
{
    if (!element_info[element].is_integer)
        return false;
    if (code == NN_POW)
        return a.integer == 0 && number_less(element, b, a);
    return b.integer == 0 &&
           (code == NN_DIV || code == NN_REM || code == NN_FLOOR_DIV || code == NN_FLOOR_MOD);
}

void evaluate_binary(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    const Tensor *inputs = evaluation->inputs, *output = evaluation->outputs;
    NnOp code = nn_code(evaluation->op);
    Element element = inputs->type->element;
    bool compares = evaluation->op->info->infer == shape_compare;
    bool has_lanes =
        element == ELEMENT_F32 && (code == NN_ADD || code == NN_SUB || code == NN_MUL || code == NN_DIV);

    Walk walk = walk_broadcast(output, inputs, 2);
    for (bool more = walk_begin(context, &walk); more; more = walk_next(context, &walk)) {
        for (int64_t i = has_lanes ? combine_lanes(code, evaluation, &walk) : 0; i < walk.row.size; i++) {
            Number a = number_get(&inputs[0], walk_at(&walk, 1, i));
            Number b = number_get(&inputs[1], walk_at(&walk, 2, i));
            if (divides_by_zero(code, element, a, b)) {
                op_error(context, evaluation->op, "divides an integer by zero");
                return;
            }
            Number result = compares ? (Number){.integer = compare(code, element, a, b)}
                                     : number_combine(code, element, a, b);
            number_set(output, walk_at(&walk, 0, i), result);
        }
    }
}

void evaluate_select(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    const Tensor *inputs = evaluation->inputs, *output = evaluation->outputs;
    const uint8_t *conditions = inputs[0].data;
    Walk walk = walk_broadcast(output, inputs, 3);
    for (bool more = walk_begin(context, &walk); more; more = walk_next(context, &walk)) {
        for (int64_t i = 0; i < walk.row.size; i++) {
            int chosen = conditions[walk_at(&walk, 1, i)] ? 1 : 2;
            copy_elements(output, walk_at(&walk, 0, i), &inputs[chosen], walk_at(&walk, chosen + 1, i), 1);
        }
    }
}
