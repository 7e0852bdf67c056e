#pragma once

#include "compiler/ir/ir.h"

/* Checks symbols, terminators, that values are defined before their uses, and each op by its OpInfo.
 * A result's type need only be compatible with the inferred one. */
bool verify_module(Context *context, Op *module);

/* Checks an op's counts and attributes and, if it has a rule, infers its result types. */
bool infer_op(Context *context, Op *op, const Type **results);
