#include "compiler/nn/layout.h"

#include "compiler/nn/build.h"
#include "compiler/nn/window.h"

enum { TO_SMALL = 'a' - 'A' };

char layout_capital(const Layout *layout, int axis)
{
    return (char)(layout->letters[axis] - (layout->blocks[axis] ? TO_SMALL : 0));
}

int layout_axis(const Layout *layout, char letter)
{
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout->letters[axis] == letter)
            return axis;
    return -1;
}

int layout_inner_axis(const Layout *layout, char letter)
{
    return layout_axis(layout, (char)(letter + TO_SMALL));
}

int64_t layout_block(const Layout *layout, char letter)
{
    int axis = layout_inner_axis(layout, letter);
    return axis < 0 || !layout->blocks[axis] ? 1 : layout->blocks[axis];
}

void layout_append(Layout *layout, char letter, int64_t block)
{
    layout->letters[layout->rank] = letter;
    layout->blocks[layout->rank++] = block;
}

Layout layout_without(const Layout *layout, int axis)
{
    Layout rest = {0};
    for (int i = 0; i < layout->rank; i++)
        if (i != axis)
            layout_append(&rest, layout->letters[i], layout->blocks[i]);
    return rest;
}

const char *layout_parse(Text text, Layout *layout)
{
    *layout = (Layout){0};
    for (size_t at = 0; at < text.size; at++) {
        size_t start = at;
        int64_t block = 0;
        while (at < text.size && ascii_is_digit(text.data[at]))
            at++;
        if (at == text.size || !ascii_is_letter(text.data[at]) || (text.data[at] >= 'a') != (at > start))
            return "write a capital for each axis, and a number and a small letter for a block, as in NCHW4c";
        if (at > start &&
            (!text_to_integer((Text){text.data + start, at - start}, &block) || !block || block > INT32_MAX))
            return "a block's size is from 1 to 2147483647";
        if (layout_axis(layout, text.data[at]) >= 0)
            return "a letter stands twice";
        if (layout->rank == MAX_RANK)
            return "it has more axes than a tensor may have";
        layout_append(layout, text.data[at], block);
    }
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout_axis(layout, layout_capital(layout, axis)) < 0)
            return "a block's small letter has no capital";
    return layout->rank ? NULL : "it is empty";
}

Layout layout_of(const Op *op, const char *attribute)
{
    Layout layout;
    layout_parse(text_of(op_string(op, attribute)), &layout);
    return layout;
}

const char *layout_text(Context *context, const Layout *layout)
{
    Buffer text = {.arena = context->arena};
    for (int axis = 0; axis < layout->rank; axis++) {
        if (layout->blocks[axis])
            buffer_append_integer(&text, layout->blocks[axis]);
        buffer_append(&text, &layout->letters[axis], 1);
    }
    return buffer_string(&text);
}

bool layout_equal(const Layout *a, const Layout *b)
{
    for (int axis = 0; axis < a->rank && a->rank == b->rank; axis++)
        if (a->letters[axis] != b->letters[axis] || a->blocks[axis] != b->blocks[axis])
            return false;
    return a->rank == b->rank;
}

static uint32_t capitals_of(const Layout *layout)
{
    uint32_t set = 0;
    for (int axis = 0; axis < layout->rank; axis++)
        set |= 1U << (layout_capital(layout, axis) - 'A');
    return set;
}

bool layout_same_axes(const Layout *a, const Layout *b)
{
    return capitals_of(a) == capitals_of(b);
}

int64_t layout_size(const Layout *layout, const Shape *shape, char letter)
{
    int64_t outer = shape->dims[layout_axis(layout, letter)], size;
    return outer == DYNAMIC || __builtin_mul_overflow(outer, layout_block(layout, letter), &size) ? DYNAMIC
                                                                                                  : size;
}

Shape layout_shape(const Layout *from, const Shape *shape, const Layout *to)
{
    Shape result = {0};
    for (int axis = 0; axis < to->rank; axis++) {
        char letter = layout_capital(to, axis);
        int64_t size = layout_size(from, shape, letter);
        shape_append(&result, to->blocks[axis]  ? to->blocks[axis]
                              : size == DYNAMIC ? DYNAMIC
                                                : size / layout_block(to, letter));
    }
    return result;
}

static Layout around_spatial_axes(const char *before, int spatial_rank, const char *after)
{
    static const char spatial[] = "DHW";
    const char *parts[] = {before, &spatial[MAX_SPATIAL_RANK - spatial_rank], after};
    Layout layout = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const char *letter = parts[i]; *letter; letter++)
            layout_append(&layout, *letter, 0);
    return layout;
}

Layout layout_plain_image(int spatial_rank)
{
    return around_spatial_axes("N", spatial_rank, "C");
}

Layout layout_plain_filter(int spatial_rank)
{
    return around_spatial_axes("O", spatial_rank, "I");
}

int layout_blocked_image_rank(const Layout *layout)
{
    int inner = layout_inner_axis(layout, 'C');
    Layout outer = layout_without(layout, inner);
    int rank = outer.rank - 2;
    if (rank < 1 || rank > MAX_SPATIAL_RANK || (inner >= 0 && inner != outer.rank))
        return 0;
    Layout expected = around_spatial_axes("NC", rank, "");
    return layout_equal(&outer, &expected) ? rank : 0;
}

Value *nn_layout_transform(Builder *b, Value *x, const Layout *from, const Layout *to)
{
    Context *context = b->context;
    if (layout_equal(from, to))
        return x;
    return nn_op(b, NN_LAYOUT_TRANSFORM, VALUES(x),
                 ATTRS({"from", attr_string(context, layout_text(context, from))},
                       {"to", attr_string(context, layout_text(context, to))}));
}

ConvLayouts conv_layouts_of(const Op *blocked)
{
    ConvLayouts layouts = {.image = layout_of(blocked, "layout"),
                           .filter = layout_of(blocked, "filter_layout")};
    int rank = layout_blocked_image_rank(&layouts.image);
    layouts.plain_image = layout_plain_image(rank);
    layouts.plain_filter = layout_plain_filter(rank);
    return layouts;
}

Value *nn_conv_unblocked(Builder *b, const Op *blocked, Value *image, Value *filter)
{
    Attrs attributes = attrs_with(b->context, blocked->attributes, "layout", NULL);
    return nn_op(b, NN_CONV, VALUES(image, filter, blocked->operands[CONV_BIAS]),
                 attrs_with(b->context, attributes, "filter_layout", NULL));
}

/* While a shape rule runs, the result's type may be anything. */
static const Type *type_in(Context *context, const Type *type, const Layout *from, const Layout *to)
{
    bool is_known = type && type->shape.rank == from->rank;
    return is_known ? type_with_shape(context, type, layout_shape(from, &type->shape, to)) : type;
}

Op *conv_view(Context *context, const Op *blocked, ConvView *view)
{
    ConvLayouts layouts = conv_layouts_of(blocked);
    const Type *types[] = {
        type_in(context, blocked->operands[CONV_INPUT]->type, &layouts.image, &layouts.plain_image),
        type_in(context, blocked->operands[CONV_FILTER]->type, &layouts.filter, &layouts.plain_filter),
        blocked->operands[CONV_BIAS]->type,
        type_in(context, blocked->results[0]->type, &layouts.image, &layouts.plain_image)};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        view->values[i] = (Value){.type = types[i]};
        view->pointers[i] = &view->values[i];
    }
    view->op = (Op){.info = &nn_ops[NN_CONV],
                    .source = blocked->source,
                    .operands = view->pointers,
                    .operand_count = 3,
                    .results = view->pointers + 3,
                    .result_count = 1,
                    .attributes = blocked->attributes};
    return &view->op;
}
