/* Reading and building cgen.loop: nested loops that take one element of each operand, run the body on them,
 * and write one element of the result. Elementwise ops, data movement and reductions are all such loops. */
#pragma once

#include "compiler/cgen/dialect.h"

enum { MAX_LOOP_AXES = 2 * MAX_RANK };

/* Which element a round takes: start + i0 * strides[0] + i1 * strides[1] + ... */
typedef struct {
    int64_t start, strides[MAX_LOOP_AXES];
} Access;

typedef struct {
    Value *tensor;
    Access access;
} Read;

typedef struct {
    int rank;
    int64_t sizes[MAX_LOOP_AXES];
    VECTOR(Read) reads;
    Access write;
    bool updates; /* the result starts as the first operand, which is read where the result is written */
} Loop;

Access access_in_order(Ints sizes);
/* Reads a tensor as if broadcast to that shape. */
Access access_broadcast(const Shape *tensor, const Shape *to);

/* One round for each element of a shape, written in order. */
Loop loop_over(const Shape *shape);
Loop loop_of(Context *context, const Op *op);
int64_t loop_rounds(const Loop *loop);
bool loop_same_access(const Loop *loop, const Access *a, const Access *b);
/* Whether the rounds take each element of the tensor once, in order. */
bool loop_is_in_order(const Loop *loop, const Access *access, const Type *type);

void loop_read(Context *context, Loop *loop, Value *tensor, Access access);
/* Call it before any other read, and after setting the write. */
void loop_update(Context *context, Loop *loop, Value *tensor);

/* A loop's body while it is built. Sizes of 1 are left out, and no size may be 0. */
typedef struct {
    Builder b;
    Op *op;
    Value **elements; /* one for each read; that of a constant with one value is a constant itself */
} Body;

Body loop_begin(Builder *b, const Loop *loop, const Type *result);
Value *loop_finish(Body *body, Value *element);
Value *body_number(Body *body, Element element, double number);
Value *body_constant(Body *body, Element element, const void *data);
Value *body_apply(Body *body, NnOp code, Values operands, Element result);

/* The value whose memory a view shows. */
Value *view_root(Value *value);
