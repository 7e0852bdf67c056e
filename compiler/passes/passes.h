/* The passes that belong to no format. */
#pragma once

#include "compiler/ir/pass.h"

/* On any dialect. */
extern const Pass inline_pass, cse_pass, symbol_dce_pass;
