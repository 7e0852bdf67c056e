/* Builds nn.if and nn.while. A region is filled by a callback, which may use the values around the op.
 * One that gives up returns false; the op is then taken out again and the builder returns NULL, as it does
 * after a failure. */
#pragma once

#include "compiler/ir/outline.h"
#include "compiler/nn/nn.h"

/* Stores what a branch yields. Branch 0 is taken if the condition holds. */
typedef bool (*BranchBuilder)(Builder *b, void *user, int branch, Value **results);

Op *nn_if(Builder *b, Value *condition, int result_count, BranchBuilder build, void *user);

typedef struct {
    bool (*test)(Builder *b, void *user, Values carried, Value **condition); /* a scalar bool */
    bool (*step)(Builder *b, void *user, Values carried, Value **next);
    void *user;
} LoopBuilder;

/* A carried value keeps those of its first sizes that no round changes, and the rest become unknown. To find
 * them the callbacks may be called several times, so they must build nothing outside their region.
 * For the rest of the pass, nn_known_size also knows the kept sizes that are not numbers. */
Op *nn_while(Builder *b, Values initial, const LoopBuilder *loop);
