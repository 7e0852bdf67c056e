/* The functions that custom calls name. */
#pragma once

#include "compiler/ir/module.h"

/* Refuses recursion and deep nesting among them, and gives each call whose functions touch state its
 * `has_side_effect`, so that it is not merged or dropped. Plain calls must have been inlined. */
void check_computations(Context *context, Op *module);
