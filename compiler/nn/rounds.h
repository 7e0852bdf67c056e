/* Builds a loop that counts its rounds and stacks what each of them gives. */
#pragma once

#include "compiler/nn/build.h"

/* What a round is given, and then what it gives. */
typedef struct {
    Value *index;     /* an i32 scalar that counts from 0 */
    Values state;     /* to be replaced by as many values of the same ranks and element types */
    Value *condition; /* a bool scalar: whether to go on. May be left NULL, for always. */
    Values items;     /* to be stacked; each has the same shape in every round */
} Round;

typedef struct {
    Value *count;     /* an i32 scalar that is not negative: the most rounds. NULL is no limit. */
    Value *condition; /* a bool scalar: whether to start. NULL is true. */
    Values state;
    /* May be called several times, until the state's types hold for every round. False once it has failed
     * or refused. */
    bool (*build_round)(Builder *b, Round *round, void *user);
    void *user;
    Value *item_sizes; /* optional: the i32 sizes of each item, which spares growing their stacks */
    /* Optional: for each of the first items, the axis along which the caller will join its stack's slices, or
     * NOT_JOINED. An item may change its size on that axis, and its stack is then one slice, joined already.
     */
    Ints join_axes;
} Loop;

#define NOT_JOINED INT64_MIN

/* Gives the final state, and then each item stacked along a new first axis. */
bool nn_build_loop(Builder *b, const Loop *loop, Values *results);
