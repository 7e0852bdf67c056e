#include "compiler/passes/layout/relayout.h"

#include <inttypes.h>

#include "compiler/passes/match.h"

/* x was just built, from `operand`. */
static Value *folded(Builder *b, Value *x, const Value *operand)
{
    const Constant *constant =
        x != operand && value_constant(operand) ? nn_known_constant(b->context, x) : NULL;
    return constant ? nn_constant(b, constant) : x;
}

static Op *transform_to(const Value *x, const Layout *layout)
{
    Op *transform = nn_producer(x, NN_LAYOUT_TRANSFORM);
    Layout to = transform ? layout_of(transform, "to") : (Layout){0};
    return layout_equal(&to, layout) ? transform : NULL;
}

/* Whether one transform can do so. Splitting an axis anew takes its size. */
static bool can_transform(const Value *x, const Layout *from, const Layout *to)
{
    for (int axis = 0; axis < to->rank; axis++) {
        char letter = layout_capital(to, axis);
        if (to->blocks[axis] && to->blocks[axis] != layout_block(from, letter) &&
            layout_size(from, &x->type->shape, letter) == DYNAMIC)
            return false;
    }
    return true;
}

Value *relayout_value(Relayout *relayout, Builder *b, Value *x, Layout from, Layout to)
{
    Context *context = b->context;
    const Op *before = transform_to(x, &from);
    Layout earlier = before ? layout_of(before, "from") : from;
    if (before && can_transform(before->operands[0], &earlier, &to)) {
        x = before->operands[0];
        from = earlier;
    }
    if (layout_equal(&from, &to))
        return x;
    Buffer key = {.arena = context->arena};
    const void *place[] = {b->block, x};
    buffer_append(&key, (const void *)place, sizeof place);
    buffer_format(&key, "%s,%s", layout_text(context, &from), layout_text(context, &to));
    Value **made = (Value **)map_slot(context->arena, &relayout->made, (Text){key.data, key.size});
    if (!*made || (*made)->producer->erased)
        *made = folded(b, nn_layout_transform(b, x, &from, &to), x);
    return *made;
}

void relayout_simplify(Relayout *relayout, Op *transform)
{
    Layout from = layout_of(transform, "from"), to = layout_of(transform, "to");
    Value *x = transform->operands[0];
    Builder b = builder_before(relayout->context, transform);
    if (value_constant(x) || transform_to(x, &from) || layout_equal(&from, &to))
        rewrite_replace(&b, transform, relayout_value(relayout, &b, x, from, to));
}

static bool is_depthwise(const Op *conv)
{
    const Type *filter = conv->operands[CONV_FILTER]->type;
    return type_dim(filter, -1) == 1 && op_int(conv, "groups") > 1 &&
           type_dim(filter, 0) == op_int(conv, "groups");
}

/* A depthwise filter has one input channel, which cannot be split. */
static Layout filter_layout_of(const Op *conv, const ConvLayouts *layouts)
{
    return layout_without(&layouts->filter,
                          is_depthwise(conv) ? layout_inner_axis(&layouts->filter, 'I') : -1);
}

static const char *indivisible(Context *context, int64_t count, const char *what, const Layout *layout,
                               char letter)
{
    int64_t block = layout_block(layout, letter);
    if (count == DYNAMIC)
        return string_format(context->arena, "the count of its %s is unknown", what);
    if (count > 0 && count % block == 0)
        return NULL;
    return string_format(context->arena,
                         "the count of its %s, %" PRId64 ", does not divide by the block size %" PRId64
                         " of %s",
                         what, count, block, layout_text(context, layout));
}

const char *relayout_conv_obstacle(Context *context, const Op *conv, const ConvLayouts *layouts)
{
    /* One with float weights computes in floats, even behind an integer op. */
    bool has_float_weights = value_constant(conv->operands[CONV_FILTER]) != NULL;
    for (int i = 0; i < conv->operand_count && !has_float_weights; i++)
        if (nn_producer(conv->operands[i], NN_DEQUANTIZE))
            return "it is quantized";
    const Shape *shape = &conv->operands[CONV_FILTER]->type->shape;
    Layout filter = filter_layout_of(conv, layouts);
    int64_t groups = op_int(conv, "groups"), inputs = type_dim(conv->operands[CONV_INPUT]->type, -1);
    const char *reason = indivisible(context, inputs, "input channels", &layouts->image, 'C');
    if (!reason)
        reason = indivisible(context, shape->dims[0], "output channels", &layouts->image, 'C');
    if (!reason && !is_depthwise(conv))
        reason = indivisible(context, inputs / groups, "input channels in each group", &layouts->image, 'C');
    if (!reason && !is_depthwise(conv))
        reason = indivisible(context, shape->dims[0] / groups, "output channels in each group",
                             &layouts->image, 'C');
    for (int axis = 0; !reason && axis < shape->rank; axis++) {
        char letter = layouts->plain_filter.letters[axis];
        const char *what = letter == 'O'   ? "output channels"
                           : letter == 'I' ? "kernel's input channels"
                                           : "taps";
        reason = indivisible(context, shape->dims[axis], what, &filter, letter);
    }
    return reason;
}

void relayout_conv(Relayout *relayout, Op *conv, const ConvLayouts *layouts)
{
    Context *context = relayout->context;
    Builder b = builder_before(context, conv);
    Layout filter = filter_layout_of(conv, layouts);
    Value *x = relayout_value(relayout, &b, conv->operands[CONV_INPUT], layouts->plain_image, layouts->image);
    Value *weights = relayout_value(relayout, &b, conv->operands[CONV_FILTER], layouts->plain_filter, filter);
    Attrs attributes = attrs_with(context, conv->attributes, "layout",
                                  attr_string(context, layout_text(context, &layouts->image)));
    attributes =
        attrs_with(context, attributes, "filter_layout", attr_string(context, layout_text(context, &filter)));
    Value *y = nn_op(&b, NN_CONV_BLOCKED, VALUES(x, weights, conv->operands[CONV_BIAS]), attributes);
    rewrite_replace(&b, conv, nn_layout_transform(&b, y, &layouts->image, &layouts->plain_image));
}

/* The ops that carry a layout */

typedef struct {
    Relayout *relayout;
    Builder *b;
    const Op *op;
    Layout own, other; /* `build` makes them those of its result */
} Move;

typedef struct {
    bool (*fits)(const Move *move);
    Value *(*build)(Move *move);
} Carrier;

static Value *moved(const Move *move, Value *x)
{
    return relayout_value(move->relayout, move->b, x, move->own, move->other);
}

static bool has_whole_blocks(const Move *move, const Value *x)
{
    int inner = layout_inner_axis(&move->own, 'C');
    if (value_rank(x) != move->own.rank ||
        (inner >= 0 && type_dim(x->type, inner) != move->own.blocks[inner]))
        return false;
    int64_t channels = layout_size(&move->own, &x->type->shape, 'C');
    return channels > 0 && channels % layout_block(&move->other, 'C') == 0;
}

/* Whether an operand, broadcast to the result's rank, has the result's channels, or else just one. */
static bool has_channels(const Move *move, const Value *x, bool just_one)
{
    const Layout *own = &move->own;
    for (int axis = 0; axis < own->rank; axis++) {
        int64_t size = own->rank - axis > value_rank(x) ? 1 : type_dim(x->type, axis - own->rank);
        if (layout_capital(own, axis) == 'C' &&
            size != (just_one ? 1 : type_dim(move->op->results[0]->type, axis)))
            return false;
    }
    return true;
}

static bool elementwise_fits(const Move *move)
{
    const Op *op = move->op;
    bool fits = has_whole_blocks(move, op->results[0]);
    for (int i = 0; fits && i < op->operand_count; i++)
        fits = has_channels(move, op->operands[i], false) || has_channels(move, op->operands[i], true);
    return fits;
}

static Layout with_blocks_of_one(Layout layout)
{
    for (int axis = 0; axis < layout.rank; axis++)
        layout.blocks[axis] = layout.blocks[axis] != 0;
    return layout;
}

static Value *move_broadcast_operand(const Move *move, Value *x)
{
    Builder *b = move->b;
    if (type_count(x->type) == 1 && type_count(move->op->results[0]->type) != 1)
        return value_rank(x) <= move->other.rank ? x : folded(b, nn_reshape(b, x, (Ints){0}), x);
    Shape axes = {0};
    while (axes.rank + value_rank(x) < move->own.rank)
        shape_append(&axes, axes.rank);
    x = folded(b, nn_expand_dims(b, x, ints_of_shape(&axes)), x);
    if (has_channels(move, x, false))
        return moved(move, x);
    return relayout_value(move->relayout, b, x, with_blocks_of_one(move->own),
                          with_blocks_of_one(move->other));
}

static Values move_operands(const Move *move, Value *(*move_one)(const Move *move, Value *x))
{
    Value **operands = NEW_ARRAY(move->b->context->arena, Value *, move->op->operand_count);
    for (int i = 0; i < move->op->operand_count; i++)
        operands[i] = move_one(move, move->op->operands[i]);
    return (Values){operands, move->op->operand_count};
}

static Value *build_elementwise(Move *move)
{
    return nn_op_like(move->b, move->op, move_operands(move, move_broadcast_operand));
}

/* To a pool, NCHW4c is an image of 4 channels with one more spatial axis, along which the window is 1. */
static bool pool_fits(const Move *move)
{
    Window window = window_of(move->op, NULL);
    const WindowAxis *first = &window.axes[0];
    if (move->own.rank == move->other.rank || !has_whole_blocks(move, move->op->operands[0]))
        return false;
    return move->own.rank < move->other.rank
               ? window.rank < MAX_SPATIAL_RANK
               : first->size == 1 && first->stride == 1 && !first->before && !first->after;
}

static Value *build_pool(Move *move)
{
    Window own = window_of(move->op, NULL), other = own;
    int shift = move->other.rank - move->own.rank;
    other.rank += shift;
    for (int axis = 0; axis < other.rank; axis++)
        other.axes[axis] =
            axis < shift ? (WindowAxis){.size = 1, .stride = 1, .dilation = 1} : own.axes[axis - shift];
    return nn_op(move->b, nn_code(move->op), move_operands(move, moved),
                 window_attributes(move->b->context, &other, true, 1));
}

static bool concat_fits(const Move *move)
{
    bool fits = true;
    for (int i = 0; fits && i < move->op->operand_count; i++)
        fits = has_whole_blocks(move, move->op->operands[i]);
    return fits && !move->own.blocks[op_int(move->op, "axis")];
}

static Value *build_concat(Move *move)
{
    return nn_concat(move->b, move_operands(move, moved),
                     layout_axis(&move->other, move->own.letters[op_int(move->op, "axis")]));
}

static bool reduction_fits(const Move *move)
{
    Ints axes = op_ints(move->op, "axes");
    bool fits = has_whole_blocks(move, move->op->operands[0]);
    for (int i = 0; fits && i < axes.count; i++)
        fits = strchr("DHW", move->own.letters[axes.items[i]]) != NULL;
    return fits;
}

static Value *build_reduction(Move *move)
{
    Ints own = op_ints(move->op, "axes");
    bool keeps_dims = op_bool(move->op, "keep_dims");
    Shape axes = {0};
    for (int i = 0; i < own.count; i++)
        shape_append(&axes, layout_axis(&move->other, move->own.letters[own.items[i]]));
    Value *y = nn_reduce(move->b, nn_code(move->op), moved(move, move->op->operands[0]), ints_of_shape(&axes),
                         keeps_dims);
    for (int i = own.count - 1; i >= 0 && !keeps_dims; i--) {
        move->own = layout_without(&move->own, (int)own.items[i]);
        move->other = layout_without(&move->other, (int)axes.dims[i]);
    }
    return y;
}

static Carrier carrier_of(const Op *op)
{
    static const Carrier carriers[NN_OP_COUNT + 1] = {
        [NN_MAX_POOL] = {pool_fits, build_pool},
        [NN_AVERAGE_POOL] = {pool_fits, build_pool},
        [NN_CONCAT] = {concat_fits, build_concat},
        [NN_REDUCE_SUM] = {reduction_fits, build_reduction},
        [NN_REDUCE_MEAN] = {reduction_fits, build_reduction},
        [NN_REDUCE_MAX] = {reduction_fits, build_reduction},
        [NN_REDUCE_MIN] = {reduction_fits, build_reduction},
    };
    /* Targets find their integer ops by these two, in the plain layout. */
    bool marks_integers = nn_is(op, NN_QUANTIZE) || nn_is(op, NN_DEQUANTIZE);
    if (nn_code(op) != NN_OP_COUNT && op->info->traits & ELEMENTWISE && !marks_integers)
        return (Carrier){elementwise_fits, build_elementwise};
    return carriers[nn_code(op)];
}

bool relayout_can_carry(const Op *op, const Layout *own, const Layout *other)
{
    Carrier carrier = carrier_of(op);
    return carrier.fits && carrier.fits(&(Move){.op = op, .own = *own, .other = *other});
}

void relayout_carry(Relayout *relayout, Op *op, const Layout *own, const Layout *other)
{
    Builder b = builder_before(relayout->context, op);
    Move move = {relayout, &b, op, *own, *other};
    Carrier carrier = carrier_of(op);
    if (!carrier.build)
        return;
    Value *y = carrier.build(&move);
    rewrite_replace(&b, op, nn_layout_transform(&b, y, &move.other, &move.own));
}

void relayout_follow(Relayout *relayout, Op *op, bool to_plain)
{
    for (int i = 0; i < op->operand_count && carrier_of(op).fits; i++) {
        const Op *transform = nn_producer(op->operands[i], NN_LAYOUT_TRANSFORM);
        if (!transform || (op->info->traits & ELEMENTWISE &&
                           !shape_equal(&op->operands[i]->type->shape, &op->results[0]->type->shape)))
            continue;
        Layout own = layout_of(transform, "to"), other = layout_of(transform, "from");
        int rank = layout_blocked_image_rank(to_plain ? &own : &other);
        Layout plain = layout_plain_image(rank);
        if (rank && layout_equal(&plain, to_plain ? &other : &own) && relayout_can_carry(op, &own, &other)) {
            relayout_carry(relayout, op, &own, &other);
            return;
        }
    }
}
