/* What the lowerings of TensorFlow ops share. */
#pragma once

#include "compiler/nn/lower/lower.h"

enum { REAL_PART, IMAGINARY_PART };

#define TF_OP(name, least, most, results, lowering, variant) Value *lowering(Builder *b, const Node *node);
#include "compiler/tf/to_nn/ops.def"
#undef TF_OP

/* Lowers an op on the values that `values` maps its operands to, and enters its results there. */
bool tf_lower_mapped(Builder *b, const Op *op, Map *values, int depth);

/* Whether the op may take or give a complex value. */
bool tf_knows_complex(const Op *op);

/* Erases the ops that only check or print, the conditionals that guard them, and all that only they use. */
void tf_drop_checks(Context *context, Op *module);

/* By `data_format`. */
bool node_channels_first(const Node *node, bool *channels_first);

Value *tf_channels_last(Builder *b, Value *x, bool channels_first);
Value *tf_channels_back(Builder *b, Value *x, bool channels_first);
