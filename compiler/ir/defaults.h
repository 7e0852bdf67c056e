/* Attributes as a user sees them, whether or not they are written on the op. */
#pragma once

#include "compiler/ir/ir.h"

/* NULL if it is absent and has no default, which lists have not. */
const Attr *op_attr_or_default(Context *context, const Op *op, const char *name);
