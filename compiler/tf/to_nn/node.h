/* What the lowerings of TensorFlow ops share. */
#pragma once

#include "compiler/nn/lower/lower.h"

enum { OF_ARRAY = 1 }; /* the op works on a TensorArray, and not on a TensorList */

#define TF_OP(name, least, most, results, lowering, variant) Value *lowering(Builder *b, const Node *node);
#include "compiler/tf/to_nn/ops.def"
#undef TF_OP

Value *tf_custom_call(Builder *b, const Node *node);

/* A function that is being converted into another place. */
typedef struct {
    Map values;      /* what its values have become */
    const Map *live; /* those that count; NULL if every use does */
    int depth;
} Scope;

/* Lowers an op on what its operands have become, and enters its results. */
bool tf_lower_mapped(Builder *b, const Op *op, Scope *scope);
/* Refuses the op if none of its name converts. */
void tf_check_name(Context *context, const Op *op);

/* Whether the op may take or give a complex value. */
bool tf_knows_complex(const Op *op);

/* Before the functions are converted, and after. */
void tf_convert_globals(Context *context, Op *module);
void tf_unbind_handles(Context *context, Op *function);

/* By `data_format`. */
bool node_channels_first(const Node *node, bool *channels_first);

Value *tf_channels_last(Builder *b, Value *x, bool channels_first);
Value *tf_channels_back(Builder *b, Value *x, bool channels_first);
