/* StableHLO, in and out. MHLO is read as StableHLO, and CHLO as a part of it. */
#pragma once

#include "compiler/ir/format.h"
#include "compiler/ir/pass.h"

extern const Dialect stablehlo_dialect, mhlo_dialect, chlo_dialect;
extern const Pass stablehlo_prepare_pass, nn_to_stablehlo_pass, stablehlo_to_nn_pass;

bool stablehlo_write(Context *context, Op *module, const ArtifactSink *sink);
const char *stablehlo_supported_op(size_t index); /* NULL past the last */
