/* What the front and back ends share about nn.custom_call. Its result types are given, not inferred. */
#pragma once

#include "compiler/ir/module.h"
#include "compiler/nn/node.h"

int custom_call_computation_count(const Op *call);
Text custom_call_config(const Op *call);
Attrs custom_call_attributes(const Op *call);
/* The set of the names of the functions that ops of that kind name. */
Map called_computations(Context *context, const Op *module, const OpInfo *kind);
/* Whether a back end passes the attribute on as text, and that text. */
bool custom_call_attribute_text(const Attr *attr, Text *text);

/* Whether the op's module was read with --allow-custom-ops. */
bool allows_custom_ops(const Op *op);
#define ALLOW_CUSTOM_OPS_ADVICE "; --allow-custom-ops makes it a custom call"

/* An op that a front end does not know. */
typedef struct {
    const char *target;
    Values inputs;
    Attrs attributes;
    const Attr *const *computations;
    int computation_count;
    const char *advice; /* how a model states the shape of a result */
} ForeignOp;

/* The lowering of such an op. A result whose type the model does not state is taken to be like the first
 * input, with a warning. */
Value *lower_to_custom_call(Builder *b, const Node *node, const ForeignOp *foreign);
