/* The questions that rewrites of nn ask. None changes the IR, and "no" means "not proved". */
#pragma once

#include "compiler/ir/rewrite.h"
#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

#define ROOT(code) (&nn_ops[code])

/* The op of that kind that made the value, if the value has just one use. */
Op *sole_producer(const Value *value, NnOp code);
Op *sole_user(const Value *value);
/* False also of a value with very many uses, so that asking once for each use stays linear. */
bool all_users(const Value *value, bool (*test)(const Op *user));

bool is_elementwise(const Op *op);
bool is_view(const Op *op); /* reshape, expand_dims or squeeze */
/* f32 or f64, whose range and precision leave room to regroup arithmetic. */
bool is_wide_float(const Value *value);

bool is_constant(Context *context, Value *value);
bool is_filled_with(Context *context, Value *value, double number);
/* A constant of one element, of any rank. */
bool match_scalar(Context *context, Value *value, double *number);

/* Of the elements of a constant. A NaN counts as both infinities and as zero. */
typedef struct {
    double lowest, highest, least_magnitude, greatest_magnitude;
} Extremes;

Extremes extremes_of(Context *context, Value *constant);

bool same_size(Context *context, Value *a, int a_axis, Value *b, int b_axis);
bool same_sizes(Context *context, Value *a, Value *b);
/* Whether x, broadcast against the other, keeps its shape. */
bool spans(Context *context, Value *x, Value *other);
/* Whether it has one element, or varies along its last axis only. */
bool is_per_channel(const Value *value);

/* x + c, x - c, x * c or x / c, where c is a constant that x spans, and x is not constant. Its elements are
 * wide floats or, but for division, integers. */
typedef struct {
    Op *op;
    Value *input, *constant;
    bool scales;  /* mul or div */
    bool inverse; /* sub or div */
} Step;

bool match_step(Context *context, Op *op, Step *step);
/* The step that made a value with just one use. */
bool match_sole_step(Context *context, const Value *value, Step *step);
/* The greatest magnitude of what the step adds or multiplies by. */
double step_magnitude(Context *context, const Step *step);
/* Builds the step's arithmetic, x on the left. */
Value *step_apply(Builder *b, const Step *step, Value *x, Value *constant);

/* x - c is exact near c, but once the subtraction is moved its result carries the rounding error of c. So a
 * larger offset than this, measured after the scaling that follows it, stays where it is. */
#define MAX_MOVED_OFFSET 256.0
/* Factors up to this are regrouped; the product of two is far from overflow. */
#define MAX_MOVED_FACTOR 1e12
