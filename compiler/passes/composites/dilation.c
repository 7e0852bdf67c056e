/* TensorFlow dilates a convolution by dealing the image's cells out to batches:
 *
 *     space_to_batch, [expand_dims], [pad], conv, [squeeze, bias, activation], batch_to_space
 *
 * That is one conv, dilated by the block and padded by the pads less the crops. */
#include "compiler/passes/composites/patterns.h"
#include "compiler/passes/layers.h"

enum { MAX_FOLLOWERS = 4, MAX_TRACED_OPS = 32 };

/* An integer: an element of a tensor plus an offset, or with NULL the offset alone. */
typedef struct {
    Value *tensor;
    int64_t index, offset;
} Term;

static bool known_element(Context *context, Value *tensor, int64_t index, int64_t *number)
{
    Entries entries = nn_known_entries(context, tensor);
    if (index >= entries.count || !entries.items[index].is_known)
        return false;
    *number = entries.items[index].number;
    return *number >= INT32_MIN && *number <= INT32_MAX;
}

static bool trace_join(const Op *join, Term *term)
{
    int64_t rows = shape_product(&term->tensor->type->shape, 0, (int)op_int(join, "axis"));
    int64_t width = type_count(term->tensor->type) / rows;
    int64_t row = term->index / width, column = term->index % width;
    for (int i = 0; i < join->operand_count; i++) {
        int64_t part_width = type_count(join->operands[i]->type) / rows;
        if (column < part_width) {
            *term = (Term){join->operands[i], row * part_width + column, term->offset};
            return true;
        }
        column -= part_width;
    }
    return false;
}

static bool trace_sum(Context *context, const Op *add, Term *term)
{
    int64_t count = type_count(term->tensor->type), number;
    for (int i = 0; i < 2; i++) {
        Value *known = add->operands[i], *other = add->operands[1 - i];
        int64_t known_count = type_count(known->type);
        if (type_count(other->type) == count && (known_count == count || known_count == 1) &&
            known_element(context, known, term->index % known_count, &number)) {
            *term = (Term){other, term->index, term->offset + number};
            return true;
        }
    }
    return false;
}

static bool trace_slice(Context *context, const Op *slice, Term *term)
{
    const Shape *shape = &slice->operands[0]->type->shape;
    int64_t start;
    if (!ints_equal(op_ints(slice, "axes"), INTS(0)) || !ints_all(op_ints(slice, "steps"), 1) ||
        !known_element(context, slice->operands[1], 0, &start) || start < 0)
        return false;
    *term =
        (Term){slice->operands[0], term->index + start * shape_product(shape, 1, shape->rank), term->offset};
    return true;
}

/* Restates the term by an operand of the op that made its tensor. */
static bool trace_op(Context *context, Term *term)
{
    Op *op = term->tensor->producer;
    if (!op)
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (type_count(op->operands[i]->type) <= 0)
            return false;
    if (is_view(op)) {
        term->tensor = op->operands[0];
        return true;
    }
    if (nn_is(op, NN_CONCAT) || nn_is(op, NN_STACK))
        return trace_join(op, term);
    if (nn_is(op, NN_ADD))
        return trace_sum(context, op, term);
    return nn_is(op, NN_SLICE) && trace_slice(context, op, term);
}

static Term trace(Context *context, Value *tensor, int64_t index)
{
    Term term = {tensor, index, 0};
    for (int i = 0; i < MAX_TRACED_OPS && type_count(term.tensor->type) > term.index; i++) {
        int64_t number;
        if (known_element(context, term.tensor, term.index, &number))
            return (Term){NULL, 0, term.offset + number};
        if (!trace_op(context, &term))
            break;
    }
    return term;
}

typedef struct {
    Op *to_batch, *expand, *conv, *squeeze, *to_space;
    Op *followers[MAX_FOLLOWERS]; /* from batch_to_space back to the conv */
    int follower_count;
    Window window;
} Dilated;

/* With an unknown size, a pad and its crop share an unknown part, which rounds the size up to the block. */
static bool add_net_pad(Context *context, const Dilated *found, int index, int64_t *pad)
{
    Term added = trace(context, found->to_batch->operands[1], index);
    Term cropped = trace(context, found->to_space->operands[1], index);
    *pad += added.offset - cropped.offset;
    return added.tensor == cropped.tensor && added.index == cropped.index && *pad >= 0;
}

static bool treats_cells_alike(Context *context, const Op *op)
{
    if (!is_elementwise(op))
        return false;
    return op->operand_count == 1 ||
           (op->operand_count == 2 && is_constant(context, op->operands[1]) &&
            is_per_channel(op->operands[1]) && spans(context, op->operands[0], op->operands[1]));
}

static bool match_back_to_conv(Context *context, Dilated *found)
{
    for (Value *value = found->to_space->operands[0]; value_has_one_use(value);) {
        Op *op = value->producer;
        if (nn_is(op, NN_CONV)) {
            found->conv = op;
            return true;
        }
        if (nn_is(op, NN_SQUEEZE) && !found->squeeze)
            found->squeeze = op;
        else if (!treats_cells_alike(context, op))
            return false;
        if (found->follower_count == MAX_FOLLOWERS)
            return false;
        found->followers[found->follower_count++] = op;
        value = op->operands[0];
    }
    return false;
}

static bool match_back_to_batches(Context *context, Dilated *found)
{
    Value *image = found->conv->operands[CONV_INPUT];
    found->window = window_of(found->conv, found->conv->operands[CONV_FILTER]->type);
    if (!window_make_explicit(&found->window, image))
        return false;
    SpatialPad pad;
    if (match_spatial_pad(context, image, &pad) && pad.fill == 0) {
        window_add_pad(&found->window, &pad);
        image = pad.input;
    }
    found->expand = nn_producer(image, NN_EXPAND_DIMS);
    found->to_batch = nn_producer(found->expand ? found->expand->operands[0] : image, NN_SPACE_TO_BATCH);
    return found->to_batch &&
           ints_equal(op_ints(found->to_batch, "block"), op_ints(found->to_space, "block"));
}

static bool dilate_window(Context *context, Dilated *found)
{
    Ints added = found->expand ? op_ints(found->expand, "axes") : (Ints){0};
    Ints removed = found->squeeze ? op_ints(found->squeeze, "axes") : (Ints){0};
    Ints block = op_ints(found->to_batch, "block");
    if (!ints_equal(added, removed) || ints_contain(added, 0) || ints_contain(added, found->window.rank + 1))
        return false;
    int next = 0;
    for (int i = 0; i < found->window.rank && next < block.count; i++) {
        if (ints_contain(added, i + 1))
            continue;
        WindowAxis *axis = &found->window.axes[i];
        int64_t rate = block.items[next];
        if (axis->stride != 1 || __builtin_mul_overflow(axis->dilation, rate, &axis->dilation) ||
            axis->dilation > INT32_MAX || axis->before > INT32_MAX || axis->after > INT32_MAX)
            return false;
        axis->before *= rate;
        axis->after *= rate;
        if (!add_net_pad(context, found, 2 * next, &axis->before) ||
            !add_net_pad(context, found, 2 * next + 1, &axis->after))
            return false;
        next++;
    }
    return next == block.count;
}

static bool recognize_dilated_conv(Builder *b, Op *op)
{
    Dilated found = {.to_space = op};
    if (!match_back_to_conv(b->context, &found) || !match_back_to_batches(b->context, &found) ||
        !dilate_window(b->context, &found))
        return false;
    Value *y = found.to_batch->operands[0];
    if (found.expand)
        y = nn_op_like(b, found.expand, VALUES(y));
    y = conv_with_window(b, found.conv, y, &found.window);
    for (int i = found.follower_count - 1; i >= 0; i--) {
        const Op *follower = found.followers[i];
        Value *operands[] = {y, follower->operands[follower->operand_count - 1]};
        b->source = follower->source;
        y = nn_op_like(b, follower, (Values){operands, follower->operand_count});
    }
    return rewrite_replace(b, op, y);
}

static const Pattern patterns[] = {
    {"dilated-conv", ROOT(NN_BATCH_TO_SPACE), recognize_dilated_conv},
};

const Patterns dilation_patterns = PATTERNS(patterns);
