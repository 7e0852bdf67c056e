#include "compiler/driver/registry.h"

#include <stdio.h>

#include "compiler/cgen/cgen.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/plugins.h"
#include "compiler/onnx/onnx.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/quantize/quantize.h"
#include "compiler/passes/rules/rules.h"
#include "compiler/stablehlo/stablehlo.h"
#include "compiler/tf/tf.h"
#include "compiler/tf/to_nn/to_nn.h"
#include "compiler/tflite/tflite.h"
#include "compiler/tosa/tosa.h"

/* clang-format off */
const Pass *const all_passes[] = {
    /* Any dialect */
    &inline_pass,
    &cse_pass,
    &symbol_dce_pass,
    &fix_input_sizes_pass,

    /* tf: variables */
    &tf_optimize_global_tensors_pass,
    &tf_decompose_resource_ops_pass,
    &tf_freeze_global_tensors_pass,

    /* tf: conversion */
    &tf_functionalize_pass,
    &tf_infer_input_ranks_pass,
    &tf_shape_inference_pass,
    &tf_to_nn_pass,

    /* onnx */
    &onnx_to_nn_pass,

    /* stablehlo */
    &stablehlo_to_nn_pass,
    &stablehlo_prepare_pass,
    &nn_to_stablehlo_pass,

    /* nn */
    &infer_shapes_pass,
    &apply_rules_pass,
    &constant_fold_pass,
    &unroll_loops_pass,
    &canonicalize_pass,
    &decompose_einsum_pass,
    &recognize_composites_pass,
    &fuse_padding_pass,
    &fold_batch_norm_pass,
    &fold_bias_and_scale_pass,
    &group_quantized_ops_pass,
    &propagate_layout_pass,
    &convert_io_to_nhwc_pass,
    &order_inputs_pass,
    &alter_op_layout_pass,
    &undo_op_layout_pass,
    &make_tuning_probes_pass,

    /* nn: quantization */
    &prepare_quantization_pass,
    &calibrate_pass,
    &annotate_quantization_pass,
    &propagate_quantization_pass,
    &annotate_weights_pass,
    &measure_quantization_pass,
    &quantize_pass,
    &report_float_ops_pass,

    /* cgen */
    &cgen_lower_quantized_pass,
    &cgen_prepare_pass,
    &nn_to_cgen_pass,
    &cgen_fuse_epilogues_pass,
    &cgen_fuse_loops_pass,
    &cgen_plan_memory_pass,

    /* tfl */
    &tfl_to_nn_pass,
    &tfl_prepare_pass,
    &nn_to_tfl_pass,
    &tfl_fuse_activations_pass,
    &tfl_fuse_quantization_pass,
    &tfl_halve_weights_pass,
    &tfl_protect_views_pass,

    /* tosa */
    &tosa_to_nn_pass,
    &tosa_lower_quantized_pass,
    &tosa_lower_quantize_ops_pass,
    &tosa_prepare_pass,
    &nn_to_tosa_pass,
    &tosa_isolate_regions_pass,
};

const NamedPipeline named_pipelines[] = {
    {"tf-to-nn-pipeline", "Turn an imported TensorFlow model into nn",
     "tf-functionalize-control-flow, inline, symbol-dce, tf-saved-model-optimize-global-tensors, "
     "func.func(tf-device-decompose-resource-ops), "
     "tf-saved-model-freeze-global-tensors, func.func(tf-infer-input-ranks), tf-to-nn"},

    {"onnx-to-nn-pipeline", "Turn an imported ONNX model into nn", "onnx-to-nn"},

    {"tfl-to-nn-pipeline", "Turn TFLite's operators into nn", "tfl-to-nn"},

    {"stablehlo-to-nn-pipeline", "Turn StableHLO, MHLO and CHLO into nn", "inline, symbol-dce, stablehlo-to-nn"},

    {"nn-optimize", "Optimise nn for any target",
     "inline, symbol-dce, func.func(infer-shapes, decompose-einsum, constant-fold, cse, propagate-layout, "
     "fold-batch-norm, canonicalize, recognize-composites, canonicalize, fuse-padding, fold-bias-and-scale, constant-fold, "
     "canonicalize, group-quantized-ops, constant-fold, cse)"},

    {"nn-to-cgen-pipeline", "Turn nn into C's loops and kernels, with their memory planned",
     "inline{decompositions=1}, symbol-dce, fix-input-sizes, func.func(infer-shapes, unroll-loops, infer-shapes, constant-fold, "
     "cgen-lower-quantized, cgen-prepare, infer-shapes, constant-fold, cgen-prepare, constant-fold, cse), nn-to-cgen, "
     "func.func(cgen-fuse-epilogues, cgen-fuse-loops), cgen-plan-memory"},

    {"nn-to-stablehlo-pipeline", "Turn nn into StableHLO",
     "inline, symbol-dce, fix-input-sizes, func.func(undo-op-layout, infer-shapes, unroll-loops, infer-shapes, "
     "stablehlo-prepare, constant-fold, infer-shapes, "
     "stablehlo-prepare, cse), nn-to-stablehlo, func.func(cse)"},

    {"xla-legalize-tf", "Turn a TensorFlow model, imported or part of the way, into StableHLO",
     "fix-input-sizes, tf-to-nn-pipeline, nn-optimize, nn-to-stablehlo-pipeline"},

    {"stablehlo-to-emitc", "Turn StableHLO into what the C target writes",
     "fix-input-sizes, stablehlo-to-nn-pipeline, nn-optimize, nn-to-cgen-pipeline"},

    {"nn-to-tfl-pipeline", "Turn nn into TFLite's ops",
     "inline{decompositions=1}, symbol-dce, func.func(undo-op-layout, tfl-prepare, constant-fold, canonicalize, tfl-prepare, group-quantized-ops, "
     "constant-fold, cse), nn-to-tfl, "
     "func.func(tfl-fuse-activations, tfl-fuse-quantization, tfl-halve-weights, cse, tfl-protect-views)"},

    {"nn-to-tosa-pipeline", "Turn nn into TOSA's ops",
     "inline{decompositions=1}, symbol-dce, fix-input-sizes, func.func(undo-op-layout, infer-shapes, tosa-lower-quantized, "
     "tosa-lower-quantize-ops, tosa-prepare, constant-fold, "
     "canonicalize, tosa-prepare, constant-fold, cse), nn-to-tosa, func.func(cse, tosa-isolate-regions)"},

    {"tf-to-tosa-pipeline", "Turn an imported TensorFlow model into TOSA's ops",
     "fix-input-sizes, tf-to-nn-pipeline, nn-optimize, nn-to-tosa-pipeline"},

    {"tosa-to-emitc", "Turn TOSA into what the C target writes",
     "fix-input-sizes, tosa-to-nn, nn-optimize, nn-to-cgen-pipeline"},
};
/* clang-format on */

const size_t pass_count = COUNT_OF(all_passes), named_pipeline_count = COUNT_OF(named_pipelines);

bool pipeline_fits_any_anchor(Text name)
{
    return text_is(name, "xla-legalize-tf");
}

static void describe_options(const PassOption *options, DriverPassInfo *info)
{
    for (int i = 0, used = 0; options && options[i].name && used < (int)sizeof info->detail; i++) {
        char value[24] = "TEXT";
        if (!options[i].is_text)
            (void)snprintf(value, sizeof value, "%lld", (long long)options[i].otherwise);
        used += snprintf(info->detail + used, sizeof info->detail - (size_t)used, "%s%s=%s: %s",
                         i ? "; " : "", options[i].name, value, options[i].summary);
    }
}

bool driver_pass_info(size_t index, DriverPassInfo *info)
{
    size_t built_in = pass_count + named_pipeline_count;
    const Pass *pass = index < pass_count ? all_passes[index]
                       : index < built_in ? NULL
                                          : plugin_pass(index - built_in);
    if (pass) {
        *info = (DriverPassInfo){pass->name, pass->anchor == ANCHOR_MODULE ? "module" : "function",
                                 pass->summary, ""};
        describe_options(pass->options, info);
        return true;
    }
    if (index - pass_count >= named_pipeline_count)
        return false;
    const NamedPipeline *pipeline = &named_pipelines[index - pass_count];
    *info = (DriverPassInfo){pipeline->name, "pipeline", pipeline->summary, ""};
    (void)snprintf(info->detail, sizeof info->detail, "%s", pipeline->passes);
    return true;
}
