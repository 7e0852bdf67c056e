/* Reductions and scans. They accumulate in 64 bits, in the order of the elements. */
#include "compiler/nn/evaluate/number.h"

static const NnOp combiners[NN_OP_COUNT] = {
    [NN_REDUCE_SUM] = NN_ADD, [NN_REDUCE_MEAN] = NN_ADD, [NN_REDUCE_PROD] = NN_MUL, [NN_REDUCE_MAX] = NN_MAX,
    [NN_REDUCE_MIN] = NN_MIN, [NN_CUMSUM] = NN_ADD,      [NN_CUMPROD] = NN_MUL,
};

static void accumulate(Evaluation *evaluation, NnOp combiner, Number *totals)
{
    Context *context = evaluation->context;
    const Tensor *x = evaluation->inputs;
    Ints axes = op_ints(evaluation->op, "axes");
    Shape kept = x->type->shape;
    for (int i = 0; i < axes.count; i++)
        kept.dims[axes.items[i]] = 1;
    Tensor layout = {.type = type_tensor(context, x->type->element, kept)};
    Walk walk = walk_broadcast(x, &layout, 1);
    for (bool more = walk_begin(context, &walk); more; more = walk_next(context, &walk)) {
        for (int64_t i = 0; i < walk.row.size; i++) {
            Number *total = &totals[walk_at(&walk, 1, i)];
            *total = number_combine(combiner, x->type->element, *total, number_get(x, walk_at(&walk, 0, i)));
        }
    }
}

void evaluate_reduce(Evaluation *evaluation)
{
    const Tensor *output = evaluation->outputs;
    if (tensor_is_empty(output))
        return;
    Element element = output->type->element;
    NnOp code = (NnOp)evaluation->op->info->code;
    int64_t count = type_count(output->type);
    Number *totals = scratch_allocate(evaluation->context->arena, (size_t)count, sizeof *totals);
    for (int64_t i = 0; i < count; i++)
        totals[i] = number_identity(combiners[code], element);
    accumulate(evaluation, combiners[code], totals);
    Number terms = number_of(element, type_count(evaluation->inputs->type) / count);
    for (int64_t i = 0; i < count; i++)
        number_set(output, i,
                   code == NN_REDUCE_MEAN ? number_combine(NN_DIV, element, totals[i], terms) : totals[i]);
    scratch_release(evaluation->context->arena, totals);
}

/* The first element of a line along the axis; its others follow `inner` apart. */
static int64_t line_start(const AroundAxis *around, int64_t line)
{
    return line / around->inner * around->size * around->inner + line % around->inner;
}

void evaluate_arg(Evaluation *evaluation)
{
    const Tensor *x = evaluation->inputs;
    if (tensor_is_empty(x))
        return;
    Element element = x->type->element;
    AroundAxis around = around_axis(x, (int)op_int(evaluation->op, "axis"));
    bool greatest = nn_is(evaluation->op, NN_ARG_MAX);
    int64_t lines = around.outer * around.inner, work = 0;
    for (int64_t line = 0; line < lines && keep_working(evaluation->context, &work, around.size); line++) {
        int64_t start = line_start(&around, line), best_index = 0;
        Number best = number_identity(greatest ? NN_MAX : NN_MIN, element);
        for (int64_t i = 0; i < around.size; i++) {
            Number number = number_get(x, start + i * around.inner);
            if (greatest ? number_less(element, best, number) : number_less(element, number, best)) {
                best = number;
                best_index = i;
            }
        }
        tensor_set_integer(evaluation->outputs, line, best_index);
    }
}

void evaluate_scan(Evaluation *evaluation)
{
    const Op *op = evaluation->op;
    const Tensor *x = evaluation->inputs;
    if (tensor_is_empty(x))
        return;
    NnOp combiner = combiners[op->info->code];
    AroundAxis around = around_axis(x, (int)op_int(op, "axis"));
    bool exclusive = op_bool(op, "exclusive"), reverse = op_bool(op, "reverse");
    int64_t lines = around.outer * around.inner, work = 0;
    for (int64_t line = 0; line < lines && keep_working(evaluation->context, &work, around.size); line++) {
        int64_t start = line_start(&around, line);
        Number total = number_identity(combiner, x->type->element);
        for (int64_t i = 0; i < around.size; i++) {
            int64_t index = start + (reverse ? around.size - 1 - i : i) * around.inner;
            Number next = number_combine(combiner, x->type->element, total, number_get(x, index));
            number_set(evaluation->outputs, index, exclusive ? total : next);
            total = next;
        }
    }
}
