/* What the lowerings from StableHLO share. Every input has a static shape. */
#pragma once

#include "compiler/nn/lower/lower.h"
#include "compiler/stablehlo/dialect.h"

enum { LEFT_SHIFT, ARITHMETIC_SHIFT, LOGICAL_SHIFT }; /* variants */

/* attributes.c. Those that give a bool refuse the op if it is false. Numbers lie within the range of i32. */
/* A list of that length; an absent one is filled with `otherwise`. */
bool hlo_read_list(const Node *node, const char *name, int length, int64_t otherwise, Shape *list);
/* The same, of numbers from 1 up, which are 1 if it is absent. */
bool hlo_read_counts(const Node *node, const char *name, int length, Shape *list);
bool hlo_read_padding(const Node *node, int length, Shape *before, Shape *after);
bool hlo_check_axes(const Node *node, const char *name, Ints axes, int rank); /* in range, each once */
bool hlo_read_axis(const Node *node, const char *name, int rank, int *axis);
/* A member of a structured attribute, as axes below `rank`; empty if it is absent. */
bool hlo_read_field(const Node *node, const char *attribute, const char *field, int rank, Shape *axes);
bool hlo_enum_is(const Op *op, const char *name, const char *value);
int list_find(const Shape *list, int64_t number); /* its place, or -1 */
void list_extend(Shape *list, const Shape *more);
/* The axes below `rank` that the list lacks. */
Shape other_axes(const Shape *list, int rank);

/* convert.c */
Value *hlo_mapped(const Node *node, Value *value); /* what a value in or around the op's regions has become */
/* Builds a region's ops on those arguments, and stores the `count` values that it returns. */
bool hlo_lower_region(Builder *b, const Node *node, int region, Values arguments, Value **results, int count);
/* The same for the op's one region, which is written for scalars, on whole tensors. */
bool hlo_apply_body(Builder *b, const Node *node, Values arguments, Value **results, int count);
/* The op that a body applies to its two arguments, in their order, if that is all it does. */
HloOp hlo_body_op(const Op *op);

/* movement.c */
Value *hlo_unbroadcast(Builder *b, Value *x); /* the least that broadcasts to x */
Value *hlo_broadcast_to(Builder *b, Value *x, const Shape *shape);
bool hlo_counts_along(Builder *b, Value *x, int axis); /* whether x is known to be an iota */
Value *hlo_count_up(Builder *b, int64_t count, Element element);
/* As i32 or i64, and clamped to 0 .. highest. */
Value *hlo_clamp_index(Builder *b, Value *index, int64_t highest);
/* As stablehlo.pad, with lists as long as x's rank. */
Value *hlo_pad_with(Builder *b, Value *x, Value *fill, const Shape *low, const Shape *high,
                    const Shape *interior);

/* elementwise.c */
Value *hlo_total_order_key(Builder *b, Value *x); /* integers that are ordered as the floats' total order */

/* reduce.c */
bool hlo_is_neutral(Context *context, Value *initial, HloOp combiner);
/* Whether the inputs are `count` tensors of one shape and as many scalars, for `count` results. */
bool hlo_check_reduction(const Node *node);

NodeLowering hlo_constant, hlo_custom_call, hlo_composite, hlo_case, hlo_while, hlo_identity, hlo_map;
NodeLowering hlo_direct, hlo_cube_root, hlo_round_away, hlo_leading_zeros, hlo_convert, hlo_divide, hlo_shift,
    hlo_compare, hlo_clamp, hlo_reduce_precision;
NodeLowering hlo_bitcast, hlo_reshape, hlo_transpose, hlo_broadcast, hlo_broadcast_in_dim, hlo_iota,
    hlo_concatenate, hlo_reverse, hlo_pad, hlo_slice, hlo_dynamic_slice, hlo_dynamic_update_slice,
    hlo_dimension_size;
NodeLowering hlo_gather, hlo_scatter, hlo_sort, hlo_top_k, hlo_reduce, hlo_reduce_window;
NodeLowering hlo_dot, hlo_dot_general, hlo_convolution, hlo_batch_norm;
