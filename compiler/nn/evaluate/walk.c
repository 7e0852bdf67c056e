#include "compiler/nn/evaluate/walk.h"

static bool lie_end_to_end(const WalkAxis *outer, const WalkAxis *inner)
{
    for (int tensor = 0; tensor < WALK_TENSORS; tensor++)
        if (outer->strides[tensor] != inner->size * inner->strides[tensor])
            return false;
    return true;
}

void walk_add_axis(Walk *walk, WalkAxis axis)
{
    walk->is_empty |= axis.size == 0;
    if (walk->is_empty || axis.size == 1)
        return;
    if (walk->rank > 0 && lie_end_to_end(&walk->axes[walk->rank - 1], &axis))
        axis.size *= walk->axes[--walk->rank].size;
    walk->axes[walk->rank++] = axis;
}

Walk walk_broadcast(const Tensor *output, const Tensor *inputs, int input_count)
{
    const Shape *shape = &output->type->shape;
    WalkAxis axes[MAX_RANK] = {0};
    for (int tensor = 0; tensor <= input_count; tensor++) {
        const Shape *own = tensor == 0 ? shape : &inputs[tensor - 1].type->shape;
        Shape strides = strides_of(own);
        for (int axis = 0; axis < own->rank; axis++)
            axes[shape->rank - own->rank + axis].strides[tensor] =
                own->dims[axis] == 1 ? 0 : strides.dims[axis];
    }
    Walk walk = {.is_empty = tensor_is_empty(output)};
    for (int axis = 0; axis < shape->rank; axis++) {
        axes[axis].size = shape->dims[axis];
        walk_add_axis(&walk, axes[axis]);
    }
    return walk;
}

bool walk_begin(Context *context, Walk *walk)
{
    walk->row = walk->rank > 0 ? walk->axes[--walk->rank] : (WalkAxis){.size = 1};
    return !walk->is_empty && !failed(context);
}

bool walk_next(Context *context, Walk *walk)
{
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        const WalkAxis *along = &walk->axes[axis];
        bool wraps = ++walk->indices[axis] == along->size;
        for (int tensor = 0; tensor < WALK_TENSORS; tensor++)
            walk->offsets[tensor] += along->strides[tensor] * (wraps ? 1 - along->size : 1);
        if (!wraps)
            return !failed(context) && keep_working(context, &walk->work, walk->row.size);
        walk->indices[axis] = 0;
    }
    return false;
}

Shape strides_of(const Shape *shape)
{
    Shape strides = {.rank = shape->rank};
    int64_t stride = ints_contain(ints_of_shape(shape), 0) ? 0 : 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        strides.dims[axis] = stride;
        stride *= shape->dims[axis];
    }
    return strides;
}

AroundAxis around_axis(const Tensor *tensor, int axis)
{
    const Shape *shape = &tensor->type->shape;
    return (AroundAxis){shape_product(shape, 0, axis), shape->dims[axis],
                        shape_product(shape, axis + 1, shape->rank)};
}

/* Inlined with a constant size, the memcpy is one move. */
static inline void copy_each(char *to, const char *from, const WalkAxis *row, int64_t size)
{
    int64_t count = row->size, to_step = row->strides[0] * size, from_step = row->strides[1] * size;
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, (size_t)size);
}

static void copy_row(char *to, const char *from, const WalkAxis *row, int64_t size)
{
    if (row->strides[0] == 1 && row->strides[1] == 1)
        memcpy(to, from, (size_t)(row->size * size));
    else if (size == 1)
        copy_each(to, from, row, 1);
    else if (size == 2)
        copy_each(to, from, row, 2);
    else if (size == 4)
        copy_each(to, from, row, 4);
    else
        copy_each(to, from, row, 8);
}

/* A tile of a transposition: `row` is contiguous in the destination and `column` in the source. */
enum { TILE = 16, SQUARE = 4 };

typedef uint32_t Words __attribute__((vector_size(16), aligned(4), may_alias));

static inline void transpose_square(uint32_t *to, int64_t to_stride, const uint32_t *from,
                                    int64_t from_stride)
{
    Words a = *(const Words *)from, b = *(const Words *)(from + from_stride);
    Words c = *(const Words *)(from + 2 * from_stride), d = *(const Words *)(from + 3 * from_stride);
    Words ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    Words cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    *(Words *)to = (Words){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    *(Words *)(to + to_stride) = (Words){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    *(Words *)(to + 2 * to_stride) = (Words){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    *(Words *)(to + 3 * to_stride) = (Words){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

static void copy_tile(char *to, const char *from, const WalkAxis *row, const WalkAxis *column, int64_t size)
{
    int64_t i = 0, length = row->size, to_stride = column->strides[0], from_stride = row->strides[1];
    for (; size == 4 && length % SQUARE == 0 && i + SQUARE <= column->size; i += SQUARE)
        for (int64_t j = 0; j < length; j += SQUARE)
            transpose_square((uint32_t *)to + i * to_stride + j, to_stride,
                             (const uint32_t *)from + j * from_stride + i, from_stride);
    for (; i < column->size; i++)
        copy_row(to + i * to_stride * size, from + i * size, row, size);
}

static WalkAxis tile_part(WalkAxis axis, int64_t first)
{
    axis.size = axis.size - first < TILE ? axis.size - first : TILE;
    return axis;
}

/* Tiles are taken in bands, so that both sides stay within few pages. The processor cannot follow so many
 * lines of the source at once, hence the prefetch. */
static void copy_plane(char *to, const char *from, const WalkAxis *row, const WalkAxis *column, int64_t size)
{
    enum { BAND = 4 * TILE, AHEAD = 2 * TILE };
    for (int64_t band = 0; band < row->size; band += BAND) {
        for (int64_t i = 0; i < column->size; i += TILE) {
            for (int64_t j = band; j < band + BAND && j < row->size; j += TILE) {
                WalkAxis tile_row = tile_part(*row, j), tile_column = tile_part(*column, i);
                for (int64_t k = j; k < j + tile_row.size && i + AHEAD < column->size; k++)
                    __builtin_prefetch(from + (k * row->strides[1] + i + AHEAD) * size, 0, 2);
                copy_tile(to + (i * column->strides[0] + j) * size, from + (j * row->strides[1] + i) * size,
                          &tile_row, &tile_column, size);
            }
        }
    }
}

/* Takes out of the walk the axis along which the source is contiguous, if rows alone would skip through it.
 */
static bool take_column(Walk *walk, WalkAxis *column)
{
    if (walk->row.strides[0] != 1 || walk->row.strides[1] <= 1)
        return false;
    for (int axis = 0; axis < walk->rank; axis++) {
        if (walk->axes[axis].strides[1] == 1) {
            *column = walk->axes[axis];
            walk->axes[axis].size = 1;
            return true;
        }
    }
    return false;
}

void walk_copy(Context *context, Walk *walk, const Tensor *to, const Tensor *from)
{
    int64_t size = (int64_t)tensor_element_size(to);
    bool more = walk_begin(context, walk);
    WalkAxis column = {0};
    bool by_planes = take_column(walk, &column);
    for (; more; more = walk_next(context, walk)) {
        char *target = tensor_address(to, walk->offsets[0]);
        const char *source = tensor_address(from, walk->offsets[1]);
        if (by_planes)
            copy_plane(target, source, &walk->row, &column, size);
        else
            copy_row(target, source, &walk->row, size);
    }
}
