/* What the wanted results of a branch or loop depend on. A function that was traced for training also gives
 * values for the gradient, in forms that inference cannot hold, so only what is live is converted. */
#pragma once

#include "compiler/tf/resources.h"

typedef struct {
    Map live; /* a set of values and ops */
    bool changes_state;
} Liveness;

typedef struct {
    Handles handles; /* for its symbols */
    Map answers;
    int depth;
} Analysis;

const Liveness *function_liveness(Analysis *analysis, const Op *function, const bool *wanted_results);

/* Marks the operands that the op needs to give the wanted results, and returns whether it changes state.
 * A loop carries just the operands that it needs. */
bool find_needed_operands(Analysis *analysis, const Op *op, const bool *wanted_results, bool *needed);

/* Erases the ops that only check or print, the conditionals that guard them, and all that only they use. */
void tf_drop_checks(Context *context, Op *module);
