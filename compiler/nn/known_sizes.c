/* Which earlier tensor's axis an unknown size is equal to. */
#include "compiler/nn/facts.h"
#include "compiler/nn/window.h"

typedef Entry (*Rule)(Solver *solver, Op *op, int axis);

static const Entry unknown = {0};

static Entry of_input(Solver *solver, Op *op, int axis)
{
    return facts_size(solver, op->operands[0], axis);
}

static Entry listed(Solver *solver, Value *list, int index)
{
    Entries entries = facts_ask(solver, list, CONTENTS)->entries;
    return index >= 0 && index < entries.count ? entries.items[index] : unknown;
}

static Entry of_broadcast_operands(Solver *solver, Op *op, int axis)
{
    Entry size = known_entry(1);
    bool agree = true;
    for (int i = 0; i < op->operand_count; i++) {
        int own_axis = axis - value_rank(op->results[0]) + value_rank(op->operands[i]);
        Entry own = own_axis < 0 ? known_entry(1) : facts_size(solver, op->operands[i], own_axis);
        if (entry_same(size, known_entry(1)))
            size = own;
        else
            agree &= entry_same(own, size) || entry_same(own, known_entry(1));
    }
    return agree ? size : unknown;
}

static Entry of_transpose(Solver *solver, Op *op, int axis)
{
    return of_input(solver, op, (int)ints_at(op_ints(op, "permutation"), axis, -1));
}

static Entry of_expand_dims(Solver *solver, Op *op, int axis)
{
    Ints added = op_ints(op, "axes");
    int before = 0;
    for (int i = 0; i < added.count; i++)
        before += added.items[i] < axis;
    return of_input(solver, op, axis - before);
}

static Entry after_removing(Solver *solver, Op *op, Ints removed, int axis)
{
    for (int i = 0; i < removed.count; i++)
        axis += removed.items[i] <= axis;
    return of_input(solver, op, axis);
}

/* Also of a squeeze. */
static Entry of_reduction(Solver *solver, Op *op, int axis)
{
    return after_removing(solver, op, op_bool(op, "keep_dims") ? (Ints){0} : op_ints(op, "axes"), axis);
}

static Entry of_arg(Solver *solver, Op *op, int axis)
{
    return after_removing(solver, op, INTS(op_int(op, "axis")), axis);
}

static Entry off_its_axis(Solver *solver, Op *op, int axis)
{
    return axis == op_int(op, "axis") ? unknown : of_input(solver, op, axis);
}

static Entry off_its_axes(Solver *solver, Op *op, int axis)
{
    return ints_contain(op_ints(op, "axes"), axis) ? unknown : of_input(solver, op, axis);
}

/* Also of one_hot. */
static Entry of_stack(Solver *solver, Op *op, int axis)
{
    int64_t added = op_int(op, "axis");
    return axis == added ? unknown : of_input(solver, op, axis - (axis > added));
}

static Entry of_batch(Solver *solver, Op *op, int axis)
{
    return axis == 0 ? of_input(solver, op, 0) : unknown;
}

static Entry of_leading_axes(Solver *solver, Op *op, int axis)
{
    return axis + 1 < value_rank(op->results[0]) ? of_input(solver, op, axis) : unknown;
}

static Entry of_window(Solver *solver, Op *op, int axis)
{
    Window window = window_of(op, nn_is(op, NN_CONV) ? op->operands[CONV_FILTER]->type : NULL);
    if (axis == 0 || axis > window.rank)
        return of_batch(solver, op, axis);
    const WindowAxis *along = &window.axes[axis - 1];
    bool is_same = window.padding != PADDING_EXPLICIT ||
                   (along->size > 0 && along->before + along->after + 1 == window_span(along));
    return along->stride == 1 && is_same ? of_input(solver, op, axis) : unknown;
}

static Entry of_pad(Solver *solver, Op *op, int axis)
{
    bool is_bare = entry_same(listed(solver, op->operands[1], 2 * axis), known_entry(0)) &&
                   entry_same(listed(solver, op->operands[1], 2 * axis + 1), known_entry(0));
    return is_bare ? of_input(solver, op, axis) : unknown;
}

static Entry of_tile(Solver *solver, Op *op, int axis)
{
    Entry repeats = listed(solver, op->operands[1], axis);
    if (entry_same(repeats, known_entry(1)))
        return of_input(solver, op, axis);
    return type_dim(op->operands[0]->type, axis) == 1 ? repeats : unknown;
}

static Entry of_broadcast(Solver *solver, Op *op, int axis)
{
    return listed(solver, op->operands[1], axis);
}

/* An axis that is not listed as a size gets what is left of the input's: if, after the others are cancelled,
 * that is one unknown size, it is that size. */
static Entry of_reshape(Solver *solver, Op *op, int axis)
{
    Entries sizes = facts_ask(solver, op->operands[1], CONTENTS)->entries;
    if (axis >= sizes.count)
        return unknown;
    if (sizes.items[axis].tensor)
        return sizes.items[axis];
    Value *x = op->operands[0];
    Entry left[MAX_RANK];
    int count = 0;
    Shape had = SCALAR_SHAPE, taken = SCALAR_SHAPE;
    for (int i = 0; i < value_rank(x); i++) {
        left[count] = facts_size(solver, x, i);
        if (left[count].is_known)
            shape_append(&had, left[count].number);
        else
            count++;
    }
    for (int i = 0; i < sizes.count; i++) {
        int match = 0;
        while (match < count && !entry_same(left[match], sizes.items[i]))
            match++;
        if (i == axis)
            continue;
        if (sizes.items[i].is_known)
            shape_append(&taken, sizes.items[i].number);
        else if (match < count)
            left[match] = left[--count];
        else
            return unknown;
    }
    int64_t product = shape_product(&had, 0, had.rank);
    return count == 1 && product > 0 && product == shape_product(&taken, 0, taken.rank) ? left[0] : unknown;
}

static Entry of_range(Solver *solver, Op *op, int axis)
{
    Entry start = listed(solver, op->operands[0], axis), limit = listed(solver, op->operands[1], axis);
    bool counts_up = entry_same(listed(solver, op->operands[2], axis), known_entry(1));
    return counts_up && entry_same(start, known_entry(0)) ? limit : unknown;
}

static Entry of_gather(Solver *solver, Op *op, int axis)
{
    int along = (int)op_int(op, "axis"), batch_dims = (int)op_int(op, "batch_dims");
    int inserted = value_rank(op->operands[1]) - batch_dims;
    if (axis >= along && axis < along + inserted)
        return facts_size(solver, op->operands[1], axis - along + batch_dims);
    return of_input(solver, op, axis < along ? axis : axis - inserted + 1);
}

static Entry of_matmul(Solver *solver, Op *op, int axis)
{
    int from_end = value_rank(op->results[0]) - axis;
    if (from_end > 2)
        return of_broadcast_operands(solver, op, axis);
    Value *operand = op->operands[2 - from_end];
    bool is_swapped = op_bool(op, from_end == 2 ? "transpose_a" : "transpose_b");
    return facts_size(solver, operand, value_rank(operand) - (is_swapped ? 3 - from_end : from_end));
}

static const Rule rules[NN_OP_COUNT + 1] = {
    [NN_RESHAPE] = of_reshape,
    [NN_EXPAND_DIMS] = of_expand_dims,
    [NN_SQUEEZE] = of_reduction,
    [NN_TRANSPOSE] = of_transpose,
    [NN_BROADCAST] = of_broadcast,
    [NN_TILE] = of_tile,
    [NN_CONCAT] = off_its_axis,
    [NN_STACK] = of_stack,
    [NN_SPLIT] = off_its_axis,
    [NN_SLICE] = off_its_axes,
    [NN_UPDATE_SLICE] = of_input,
    [NN_REVERSE] = of_input,
    [NN_PAD] = of_pad,
    [NN_DEPTH_TO_SPACE] = of_batch,
    [NN_SPACE_TO_DEPTH] = of_batch,
    [NN_RANGE] = of_range,
    [NN_GATHER] = of_gather,
    [NN_SCATTER_ND] = of_input,
    [NN_ONE_HOT] = of_stack,
    [NN_TOP_K] = of_leading_axes,
    [NN_REDUCE_SUM] = of_reduction,
    [NN_REDUCE_MEAN] = of_reduction,
    [NN_REDUCE_PROD] = of_reduction,
    [NN_REDUCE_MAX] = of_reduction,
    [NN_REDUCE_MIN] = of_reduction,
    [NN_ARG_MAX] = of_arg,
    [NN_ARG_MIN] = of_arg,
    [NN_CUMSUM] = of_input,
    [NN_CUMPROD] = of_input,
    [NN_SOFTMAX] = of_input,
    [NN_LOG_SOFTMAX] = of_input,
    [NN_L2_NORMALIZE] = of_input,
    [NN_BATCH_NORM] = of_input,
    [NN_LRN] = of_input,
    [NN_MATMUL] = of_matmul,
    [NN_DENSE] = of_leading_axes,
    [NN_CONV] = of_window,
    [NN_CONV_TRANSPOSE] = of_batch,
    [NN_MAX_POOL] = of_window,
    [NN_AVERAGE_POOL] = of_window,
    [NN_RESIZE] = off_its_axes,
};

Entry derive_size(Solver *solver, Value *result, int axis)
{
    Op *op = result->producer;
    if (nn_code(op) == NN_OP_COUNT || op->erased)
        return unknown;
    Rule rule = op->info->traits & ELEMENTWISE ? of_broadcast_operands : rules[nn_code(op)];
    return rule ? rule(solver, op, axis) : unknown;
}
