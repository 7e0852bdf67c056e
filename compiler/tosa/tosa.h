/* TOSA 1.0, as MLIR text. */
#pragma once

#include "compiler/ir/format.h"
#include "compiler/ir/pass.h"

extern const Dialect tosa_dialect;
extern const Pass tosa_lower_quantized_pass, tosa_lower_quantize_ops_pass, tosa_prepare_pass, nn_to_tosa_pass,
    tosa_isolate_regions_pass, tosa_to_nn_pass;

bool tosa_write(Context *context, Op *module, const ArtifactSink *sink);
/* The ops that convert to nn, by index; NULL past the last. */
const char *tosa_supported_op(size_t index);
