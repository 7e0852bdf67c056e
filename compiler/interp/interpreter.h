/* Runs nn with the op table's own shape rules, evaluators and decompositions. */
#pragma once

#include "compiler/ir/module.h"

/* Is shown each result of each op that stands directly in the function, in order. */
typedef struct {
    void (*see)(void *user, const Value *value, const Tensor *tensor);
    void *user;
    bool sees_all; /* also arguments, and the values in regions, callees and decompositions */
} Observer;

/* One call of a function, with every variable at its initial value. The inputs fit the arguments' types.
 * The outputs are in scratch memory, for the caller to release. `observer` may be NULL. */
bool interpret(Context *context, Op *function, const Tensor *inputs, Tensor *outputs,
               const Observer *observer);
