/* TensorFlow: SavedModels and GraphDefs in, and the passes that take them to nn.
 *
 * A node is the op "tf.<type>" with the node's attributes, which are not filled with defaults. Result types
 * are a reader's guess. A variable is a "tf_saved_model.global_tensor", whose handle is a trailing argument
 * of the public functions that use it. */
#pragma once

#include "compiler/ir/format.h"
#include "compiler/ir/pass.h"

#define TF_BOUND_INPUT_ATTR "tf_saved_model.bound_input"
#define TF_GLOBAL_TENSOR "tf_saved_model.global_tensor"

extern const Dialect tf_dialect, tf_saved_model_dialect, tf_executor_dialect;

bool tf_is_saved_model(const ModelSource *source); /* a folder */
bool tf_is_saved_model_file(Text bytes);           /* without its folder, which does if it has no variables */
bool tf_is_graph_def(Text bytes);                  /* binary or text, whole or not */
/* Each gives the module, or NULL after an error. */
Op *tf_read_saved_model(Context *context, const ModelSource *source);
Op *tf_read_graph_def(Context *context, const ModelSource *source);

extern const Pass tf_functionalize_pass, tf_infer_input_ranks_pass, tf_optimize_global_tensors_pass,
    tf_freeze_global_tensors_pass, tf_decompose_resource_ops_pass;
