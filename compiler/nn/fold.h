/* Evaluating one op on constants. */
#pragma once

#include "compiler/nn/nn.h"

/* Whether ops of this kind are folded at all. */
bool nn_is_foldable(const Op *op);

/* Gives each result of the op on those operands. False, with no error, if they cannot be had: a division by
 * zero in a branch that never runs is no fault of the model. */
bool nn_fold(Context *context, const Op *op, const Constant *const *operands, const Constant **results);
