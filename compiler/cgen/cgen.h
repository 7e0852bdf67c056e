/* The C target: nn becomes loops and calls of kernels, these get their memory, and the writer prints them. */
#pragma once

#include "compiler/ir/format.h"
#include "compiler/ir/pass.h"

extern const Dialect cgen_dialect;

extern const Pass cgen_lower_quantized_pass, cgen_prepare_pass, nn_to_cgen_pass, cgen_fuse_epilogues_pass,
    cgen_fuse_loops_pass, cgen_plan_memory_pass;

bool cgen_write(Context *context, Op *module, const ArtifactSink *sink);
