/* The passes that belong to no format.
 *
 * Those on nn build plain arithmetic on constants and leave it to constant-fold. They may change how floats
 * round and the sign of a zero, and nothing else that a finite result shows. */
#pragma once

#include "compiler/ir/pass.h"

/* On any dialect. */
extern const Pass fix_input_sizes_pass, inline_pass, cse_pass, symbol_dce_pass;

/* On nn. */
extern const Pass infer_shapes_pass, constant_fold_pass, unroll_loops_pass, canonicalize_pass,
    decompose_einsum_pass, recognize_composites_pass, fuse_padding_pass, fold_batch_norm_pass,
    fold_bias_and_scale_pass, group_quantized_ops_pass, propagate_layout_pass, convert_io_to_nhwc_pass;
extern const Pass order_inputs_pass;

/* Blocked layouts. */
extern const Pass alter_op_layout_pass, undo_op_layout_pass, make_tuning_probes_pass;
