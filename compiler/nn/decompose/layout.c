/* Ops on blocked layouts. */
#include "compiler/nn/layout.h"

#include "compiler/nn/build.h"
#include "compiler/nn/rules.h"

/* The layout's axes in the order of another's capitals, with each block straight after its capital. */
static Layout with_blocks_joined(const Layout *layout, const Layout *order)
{
    Layout joined = {0};
    for (int axis = 0; axis < order->rank; axis++) {
        if (order->blocks[axis])
            continue;
        int inner = layout_inner_axis(layout, order->letters[axis]);
        layout_append(&joined, order->letters[axis], 0);
        if (inner >= 0)
            layout_append(&joined, layout->letters[inner], layout->blocks[inner]);
    }
    return joined;
}

static Value *reorder(Builder *b, Value *x, const Layout *from, const Layout *to)
{
    Shape permutation = {0};
    for (int axis = 0; axis < to->rank; axis++)
        shape_append(&permutation, layout_axis(from, to->letters[axis]));
    return nn_transpose(b, x, ints_of_shape(&permutation));
}

/* Both layouts have their blocks joined, and their capitals in one order. */
static Value *resplit(Builder *b, Value *x, const Layout *from, const Layout *to)
{
    if (layout_equal(from, to) || failed(b->context))
        return x;
    Shape shape = layout_shape(from, &x->type->shape, to);
    if (!ints_contain(ints_of_shape(&shape), DYNAMIC))
        return nn_reshape(b, x, ints_of_shape(&shape));
    Value *sizes[MAX_RANK];
    for (int axis = 0; axis < to->rank; axis++) {
        char letter = layout_capital(to, axis);
        int64_t factor = layout_block(from, letter) / layout_block(to, letter);
        if (shape.dims[axis] != DYNAMIC) {
            sizes[axis] = nn_indices(b, ELEMENT_I32, INTS(shape.dims[axis]));
            continue;
        }
        sizes[axis] = nn_size(b, x, layout_axis(from, letter));
        if (factor > 1)
            sizes[axis] = nn_mul_number(b, sizes[axis], (double)factor);
    }
    return nn_reshape_to(b, x, (Values){sizes, to->rank});
}

bool decompose_layout_transform(Builder *b, Op *op, Value **results)
{
    Layout from = layout_of(op, "from"), to = layout_of(op, "to");
    /* In the order of the side with fewer blocks, one of the two transposes often does nothing. */
    const Layout *order = from.rank < to.rank ? &from : &to;
    Layout before = with_blocks_joined(&from, order), after = with_blocks_joined(&to, order);
    Value *x = reorder(b, op->operands[0], &from, &before);
    results[0] = reorder(b, resplit(b, x, &before, &after), &after, &to);
    return true;
}

bool decompose_conv_blocked(Builder *b, Op *op, Value **results)
{
    ConvLayouts layouts = conv_layouts_of(op);
    Value *x = nn_layout_transform(b, op->operands[CONV_INPUT], &layouts.image, &layouts.plain_image);
    Value *filter = nn_layout_transform(b, op->operands[CONV_FILTER], &layouts.filter, &layouts.plain_filter);
    Value *y = nn_conv_unblocked(b, op, x, filter);
    results[0] = nn_layout_transform(b, y, &layouts.plain_image, &layouts.image);
    return true;
}
