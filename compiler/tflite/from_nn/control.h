/* Control flow and state, which need no kernel's row: they take every type and rank. */
#pragma once

#include "compiler/ir/rewrite.h"

extern const Conversion nn_to_tfl_conversion;

/* NULL for any other op. */
Lowering control_lowering(const Op *op);

/* Replaces each nn.global by an assignment in a function that runs once, before any signature. */
void initialise_variables(Context *context, Op *module);

/* Gives each output of a function a tensor of its own, but for a carried value that keeps its place. */
void separate_outputs(Context *context, Op *function, bool is_loop_body);
