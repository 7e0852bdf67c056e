/* A module's signatures: choosing them, fixing their inputs' sizes, and describing them. */
#pragma once

#include "compiler/driver/driver.h"
#include "compiler/ir/format.h"

/* Makes all other public functions private. With no keys, all stay. */
void keep_signatures(Context *context, Op *module, Names keys);
void apply_input_shapes(Context *context, Op *module, const ModelSource *source);
void describe_signatures(Context *context, const Op *module, DriverResult *result);
