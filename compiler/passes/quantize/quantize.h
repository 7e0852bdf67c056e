/* Quantization, in the order of its passes. Between `calibrate` and `quantize`, what is known and what is
 * planned stands in the IR as nn.annotate ops. The result is in the form of nn/quantized.h. */
#pragma once

#include "compiler/ir/pass.h"

/* On a module: the bytes of --calibration, in a full dump from before they are used. */
#define CALIBRATION_ATTR "smelt.calibration"
/* On a module, after measure-quantization: a list of {layer, op, error, total_error}, the worst first. */
#define LAYER_ERRORS_ATTR "smelt.layer_errors"

extern const Pass prepare_quantization_pass, calibrate_pass, annotate_quantization_pass,
    propagate_quantization_pass, annotate_weights_pass, measure_quantization_pass, quantize_pass,
    report_float_ops_pass;

/* group_quantized.c: moves uint8 values and their zero points by 128, but for those of the interface. */
void make_integers_signed(Context *context, Op *function);
/* widen_halves.c: computes in f32 what the model computes in f16 or bf16. The interface stays. */
void widen_halves(Context *context, Op *function);
