/* A plugin's pass, as one of the compiler's. */
#pragma once

#include "compiler/api/smelt_ir.h"
#include "compiler/ir/pass.h"

typedef struct {
    Pass pass; /* first, so that the rest can be found from it */
    const SmeltIrPass *definition;
} PluginPass;

PluginPass plugin_pass_of(const SmeltIrPass *definition);
bool pass_is_from_plugin(const Pass *pass);
