#include <math.h>

#include "compiler/nn/fit/rewrites.h"
#include "compiler/nn/fit/windows.h"

static Value *pool(Builder *b, const Op *op, Value *x, const Window *window)
{
    return nn_op(b, nn_code(op), VALUES(x), window_attributes(b->context, window, true, 1));
}

static bool is_not_2d(Context *context, const Op *op)
{
    (void)context;
    return value_rank(op->operands[0]) != 4;
}

/* Maxima and means over a box can be taken one axis after another: first height and width, then depth. */
static Value *pool_3d_in_two_steps(Builder *b, const Op *op, const Window *window)
{
    Value *x = op->operands[0];
    Window plane = *window, depth = window_as_2d(*window);
    plane.rank = 2;
    plane.axes[0] = window->axes[1];
    plane.axes[1] = window->axes[2];
    depth.axes[1] = depth.axes[0];
    depth.axes[0] = window->axes[0];

    Value *image_count = nn_size_product(b, x, 0, 2);
    Value *images = nn_reshape_to(b, x, VALUES(image_count, nn_sizes(b, x, 2, 5)));
    Value *planes = pool(b, op, images, &plane);
    Value *leading = nn_sizes(b, x, 0, 2);
    Value *area = nn_size_product(b, planes, 1, 3);
    Value *columns = nn_reshape_to(b, planes, VALUES(leading, area, nn_size(b, x, 4)));
    Value *pooled = pool(b, op, columns, &depth);
    Value *pooled_leading = nn_sizes(b, pooled, 0, 2);
    return nn_reshape_to(b, pooled, VALUES(pooled_leading, nn_sizes(b, planes, 1, 4)));
}

static Value *pool_in_2d(Builder *b, Op *op)
{
    Window window = window_of(op, NULL);
    if (window.rank == 3)
        return pool_3d_in_two_steps(b, op, &window);
    Window flat = window_as_2d(window);
    return nn_squeeze(b, pool(b, op, nn_expand_dims(b, op->operands[0], INTS(1)), &flat), INTS(1));
}

bool pool_needs_slices(const Op *op)
{
    return !type_is_float(op->operands[0]->type) || !ints_all(op_ints(op, "dilations"), 1);
}

/* Of an image that needs no padding. For a mean it may give the sum instead. */
static Value *pool_padded(Builder *b, const Op *op, Value *x, const Window *window)
{
    if (!pool_needs_slices(op)) {
        Window unpadded = window_without_padding(*window);
        return pool(b, op, x, &unpadded);
    }
    for (int axis = 0; axis < window->rank; axis++) {
        const WindowAxis *along = &window->axes[axis];
        Value *image = x;
        for (int64_t cell = 0; cell < along->size; cell++) {
            int64_t beyond = (along->size - 1 - cell) * along->dilation;
            Value *cells = nn_slice(b, image, axis + 1, cell * along->dilation, beyond ? -beyond : INT64_MAX,
                                    along->stride);
            x = cell ? nn_binary(b, nn_is(op, NN_MAX_POOL) ? NN_MAX : NN_ADD, x, cells) : cells;
        }
    }
    return x;
}

/* A mean is divided by that of an image of ones, which is the share of the cells that are real. */
Value *pad_and_pool(Builder *b, Op *op)
{
    Window window = window_of(op, NULL);
    for (int axis = 0; axis < window.rank; axis++)
        if (pool_needs_slices(op) && window.axes[axis].size > MAX_UNROLLED_OPS)
            return NULL;
    Value *x = op->operands[0];
    double lowest = type_is_float(x->type) ? -INFINITY : (double)element_info[x->type->element].lowest;
    Value *fill = nn_scalar_like(b, x, nn_is(op, NN_MAX_POOL) ? lowest : 0);
    Value *pooled = pool_padded(b, op, pad_image(b, &window, x, fill), &window);
    if (nn_is(op, NN_MAX_POOL))
        return pooled;

    Value *one = nn_indices(b, ELEMENT_I32, INTS(1));
    Value *sizes = nn_concat(b, VALUES(one, nn_sizes(b, x, 1, window.rank + 1), one), 0);
    Value *ones = nn_broadcast(b, nn_scalar_like(b, x, 1), sizes);
    return nn_div(b, pooled, pool_padded(b, op, pad_image(b, &window, ones, fill), &window));
}

const Limit pool_axes = {"it does not have two spatial axes", is_not_2d, pool_in_2d};
