/* Products and convolutions. */
#include "compiler/nn/window.h"
#include "compiler/stablehlo/to_nn/node.h"

/* Products are summed in the result's type, unless an operand's is wider. */
static Element working_element(const Node *node)
{
    Element element = node->op->results[0]->type->element;
    for (int i = 0; i < 2; i++)
        if (element_info[node->inputs[i]->type->element].size > element_info[element].size)
            element = node->inputs[i]->type->element;
    return element == ELEMENT_BOOL ? ELEMENT_I32 : element;
}

/* `batch` and `summed` list the axes of the left operand and then of the right. */
static Value *multiply(Builder *b, const Node *node, const Shape batch[2], const Shape summed[2])
{
    char letters[2][MAX_RANK + 1] = {0}, result[3 * MAX_RANK + 1] = {0};
    int length = 0;
    Value *factors[2];
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < batch[side].rank; i++)
            letters[side][batch[side].dims[i]] = (char)('a' + batch[0].dims[i]);
        for (int i = 0; i < summed[side].rank; i++)
            letters[side][summed[side].dims[i]] = (char)('a' + summed[0].dims[i]);
        for (; length < batch[0].rank; length++)
            result[length] = (char)('a' + batch[0].dims[length]);
        for (int axis = 0; axis < value_rank(node->inputs[side]); axis++)
            if (!letters[side][axis])
                result[length++] = letters[side][axis] = (char)((side ? 'A' : 'a') + axis);
        factors[side] = nn_cast(b, node->inputs[side], working_element(node));
    }
    const char *equation = string_format(b->context->arena, "%s,%s->%s", letters[0], letters[1], result);
    Value *product =
        nn_op(b, NN_EINSUM, (Values){factors, 2}, ATTRS({"equation", attr_string(b->context, equation)}));
    return nn_cast(b, product, node->op->results[0]->type->element);
}

Value *hlo_dot(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "left operand", 1, 2) || !node_needs_rank(node, 1, "right operand", 1, 2))
        return NULL;
    return multiply(b, node, (Shape[2]){0}, (Shape[]){SHAPE(value_rank(node->inputs[0]) - 1), SHAPE(0)});
}

Value *hlo_dot_general(Builder *b, const Node *node)
{
    static const char *const fields[2][2] = {{"lhs_batching_dimensions", "lhs_contracting_dimensions"},
                                             {"rhs_batching_dimensions", "rhs_contracting_dimensions"}};
    Shape batch[2], summed[2];
    for (int side = 0; side < 2; side++) {
        int rank = value_rank(node->inputs[side]);
        if (!hlo_read_field(node, "dot_dimension_numbers", fields[side][0], rank, &batch[side]) ||
            !hlo_read_field(node, "dot_dimension_numbers", fields[side][1], rank, &summed[side]))
            return NULL;
    }
    if (batch[0].rank != batch[1].rank || summed[0].rank != summed[1].rank)
        return node_refuse(node, "its `dot_dimension_numbers` must name as many axes on either side");
    return multiply(b, node, batch, summed);
}

enum { IMAGE, FILTER, RESULT };

/* From [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]: for each tensor, its axes in the order that nn.conv has them.
 */
static bool read_layouts(const Node *node, int rank, Shape layouts[3])
{
    static const char *const ends[] = {[IMAGE] = "bf", [FILTER] = "oi", [RESULT] = "bf"};
    const Attr *attr = op_attr(node->op, "dimension_numbers");
    const char *next = attr && attr->kind == ATTR_OPAQUE ? attr->text.data : "";
    for (int tensor = IMAGE; tensor <= RESULT; tensor++) {
        Shape *layout = &layouts[tensor];
        *layout = (Shape){rank, {-1, -1, -1, -1, -1}};
        next += strcspn(next, "[");
        for (int axis = 0; *next && *next != ']'; next++) {
            int place = *next == ends[tensor][0]   ? 0
                        : *next == ends[tensor][1] ? rank - 1
                        : ascii_is_digit(*next)    ? *next - '0' + 1
                                                   : -1;
            if (place >= 0 && place < rank)
                layout->dims[place] = axis;
            axis += *next == ',';
        }
        if (!hlo_check_axes(node, "dimension_numbers", ints_of_shape(layout), rank))
            return false;
    }
    return true;
}

typedef struct {
    Shape strides, gaps, dilations, before, after, reversed;
} Geometry;

static bool read_geometry(const Node *node, int count, Geometry *g)
{
    if (!hlo_read_counts(node, "window_strides", count, &g->strides) ||
        !hlo_read_counts(node, "lhs_dilation", count, &g->gaps) ||
        !hlo_read_counts(node, "rhs_dilation", count, &g->dilations) ||
        !hlo_read_list(node, "window_reversal", count, 0, &g->reversed) ||
        !hlo_read_padding(node, count, &g->before, &g->after))
        return false;
    for (int i = 0; i < count; i++)
        g->gaps.dims[i]--;
    return true;
}

static Value *flip(Builder *b, Value *filter, const Shape *reversed, bool unless)
{
    Shape axes = {0};
    for (int i = 0; i < reversed->rank; i++)
        if ((reversed->dims[i] != 0) != unless)
            shape_append(&axes, i + 1);
    return axes.rank ? nn_op(b, NN_REVERSE, VALUES(filter),
                             ATTRS({"axes", attr_ints(b->context, ints_of_shape(&axes))}))
                     : filter;
}

/* NULL unless the image's cells are spread, and the pads are those of some convolution's gradient. */
static Value *as_transposed(Builder *b, Value *x, Value *filter, Value *bias, const Geometry *g,
                            int64_t groups)
{
    Window window = {.rank = g->gaps.rank};
    Shape sizes = {0};
    if (ints_all(ints_of_shape(&g->gaps), 0) || !ints_all(ints_of_shape(&g->strides), 1))
        return NULL;
    for (int i = 0; i < window.rank; i++) {
        WindowAxis *along = &window.axes[i];
        *along = (WindowAxis){type_dim(filter->type, i + 1), g->gaps.dims[i] + 1, g->dilations.dims[i], 0, 0};
        int64_t reach = window_span(along) - 1, cells = type_dim(x->type, i + 1);
        along->before = reach - g->before.dims[i];
        along->after = reach > g->after.dims[i] ? reach - g->after.dims[i] : 0;
        shape_append(&sizes, (cells - 1) * along->stride + 1 + g->before.dims[i] + g->after.dims[i] - reach);
        if (along->before < 0 || sizes.dims[i] < 1 || window_count(&window, i, sizes.dims[i]) != cells)
            return NULL;
    }
    filter = flip(b, filter, &g->reversed, true);
    return nn_op(b, NN_CONV_TRANSPOSE,
                 VALUES(x, filter, bias, nn_indices(b, ELEMENT_I32, ints_of_shape(&sizes))),
                 window_attributes(b->context, &window, false, groups));
}

static Value *as_plain(Builder *b, Value *x, Value *filter, Value *bias, const Geometry *g, int64_t groups)
{
    Window window = {.rank = g->gaps.rank};
    Shape low = {.rank = window.rank + 2}, high = low, gaps = low;
    for (int i = 0; i < window.rank; i++) {
        int64_t before = g->before.dims[i], after = g->after.dims[i];
        bool crops = before < 0 || after < 0;
        window.axes[i] = (WindowAxis){type_dim(filter->type, i + 1), g->strides.dims[i], g->dilations.dims[i],
                                      crops ? 0 : before, crops ? 0 : after};
        low.dims[i + 1] = crops ? before : 0;
        high.dims[i + 1] = crops ? after : 0;
        gaps.dims[i + 1] = g->gaps.dims[i];
    }
    x = hlo_pad_with(b, x, nn_scalar_like(b, x, 0), &low, &high, &gaps);
    return nn_op(b, NN_CONV, VALUES(x, flip(b, filter, &g->reversed, false), bias),
                 window_attributes(b->context, &window, false, groups));
}

/* Each group of batches becomes a group of channels. */
static Value *batches_to_channels(Builder *b, Value *x, int64_t groups)
{
    Shape parted = SHAPE(groups), joined = x->type->shape;
    if (groups == 1 || failed(b->context))
        return x;
    joined.dims[0] /= groups;
    list_extend(&parted, &joined);
    joined.dims[joined.rank - 1] *= groups;
    return nn_reshape(b, nn_move_axis(b, nn_reshape(b, x, ints_of_shape(&parted)), 0, -2),
                      ints_of_shape(&joined));
}

Value *hlo_convolution(Builder *b, const Node *node)
{
    int rank = value_rank(node->inputs[0]);
    int64_t groups = node_int(node, "feature_group_count", 1),
            batch_groups = node_int(node, "batch_group_count", 1);
    const Type *type = node->op->results[0]->type;
    Shape layouts[3], order = {.rank = rank};
    Geometry geometry;
    if (!node_needs_rank(node, 0, "image", 3, MAX_SPATIAL_RANK + 2) || !read_layouts(node, rank, layouts) ||
        !read_geometry(node, rank - 2, &geometry))
        return NULL;
    if (groups < 1 || batch_groups < 1 || (groups > 1 && batch_groups > 1) || batch_groups > INT32_MAX)
        return node_refuse(node, "it can have groups of channels or of batches, but not both");
    if (type_count(type) == 0)
        return nn_filled(b, type->element, type->shape, 0);
    Element working = working_element(node);
    Value *x = nn_transpose(b, nn_cast(b, node->inputs[IMAGE], working), ints_of_shape(&layouts[IMAGE]));
    Value *filter =
        nn_transpose(b, nn_cast(b, node->inputs[FILTER], working), ints_of_shape(&layouts[FILTER]));
    x = batches_to_channels(b, x, batch_groups);
    Value *bias = nn_filled(b, working, SHAPE(type_dim(filter->type, 0)), 0);
    if (failed(b->context))
        return NULL;
    Value *sums = as_transposed(b, x, filter, bias, &geometry, groups * batch_groups);
    sums = sums ? sums : as_plain(b, x, filter, bias, &geometry, groups * batch_groups);
    for (int axis = 0; axis < rank; axis++)
        order.dims[layouts[RESULT].dims[axis]] = axis;
    return nn_cast(b, nn_transpose(b, sums, ints_of_shape(&order)), type->element);
}

Value *hlo_batch_norm(Builder *b, const Node *node)
{
    return nn_op(b, NN_BATCH_NORM, node_inputs(node, 0, node->input_count),
                 ATTRS({"axis", attr_int(b->context, op_int(node->op, "feature_index"))},
                       {"epsilon", attr_float(b->context, op_float(node->op, "epsilon"))}));
}
