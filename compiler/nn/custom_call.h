/* What the front and back ends share about nn.custom_call. Its result types are given, not inferred. */
#pragma once

#include "compiler/ir/module.h"
#include "compiler/nn/nn.h"

int custom_call_computation_count(const Op *call);
const char *custom_call_computation(const Op *call, int index); /* a function's name */
Text custom_call_config(const Op *call);
Attrs custom_call_attributes(const Op *call);
