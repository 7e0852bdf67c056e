/* Nearest upsampling is spelled as a new axis of size 1 behind an image's rows or columns, repeated and then
 * reshaped away. */
#include "compiler/passes/composites/patterns.h"

enum { IMAGE_RANK = 4 };

typedef struct {
    Shape added;   /* the repeated axes */
    Shape axes;    /* of the image: those that each of them follows */
    Shape factors; /* for each of those */
} Upsampling;

/* How often a tile or broadcast repeats an axis, or DYNAMIC. */
static int64_t repeats_of(Context *context, const Op *op, int axis)
{
    if (nn_is(op, NN_TILE)) {
        Entries repeats = nn_known_entries(context, op->operands[1]);
        return axis < repeats.count && repeats.items[axis].is_known ? repeats.items[axis].number : DYNAMIC;
    }
    if (type_dim(op->operands[0]->type, axis) == 1)
        return type_dim(op->results[0]->type, axis);
    return same_size(context, op->operands[0], axis, op->results[0], axis) ? 1 : DYNAMIC;
}

static bool match_upsampling(Context *context, const Op *op, Upsampling *found)
{
    const Value *x = op->operands[0];
    if (x->type->element != ELEMENT_F32 || value_rank(x) != value_rank(op->results[0]))
        return false;
    for (int axis = 0; axis < value_rank(x); axis++) {
        int64_t repeats = repeats_of(context, op, axis), followed = axis - found->added.rank - 1;
        if (repeats == 1)
            continue;
        if (repeats < 1 || repeats > INT16_MAX || type_dim(x->type, axis) != 1 || followed < 1 ||
            followed > 2 || ints_contain(ints_of_shape(&found->axes), followed))
            return false;
        shape_append(&found->added, axis);
        shape_append(&found->axes, followed);
        shape_append(&found->factors, repeats);
    }
    return found->added.rank > 0 && value_rank(x) - found->added.rank == IMAGE_RANK &&
           type_count(x->type) != 0;
}

static bool recognize_upsampling(Builder *b, Op *reshape)
{
    Op *op = sole_producer(reshape->operands[0], NN_TILE);
    op = op ? op : sole_producer(reshape->operands[0], NN_BROADCAST);
    Upsampling found = {0};
    if (!op || !match_upsampling(b->context, op, &found))
        return false;
    Value *image = nn_squeeze(b, op->operands[0], ints_of_shape(&found.added));
    Value *sizes = nn_sizes(b, image, (int)found.axes.dims[0], (int)found.axes.dims[found.axes.rank - 1] + 1);
    sizes = nn_mul(b, sizes, nn_indices(b, ELEMENT_I32, ints_of_shape(&found.factors)));
    /* Cell centres lie far from any tie, so that no rounding of the scale can pick another cell. */
    Context *context = b->context;
    Attrs attributes =
        ATTRS({"axes", attr_ints(context, ints_of_shape(&found.axes))},
              {"mode", attr_string(context, "nearest")}, {"rounding", attr_string(context, "half_up")});
    Value *resized = nn_op(b, NN_RESIZE, VALUES(image, sizes), attributes);
    return rewrite_replace(b, reshape, nn_op_like(b, reshape, VALUES(resized, reshape->operands[1])));
}

static const Pattern patterns[] = {
    {"nearest-upsampling", ROOT(NN_RESHAPE), recognize_upsampling},
};

const Patterns upsampling_patterns = PATTERNS(patterns);
