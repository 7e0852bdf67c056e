#include "compiler/passes/match.h"
#include "compiler/passes/passes.h"

static const Pattern patterns[] = {
    {"einsum-to-matmul", ROOT(NN_EINSUM), rewrite_decompose},
};

const Pass decompose_einsum_pass = {
    .name = "decompose-einsum",
    .summary = "Write each einsum as matrix products, which other passes can then improve",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
