/* Turns regions into functions, for dialects whose control flow captures nothing. */
#pragma once

#include "compiler/ir/builder.h"

/* Whether the value is defined in one of the op's regions, at any depth. */
bool value_is_within(const Value *value, const Op *op);

/* The values from outside that the op's regions use, constants aside, in the order of their first use. */
Values op_captures(Context *context, const Op *op);

/* Moves a region's ops, the last of which is a return, into a new private function. That takes the region's
 * arguments and then the captures, and has its own copy of each constant. */
Op *outline_region(Context *context, Op *module, Block *region, Values captures, const char *stem);

/* Makes a loop's body give back its last arguments too, as they came. */
void function_return_last_arguments(Context *context, Op *function, int count);

Values values_join(Context *context, Values first, Values second);
const Type **values_types(Context *context, Values values);
