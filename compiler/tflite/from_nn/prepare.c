/* tfl-prepare: rewrites nn ops until each fits a TFLite kernel. What cannot be made to fit is left for
 * nn-to-tfl to refuse. */
#include "compiler/tflite/from_nn/kernel.h"
#include "compiler/tflite/tflite.h"

static bool fit_kernel(Builder *b, Op *op)
{
    return fit_op(b, op, kernel_of(op), "TFLite");
}

static const Pattern patterns[] = {
    {.name = "fold-small-result", .apply = fold_small_result},
    {.name = "fit-kernel", .apply = fit_kernel},
};

const Pass tfl_prepare_pass = {
    .name = "tfl-prepare",
    .summary = "Rewrite the nn ops that TFLite lacks, or lacks for their types, ranks or attributes",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
