/* Whether two runs agree. */
#pragma once

#include "compiler/ir/module.h"

/* As shares of the reference's largest magnitude. The second is for modules whose values are rounded to few
 * bits, where the smallest change can move one by a whole step. */
#define TOLERANCE 5e-4
#define COARSE_TOLERANCE 3e-2

double tolerance_of(const Op *module);

/* NULL if they agree; else how they differ: "differs by 0.25 of its largest magnitude (element 3 is 1, not
 * 2)". */
const char *tensor_difference(Context *context, const Tensor *actual, const Tensor *reference,
                              double tolerance);

/* The first value of `after` that has the name and type of one in `before` but not its contents, or NULL.
 * Both functions must be able to run on the inputs. */
const Value *first_differing_value(Context *context, Op *before, Op *after, const Tensor *inputs,
                                   double tolerance, const char **difference);
