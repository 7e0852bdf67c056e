/* A function's inputs, from a file or made up. */
#pragma once

#include "compiler/formats/npz.h"

/* The array named like that port, or like it with "in:" or "out:" before; else NULL. */
const Tensor *find_port_tensor(Context *context, const Op *function, Side side, int index,
                               NamedTensors given);

/* One tensor for each argument, or NULL after an error. Floats of another width are converted, as are
 * integers that fit. `file` names the arrays' origin in errors. */
const Tensor *match_inputs(Context *context, const Op *function, NamedTensors given, const char *file);

/* The same inputs every time: floats in -1 .. 1 and integers in 0 .. 1, which suit any index or mask. An
 * unknown size becomes `batch` on the first axis and `size` on others. NULL if an argument has no rank. */
const Tensor *seeded_inputs(Context *context, const Op *function, int64_t batch, int64_t size);
