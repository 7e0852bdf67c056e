/* Ops on blocked layouts. */
#include "compiler/nn/layout.h"

#include "compiler/nn/shape/check.h"

static bool read_layout(Context *context, const Op *op, const char *name, Layout *layout)
{
    const char *fault = layout_parse(op_attr(op, name)->text, layout);
    return !fault || op_error(context, op, "has '%s' for `%s`, which is no layout: %s", op_string(op, name),
                              name, fault);
}

static bool check_operand_layout(Context *context, const Op *op, int operand, const Layout *layout)
{
    const Type *type = operand_type(op, operand);
    bool fits = type->shape.rank == layout->rank;
    for (int axis = 0; fits && axis < layout->rank; axis++)
        fits = !layout->blocks[axis] || layout->blocks[axis] == type->shape.dims[axis];
    return fits || op_error(context, op, "needs a tensor in the layout %s, not %s",
                            layout_text(context, layout), type->text);
}

static bool check_blocks_divide(Context *context, const Op *op, const Layout *from, const Shape *shape,
                                const Layout *to)
{
    for (int axis = 0; axis < to->rank; axis++) {
        char letter = layout_capital(to, axis);
        int64_t size = layout_size(from, shape, letter), block = to->blocks[axis];
        if (block && size == DYNAMIC && block != layout_block(from, letter))
            return op_error(context, op, "needs the size of the axis %c to split it for %s", letter,
                            layout_text(context, to));
        if (block && size != DYNAMIC && size % block)
            return op_error(context, op,
                            "cannot split the axis %c for %s: its size %" PRId64
                            " does not divide by the block size %" PRId64,
                            letter, layout_text(context, to), size, block);
    }
    return true;
}

void shape_layout_transform(Context *context, Op *op, const Type **results)
{
    Layout from, to;
    Shape shape = operand_shape(op, 0);
    if (!check_elements(context, op, 0, 1, ANY_ELEMENTS) || !read_layout(context, op, "from", &from) ||
        !read_layout(context, op, "to", &to) || !check_operand_layout(context, op, 0, &from))
        return;
    if (!layout_same_axes(&from, &to))
        op_error(context, op, "needs two layouts of the same axes, not %s and %s", op_string(op, "from"),
                 op_string(op, "to"));
    else if (check_blocks_divide(context, op, &from, &shape, &to))
        results[0] = reshaped_input(context, op, layout_shape(&from, &shape, &to));
}

void shape_conv_blocked(Context *context, Op *op, const Type **results)
{
    Layout image, filter;
    if (!read_layout(context, op, "layout", &image) || !read_layout(context, op, "filter_layout", &filter))
        return;
    if (!layout_blocked_image_rank(&image)) {
        op_error(context, op, "needs a `layout` such as NCW4c, NCHW4c or NCDHW4c, not %s",
                 op_string(op, "layout"));
        return;
    }
    ConvLayouts layouts = conv_layouts_of(op);
    if (!layout_same_axes(&filter, &layouts.plain_filter)) {
        op_error(context, op, "needs a `filter_layout` with the axes %s, not %s",
                 layout_text(context, &layouts.plain_filter), op_string(op, "filter_layout"));
        return;
    }
    if (!check_operand_layout(context, op, CONV_INPUT, &image) ||
        !check_operand_layout(context, op, CONV_FILTER, &filter))
        return;
    ConvView view;
    Op *conv = conv_view(context, op, &view);
    const Type *plain = NULL;
    conv->info = op->info; /* for the errors */
    shape_conv(context, conv, &plain);
    if (plain && !failed(context) &&
        check_blocks_divide(context, op, &layouts.plain_image, &plain->shape, &image))
        results[0] = reshaped_input(context, op, layout_shape(&layouts.plain_image, &plain->shape, &image));
}
