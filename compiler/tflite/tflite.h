/* TFLite: the tfl dialect, the passes between it and nn, and the reader and writer of .tflite files. */
#pragma once

#include "compiler/ir/format.h"
#include "compiler/ir/pass.h"

extern const Dialect tfl_dialect;
extern const Pass tfl_to_nn_pass, tfl_prepare_pass, nn_to_tfl_pass, tfl_fuse_activations_pass,
    tfl_fuse_quantization_pass, tfl_halve_weights_pass, tfl_protect_views_pass;

bool tflite_is_model(Text bytes);
Op *tflite_read(Context *context, const ModelSource *source);

/* Writes "model.tflite", with a subgraph and a signature for each public function. */
bool tflite_write(Context *context, Op *module, const ArtifactSink *sink);

/* The builtins that can be read and written, such as "CONV_2D"; NULL past the last. */
const char *tflite_op_name(size_t index);
