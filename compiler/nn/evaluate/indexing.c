#include <inttypes.h>
#include <stdlib.h>

#include "compiler/nn/evaluate/number.h"

void evaluate_range(Evaluation *evaluation)
{
    const Tensor *output = evaluation->outputs;
    Element element = output->type->element;
    Number start = number_get(&evaluation->inputs[0], 0), step = number_get(&evaluation->inputs[2], 0);
    int64_t count = type_count(output->type), work = 0;
    for (int64_t i = 0; i < count && keep_working(evaluation->context, &work, 1); i++) {
        Number distance = number_combine(NN_MUL, element, number_of(element, i), step);
        number_set(output, i, number_combine(NN_ADD, element, start, distance));
    }
}

/* One of the indices, for an axis of the input; -1 after an error. */
static int64_t read_index(const Evaluation *evaluation, int64_t position, int axis)
{
    const Type *type = evaluation->inputs[0].type;
    int64_t index = tensor_get_integer(&evaluation->inputs[1], position);
    if (index >= 0 && index < type->shape.dims[axis])
        return index;
    op_error(evaluation->context, evaluation->op,
             "has the index %" PRId64 ", which is out of range for axis %d of %s", index, axis, type->text);
    return -1;
}

void evaluate_gather(Evaluation *evaluation)
{
    const Tensor *x = evaluation->inputs, *output = evaluation->outputs;
    if (tensor_is_empty(output))
        return;
    int axis = (int)op_int(evaluation->op, "axis");
    AroundAxis around = around_axis(x, axis);
    int64_t batches = shape_product(&x->type->shape, 0, (int)op_int(evaluation->op, "batch_dims"));
    int64_t picks = type_count(evaluation->inputs[1].type) / batches, work = 0;
    for (int64_t outer = 0; outer < around.outer; outer++) {
        int64_t batch = outer / (around.outer / batches);
        for (int64_t pick = 0; pick < picks; pick++) {
            int64_t index = read_index(evaluation, batch * picks + pick, axis);
            if (index < 0 || !keep_working(evaluation->context, &work, around.inner))
                return;
            copy_elements(output, (outer * picks + pick) * around.inner, x,
                          (outer * around.size + index) * around.inner, around.inner);
        }
    }
}

/* The slices of the input that indices[..., depth] pick. */
typedef struct {
    int batch_rank, depth;
    int64_t count, per_batch, length;
} Picks;

/* `picked` holds them all, and is not empty. */
static Picks picks_of(const Evaluation *evaluation, const Tensor *picked)
{
    const Shape *shape = &evaluation->inputs[0].type->shape;
    Picks picks = {.batch_rank = (int)op_int(evaluation->op, "batch_dims"),
                   .depth = (int)type_dim(evaluation->inputs[1].type, -1)};
    picks.length = shape_product(shape, picks.batch_rank + picks.depth, shape->rank);
    picks.count = type_count(picked->type) / picks.length;
    picks.per_batch = picks.count / shape_product(shape, 0, picks.batch_rank);
    return picks;
}

/* Where a slice starts in the input; -1 after an error. */
static int64_t pick_offset(const Evaluation *evaluation, const Picks *picks, int64_t pick)
{
    int64_t slice = pick / picks->per_batch;
    for (int i = 0; i < picks->depth; i++) {
        int64_t index = read_index(evaluation, pick * picks->depth + i, picks->batch_rank + i);
        if (index < 0)
            return -1;
        slice = slice * type_dim(evaluation->inputs[0].type, picks->batch_rank + i) + index;
    }
    return slice * picks->length;
}

void evaluate_gather_nd(Evaluation *evaluation)
{
    if (tensor_is_empty(evaluation->outputs))
        return;
    Picks picks = picks_of(evaluation, evaluation->outputs);
    int64_t work = 0;
    for (int64_t pick = 0; pick < picks.count; pick++) {
        int64_t offset = pick_offset(evaluation, &picks, pick);
        if (offset < 0 || !keep_working(evaluation->context, &work, picks.length))
            return;
        copy_elements(evaluation->outputs, pick * picks.length, evaluation->inputs, offset, picks.length);
    }
}

void evaluate_scatter_nd(Evaluation *evaluation)
{
    static const NnOp combiners[] = {
        [SCATTER_ADD] = NN_ADD, [SCATTER_MUL] = NN_MUL, [SCATTER_MAX] = NN_MAX, [SCATTER_MIN] = NN_MIN};
    const Tensor *updates = &evaluation->inputs[2], *output = evaluation->outputs;
    evaluate_copy(evaluation);
    if (tensor_is_empty(updates))
        return;
    Picks picks = picks_of(evaluation, updates);
    ScatterReduction reduction = (ScatterReduction)op_choice(evaluation->op, "reduction");
    int64_t work = 0;
    for (int64_t pick = 0; pick < picks.count; pick++) {
        int64_t offset = pick_offset(evaluation, &picks, pick);
        if (offset < 0 || !keep_working(evaluation->context, &work, picks.length))
            return;
        if (reduction == SCATTER_REPLACE) {
            copy_elements(output, offset, updates, pick * picks.length, picks.length);
            continue;
        }
        for (int64_t i = 0; i < picks.length; i++) {
            Number old = number_get(output, offset + i),
                   update = number_get(updates, pick * picks.length + i);
            number_set(output, offset + i,
                       number_combine(combiners[reduction], output->type->element, old, update));
        }
    }
}

void evaluate_non_zero(Evaluation *evaluation)
{
    const Tensor *x = evaluation->inputs;
    const Shape *shape = &x->type->shape;
    int64_t count = type_count(x->type), found = 0, work = 0;
    for (int64_t i = 0; i < count; i++)
        found += tensor_get_float(x, i) != 0;
    const Tensor *output = evaluation_allocate(evaluation, 0, SHAPE(found, shape->rank));
    Shape strides = strides_of(shape);
    int64_t written = 0;
    for (int64_t i = 0;
         i < count && !failed(evaluation->context) && keep_working(evaluation->context, &work, 1); i++)
        if (tensor_get_float(x, i) != 0)
            for (int axis = 0; axis < shape->rank; axis++)
                tensor_set_integer(output, written++, i / strides.dims[axis] % shape->dims[axis]);
}

typedef struct {
    uint64_t key;
    int64_t index;
} Candidate;

/* A key that orders as the number does, with NaN above all. */
static uint64_t sort_key(Element element, Number number)
{
    const uint64_t sign = UINT64_C(1) << 63;
    if (!element_info[element].is_float)
        return (uint64_t)number.integer ^ (element_info[element].is_signed ? sign : 0);
    number.real = number.real == 0 ? 0 : canonical(number.real);
    return number.integer < 0 ? ~(uint64_t)number.integer : (uint64_t)number.integer | sign;
}

static int greatest_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->key != b->key)
        return a->key > b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void evaluate_top_k(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    const Tensor *x = evaluation->inputs, *outputs = evaluation->outputs;
    if (tensor_is_empty(outputs))
        return;
    int64_t size = type_dim(x->type, -1), k = type_dim(outputs->type, -1);
    int64_t rows = type_count(x->type) / size, work = 0;
    Candidate *candidates = scratch_allocate(context->arena, (size_t)size, sizeof *candidates);
    for (int64_t row = 0; row < rows && keep_working(context, &work, size); row++) {
        for (int64_t i = 0; i < size; i++)
            candidates[i] = (Candidate){sort_key(x->type->element, number_get(x, row * size + i)), i};
        qsort(candidates, (size_t)size, sizeof *candidates, greatest_first);
        for (int64_t i = 0; i < k; i++) {
            copy_elements(&outputs[0], row * k + i, x, row * size + candidates[i].index, 1);
            tensor_set_integer(&outputs[1], row * k + i, candidates[i].index);
        }
    }
    scratch_release(context->arena, candidates);
}
