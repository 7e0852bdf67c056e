/* Limits that hold for every format. docs/limits.md lists them with the others. */
#pragma once

#include "compiler/ir/ir.h"

enum { MAX_OPS = 4000000 };

/* A few bytes of a model can describe a constant of any size: one number that fills a tensor, or a fold that
 * gives more than it takes. This bounds those. Weights that the model holds are not bounded by it. */
#define MAX_GROWN_CONSTANT_BYTES (UINT64_C(4) << 30)

/* Reports a count above MAX_OPS. */
bool check_op_count(Context *context, const char *location, size_t count);
bool constant_is_too_large(const Constant *constant);
/* For a writer that spells out every element: reports such a constant. */
bool check_constant_size(Context *context, const char *location, const Constant *constant);
