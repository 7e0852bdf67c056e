/* Steps through several tensors together, a row at a time.
 *
 * Describe the axes from the outermost in, each with its stride in every tensor. Axes that lie end to end in
 * all of them merge, so rows are as long as they can be:
 *
 *     for (bool more = walk_begin(context, &walk); more; more = walk_next(context, &walk))
 *         for (int64_t i = 0; i < walk.row.size; i++)
 *             use element walk_at(&walk, tensor, i) */
#pragma once

#include "compiler/nn/rules.h"

enum { WALK_TENSORS = 4 };

typedef struct {
    int64_t size;
    int64_t strides[WALK_TENSORS]; /* in elements */
} WalkAxis;

/* A zeroed one visits one element. Set `offsets` to start elsewhere than at the first. */
typedef struct {
    int64_t offsets[WALK_TENSORS];
    int rank;
    WalkAxis axes[2 * MAX_RANK], row;
    int64_t indices[2 * MAX_RANK];
    int64_t work;
    bool is_empty;
} Walk;

void walk_add_axis(Walk *walk, WalkAxis axis);
/* Over the output, which is tensor 0, and inputs that broadcast to it. */
Walk walk_broadcast(const Tensor *output, const Tensor *inputs, int input_count);
/* Both are false at the end, and also once the job has failed or is cancelled. */
bool walk_begin(Context *context, Walk *walk);
bool walk_next(Context *context, Walk *walk);

static inline int64_t walk_at(const Walk *walk, int tensor, int64_t i)
{
    return walk->offsets[tensor] + i * walk->row.strides[tensor];
}

/* Copies from the walk's tensor 1 to its tensor 0. */
void walk_copy(Context *context, Walk *walk, const Tensor *to, const Tensor *from);

/* Adds to a count of elements handled, and now and then asks whether to go on. */
static inline bool keep_working(Context *context, int64_t *work, int64_t amount)
{
    *work += amount;
    if (*work < 1 << 20)
        return true;
    *work = 0;
    return keep_going(context);
}

/* Row-major strides; all 0 for an empty shape. */
Shape strides_of(const Shape *shape);

/* A tensor that is not empty, seen as [outer, size, inner] around one axis. */
typedef struct {
    int64_t outer, size, inner;
} AroundAxis;

AroundAxis around_axis(const Tensor *tensor, int axis);

static inline size_t tensor_element_size(const Tensor *tensor)
{
    return element_info[tensor->type->element].size;
}

static inline char *tensor_address(const Tensor *tensor, int64_t index)
{
    return (char *)tensor->data + index * (int64_t)tensor_element_size(tensor);
}

static inline bool tensor_is_empty(const Tensor *tensor)
{
    return type_count(tensor->type) == 0;
}

static inline void copy_elements(const Tensor *to, int64_t at, const Tensor *from, int64_t first,
                                 int64_t count)
{
    if (count > 0)
        memcpy(tensor_address(to, at), tensor_address(from, first), (size_t)count * tensor_element_size(to));
}
