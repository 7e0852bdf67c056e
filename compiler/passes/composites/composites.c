#include "compiler/passes/composites/patterns.h"
#include "compiler/passes/passes.h"

static void run(const PassContext *pass, Op *function)
{
    const Patterns families[] = {activation_patterns, normalization_patterns, dilation_patterns,
                                 upsampling_patterns};
    rewrite_sweeps(pass->context, function, families, COUNT_OF(families), REWRITE_DEFAULT_SWEEPS);
}

const Pass recognize_composites_pass = {
    .name = "recognize-composites",
    .summary = "Find activations, normalisations, dilated convolutions and upsampling that were spelled out",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
