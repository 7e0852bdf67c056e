/* Ops that only move elements. Nearly all are a copy between two strided views. */
#include "compiler/nn/evaluate/walk.h"
#include "compiler/nn/pad.h"
#include "compiler/nn/slice.h"

typedef struct {
    const Tensor *tensor;
    int64_t offset;
    Shape strides;
} View;

static View view_of(const Tensor *tensor)
{
    return (View){.tensor = tensor, .strides = strides_of(&tensor->type->shape)};
}

/* Moves the view's start along an axis, and takes every step-th cell from there. */
static void view_narrow(View *view, int axis, int64_t first, int64_t step)
{
    view->offset += first * view->strides.dims[axis];
    view->strides.dims[axis] *= step;
}

static void copy_view(Context *context, const View *to, const View *from, const Shape *sizes)
{
    Walk walk = {.offsets = {to->offset, from->offset}};
    for (int axis = 0; axis < sizes->rank; axis++)
        walk_add_axis(&walk,
                      (WalkAxis){sizes->dims[axis], {to->strides.dims[axis], from->strides.dims[axis]}});
    walk_copy(context, &walk, to->tensor, from->tensor);
}

static void fill_output(Evaluation *evaluation, const View *from)
{
    View to = view_of(evaluation->outputs);
    copy_view(evaluation->context, &to, from, &to.tensor->type->shape);
}

void evaluate_shape(Evaluation *evaluation)
{
    const Type *type = evaluation->inputs->type;
    for (int axis = 0; axis < type->shape.rank; axis++) {
        if ((uint64_t)type->shape.dims[axis] > element_info[evaluation->outputs->type->element].highest)
            op_error(evaluation->context, evaluation->op, "cannot give the sizes of %s as i32", type->text);
        tensor_set_integer(evaluation->outputs, axis, type->shape.dims[axis]);
    }
}

void evaluate_copy(Evaluation *evaluation)
{
    copy_elements(evaluation->outputs, 0, evaluation->inputs, 0, type_count(evaluation->outputs->type));
}

void evaluate_transpose(Evaluation *evaluation)
{
    Ints permutation = op_ints(evaluation->op, "permutation");
    View from = view_of(evaluation->inputs);
    Shape strides = from.strides;
    for (int axis = 0; axis < permutation.count; axis++)
        from.strides.dims[axis] = strides.dims[permutation.items[axis]];
    fill_output(evaluation, &from);
}

static void broadcast(Context *context, const Tensor *to, const Tensor *from)
{
    Walk walk = walk_broadcast(to, from, 1);
    walk_copy(context, &walk, to, from);
}

void evaluate_broadcast(Evaluation *evaluation)
{
    broadcast(evaluation->context, evaluation->outputs, evaluation->inputs);
}

void evaluate_tile(Evaluation *evaluation)
{
    if (tensor_is_empty(evaluation->outputs))
        return;
    View to = view_of(evaluation->outputs), from = view_of(evaluation->inputs);
    Walk walk = {0};
    for (int axis = 0; axis < to.strides.rank; axis++) {
        int64_t size = type_dim(from.tensor->type, axis), stride = to.strides.dims[axis];
        walk_add_axis(&walk, (WalkAxis){type_dim(to.tensor->type, axis) / size, {size * stride, 0}});
        walk_add_axis(&walk, (WalkAxis){size, {stride, from.strides.dims[axis]}});
    }
    walk_copy(evaluation->context, &walk, to.tensor, from.tensor);
}

/* A part's share of each of the whole's blocks follows from its size, so this serves stack too. */
static void copy_parts(Evaluation *evaluation, const Tensor *whole, const Tensor *parts, int count,
                       bool joins)
{
    if (tensor_is_empty(whole))
        return;
    AroundAxis around = around_axis(whole, (int)op_int(evaluation->op, "axis"));
    int64_t start = 0;
    int whole_side = joins ? 0 : 1;
    for (int i = 0; i < count; i++) {
        int64_t length = type_count(parts[i].type) / around.outer;
        WalkAxis blocks = {around.outer, {length, length}};
        blocks.strides[whole_side] = around.size * around.inner;
        Walk walk = {0};
        walk.offsets[whole_side] = start;
        walk_add_axis(&walk, blocks);
        walk_add_axis(&walk, (WalkAxis){length, {1, 1}});
        walk_copy(evaluation->context, &walk, joins ? whole : &parts[i], joins ? &parts[i] : whole);
        start += length;
    }
}

void evaluate_concat(Evaluation *evaluation)
{
    copy_parts(evaluation, evaluation->outputs, evaluation->inputs, evaluation->op->operand_count, true);
}

void evaluate_split(Evaluation *evaluation)
{
    copy_parts(evaluation, evaluation->inputs, evaluation->outputs, evaluation->op->result_count, false);
}

void evaluate_slice(Evaluation *evaluation)
{
    const Tensor *inputs = evaluation->inputs;
    Ints axes = op_ints(evaluation->op, "axes"), steps = op_ints(evaluation->op, "steps");
    View from = view_of(inputs);
    for (int i = 0; i < axes.count; i++) {
        SliceRange range =
            slice_range(type_dim(inputs->type, axes.items[i]), tensor_get_integer(&inputs[1], i),
                        tensor_get_integer(&inputs[2], i), ints_at(steps, i, 1));
        view_narrow(&from, (int)axes.items[i], range.first, range.step);
    }
    fill_output(evaluation, &from);
}

void evaluate_update_slice(Evaluation *evaluation)
{
    View to = view_of(evaluation->outputs), update = view_of(&evaluation->inputs[1]);
    const Shape *sizes = &update.tensor->type->shape;
    evaluate_copy(evaluation);
    for (int axis = 0; axis < sizes->rank; axis++) {
        int64_t start = tensor_get_integer(&evaluation->inputs[2], axis);
        int64_t last = type_dim(to.tensor->type, axis) - sizes->dims[axis];
        view_narrow(&to, axis, start < 0 ? 0 : start > last ? last : start, 1);
    }
    copy_view(evaluation->context, &to, &update, sizes);
}

void evaluate_reverse(Evaluation *evaluation)
{
    Ints axes = op_ints(evaluation->op, "axes");
    View from = view_of(evaluation->inputs);
    for (int i = 0; i < axes.count; i++)
        view_narrow(&from, (int)axes.items[i], type_dim(from.tensor->type, axes.items[i]) - 1, -1);
    fill_output(evaluation, &from);
}

/* Copies whole planes of the output. Their corners come right when the later axes have their turn. */
static void repeat_planes(Evaluation *evaluation, PadMode mode, int axis, int64_t before, int64_t size)
{
    const View whole = view_of(evaluation->outputs);
    Shape plane = whole.tensor->type->shape;
    int64_t end = plane.dims[axis] - before, work = 0;
    plane.dims[axis] = 1;
    for (int64_t cell = -before; cell < end && keep_working(evaluation->context, &work, 64); cell++) {
        if (cell >= 0 && cell < size)
            continue;
        View to = whole, from = whole;
        view_narrow(&to, axis, before + cell, 1);
        view_narrow(&from, axis, before + padded_cell(mode, cell, size), 1);
        copy_view(evaluation->context, &to, &from, &plane);
    }
}

void evaluate_pad(Evaluation *evaluation)
{
    const Tensor *inputs = evaluation->inputs;
    if (tensor_is_empty(evaluation->outputs))
        return;
    View to = view_of(evaluation->outputs), from = view_of(inputs);
    Shape kept = inputs->type->shape, leading = {0};
    for (int axis = 0; axis < kept.rank; axis++) {
        int64_t before = tensor_get_integer(&inputs[1], 2 * axis),
                after = tensor_get_integer(&inputs[1], 2 * axis + 1);
        view_narrow(before < 0 ? &from : &to, axis, before < 0 ? -before : before, 1);
        kept.dims[axis] += (before < 0 ? before : 0) + (after < 0 ? after : 0);
        shape_append(&leading, before < 0 ? 0 : before);
    }
    broadcast(evaluation->context, to.tensor, &inputs[2]);
    copy_view(evaluation->context, &to, &from, &kept);
    PadMode mode = (PadMode)op_choice(evaluation->op, "mode");
    for (int axis = 0; mode != PAD_CONSTANT && axis < kept.rank; axis++)
        repeat_planes(evaluation, mode, axis, leading.dims[axis], kept.dims[axis]);
}
